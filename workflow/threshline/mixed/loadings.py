"""The mixed model equations of lines in trials, where each trial shows the lines' merit through its own loading.

    value = mean of its group + loading of its trial x merit of its line + residual
    merit = line design x effects + an independent part of variance 1

A group is a part of a trial, such as one family in it. The groups' means scatter about their trial's, which is fixed.
Given the means and effects, lines are independent, so they are absorbed, and then their families: the cost grows with
the number of values, and only the groups and the other effects need a dense inverse.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from threshline.arrays import Floats, Integers
from threshline.mixed.absorption import SparsePattern
from threshline.mixed.bordered import BorderedMatrix, BorderedPattern
from threshline.mixed.factors import indicators


@dataclass(frozen=True)
class LoadingsModel:
    """A line has at most one value in a trial, and the values are in the order of their lines."""

    line: Integers
    trial: Integers
    group: Integers  # nested in the trials
    line_design: sparse.csr_array  # lines x effects: an incidence matrix, or any factor F of a relationship FF'
    families: int = 0  # of its first columns, among which no line has two entries

    @cached_property
    def trial_of_group(self) -> Integers:
        return self.trial[np.unique(self.group, return_index=True)[1]]

    @cached_property
    def groups_in_trial(self) -> Integers:
        return np.bincount(self.trial_of_group)

    @cached_property
    def centring(self) -> sparse.csr_array:
        """The matrix that takes each trial's mean from its groups."""
        trials = indicators(self.trial_of_group)
        return sparse.eye_array(trials.shape[0]) - trials @ sparse.diags_array(1 / self.groups_in_trial) @ trials.T

    @cached_property
    def coupling(self) -> tuple[BorderedPattern, Integers]:
        """Which groups and effects each line touches, and the order there of the values and the design's entries."""
        design, groups = self.line_design.tocoo(), len(self.trial_of_group)
        rows, columns = np.r_[self.line, design.row], np.r_[self.group, groups + design.col]
        order = np.argsort(rows, kind="stable")
        pattern = SparsePattern(rows[order], columns[order], (design.shape[0], groups + design.shape[1]))
        is_family = np.repeat([False, True, False], [groups, self.families, design.shape[1] - self.families])
        return BorderedPattern(pattern, is_family), order

    def by_line(self, entries: Floats, column: Integers) -> sparse.csr_array:
        """A number for each value, laid out as lines x trials or lines x groups."""
        return sparse.csr_array((entries, column, np.r_[0, np.cumsum(np.bincount(self.line))]))


