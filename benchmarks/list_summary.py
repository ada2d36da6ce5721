"""Print the tables of docs/methods/list-model.md from the stored results of the list's benchmarks.

python benchmarks/list_summary.py
"""

from pathlib import Path

import numpy as np
import pandas as pd
from list_data import HALVES

RESULTS = Path(__file__).parent / "results"
HALF = {series: half for half, own in HALVES.items() for series in own}


def show(title: str, table: pd.DataFrame) -> None:
    table = table.reset_index()
    print(f"\n{title}\n\n| {' | '.join(map(str, table))} |\n|{'---|' * table.shape[1]}")
    for row in table.itertuples(index=False):
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|")


def compare(design: str, rows: pd.DataFrame) -> None:
    """Each trait's mean r, each half's, and the peers that lead the joint model by two paired standard errors."""
    splits = rows.pivot_table("r", ["half", "series", "trait", "split"], "method")
    by_trait = splits.groupby(["half", "series", "trait"]).mean()
    leads = splits.drop(columns="joint").sub(splits["joint"], axis=0).groupby(["half", "series", "trait"])
    ahead = leads.mean() > 2 * leads.sem()
    show(design, by_trait.assign(ahead=[" ".join(ahead.columns[own]) for own in ahead.to_numpy()]))
    show(f"{design}, means", by_trait.groupby("half").mean())


def plots_to_match(rows: pd.DataFrame) -> pd.DataFrame:
    """The plots of each line at which the field values reach the joint model's r with two, by interpolation."""
    mean = rows.pivot_table("r", "series", ["method", "design"])
    plots = [int(design.removeprefix("ladder-")) for design in mean["field"]]
    needed = [np.interp(own["joint"].item(), own["field"], plots, right=np.inf) for _, own in mean.iterrows()]
    return mean["field"].assign(joint=mean["joint"]["ladder-2"], plots=needed)


if __name__ == "__main__":
    accuracy = pd.read_csv(RESULTS / "list_accuracy.tsv", sep="\t")
    accuracy["half"], ladder = accuracy["series"].map(HALF), accuracy["design"].str.startswith("ladder")
    for name, own in accuracy[~ladder].groupby("design"):
        compare(str(name), own)
    show("plots to match", plots_to_match(accuracy[ladder]))
    means = pd.read_csv(RESULTS / "list_means.tsv", sep="\t").drop(columns="fold")
    show("untested lines", by_data := means.groupby(["half", "data"]).mean())
    show("untested lines, means", by_data.groupby("half").mean())
