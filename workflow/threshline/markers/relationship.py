"""The genomic relationship as an operator, computed from the markers when asked and never stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from threshline.arrays import Array, Floats, Integers
from threshline.data.calls import UNIT
from threshline.data.relationship import Relationship, random_signs

BLOCK = 2048  # markers expanded to floats at a time


@dataclass(frozen=True, eq=False)
class MarkerRelationship(Relationship):
    """The cross product of the lines' features, (dosage - centre) x scale."""

    codes: Array  # lines x markers
    centre: Floats
    scale: Floats
    double: bool = False  # single precision is twice as fast, and its rounding depends on the batch by about 1e-6

    def multiply(self, vectors: Floats) -> Floats:
        product = np.zeros(vectors.shape)
        for features in self._features(self.codes, double=True):  # conjugate gradients need the precision
            product += features @ (features.T @ vectors)
        return product

    def block(self, rows: Integers, columns: Integers) -> Floats:
        left = self.codes[rows]
        return self.cross(left, left if columns is rows else self.codes[columns])

    def dense(self) -> Floats:
        return self.cross(self.codes, self.codes)

    def diagonal(self) -> Floats:
        return self._diagonal

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        effects = np.zeros((len(self.codes), count))
        for features in self._features(self.codes):
            effects += features @ random_signs(rng, features.shape[1], count)
        return effects

    def cross(self, left: Array, right: Array) -> Floats:
        """The relationship between any two sets of lines' codes, on this centre and scale."""
        product, others = np.zeros((len(left), len(right))), self._features(right)
        for features in self._features(left):
            product += features @ (features if right is left else next(others)).T
        return product

    @cached_property
    def _diagonal(self) -> Floats:
        squares = np.zeros(len(self.codes))
        for features in self._features(self.codes):
            squares += np.einsum("ij,ij->i", features, features, dtype=float)
        return squares

    def _features(self, codes: Array, double: bool = False) -> Iterator[Floats]:
        dtype = np.float64 if double or self.double else np.float32
        for block in marker_blocks(codes):
            features: Floats = codes[:, block] - (UNIT * self.centre[block]).astype(dtype)
            features *= (self.scale[block] / UNIT).astype(dtype)
            yield features


def marker_blocks(codes: Array, width: int = BLOCK) -> list[slice]:
    return [slice(start, start + width) for start in range(0, codes.shape[1], width)]
