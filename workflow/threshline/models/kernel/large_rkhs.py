"""`rkhs` on many lines, without their kernels.

The additive and family kernels stay exact. The Gaussian kernels are approximated as in `gaussian.py`.
Samples of the lines give the kernels' shares.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize_scalar

from threshline.arrays import Floats, Integers, Names, evenly
from threshline.config.traits import Trait
from threshline.markers.panel import Lines
from threshline.markers.products import CentredDosages
from threshline.models.calibration import Calibration, calibrate
from threshline.models.interface import Prediction, Training
from threshline.models.kernel.gaussian import GaussianEffects, GaussianKernel
from threshline.models.kernel.lanczos import IterativeRidge
from threshline.models.kernel.multikernel import fit_kernels
from threshline.models.kernel.ridge import Ridge
from threshline.models.kernel.rkhs import KernelSet, Parameters, calibrated_prediction
from threshline.models.kernel.rrblup import response

SAMPLE = 1_000  # lines, whose exact kernels give the shares of the families and of each bandwidth
LARGER_SAMPLE = 6_000  # lines, which give the additive kernel's share


@dataclass(frozen=True)
class Effects:
    """The BLUPs of several fits, as what markers, relatives and families add to a line. Each fit has a row."""

    intercepts: Floats
    markers: Floats
    gaussian: GaussianEffects
    families: Names  # sorted
    of_families: Floats

    def predict(self, lines: Lines) -> Floats:
        values = self.intercepts[:, None] + CentredDosages(lines).values(self.markers) + self.gaussian.predict(lines)
        if lines.family is not None:
            known = np.isin(lines.family, self.families)
            values[:, known] += self.of_families[:, np.searchsorted(self.families, lines.family[known])]
        return values


@dataclass(frozen=True)
class Mixture:
    """The sum of the kernels among some lines, each times its variance."""

    lines: Lines
    gaussian: GaussianKernel
    distance: float  # the mean squared distance between two lines, by which the additive kernel has variance 1
    family: float  # the families' share of the variance
    additive: float  # the additive kernel's share of the rest

    @classmethod
    def of(cls, training: Training, parameters: Parameters) -> "Mixture":
        everyone = np.arange(len(training.lines))
        sample = training.take(evenly(everyone, SAMPLE))
        kernels = KernelSet.of(sample.lines, parameters.bandwidths)
        fitted = fit_kernels(kernels.between(sample.lines), response(sample), sample.weights, parameters.evenness)
        variances = {name: variance + 1e-12 for name, variance in fitted.variances.items()}
        family = variances.get("family", 0.0) / sum(variances.values())
        widths = np.array([variances[f"gaussian_{bandwidth:g}"] for bandwidth in parameters.bandwidths])
        gaussian = GaussianKernel.of(training.lines, parameters.bandwidths, (widths / widths.sum()).tolist())
        mixture, rows = cls(training.lines, gaussian, kernels.distance, family, 0.5), evenly(everyone, LARGER_SAMPLE)
        return replace(mixture, additive=_likeliest_share(mixture.take(rows), training.take(rows)))

    @property
    def variances(self) -> dict[str, float]:
        """Of the additive kernel as the panel gives it, and of the others."""
        additive, gaussian = (1 - self.family) * self.additive, (1 - self.family) * (1 - self.additive)
        return {"additive": additive * 2 / self.distance, "gaussian": gaussian, "family": self.family}

    def take(self, rows: Integers) -> "Mixture":
        return replace(self, lines=self.lines.take(rows), gaussian=self.gaussian.take(rows))

    def multiply(self, vectors: Floats) -> Floats:
        product = self.variances["additive"] * CentredDosages(self.lines).kernel_times(vectors)
        product += self.variances["gaussian"] * self.gaussian.multiply(vectors)
        return product + self._of_families(vectors)[:, self._families[1]]

    def effects(self, ridges: Sequence[Ridge]) -> Effects:
        duals = np.array([ridge.dual for ridge in ridges])
        return Effects(
            np.array([ridge.intercept for ridge in ridges]),
            self.variances["additive"] * CentredDosages(self.lines).totals(duals),
            self.gaussian.effects(self.variances["gaussian"] * duals),
            self._families[0],
            self._of_families(duals),
        )

    @cached_property
    def _families(self) -> tuple[Names, Integers]:
        """Their names, and each line's number among them."""
        family = np.full(len(self.lines), "") if self.lines.family is None else self.lines.family
        return np.unique(family, return_inverse=True)

    def _of_families(self, duals: Floats) -> Floats:
        names, numbers = self._families
        totals = np.array([np.bincount(numbers, dual) for dual in duals])
        return self.family * totals * (names != "")


def _likeliest_share(mixture: Mixture, training: Training) -> float:
    """The additive kernel's, by REML. It takes many lines to tell that kernel from the Gaussian ones."""

    def deviance(share: float) -> float:
        solver = IterativeRidge(replace(mixture, additive=share).multiply, training.precision)
        return solver.deviance(response(training))

    return float(minimize_scalar(deviance, bounds=(0, 1), method="bounded", options={"xatol": 0.15}).x)


@dataclass(frozen=True)
class State:
    trait: Trait
    effects: Effects
    calibration: Calibration
    diagnostics: dict[str, float]


def fit(training: Training, parameters: Parameters) -> State:
    values, sign = response(training), training.trait.sign
    mixture = Mixture.of(training, parameters)
    (ridge,) = IterativeRidge(mixture.multiply, training.precision).fit([values])
    calibration = calibrate(sign * ridge.held_out, sign * values, training.keep)
    diagnostics = {"kernel_variance": ridge.kernel_variance, "residual_variance": ridge.residual_variance}
    return State(training.trait, mixture.effects([ridge]), calibration, diagnostics)


def predict(state: State, lines: Lines) -> Prediction:
    (value,) = state.effects.predict(lines)
    return calibrated_prediction(value, state.trait, state.calibration, state.diagnostics)
