"""A few markers of large effect over a kernel background, as a sum of single effects (SuSiE; Wang et al. 2020).

Each effect is spread over the markers that may carry it, in proportion to their Bayes factors. Where no marker stands
out the effects spread thin, and the model falls back to its background.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from threshline.arrays import Array, Floats, Integers
from threshline.data.calls import UNIT
from threshline.markers.relationship import BLOCK, marker_blocks
from threshline.mixed.fit import Fit

CANDIDATES = 600  # markers that pass the first screen
SWEEPS = 4


class EffectPrior(NamedTuple):
    effects: int = 4
    # Equally likely: the share of the response's variance for one effect at a marker of average variance.
    shares: tuple[float, ...] = (0.02,)
    odds_of_none: float = 0.0  # that an effect does not exist, against its lying at any marker


FOUR_EFFECTS = EffectPrior()


@dataclass(frozen=True)
class LargeEffects:
    markers: Integers
    effects: Floats  # of one allele

    def predict(self, codes: Array) -> Floats:
        return codes.take(self.markers, axis=1) @ (self.effects / UNIT)


class FeatureBackground:
    """Records of covariance `related` FF' + diag(`noise`) about a fixed mean. `dual` is Py."""

    def __init__(self, records: Floats, features: Floats, related: float, noise: Floats) -> None:
        self._roots = (noise[:, None] ** -0.5).astype(np.float32)  # as precise as the features, and twice as fast
        self._design = np.hstack([np.ones_like(self._roots), features], dtype=np.float32)
        self._design *= self._roots
        equations = (self._design.T @ self._design).astype(float)
        equations[np.diag_indices_from(equations)] += (np.arange(len(equations)) > 0) / related
        self._factor = cholesky(equations, lower=True, overwrite_a=True)
        whitened = (self._roots[:, 0] * records).astype(np.float32)
        effects = cho_solve((self._factor, True), self._design.T @ whitened).astype(np.float32)
        self.dual = self._roots[:, 0] * (whitened - self._design @ effects)

    def weigh(self, dosages: Floats) -> tuple[Floats, Floats]:
        """X'Py and X'PX."""
        whitened = self._roots * dosages.astype(np.float32)
        explained = solve_triangular(self._factor, self._design.T @ whitened, lower=True)
        return dosages.T @ self.dual, whitened.T @ whitened - explained.T @ explained


def fit_large_effects(codes: Array, background: Fit, prior: EffectPrior = FOUR_EFFECTS) -> LargeEffects:
    """The large effects on the response of `background`, a fit of the same lines."""
    dual, project = background.weighted_residuals, background.solver.project
    return single_effects(codes, background.response, dual, lambda own: (own.T @ dual, project(own)), prior)


def single_effects(
    codes: Array,
    response: Floats,
    dual: Floats,
    weigh: Callable[[Floats], tuple[Floats, Floats]],
    prior: EffectPrior = FOUR_EFFECTS,
) -> LargeEffects:
    """`dual` is Py, by which markers are screened. `weigh` gives X'Py and X'PX for the dosages X of those that pass."""
    markers = np.sort(np.argsort(-_screen(codes, dual), kind="stable")[:CANDIDATES])
    dosages = codes.take(markers, axis=1) / UNIT
    dosages -= dosages.mean(axis=0)
    if not np.ptp(dosages, axis=0).any() or np.ptp(response) == 0:
        return LargeEffects(markers, np.zeros(len(markers)))
    evidence, information = weigh(dosages)
    variances = np.array(prior.shares)[:, None] * response.var() / dosages.var()
    posterior = 1 / (information.diagonal() + 1 / variances)  # sizes x markers
    none = prior.odds_of_none * len(prior.shares) * codes.shape[1]
    effects = np.zeros((prior.effects, len(markers)))
    for effect in list(range(prior.effects)) * SWEEPS:
        effects[effect] = 0
        left = evidence - information @ effects.sum(axis=0)
        log_factors = (left**2 * posterior + np.log(posterior / variances)) / 2
        chances = np.exp(log_factors - log_factors.max())
        chances /= chances.sum() + none * np.exp(-log_factors.max())
        effects[effect] = (chances * left * posterior).sum(axis=0)
    return LargeEffects(markers, effects.sum(axis=0))


def _screen(codes: Array, dual: Floats) -> Floats:
    """Each marker's score test against the background, up to a factor that is taken to be the same for all."""
    statistics = []
    for markers in marker_blocks(codes, min(BLOCK, 2**23 // len(codes))):
        block = codes[:, markers].astype(np.float32)
        block -= block.mean(axis=0)
        scores = (dual / np.abs(dual).max(initial=1e-300)).astype(np.float32) @ block
        statistics.append(scores**2 / (np.einsum("ij,ij->j", block, block) + UNIT**2))
    return np.concatenate(statistics)
