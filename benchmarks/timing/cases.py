"""The data of the single fits, and their files for the peers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import yaml
from datasets import in_mirror, load

from threshline.arrays import Integers
from threshline.config.traits import Trait
from threshline.data.files import write_json
from threshline.data.splits import assign_folds, derive_seed
from threshline.markers.panel import KERNELS, Lines, Panel
from threshline.models.interface import Training
from threshline.models.svm.tuning import estimate_sigma
from threshline.readers.phenotypes.read import PhenotypeSource, read_phenotypes
from threshline.simulate.trials import simulate_augmented
from threshline.validation.dataset import Dataset
from timing import ROOT

SEED = 1
SOYBEAN_LINES, SOYBEAN_MARKERS, ENVIRONMENTS = 1000, 1200, 4  # the size of Xu et al.'s data


@dataclass(frozen=True)
class Case:
    title: str
    training: Training
    test: Training

    def fresh(self, seed: int = SEED) -> tuple[Training, Lines]:
        """Without the markers that an earlier fit has sliced."""
        return replace(self.training, lines=replace(self.training.lines), seed=seed), replace(self.test.lines)

    def write(self, folder: Path, more: Mapping[str, Any]) -> None:
        training, everyone = self.training, self.training.lines.panel.lines()
        distances = everyone.distances("standardised")
        sigma = estimate_sigma(training.lines.distances("standardised"))
        everyone.dosages().tofile(folder / "dosages.bin")
        everyone.kernel("additive").tofile(folder / "additive.bin")
        np.exp(-sigma * distances).tofile(folder / "radial.bin")
        trait, plots = training.trait, training.plots
        content = {
            "train": training.lines.rows.tolist(),
            "test": self.test.lines.rows.tolist(),
            "values": training.values.tolist(),
            "keep": training.keep.tolist(),
            "classes": {name: trait.classify(training.values, name).tolist() for name in trait.classes},
            "poisson_folds": assign_folds(len(training.values), 10, derive_seed(SEED, "poisson")).tolist(),
            "sigma": sigma,
        }
        if plots:
            columns = {
                "line": np.searchsorted(training.lines.names, plots.line.labels),
                "environment": plots.trial.codes,
                "score": plots.value,
                "class": trait.classify(plots.value, "full"),
            }
            content["plots"] = {name: column.tolist() for name, column in columns.items()}
        write_json(content | dict(more), folder / "case.json")


def wheat(mirror: Path) -> Case:
    dataset, panel, _ = load(mirror, "wheat/both-2013-2016/IT")
    rows = np.flatnonzero(dataset.genotyped(panel))
    whole = _whole(dataset, panel, rows, _trait("wheat", "IT"), len(panel.centre))
    return _split("The wheat panel, both locations, 2013–2016, IT", whole, 5)


def soybean(mirror: Path, lines: int = SOYBEAN_LINES, plots: bool = False) -> Case:
    """SoyNAM's lodging on evenly spaced lines and markers. The better half is kept."""
    dataset, panel, _ = load(mirror, "soynam/eight-families/lodging")
    rows = np.flatnonzero(dataset.genotyped(panel))
    trait, dataset = _trait("soynam", "lodging"), replace(dataset, share=0.5)
    whole = _whole(dataset, panel, rows[_spaced(len(rows), lines)], trait, SOYBEAN_MARKERS)
    if not plots:
        return _split("SoyNAM lodging", replace(whole, plots=None), 10)
    assert whole.plots is not None
    largest = np.argsort(-np.bincount(whole.plots.trial.codes), kind="stable")[:ENVIRONMENTS]
    used = np.isin(whole.plots.trial.codes, largest)
    whole = replace(whole, plots=whole.plots.take(used))
    return _split(f"SoyNAM lodging, {used.sum():,} plots in {ENVIRONMENTS} environments", whole, 10)


def soynam_plots(mirror: Path) -> tuple[str, pd.DataFrame]:
    records = read_phenotypes(msgspec.convert(in_mirror(mirror, "soynam") | {"sets": {}}, PhenotypeSource)).records
    return f"All {len(records):,} lodging plots of SoyNAM", records


def augmented_plots(folder: Path) -> tuple[str, pd.DataFrame]:
    simulate_augmented(lines=2630, markers=100, years=4).plots.to_csv(folder / "trial.csv", index=False)
    design = {"line": "line", "environment": ["location", "year"], "block": "block"}
    spec = design | {"file": str(folder / "trial.csv"), "checks": {"column": "entry", "value": "check"}}
    source = {"phenotypes": spec, "traits": {"IT": {"better": "low"}}, "adjust": "augmented"}
    records = read_phenotypes(msgspec.convert(source, PhenotypeSource)).records
    return f"A simulated augmented trial of {len(records):,} plots", records


def _trait(study: str, name: str) -> Trait:
    config = yaml.safe_load((ROOT / "config" / f"{study}.yaml").read_text())
    return msgspec.convert(config["studies"][study]["traits"][name], Trait)


def _spaced(size: int, count: int) -> Integers:
    return np.unique(np.linspace(0, size - 1, count).round().astype(int))


def _whole(dataset: Dataset, panel: Panel, rows: Integers, trait: Trait, markers: int) -> Training:
    """On a panel of these lines alone, and without the weights that the peers would not use."""
    whole = dataset.training(panel, np.isin(np.arange(len(dataset.names)), rows), trait, SEED)
    codes = np.ascontiguousarray(whole.lines.codes[:, _spaced(len(panel.centre), markers)])
    return replace(whole, lines=Panel.from_codes(whole.lines.names, codes).lines(), deregressed=None, weights=None)


def _split(title: str, whole: Training, every: int) -> Case:
    panel, rows = whole.lines.panel, np.arange(len(whole.values))
    for kind in KERNELS:  # a study forms each once, for all its fits
        panel.kernel(kind)
    training, test = whole.take(rows[rows % every > 0]), whole.take(rows[::every])
    title += f": {len(training.values):,} lines × {len(panel.centre):,} markers predict {len(test.values)} lines"
    return Case(title, training, test)
