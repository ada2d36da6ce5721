"""What the field stage knows of one trait, as the joint model takes it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from threshline.arrays import Flags, Floats, Names
from threshline.data.factor import Factor

MOST_MOVED = 0.8  # of an error variance to the interaction: no plot is without error


@dataclass(frozen=True)
class TraitData:
    """Each line's unshrunk value in each trial, and the model that the field stage found for them.

        value = intercept + loading x (the line's merit - `mean`) + interaction + error

    Everything is in the trait's units. A trial of loading 0 says nothing of merit, but may have an interaction.
    """

    # By value; a line has at most one in a trial:
    line: Factor
    trial: Factor
    value: Floats
    error_variance: Floats
    # By trial:
    intercept: Floats
    loading: Floats  # 1 in a typical informative trial
    interaction_variance: Floats
    replicated: Flags  # elsewhere only the sum of the interaction and the error is known
    # Of the merits:
    mean: float
    line_variance: float
    residual_df: float  # the plots beyond one for each line and trial mean; with 0, the variances are a guess
    # By line:
    field_value: Floats  # the field stage's estimate of its merit
    check: Flags
    at_floor: Flags  # clean in every plot, so that its scores cannot tell it from other such lines
    cohort: Names  # the year in which it entered the trials, where years differ; else ""

    @property
    def unit(self) -> float:
        """The merits' standard deviation; 0 if no trial shows any difference between the lines."""
        return float(np.sqrt(self.line_variance)) if self.information.any() else 0.0

    def standardised(self) -> "TraitData":
        """With intercepts of 0, and merits of mean 0 and variance 1."""
        unit = self.unit or 1.0
        return replace(
            self,
            value=self.deviation / unit,
            error_variance=self.error_variance / unit**2,
            intercept=np.zeros_like(self.intercept),
            loading=self.loading * bool(self.unit),
            interaction_variance=self.interaction_variance / unit**2,
            mean=0.0,
            field_value=(self.field_value - self.mean) / unit,
            line_variance=1.0,
        )

    def less(self, merits: Floats) -> "TraitData":
        """The values without this part of each line's merit."""
        return replace(self, value=self.value - self.loading[self.trial.codes] * merits[self.line.codes])

    def with_interaction_of(self, variances: Floats) -> "TraitData":
        """Where no replicate says otherwise, at least this interaction in each trial, taken from the error."""
        least_error = np.full(len(self.loading), np.inf)
        np.minimum.at(least_error, self.trial.codes, self.error_variance)
        moved = np.clip(variances - self.interaction_variance, 0, MOST_MOVED * least_error) * ~self.replicated
        errors = self.error_variance - moved[self.trial.codes]
        return replace(self, error_variance=errors, interaction_variance=self.interaction_variance + moved)

    @cached_property
    def varies(self) -> Flags:
        """By trial: whether it tells any lines apart. The values of the others are not used."""
        first = self.value[np.unique(self.trial.codes, return_index=True)[1]]
        return (self.loading > 0) | (
            np.bincount(self.trial.codes, ~np.isclose(self.value, first[self.trial.codes])) > 0
        )

    @cached_property
    def residual_variance(self) -> Floats:
        """By value: of the interaction plus the error."""
        return self.interaction_variance[self.trial.codes] + self.error_variance

    @cached_property
    def information(self) -> Floats:
        """By value: its precision as an estimate of the line's merit."""
        loading = self.loading[self.trial.codes]
        return np.divide(loading**2, self.residual_variance, out=np.zeros(len(loading)), where=loading > 0)

    @cached_property
    def deviation(self) -> Floats:
        """By value: from its trial's intercept."""
        return self.value - self.intercept[self.trial.codes]

    @cached_property
    def precision(self) -> Floats:
        """By line: of its `record`; 0 if it has none."""
        return self._by_line(self.information)

    @cached_property
    def is_typical(self) -> Flags:
        """By line: whether its record speaks for the variances. A check is chosen for being unlike the other lines."""
        informed = self.precision > 0
        return informed & ~self.check if (informed & ~self.check).any() else informed

    @cached_property
    def record_weight(self) -> Floats:
        """By value: what its deviation is multiplied by in the line's `record`."""
        scale = self.loading[self.trial.codes] * self.precision[self.line.codes]
        return np.divide(self.information, scale, out=np.zeros(len(scale)), where=scale > 0)

    @cached_property
    def record(self) -> Floats:
        """By line: the best unshrunk estimate of its merit - `mean` from its own values."""
        return self._by_line(self.record_weight * self.deviation)

    @cached_property
    def shared_interaction(self) -> float:
        """The variance of the trials' interactions, weighted as in the average line's `record`."""
        weights = np.bincount(self.trial.codes, self.record_weight) / max(int(np.count_nonzero(self.precision)), 1)
        return float(weights**2 @ self.interaction_variance)

    def _by_line(self, by_value: Floats) -> Floats:
        return np.bincount(self.line.codes, by_value).astype(float)
