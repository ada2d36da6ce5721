"""Annotated heat maps with a row for each set and a column for each model: legible with dozens of sets."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from threshline.report.figures import style
from threshline.report.figures.results import Results
from threshline.report.labels import SCHEME_LABELS, label

_LINE, _PADDING = 0.135, 0.065  # inches, of a row
_LONGEST_LINE = 22  # letters of a row's label
# The palest shade is plainly blue, so that the worst cell is not taken for an empty one.
SHADES = ListedColormap(colormaps["Blues"](np.linspace(0.25, 0.95, 128))).with_extremes(bad=style.MISSING)
_FURTHER_R = {"score_r": "", "r_within_families": ", within families", "r_new_lines": ", new lines only"}


def _heat_map(axes: Axes, cells: pd.DataFrame, models: list[str], metric: str) -> None:
    """Draw `cells`, which has the columns row (its label), section, model, estimate and group, in the rows' order."""
    if cells["estimate"].isna().all():
        style.explain_absence(axes, "Undefined for every set and model.")
        axes.set_axis_off()
        return
    rows = cells.drop_duplicates("row")
    table = cells.set_index(["row", "model"])
    values, letters = (
        table[column].unstack().reindex(index=rows["row"], columns=models) for column in ("estimate", "group")
    )
    values, letters = values.to_numpy(dtype=float), letters.fillna("NA").replace("NA", "").to_numpy()
    sign = -1 if metric == "rmse" else 1
    mesh = axes.pcolormesh(values, cmap=SHADES if sign > 0 else SHADES.reversed(), edgecolor="white", linewidth=0.4)
    dark = mesh.to_rgba(values)[..., :3] @ [0.3, 0.59, 0.11] < 0.52
    best = np.fmax.reduce(sign * values, axis=1)
    decimals = 2 if np.nanmax(np.abs(values)) < 10 else 1
    for (row, column), value in np.ndenumerate(values):
        group = letters[row, column]
        text = "NA" if np.isnan(value) else f"{value:z.{decimals}f} {_span(group)}".replace("-", "−").strip()
        axes.text(
            column + 0.5,
            row + 0.54,
            text,
            ha="center",
            va="center",
            color="white" if dark[row, column] else "black",
            fontweight="bold" if sign * value == best[row] and len(models) > 1 else "normal",
            in_layout=False,
        )
    for row in np.flatnonzero(rows["section"].ne(rows["section"].shift()))[1:]:
        axes.axhline(row, color=style.INK, linewidth=0.7)
    names = [textwrap.fill(label(model), 9, break_long_words=False, break_on_hyphens=False) for model in models]
    axes.set_xticks(np.arange(len(models)) + 0.5, names)
    axes.set_yticks(np.arange(len(rows)) + 0.5, [_row_label(row) for row in rows["row"]])
    axes.set_ylim(len(rows), 0)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.set_frame_on(False)


def _row_label(row: str) -> str:
    """In short lines, so that the cells keep most of the width."""
    words = [style.shorten(word, _LONGEST_LINE + 6) for word in row.split()]
    return textwrap.fill(" ".join(words), _LONGEST_LINE, break_long_words=False, break_on_hyphens=False)


def _span(letters: str) -> str:
    """`abcd` as `a–d`, so that it fits a cell."""
    unbroken = len(letters) > 3 and ord(letters[-1]) - ord(letters[0]) == len(letters) - 1
    return f"{letters[0]}–{letters[-1]}" if unbroken else letters


def heat_maps(parts: dict[str, pd.DataFrame], models: list[str], metric: str) -> Figure:
    """One heat map for each trait."""
    labels = [_row_label(row).splitlines() for cells in parts.values() for row in cells["row"].unique()]
    row = _PADDING + _LINE * max(map(len, labels), default=1)
    heights = [cells["row"].nunique() * row if cells["estimate"].notna().any() else 0.8 for cells in parts.values()]
    longest = max((len(line) for lines in labels for line in lines), default=0)
    width = max(0.15 + 0.066 * longest + 0.66 * len(models), style.COLUMN)
    figure = style.page(sum(heights) + (0.7 if len(parts) > 1 else 0.45) * len(parts), width)
    panels = figure.subplots(len(parts), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (trait, cells) in zip(panels, parts.items(), strict=True):
        _heat_map(axes, cells, models, metric)
        if len(parts) > 1:
            axes.set_title(trait, pad=28, fontweight="bold")
    return figure


def sets_label(results: Results, training_set: str, name: str) -> str:
    """A row's label: the set, and what predicted it if that is not the set itself."""
    if training_set == name:
        return name
    if training_set in results.study.sets:
        return f"{training_set} → {name}"
    year = training_set.removeprefix("before-")  # a set's earlier years predict a later one
    return f"before {year} → {year}" + (f" in {name}" if len(results.study.sets) > 1 else "")


def scheme_grid(results: Results) -> Figure:
    """Each model's correlation under each validation scheme."""
    summary = results.read("summary.tsv").dropna(subset="mean")
    summary = results.in_order(summary[summary["metric"].isin(_FURTHER_R)], "training_set")
    summary = summary.sort_values(["scheme", "metric"], ascending=[True, False], kind="stable")
    named = summary["set"].nunique() > 1
    labels = [
        SCHEME_LABELS[row.scheme].capitalize()
        + _FURTHER_R[row.metric]
        + (f": {sets_label(results, row.training_set, row.set)}" if named or row.scheme == "forward" else "")
        for row in summary.itertuples()
    ]
    cells = summary.assign(row=labels, section=summary["scheme"], estimate=summary["mean"], group="")
    return heat_maps({"": cells}, results.models, "score_r")
