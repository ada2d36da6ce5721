"""The two papers' comparisons of models. Each takes one value a repeat: the mean of its folds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.decomposition import PCA

from threshline.arrays import Floats
from threshline.compare.models_and_metrics import (
    DECISION_METRICS,
    OVERALL,
    PARTIAL,
    POOLED,
    POOLED_METRICS,
    TUKEY_METRICS,
    compared_models,
    population_of,
)
from threshline.compare.one_way import kruskal, tukey
from threshline.config.choices import ChosenStudy

Samples = dict[str, Floats]  # by model


class Scenario(NamedTuple):
    """What was predicted, and from what."""

    scheme: str
    set: str
    training_set: str
    trait: str


class PlannedTest(NamedTuple):
    """One test to make between the models."""

    test: str
    scenario: Scenario
    metric: str
    samples: Samples
    sets: int = 1  # how many are pooled
    replicated: bool = True


SCENARIO = list(Scenario._fields)
COMPONENTS = ["pc1", "pc2", "pc3"]


def compare_models(metrics: pd.DataFrame, study: ChosenStudy) -> dict[str, pd.DataFrame]:
    """The tables `comparisons`, `pairwise` and `metric_pca`, which docs/methods/comparisons.md describes."""
    wanted = metrics["metric"].isin(DECISION_METRICS + TUKEY_METRICS)
    wanted &= metrics["model"].isin(compared_models(study))
    repeats = metrics[wanted].groupby([*SCENARIO, "metric", "model", "repeat"])["value"].mean().dropna()
    comparisons, pairwise = [], []
    for planned in _planned_tests(repeats, study):
        result = (tukey if planned.test == "tukey" else kruskal)(list(planned.samples.values()))
        if not planned.replicated:
            result = replace(result, p=np.nan, pairwise=result.pairwise * np.nan)
        labels, models, letters = (planned.test, *planned.scenario, planned.metric), [*planned.samples], result.letters
        for i, (model, sample) in enumerate(planned.samples.items()):
            numbers = result.estimates[i], letters[i], result.p, len(sample), result.errors[i], planned.sets
            comparisons.append((*labels, model, *numbers))
        for i, j in combinations(range(len(models)), 2):
            difference = result.estimates[i] - result.estimates[j]
            pairwise.append((*labels, models[i], models[j], difference, result.pairwise[i, j]))
    key = ["test", *SCENARIO, "metric", "model"]
    return {
        "comparisons": pd.DataFrame(comparisons, columns=[*key, "estimate", "group", "p", "n", "se", "sets"]),
        "pairwise": pd.DataFrame(pairwise, columns=[*key, "other", "difference", "p"]),
        "metric_pca": _metric_pca(repeats),
    }


def _samples(repeats: pd.Series, study: ChosenStudy) -> dict[Scenario, dict[str, Samples]]:
    """The values of each scenario, metric and model, in the config's order."""
    found: dict[Scenario, dict[str, dict[str, list[float]]]] = defaultdict(
        lambda: defaultdict(lambda: defaultdict(list))
    )
    for (*scenario, metric, model, _), value in repeats.items():
        found[Scenario(*scenario)][metric][model].append(value)
    order = {name: position for position, name in enumerate(study.sets)}
    scenarios = sorted(
        found, key=lambda scenario: (scenario.scheme, order.get(scenario.training_set, len(order)), scenario)
    )
    return {
        scenario: {
            metric: {m: np.array(values[m]) for m in compared_models(study, metric) if m in values}
            for metric, values in found[scenario].items()
        }
        for scenario in scenarios
    }


def _pool(parts: list[Samples]) -> Samples:
    """Each model's values of all the parts, as one sample."""
    models = dict.fromkeys(model for part in parts for model in part)
    return {model: np.concatenate([part[model] for part in parts if model in part]) for model in models}


def _planned_tests(repeats: pd.Series, study: ChosenStudy) -> Iterator[PlannedTest]:
    """The tests of each scenario, then Tukey's over the pooled sets of each population and of the whole run."""
    whole = PARTIAL if study.left_out["sets"] else OVERALL
    samples = _samples(repeats, study)
    pools: dict[tuple[Scenario, str], list[Samples]] = defaultdict(list)
    for scenario, metrics in samples.items():
        for metric in filter(metrics.get, DECISION_METRICS):
            yield PlannedTest("kruskal", scenario, metric, metrics[metric])
        if all(map(metrics.get, POOLED_METRICS)):
            parts = [metrics[metric] for metric in POOLED_METRICS]
            replicated = any(len(sample) > 1 for part in parts for sample in part.values())
            yield PlannedTest("kruskal-pooled", scenario, POOLED, _pool(parts), replicated=replicated)
        population = population_of(study, scenario.training_set)
        for metric in filter(metrics.get, TUKEY_METRICS):
            yield PlannedTest("tukey", scenario, metric, metrics[metric])
            for name in [f"{OVERALL}-{population}", whole] if population else [whole]:
                pools[scenario._replace(set=name, training_set=name), metric].append(metrics[metric])
    for (scenario, metric), parts in sorted(pools.items(), key=lambda pool: pool[0][0].set == whole):
        if len(parts) > 1:
            yield PlannedTest("tukey", scenario, metric, _pool(parts), len(parts))


def _metric_pca(repeats: pd.Series) -> pd.DataFrame:
    """Principal components of the five scaled decision metrics, with a point for each model and repeat."""
    rows = []
    wide = repeats.unstack("metric").reindex(columns=list(DECISION_METRICS)).dropna()
    for scenario, points in wide.groupby(SCENARIO):
        points = points.loc[:, points.std() > 1e-12]
        if min(len(points) - 1, points.shape[1]) < 2:
            continue
        scaled = stats.zscore(points.to_numpy(), ddof=1)
        pca = PCA(svd_solver="full").fit(scaled)
        labels: list[tuple[str | float, ...]] = [
            ("share", "", np.nan, ""),
            *(("loading", "", np.nan, metric) for metric in points.columns),
        ]
        labels += [("score", *index[-2:], "") for index in points.index]
        numbers = np.vstack([pca.explained_variance_ratio_, pca.components_.T, pca.transform(scaled)])
        numbers = np.pad(numbers, ((0, 0), (0, 1)), constant_values=np.nan)[:, : len(COMPONENTS)]
        rows += [(*scenario, *label, *row) for label, row in zip(labels, numbers, strict=True)]
    return pd.DataFrame(rows, columns=[*SCENARIO, "kind", "model", "repeat", "metric", *COMPONENTS])
