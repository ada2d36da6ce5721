"""The sheets of selection.xlsx: the lists, then the trials behind them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from threshline.data.workbook import Sheet
from threshline.selection.line_facts import FACTS


def list_sheets(selection: pd.DataFrame, overall: pd.DataFrame | None) -> list[Sheet]:
    sheets = [] if overall is None else [Sheet("All traits", _facts_after_decision(overall))]
    by_trait = _facts_after_decision(selection).groupby("trait", sort=False)
    return sheets + [Sheet(str(trait), rows) for trait, rows in by_trait]


def by_trial_sheets(selection: pd.DataFrame, observed: pd.DataFrame, title: str) -> list[Sheet]:
    """For each trait, the lines that were grown in the order of its list, with a column for each trial.

    `observed` has a `value` for each set, trait, line and environment.
    """
    sheets = []
    for trait, values in observed.groupby("trait", sort=False):
        grown = values[["set", "trait", "line"]].drop_duplicates()
        lines = selection.merge(grown)[["set", "line", "check", "rank", "decision", "predicted"]]
        cells = lines[["set", "line"]].assign(row=np.arange(len(lines))).merge(values)
        sheets.append(Sheet(f"{trait} {title}", lines, cells.rename(columns={"environment": "column"})))
    return sheets


def plot_means(plots: pd.DataFrame) -> pd.DataFrame:
    """Each line's plain mean in each trial, for the field models that give no value there."""
    return plots.groupby(["set", "trait", "line", "environment"], sort=False)["value"].mean().reset_index()


def marked(sheets: list[Sheet], simulated: bool) -> list[Sheet]:
    return [replace(sheet, name=f"Simulated {sheet.name}") if simulated else sheet for sheet in sheets]


def _facts_after_decision(table: pd.DataFrame) -> pd.DataFrame:
    facts = [name for name in FACTS if name in table]
    others = [name for name in table.columns if name not in facts]
    place = others.index("decision") + 1
    return table[[*others[:place], *facts, *others[place:]]]
