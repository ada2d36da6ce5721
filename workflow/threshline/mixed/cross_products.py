"""The sums of squares and products of a design's columns, between and within the levels of the finest absorbed factor.

Where all observations have one error variance, the reduced equations at any variances are a weighted sum of these few
matrices. A step of REML then costs the same for any number of observations.
"""

import numpy as np
from scipy.linalg import blas

from threshline.arrays import Floats
from threshline.mixed.absorption import Absorbed


class CrossProducts:
    """Levels with the same number of observations have the same weight, so one matrix serves each such number.

    Matrices are given by their lower triangles.
    """

    def __init__(self, design: Floats, factor: Absorbed) -> None:
        count = np.bincount(factor.level)
        counts, self.a_level = np.unique(count, return_index=True)
        means = factor.sum_members(design) / count[:, None]
        repeated = count[factor.level] > 1
        self.within = _squares(design[repeated] - means[factor.level[repeated]])
        self.between = [_squares(means[count == own]) for own in counts]

    def weighted_sum(self, within: float, between: Floats) -> Floats:
        """With a weight for the deviations within levels, and one for each level's mean."""
        total = within * self.within
        for weight, squares in zip(between[self.a_level], self.between, strict=True):
            total += weight * squares
        return total

    def quadratic_sum(self, weights: Floats, matrix: Floats) -> float:
        """The sum over the levels' means m of weight x m' matrix m, for a symmetric matrix."""
        sums = [2 * np.vdot(own.T, matrix) - own.diagonal() @ matrix.diagonal() for own in self.between]
        return float(weights[self.a_level] @ sums)


def _squares(rows: Floats) -> Floats:
    return blas.dsyrk(1.0, rows.T, lower=True) if len(rows) else np.zeros((rows.shape[1],) * 2, order="F")
