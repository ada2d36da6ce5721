"""Our scripts run in forks of a process that has their libraries loaded, not each in a new Python.

Snakemake has no setting for how a `script:` starts. A script could hand itself over once started, but by then it has
spent 70 ms on Python and on Snakemake's preamble, more than a small fit takes. `run:` starts a whole Snakemake for
each job, and cannot run in a conda environment.
"""

import os
import sys
from functools import cache
from subprocess import CalledProcessError
from threading import Lock
from typing import Any

from snakemake.script import PythonScript

from threshline.plan.fork_server import ForkServer
from threshline.plan.logs import explain_signal

# As Snakemake sets them for a job.
_THREADS = [f"{library}_NUM_THREADS" for library in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")]
# glibc would hand each freed matrix back to the system, which then has to clear its pages for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20)}
_in_new_python = PythonScript.execute_script
_choosing = Lock()


def fork_scripts() -> None:
    PythonScript.execute_script = _execute  # type: ignore[method-assign,assignment]


def _execute(job: Any, fname: str, edit: bool = False) -> None:
    if "start_log(snakemake)" not in job.source:  # of a workflow that uses ours
        _in_new_python(job, fname, edit)
        return
    try:
        if _needs_own_python(job):
            _in_new_python(job, fname, edit)
        else:
            with _choosing:
                server = _server(job.threads, job.resources.tmpdir)
            server.run(fname)
    except CalledProcessError as error:
        explain_signal(job.rulename, job.wildcards, job.log[0], error.returncode)
        raise


def _needs_own_python(job: Any) -> bool:
    """The system libraries of macOS are not safe in a fork."""
    own_surroundings = job.conda_env, job.container_img, job.env_modules, job.shadow_dir, job.bench_record
    return sys.platform != "linux" or any(own_surroundings)


@cache
def _server(threads: int, temporary: str) -> ForkServer:
    """One for each environment, since libraries read it as they load."""
    own = dict.fromkeys(_THREADS, str(threads)) | {"TMPDIR": temporary}
    return ForkServer({**_KEEP_MEMORY, **os.environ, **own})
