"""On PYTHONPATH, this lists in fits.txt each fit that gets as far as writing, and lets three of them fail once."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path


def watch(event, arguments):
    found = event == "os.rename" and re.search(r"work/fits/(.*/fold-\d+)\.repeats", str(arguments[1]))
    if not found:
        return
    with Path("fits.txt").open("a") as record:
        print(found[1], file=record)
    fits = Path("fits.txt").read_text().split()
    if found[1] == "cv/all/score/knn/fold-1" and fits.count(found[1]) == 1:
        raise RuntimeError("a mishap")
    if found[1] == "cv/all/score/rrblup/fold-2" and fits.count(found[1]) == 1:
        signal.raise_signal(signal.SIGKILL)  # as when memory runs out
    if found[1].startswith("family/") and sum(fit.startswith("family/") for fit in fits) == 4:
        subprocess.run(["scancel", os.environ["SLURM_JOB_ID"]], check=True)  # the signals of the time limit
        signal.pause()


sys.addaudithook(watch)
