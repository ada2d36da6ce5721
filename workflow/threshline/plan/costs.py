"""The time and memory that a step is expected to use, as a sum of terms that grow with its size.

costs.tsv holds the coefficients of each rule and each model. benchmarks/cluster_requests.py fits them to measured runs.
"""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

from threshline.plan.sizes import Size

COEFFICIENTS = Path(__file__).with_name("costs.tsv")


class Use(NamedTuple):
    """CPU time, and peak memory."""

    seconds: float
    megabytes: float


def expected_use(rule: str, model: str | None, size: Size) -> Use:
    """A rule or a model that has not been measured counts as "other rule" or "other model"."""
    name, other = (model, "other model") if rule == "fit_model" else (rule, "other rule")
    table = _coefficients()
    totals = []
    for quantity in Use._fields:
        values = terms(size, quantity)
        coefficients = table.get((name, quantity)) or table[other, quantity]
        totals.append(sum(values[term] * coefficient for term, coefficient in coefficients.items()))
    return Use(*totals)


def terms(size: Size, quantity: str) -> dict[str, float]:
    """Lines and plots are in thousands, calls in millions. A fit's time comes again with each repeat."""
    lines = size.lines / 1000
    growing = {
        "repeat": 1,
        "tables": size.tables,
        "arrays": size.arrays,
        "largest": size.largest,
        "lines": lines,
        "lines^2": lines**2,
        "lines^3": lines**3,
        "calls": size.lines * size.markers / 1e6,
        "all calls": size.genotyped * size.markers / 1e6,
        "plots": size.plots / 1000,
    }
    times = size.repeats if quantity == "seconds" else 1
    return {"start": 1} | {term: times * value for term, value in growing.items()}


@cache
def _coefficients() -> dict[tuple[str | None, str], dict[str, float]]:
    table: dict[tuple[str | None, str], dict[str, float]] = {}
    for row in csv.DictReader(COEFFICIENTS.read_text(encoding="utf-8").splitlines(), delimiter="\t"):
        table.setdefault((row["step"], row["quantity"]), {})[row["term"]] = float(row["coefficient"])
    return table
