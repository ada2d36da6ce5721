"""The terms of a threshold model, as independent normal coefficients on bases of the training lines.

Two kernels can be diagonalised together, so a pair of terms costs one matrix product. An interaction with the
environment is one more copy of the lines' effects for each environment: no matrix of plots by plots is formed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from threshline.arrays import Floats, Integers
from threshline.models.threshold.probit import F
from threshline.models.threshold.products import BlockDiagonal

DEGREES_OF_FREEDOM = 5.0  # of each variance's scaled inverse chi-squared prior
EXPLAINED = 0.5  # the prior's share of variance for all terms together
ENVIRONMENT_VARIANCE = 100.0  # flat in effect, yet proper when environments share no class
NEGLIGIBLE = 1e-5  # an eigenvalue, over the mean diagonal, that may be rounding in a single-precision kernel
ROUNDING = 2e-7  # and so may one of this share of the largest eigenvalue
OWN_BASIS = 0.4  # an environment with a smaller share of the lines is cheaper on a basis of its own


@dataclass(frozen=True)
class Records:
    """Sorted by class. Lines, environments and classes are numbered from 0 without gaps."""

    line: Integers
    environment: Integers
    label: Integers


@dataclass(frozen=True)
class Eigenbasis:
    """Directions that diagonalise one or two kernels, centred on `lines`, and what it takes to project new lines.

    Centring changes no prediction, because the environments' effects absorb the mean of a term.
    """

    lines: Integers
    kernels: list[int]
    dual: Floats  # directions x lines
    spectra: Floats  # kernels x directions
    means: Floats  # kernels x lines: the row means before centring

    @classmethod
    def of(cls, kernels: Sequence[Floats], chosen: list[int], lines: Integers) -> tuple["Eigenbasis", Floats]:
        """With its vectors: kernel k is `vectors.T @ diag(spectra[k]) @ vectors`, and `dual @ vectors.T` is I."""
        every = len(lines) == len(kernels[0])
        parts = np.array([kernels[k] if every else kernels[k][np.ix_(lines, lines)] for k in chosen], dtype=F)
        floor = NEGLIGIBLE * np.einsum("kii", parts).sum() / len(lines)
        means = parts.mean(axis=2, dtype=float)
        parts -= means[:, :, None].astype(F)
        parts -= (means - means.mean(axis=1, keepdims=True))[:, None, :].astype(F)
        for part in parts[1:]:
            parts[0] += part
        values, directions = eigh(parts[0].T, driver="evd", overwrite_a=True, check_finite=False)
        dropped = np.count_nonzero(values <= max(floor, ROUNDING * values[-1]))
        root, directions = np.sqrt(values[dropped:, None]), directions.T[dropped:]
        vectors, dual = directions * root, directions / root
        spectra = np.ones((len(chosen), len(root)))
        if len(chosen) == 2 and len(root):
            whitened = dual @ parts[1] @ dual.T
            share = whitened.diagonal()
            if np.abs(whitened - np.diag(share)).max() > NEGLIGIBLE:  # beside an identity, it is diagonal already
                share, rotation = eigh(whitened, driver="evd")
                vectors, dual = rotation.T @ vectors, rotation.T @ dual
            spectra = np.clip([1 - share, share], 0, 1)
        return cls(lines, chosen, dual, spectra, means), vectors

    def project(self, cross: Sequence[Floats], norms: Sequence[Floats]) -> tuple[Floats, Floats]:
        """For each kernel, new lines' covariances with the coefficients, and their own centred variances."""
        covariances, variances = [], []
        for k, means in zip(self.kernels, self.means, strict=True):
            part = cross[k][:, self.lines]
            centred = part - part.mean(axis=1, keepdims=True) - means + means.mean()
            covariances.append(centred.astype(F) @ self.dual.T)
            variances.append(norms[k] - 2 * part.mean(axis=1) + means.mean())
        return np.array(covariances, dtype=F), np.array(variances, dtype=F)


@dataclass(frozen=True)
class Copy:
    """One set of effects on a basis."""

    environment: int | None  # None: every environment
    coefficients: slice


@dataclass(frozen=True)
class Block:
    """The terms that share a basis, and where their coefficients and effects lie among all."""

    basis: Eigenbasis
    terms: list[int]  # whose variances multiply the basis's kernels
    copies: list[Copy]
    coefficients: slice
    effects: slice


