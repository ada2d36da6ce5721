"""Kernels that can be multiplied by vectors without being formed: the additive one, groups, and given relationships.

A product takes two steps. `gather` turns weights on the training lines into effects, and `spread` gives any lines the
values that follow from those. So new lines need the effects, and not the training lines' markers.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from threshline.arrays import Flags, Floats, Integers, Names
from threshline.data.calls import UNIT
from threshline.data.factor import Factor
from threshline.data.relatives import NamedRelationship
from threshline.errors import InputError
from threshline.models.joint.germplasm import Germplasm, positions

CACHED_CALLS = 200_000  # expanded to floats at a time: they stay in the processor's cache


@dataclass(frozen=True)
class Effects:
    labels: Names  # of the groups or lines; markers are known by their order
    values: Floats  # a row for each, and a column for each trait


class LinearKernel(Protocol):
    """Weights and values have a row for each of the lines that it covers."""

    covered: Flags

    def gather(self, weights: Floats) -> Effects: ...

    def spread(self, effects: Effects) -> Floats: ...


class Additive:
    """The products of dosages."""

    def __init__(self, lines: Germplasm) -> None:
        assert lines.panel is not None
        rows = positions(lines.names, lines.panel.names)
        self.covered, self._codes, self._rows = rows >= 0, lines.panel.codes, rows[rows >= 0]
        self._step = max(16, CACHED_CALLS // self._codes.shape[1])

    def gather(self, weights: Floats) -> Effects:
        totals, weights = np.zeros((weights.shape[1], self._codes.shape[1])), weights.astype(np.float32)
        for first in range(0, len(self._rows), self._step):
            totals += weights[first : first + self._step].T @ self._batch(first)
        return Effects(np.zeros(0, dtype=str), totals.T / UNIT)

    def spread(self, effects: Effects) -> Floats:
        values, each = np.empty((len(self._rows), effects.values.shape[1])), effects.values.astype(np.float32)
        for first in range(0, len(self._rows), self._step):
            values[first : first + self._step] = self._batch(first) @ each
        return values / UNIT

    def _batch(self, first: int) -> Floats:
        return self._codes[self._rows[first : first + self._step]].astype(np.float32)


class Groups:
    """1 between lines of one family, or of one cohort."""

    def __init__(self, labels: Names) -> None:
        self.covered = labels != ""
        self._group = Factor.of(labels[self.covered])

    def gather(self, weights: Floats) -> Effects:
        return Effects(self._group.levels, np.column_stack([np.bincount(self._group.codes, own) for own in weights.T]))

    def spread(self, effects: Effects) -> Floats:
        place = positions(self._group.levels, effects.labels)[self._group.codes]
        return effects.values[place] * (place >= 0)[:, None]


class Given:
    """A pedigree's relationship, or a given matrix."""

    def __init__(self, label: str, given: NamedRelationship, names: Names) -> None:
        rows = positions(names, given.names)
        self.covered, self._rows, self._label, self._given = rows >= 0, rows[rows >= 0], label, given

    def gather(self, weights: Floats) -> Effects:
        return Effects(self._given.names[self._rows], weights)

    def spread(self, effects: Effects) -> Floats:
        weights = np.zeros((len(self._given.names), effects.values.shape[1]))
        weights[training_rows(self._label, self._given, effects.labels)] = effects.values
        return self._given.relationship.multiply(weights)[self._rows]


def training_rows(label: str, given: NamedRelationship, names: Names) -> Integers:
    """Where these lines, which a model was trained on, stand in a relationship."""
    if ((rows := positions(names, given.names)) < 0).any():
        raise InputError(
            f'The {label} lacks "{names[rows.argmin()]}", which the model was trained on.\n'
            "It must hold the training lines as well as the new ones."
        )
    return rows


def linear_kernels(lines: Germplasm) -> dict[str, LinearKernel]:
    """Those that cover any of these lines, by name."""
    kernels: dict[str, LinearKernel] = {"additive": Additive(lines)} if lines.panel else {}
    kernels |= {name: Groups(labels) for name, labels in lines.groupings.items()}
    kernels |= {label: Given(label, given, lines.names) for label, given in lines.relationships.items()}
    return {name: kernel for name, kernel in kernels.items() if kernel.covered.any()}
