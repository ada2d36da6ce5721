"""Our scripts run in forks of a process that has their libraries loaded, not each in a new Python.

Snakemake has no setting for how a `script:` starts. A script could hand itself over once started, but by then it has
spent 70 ms on Python and on Snakemake's preamble, more than a small fit takes. `run:` starts a whole Snakemake for
each job, and cannot run in a conda environment.
"""

import os
import sys
from functools import cache
from threading import Lock
from typing import Any

from snakemake.script import PythonScript

from threshline.plan.fork_server import ForkServer

# As Snakemake sets them for a job.
_THREADS = [f"{library}_NUM_THREADS" for library in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")]
_in_new_python = PythonScript.execute_script
_choosing = Lock()


def fork_scripts() -> None:
    """On Linux alone: the system libraries of macOS are not safe in a fork."""
    if sys.platform == "linux":
        PythonScript.execute_script = _execute  # type: ignore[method-assign,assignment]


def _execute(job: Any, fname: str, edit: bool = False) -> None:
    needs_own_process = job.conda_env or job.container_img or job.env_modules or job.bench_record
    if needs_own_process or "start_log(snakemake)" not in job.source:  # the latter, of a workflow that uses ours
        _in_new_python(job, fname, edit)
        return
    with _choosing:
        server = _server(job.threads, job.resources.tmpdir)
    server.run(fname)


@cache
def _server(threads: int, temporary: str) -> ForkServer:
    """One for each environment, since libraries read it as they load."""
    return ForkServer(os.environ | dict.fromkeys(_THREADS, str(threads)) | {"TMPDIR": temporary})
