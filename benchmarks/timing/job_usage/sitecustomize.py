"""With this folder on PYTHONPATH, each Python process adds what it used to the table that JOB_USAGE names."""

import atexit
import os
import resource
import sys
import time
from pathlib import Path

START = time.perf_counter()


@atexit.register
def record() -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    script = Path(sys.argv[0]).stem.rpartition(".")[2]  # Snakemake puts a random word before a script's name
    with Path(os.environ["JOB_USAGE"]).open("a") as table:
        table.write(f"{script}\t{time.perf_counter() - START:.2f}\t{time.process_time():.2f}\t{peak}\n")
