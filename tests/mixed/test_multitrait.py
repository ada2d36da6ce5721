"""The model of several traits and trials against the dense formulas of BLUP."""

import numpy as np
import pytest
from scipy.linalg import block_diag

from threshline.mixed.multitrait import MultitraitModel, TraitCovariances, Trial, TrialEffects
from threshline.mixed.multitrait_fit import solve_multitrait

LINES, NEW, TRIALS, TRAITS, FEATURES = 30, 6, 3, 2, 12


def simulated(seed):
    """Unbalanced, with missing values and a trial that lacks a trait. The last `NEW` lines are in no trial."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(LINES + NEW, FEATURES)) / np.arange(1.5, FEATURES + 1)
    diagonal = (features**2).sum(axis=1) + rng.uniform(0, 0.3, LINES + NEW)
    covariances = TraitCovariances(
        np.array([[1, 0.5], [0.5, 0.8]]), np.array([[0.3, -0.1], [-0.1, 0.4]]), np.array([[1, 0.4], [0.4, 1]])
    )
    trials = []
    for index in range(TRIALS):
        lines = np.sort(rng.choice(LINES, 20, replace=False))
        values = np.where(rng.random((20, TRAITS)) < 0.2, np.nan, rng.normal(index, 2, (20, TRAITS)))
        values[:, 1] = np.nan if index == 1 else values[:, 1]
        errors = rng.uniform(0.3, 2, values.shape) * ~np.isnan(values)
        trials.append(Trial(TrialEffects(*rng.uniform(0.2, 1.2, (3, TRAITS))), lines, values, errors))
    return MultitraitModel(trials, features[:LINES], diagonal[:LINES], covariances), features, diagonal


def dense_blup(model, features, diagonal, typical):
    """Means and error covariances of the merits, and of the true values in each trial, by universal kriging."""
    lines, own = len(features), model.covariances
    kernel, eye = features @ features.T, np.eye(lines)
    np.fill_diagonal(kernel, diagonal)
    merit = np.kron(kernel, own.related) + np.kron(eye, own.independent)
    size = len(merit)
    prior = np.zeros((size * (1 + TRIALS),) * 2)  # of g, then of each trial's ge
    prior[:size, :size] = merit
    true, means, seen, values, errors = [], [], [], [], []
    for index, trial in enumerate(model.trials):
        span, effects = slice(size * (1 + index), size * (2 + index)), trial.effects
        prior[span, span] = np.kron(kernel, own.residual(effects.related_interaction))
        prior[span, span] += np.kron(eye, own.residual(effects.independent_interaction))
        design = np.zeros((size, len(prior)))
        design[:, :size], design[:, span] = np.kron(eye, np.diag(effects.loadings)), np.eye(size)
        true.append(design)
        means.append(np.tile(np.eye(TRIALS * TRAITS)[index * TRAITS : (index + 1) * TRAITS], (lines, 1)))
        for line, value, error, scored in zip(
            trial.lines, trial.values, trial.error_variances, trial.scored, strict=True
        ):
            seen += list(index * size + line * TRAITS + np.flatnonzero(scored))
            values += list(value[scored])
            errors.append(own.residual(error)[np.ix_(scored, scored)])
    true, means = np.vstack(true), np.vstack(means)
    z, x = true[seen], means[seen]
    inverse = np.linalg.inv(z @ prior @ z.T + block_diag(*errors))
    of_means = np.linalg.pinv(x.T @ inverse @ x)
    beta = of_means @ x.T @ inverse @ values

    def predict(random, fixed):
        gain = random @ prior @ z.T @ inverse
        left = fixed - gain @ x
        covariance = (random - gain @ z) @ prior @ random.T + left @ of_means @ left.T
        return fixed @ beta + gain @ (values - x @ beta), covariance

    level = np.tile(np.hstack([np.diag(weights) for weights in typical]), (lines, 1))
    return predict(np.eye(size, len(prior)), level), predict(true, means)


def solved(seed, ranks):
    model, features, diagonal = simulated(seed)
    posterior, fitted, _ = solve_multitrait(model, ranks)
    new = posterior.predict(features[LINES:], diagonal[LINES:])
    ours = {name: np.concatenate([array, getattr(new, name)]) for name, array in vars(fitted).items()}
    return ours, *dense_blup(model, features, diagonal, posterior.typical)


def by_trial(vector):
    """As lines x trials x traits, without the trait that the second trial lacks."""
    array = vector if vector.ndim == 3 else vector.reshape(TRIALS, -1, TRAITS).transpose(1, 0, 2)
    return np.delete(array.reshape(len(array), -1), TRAITS + 1, axis=1)


@pytest.mark.parametrize("ranks", [None, [0, 0, 0, 0], [5, 2, 0, 12]])
def test_predictions_equal_the_dense_formula_whichever_features_lead(ranks):
    ours, (merits, _), (in_trials, _) = solved(0, ranks and np.array(ranks))
    np.testing.assert_allclose(ours["means"].ravel(), merits, atol=1e-5)
    np.testing.assert_allclose(by_trial(ours["trial_means"]), by_trial(in_trials), atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_errors_equal_the_dense_formula_when_all_features_lead(seed):
    ours, (_, errors), (_, in_trials) = solved(seed, np.full(1 + TRIALS, FEATURES))
    blocks = np.einsum("isit->ist", errors.reshape(LINES + NEW, TRAITS, LINES + NEW, TRAITS))
    np.testing.assert_allclose(ours["covariances"], blocks, atol=1e-5)
    # In one trial, what a line's other traits say of its own interaction is left out of the error.
    ratios = by_trial(ours["trial_variances"]) / by_trial(in_trials.diagonal())
    np.testing.assert_allclose(ratios[LINES:], 1, atol=1e-4)
    assert ratios.min() > 0.95 and ratios.max() < 1.25


def test_the_chosen_features_give_nearly_the_exact_errors():
    ours, (_, errors), _ = solved(0, None)
    np.testing.assert_allclose(np.einsum("itt->it", ours["covariances"]).ravel(), errors.diagonal(), rtol=0.05)
