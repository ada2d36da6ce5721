"""What is hidden from a model: random lines, whole families, another set or a later year."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from threshline.arrays import Array, Flags, Integers, Names
from threshline.data.observations import Observations
from threshline.data.splits import assign_folds, derive_seed
from threshline.errors import InputError
from threshline.markers.panel import Panel
from threshline.models.interface import EXACT_LINES
from threshline.validation.dataset import Dataset

MOST_FAMILY_FOLDS = 10  # and half as many for many lines
FEWEST_TRAINING, FEWEST_TEST = 15, 3  # a fold of families or years with fewer lines is left out


class Split(NamedTuple):
    """Two masks: the line values that a model learns, and the hidden ones that it is scored on."""

    training: Dataset
    learns: Flags
    test: Dataset
    hidden: Flags
    training_set: str = ""  # where the job's sets do not say it

    @classmethod
    def hiding(cls, hidden: Flags, dataset: Dataset, panel: Panel) -> "Split":
        """Within one dataset, every other genotyped line is learned."""
        return cls(dataset, dataset.genotyped(panel) & ~hidden, dataset, hidden)

    @classmethod
    def between(cls, training: Dataset, test: Dataset, panel: Panel, training_set: str = "") -> "Split":
        """One dataset is learned whole, and the other hidden whole."""
        return cls(training, training.genotyped(panel), test, test.genotyped(panel), training_set)


def random_split(dataset: Dataset, panel: Panel, folds: int, fold: int, *names: object) -> Split:
    """Fold `fold`, from 1, of the partition that the seed and `names` decide."""
    genotyped = dataset.genotyped(panel)
    if (size := int(genotyped.sum())) < max(folds, FEWEST_TRAINING):
        raise InputError(
            f"Only {size} lines have both a value and usable markers, too few for {folds} folds.\n"
            "Add lines, or lower validation.folds."
        )
    hidden = genotyped.copy()
    hidden[genotyped] = assign_folds(size, folds, derive_seed(*names)) == fold - 1
    return Split.hiding(hidden, dataset, panel)


def fixed_splits(scheme: str, files: Sequence[Mapping[str, Array]], panel: Panel) -> list[Split]:
    """The folds of `family` or `forward`, from one dataset, a pair of them, or a file of years."""
    if len(files) == 2:
        return [Split.between(Dataset.from_arrays(files[0]), Dataset.from_arrays(files[1]), panel)]
    if scheme == "family":
        dataset = Dataset.from_arrays(files[0])
        genotyped = dataset.genotyped(panel)
        folds = MOST_FAMILY_FOLDS // (2 if genotyped.sum() > EXACT_LINES else 1)
        fold = pack_families(np.where(genotyped, dataset.family, ""), folds)
        splits = [Split.hiding(fold == number, dataset, panel) for number in range(fold.max() + 1)]
    else:
        part = partial(Dataset.from_arrays, files[0])
        splits = [
            Split.between(part(f"before{number}."), part(f"year{number}."), panel, f"before-{year}")
            for number, year in enumerate(files[0]["years"])
        ]
    return [split for split in splits if split.learns.sum() >= FEWEST_TRAINING and split.hidden.sum() >= FEWEST_TEST]


def pack_years(steps: Sequence[tuple[str, Dataset, Dataset]]) -> dict[str, Array]:
    """The file of years: for each year, the line values of the years before it and its own."""
    arrays = {"years": np.array([year for year, _, _ in steps], dtype=str)}
    for number, (_, before, own) in enumerate(steps):
        arrays |= before.to_arrays(f"before{number}.") | own.to_arrays(f"year{number}.")
    return arrays


def hidden_years(arrays: Mapping[str, Array]) -> dict[str, Dataset]:
    """Each year's own line values, by the name of its training set; none unless this is a file of years."""
    years = enumerate(arrays.get("years", []))
    return {f"before-{year}": Dataset.from_arrays(arrays, f"year{number}.") for number, year in years}


def year_masks(plots: Observations) -> Iterator[tuple[str, Flags, Flags]]:
    """For each year but the first: its label, the plots of the years before it, and its own."""
    year = plots.design["year"]
    labels = [label for label in year.take(~plots.check).levels.tolist() if label]
    years = sorted(labels, key=lambda label: (len(label), label) if label.isdigit() else (0, label))
    for position, label in enumerate(years[1:], 1):
        yield label, year.isin(years[:position]), year.isin([label])


def pack_families(family: Names, folds: int = MOST_FAMILY_FOLDS) -> Integers:
    """Whole families into folds of about equal size, largest first. Lines without a family get -1: they only train."""
    names, sizes = np.unique(family[family != ""], return_counts=True)
    totals = np.zeros(max(1, min(folds, len(names), sizes.sum() // FEWEST_TEST)))
    fold = np.full(len(family), -1)
    for index in np.argsort(-sizes, kind="stable"):
        smallest = totals.argmin()
        fold[family == names[index]] = smallest
        totals[smallest] += sizes[index]
    return fold
