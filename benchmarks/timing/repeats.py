"""The wheat study's ten repeats, from what each job used for one."""

import json
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

from threshline.plan.usage import FOLDER

Job = dict[str, Any]  # as plan/usage.py records it

ALL = 10
SMALLEST = "bl-lind-2017"
GROWING = ("score_fits", "gather_table")  # the steps that read every prediction


def jobs(folder: Path) -> list[Job]:
    return [json.loads(file.read_text()) for file in (folder / FOLDER).iterdir()]


def extrapolate(once: list[Job], smallest: list[Job], total: float) -> list[dict[str, Any]]:
    """CPU seconds for each model, and for the rest of a run of one repeat that took `total`.

    `smallest` are the jobs of one set with all its repeats. A job costs a start, and the same again for each repeat.
    """
    rows = []
    for model, own in _by_model(once).items():
        short, long = (mean(job["seconds"] for job in _of_smallest(jobs, model)) for jobs in (once, smallest))
        start = max(0.0, (ALL * short - long) / (ALL - 1))
        further = sum(max(0.0, job["seconds"] - start) for job in own if job["wildcards"]["scheme"] == "cv")
        rows.append(_row(model, own, further) | {"start": start})
    steps = [job for job in once if job["rule"] != "fit_model"]
    rows.append(_row("other steps", steps, sum(job["seconds"] for job in steps if job["rule"] in GROWING)))
    rest = total - sum(row["once"] for row in rows)
    return [*rows, {"name": "Snakemake and imports", "once": rest, "ten": rest}]


def _by_model(jobs: list[Job]) -> dict[str, list[Job]]:
    found = defaultdict(list)
    for job in jobs:
        if job["rule"] == "fit_model":
            found[job["wildcards"]["model"]].append(job)
    return found


def _of_smallest(jobs: list[Job], model: str) -> list[Job]:
    return [job for job in _by_model(jobs)[model] if job["wildcards"]["sets"] == SMALLEST]


def _row(name: str, jobs: list[Job], per_repeat: float) -> dict[str, Any]:
    once, peak = sum(job["seconds"] for job in jobs), 2**20 * max(job["megabytes"] for job in jobs)
    return {"name": name, "jobs": len(jobs), "once": once, "ten": once + (ALL - 1) * per_repeat, "peak": peak}
