"""A study past a model's limit is refused before any long step."""

import pytest

from workflows import small_study, threshline

pytestmark = pytest.mark.slow


def test_too_many_lines_for_a_model_stop_the_run_before_the_field_stage_and_the_markers(tmp_path):
    small_study(tmp_path, lines=12_001, models=["rrblup", "svr"])
    said = threshline(tmp_path, "run", "config.yaml", fails=True)
    assert '12,001 training lines are past the limit of "svr" (12,000 lines)' in said
    assert "Traceback" not in said
    assert not [*tmp_path.rglob("dataset.npz"), *tmp_path.rglob("additive.npy")]
