"""A run's results as the values of cells."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from threshline.arrays import Floats
from threshline.config.choices import ChosenStudy
from threshline.config.traits import Trait
from threshline.data.stored import load_table
from threshline.data.tables import read_table
from threshline.papers.paper import DATA, Cell

Estimates = dict[Cell, Floats]  # one value a repeat: the mean of its folds
DataStatistic = tuple[str, str, float | Floats]  # trait, metric, value


def case_of(scheme: str, training_set: str, name: str) -> str:
    """A cell's `case`: the set, or `train+test` in forward validation."""
    return f"{training_set}+{name}" if scheme == "forward" else name


def by_repeat(metrics: pd.DataFrame, repeats: int) -> Estimates:
    """From a table like metrics.tsv. A fit that no seed changes was made once, and stands for every repeat."""
    keys = ["scheme", "training_set", "set", "trait", "metric", "model"]
    found: dict[tuple, list[float]] = {}
    for key, value in metrics.groupby([*keys, "repeat"])["value"].mean().items():
        found.setdefault(key[:-1], []).append(value)
    return {
        Cell(key[0], case_of(*key[:3]), *key[3:]): np.array(values * repeats if len(values) == 1 else values)
        for key, values in found.items()
    }


def describe_data(
    study: ChosenStudy, tables: Mapping[str, Path], indexes: Mapping[str, Path], sources: Mapping[str, str]
) -> Estimates:
    """What the data show of each set. `indexes` has each source's stored phenotypes, `sources` each set's source."""
    read = {name: read_table(path) for name, path in tables.items()}
    found = {}
    for source, index in indexes.items():
        counts, given, records = (load_table(index, table) for table in ("counts", "given", "records"))
        for name in (name for name in study.described_sets if sources[name] == source):
            statistics: list[DataStatistic] = [("", quantity, value) for quantity, value in counts.to_numpy()]
            statistics += _score_statistics(records[records["set"] == name], study.traits)
            if name in study.sets:
                statistics += [*_field_statistics(read, name, given), *_marker_statistics(read, source)]
            for trait, metric, value in statistics:
                found[Cell(DATA, name, trait, metric, "")] = np.array(value, dtype=float, ndmin=1)
    return found


def _score_statistics(records: pd.DataFrame, traits: Mapping[str, Trait]) -> Iterator[DataStatistic]:
    """Of one set's lines, as the file gives them. Skewness and kurtosis are 0 and 3 for a normal distribution."""
    records = records[records["check"] == 0]
    yield "", "lines", records["line"].nunique()
    for name, trait in traits.items():
        scores = records.loc[records["trait"] == name, "value"].to_numpy()
        if len(np.unique(scores)) < 2:
            continue
        mean, sd = scores.mean(), scores.std(ddof=1)
        found = {"scores": scores, "mean": mean, "sd": sd, "cv": sd / mean, "highest": scores.max()}
        found |= {"skewness": stats.skew(scores), "kurtosis": stats.kurtosis(scores, fisher=False)}
        if trait.scale:
            found["share_of_scale"] = np.ptp(np.clip(scores, *trait.scale)) / np.ptp(trait.scale)
        if (limit := trait.keep_rule.value) is not None:
            found["share_good"] = np.mean(trait.sign * scores > trait.sign * limit)
        yield from ((name, metric, value) for metric, value in found.items())


def _field_statistics(read: Mapping[str, pd.DataFrame], name: str, given: pd.DataFrame) -> Iterator[DataStatistic]:
    """Of one set: its line values' mean and reliability, and their agreement with the `given` line values."""
    values, components = (read[key][read[key]["set"] == name] for key in ("line_values", "variance_components"))
    values = values[values["check"] == 0]
    for trait, own in values.groupby("trait"):
        ours = own.set_index("line")["value"]
        yield trait, "mean_value", ours.mean()
        if len(theirs := given[given["trait"] == trait].set_index("line")["value"].dropna()):
            yield trait, "mean_given_value", theirs.mean()
            yield trait, "r_with_given_values", ours.corr(theirs)
    for trait, estimate in components.loc[components["term"] == "reliability", ["trait", "estimate"]].to_numpy():
        yield trait, "reliability", estimate
        yield trait, "root_reliability", np.sqrt(estimate)


def _marker_statistics(read: Mapping[str, pd.DataFrame], source: str) -> Iterator[DataStatistic]:
    """Of one source: its markers, and the clusters and principal components of its lines."""
    if "marker_filters" in read:
        filters = read["marker_filters"]
        for count in filters.loc[(filters["source"] == source) & (filters["step"] == "read"), "remaining"]:
            yield "", "markers", count
    if "structure" in read and read["structure"]["source"].eq(source).any():
        scree = read["structure_scree"]
        yield "", "clusters", scree.loc[scree["chosen"], "k"].item()
        yield from (("", f"pc{k}_share", share) for k, share in zip(scree["k"], scree["variance_share"], strict=True))
