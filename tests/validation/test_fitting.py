import numpy as np
import pytest

from threshline.config.repeats import default_repeats
from threshline.config.traits import Trait
from threshline.simulate.population import simulate_training
from threshline.validation.dataset import Dataset
from threshline.validation.fitting import FitSettings, Job, run_job
from threshline.validation.scoring import score_fits


def test_default_repeats_shrink_as_the_lines_grow():
    assert [default_repeats(lines) for lines in (20, 800, 1_386, 2_000, 3_000, 100_000)] == [5, 4, 2, 2, 1, 1]


@pytest.mark.parametrize(("default", "expected"), [(True, [1, 2]), (False, [1, 2, 3, 4, 5])])
def test_jobs_leave_out_only_default_repeats_however_they_are_split(default, expected):
    training = simulate_training(2_000, 5)
    files = [Dataset.of(training.lines.names, training.values, threshold=3.5).to_arrays()]
    settings = FitSettings(("all",), Trait("low"), 1, 2, default_repeats=default)
    jobs = [Job("cv", "score", "naive-bayes", 1, repeats) for repeats in (range(1, 4), range(4, 6))]
    fits = [run_job(job, files, training.lines.panel, settings) for job in jobs]
    assert np.unique(score_fits(fits, "cv", "score", -1)["metrics"]["repeat"]).tolist() == expected
