"""The studies of the whole runs. Each function writes `config.yaml`, and any simulated files, into the current folder.

A study with a SIMULATED file says `simulated: true`: every output is labelled, and no published figure is judged by it.
"""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata
import yaml
from datasets import in_mirror

from threshline.arrays import Array, Floats
from threshline.simulate.trials import simulate_blocks, write_paper_shaped
from timing import ROOT

PARENTS, CROSSES = 80, 150
CHROMOSOMES, CROSSOVERS = 21, 1.5  # of wheat; for each chromosome
WRONG_CALLS = 0.02  # as imputation leaves them; without any, neighbouring markers would be identical
MAJOR_GENES, MINOR_GENES = 4, 200  # each group explains half of the genetic variance
HERITABILITY = 0.65  # gives a cross-validated r near the paper's, so that the solvers have as much to find


def write_small(mirror: str) -> None:
    """Simulated means of 300 lines with 2,000 markers."""
    trial = simulate_blocks(lines=300, markers=2000)
    trial.plots.query("entry == 'line'").groupby("line")["score"].mean().to_csv("means.csv")
    trial.markers.to_csv("markers.csv", index=False, float_format="%g")
    study = {"phenotypes": {"file": "means.csv", "line": "line"}, "genotypes": {"file": "markers.csv"}}
    study |= {"traits": {"score": {"better": "low"}}, "models": ["rrblup"], "validation": {"repeats": 1}}
    Path("config.yaml").write_text(yaml.safe_dump({"studies": {"small": study | {"simulated": True}}}))


def write_nust(mirror: str) -> None:
    source = in_mirror(Path(mirror), "soy-nust")
    study = {key: source[key] for key in ("phenotypes", "genotypes")}
    study["traits"] = {"chlorosis": source["traits"]["chlorosis"]}
    Path("config.yaml").write_text(yaml.safe_dump({"studies": {"nust": study}}))


def write_wheat(mirror: str) -> None:
    """The breeding lines' markers are simulated, as inbred progeny of the panel's real lines."""
    panel = _read_table(Path(mirror, "wheat/Yr_RVC_Numeric_DP.RData")).set_index("taxa")
    values = _read_table(Path(mirror, "wheat/Yr_RVC_Pheno_BL.RData")).query("Population == 'Breeding Lines'")
    ranks = values.groupby(["Location", "Year"], observed=True)[["IT", "SEV"]].rank(pct=True).mean(axis=1)
    by_disease = ranks.groupby(values["Genotype"].astype(str)).mean().sort_values(kind="stable").index

    rng = np.random.default_rng(0)
    dosages = _progeny(panel.to_numpy(np.uint8), len(by_disease), rng)
    dosages = dosages[np.argsort(_liability(dosages, rng))]  # the most susceptible gets the sickest line's name
    markers = pd.DataFrame(dosages.astype(float), columns=panel.columns.tolist())
    markers.insert(0, "taxa", by_disease.to_numpy(object))
    file = Path("simulated_markers.RData").absolute()
    rdata.write_rda(file, {"markers": markers}, compression=None)

    config, real = _published("wheat"), "wheat/Yr_RVC_Numeric_BL.RData"
    del config["studies"]["wheat"]["downloads"][real]
    Path("config.yaml").write_text(yaml.safe_dump(config, sort_keys=False).replace(real, str(file)))


def write_soybean(mirror: str) -> None:
    """All three files are simulated."""
    write_paper_shaped(".")
    config = _published("soybean")
    del config["studies"]["soybean"]["downloads"]
    text = yaml.safe_dump(config, sort_keys=False)
    for real, simulated in {"S8": "checks", "S9": "plots", "S10": "lines"}.items():
        text = text.replace(f"soybean/{real}.csv", f"{simulated}.csv")
    Path("config.yaml").write_text(text)


def _published(study: str) -> dict[str, Any]:
    config = yaml.safe_load((ROOT / "config" / f"{study}.yaml").read_text())
    config["studies"][study]["simulated"] = True
    return config


def _read_table(path: Path) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):  # of R's classes that have no counterpart
        (table,) = rdata.read_rda(path).values()
    return table


def _progeny(panel: Array, lines: int, rng: np.random.Generator) -> Array:
    """Families of unequal sizes, whose parents are unequally popular."""
    markers, parents = panel.shape[1], panel[rng.choice(len(panel), PARENTS, replace=False)]
    popularity = rng.dirichlet(np.ones(PARENTS))
    crosses = np.array([rng.choice(PARENTS, 2, replace=False, p=popularity) for _ in range(CROSSES)])
    crossover = np.full(markers, CHROMOSOMES * CROSSOVERS / markers)
    crossover[:: markers // CHROMOSOMES] = 0.5
    dosages = np.empty((lines, markers), dtype=np.uint8)
    for line, (first, second) in enumerate(rng.choice(crosses, lines, p=rng.dirichlet(np.full(CROSSES, 2)))):
        inherited = np.where(np.logical_xor.accumulate(rng.random(markers) < crossover), *parents[[first, second]])
        dosages[line] = np.where(rng.random(markers) < WRONG_CALLS, panel[rng.integers(len(panel))], inherited)
    return dosages


def _liability(dosages: Array, rng: np.random.Generator) -> Floats:
    """A few major genes, many minor ones, and noise."""
    common = np.flatnonzero(np.abs(dosages.mean(axis=0) - 1) < 0.7)
    parts = (dosages[:, rng.choice(common, genes)] @ rng.normal(size=genes) for genes in (MAJOR_GENES, MINOR_GENES))
    genetic = sum(part / part.std() for part in parts) * np.sqrt(HERITABILITY / 2)
    return genetic + rng.normal(0, np.sqrt(1 - HERITABILITY), len(dosages))
