"""The tables of docs/evidence/speed.md, from the stored figures."""

import re
from itertools import groupby
from pathlib import Path

from threshline.models.registry import MODELS
from timing import ROOT, models
from timing.comparisons import COMPARISONS
from timing.page import Row, duration, figure, gigabytes, stored, table
from timing.runs import RUNS

PAGE = "docs/evidence/speed.md"
METRICS = {"values": "r", "classes": "class accuracy", "decisions": "AUC"}
BUSY = 0.1  # cores taken by other programs, above which a run is marked
PROGRAMME = {
    "3000x10000-plots-1/run": "a programme: 3,000 lines × 10,000 markers, 15,000 plots, defaults (simulated)",
    "30000x10000-plots-1/run": "the same with 30,000 lines and 150,000 plots",
    "30000x10000-plots-1/predict": "`predict` from it, for 10,000 new lines in a VCF",
}


def publish(into: Path) -> None:
    """Replace what stands between each table's two comments."""
    parts = ("runs", "programme", "wheat", "fits", "models")
    rows = {part: {row["name"]: row for row in stored(into, part)} for part in parts}
    machines = dict.fromkeys(row["machine"] for own in rows.values() for row in own.values())
    tables = {
        "runs": _runs(rows["runs"] | rows["programme"]),
        "machine": f"Measured on {'; '.join(machines)}.",
        "wheat": _wheat(rows["wheat"]),
        "fits": _fits(rows["fits"]),
        "models": _models(rows["models"]),
    }
    text = (ROOT / PAGE).read_text(encoding="utf-8")
    text = re.sub(r"(?s)(<!-- (\w+) -->).*?(<!-- end of \2 -->)", lambda m: f"{m[1]}\n\n{tables[m[2]]}\n\n{m[3]}", text)
    (into / PAGE).parent.mkdir(parents=True, exist_ok=True)
    (into / PAGE).write_text(text, encoding="utf-8")


def _runs(rows: dict[str, Row]) -> str:
    titles = [(name, run.title) for name, run in RUNS.items()]
    titles[2:2] = PROGRAMME.items()
    cells = []
    for name, title in titles:
        if row := rows.get(name):
            wall, cpu, peak, others = (float(row[key]) for key in ("wall", "cpu", "peak", "others"))
            busy = ", on a busy machine" if others > BUSY * wall else ""
            cells.append([title, duration(wall) + busy, duration(cpu), gigabytes(peak)])
            if row.get("cpu_of_ten"):
                times = (duration(float(row[f"{kind}_of_ten"])) for kind in ("wall", "cpu"))
                cells.append(["the same with ten repeats, [extrapolated](#the-wheat-study)", *times, ""])
    return table(["run", "time on two cores", "CPU time", "largest process"], cells)


def _wheat(rows: dict[str, Row]) -> str:
    order = [name for name in MODELS if name in rows] + [name for name in rows if name not in MODELS]
    cells = (
        [
            f"`{name}`" if name in MODELS else name,
            f"{int(rows[name]['jobs']):,}" if rows[name]["jobs"] else "",
            *(duration(float(rows[name][key])) if rows[name][key] else "" for key in ("start", "once", "ten")),
            gigabytes(float(rows[name]["peak"])) if rows[name]["peak"] else "",
        ]
        for name in order
    )
    return table(["", "jobs", "a job's start", "one repeat", "ten, extrapolated", "largest job"], cells)


def _fits(rows: dict[str, Row]) -> str:
    measured = [comparison for comparison in COMPARISONS if comparison.name in rows]
    cells = []
    for data, comparisons in groupby(measured, lambda comparison: rows[comparison.name]["data"]):
        cells.append([f"**{data}**", *[""] * 5])
        for own in comparisons:
            row = rows[own.name]
            ours, theirs = float(row["our_seconds"]), float(row["their_seconds"])
            scaled = f", {row['their_note']}" if row.get("their_note") else ""
            times = [duration(ours), duration(theirs), figure(theirs / ours)]
            cells.append([f"`{own.model}`", own.label + scaled, *times, _quality(own.model, row)])
    return table(["model", "peer", "our time", "peer's", "ratio", "result: ours / peer's"], cells)


def _quality(model: str, row: Row) -> str:
    metric, digits = (METRICS[MODELS[model].kind], ".2f") if model in MODELS else ("line variance", ".4g")
    shown = {"accuracy": (metric, digits), "mc_error": ("Monte Carlo error", ".4f")}
    return "; ".join(
        f"{label} {float(row[f'our_{key}']):{form}} / {float(row[f'their_{key}']):{form}}"
        for key, (label, form) in shown.items()
        if row.get(f"their_{key}")
    )


def _models(rows: dict[str, Row]) -> str:
    found = {name: [rows.get(f"{name}/{lines}") for lines in models.SIZES] for name in models.TIMED}
    cells = (
        [f"`{name}`", *(f"{duration(float(row['cpu']))}, {gigabytes(float(row['peak']))}" for row in own)]
        for name, own in found.items()
        if all(own)
    )
    return table(["model", *(f"{lines:,} lines" for lines in models.SIZES)], cells)
