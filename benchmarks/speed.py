"""Time Threshline, store the figures in benchmarks/results/ and write them into docs/evidence/speed.md."""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

from timing import ROOT, WORK


def main() -> None:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("names", nargs="*", help="the rows to measure again, with * for any text (default: all)")
    common.add_argument("--into", type=absolute, default=ROOT, help="write the figures and the page under this folder")
    public = argparse.ArgumentParser(add_help=False, parents=[common])
    public.add_argument("--mirror", type=absolute, required=True, help="the public data, as for `--config mirror=`")
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)

    runs = parts.add_parser("runs", parents=[public], help="whole runs, whose results stay in benchmarks/work/runs/")
    runs.add_argument("--cores", type=int, default=2)
    runs.add_argument("--beside", type=absolute, help="repeat each run with this checkout and its .venv, and compare")
    runs.add_argument("--config", nargs="*", default=[], help="choices that narrow a trial run; needs --into")

    fits = parts.add_parser("fits", parents=[public], help="single fits beside the peers")
    fits.add_argument("--full", action="store_true", help="shorten no peer; this takes a day")
    fits.add_argument("--rscript", type=absolute, help="of an R with the peers' packages (default: that on the PATH)")
    fits.add_argument("--janusx", type=absolute, help="a Python that has JanusX (default: this one, if it has)")

    parts.add_parser("models", parents=[common], help="one fit of each model at two sizes")
    parts.add_parser("page", parents=[common], help="measure nothing")

    options = parser.parse_args()
    if getattr(options, "config", None) and options.into == ROOT:
        parser.error("a narrowed run is not the page's: name another folder with --into")
    library = str(ROOT / "workflow")
    sys.path.insert(0, library)
    pools = ("OMP", "OPENBLAS", "MKL", "RAYON", "NUMBA")
    os.environ.update({f"{pool}_NUM_THREADS": "1" for pool in pools}, PYTHONPATH=library)
    WORK.mkdir(exist_ok=True)
    try:
        if options.part != "page":
            import_module(f"timing.{options.part}").measure_all(options)
    finally:
        import_module("timing.tables").publish(options.into)


def absolute(path: str) -> Path:
    return Path(path).absolute()


if __name__ == "__main__":
    main()
