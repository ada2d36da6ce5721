"""The sheets of selection.xlsx: the lists, then the trials behind them, under the report's headings."""

from dataclasses import replace

import numpy as np
import pandas as pd

from threshline.data.workbook import Sheet
from threshline.selection.line_facts import FACTS
from threshline.selection.wording import heading

# What a reader wants first. A column of one trait, such as `predicted:rust`, stands where `predicted` does.
FIRST = ["line", "rank", "decision", "index", "index_se", "predicted", "se", "p_keep", *FACTS, "reason", "note"]


def list_sheets(selection: pd.DataFrame, overall: pd.DataFrame | None) -> list[Sheet]:
    sheets = [] if overall is None else [_of_lines("All traits", overall)]
    return sheets + [_of_lines(str(trait), rows) for trait, rows in selection.groupby("trait", sort=False)]


def trial_sheet(trials: pd.DataFrame) -> Sheet:
    return Sheet("Trials", trials.rename(columns=heading))


def by_trial_sheets(selection: pd.DataFrame, observed: pd.DataFrame, title: str) -> list[Sheet]:
    """For each trait, the lines that were grown in the order of its list, with a column for each trial.

    `observed` has a `value` for each set, trait, line and environment.
    """
    sheets = []
    for trait, values in observed.groupby("trait", sort=False):
        grown = values[["set", "trait", "line"]].drop_duplicates()
        lines = selection.merge(grown)[["set", "line", "check", "rank", "decision", "predicted"]]
        cells = lines[["set", "line"]].assign(row=np.arange(len(lines))).merge(values)
        sheets.append(
            replace(_of_lines(f"{trait} {title}", lines), cells=cells.rename(columns={"environment": "column"}))
        )
    return sheets


def plot_means(plots: pd.DataFrame) -> pd.DataFrame:
    """Each line's plain mean in each trial, for the field models that give no value there."""
    return plots.groupby(["set", "trait", "line", "environment"], sort=False)["value"].mean().reset_index()


def marked(sheets: list[Sheet], simulated: bool) -> list[Sheet]:
    return [replace(sheet, name=f"Simulated {sheet.name}") if simulated else sheet for sheet in sheets]


def _of_lines(name: str, table: pd.DataFrame) -> Sheet:
    """Sets and groups are ranked each by itself, so they lead where there are several."""
    leading = [own for own in ("set", "group") if own in table and table[own].nunique() > 1]
    places = {column: place for place, column in enumerate([*leading, *FIRST])}
    columns = sorted(table.columns, key=lambda column: places.get(column.partition(":")[0], len(places)))
    kept = (columns.index("decision"), "keep") if "decision" in columns else None
    return Sheet(name, table[columns].rename(columns=heading), frozen=len(leading) + 1, green=kept)
