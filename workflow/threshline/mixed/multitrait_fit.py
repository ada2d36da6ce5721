"""The solution of a `MultitraitModel`, and the predictions that follow from it.

Predictions are those of the whole model, by conjugate gradients. Their errors are those of its leading equations,
which leave out only the effects that the data can hardly estimate, and so are a little too large if anything. With a
remainder, far more is left out, and the errors are reduced by what that tells of the average line.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.sparse.linalg import LinearOperator, cg

from threshline.arrays import Array, Floats, Integers
from threshline.data.relationship import random_signs
from threshline.mixed.leading_equations import LeadingEquations, choose_ranks, chunks, effect_spans, trial_design
from threshline.mixed.multitrait import MultitraitModel, TraitCovariances, Trial, TrialEffects, times_each, unexplained

TOLERANCE = 1e-7  # of the equations' residuals, relative to the values
REMAINDER_TOLERANCE = 1e-4  # the same with a remainder: far below what the approximation of K changes
TRACE_TOLERANCE = 0.03  # the same for a quadratic form, whose error is about the square of this


@dataclass(frozen=True)
class Predictions:
    """Of some lines: overall, which is g plus the mean of a typical trial, and their true values in each trial."""

    means: Floats  # lines x traits
    covariances: Floats  # of their errors: lines x traits x traits
    trial_means: Floats  # lines x trials x traits
    trial_variances: Floats  # of their errors

    @classmethod
    def zeros(cls, lines: int, trials: int, traits: int) -> "Predictions":
        return cls(np.zeros((lines, traits)), np.zeros((lines, traits, traits)), *np.zeros((2, lines, trials, traits)))

    def take(self, lines: Array) -> "Predictions":
        return Predictions(*(array[lines] for array in vars(self).values()))

    def put(self, lines: Array | slice, source: "Predictions") -> None:
        for name, array in vars(self).items():
            array[lines] = getattr(source, name)


@dataclass(frozen=True)
class Posterior:
    """All that it takes to predict a line without values from its features."""

    covariances: TraitCovariances
    trials: Sequence[TrialEffects]
    trial_means: Floats  # trials x traits
    typical: Floats  # trials x traits: the weights on those means that give a typical trial's
    effects: Floats  # features x (g, then each trial's ge) x traits
    ranks: Integers  # of the leading equations
    errors: Floats  # their `covariance`
    unexplained: Floats  # traits x traits: of a new line's errors, for each unit of K that the leading features leave

    def predict(self, features: Floats, diagonal: Floats) -> Predictions:
        """Of lines with these features, and these entries on the relationship's diagonal."""
        rank, (effects, traits) = self.ranks[0], self.errors.shape[:2]
        predictions = Predictions.zeros(len(features), len(self.trials), traits)
        for lines in chunks(len(features), effects * traits**2):
            leading = features[lines, :rank]
            with_effects = np.tensordot(leading.astype(self.errors.dtype), self.errors[:rank], 1)
            errors = np.einsum("iskt,ik->ist", with_effects[:, :, :rank], leading) + self.covariances.independent
            errors += unexplained(leading, diagonal[lines])[:, None, None] * self.unexplained
            predictions.put(lines, self.complete(features[lines], diagonal[lines], 0.0, errors, with_effects))
        return predictions

    def complete(
        self, features: Floats, diagonal: Floats, independent: Floats | float, errors: Floats, with_effects: Floats
    ) -> Predictions:
        """From the independent part of the lines' g, and g's error covariance with itself and with the effects."""
        spans = effect_spans(self.ranks)[1:]
        means = [span.start for span in spans]
        related = np.tensordot(features.astype(self.effects.dtype, copy=False), self.effects, 1)
        merits = related[:, 0] + independent
        with_level = np.einsum("isjt,jt->ist", with_effects[:, :, means], self.typical)
        of_level = np.einsum("js,jskt,kt->st", self.typical, self.errors[means][:, :, means], self.typical)

        loadings = np.array([trial.loadings for trial in self.trials])
        variances = loadings**2 * np.einsum("itt->it", errors)[:, None]
        for index, (trial, span, rank) in enumerate(zip(self.trials, spans, self.ranks[1:], strict=True)):
            design = trial_design(features, rank)
            through = np.tensordot(design, np.einsum("ktlt->klt", self.errors[span, :, span]), 1)
            through += 2 * trial.loadings * np.einsum("itkt->ikt", with_effects[:, :, span])
            variances[:, index] += np.einsum("ikt,ik->it", through, design) + trial.independent_interaction
            variances[:, index] += np.outer(unexplained(design[:, 1:], diagonal), trial.related_interaction)
        return Predictions(
            merits + (self.typical * self.trial_means).sum(axis=0),
            errors + with_level + with_level.transpose(0, 2, 1) + of_level,
            self.trial_means + loadings * merits[:, None] + related[:, 1:],
            variances,
        )


