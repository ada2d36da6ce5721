"""The mixed model y = intercept + g + e, with var(g) = σg² K and var(e) = σe² / weights: REML, BLUP, leave-one-out."""

from dataclasses import dataclass
from math import exp, inf, log

import numpy as np
import scipy  # loads its parts on first use: checking a config and predicting need none

from threshline.arrays import Floats

# Of σe² / σg², in units of the kernel's mean variance. Below the first, the kernel's rounding errors would decide.
RATIO_BOUNDS = (1e-4, 1e7)


@dataclass(frozen=True)
class Ridge:
    intercept: float
    dual: Floats
    held_out: Floats  # each training line's prediction from the others
    kernel_variance: float
    residual_variance: float

    @property
    def ratio(self) -> float:
        """Of the residual to the kernel's variance."""
        return self.residual_variance / self.kernel_variance if self.kernel_variance else RATIO_BOUNDS[1]

    def predict(self, cross: Floats) -> Floats:
        """`cross` is the kernel between the lines to predict (rows) and the training lines."""
        return self.intercept + cross @ self.dual


def fit_ridge(kernel: Floats, response: Floats, weights: Floats | None = None) -> Ridge:
    size = len(response)
    if np.ptp(response) == 0:
        return Ridge(float(response[0]), np.zeros(size), np.array(response, dtype=float), 0.0, 0.0)
    root = np.ones(size) if weights is None else np.sqrt(weights)
    unit = root / np.linalg.norm(root)
    contrasts = root * (response - np.average(response, weights=weights))
    projected = _project(kernel.copy() if weights is None else kernel * root * root[:, None], unit)
    ratio = _reml_ratio(projected, contrasts)

    projected[np.diag_indices(size)] += ratio
    factor, _ = scipy.linalg.lapack.dpotrf(projected, lower=True, overwrite_a=True)
    inverse, _ = scipy.linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)
    solved = inverse.T @ (inverse @ contrasts)
    precision = np.einsum("ij,ij->j", inverse, inverse) - unit**2 / ratio

    dual = root * solved
    intercept = float(np.average(response - kernel @ dual, weights=weights))
    variance = float(contrasts @ solved) / (size - 1)
    held_out = leave_one_out(response, solved / (root * precision), weights)
    return Ridge(intercept, dual, held_out, variance, variance * ratio)


def leave_one_out(response: Floats, errors: Floats, weights: Floats | None) -> Floats:
    """Predictions from leave-one-out errors, all about the same mean.

    Leaving a line out moves the mean away from it. Uncorrected, a model that has learned nothing would seem to rank
    the lines exactly backwards.
    """
    share = np.full(len(response), 1 / len(response)) if weights is None else weights / weights.sum()
    return response - errors + (response - share @ response) * share / (1 - share)


def _project(kernel: Floats, unit: Floats) -> Floats:
    """The lower triangle of (I - uu') K (I - uu'), in place and in LAPACK's order."""
    pulled = kernel @ unit
    pulled -= unit * (unit @ pulled) / 2
    return scipy.linalg.blas.dsyr2(-1.0, unit, pulled, a=kernel.T, lower=True, overwrite_a=True)


def _reml_ratio(projected: Floats, contrasts: Floats) -> float:
    """σe² / σg² by REML, without eigenvectors.

    Reducing the kernel, bordered by the response, to tridiagonal form turns the response into the first basis
    vector. The likelihood at any ratio then follows from the pivots of one tridiagonal factorisation.
    """
    size = len(contrasts)
    bordered = np.empty((size + 1, size + 1), order="F")
    bordered[0], bordered[1:, 0], bordered[1:, 1:] = 0, contrasts, projected
    _, diagonal, beside, _, _ = scipy.linalg.lapack.dsytrd(
        bordered, lower=True, lwork=16 * (size + 1), overwrite_a=True
    )
    diagonal, beside = diagonal[:0:-1].copy(), beside[:0:-1].copy()
    scale = float(diagonal.mean())
    if scale < 1e-9:  # the markers tell no two lines apart
        return RATIO_BOUNDS[1]

    def deviance(log_ratio: float) -> float:
        pivots, _, failed = scipy.linalg.lapack.dpttrf(diagonal + exp(log_ratio), beside)
        return inf if failed else float(np.log(pivots).sum()) - log_ratio - (size - 1) * log(pivots[-1])

    grid = np.linspace(log(scale * RATIO_BOUNDS[0]), log(scale * RATIO_BOUNDS[1]), 20)  # there may be several minima
    best = int(np.argmin([deviance(point) for point in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return exp(scipy.optimize.minimize_scalar(deviance, bounds=bounds, method="bounded", options={"xatol": 1e-7}).x)
