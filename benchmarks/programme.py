"""Simulate a breeding programme of any size, and time `init`, `check`, `run` and `predict` on it with defaults."""

import argparse
import csv
import os
import sys
from collections import defaultdict
from pathlib import Path

from timing import ROOT, WORK, page
from timing.process import THRESHLINE, call, measure

TRAITS = ("yield", "protein", "test_weight", "kernel_weight", "oil")
STEPS = ("init", "check", "run", "predict")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lines", type=int)
    parser.add_argument("--markers", type=int, default=10_000)
    parser.add_argument("--traits", type=int, default=1, choices=range(1, len(TRAITS) + 1))
    parser.add_argument("--means", action="store_true", help="give the study line means, and no plots")
    parser.add_argument("--data", type=Path, help="the simulated files, which are written if they are not there")
    parser.add_argument("--folder", type=Path, help="for the config and the results")
    parser.add_argument("--steps", nargs="*", default=STEPS, choices=STEPS)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--store", action="store_true", help="keep the figures in benchmarks/results/")
    options = parser.parse_args()
    name = f"{options.lines}x{options.markers}-{'means' if options.means else 'plots'}-{options.traits}"
    data = (options.data or WORK / "programme" / f"{options.lines}x{options.markers}").absolute()
    folder = (options.folder or data / name).absolute()
    os.environ["PYTHONPATH"] = str(ROOT / "workflow")

    if not (data / "README.txt").exists():
        data.mkdir(parents=True, exist_ok=True)
        if measure(call("simulated_programme", "write_programme", options.lines, options.markers), data).failed:
            sys.exit("The programme could not be simulated.")
    for step in options.steps:
        folder.mkdir(parents=True, exist_ok=True)
        row = {"name": f"{name}/{step}"} | _measure(step, _words(step, data, options), folder)
        if options.store:
            page.store(ROOT, "programme", row)


def _words(step: str, data: Path, options: argparse.Namespace) -> list[object]:
    if step == "init":
        phenotypes = data / f"simulated_{'means' if options.means else 'plots'}.csv"
        traits = [f"--trait={trait}:high" for trait in TRAITS[: options.traits]]
        return [phenotypes, data / "simulated_markers.bed", *traits]
    if step == "predict":
        return ["results/STUDY", data / "simulated_new.vcf", "--output", "new.xlsx", "--force"]
    return ["config.yaml", "--cores", options.cores]


def _measure(step: str, words: list[object], folder: Path) -> dict[str, float]:
    """Run one command, and print what it and each kind of job used."""
    jobs = folder / f"{step}_jobs.tsv"
    jobs.write_text("")
    if step == "predict":
        words[0] = next((folder / "results").glob("*/selection.tsv")).parent
    path = os.pathsep.join([os.environ["PYTHONPATH"], str(ROOT / "benchmarks/timing/job_usage")])
    usage = measure([*THRESHLINE, step, *words], folder, PYTHONPATH=path, JOB_USAGE=str(jobs))
    if usage.failed:
        sys.exit(f"{step} failed.")
    if step == "init":
        _label_simulated(folder / "config.yaml")
    by_script = defaultdict(list)
    for script, *figures in csv.reader(jobs.read_text().splitlines(), delimiter="\t"):
        by_script[script].append([float(figure) for figure in figures])
    print(f"\n{'':28}{'jobs':>6}{'wall s':>9}{'CPU s':>9}{'peak GB':>9}")
    for script, rows in sorted(by_script.items(), key=lambda item: -sum(row[1] for row in item[1])):
        wall, cpu, peak = zip(*rows, strict=True)
        print(f"{script:28}{len(rows):6}{sum(wall):9.1f}{sum(cpu):9.1f}{max(peak) / 1e9:9.2f}")
    print(f"{'threshline ' + step:34}{usage.wall:9.1f}{usage.cpu:9.1f}{usage.peak / 1e9:9.2f}\n", flush=True)
    return {"wall": usage.wall, "cpu": usage.cpu, "peak": usage.peak, "others": usage.others}


def _label_simulated(config: Path) -> None:
    config.write_text(config.read_text().replace("\n    phenotypes:", "\n    simulated: true\n    phenotypes:", 1))


if __name__ == "__main__":
    main()
