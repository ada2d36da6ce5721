"""JanusX and scikit-learn on one case, called as peers.R is. JanusX runs in its own environment."""

import json
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def timed(fit: Callable[[], Any], budget: float) -> tuple[float, Any]:
    """The best CPU time of up to ten calls within `budget` seconds, and the last result."""
    seconds: list[float] = []
    while len(seconds) < 10 and sum(seconds) < budget:
        start = time.process_time()
        result = fit()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def janusx(case: dict[str, Any], folder: Path) -> Callable[[], Any]:
    """The functions of its cross-validation, on a precomputed kernel: faster than any of its public ones."""
    from janusx.gs.workflow import _fit_gblup_reml_from_grm, _predict_gblup_from_cross

    kernel, train, test = _stored(case, folder, "additive"), np.array(case["train"]), np.array(case["test"])
    kernel /= kernel.diagonal().mean()

    def fit() -> Any:
        model = _fit_gblup_reml_from_grm(case["values"], kernel[train].take(train, axis=1))
        cross = kernel[test].take(train, axis=1)
        return _predict_gblup_from_cross(cross_kernel=cross, alpha=model["alpha"], beta=model["beta"])

    return fit


def classifier(name: str, case: dict[str, Any], folder: Path) -> Callable[[], Any]:
    from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm

    markers = _stored(case, folder, "dosages")
    if name in ("ridge", "net", "svm"):
        markers = (markers - markers.mean(axis=0)) / np.maximum(markers.std(axis=0), 0.01)
    markers = markers.round().astype(int) if name == "bayes" else markers.astype(np.float32)
    model = {
        "forest": ensemble.RandomForestClassifier(1000, random_state=0),
        "ridge": linear_model.LogisticRegressionCV(Cs=np.logspace(-6, -1, 11), cv=10, scoring="neg_log_loss"),
        "net": neural_network.MLPClassifier((16, 8), learning_rate_init=0.01, early_stopping=True, random_state=0),
        "svm": svm.SVC(kernel="linear"),
        "bayes": naive_bayes.CategoricalNB(min_categories=3),
        "knn": neighbors.KNeighborsClassifier(20),
    }[name]
    known, new = markers[case["train"]], markers[case["test"]]

    def fit() -> Any:
        model.fit(known, case["keep"])
        if name == "bayes":
            return np.diff(model.predict_joint_log_proba(new))
        return model.decision_function(new) if name == "svm" else model.predict_proba(new)[:, 1]

    return fit


def _stored(case: dict[str, Any], folder: Path, name: str) -> Any:
    return np.fromfile(folder / f"{name}.bin").reshape(len(case["train"]) + len(case["test"]), -1)


def main(folder: Path, peer: str) -> None:
    warnings.simplefilter("ignore", FutureWarning)
    case = json.loads((folder / "case.json").read_text())
    fit = janusx(case, folder) if peer == "janusx" else classifier(peer, case, folder)
    seconds, predicted = timed(fit, case["effort"]["seconds"])
    (folder / "peer.json").write_text(json.dumps({"seconds": seconds, "predicted": predicted.ravel().tolist()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
