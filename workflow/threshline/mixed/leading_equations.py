"""The mixed model equations of a `MultitraitModel` that keeps only the features whose effects the data can estimate.

They are small enough to invert. The inverse gives the error variances, and preconditions the full model's solution.
An *effect* is a vector over the traits. First come the features' effects on g, then for each trial its mean and the
features' effects on its ge. Given these the lines are independent, so each line's g is absorbed.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy.linalg import blas, lapack

from threshline.arrays import Floats, Integers
from threshline.mixed.multitrait import MultitraitModel, times_each

LEAST_SIGNAL = 0.1  # ratio to noise, below which a feature's effect could be estimated with a reliability under 10%
# Of the features' effects x traits. The time is cubic in their number, so between these bounds it follows the lines'.
UNKNOWNS = 500, 2_000
CHUNK = 4_000_000  # numbers held at a time


def choose_ranks(model: MultitraitModel) -> Integers:
    """How many features to keep for g, and for each trial's ge: those with the highest ratio of signal to noise."""
    weights = [trial.scored / (trial.error_variances + trial.effects.independent_interaction) for trial in model.trials]
    information = model.by_line(
        [trial.effects.loadings * own for trial, own in zip(model.trials, weights, strict=True)]
    )
    on_related = information / (1 + information * model.covariances.independent.diagonal())
    signals = [on_related.sum(axis=0) * model.covariances.related.diagonal()]
    signals += [
        own.sum(axis=0) * trial.effects.related_interaction for trial, own in zip(model.trials, weights, strict=True)
    ]
    ratios = np.outer(np.max(signals, axis=1), np.mean(model.features**2, axis=0))
    most = int(np.clip(len(model.features) * np.sqrt(model.traits), *UNKNOWNS)) // model.traits
    beyond = np.sort(ratios.ravel())[::-1][most:]
    return (ratios > beyond.max(initial=LEAST_SIGNAL)).sum(axis=1)


def effect_spans(ranks: Integers) -> list[slice]:
    """Where the effects on g lie among all effects, and then each trial's."""
    return [slice(*ends) for ends in pairwise(np.cumsum([0, ranks[0], *(ranks[1:] + 1)]).tolist())]


def trial_design(features: Floats, rank: int) -> Floats:
    """What a trial's effects multiply: 1 for its mean, and the leading features."""
    return np.column_stack([np.ones(len(features)), features[:, :rank]])


