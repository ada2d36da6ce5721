"""The kernels between any lines and a fixed set of reference lines, from markers, families and given relationships."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from threshline.arrays import Array, Flags, Floats, Names
from threshline.data.calls import UNIT
from threshline.markers.panel import Lines, Panel
from threshline.models.joint.centring import Block, CentredKernel, Centring, mix
from threshline.models.joint.germplasm import Germplasm, positions
from threshline.models.joint.linear_kernels import training_rows
from threshline.models.kernel.rkhs import KernelSet

BANDWIDTHS = (1.0, 2.5)  # of the Gaussian kernels; a narrower one is nearly the independent part, which g has anyway
GAUSSIAN_KERNELS = {f"gaussian_{bandwidth:g}": bandwidth for bandwidth in BANDWIDTHS}
MARKER_KERNELS = ("additive", *GAUSSIAN_KERNELS)
LEAST_EIGENVALUE = 1e-3  # of a kernel of variance 1; along a lesser one the rounding of the markers' products shows
BATCH = 2_000  # lines whose kernels are held at a time


@dataclass(frozen=True)
class ReferenceMarkers:
    covered: Flags  # which reference lines are genotyped
    codes: Array
    centre: Floats
    distance: float  # the mean squared distance between two of them

    @classmethod
    def of(cls, covered: Flags, codes: Array) -> "ReferenceMarkers":
        centre = codes.mean(axis=0) / UNIT
        mean_square = np.einsum("ij,ij->", codes, codes, dtype=float) / (len(codes) * UNIT**2)
        return cls(covered, codes, centre, 2 * float(mean_square - centre @ centre))

    @cached_property
    def lines(self) -> Lines:
        unnamed = np.full(len(self.codes), "")
        return Panel(unnamed, self.codes, self.centre, np.ones_like(self.centre)).lines()

    def blocks(self, lines: Germplasm) -> dict[str, Block]:
        rows, codes = lines.genotyped, lines.codes
        if not rows.any():
            return {}
        if codes.shape[1] != len(self.centre):
            raise ValueError(f"The model has {len(self.centre):,} markers, and these lines {codes.shape[1]:,}.")
        others = self.lines.panel.with_lines(lines.names[rows], codes).lines()
        own = self.lines if np.array_equal(codes, self.codes) else others
        kernels = KernelSet(self.lines, BANDWIDTHS, self.distance, families=False).between(own)
        diagonals = {"additive": own.norms("additive") * 2 / self.distance}
        return {
            name: Block(rows, self.covered, kernel, diagonals.get(name, np.ones(len(own))))
            for name, kernel in kernels.items()
        }


@dataclass(frozen=True)
class Reference:
    """The reference lines, through which the features relate any two others."""

    names: Names
    groupings: Mapping[str, Names]
    markers: ReferenceMarkers | None
    related: Mapping[str, Flags]  # which of them each given relationship covers
    centring: Mapping[str, Centring]  # of each kernel that tells some of them apart

    @classmethod
    def of(cls, lines: Germplasm) -> tuple["Reference", dict[str, CentredKernel]]:
        """With the kernels among these lines."""
        genotyped, codes = lines.genotyped, lines.codes
        markers = None
        if genotyped.any() and np.ptp(codes, axis=0).any():
            markers = ReferenceMarkers.of(genotyped, codes)
        related = {label: positions(lines.names, own.names) >= 0 for label, own in lines.relationships.items()}
        reference = cls(lines.names, lines.groupings, markers, related, {})
        centring, kernels = {}, {}
        for name, block in reference._blocks(lines).items():
            if (own := Centring.of(block)).variance > 1e-9 * block.diagonal.mean():
                centring[name], kernels[name] = own, own.apply(block)
        return replace(reference, centring=centring), kernels

    def kernels(self, lines: Germplasm) -> dict[str, CentredKernel]:
        """Those that cover any of these lines."""
        blocks = self._blocks(lines)
        return {name: own.apply(blocks[name]) for name, own in self.centring.items() if name in blocks}

    def _blocks(self, lines: Germplasm) -> dict[str, Block]:
        """Of the kernels that cover any of these lines."""
        blocks = self.markers.blocks(lines) if self.markers else {}
        for name, labels in lines.groupings.items():
            rows, columns = labels != "", self.groupings[name] != ""
            if len(np.unique(self.groupings[name][columns])) < columns.sum():
                same = labels[rows, None] == self.groupings[name][columns]
                blocks[name] = Block(rows, columns, same.astype(float), np.ones(rows.sum()))
        for label in [label for label in self.related if label in lines.relationships]:
            given, columns = lines.relationships[label], self.related[label]
            own, references = positions(lines.names, given.names), training_rows(label, given, self.names[columns])
            rows = own >= 0
            entries = given.relationship.block(own[rows], references)
            blocks[label] = Block(rows, columns, entries, given.relationship.diagonal()[own[rows]])
        return {name: block for name, block in blocks.items() if block.entries.size}


@dataclass(frozen=True)
class Kinship:
    """One mixture K of the kernels, as features F of any line (Nyström's method).

    Between a reference line and any other, FF' is K exactly.
    """

    reference: Reference
    shares: Mapping[str, float]
    projection: Floats  # reference lines x features

    @classmethod
    def of(
        cls, reference: Reference, shares: Mapping[str, float], among: CentredKernel, others: Germplasm
    ) -> tuple["Kinship", Floats, Floats]:
        """`among` is K among the reference lines. With the `features` of those, followed by some others."""
        values, vectors = eigh(among.entries, driver="evd") if shares else (np.zeros(0), among.entries[:, :0])
        kept = np.flatnonzero(values > LEAST_EIGENVALUE)[::-1]
        roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
        kinship = cls(reference, shares, (vectors / roots).astype(np.float32))  # as precise as the markers' products
        features, diagonal = kinship.features(others)
        return kinship, np.vstack([vectors * roots, features]), np.r_[among.diagonal, diagonal]

    def features(self, lines: Germplasm) -> tuple[Floats, Floats]:
        """Lines x features, and the lines' entries on the diagonal of K."""
        features, diagonal = np.zeros((len(lines), self.projection.shape[1])), np.zeros(len(lines))
        for first in range(0, len(lines) if self.shares else 0, BATCH):
            batch = slice(first, first + BATCH)
            own = lines.take(batch)
            kernel = mix(self.reference.kernels(own), self.shares, (len(own), len(self.projection)))
            features[batch], diagonal[batch] = kernel.entries.astype(np.float32) @ self.projection, kernel.diagonal
        return features, diagonal
