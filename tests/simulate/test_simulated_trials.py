import pandas as pd
import pytest

from field_records import as_records, estimate
from threshline.simulate.demo import write_demo
from threshline.simulate.trials import simulate_augmented, simulate_blocks, write_paper_shaped


def demo(design, folder):
    write_demo(design, folder)
    plots, markers, truth = (pd.read_csv(folder / f"{name}.csv") for name in ("plots", "markers", "truth"))
    return plots, markers.set_index("line"), truth.set_index("line")


def test_block_demo_has_genotyped_lines_whose_values_follow_the_truth(tmp_path):
    plots, markers, truth = demo("blocks", tmp_path)
    assert markers.shape == (150, 300) and 0 < markers.isna().mean(axis=None) < 0.01
    assert set(markers.index) == set(plots.query("entry == 'line'")["line"])
    assert plots["line"].str.startswith("sim-").all() and plots["score"].between(1, 9).all()
    values = estimate(as_records(plots, "score", plots["entry"] == "check"), "check-blup").values.set_index("line")
    assert values["value"].corr(truth["score"]) > 0.8
    assert 0.3 < (values["value"] < 4).mean() < 0.5


@pytest.mark.parametrize(("trait", "top"), [("IT", 9), ("SEV", 100)])
def test_augmented_demo_is_skewed_unreplicated_and_follows_the_truth(tmp_path, trait, top):
    plots, _, truth = demo("augmented", tmp_path)
    plots["environment"] = plots["location"] + plots["year"].astype(str)
    assert set(plots["environment"]) == {"North2001", "North2002", "South2001", "South2002"}
    assert not plots.query("entry == 'line'").duplicated(["line", "environment"]).any()
    assert plots[trait].between(0, top).all() and plots[trait].skew() > 0.5 and (plots[trait] == 0).mean() > 0.25
    values = estimate(as_records(plots, trait, plots["entry"] == "check"), "augmented").values.set_index("line")
    assert values["value"].corr(truth[trait]) > 0.8


@pytest.mark.parametrize("simulate", [simulate_blocks, simulate_augmented])
def test_a_trial_depends_on_its_seed_alone(simulate):
    first, again, other = (simulate(lines=37, markers=20, seed=seed).plots for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


def test_paper_shaped_files_have_the_papers_counts(tmp_path):
    write_paper_shaped(tmp_path)
    checks, plots, lines = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("checks", "plots", "lines"))
    assert [len(checks), *checks[["variety", "block", "environment"]].nunique()] == [20_606, 640, 3_499, 48]
    assert [plots["obs_IDC_score"].count(), *plots[["variety", "environment"]].nunique()] == [4_171, 1_000, 40]
    assert set(plots["block"]) <= set(checks["block"]) and set(plots["variety"]) == set(lines["variety"])
    markers = lines.drop(columns=["variety", "IDC_BLUP", "true_decision"])
    assert markers.shape == (1_000, 1_200) and set(markers.to_numpy().ravel()) == {-1, 0, 1}
    assert lines["IDC_BLUP"].corr(lines["true_decision"]) < -0.5