class LoadingsFit:
    """The model solved at given loadings and variances. Gradients are those of `deviance`, by Fisher's identity."""

    def __init__(
        self,
        values: Floats,
        model: LoadingsModel,
        loadings: Floats,  # by trial
        residual_variances: Floats,  # by value
        group_variances: Floats,  # by trial
        effect_variances: Floats,  # by column of the line design
    ) -> None:
        self.model, self.residual_variances = model, residual_variances
        self._group_variances, self._effect_variances = group_variances, effect_variances
        line, group, design, groups = model.line, model.group, model.line_design, len(model.trial_of_group)
        self._loading = loadings[model.trial]
        self._weight = self._loading / residual_variances
        self._precision: Floats = 1.0 + np.bincount(line, self._loading * self._weight)  # of a merit, given all else

        pattern, order = model.coupling
        entries = np.r_[self._weight, -design.data][order]
        self._entries = entries / pattern.whole.by_row(self._precision)
        coupling, self._regression = pattern.whole.matrix(entries), pattern.whole.matrix(self._entries)
        group_prior = model.centring @ sparse.diags_array(1 / group_variances[model.trial_of_group])
        own = sparse.diags_array(np.r_[np.bincount(group, 1 / residual_variances), 1 / effect_variances])
        reduced = sparse.block_diag([group_prior, design.T @ design]) + own - coupling.T @ self._regression
        self._reduced = BorderedMatrix(sparse.csr_array(reduced), pattern.in_block)

        totals = np.bincount(line, self._weight * values)
        right = np.r_[np.bincount(group, values / residual_variances), np.zeros(design.shape[1])]
        solution = self._reduced.solve(right - self._regression.T @ totals)
        self.group_means, self.effects = solution[:groups], solution[groups:]
        self.trial_means = np.bincount(model.trial_of_group, self.group_means) / model.groups_in_trial
        self.merits = totals / self._precision - self._regression @ solution
        self.residuals = values - self.group_means[group] - self._loading * self.merits[line]

        self._group_effects = self.group_means - self.trial_means[model.trial_of_group]
        independent = self.merits - design @ self.effects
        self.deviance = float(
            np.sum(np.log(residual_variances) + self.residuals**2 / residual_variances)
            + np.sum(np.log(self._precision) + independent**2)
            + np.sum(np.log(effect_variances) + self.effects**2 / effect_variances)
            + (model.groups_in_trial - 1) @ np.log(group_variances)
            + np.sum(self._group_effects**2 / group_variances[model.trial_of_group])
            + self._reduced.log_determinant
        )

    @property
    def error_variances(self) -> Floats:
        """The prediction error variance of each line's merit."""
        return self._errors[0]

    def error_covariances_with(self, weights: Floats) -> Floats:
        """The covariance of each merit's error with that of a weighted sum of the merits."""
        return weights / self._precision + self._regression @ self._reduced.solve(self._regression.T @ weights)

    @cached_property
    def leverages(self) -> Floats:
        """How far each fitted value follows its own value."""
        (of_merit, with_mean), loading = self._errors, self._loading
        of_mean = self._reduced.inverse_diagonal[self.model.group]
        return (of_mean + 2 * loading * with_mean + loading**2 * of_merit[self.model.line]) / self.residual_variances

    def loading_gradient(self) -> Floats:
        """By each trial's loading."""
        (of_merit, with_mean), line = self._errors, self.model.line
        expected_product = self.residuals * self.merits[line] - with_mean - self._loading * of_merit[line]
        return -2.0 * np.bincount(self.model.trial, expected_product / self.residual_variances)

    def residual_gradient(self) -> Floats:
        """By each value's residual variance."""
        return (1 - self.leverages - self.residuals**2 / self.residual_variances) / self.residual_variances

    def effect_derivatives(self) -> tuple[Floats, Floats]:
        """The gradient by the logarithm of each effect's variance, and about the curvature."""
        reliability = 1 - self._reduced.inverse_diagonal[len(self.group_means) :] / self._effect_variances
        return reliability - self.effects**2 / self._effect_variances, reliability**2

    def group_derivatives(self) -> tuple[Floats, Floats]:
        """The gradient by the logarithm of each trial's variance among groups, and about the curvature."""
        model, groups = self.model, len(self.group_means)
        errors = model.centring.multiply(self._reduced.border_inverse[:groups, :groups]).sum(axis=1)
        contrasts = model.groups_in_trial - 1
        freedom = contrasts - np.bincount(model.trial_of_group, errors) / self._group_variances
        squares = np.bincount(model.trial_of_group, self._group_effects**2) / self._group_variances
        return freedom - squares, freedom**2 / np.maximum(contrasts, 1)

    def information(self) -> Floats:
        """About the curvature in the loadings, then in the logarithm of a factor on each trial's residual variances.

        It is twice the expected information of independent lines with known means, plus what the effects add.
        """
        model, weight, precision = self.model, self._weight, self._precision
        own_share = self._loading * weight / precision[model.line]  # of a merit's precision
        reliability = 1 - 1 / precision
        weights, shares = model.by_line(weight, model.trial), model.by_line(own_share, model.trial)

        def diagonal(entries: Floats) -> Floats:
            return np.diag(np.bincount(model.trial, entries))

        loadings = diagonal(reliability[model.line] / self.residual_variances)
        loadings += _weighted_product(weights, (1 - 2 * reliability) / precision, weights)
        mixed = diagonal(weight / precision[model.line]) - _weighted_product(weights, 1 / precision, shares)
        residuals = diagonal(1 - 2 * own_share) + (shares.T @ shares).toarray()
        return np.block([[2 * (loadings + self._information_of_effects()), 2 * mixed], [2 * mixed.T, residuals]])

    def _information_of_effects(self) -> Floats | float:
        """M'PM, where M has for each trial the part of its lines' merit that the line design explains."""
        model = self.model
        if not len(self.effects):
            return 0.0
        explained = (model.line_design @ self.effects)[model.line]
        totals = model.by_line(self._weight * explained, model.trial)
        reduced = -(self._regression.T @ totals).toarray()
        by_group = np.bincount(model.group, explained / self.residual_variances)
        reduced[: len(by_group)] += indicators(model.trial_of_group).toarray() * by_group[:, None]
        squares: Floats = np.diag(np.bincount(model.trial, explained**2 / self.residual_variances)).astype(float)
        squares -= _weighted_product(totals, 1 / self._precision, totals)
        return squares - reduced.T @ self._reduced.solve(reduced)

    @cached_property
    def _errors(self) -> tuple[Floats, Floats]:
        """Each merit's error variance, and for each value the error covariance of its merit with its group's mean."""
        pattern, order = self.model.coupling
        product = self._reduced.times_inverse(pattern, self._entries)
        of_merit = 1 / self._precision + pattern.whole.row_sums(self._entries * product)
        return of_merit, -product[order < len(self.model.line)]


def _weighted_product(left: sparse.csr_array, weights: Floats, right: sparse.csr_array) -> Floats:
    return (left.T @ (sparse.diags_array(weights) @ right)).toarray()
