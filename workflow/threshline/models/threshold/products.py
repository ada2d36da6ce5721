"""A block-diagonal matrix times a few vectors, which is most of the sampler's work.

BLAS repacks the matrix at every call, and with a few vectors that takes longer than the product. Here it is packed
once, into 16 bits: rounding moves a liability by about 1e-4 of its spread, far less than the Monte Carlo error.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from threshline.arrays import Array, Floats, Integers
from threshline.models.threshold.probit import F, compiled, inlined

ROWS, VECTORS = 3, 4  # multiplied at a time
LANES = 16  # columns are padded to whole vector registers
LARGEST = 2**15 - 1

Three = tuple[np.float32, np.float32, np.float32]


@dataclass(frozen=True)
class BlockDiagonal:
    entries: Array  # the blocks one after another, padded with zeros
    units: Floats  # for each row of the whole matrix, what an entry of 1 stands for
    shapes: Integers  # each block's rows, columns and number of copies

    @classmethod
    def of(cls, blocks: Sequence[Floats], copies: Sequence[int]) -> "BlockDiagonal":
        """Each block stands on the diagonal as often as `copies` says."""
        entries, units = [], []
        for block, count in zip(blocks, copies, strict=True):
            (rows, columns), unit = block.shape, np.abs(block).max(axis=1, initial=1e-20) / F(LARGEST)
            rounded = np.zeros((rows + -rows % ROWS, columns + -columns % LANES), np.int16)
            rounded[:rows, :columns] = np.rint(block / unit[:, None])
            entries.append(rounded.ravel())
            units.append(np.tile(unit, count))
        shapes = np.column_stack([[block.shape for block in blocks], copies])
        return cls(np.concatenate(entries), np.concatenate(units).astype(F), shapes)

    def multiply(self, vectors: Floats, squared: bool = False) -> Floats:
        """The matrix, or its elementwise square, times each row of `vectors`."""
        return _multiply(self.entries, self.units, self.shapes, vectors, squared)


@compiled
def _multiply(entries: Array, units: Floats, shapes: Integers, vectors: Floats, squared: bool) -> Floats:
    count, start, row, column = len(vectors), 0, 0, 0
    products = np.empty((count, len(units)), F)
    for rows, columns, copies in shapes:
        height, width = rows + -rows % ROWS, columns + -columns % LANES
        block = entries[start : start + height * width].reshape(height, width)
        padded, sums = np.zeros((count + -count % VECTORS, width), F), np.empty((count + -count % VECTORS, height), F)
        for _ in range(copies):
            for vector in range(count):
                source, target = vectors[vector, column:], padded[vector]
                for j in range(columns):
                    target[j] = source[j]
            if squared:
                _by_squares(block, padded[:count], sums)
            else:
                _by_tiles(block, padded, sums)
            for vector in range(count):
                unit, source, target = units[row:], sums[vector], products[vector, row:]
                for i in range(rows):
                    target[i] = source[i] * unit[i] * (unit[i] if squared else F(1))
            row, column = row + rows, column + columns
        start += height * width
    return products


@compiled
def _by_tiles(block: Array, vectors: Floats, sums: Floats) -> None:
    """Twelve sums stay in registers, so that each number read is used several times."""
    for i in range(0, len(block), ROWS):
        for v in range(0, len(vectors), VECTORS):
            first = second = third = fourth = F(0), F(0), F(0)
            for j in range(block.shape[1]):
                three = F(block[i, j]), F(block[i + 1, j]), F(block[i + 2, j])
                first, second = _add(first, vectors[v, j], three), _add(second, vectors[v + 1, j], three)
                third, fourth = _add(third, vectors[v + 2, j], three), _add(fourth, vectors[v + 3, j], three)
            for k, own in enumerate((first, second, third, fourth)):
                sums[v + k, i], sums[v + k, i + 1], sums[v + k, i + 2] = own


@inlined
def _add(sums: Three, factor: np.float32, three: Three) -> Three:
    a, b, c = three
    return sums[0] + factor * a, sums[1] + factor * b, sums[2] + factor * c


@compiled
def _by_squares(block: Array, vectors: Floats, sums: Floats) -> None:
    for i in range(len(block)):
        for v in range(len(vectors)):
            total = F(0)
            for j in range(block.shape[1]):
                total += F(block[i, j]) * F(block[i, j]) * vectors[v, j]
            sums[v, i] = total
