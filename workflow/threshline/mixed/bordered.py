"""A positive definite matrix with a large diagonal block, solved through that block's Schur complement."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve, lapack

from threshline.arrays import Flags, Floats, Integers
from threshline.mixed.absorption import SparsePattern


@dataclass(frozen=True)
class BorderedPattern:
    """Rows that each touch some columns of the border, and at most one of the diagonal block."""

    whole: SparsePattern
    in_block: Flags  # by column

    @cached_property
    def of_block(self) -> Flags:
        """By entry."""
        return self.in_block[self.whole.columns]

    @cached_property
    def place(self) -> Integers:
        """Each column's position in the block, or in the border."""
        return np.where(self.in_block, np.cumsum(self.in_block), np.cumsum(~self.in_block)) - 1

    @cached_property
    def border(self) -> SparsePattern:
        whole, own = self.whole, ~self.of_block
        shape = (whole.shape[0], int(np.count_nonzero(~self.in_block)))
        return SparsePattern(whole.rows[own], self.place[whole.columns[own]], shape)

    @cached_property
    def pairs(self) -> tuple[Integers, Integers]:
        """The entries of the border that share their row with one of the block, and that one."""
        partner = np.full(self.whole.shape[0], -1)
        partner[self.whole.rows[self.of_block]] = np.flatnonzero(self.of_block)
        entries = np.flatnonzero(~self.of_block & (partner[self.whole.rows] >= 0))
        return entries, partner[self.whole.rows[entries]]


class BorderedMatrix:
    """The cost is cubic in the border and linear in the block. The block's own part of the inverse is never formed."""

    def __init__(self, matrix: sparse.csr_array, in_block: Flags) -> None:
        self._in_block, self._diagonal = in_block, matrix.diagonal()[in_block]
        coupling = matrix[in_block][:, ~in_block]
        self._regression = sparse.diags_array(1 / self._diagonal) @ coupling
        complement = (matrix[~in_block][:, ~in_block] - coupling.T @ self._regression).toarray()
        self._factor = cho_factor(complement, overwrite_a=True, check_finite=False)
        self.log_determinant = float(np.log(self._diagonal).sum() + 2 * np.log(self._factor[0].diagonal()).sum())

    def solve(self, right: Floats) -> Floats:
        own, solution = right[self._in_block], np.empty_like(right)
        border = cho_solve(self._factor, right[~self._in_block] - self._regression.T @ own, check_finite=False)
        solution[~self._in_block] = border
        solution[self._in_block] = (own.T / self._diagonal).T - self._regression @ border
        return solution

    @cached_property
    def border_inverse(self) -> Floats:
        """The border's rows and columns of the inverse."""
        upper = np.triu(lapack.dpotri(self._factor[0])[0])
        return np.ascontiguousarray(upper + np.triu(upper, 1).T)

    @cached_property
    def inverse_diagonal(self) -> Floats:
        diagonal = np.empty(len(self._in_block))
        diagonal[~self._in_block] = self.border_inverse.diagonal()
        diagonal[self._in_block] = 1 / self._diagonal - self._regression.multiply(self._cross_inverse).sum(axis=1)
        return diagonal

    def times_inverse(self, pattern: BorderedPattern, values: Floats) -> Floats:
        """The matrix of these values times the inverse, at the pattern's entries alone."""
        columns, (entries, partners) = pattern.whole.columns, pattern.pairs
        product = values * self.inverse_diagonal[columns]
        product[~pattern.of_block] = pattern.border.product(values[~pattern.of_block], self.border_inverse)
        cross = self._cross_inverse[pattern.place[columns[partners]], pattern.place[columns[entries]]]
        product[entries] += cross * values[partners]
        return product + np.bincount(partners, cross * values[entries], len(values))

    @cached_property
    def _cross_inverse(self) -> Floats:
        """The block's rows and the border's columns of the inverse."""
        return -(self._regression @ self.border_inverse)