class Solution(NamedTuple):
    posterior: Posterior
    predictions: Predictions  # of the model's own lines
    duals: Floats  # lines x traits: K times these is the part of g that follows the relationship


def solve_multitrait(model: MultitraitModel, ranks: Integers | None = None) -> Solution:
    """`ranks` are those of the leading equations."""
    equations, covariance = LeadingEquations(model, choose_ranks(model) if ranks is None else ranks), _Covariance(model)
    tolerance = REMAINDER_TOLERANCE if model.remainder else TOLERANCE
    weighted = _project([trial.values for trial in model.trials], covariance, equations, tolerance)
    left = [trial.values - fitted for trial, fitted in zip(model.trials, covariance.times(weighted), strict=True)]
    posterior = Posterior(
        model.covariances,
        [trial.effects for trial in model.trials],
        np.array(list(map(_trial_mean, model.trials, left))),
        _typical_weights(model),
        covariance.effects(weighted),
        equations.ranks,
        equations.rounded,  # most of a saved model
        _unexplained_covariance(covariance, equations) if model.remainder else model.covariances.related,
    )
    predictions = Predictions.zeros(len(model.features), len(model.trials), model.traits)
    independent = covariance.independent_merits(weighted)
    for lines in chunks(len(model.features), len(equations.covariance) * model.traits**2):
        own = model.features[lines], model.diagonal[lines], independent[lines]
        predictions.put(lines, posterior.complete(*own, *equations.errors(lines, posterior.unexplained)))
    for index in range(len(model.trials)):
        _add_own_interaction(predictions, index, model, equations.ranks[1 + index], weighted[index])
    return Solution(posterior, predictions, model.by_line(weighted) @ model.covariances.related)


class _Covariance:
    """V, the covariance of all values, as an operator on arrays that are laid out as the trials' values."""

    def __init__(self, model: MultitraitModel) -> None:
        self.model, rank = model, model.features.shape[1]
        self._of_lines = model.line_covariances(rank)
        if model.remainder:
            in_remainder = model.remainder.variances(model.unexplained(rank))
            self._of_lines -= in_remainder[:, None, None] * model.covariances.related
        self._of_values = [model.value_covariances(trial, rank) for trial in model.trials]

    def effects(self, weighted: Sequence[Floats]) -> Floats:
        """The features' effects on g and on each trial's ge that these weighted residuals imply."""
        model = self.model
        effects = [self._on_merits(weighted)]
        effects += [_on_interaction(model, trial, own)[1] for trial, own in zip(model.trials, weighted, strict=True)]
        return np.stack(effects, axis=1)

    def _on_merits(self, weighted: Sequence[Floats]) -> Floats:
        features = self.model.features
        return features.T @ (self.model.by_line(weighted) @ self.model.covariances.related).astype(features.dtype)

    def independent_merits(self, weighted: Sequence[Floats]) -> Floats:
        """The part of g that the features do not give."""
        model, totals = self.model, self.model.by_line(weighted)
        beyond = model.remainder.multiply(totals @ model.covariances.related) if model.remainder else 0.0
        return times_each(self._of_lines, totals) + beyond

    def times(self, weighted: Sequence[Floats]) -> list[Floats]:
        model = self.model
        products: list[Floats] = []
        merits = model.features @ self._on_merits(weighted) + self.independent_merits(weighted)
        for trial, of_values, own in zip(model.trials, self._of_values, weighted, strict=True):
            features, effects = _on_interaction(model, trial, own)
            residuals = features @ effects + times_each(of_values, own)
            products.append(trial.effects.loadings * merits[trial.lines] + residuals)
        return products


