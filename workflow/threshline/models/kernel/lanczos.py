"""The model of `ridge.py` for a kernel that is only multiplied, by the Lanczos process.

The process reduces the kernel, as one vector sees it, to a small tridiagonal matrix. That gives the BLUP at every
variance ratio, and from random vectors the likelihood's determinant (Border and Becker 2019).
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from math import exp, log
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh_tridiagonal
from scipy.optimize import brentq, minimize_scalar

from threshline.arrays import Floats
from threshline.data.relationship import random_signs
from threshline.models.kernel.ridge import RATIO_BOUNDS, Ridge, leave_one_out

PROBES = 3  # random vectors; they add 1 / sqrt(PROBES) of its standard error to a variance
TOLERANCE = 3e-3  # the share of the response that the equations may leave unsolved
MOST_STEPS = 300  # reached only by values nearly without error, whose BLUP is then shrunk a little more
_STRIDE = 4  # steps between two looks at the tolerance


class _Reduction(NamedTuple):
    """The kernel in the span of a vector's first products with it."""

    basis: Floats  # steps x lines
    length: float  # of the vector
    values: Floats  # the tridiagonal matrix's eigenvalues
    vectors: Floats
    beyond: float  # the length of what the last product has outside the basis

    def mean(self, terms: Floats) -> float:
        """Of a term for each eigenvalue, weighted by the vector's share along it."""
        return float(self.vectors[0] ** 2 @ terms)

    def coordinates(self, ratio: float) -> Floats:
        """In the basis, the solution for the vector at length 1."""
        return self.vectors @ (self.vectors[0] / (self.values + ratio))

    def is_solved(self, ratio: float) -> bool:
        return abs(self.beyond * self.coordinates(ratio)[-1]) < TOLERANCE


def _deviance(response: _Reduction, probes: Sequence[_Reduction], ratio: float) -> float:
    determinant = np.mean([probe.mean(np.log(probe.values + ratio)) for probe in probes])
    return float(determinant) + log(response.mean(1 / (response.values + ratio)))


class IterativeRidge:
    """Fits responses of some lines. `multiply` gives their kernel times each row of a matrix."""

    def __init__(self, multiply: Callable[[Floats], Floats], weights: Floats) -> None:
        self.multiply, self.weights, self.root = multiply, weights, np.sqrt(weights)
        self.probes: list[_Reduction] = []

    def fit(self, responses: Sequence[Floats], ratios: Sequence[float] = ()) -> list[Ridge]:
        """Each response by REML, unless its ratio of residual to kernel variance is given."""
        return list(map(self._ridge, responses, *self._solve(responses, ratios)))

    def deviance(self, response: Floats) -> float:
        """-2 log likelihood for each line at REML's variances, less a constant that is the same for any kernel."""
        (reduction,), (ratio,) = self._solve([response], ())
        return _deviance(reduction, self.probes, ratio)

    def _solve(self, responses: Sequence[Floats], ratios: Sequence[float]) -> tuple[list[_Reduction], Sequence[float]]:
        starts = [self.root * (own - np.average(own, weights=self.weights)) * (np.ptp(own) > 0) for own in responses]
        if not (self.probes or ratios):
            starts += list(random_signs(np.random.default_rng(0), PROBES, len(self.root)))
        for reductions in self._reduce(np.array(starts, dtype=float)):
            own, probes = reductions[: len(responses)], self.probes or reductions[len(responses) :]
            found = ratios or [self._reml_ratio(reduction, probes) for reduction in own]
            if all(map(_Reduction.is_solved, own, found)):
                break
        self.probes = probes
        return own, found

    def held_out_variance(self, ratio: float) -> float:
        """The error variance, in kernel variances, of a typical line's prediction from the others; 0 without probes.

        With it, the lines' precisions have the mean that the probes show.
        """
        if not self.probes:
            return 0.0
        mean = float(np.mean([probe.mean(1 / (probe.values + ratio)) for probe in self.probes]))

        def excess(variance: float) -> float:
            return float(np.mean(1 / (ratio + self.weights * variance))) - mean

        return brentq(excess, 0, 1 / (mean * self.weights.min())) if excess(0) > 0 else 0.0

    def _reduce(self, starts: Floats) -> Iterator[list[_Reduction]]:
        """Ever longer reductions of the weighted kernel of the contrasts, from all the starts at once."""
        count, size = starts.shape
        unit, steps = self.root / np.linalg.norm(self.root), min(MOST_STEPS, size - 1)
        basis = np.empty((count, steps, size), dtype=np.float32)
        diagonal, lengths = np.zeros((count, steps)), np.zeros((count, steps + 1))
        left = starts - np.outer(starts @ unit, unit)
        lengths[:, 0] = np.linalg.norm(left, axis=1)
        for step in range(steps):
            basis[:, step] = current = left / np.where(lengths[:, step] > 0, lengths[:, step], np.inf)[:, None]
            left = self.root * self.multiply(self.root * current)
            diagonal[:, step] = np.einsum("ij,ij->i", left, current)
            left -= diagonal[:, step, None] * current + (lengths[:, step, None] * basis[:, step - 1] if step else 0)
            for earlier, own in zip(basis[:, : step + 1], left, strict=True):  # rounding would bring them back
                own -= (earlier @ own.astype(np.float32)) @ earlier
            left -= np.outer(left @ unit, unit)
            norms = np.linalg.norm(left, axis=1)
            lengths[:, step + 1] = norms * (norms > 1e-5 * diagonal.max(axis=1))  # 0 once the kernel's rank is used up
            if (done := step + 1) % _STRIDE == 0 or done == steps:
                spectra = map(eigh_tridiagonal, diagonal[:, :done], lengths[:, 1:done])
                yield [
                    _Reduction(own[:done], length[0], np.maximum(values, 0), vectors, length[done])
                    for own, length, (values, vectors) in zip(basis, lengths, spectra, strict=True)
                ]

    def _reml_ratio(self, response: _Reduction, probes: Sequence[_Reduction]) -> float:
        scale = float(np.mean([probe.mean(probe.values) for probe in probes]))
        if scale < 1e-6 or not response.length:  # the markers, or the values, tell no two lines apart
            return RATIO_BOUNDS[1]

        def deviance(log_ratio: float) -> float:
            return _deviance(response, probes, exp(log_ratio))

        grid = np.linspace(log(scale * RATIO_BOUNDS[0]), log(scale * RATIO_BOUNDS[1]), 20)
        best = int(np.argmin([deviance(point) for point in grid]))
        return exp(minimize_scalar(deviance, bounds=grid[np.clip([best - 1, best + 1], 0, 19)], method="bounded").x)

    def _ridge(self, response: Floats, reduction: _Reduction, ratio: float) -> Ridge:
        solved = reduction.length * (reduction.coordinates(ratio).astype(np.float32) @ reduction.basis).astype(float)
        dual = self.root * solved
        dual -= self.weights * dual.sum() / self.weights.sum()
        variance = reduction.length**2 * reduction.mean(1 / (reduction.values + ratio)) / (len(response) - 1)
        errors = dual * (ratio / self.weights + self.held_out_variance(ratio))
        intercept = float(np.average(response - self._mean_kernel @ dual, weights=self.weights))
        return Ridge(intercept, dual, leave_one_out(response, errors, self.weights), variance, variance * ratio)

    @cached_property
    def _mean_kernel(self) -> Floats:
        """The weighted mean of the kernel's rows."""
        return self.multiply(self.weights[None] / self.weights.sum())[0]
