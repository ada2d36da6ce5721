"""How large a step's work is, from its input files. A file that is not made yet counts for nothing."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

# How many times larger a file is once unpacked. A .bed file holds four calls in a byte.
EXPANSION = {".gz": 5, ".bed": 4} | dict.fromkeys((".bgz", ".bcf", ".rdata", ".rda", ".rds", ".xlsx"), 15)
VCF_EXPANSION = 15


class Size(NamedTuple):
    """What a step's time and memory depend on."""

    tables: float = 0  # megabytes of text, unpacked
    arrays: float = 0  # megabytes of .npz files
    largest: float = 0  # megabytes of the largest of all these
    lines: int = 0  # that models learn from
    markers: int = 0
    genotyped: int = 0  # lines with markers, candidates included
    plots: int = 0  # of one trait
    traits: int = 1
    repeats: int = 1


def measure(files: Iterable[str], wildcards: Mapping[str, str]) -> Size:
    """The size of the step with these inputs."""
    known = [(Path(file), Path(file).stat()) for file in files if Path(file).is_file()]
    megabytes = {path: status.st_size / 1e6 * _expansion(path) for path, status in known if path.suffix != ".npy"}
    shapes = {path: _shape(path, status.st_mtime_ns) for path, status in known if path.name in _COUNTED}
    calls = [shape for path, shape in shapes.items() if path.parent.name == "calls"]
    panels = [shape for path, shape in shapes.items() if path.name == "codes.npy" and path.parent.name != "calls"]
    datasets = [shape for path, shape in shapes.items() if path.name != "codes.npy"]
    genotyped = sum(lines for lines, _ in calls)
    bounds = [sum(lines for lines, _ in shapes) for shapes in (calls, panels, datasets) if shapes]
    return Size(
        tables=sum(size for path, size in megabytes.items() if path.suffix != ".npz"),
        arrays=sum(size for path, size in megabytes.items() if path.suffix == ".npz"),
        largest=max(megabytes.values(), default=0),
        lines=min(bounds, default=0),
        markers=max((markers for _, markers in panels or calls), default=0),
        genotyped=genotyped,
        plots=sum(plots for _, plots in datasets),
        traits=max(1, sum(path.name == "trait_data.npz" for path in megabytes)),
        repeats=int(wildcards.get("last", 1)) - int(wildcards.get("first", 1)) + 1,
    )


_COUNTED = ("codes.npy", "dataset.npz", "years.npz")


def _expansion(path: Path) -> float:
    return VCF_EXPANSION if path.name.lower().endswith(".vcf.gz") else EXPANSION.get(path.suffix.lower(), 1)


@cache
def _shape(path: Path, written: int) -> tuple[int, int]:
    """Lines and markers of an array of calls; lines and plots of a dataset. Each version of a file is opened once."""
    try:
        if path.suffix == ".npy":
            lines, markers = np.load(path, mmap_mode="r").shape
            return lines, markers
        with np.load(path) as arrays:  # years.npz holds several datasets
            lines = max((int(arrays[name].sum()) for name in arrays if name.endswith("trains")), default=0)
            return lines, max((len(arrays[name]) for name in arrays if name.endswith("plot_score")), default=0)
    except (ValueError, EOFError, BadZipFile):  # half a file, of a step that is about to be repeated
        return 0, 0