def _on_interaction(model: MultitraitModel, trial: Trial, weighted: Floats) -> tuple[Floats, Floats]:
    """The features of a trial's lines, and their effects on its ge."""
    features, covariance = model.features[trial.lines], model.covariances.residual(trial.effects.related_interaction)
    return features, features.T @ (weighted @ covariance).astype(features.dtype)


def _project(
    values: Sequence[Floats], covariance: _Covariance, equations: LeadingEquations, tolerance: float
) -> list[Floats]:
    """P times the values. Taking the trials' means from both sides of the equations leaves out the fixed effects."""
    model = covariance.model
    ends = np.cumsum([len(trial.lines) for trial in model.trials])

    def split(vector: Floats) -> list[Floats]:
        return np.split(vector.reshape(-1, model.traits), ends[:-1])

    def centred(arrays: Sequence[Floats]) -> Floats:
        pairs = zip(model.trials, arrays, strict=True)
        return np.vstack([np.where(trial.scored, own - _trial_mean(trial, own), 0) for trial, own in pairs]).ravel()

    shape = (ends[-1] * model.traits,) * 2
    solution, failed = cg(
        LinearOperator(shape, lambda vector: centred(covariance.times(split(vector))), dtype=float),
        centred(values),
        M=LinearOperator(shape, lambda vector: np.vstack(equations.project(split(vector))).ravel(), dtype=float),
        rtol=tolerance,
    )
    if failed:
        raise ArithmeticError("The equations of all traits and trials were not solved.")
    return split(solution)


def _unexplained_covariance(covariance: _Covariance, equations: LeadingEquations) -> Floats:
    """The related covariance of g, less what other lines tell of a line beyond its leading features.

    The diagonal of P is the precision with which the other lines predict a line. One probe gives its sum (Hutchinson
    1990) in the whole model and in the leading one. Each trait's variance is reduced to make the same difference.
    """
    model = covariance.model
    signs = random_signs(np.random.default_rng(0), len(model.features), model.traits)
    probe = [trial.scored * trial.effects.loadings * signs[trial.lines] for trial in model.trials]
    whole, leading = (
        (signs * model.by_line(own)).sum(axis=0)
        for own in (_project(probe, covariance, equations, TRACE_TOLERANCE), equations.project(probe))
    )
    gains = np.divide(whole, leading, out=np.ones(model.traits), where=leading > 0)
    wanted = gains * equations.predictive_precision(model.covariances.related)

    def reduced(factors: Floats) -> Floats:
        return model.covariances.related * np.outer(factors, factors)

    def misfit(factors: Floats) -> Floats:
        return (equations.predictive_precision(reduced(factors)) - wanted) / np.maximum(wanted, 1)

    return reduced(least_squares(misfit, np.full(model.traits, 0.8), bounds=(0, 1), xtol=0.01).x)


def _trial_mean(trial: Trial, array: Floats) -> Floats:
    """Over the lines that have each trait; 0 if none has."""
    return array.sum(axis=0, where=trial.scored) / np.maximum(trial.scored.sum(axis=0), 1)


def _typical_weights(model: MultitraitModel) -> Floats:
    """Each trial's share of the information about g, scaled so that the loadings average to 1."""
    loadings, information = [], []
    for trial in model.trials:
        own = trial.effects
        variances = trial.error_variances + own.related_interaction + own.independent_interaction
        loadings.append(own.loadings)
        information.append(own.loadings**2 * (trial.scored / variances).sum(axis=0))
    total = np.sum(np.multiply(information, loadings), axis=0)
    return np.array(information) / np.where(total > 0, total, 1)


def _add_own_interaction(
    predictions: Predictions, index: int, model: MultitraitModel, rank: int, weighted: Floats
) -> None:
    """A line's values in a trial also tell of the part of its interaction there that no relative shares."""
    trial = model.trials[index]
    own = model.value_covariances(trial, model.features.shape[1]) - model.covariances.residual(trial.error_variances)
    predictions.trial_means[trial.lines, index] += times_each(own, weighted)
    noise = np.einsum("itt->it", model.value_covariances(trial, rank))
    interaction, before = noise - trial.error_variances, predictions.trial_variances[trial.lines, index]
    left = np.where(trial.scored, trial.error_variances / noise, 1)  # of a residual, after the interaction's share
    predictions.trial_variances[trial.lines, index] = left**2 * (before - interaction) + left * interaction
