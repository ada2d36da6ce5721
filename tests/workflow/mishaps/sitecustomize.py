"""On PYTHONPATH, this lists in fits.txt each fit that gets as far as writing, and lets three of them fail once.

The line values of the study `field` never finish in time, and the search for structure is always killed.
"""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path


def run_out_of_time():
    """Bring the job's limit forward, and wait for SLURM, which looks every 30 seconds."""
    subprocess.run(["scontrol", "update", f"JobId={os.environ['SLURM_JOB_ID']}", "EndTime=now+1"], check=True)
    signal.pause()


def watch(event, arguments):
    if event == "os.rename" and "field/work/sets/" in str(arguments[1]):
        run_out_of_time()
    if event == "os.rename" and str(arguments[1]).endswith("/structure.tsv"):
        signal.raise_signal(signal.SIGKILL)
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
        run_out_of_time()


sys.addaudithook(watch)
