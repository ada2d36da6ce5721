"""Time whole fit jobs with our own small solvers, and with scikit-learn's in their place (docs/methods/classifiers.md).

python benchmarks/libraries.py

A job is a new process that imports what Snakemake's scripts do, loads a panel of simulated lines, fits and predicts.
"""

import argparse
import gc
import os
import resource
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
gc.set_threshold(100_000)  # as scripts/fit_model.py does

import numpy as np  # noqa: E402

from threshline.arrays import Array  # noqa: E402
from threshline.config.traits import Trait  # noqa: E402
from threshline.data.files import read_arrays, write_arrays  # noqa: E402
from threshline.markers.panel import KERNELS, Lines, Panel  # noqa: E402
from threshline.models.interface import Training  # noqa: E402
from threshline.models.registry import fit  # noqa: E402

# What is compared, and the model whose job it is timed in.
PARTS = {name: name for name in ("knn", "naive-bayes", "logistic-all", "logistic-ridge", "random-forest")}
PARTS |= {"calibration": "rrblup", "kappa": "svc-2"}
TRAIT = Trait("low", classes={"two": [3.5]})


def with_scikit_learn(part: str, training: Training, lines: Lines) -> object:
    """The job's predictions, with scikit-learn doing this part."""
    if part in ("calibration", "kappa"):
        module = import_module(f"threshline.models.{'svm.svc' if part == 'kappa' else 'kernel.rrblup'}")
        vars(module).update(table_kappa=_kappas, calibrate=_calibrate)
        return fit(PARTS[part], training).predict(lines)
    known, new = training.lines.dosages(np.float32), lines.dosages(np.float32)
    if part == "knn":
        model = import_module("sklearn.neighbors").KNeighborsClassifier(20, metric="precomputed")
        known, new = training.lines.distances("additive"), lines.distances("additive", training.lines)
    elif part == "naive-bayes":
        model = import_module("sklearn.naive_bayes").CategoricalNB(min_categories=3)
    elif part == "logistic-all":
        model = import_module("sklearn.linear_model").LogisticRegression(C=np.inf)
    elif part == "logistic-ridge":
        costs = np.logspace(-6, -1, 11)
        model = import_module("sklearn.linear_model").LogisticRegressionCV(Cs=costs, cv=10, scoring="neg_log_loss")
        centre, scale = lines.panel.centre.astype(np.float32), lines.panel.inverse_sd.astype(np.float32)
        known, new = (known - centre) * scale, (new - centre) * scale
    else:
        model = import_module("sklearn.ensemble").RandomForestClassifier(1000, random_state=0)
    return model.fit(known, training.keep).predict_proba(new)


def _calibrate(held_out: Array, _: Array, keep: Array) -> object:
    from sklearn.linear_model import LogisticRegression

    from threshline.models.calibration import Calibration

    curve = LogisticRegression().fit(held_out[:, None], keep)
    return Calibration(0.0, curve.intercept_.item(), curve.coef_.item())


def _kappas(tables: Array) -> Array:
    from sklearn.metrics import cohen_kappa_score

    cells = np.indices(tables.shape[2:]).reshape(2, -1)
    return np.array([[cohen_kappa_score(*cells, sample_weight=table.ravel()) for table in row] for row in tables])


def job(folder: Path, part: str, side: str) -> None:
    import_module("snakemake.logging")
    import_module("snakemake.iocontainers")
    lines, values = Panel.load(folder, KERNELS).lines(), read_arrays(folder / "values.npz")["values"]
    tested = np.arange(len(lines)) % 10 == 0
    training = Training(lines, values, values < 3.5, 3.5, TRAIT).take(np.flatnonzero(~tested))
    if side == "ours":
        fit(PARTS[part], training).predict(lines.take(tested))
    else:
        with_scikit_learn(part, training, lines.take(tested))
    gc.freeze()


def seconds(folder: str, part: str, side: str) -> float:
    """The CPU time of one job."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-W", "ignore", __file__, "--job", folder, part, side], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--lines", type=int, default=1000, help="of which a tenth is predicted (default: %(default)s)")
    parser.add_argument("--markers", type=int, default=4000, help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=3, help="the quickest counts (default: %(default)s)")
    parser.add_argument("--job", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        job(Path(options.job[0]), *options.job[1:])
        return
    training = import_module("threshline.simulate.population").simulate_training(options.lines, options.markers)
    with TemporaryDirectory() as folder:
        training.lines.panel.save(folder, KERNELS)
        write_arrays({"values": training.values}, Path(folder, "values.npz"))
        for part in PARTS:
            ours, theirs = (
                min(seconds(folder, part, side) for _ in range(options.runs)) for side in ("ours", "theirs")
            )
            print(f"| {part} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
