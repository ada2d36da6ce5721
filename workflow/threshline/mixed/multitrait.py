"""Several traits of related lines in several trials, at given variances (docs/methods/list-model.md).

    value of line i in trial j = μ_j + λ_j g_i + (ge)_ij + e_ij

Each symbol is a vector over the traits. A part of g and a part of ge follow the lines' relationship K = FF', where F
holds the lines' features; the other parts are independent between lines. What the features leave of a line's own
variance in K is independent too, so a model with fewer features is a valid, simpler one. For g, a *remainder* may
relate the lines beyond their features.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from threshline.arrays import Flags, Floats, Integers


@dataclass(frozen=True)
class TraitCovariances:
    """Traits x traits, each positive definite."""

    related: Floats  # of the part of g that follows the relationship
    independent: Floats  # of the rest of g
    residual_correlation: Floats  # of ge and of e

    def residual(self, variances: Floats) -> Floats:
        """The covariance of a part of ge or e with these variances, which run along the last axis."""
        deviations = np.sqrt(variances)
        return deviations[..., :, None] * self.residual_correlation * deviations[..., None, :]


@dataclass(frozen=True)
class TrialEffects:
    """How a trial shows each trait. Variances are positive, also for a trait that it lacks."""

    loadings: Floats
    related_interaction: Floats  # the variance of the part of ge that follows the relationship
    independent_interaction: Floats


@dataclass(frozen=True)
class Trial:
    effects: TrialEffects
    lines: Integers  # each once, ascending
    values: Floats  # lines x traits; NaN where a trait was not scored
    error_variances: Floats  # likewise, but 0 there

    @cached_property
    def scored(self) -> Flags:
        return ~np.isnan(self.values)


class Remainder(Protocol):
    """A positive semi-definite part of K - FF'."""

    def multiply(self, vectors: Floats) -> Floats: ...

    def variances(self, unexplained: Floats) -> Floats:
        """Its part of the diagonal of K - FF', which is given."""


@dataclass(frozen=True)
class MultitraitModel:
    trials: Sequence[Trial]
    features: Floats  # lines x features, those that vary most first
    diagonal: Floats  # of K
    covariances: TraitCovariances
    further: Floats | float = 0.0  # lines x traits x traits: the covariance of a further independent part of g
    remainder: Remainder | None = None
    _unexplained: dict[int, Floats] = field(default_factory=dict, init=False, repr=False)

    @property
    def traits(self) -> int:
        return len(self.covariances.related)

    def unexplained(self, rank: int) -> Floats:
        """What the first `rank` features leave of K's diagonal."""
        if rank not in self._unexplained:
            self._unexplained[rank] = unexplained(self.features[:, :rank], self.diagonal)
        return self._unexplained[rank]

    def line_covariances(self, rank: int) -> Floats:
        """For each line, of what is independent in g when only `rank` features are used."""
        related = self.unexplained(rank)[:, None, None] * self.covariances.related
        return related + self.covariances.independent + self.further

    def value_covariances(self, trial: Trial, rank: int) -> Floats:
        """For each of a trial's lines, of what is independent in ge + e when only `rank` features are used."""
        residual, effects = self.covariances.residual, trial.effects
        related = self.unexplained(rank)[trial.lines, None, None] * residual(effects.related_interaction)
        return related + residual(effects.independent_interaction) + residual(trial.error_variances)

    def by_line(self, by_trial: Sequence[Floats]) -> Floats:
        """The sum over each line's trials of the loadings times these arrays, which are laid out as the values."""
        totals = np.zeros((len(self.features), self.traits))
        for trial, own in zip(self.trials, by_trial, strict=True):
            totals[trial.lines] += trial.effects.loadings * own
        return totals


def unexplained(features: Floats, diagonal: Floats) -> Floats:
    return np.maximum(diagonal - np.einsum("ij,ij->i", features, features), 0)


def times_each(matrices: Floats, vectors: Floats) -> Floats:
    """Each row's matrix times that row's vector."""
    return np.einsum("ist,it->is", matrices, vectors)
