"""Imputed markers with their kernels: each computed once, when asked for, and sliced by every fit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from threshline.arrays import Array, Flags, Floats, Integers, Names, evenly
from threshline.data.calls import UNIT
from threshline.data.files import PathLike, read_arrays, write_arrays
from threshline.data.relationship import DenseRelationship, Relationship
from threshline.markers.relationship import MarkerRelationship, marker_blocks

KERNELS = ("additive", "standardised")
NEAR_CONSTANT = (95 / 5, 0.10)  # commonest / second commonest call, and distinct calls / lines (caret's nearZeroVar)
DENSE_LINES = 8_000  # up to here a kernel is formed whole and stored, in half a gigabyte at most


@dataclass(frozen=True)
class Panel:
    """Lines without missing calls, and the centre and spread that each kernel gives their markers.

    `additive` is the cross product of centred dosages. `standardised` is that of dosages with unit variance,
    without the near-constant markers.
    """

    names: Names
    codes: Array  # lines x markers
    centre: Floats
    inverse_sd: Floats  # 0 for a near-constant marker
    kernels: dict[str, Floats] = field(default_factory=dict)  # those that are stored, or formed so far
    candidates: bool = False  # lines to predict only, whose kernel among themselves is never needed
    double: bool = False  # cross products in double precision

    @classmethod
    def from_codes(cls, names: Names, codes: Array) -> "Panel":
        centre, inverse_sd = np.empty((2, codes.shape[1]))
        for block in marker_blocks(codes, 256):
            counts = _count_codes(codes[:, block])
            mean = counts @ np.arange(256) / len(codes)
            centre[block] = mean / UNIT
            sd = np.sqrt((counts * (np.arange(256) - mean[:, None]) ** 2).sum(axis=1) / max(len(codes) - 1, 1)) / UNIT
            inverse_sd[block] = np.divide(1, sd, out=np.zeros_like(sd), where=~_near_constant(counts))
        return cls(np.asarray(names, dtype=str), codes, centre, inverse_sd)

    def with_lines(self, names: Names, codes: Array) -> "Panel":
        """Other lines with the same markers, on this panel's centre and spread."""
        return Panel(
            np.asarray(names, dtype=str), codes, self.centre, self.inverse_sd, candidates=True, double=self.double
        )

    def lines(self, names: Names | None = None, family: Names | None = None) -> "Lines":
        if names is None:
            return Lines(self, np.arange(len(self.names)), family)
        row = {name: index for index, name in enumerate(self.names.tolist())}
        return Lines(self, np.array([row[name] for name in names], dtype=np.intp), family)

    def kernel(self, kind: str) -> Floats:
        """The whole matrix, whatever its size."""
        if kind not in self.kernels:
            self.kernels[kind] = self.from_markers(kind, self.codes).dense()
        return self.kernels[kind]

    def is_dense(self, kind: str) -> bool:
        """Is this kernel stored, or worth forming whole?"""
        return kind in self.kernels or (len(self.names) <= DENSE_LINES and not self.candidates)

    def relationship(self, kind: str) -> Relationship:
        """A kernel as an operator: dense when it is stored or small, and matrix-free when not."""
        return DenseRelationship(self.kernel(kind)) if self.is_dense(kind) else self.from_markers(kind, self.codes)

    def from_markers(self, kind: str, codes: Array) -> MarkerRelationship:
        """The matrix-free kernel of any lines with this panel's markers."""
        scales = {"additive": np.ones_like(self.centre), "standardised": self.inverse_sd}
        return MarkerRelationship(codes, self.centre, scales[kind], self.double)

    def to_arrays(self) -> dict[str, Array]:
        """Without the kernels, which follow from these."""
        return {"names": self.names, "codes": self.codes, "centre": self.centre, "inverse_sd": self.inverse_sd}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Panel":
        return cls(arrays["names"], arrays["codes"], arrays["centre"], arrays["inverse_sd"])

    def save(self, folder: PathLike, kernels: Iterable[str] = ("additive",)) -> None:
        """With these kernels. `index.npz` is written last: a folder without it is not a panel."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        np.save(Path(folder, "codes.npy"), self.codes)
        for kind in kernels:
            self.save_kernel(folder, kind)
        index = {"names": self.names, "centre": self.centre, "inverse_sd": self.inverse_sd}
        write_arrays(index, Path(folder, "index.npz"))

    def save_kernel(self, folder: PathLike, kind: str) -> None:
        """Of too many lines the file holds an empty matrix, and each user computes the block that it needs."""
        np.save(Path(folder, f"{kind}.npy"), self.kernel(kind) if self.is_dense(kind) else np.empty((0, 0)))

    @classmethod
    def load(cls, folder: PathLike, kernels: Iterable[str] = ("additive",)) -> "Panel":
        """With these stored kernels, which like the markers are read from disk only where they are sliced."""

        def mapped(name: str) -> Array:
            return np.asarray(np.load(Path(folder, f"{name}.npy"), mmap_mode="r"))

        index = read_arrays(Path(folder, "index.npz"))
        stored = {kind: kernel for kind in kernels if len(kernel := mapped(kind))}
        return cls(index["names"], mapped("codes"), index["centre"], index["inverse_sd"], stored)


@dataclass(frozen=True)
class Lines:
    """Some lines of a panel: all that a model may know of a line whose value it predicts."""

    panel: Panel
    rows: Integers
    family: Names | None = None  # "" where a line's family is unknown
    _norms: dict[str, Floats] = field(default_factory=dict, init=False, repr=False)
    _crossed: dict[Any, tuple["Lines | None", Floats]] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, index: Array) -> "Lines":
        return replace(self, rows=self.rows[index], family=None if self.family is None else self.family[index])

    @property
    def names(self) -> Names:
        return self.panel.names[self.rows]

    @cached_property
    def codes(self) -> Array:
        """Lines x markers, one byte each: dosage times UNIT."""
        return self.panel.codes[self.rows]

    def sample(self, most: int) -> "Lines":
        """At most so many of these lines, evenly spread over their names."""
        return self.take(evenly(np.argsort(self.names, kind="stable"), most))

    def thinned(self, step: int) -> "Lines":
        """These lines as a panel of their own, on every `step`th marker."""
        whole, kept = self.panel, slice(None, None, step)
        codes = whole.codes[:, kept][self.rows]
        panel = Panel(self.names, codes, whole.centre[kept], whole.inverse_sd[kept], {}, True, whole.double)
        return panel.lines(family=self.family)

    def dosages(self, dtype: type = np.float64) -> Floats:
        return np.divide(self.codes, UNIT, dtype=dtype)

    def kernel(self, kind: str, other: "Lines | None" = None) -> Floats:
        """A new matrix of cross products, these lines in its rows and `other` (by default the same) in its columns."""
        other = self if other is None else other
        if other.panel is self.panel and self.panel.is_dense(kind):
            return self.panel.relationship(kind).block(self.rows, other.rows)
        if (key := (kind, id(other))) not in self._crossed:
            held = None if other is self else other  # keeps its id in use, without a cycle that would keep the matrix
            self._crossed[key] = held, self.panel.from_markers(kind, self.codes).cross(self.codes, other.codes)
        return self._crossed[key][1].copy()

    def norms(self, kind: str) -> Floats:
        """The diagonal of `kernel(kind)`."""
        if self.panel.is_dense(kind):
            return self.panel.kernel(kind).diagonal()[self.rows]
        if kind not in self._norms:
            self._norms[kind] = self.panel.from_markers(kind, self.codes).diagonal()
        return self._norms[kind].copy()

    def distances(self, kind: str, other: "Lines | None" = None) -> Floats:
        """Squared Euclidean distances, laid out as `kernel`."""
        squared = self.kernel(kind, other)
        squared *= -2
        squared += self.norms(kind)[:, None]
        squared += (self if other is None else other).norms(kind)
        return np.maximum(squared, 0, out=squared)


def _count_codes(codes: Array) -> Integers:
    """Markers x 256: how many lines have each code. So few are counted at a time that they stay in the cache."""
    offsets = 256 * np.arange(codes.shape[1])
    counts = np.zeros(256 * len(offsets), dtype=np.intp)
    for start in range(0, len(codes), 1024):
        counts += np.bincount((codes[start : start + 1024] + offsets).ravel(), minlength=len(counts))
    return counts.reshape(-1, 256)


def _near_constant(counts: Integers) -> Flags:
    lines = counts.sum(axis=1)
    second, first = np.partition(counts, -2, axis=1)[:, -2:].T
    ratio, distinct = NEAR_CONSTANT
    return (second == 0) | ((first > ratio * second) & (np.count_nonzero(counts, axis=1) <= distinct * lines))
