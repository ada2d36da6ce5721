"""Compare what a run would ask of a cluster with what its steps used, and fit the requests to that use.

Every run on Linux records each step's CPU time and peak memory. Without a FOLDER, this compares the stored runs.
"""

import argparse
import json
import re
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from timing import ROOT
from timing.every_model import fit_every_model
from timing.step_costs import fit_costs, size_of

from threshline.plan import costs, resources, usage
from threshline.plan.groups import DEFAULT_LIMIT, Kind, Packing, Step
from threshline.plan.sizes import Size, measure

STORED = ROOT / "benchmarks" / "results" / "cluster_use.tsv"
# What a cluster job uses beside its steps, as seen on a one-node SLURM: two Snakemake processes, and `srun`.
START_SECONDS, SECONDS_A_STEP, NODE_MEGABYTES = 5, 0.1, 290
SCALES = {"lines": 500, "tables": 20, "arrays": 20}  # sizes well below these count as alike


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER", help="a run's working directory")
    parser.add_argument("--name", help="of the run, in place of its folder's; it replaces a stored run of that name")
    parser.add_argument("--every-model", nargs=2, type=int, metavar=("LINES", "MARKERS"), help="first make such a run")
    parser.add_argument("--store", action="store_true", help="keep these runs as checks, which no fit will use")
    parser.add_argument("--fit", action="store_true", help="keep these runs for calibrating; rewrite plan/costs.tsv")
    options = parser.parse_args()
    if options.every_model:
        fit_every_model(options.folders[0], *options.every_model)
    runs = [collect(folder).assign(run=options.name or folder.resolve().name) for folder in options.folders]
    used = pd.read_csv(STORED, sep="\t", keep_default_na=False)
    if runs:
        new = pd.concat(runs).assign(calibrates=False)
        print(summary(new))
        used = pd.concat([used[~used["run"].isin(new["run"])], new.assign(calibrates=options.fit)])
    if options.store or options.fit:
        used.to_csv(STORED, sep="\t", index=False)
    if options.fit:
        fit_costs(used[used["calibrates"]]).to_csv(costs.TABLE, sep="\t", index=False, float_format="%.3g")
        costs.stored_coefficients.cache_clear()
    if options.fit or not runs:
        print(summary(used))


def collect(folder: Path) -> pd.DataFrame:
    """A row for the steps of one rule, model and scheme and about one size, with their mean time and highest peak."""
    rows, local = [], _local_rules()
    with chdir(folder):
        for record in (json.loads(path.read_text()) for path in Path(usage.FOLDER).iterdir()):
            rule, wildcards = record["rule"], record["wildcards"]
            if rule not in local and all(Path(file).exists() for file in record["inputs"]):
                size = measure(record["inputs"], wildcards, record["settings"])
                labels = {"rule": rule, "model": wildcards.get("model", ""), "scheme": Kind.of(rule, wildcards).scheme}
                labels["step"] = costs.step_name(rule, labels["model"], size)
                rows.append(labels | size._asdict() | {key: record[key] for key in costs.Use._fields})
    table = pd.DataFrame(rows)
    exact = ["rule", "model", "scheme", "step", "markers", "traits", "repeats", "recommended"]
    about = [(4 * np.log2(1 + table[key] / unit)).round().to_numpy() for key, unit in SCALES.items()]
    figures = {key: (key, "mean") for key in (*Size._fields, "seconds") if key not in exact}
    found = table.groupby([*exact, *about]).agg(**figures, megabytes=("megabytes", "max"), count=("seconds", "size"))
    found = found.reset_index(exact).reset_index(drop=True).round(2)
    return found.astype(dict.fromkeys(["lines", "genotyped", "plots", "megabytes"], int))


def cluster_jobs(used: pd.DataFrame) -> Iterator[dict[str, object]]:
    """The measured steps, packed as on a cluster with the default limit."""
    packing, kinds = Packing(DEFAULT_LIMIT, {}), {}
    for row in used.itertuples():
        expected = costs.expected_use(row.step, size_of(row))
        wildcards = {"study": row.run, "scheme": row.scheme, "model": row.model}
        steps = kinds.setdefault(Kind.of(row.rule, wildcards | ({"first": "1"} if row.rule == "fit_model" else {})), {})
        seconds = resources.seconds(expected)
        for _ in range(row.count):
            steps[Step(f"{row.lines:06} {row.model} {len(steps)}", seconds, resources.minutes(seconds))] = row, expected
    for kind, steps in kinds.items():
        for group in packing.pack(kind, steps):
            rows, expected = zip(*map(steps.get, group), strict=True)
            yield {
                "calibrates": rows[0].calibrates,
                "run": kind.study,
                "rule": kind.rule,
                "minutes asked": packing.minutes(group),
                "minutes without floor": (resources.NODE.seconds + sum(step.seconds for step in group)) / 60,
                "minutes used": (START_SECONDS + sum(row.seconds + SECONDS_A_STEP for row in rows)) / 60,
                "MB asked": max(map(resources.megabytes, expected)),
                "MB used": NODE_MEGABYTES + max(row.megabytes for row in rows),
            }


def summary(used: pd.DataFrame) -> str:
    """By run, the range of request / use. Short jobs all ask for the floor, so their time is also shown without it."""
    jobs = pd.DataFrame(cluster_jobs(used))
    time, memory = (jobs[f"{unit} asked"] / jobs[f"{unit} used"] for unit in ("minutes", "MB"))
    above_floor = jobs["minutes asked"] > resources.LEAST_MINUTES
    ratios = {
        "memory": memory,
        "time, above the floor": time.where(above_floor),
        "time without it, from 30 s": (jobs["minutes without floor"] / jobs["minutes used"]).where(
            jobs["minutes used"] >= 0.5
        ),
    }
    runs = [jobs["calibrates"], jobs["run"]]
    table = jobs.groupby(runs).agg(jobs=("rule", "size"), minutes=("minutes asked", "max"), MB=("MB asked", "max"))
    table["longest use"] = jobs["minutes used"].groupby(runs).max().round(1)
    for name, ratio in ratios.items():
        table[name] = ratio.groupby(runs).agg(
            lambda own: f"{own.min():.1f} to {own.max():.1f}" * int(own.notna().any())
        )
    faulty = jobs[(time < 1) | ((time > 3) & above_floor) | ~memory.between(1, 3)]
    return table.to_string() + f"\nBelow the use, or over three times it:\n{faulty.round(1).to_string()}" * bool(
        len(faulty)
    )


def _local_rules() -> set[str]:
    text = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "workflow" / "rules").glob("*.smk"))
    rules = re.split(r"^(?:rule|checkpoint) ", text, flags=re.MULTILINE)
    return {rule.partition(":")[0] for rule in rules if "localrule: True" in rule}


if __name__ == "__main__":
    main()
