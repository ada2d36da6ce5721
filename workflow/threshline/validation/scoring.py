"""From all the fits of one scheme, set and trait to the tables of predictions, metrics, summary and diagnostics."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from threshline.arrays import Array
from threshline.validation.metrics import fold_metrics, relative_efficiency

LABELS = ["scheme", "set", "training_set", "trait", "model"]
PREDICTED = ["line", "observed", "predicted", "p_keep", "score", "observed_keep", "predicted_keep"]
PREDICTED += ["observed_class", "predicted_class", "new", "transformed", "second_class"]

RepeatKey = tuple[str, str, str, str, str, int]  # LABELS, and the repeat


class FoldPredictions(NamedTuple):
    """One fold of one repeat."""

    number: int
    columns: dict[str, Array]  # a value for each test line
    reliability: float


def score_fits(fits: Sequence[Mapping[str, Array]], scheme: str, trait: str, sign: float) -> dict[str, pd.DataFrame]:
    """The four tables by name, from the arrays that the fit jobs stored. `sign` is the trait's."""
    repeats: dict[RepeatKey, list[FoldPredictions]] = defaultdict(list)
    diagnostics, predictions = [], []
    metrics: list[tuple[str | float, ...]] = []
    for fit in (own for own in fits if len(own["repeat"])):
        about, fold = (scheme, str(fit["set"]), str(fit["training_set"]), trait, str(fit["model"])), int(fit["fold"])
        for repeat in np.unique(fit["repeat"]).tolist():
            rows = fit["repeat"] == repeat
            columns = {name: fit[name][rows] for name in [*PREDICTED, "guess", "family"]}
            repeats[*about, repeat].append(FoldPredictions(fold, columns, float(fit["reliability"])))
        diagnostics += [(*about, repeat, fold, *found) for repeat, *found in fit["diagnostics"].tolist()]
    models = list(dict.fromkeys(key[4] for key in repeats))
    for key in sorted(repeats, key=lambda key: (key[2], models.index(key[4]), key[5])):
        for fold, columns, reliability in repeats[key]:
            found = fold_metrics(columns, sign, reliability, scheme == "forward")
            metrics += [(*key, fold, *item) for item in found.items()]
            predictions.append(((*key, fold), columns))
        score, observed = (
            np.concatenate([fold.columns[name] for fold in repeats[key]]) for name in ("score", "observed")
        )
        metrics.append((*key, np.nan, "relative_efficiency", relative_efficiency(score, sign * observed)))

    fit_columns = [*LABELS, "repeat", "fold"]
    labels = pd.DataFrame([key for key, _ in predictions], columns=fit_columns)
    labels = labels.loc[labels.index.repeat([len(columns["line"]) for _, columns in predictions])]
    values = {name: np.concatenate([columns[name] for _, columns in predictions]) for name in PREDICTED}
    table = pd.DataFrame(metrics, columns=[*fit_columns, "metric", "value"])
    return {
        "predictions": labels.assign(**values),
        "metrics": table,
        "summary": summarise(table),
        "diagnostics": pd.DataFrame(diagnostics, columns=[*fit_columns, "quantity", "value"]).sort_values(fit_columns),
    }


def summarise(metrics: pd.DataFrame) -> pd.DataFrame:
    """One value a repeat, the mean of its folds. `n` counts the repeats with a value, `undefined` the folds without."""
    keys = [*LABELS, "metric"]
    folds = metrics.assign(undefined=metrics["value"].isna()).groupby([*keys, "repeat"], sort=False)
    repeats = folds.agg({"value": "mean", "undefined": "sum"}).groupby(keys, sort=False)
    columns = {"mean": ("value", "mean"), "sd": ("value", "std"), "n": ("value", "count")}
    return repeats.agg(**columns, undefined=("undefined", "sum")).reset_index()
