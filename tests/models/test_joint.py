"""The joint model of all trials, lines and traits."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from joint_fits import fit_plots, germplasm, list_of, means
from threshline.data import state
from threshline.data.calls import UNIT
from threshline.data.relationship import DenseRelationship
from threshline.data.relatives import NamedRelationship
from threshline.errors import InputError
from threshline.markers.panel import Panel
from threshline.models.joint import fit
from threshline.models.joint.centring import mix
from threshline.models.joint.correlations import trusted_correlations
from threshline.models.joint.germplasm import Germplasm
from threshline.models.joint.kinship import GAUSSIAN_KERNELS, Kinship, Reference
from threshline.models.joint.model import JointModel
from threshline.models.joint.remainder import Remainder
from threshline.models.kernel.large_effects import FeatureBackground
from threshline.simulate.genotyped_series import simulate_genotyped_series
from threshline.validation.trait_data import line_value_data


@cache
def fitted():
    series = simulate_genotyped_series(150, 4, trials_per_line=2, untested=50, traits=2, correlation=0.8)
    return series, germplasm(series), *fit_plots(series.plots, germplasm(series))


def is_tested(series):
    return series.truth.index.isin(series.plots["line"])


def as_matrix(series, names):
    return NamedRelationship(names, DenseRelationship(series.panel.lines(names).kernel("additive")))


def test_it_beats_the_field_values_and_predicts_untested_lines_with_larger_errors():
    series, lines, fields, model = fitted()
    found, tested, truth = model.estimate(lines), is_tested(series), series.truth["T1"]
    ours = means(model, lines)["T1"]
    assert ours[tested].corr(truth) > fields["T1"].values.set_index("line")["value"].corr(truth) + 0.04
    assert ours[~tested].corr(truth) > 0.5 and found.se[~tested].mean() > 1.2 * found.se[tested].mean()
    np.testing.assert_array_equal(found.tested[:, 0], tested)


def test_a_saved_model_gives_the_same_estimates():
    _, lines, _, model = fitted()
    loaded = state.from_arrays(state.to_arrays(model, JointModel), JointModel, {})
    np.testing.assert_array_equal(loaded.estimate(lines).covariances, model.estimate(lines).covariances)
    np.testing.assert_array_equal(loaded.by_trial(lines, "T2").means, model.by_trial(lines, "T2").means)


def test_a_lines_estimate_does_not_depend_on_the_others_asked_with_it():
    series, lines, _, model = fitted()
    together = model.estimate(lines)
    for row in np.flatnonzero(~is_tested(series))[0], np.flatnonzero(is_tested(series))[0]:
        alone = model.estimate(lines.take([row]))
        np.testing.assert_allclose(alone.means[0], together.means[row], atol=1e-4)
        np.testing.assert_allclose(alone.covariances[0], together.covariances[row], atol=1e-4)


def test_a_line_of_which_nothing_is_known_is_average_with_the_lines_variance():
    _, lines, _, model = fitted()
    found = model.estimate(Germplasm(np.array(["stranger"])))
    np.testing.assert_allclose(found.means[0], means(model, lines).mean(), atol=0.15)
    np.testing.assert_allclose(found.se[0] ** 2, [sum(own.values()) for own in model.variances.values()], rtol=0.05)


def test_estimates_follow_the_traits_units():
    series, lines, _, model = fitted()
    plots = series.plots.assign(value=series.plots["value"].mask(series.plots["trait"] == "T2", lambda v: 1000 * v + 5))
    found, before = fit_plots(plots, lines)[1].estimate(lines), model.estimate(lines)
    np.testing.assert_allclose((found.means - [0, 5]) / [1, 1000], before.means, atol=0.05)
    np.testing.assert_allclose(found.se / [1, 1000], before.se, rtol=0.02)


@pytest.mark.parametrize("correlation", [0.0, 0.8])
def test_genetic_correlations_are_found_and_shrunk_toward_none(correlation):
    series = simulate_genotyped_series(300, 3, traits=3, correlation=correlation)
    pairs = np.triu_indices(3, 1)
    found = fit_plots(series.plots, germplasm(series))[1].genetic_correlations[pairs]
    np.testing.assert_allclose(found, series.truth.corr().to_numpy()[pairs], atol=0.2)


def test_a_trait_that_a_line_lacks_is_predicted_from_a_correlated_one():
    series = simulate_genotyped_series(300, 3, traits=2, correlation=0.9)
    lacking, lines = series.truth.index[::3], Germplasm(series.panel.names)
    plots = series.plots[~(series.plots["line"].isin(lacking) & (series.plots["trait"] == "T1"))]
    model = fit_plots(plots.drop(columns="family"), lines)[1]
    assert means(model, lines).loc[lacking, "T1"].corr(series.truth["T1"]) > 0.55
    assert model.estimate(lines).tested[::3].mean(axis=0).tolist() == [0, 1] and model.marker_effects is None


def test_without_relatives_or_other_traits_it_gives_the_field_values():
    series = simulate_genotyped_series(150, 4, trials_per_line=2)
    lines = Germplasm(series.panel.names)
    fields, model = fit_plots(series.plots.drop(columns="family"), lines)
    np.testing.assert_allclose(means(model, lines)["T1"], fields["T1"].values["value"], atol=0.1)
    np.testing.assert_allclose(model.estimate(lines).se[:, 0], fields["T1"].values["se"], rtol=0.05)


def test_useless_markers_cost_next_to_nothing():
    losses = []
    for seed in range(4):
        series = simulate_genotyped_series(200, 2, seed=seed)
        plots, names = series.plots.drop(columns="family"), series.panel.names
        shuffled = Panel.from_codes(names, np.random.default_rng(seed).permutation(series.panel.codes))
        r = [list_of(plots, Germplasm(names, None, own)).corr(series.truth["T1"]) for own in (None, shuffled)]
        losses.append(r[0] - r[1])
    assert np.mean(losses) < 0.01


def in_trials(series, values):
    """One plot of each line in each trial, from a row of values for each trial."""
    table = pd.DataFrame(np.transpose(values), series.truth.index.rename("line")).add_prefix("E")
    return table.assign(family=series.families).reset_index().melt(["line", "family"], var_name="environment")


def test_useless_markers_do_not_change_what_families_are_credited_with():
    ratios = []
    for seed in range(3):
        series, rng = simulate_genotyped_series(200, 1, seed=seed), np.random.default_rng(seed)
        lines, family = germplasm(series), series.families.astype(int)
        merits = 0.7 * rng.normal(size=8)[family] + 0.7 * rng.normal(size=200)
        plots = in_trials(series, merits + 0.7 * rng.normal(size=(3, 8))[:, family] + rng.normal(size=(3, 200)))
        shuffled = Panel.from_codes(lines.names, rng.permutation(series.panel.codes))
        spreads = [list_of(plots, replace(lines, panel=own)).groupby(family).mean().std() for own in (shuffled, None)]
        ratios.append(spreads[0] / spreads[1])
    assert np.mean(ratios) == pytest.approx(1, abs=0.08)


def test_a_gene_that_shows_in_one_of_two_trials_is_not_credited_with_its_mean_effect():
    series, rng = simulate_genotyped_series(300, 1), np.random.default_rng(0)
    dosages, merits = series.panel.codes / UNIT, series.truth["T1"].to_numpy()
    marker = np.abs(dosages.mean(axis=0) - 1).argmin()
    values = merits + np.outer([2, 0], dosages[:, marker]) + rng.normal(0, 0.5, (2, 300))
    plots = pd.concat(in_trials(series, values + rng.normal(0, 0.3, (2, 300))).assign(replicate=own) for own in "ab")
    model = fit_plots(plots, germplasm(series))[1]
    assert 0 < model.marker_effects[marker, 0] < 0.7


def test_two_unreplicated_trials_that_disagree_still_predict_their_mean():
    series = simulate_genotyped_series(
        300, 2, traits=2, correlation=0, error_sd=0.7, untested=100, loci=400, interaction_sd=0
    )
    first, second = series.truth.to_numpy().T
    values = np.array([first, second - 0.3 * first])
    plots = in_trials(series, values + np.random.default_rng(0).normal(0, 0.7, values.shape)).drop(columns="family")
    found = list_of(plots, replace(germplasm(series), families=None))
    assert np.corrcoef(found, values.mean(axis=0))[0, 1] > 0.7


def test_traits_borrow_less_from_each_other_the_fewer_their_trials():
    genetic, residual = np.array([[1, 0.8], [0.8, 1]]), np.array([[1, 0.2], [0.2, 1]])
    trusted = [trusted_correlations(genetic, residual, np.full(2, 1 / trials))[0, 1] for trials in (np.inf, 10, 2)]
    assert trusted[0] == pytest.approx(0.8) and trusted[0] > trusted[1] > trusted[2] > 0.2


def test_lines_without_markers_lose_next_to_nothing_by_their_sibs_having_them():
    series, lines, _, _ = fitted()
    half = replace(lines, panel=Panel.from_codes(lines.names[::2], series.panel.codes[::2]))
    r = [list_of(series.plots, own)[1::2].corr(series.truth["T1"]) for own in (half, replace(lines, panel=None))]
    assert r[0] > r[1] - 0.01


def test_families_or_a_given_matrix_predict_untested_lines_and_each_may_cover_only_some():
    series, lines, _, _ = fitted()
    untested, truth = ~is_tested(series), series.truth["T1"]
    matrix, half = as_matrix(series, lines.names), as_matrix(series, lines.names[::2])
    some_markers = Panel.from_codes(lines.names[1::2], series.panel.codes[1::2])
    for own in (
        Germplasm(lines.names, lines.families),
        Germplasm(lines.names, relationships={"matrix": matrix}),
        Germplasm(lines.names, None, some_markers, {"matrix": half}),
    ):
        assert list_of(series.plots, own)[untested].corr(truth) > 0.3


def test_a_matrix_that_lacks_a_training_line_is_refused_for_new_lines():
    series, lines, _, _ = fitted()
    model = fit_plots(series.plots, Germplasm(lines.names, relationships={"matrix": as_matrix(series, lines.names)}))[1]
    new = lines.names[~is_tested(series)]
    with pytest.raises(InputError, match='The matrix lacks "sim-'):
        model.estimate(Germplasm(new, relationships={"matrix": as_matrix(series, new)}))


def test_a_major_gene_is_found_and_its_effect_given_for_one_allele():
    series = simulate_genotyped_series(300, 1)
    dosages, lines = series.panel.codes / UNIT, germplasm(series)
    marker = np.abs(dosages.mean(axis=0) - 1).argmin()
    true = 2 * dosages[:, marker] + 0.5 * series.truth["T1"]
    values = true + np.random.default_rng(0).normal(size=len(true))
    model = fit.fit_joint_model({"T1": line_value_data(values[::2])}, lines, seed=0)
    assert means(model, lines)["T1"][1::2].corr(true) > 0.95
    effects = model.marker_effects[:, 0]
    assert effects.argmax() == marker and effects[marker] == pytest.approx(2, abs=0.4)
    assert np.corrcoef(dosages @ effects, true)[0, 1] > 0.95


def test_each_trials_own_interaction_is_predicted_from_relatives():
    series = simulate_genotyped_series(300, 3, replicates=2, interaction_sd=2, error_sd=0.3)
    lines, plots = germplasm(series), series.plots
    hidden = (plots["environment"] == "E1") & plots["line"].isin(lines.names[::3])
    model, observed = fit_plots(plots[~hidden], lines)[1], plots[hidden].groupby("line")["value"].mean()
    found = model.by_trial(lines, "T1")
    own, se = (pd.Series(table[:, 0], lines.names)[observed.index] for table in (found.means, found.se))
    assert own.corr(observed) > means(model, lines)["T1"].corr(observed) + 0.1
    assert 0.8 < ((own - observed) / se).std() < 1.3


def test_an_unreplicated_trial_that_disagrees_with_the_rest_is_still_predicted():
    series = simulate_genotyped_series(300, 4, traits=2, correlation=0, error_sd=0.5)
    plots, lines = series.plots, germplasm(series)
    plots = plots[(plots["trait"] == "T2") == (plots["environment"] == "E1")].assign(trait="T1").drop(columns="family")
    hidden = plots["line"].isin(lines.names[::3])
    found = fit_plots(plots[~hidden], lines)[1].by_trial(lines.take(slice(None, None, 3)), "T1")
    assert np.corrcoef(found.means[:, 0], series.truth["T2"][::3])[0, 1] > 0.5


def test_a_trait_scored_in_one_trial_is_given_the_other_traits_interaction():
    series = simulate_genotyped_series(200, 3, replicates=2, traits=2, interaction_sd=1, error_sd=0.3)
    plots, lines = series.plots.query("trait == 'T1' or environment == 'E1'"), germplasm(series)
    fields, model = fit_plots(plots, lines)
    assert model.estimate(lines).se[:, 1].mean() > 2 * fields["T2"].values["se"].mean()


def with_reference(count, plots, lines, monkeypatch):
    """The variances come from the same 150 lines whatever the count."""
    monkeypatch.setattr(fit, "REFERENCE_LINES", count)
    monkeypatch.setattr(fit, "SAMPLED_LINES", 150)
    return fit_plots(plots, lines)[1]


def test_lines_beyond_the_reference_lose_next_to_nothing_and_have_honest_errors(monkeypatch):
    series = simulate_genotyped_series(600, 2, untested=200, interaction_sd=0.3, error_sd=0.7)
    lines, truth, tested = germplasm(series), series.truth["T1"].to_numpy(), is_tested(series)
    exact, model = (with_reference(count, series.plots, lines, monkeypatch) for count in (600, 150))
    loaded = state.from_arrays(state.to_arrays(model, JointModel), JointModel, {})
    ours, whole = loaded.estimate(lines), exact.estimate(lines)
    for own in tested, ~tested:
        r, exact_r = (np.corrcoef(found.means[own, 0], truth[own])[0, 1] for found in (ours, whole))
        assert r > exact_r - 0.01 and ours.se[own].mean() == pytest.approx(whole.se[own].mean(), rel=0.05)
    assert np.corrcoef(series.panel.codes[~tested] @ model.marker_effects[:, 0], ours.means[~tested, 0])[0, 1] > 0.97
    assert (
        np.corrcoef(replace(model, remainder=None).estimate(lines).means[~tested, 0], truth[~tested])[0, 1] < r - 0.02
    )


def test_large_effects_come_from_all_lines_and_not_from_the_sample(monkeypatch):
    series, rng = simulate_genotyped_series(900, 1), np.random.default_rng(0)
    lines, dosages = germplasm(series), series.panel.codes / UNIT
    genes = np.argsort(np.abs(dosages.mean(axis=0) - 1))[:4]
    true = 0.6 * dosages[:, genes].sum(axis=1) + 0.3 * series.truth["T1"]
    data = {"T1": line_value_data((true + rng.normal(size=900))[np.arange(900) % 9 > 0])}
    monkeypatch.setattr(fit, "REFERENCE_LINES", 100)
    monkeypatch.setattr(fit, "SAMPLED_LINES", 100)
    model = fit.fit_joint_model(data, lines, seed=0)
    assert means(model, lines)["T1"][::9].corr(true) > 0.88


def test_the_background_of_the_large_effects_equals_the_dense_formula():
    rng = np.random.default_rng(0)
    features, dosages, records = rng.normal(size=(40, 6)), rng.normal(size=(40, 3)), rng.normal(size=40)
    noise = rng.uniform(0.5, 2, 40)
    inverse = np.linalg.inv(0.3 * features @ features.T + np.diag(noise))
    projection = inverse - np.outer(inverse.sum(axis=0), inverse.sum(axis=0)) / inverse.sum()
    evidence, information = FeatureBackground(records, features, 0.3, noise).weigh(dosages)
    np.testing.assert_allclose(evidence, dosages.T @ projection @ records, atol=1e-4)
    np.testing.assert_allclose(information, dosages.T @ projection @ dosages, atol=1e-4)


def test_the_remainder_is_the_dense_residual_of_linear_kernels_that_cover_some_lines():
    series, lines, _, _ = fitted()
    order = np.random.default_rng(0).permutation(len(lines))
    families = np.where(np.arange(len(lines)) % 5, lines.families, "")
    panel = Panel.from_codes(lines.names[::2], series.panel.codes[::2])
    lines = Germplasm(lines.names, families, panel, {"matrix": as_matrix(series, lines.names[::3])}).take(order)
    training, shares = lines.take(slice(150)), {"additive": 0.5, "family": 0.2, "matrix": 0.3}
    shares |= dict.fromkeys(GAUSSIAN_KERNELS, 0.0)
    reference, kernels = Reference.of(lines.take(slice(40)))
    kinship, features, _ = Kinship.of(reference, shares, mix(kernels, shares, (40, 40)), lines.take(slice(40, None)))

    kernel, dosages = np.zeros((len(lines),) * 2), series.panel.codes[order] / UNIT
    for name, covered, design in (
        ("additive", order % 2 == 0, dosages),
        ("family", order % 5 > 0, pd.get_dummies(lines.families).to_numpy(dtype=float)),
        ("matrix", order % 3 == 0, dosages),
    ):
        centred = covered[:, None] * (design - design[:40][covered[:40]].mean(axis=0))
        kernel += shares[name] * centred @ centred.T * covered[:40].sum() / np.sum(centred[:40] ** 2)
    residual = np.eye(len(lines))
    residual[:, :40] -= features @ kinship.projection.T
    vectors = np.random.default_rng(1).normal(size=(150, 2))
    expected = (residual @ kernel @ residual.T)[:, :150] @ vectors
    remainder = Remainder(kinship, training, features[:150])
    np.testing.assert_allclose(remainder.multiply(vectors), expected[:150], atol=1e-3)
    np.testing.assert_allclose(remainder.effects(vectors).predict(lines, features), expected, atol=1e-3)


def test_the_few_genotyped_lines_of_a_large_study_are_all_in_the_reference(monkeypatch):
    series, lines, _, _ = fitted()
    monkeypatch.setattr(fit, "REFERENCE_LINES", 60)
    monkeypatch.setattr(fit, "SAMPLED_LINES", 50)
    rows = np.flatnonzero(is_tested(series))[::6]
    few = replace(lines, panel=Panel.from_codes(lines.names[rows], series.panel.codes[rows]))
    assert set(few.panel.names) < set(fit_plots(series.plots, few)[1].kinship.reference.names)


def test_errors_are_honest_for_tested_and_untested_lines():
    tested, untested = [], []
    for seed in range(6):
        series = simulate_genotyped_series(150, 4, trials_per_line=2, untested=75, traits=2, seed=seed)
        found = fit_plots(series.plots, germplasm(series))[1].estimate(germplasm(series))
        errors = (found.means - found.means.mean(axis=0) - series.truth.to_numpy()) / found.se
        tested.append(errors[is_tested(series)])
        untested.append(errors[~is_tested(series)])
    assert np.std(tested) == pytest.approx(1, abs=0.12) and np.std(untested) == pytest.approx(1, abs=0.12)


def test_the_order_of_the_lines_changes_nothing():
    series, lines, _, model = fitted()
    backwards = replace(lines, names=lines.names[::-1], families=lines.families[::-1])
    np.testing.assert_allclose(
        means(fit_plots(series.plots[::-1].sort_values("trait"), backwards)[1], lines), means(model, lines), atol=1e-3
    )
