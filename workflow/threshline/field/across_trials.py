"""The second stage: all trials together, each counting for what it shows (docs/methods/trials.md).

    y_ij = μ_j + λ_j g_i + (ge)_ij + e_ij

Trial j has three parameters: the standard deviation s of a plot, the accuracy h of a plot (the root of its
heritability), and the correlation r of the lines' true values there with g. So λ = s h r, var(ge) = s² h² (1 - r²) and
var(e) = s² (1 - h²). Only s has units, and so the priors hold whatever a trial's scale.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from threshline.arrays import Flags, Floats, Integers
from threshline.field.design import cross, means, renumber
from threshline.field.trial_values import TrialValues
from threshline.mixed.loadings import LoadingsFit, LoadingsModel

# Each trial's log s, h and r lie about their typical values as Student's t. Small trials so get the textbook model, in
# which all trials are alike, while the long tails let a large one be as different as its data show.
DEGREES_OF_FREEDOM = 2
SPREADS = (0.25, 0.25, 0.1)
# Centre and spread of the typical values' own priors. Only r's matters: without replicates, the data give h r alone.
TYPICAL = ((0.0, 100.0), (0.7, 1.0), (0.8, 0.15))
LOG_RATIO = (-1.0, 2.0)  # the same for the logarithm of a further term's variance, relative to the one it is part of
MOST_GROUPS = 1_000  # families within trials that get an effect of their own, the largest first; the cost is cubic


@dataclass(frozen=True)
class Variances:
    """What the parameters imply. The independent part of g has variance 1."""

    loading: Floats  # λ, by trial
    interaction: Floats  # of a line's own ge, by trial
    error: Floats  # of a plot, by trial
    family_interaction: Floats  # of the ge that a family shares, by trial
    terms: Floats  # of each further term of g


class AcrossTrials:
    """The model for some trials' values. `terms` are further parts of g, each a lines x effects design, "family" first.

    Its parameters are log s, h and r for each trial, their three typical values, and the log variance ratios of the
    families' interaction and of each term.
    """

    def __init__(self, data: TrialValues, family: Integers, terms: Mapping[str, sparse.csr_array]) -> None:
        self.data, self.terms, self.trials = data, terms, len(data.error_df)
        self.centre = means(data.trial, data.value)
        self.deviations = data.value - self.centre[data.trial]
        self.spread = np.sqrt(means(data.trial, self.deviations**2)) * (data.resolution > 0)
        self.unit = float(np.median(self.spread[self.spread > 0])) if self.spread.any() else 1.0
        design = sparse.hstack([sparse.csr_array((data.line.max() + 1, 0)), *terms.values()], format="csr")
        self.term_of_effect = np.repeat(np.arange(len(terms)), [term.shape[1] for term in terms.values()])
        families = terms["family"].shape[1] if "family" in terms else 0
        self.equations = LoadingsModel(data.line, data.trial, _groups(data.trial, family[data.line]), design, families)

    def by_trial(self, parameters: Floats) -> Floats:
        """The rows log s, h and r, as a view."""
        return parameters[: 3 * self.trials].reshape(3, -1)

    @cached_property
    def prior(self) -> tuple[sparse.csr_array, Floats]:
        """A and b, such that each entry of A x parameters - b is Student's t."""
        each = np.arange(3 * self.trials)
        centres, spreads = np.transpose([*TYPICAL, *[LOG_RATIO] * (1 + len(self.terms))])
        centres, spreads = np.r_[np.zeros(len(each)), centres], np.r_[np.repeat(SPREADS, self.trials), spreads]
        size = len(centres)
        typical = sparse.csr_array((np.ones(len(each)), (each, len(each) + each // self.trials)), shape=(size, size))
        return sparse.diags_array(1 / spreads) @ (sparse.eye_array(size) - typical), centres / spreads


class AcrossTrialsFit:
    """The model at one vector of parameters, as the optimiser needs it. `deviations` are the values less `centre`."""

    converged = True

    def __init__(self, model: AcrossTrials, deviations: Floats, parameters: Floats) -> None:
        self.model, self.parameters, data = model, parameters, model.data
        log_s, h, r = model.by_trial(parameters)
        s, r = model.unit * np.exp(log_s), r * data.resolution
        self._s, self._h, self._r = s, h, r
        ratios = np.exp(parameters[3 * model.trials + 3 :])
        own = Variances(s * h * r, (s * h) ** 2 * (1 - r**2), s**2 * (1 - h**2), s**2 * ratios[0], ratios[1:])
        self.variances, self.value_errors = own, own.error[data.trial] * data.error_factor
        self.solution = LoadingsFit(
            deviations,
            model.equations,
            own.loading,
            own.interaction[data.trial] + self.value_errors,
            own.family_interaction,
            own.terms[model.term_of_effect],
        )
        self._t = model.prior[0] @ parameters - model.prior[1]
        replicates = data.error_df @ (np.log(own.error) + data.error_mean_square / own.error)
        prior = (DEGREES_OF_FREEDOM + 1) * np.log1p(self._t**2 / DEGREES_OF_FREEDOM).sum()
        self.deviance = float(self.solution.deviance + replicates + prior)

    @property
    def gradient(self) -> Floats:
        data, solution, slopes = self.model.data, self.solution, self._slopes
        by_residual, error = solution.residual_gradient(), self.variances.error
        of_replicates = data.error_df * (1 - data.error_mean_square / error) / error
        return (
            solution.loading_gradient() @ slopes.loading
            + np.bincount(data.trial, by_residual) @ slopes.interaction
            + (np.bincount(data.trial, by_residual * data.error_factor) + of_replicates) @ slopes.error
            + solution.group_derivatives()[0] @ slopes.family_interaction
            + self._by_term(solution.effect_derivatives()[0]) @ slopes.terms
            + self.model.prior[0].T @ (self._prior_weights * self._t)
        )

    @property
    def information(self) -> Floats:
        data, solution, slopes = self.model.data, self.solution, self._slopes
        log_residual = means(data.trial, 1 / solution.residual_variances)[:, None] * slopes.interaction
        log_residual += means(data.trial, data.error_factor / solution.residual_variances)[:, None] * slopes.error
        both = np.vstack([slopes.loading, log_residual])
        separate = [
            (slopes.error, data.error_df / self.variances.error**2),
            (slopes.family_interaction, solution.group_derivatives()[1]),
            (slopes.terms, self._by_term(solution.effect_derivatives()[1])),
            (self.model.prior[0].toarray(), self._prior_weights),
        ]
        return both.T @ solution.information() @ both + sum((slope.T * weights) @ slope for slope, weights in separate)

    @cached_property
    def _slopes(self) -> Variances:
        """The derivatives of `variances` by the parameters, as matrices; for the last two, of their logarithms."""
        own, s, h, r, resolution = self.variances, self._s, self._h, self._r, self.model.data.resolution
        zero, each = np.zeros_like(s), np.eye(len(self.parameters))
        of_log_s, of_h, of_r = np.split(each[: 3 * len(s)], 3)
        of_ratios = each[3 * len(s) + 3 :]

        def slope(by_log_s: Floats, by_h: Floats, by_r: Floats) -> Floats:
            return by_log_s[:, None] * of_log_s + by_h[:, None] * of_h + (by_r * resolution)[:, None] * of_r

        return Variances(
            loading=slope(own.loading, s * r, s * h),
            interaction=slope(2 * own.interaction, 2 * s**2 * h * (1 - r**2), -2 * (s * h) ** 2 * r),
            error=slope(2 * own.error, -2 * s**2 * h, zero),
            family_interaction=2 * of_log_s + of_ratios[0],
            terms=of_ratios[1:],
        )

    @property
    def _prior_weights(self) -> Floats:
        """Student's t acts as a normal prior whose precision falls with the distance."""
        return 2 * (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + self._t**2)

    def _by_term(self, by_effect: Floats) -> Floats:
        return np.bincount(self.model.term_of_effect, by_effect, len(self.model.terms)).astype(float)

    def differences(self, lines: Flags) -> tuple[Floats, Floats]:
        """For each line's g less the mean of these lines': its variance before any data, and its error variance."""
        weights, design = lines / lines.sum(), self.model.equations.line_design
        effects = self.variances.terms[self.model.term_of_effect]
        before = 1 + design.power(2) @ effects, weights + design @ (effects * (design.T @ weights))
        after = self.solution.error_variances, self.solution.error_covariances_with(weights)
        variance, error = (np.maximum(own - 2 * shared + weights @ shared, 0) for own, shared in (before, after))
        return variance, error


def _groups(trial: Integers, family: Integers) -> Integers:
    """Families within trials. Past `MOST_GROUPS`, each trial's smallest families are one group."""
    group = cross(trial, family)
    sizes = np.bincount(group)
    too_small = np.sort(sizes)[-MOST_GROUPS - 1] if len(sizes) > MOST_GROUPS else 0
    return renumber(np.where(sizes[group] > too_small, group, -1 - trial))
