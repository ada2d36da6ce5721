"""How one fit of each model grows with the training lines, on SIMULATED data. Each runs in a process of its own."""

import json
import sys
import time
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from threshline.data.files import read_arrays, write_arrays
from threshline.markers.panel import KERNELS, Panel
from threshline.models.registry import MODELS, fit
from threshline.simulate.population import simulate_training
from threshline.validation.dataset import Dataset
from timing import WORK, page
from timing.process import call, chosen, measure

SIZES, MARKERS = (1_000, 3_000), 10_000
TESTED = 200  # further lines
TIMED = [name for name in MODELS if not name.startswith("rrblup-")]  # a transformation costs nothing


def measure_all(options: Namespace) -> None:
    for lines in SIZES:
        with TemporaryDirectory(dir=WORK) as place:
            if measure(call("models", "write_data", lines), Path(place)).failed:
                sys.exit(f"{lines} lines could not be simulated.")
            for model in chosen(TIMED, options.names):
                # The first call compiles, which would count in the peak.
                _, usage = (measure(call("models", step, model), Path(place)) for step in ("warm", "fit_model"))
                if usage.failed:
                    sys.exit(f"{model} failed on {lines} lines.")
                cpu = json.loads(Path(place, "seconds.json").read_text())
                row = {"name": f"{model}/{lines}", "cpu": cpu, "peak": usage.peak}
                print(row, flush=True)
                page.store(options.into, "models", row)


def write_data(lines: str) -> None:
    whole = simulate_training(int(lines) + TESTED, MARKERS)
    whole.lines.panel.save(".", KERNELS)
    dataset = Dataset.of(whole.lines.names, whole.values, observations=whole.plots, threshold=whole.threshold)
    write_arrays(dataset.to_arrays(), "dataset.npz")


def warm(model: str) -> None:
    """Import the model and load its compiled code."""
    training = simulate_training(lines=40, markers=50)
    fit(model, training).predict(training.lines)


def fit_model(model: str) -> None:
    warm(model)
    dataset, panel = Dataset.from_arrays(read_arrays("dataset.npz")), Panel.load(".", KERNELS)
    hidden = np.random.default_rng(0).permutation(len(dataset.names)) < TESTED
    training = dataset.training(panel, ~hidden, simulate_training(lines=40, markers=50).trait, seed=1)
    start = time.process_time()
    fit(model, training).predict(dataset.lines(panel, hidden))
    Path("seconds.json").write_text(json.dumps(time.process_time() - start))
