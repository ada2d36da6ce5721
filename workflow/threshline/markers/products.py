"""Products with the centred dosages of very many lines, straight from their bytes.

For a few vectors this is several times as fast as expanding the markers to floats for BLAS, and needs no memory.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit, uint64

from threshline.arrays import Array, Floats
from threshline.data.calls import UNIT
from threshline.markers.panel import Lines


@dataclass(frozen=True)
class CentredDosages:
    """The matrix of lines x markers whose cross product is the additive kernel. Vectors are rows."""

    lines: Lines

    def values(self, effects: Floats) -> Floats:
        """For each row of marker effects, each line's sum of them."""
        sums = np.zeros((len(effects) + 1, len(self.lines) + 3), dtype=np.float32)
        _sum_markers(*self._codes(), _padded(effects, 0), sums)
        return sums[:-1, :-3] / UNIT - (effects @ self.lines.panel.centre)[:, None]

    def totals(self, weights: Floats) -> Floats:
        """For each row of weights on the lines, each marker's weighted sum."""
        centre = self.lines.panel.centre
        sums = np.zeros((len(weights) + 1, len(centre)), dtype=np.float32)
        _sum_lines(*self._codes(), _padded(weights, 3), sums)
        return sums[:-1] / UNIT - np.outer(weights.sum(axis=1), centre)

    def kernel_times(self, vectors: Floats) -> Floats:
        return self.values(self.totals(vectors))

    def _codes(self) -> tuple[Array, Array]:
        """The panel's codes, always of one type for the compiler, and the lines' rows in whole groups of four."""
        codes, rows = np.ascontiguousarray(self.lines.panel.codes).view(), self.lines.rows
        codes.flags.writeable = False
        return codes, np.pad(rows, (0, -len(rows) % 4)).astype(np.uint64)


def _padded(vectors: Floats, columns: int) -> Floats:
    """In single precision, and with zeros that make whole pairs of rows and so many more columns."""
    return np.pad(vectors, ((0, len(vectors) % 2), (0, columns))).astype(np.float32, order="C")


@njit(cache=True, fastmath=True)
def _sum_markers(codes: Array, rows: Array, effects: Array, sums: Array) -> None:
    """Four lines and two vectors at a time, which fills the processor's registers."""
    for line in range(0, len(rows), 4):
        a, b, c, d = codes[rows[line]], codes[rows[line + 1]], codes[rows[line + 2]], codes[rows[line + 3]]
        for vector in range(0, len(effects), 2):
            first, second = effects[vector], effects[vector + 1]
            a1 = b1 = c1 = d1 = a2 = b2 = c2 = d2 = np.float32(0)
            for marker in range(uint64(len(a))):
                xa, xb = np.float32(a[marker]), np.float32(b[marker])
                xc, xd = np.float32(c[marker]), np.float32(d[marker])
                u, v = first[marker], second[marker]
                a1, b1, c1, d1 = a1 + xa * u, b1 + xb * u, c1 + xc * u, d1 + xd * u
                a2, b2, c2, d2 = a2 + xa * v, b2 + xb * v, c2 + xc * v, d2 + xd * v
            for place, (one, two) in enumerate(((a1, a2), (b1, b2), (c1, c2), (d1, d2))):
                sums[vector, line + place], sums[vector + 1, line + place] = one, two


@njit(cache=True, fastmath=True)
def _sum_lines(codes: Array, rows: Array, weights: Array, sums: Array) -> None:
    for line in range(0, len(rows), 4):
        a, b, c, d = codes[rows[line]], codes[rows[line + 1]], codes[rows[line + 2]], codes[rows[line + 3]]
        for vector in range(0, len(weights), 2):
            first, second, u, v = sums[vector], sums[vector + 1], weights[vector], weights[vector + 1]
            a1, b1, c1, d1 = u[line], u[line + 1], u[line + 2], u[line + 3]
            a2, b2, c2, d2 = v[line], v[line + 1], v[line + 2], v[line + 3]
            for marker in range(uint64(len(a))):
                xa, xb = np.float32(a[marker]), np.float32(b[marker])
                xc, xd = np.float32(c[marker]), np.float32(d[marker])
                first[marker] += xa * a1 + xb * b1 + xc * c1 + xd * d1
                second[marker] += xa * a2 + xb * b2 + xc * c2 + xd * d2
