"""What the list is compared with: textbook GBLUP and bWGR's MRR3."""

import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from threshline.arrays import Floats
from threshline.data.observations import Observations
from threshline.field.design import TrialDesign
from threshline.markers.panel import Panel
from threshline.mixed.covariance import Kernel
from threshline.mixed.model import MixedModel, Term
from threshline.mixed.reml import fit_reml

HERE = Path(__file__).parent


def gblup(plots: Observations, panel: Panel) -> tuple[pd.Series, Floats]:
    """Each line's BLUP, and each plot's score without its block's effect. One trait.

    Trials are fixed. Replicates, blocks, an additive kernel and an independent line effect are random. Without a
    repeated line, the last is the residual.
    """
    design, names = TrialDesign(plots), np.union1d(plots.line.levels, panel.names)
    kernel, genotyped = np.zeros((len(names),) * 2), np.searchsorted(names, panel.names)
    kernel[np.ix_(genotyped, genotyped)] = panel.kernel("additive") / panel.kernel("additive").diagonal().mean()
    terms = [Term("markers", np.searchsorted(names, plots.line.labels), Kernel(kernel))]
    terms += [Term("line", design.line)] * (len(design.names) < len(plots))
    nested = [("replicate", design.replicate, design.trial), ("block", design.block, design.replicate)]
    blocks = [Term(name, codes) for name, codes, within in nested if within.max() < codes.max() < len(plots) - 1]
    fit = fit_reml(plots.value, MixedModel(terms + blocks, {"trial": design.trial}), tolerance=1e-3)
    merits = pd.Series(fit.effects("markers"), names)
    if "line" in fit.variances:
        merits[design.names] += fit.effects("line")
    return merits, plots.value - sum(fit.part(term.name) for term in blocks)


@cache
def _r_process(rscript: str) -> subprocess.Popen:
    """It ends when this process does, and with that its input."""
    return subprocess.Popen([rscript, HERE / "list_peers.R"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def mrr3(rscript: str, values: pd.DataFrame, markers: Floats) -> tuple[pd.Series, float]:
    """The mean of each line's predictions in all trials, each in its trial's standard deviations, and the CPU time."""
    with TemporaryDirectory() as folder:
        values.to_csv(Path(folder, "values.csv"), index=False, na_rep="NA")
        np.ascontiguousarray(markers, dtype=float).tofile(Path(folder, "markers.bin"))
        print(folder, file=_r_process(rscript).stdin, flush=True)
        seconds = float(_r_process(rscript).stdout.readline())
        predicted = pd.read_csv(Path(folder, "predicted.csv")).to_numpy() / values.std().to_numpy()
        return pd.Series(predicted.mean(axis=1), values.index), seconds


def mrr3_on_plots(rscript: str, plots: Observations, scores: Floats, panel: Panel) -> pd.Series:
    """It gets `scores` without GBLUP's block effects, and the markers' principal components, which is quicker."""
    table = pd.DataFrame({"line": plots.line.labels, "trial": plots.trial.labels, "value": scores})
    values = table.pivot_table("value", "line", "trial").reindex(panel.names)
    variances, vectors = np.linalg.eigh(panel.kernel("additive"))
    kept = variances > 1e-6 * variances.max()
    return mrr3(rscript, values.loc[:, values.std() > 0], vectors[:, kept] * np.sqrt(variances[kept]))[0]
