"""The stored figures in benchmarks/results/, and how they are printed."""

import csv
import os
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import psutil

Row = dict[str, str]


def stored(into: Path, part: str) -> list[Row]:
    path = _figures(into, part)
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter="\t")) if path.exists() else []


def store(into: Path, part: str, measured: Mapping[str, object]) -> list[Row]:
    """Add a row to a part's stored figures, in place of one with the same first cell, and return them all."""
    path = _figures(into, part)
    new = {key: _text(value) for key, value in measured.items()} | {"machine": machine()}
    rows = list({next(iter(row.values())): row for row in [*stored(into, part), new]}.values())
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as stream:
        columns = list(dict.fromkeys(column for row in rows for column in row))
        writer = csv.DictWriter(stream, columns, delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return rows


def with_tables(text: str, tables: Mapping[str, str]) -> str:
    """A page with each table between the two comments that bear its name."""
    return re.sub(r"(?s)(<!-- (\w+) -->).*?(<!-- end of \2 -->)", lambda m: f"{m[1]}\n\n{tables[m[2]]}\n\n{m[3]}", text)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def figure(value: float) -> str:
    """Two or three significant digits, without an exponent."""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 99.5 else f"{value:.{3 if value >= 1 else 2}g}"


def duration(seconds: float) -> str:
    units = (("days", 86400), ("h", 3600), ("min", 60), ("s", 1))
    unit, size = next(((unit, size) for unit, size in units if seconds >= 2 * size), ("s", 1))
    return f"{figure(1000 * seconds)} ms" if seconds < 0.1 else f"{figure(seconds / size)} {unit}"


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.2f} GB"


def machine() -> str:
    described = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", described.read_text()) if described.exists() else None
    memory = psutil.virtual_memory().total / 1e9
    return (
        f"{name[1] if name else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def _figures(into: Path, part: str) -> Path:
    return into / "benchmarks" / "results" / f"speed_{part}.tsv"


def _text(value: object) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value)
