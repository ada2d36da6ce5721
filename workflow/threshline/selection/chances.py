"""The chance that a line meets a rule. A merit is a value times the trait's sign: higher is better."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from threshline.arrays import Floats

POINTS = 256  # of the integration over several traits, which leave an error of about 0.003
CHUNK = 2000  # lines integrated at a time
EXACT = 1e-9  # stands for a standard deviation of 0, relative to the variable's size


def chance_of_passing(merit: Floats, sd: Floats, limit: float | Floats) -> Floats:
    """The probability that a normal variable passes the limit; 1 or 0 where its `sd` is 0 or unknown."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(sd > 0, ndtr((merit - limit) / sd), merit > limit)


def limit_passed_by(count: float, merit: Floats, sd: Floats, weight: Floats | float = 1.0) -> float:
    """The limit that `count` of these lines are expected to pass. A line with a `weight` counts as that many."""
    weight = np.broadcast_to(weight, merit.shape)
    count = min(max(count, 0.25), weight.sum() - 0.25)
    reach = 20 * (np.nan_to_num(sd).max() + np.ptp(merit)) + 1
    return brentq(
        lambda limit: (weight * chance_of_passing(merit, sd, limit)).sum() - count,
        merit.min() - reach,
        merit.max() + reach,
    )


@dataclass(frozen=True)
class IndexWithinLimits:
    """Each line's index in the event that its traits meet their limits, as a mixture of normal distributions."""

    weights: Floats  # lines x points; a line's sum is its chance of meeting the limits
    means: Floats  # lines x points
    sd: Floats  # lines x 1

    def chances(self, limit: float | Floats) -> Floats:
        """The probability that each line meets the limits and its index passes `limit`."""
        return (self.weights * chance_of_passing(self.means, self.sd, np.reshape(limit, (-1, 1)))).sum(axis=1)

    def limit_passed_by(self, count: float, lines: np.ndarray) -> float:
        """The limit that `count` of these lines are expected to pass; none, if fewer meet the other limits."""
        if self.weights[lines].sum() <= max(count, 0.5):
            return -np.inf
        return limit_passed_by(count, self.means[lines], self.sd[lines], self.weights[lines])


def index_within_limits(means: Floats, covariances: Floats, lower: Floats, upper: Floats) -> IndexWithinLimits:
    """Integrate over correlated normal traits between limits, one trait at a time (Genz 1992).

    `means` is lines x (traits, then the index), and `lower` and `upper` lines x traits. Every line has the same
    points, so its result does not depend on the others. SciPy's integral takes one line and one limit at a time.
    """
    lines, traits = lower.shape
    points = _lattice(POINTS if traits else 1, traits)
    roots = _cholesky_factors(covariances, least_sd=EXACT * (1 + np.abs(means)))
    weights, centres = np.full((lines, len(points)), 1 / len(points)), np.empty((lines, len(points)))
    for start in range(0, lines, CHUNK):
        chunk = slice(start, start + CHUNK)
        root = roots[chunk]
        shifted = np.repeat(means[chunk, :, None], len(points), axis=2)
        for trait in range(traits):
            sd = root[:, trait, trait, None]
            below, above = (ndtr((limit[chunk, trait, None] - shifted[:, trait]) / sd) for limit in (lower, upper))
            weights[chunk] *= above - below
            draws = ndtri(np.clip(below + points[:, trait] * (above - below), 1e-15, 1 - 1e-15))
            shifted[:, trait + 1 :] += root[:, trait + 1 :, trait, None] * draws[:, None]
        centres[chunk] = shifted[:, -1]
    return IndexWithinLimits(weights, centres, roots[:, -1, -1:])


def _cholesky_factors(covariances: Floats, least_sd: Floats) -> Floats:
    """Of each line's matrix, which is singular where the index is a sum of the traits, and worse after rounding."""
    sd = np.sqrt(np.maximum(np.diagonal(covariances, axis1=1, axis2=2), least_sd**2))
    correlations = covariances / sd[:, :, None] / sd[:, None, :]
    correlations[:, np.eye(sd.shape[1], dtype=bool)] = 1
    values, vectors = np.linalg.eigh(correlations)
    definite = vectors * np.maximum(values, EXACT)[:, None, :] @ vectors.transpose(0, 2, 1)
    return sd[:, :, None] * np.linalg.cholesky(definite)


def _lattice(count: int, dimensions: int) -> Floats:
    """Evenly spread points in the unit cube: the multiples of the generalised golden ratio's powers, folded."""
    ratio = 2.0
    for _ in range(50):
        ratio = (1 + ratio) ** (1 / (dimensions + 1))
    points = (0.5 + np.arange(1, count + 1)[:, None] * ratio ** -np.arange(1.0, dimensions + 1)) % 1
    return np.abs(2 * points - 1)
