"""Give a job its log and its receipt, and end a failed one with the cause instead of a traceback."""

import atexit
import errno
import os
import sys
import traceback
from pathlib import Path
from types import TracebackType
from typing import Any

from threshline.errors import InputError
from threshline.plan import disk, locks, receipts, startup, usage

_WORDS = {"sets": "set", "first": "repeats", "last": "to"}


def failure_message(rule: str, wildcards: Any, log: str, cause: str) -> str:
    """What ends a failed job's log, in the form that the console looks for."""
    names = [f"{_WORDS.get(key, key)} {value}" for key, value in wildcards.items()]
    subject = ", ".join([*names, f"log: {log}"]).replace(", to ", " to ")
    return f"\n{rule} failed ({subject}):\n{cause}"


def start_log(job: Any) -> None:
    """Warnings and tracebacks go to the first log of `job`, which has Snakemake's `log`, `rule` and `wildcards`.

    A script calls this before its other imports, so that their faults are logged too.
    """
    startup.collect_garbage_rarely()
    locks.join_run()
    path = job.log[0]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    sys.stderr = log = Path(path).open("w", encoding="utf-8", buffering=1)  # noqa: SIM115 (open until the job ends)

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        atexit.unregister(receipts.fill)
        known = disk.lack_of_room(error) or (str(error) if isinstance(error, InputError) else "")
        message = failure_message(job.rule, job.wildcards, path, known or f"{kind.__name__}: {error}")
        try:
            if not known:
                traceback.print_exception(kind, error, trace, file=log)
            print(message, file=log)
        except OSError:  # no room for the log either, so the exit status tells the console
            print(message, file=sys.__stderr__, flush=True)
            os._exit(errno.ENOSPC)

    sys.excepthook = report
    atexit.register(usage.record, job)
    if job.input.get("receipt"):
        atexit.register(receipts.fill, job, receipts.empty(job))
