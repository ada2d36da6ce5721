"""The support vector models' parameters: the radial kernel's width, the inner folds and the choice of cost."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from threshline.arrays import Array, Flags, Floats, Integers
from threshline.config.section import NOT_EMPTY, Count, Folds, Positive, Section, doc
from threshline.data.splits import assign_folds, derive_seed
from threshline.markers.panel import Lines

IDENTICAL = 1e-5  # of the largest squared distance: below it, a distance is the rounding error of two equal lines


class RadialParameters(Section, frozen=True):
    """Of the models with a radial kernel."""

    sigma: Annotated[Positive | None, doc("σ of the kernel exp(−σd²); by default from the distances between lines")] = (
        None
    )
    costs: Annotated[
        tuple[Positive, ...], NOT_EMPTY, doc("the costs to choose from; a single one skips the tuning")
    ] = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 128)
    inner_folds: Annotated[Folds, doc("folds of the training lines that choose the cost")] = 10
    inner_repeats: Annotated[Count, doc("how often those folds are drawn")] = 5


@dataclass(frozen=True)
class Radial:
    """The kernel exp(-sigma d²) with the training lines, on standardised markers."""

    lines: Lines
    sigma: float

    @classmethod
    def of(cls, lines: Lines, sigma: float | None) -> tuple["Radial", Floats]:
        """With its matrix among the training lines."""
        distances = lines.distances("standardised")
        sigma = sigma or estimate_sigma(distances)
        distances *= -sigma
        return cls(lines, sigma), np.exp(distances, out=distances).astype(np.float32)

    def kernel(self, lines: Lines) -> Floats:
        """These lines x the training lines."""
        return np.exp(-self.sigma * lines.distances("standardised", self.lines))


def estimate_sigma(distances: Floats) -> float:
    """The mean of the reciprocal 10% and 90% quantiles of the squared distances between lines that differ."""
    pairs = np.concatenate([row[line + 1 :] for line, row in enumerate(distances)])
    apart = pairs[pairs > IDENTICAL * distances.max()]
    return float(np.mean(1 / np.quantile(apart, [0.1, 0.9], overwrite_input=True))) if len(apart) else 1.0


@dataclass(frozen=True)
class InnerFolds:
    """Repeated stratified folds of the training lines."""

    held_out_in: Integers  # repeats x lines; the folds of all repeats are numbered in one run

    @classmethod
    def of(cls, strata: Array, parameters: RadialParameters, seed: int) -> "InnerFolds":
        folds = min(parameters.inner_folds, len(strata))
        repeats = parameters.inner_repeats
        seeds = [derive_seed(seed, "svm", repeat) for repeat in range(repeats)]
        assigned = np.array([assign_folds(len(strata), folds, own, strata) for own in seeds])
        return cls(assigned + folds * np.arange(repeats)[:, None])

    @property
    def fitted(self) -> Flags:
        """Folds x lines: is the line fitted while the fold is held out?"""
        fitted = np.ones((self.held_out_in.max() + 1, self.held_out_in.shape[1]), dtype=bool)
        fitted[self.held_out_in, np.arange(fitted.shape[1])] = False
        return fitted


def best_cost(costs: Floats, merit: Floats) -> float:
    """The smallest cost with the highest mean merit (folds x costs) over the folds in which that is defined."""
    defined = np.isfinite(merit).sum(axis=0)
    mean = np.divide(np.nansum(merit, axis=0), defined, out=np.full(len(costs), -np.inf), where=defined > 0)
    return float(costs[np.argmax(mean.round(12))])
