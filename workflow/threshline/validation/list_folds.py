"""What is hidden from a list that is made again: trials, random lines, whole families, a later year or another set."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from threshline.arrays import Flags
from threshline.config.choices import LIST_FOLDS
from threshline.data.observations import Observations
from threshline.data.phenotypes import SetRecords
from threshline.data.splits import assign_folds
from threshline.validation.schemes import pack_families, year_masks

ENOUGH_HIDDEN = 5_000  # lines; with so many, the error of r is about 0.01 at most, and further folds are left out


class Masks(NamedTuple):
    """Over the observations of all traits. Years after a hidden one are in neither."""

    shown: Flags
    hidden: Flags


def list_folds(scheme: str, plots: Observations, seed: int) -> list[Masks]:
    """The folds that the data allow. Checks are hidden only with their trial."""
    if scheme == "forward":
        return [Masks(before, own) for _, before, own in year_masks(plots)][-LIST_FOLDS:]
    if scheme == "trials":
        fold = assign_folds(len(plots.trial.levels), LIST_FOLDS, seed)[plots.trial.codes]
    else:
        by_line = assign_folds(len(plots.line.levels), LIST_FOLDS, seed) if scheme == "cv" else _by_family(plots)
        fold = np.where(plots.check, -1, by_line[plots.line.codes])
    hidden = [fold == number for number in range(LIST_FOLDS)]
    wanted = LIST_FOLDS if scheme == "trials" else math.ceil(LIST_FOLDS * ENOUGH_HIDDEN / len(plots.line.levels))
    return [Masks(~own, own) for own in hidden if own.any() and (~own & ~plots.check).any()][:wanted]


def pair_fold(train: SetRecords, test: SetRecords) -> tuple[SetRecords, Masks]:
    """The records of two sets of one source. The first's plots are shown, and the second's other plots hidden."""
    both = pd.concat([train.records, test.records], ignore_index=True)
    shown = both.index < len(train.records)
    kept = shown | ~both.drop(columns="set").duplicated().to_numpy()
    lines = pd.concat([train.lines, test.lines]).drop_duplicates("line", ignore_index=True)
    return train._replace(records=both[kept].reset_index(drop=True), lines=lines), Masks(shown[kept], ~shown[kept])


def _by_family(plots: Observations) -> np.ndarray:
    family = plots.design["family"]
    named = np.zeros(len(plots.line.levels), dtype=family.levels.dtype)
    named[plots.line.codes[~plots.check]] = family.labels[~plots.check]
    return pack_families(named, LIST_FOLDS)