def chunks(lines: int, numbers_per_line: int) -> Iterator[slice]:
    step = max(1, CHUNK // numbers_per_line)
    return (slice(first, min(first + step, lines)) for first in range(0, lines, step))


class LeadingEquations:
    """`covariance` is the effects' error covariance, as effects x traits x effects x traits."""

    def __init__(self, model: MultitraitModel, ranks: Integers) -> None:
        self.model, self.ranks = model, ranks
        self._genetic, *self._spans = effect_spans(ranks)
        self._features = np.ascontiguousarray(model.features[:, : ranks[0]], dtype=float)
        self._designs, self._weights = [], []  # by trial; the weights are inverse covariances, 0 where not scored
        self._line_covariances = model.line_covariances(ranks[0])
        self._line_weights = np.linalg.inv(self._line_covariances)
        self._information = np.zeros_like(self._line_weights)  # of each line's own values about its g
        for trial, rank in zip(model.trials, ranks[1:], strict=True):
            both = trial.scored[:, :, None] & trial.scored[:, None, :]
            weights = both * np.linalg.inv(np.where(both, model.value_covariances(trial, rank), np.eye(model.traits)))
            self._information[trial.lines] += weights * np.outer(trial.effects.loadings, trial.effects.loadings)
            self._designs.append(trial_design(model.features[trial.lines, :rank], rank))
            self._weights.append(weights)
        # The covariance of each line's g, given the effects:
        self._conditional = np.linalg.inv(self._line_weights + self._information)
        self.covariance = self._invert()
        self.rounded = self.covariance.astype(np.float32)  # precise enough for the errors, and twice as fast

    def project(self, values: Sequence[Floats]) -> list[Floats]:
        """P times arrays that are laid out as the trials' values: the residuals, weighted by their precision."""
        trials, weights = self.model.trials, self._weights
        own = times_each(self._conditional, self.model.by_line(list(map(times_each, weights, values))))
        right = [self._features.T @ times_each(self._line_weights, own)]
        for trial, design, weight, value in zip(trials, self._designs, weights, values, strict=True):
            right.append(design.T @ times_each(weight, value - trial.effects.loadings * own[trial.lines]))
        effects = np.tensordot(self.covariance, np.vstack(right))

        left = [
            value - design @ effects[span]
            for value, design, span in zip(values, self._designs, self._spans, strict=True)
        ]
        from_relatives = times_each(self._line_weights, self._features @ effects[self._genetic])
        merits = times_each(
            self._conditional, from_relatives + self.model.by_line(list(map(times_each, weights, left)))
        )
        return [
            times_each(weight, value - trial.effects.loadings * merits[trial.lines])
            for trial, weight, value in zip(trials, weights, left, strict=True)
        ]

    def predictive_precision(self, unexplained: Floats) -> Floats:
        """By trait, the sum over the lines of the precision with which the effects, if known, predict their values.

        `unexplained` stands for the related covariance of what the leading features leave of g.
        """
        own = self._information
        return np.einsum("itt->t", own - own @ self._conditional_given(unexplained, slice(None)) @ own)

    def _conditional_given(self, unexplained: Floats, lines: slice) -> Floats:
        """`_conditional` with another related covariance."""
        change = self.model.unexplained(self.ranks[0])[lines, None, None] * (
            unexplained - self.model.covariances.related
        )
        return np.linalg.inv(np.linalg.inv(self._line_covariances[lines] + change) + self._information[lines])

    def errors(self, lines: slice, unexplained: Floats) -> tuple[Floats, Floats]:
        """For each line, the error covariance of g, and that of g with the effects (traits x effects x traits)."""
        regression = (self._conditional[lines] @ self._coupling(lines)).astype(np.float32)
        size = regression.shape[2]
        with_effects = (regression.reshape(-1, size) @ self.rounded.reshape(size, size)).reshape(regression.shape)
        covariances = self._conditional_given(unexplained, lines) + with_effects @ regression.transpose(0, 2, 1)
        return covariances, with_effects.reshape(*covariances.shape[:2], -1, self.model.traits)

    def _coupling(self, lines: slice) -> Floats:
        """Minus the equations' entries between each line's g and the effects: lines x traits x unknowns."""
        traits, count = self.model.traits, lines.stop - lines.start
        coupling = np.zeros((count, traits, self._spans[-1].stop, traits))
        coupling[:, :, self._genetic] = self._features[lines, None, :, None] * self._line_weights[lines, :, None, :]
        for trial, design, weights, span in zip(
            self.model.trials, self._designs, self._weights, self._spans, strict=True
        ):
            own = slice(*np.searchsorted(trial.lines, [lines.start, lines.stop]))
            loaded = trial.effects.loadings[:, None] * weights[own]
            coupling[trial.lines[own] - lines.start, :, span] = -design[own, None, :, None] * loaded[:, :, None, :]
        return coupling.reshape(count, traits, -1)

    def _invert(self) -> Floats:
        model, traits, effects = self.model, self.model.traits, self._spans[-1].stop
        matrix = np.zeros((effects, traits, effects, traits))
        prior = np.empty((effects, traits, traits))  # precisions
        matrix[self._genetic, :, self._genetic] = _weighted_squares(self._features, self._line_weights)
        prior[self._genetic] = np.linalg.inv(model.covariances.related)
        for trial, design, weights, span in zip(model.trials, self._designs, self._weights, self._spans, strict=True):
            matrix[span, :, span] = _weighted_squares(design, weights)
            prior[span] = np.linalg.inv(model.covariances.residual(trial.effects.related_interaction))
            prior[span.start] = np.diag(~trial.scored.any(axis=0))  # a mean is fixed; one without data is held at 0
        matrix[np.arange(effects), :, np.arange(effects)] += prior

        lower = matrix.reshape(effects * traits, -1).T  # in Fortran's order, to be changed in place
        for lines in chunks(len(self._features), effects * traits**2):
            whitened = np.linalg.cholesky(self._conditional[lines]).transpose(0, 2, 1) @ self._coupling(lines)
            lower = blas.dsyrk(-1.0, whitened.reshape(-1, len(lower)).T, 1.0, lower, lower=True, overwrite_c=True)
        factor, failed = lapack.dpotrf(lower, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("The equations of all traits and trials are not positive definite.")
        inverse, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
        return np.ascontiguousarray(inverse + np.tril(inverse, -1).T).reshape(matrix.shape)


def _weighted_squares(design: Floats, weights: Floats) -> Floats:
    """The sum over the rows of their outer products times their weights: columns x traits x columns x traits."""
    columns, traits = design.shape[1], weights.shape[1]
    squares = np.empty((columns, traits, columns, traits))
    for first, second in zip(*np.triu_indices(traits), strict=True):
        squares[:, first, :, second] = squares[:, second, :, first] = (design.T * weights[:, first, second]) @ design
    return squares
