"""Time Threshline: single fits beside the peers, whole runs, and large inputs (docs/evidence/speed.md)."""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

from timing import ROOT, WORK


def main() -> None:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument(
        "names", nargs="*", help="what to measure, as named in docs/evidence/speed.md (default: everything)"
    )
    common.add_argument("--mirror", type=absolute, help="the public data, laid out as for `--config mirror=DIR`")
    common.add_argument("--into", type=absolute, default=ROOT, help="write the figures and the page under this folder")
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)

    runs = parts.add_parser("runs", parents=[common], help="whole runs through Snakemake")
    runs.add_argument("--folder", type=absolute, help="keep one run's results here; an unfinished run is resumed")
    runs.add_argument("--models", help="only these for now; a later call with the same --folder adds the rest")
    runs.add_argument("--cores", type=int, default=2)

    fits = parts.add_parser("fits", parents=[common], help="single fits beside the peers")
    fits.add_argument("--full", action="store_true", help="shorten no peer; this takes days")
    fits.add_argument("--r", type=absolute, help="an environment with R and its packages (default: install one)")
    fits.add_argument("--janusx", type=absolute, help="a virtual environment with JanusX (default: install one)")

    scale = parts.add_parser("scale", parents=[common], help="every stage and model on large simulated studies")
    scale.add_argument("--folder", type=absolute, default=WORK / "scale", help="for the studies, which are reused")
    scale.add_argument("--limit", type=int, default=600, help="stop a fit after so many CPU seconds")

    options = parser.parse_args()
    library = str(ROOT / "workflow")
    sys.path.insert(0, library)
    pools = ("OMP", "OPENBLAS", "MKL", "RAYON", "NUMBA")
    os.environ.update({f"{pool}_NUM_THREADS": "1" for pool in pools}, PYTHONPATH=library)
    WORK.mkdir(exist_ok=True)
    import_module(f"timing.{options.part}").measure_all(options)


def absolute(path: str) -> Path:
    return Path(path).absolute()


if __name__ == "__main__":
    main()