@dataclass(frozen=True)
class LiabilityDesign:
    """Coefficients and effects both begin with the environments.

    The terms are the kernels, followed by the interactions with the environment of the first `interacting` kernels.
    """

    records: Records
    environments: int
    blocks: list[Block]
    loadings: BlockDiagonal  # effects x coefficients
    transposed: BlockDiagonal
    effects: int
    cells: Integers  # parts x records: the effects that add up to a record's mean
    spectra: Floats  # terms x coefficients: prior variance for each unit of a term's variance
    scales: Floats  # of the variances' priors

    @classmethod
    def of(cls, kernels: Sequence[Floats], records: Records, interacting: int) -> "LiabilityDesign":
        """The design of these records, with each term on the cheapest basis."""
        size = effects = environments = int(records.environment.max()) + 1
        blocks, all_vectors, cells = [], [np.eye(environments, dtype=F)], {-1: records.environment}
        for (basis, vectors), terms, copied_in in _bases(kernels, records, interacting):
            copies, first = [], (size, effects)
            part = cells.setdefault(terms[0], np.zeros_like(records.line))
            for environment in copied_in:
                copies.append(Copy(environment, slice(size, size := size + len(vectors))))
                inside = slice(None) if environment is None else records.environment == environment
                part[inside] = effects + np.searchsorted(basis.lines, records.line[inside])
                effects += len(basis.lines)
            blocks.append(Block(basis, terms, copies, slice(first[0], size), slice(first[1], effects)))
            all_vectors.append(vectors)
        spectra = np.zeros((len(kernels) + interacting, size), dtype=F)
        for block in blocks:
            spectra[block.terms, block.coefficients] = np.tile(block.basis.spectra, len(block.copies))
        scales = _prior_scales(kernels, records, interacting, blocks)
        parts = np.array([*cells.values()], np.uint32)
        counts = [1, *(len(block.copies) for block in blocks)]
        loadings = BlockDiagonal.of([vectors.T for vectors in all_vectors], counts)
        transposed = BlockDiagonal.of(all_vectors, counts)
        return cls(records, environments, blocks, loadings, transposed, effects, parts, spectra, scales)

    def to_effects(self, coefficients: Floats) -> Floats:
        """Chains x effects, from chains x coefficients."""
        return self.loadings.multiply(coefficients)

    def to_coefficients(self, slopes: Floats, squared: bool = False) -> Floats:
        """The transpose of `to_effects`, or of its elementwise square."""
        return self.transposed.multiply(slopes, squared)


def _bases(
    kernels: Sequence[Floats], records: Records, interacting: int
) -> Iterator[tuple[tuple[Eigenbasis, Floats], list[int], Sequence[int | None]]]:
    """Each basis and its vectors, with its terms and the environments that have a copy on it."""
    everyone = np.arange(len(kernels[0]))
    for pair in _pairs(len(kernels)):
        yield Eigenbasis.of(kernels, pair, everyone), pair, [None]
    for pair in _pairs(interacting):
        terms, large = [len(kernels) + k for k in pair], []
        for environment in range(records.environment.max() + 1):
            grown = np.unique(records.line[records.environment == environment])
            if len(grown) < OWN_BASIS * len(everyone):
                yield Eigenbasis.of(kernels, pair, grown), terms, [environment]
            else:
                large.append(environment)
        if large:
            yield Eigenbasis.of(kernels, pair, everyone), terms, large


def _pairs(count: int) -> list[list[int]]:
    """From the last kernel backwards. The variances of a pair mix best, so the two most alike should come last."""
    return [list(range(max(end - 2, 0), end)) for end in range(count, 0, -2)]


def _prior_scales(kernels: Sequence[Floats], records: Records, interacting: int, blocks: list[Block]) -> Floats:
    """BGLR's rule: a term's prior mode is its share of `EXPLAINED` over its kernel's mean non-zero eigenvalue.

    That kernel is the records', so the mean is its trace over its rank. Fixed environments take a share too.
    """
    traces, ranks = np.array([kernel.diagonal()[records.line].sum() for kernel in kernels]), np.empty(len(kernels))
    for block in blocks:
        if block.copies[0].environment is None:
            ranks[block.terms] = 1 + (block.basis.spectra > NEGLIGIBLE).sum(axis=1)
    grown = np.bincount(np.unique(records.environment * len(kernels[0]) + records.line) // len(kernels[0]))
    ranks = np.r_[ranks, np.minimum(ranks[:interacting, None], grown).sum(axis=1)]
    traces = np.r_[traces, traces[:interacting]]
    share = EXPLAINED / (len(ranks) + (len(grown) > 1))
    return share * (DEGREES_OF_FREEDOM + 2) * ranks / np.where(traces > 0, traces, ranks)
