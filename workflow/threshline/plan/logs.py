"""Give a job its log and its receipt, and end a failed one with the cause instead of a traceback."""

import atexit
import errno
import faulthandler
import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Any

from threshline.errors import InputError
from threshline.plan import disk, locks, receipts, startup, usage

_WORDS = {"sets": "set", "first": "repeats", "last": "to"}
_CRASHES = signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT
_CAUSES: dict[int, str] = {
    signal.SIGKILL: "The step was killed, as happens when memory runs out.\n"
    "Run the same command again with fewer --cores or more memory; on a cluster, `--set-resources {rule}:mem_mb=…`.",
    **{crash: f"The step crashed ({crash.name}). Its log says where." for crash in _CRASHES},
}


def failure_message(rule: str, wildcards: Any, log: str, cause: str) -> str:
    """What ends a failed job's log, in the form that the console looks for."""
    names = [f"{_WORDS.get(key, key)} {value}" for key, value in wildcards.items()]
    subject = ", ".join([*names, f"log: {log}"]).replace(", to ", " to ")
    return f"\n{rule} failed ({subject}):\n{cause}"


def explain_signal(rule: str, wildcards: Any, log: str, status: int) -> None:
    """End the log of a job that was killed or has crashed, which it could not do itself."""
    if cause := _CAUSES.get(-status if status < 0 else status - 128):  # the latter from a shell
        with suppress(OSError), Path(log).open("a", encoding="utf-8") as stream:
            print(failure_message(rule, wildcards, log, cause.format(rule=rule)), file=stream)


def start_log(job: Any) -> None:
    """Warnings and tracebacks go to the first log of `job`, which has Snakemake's `log`, `rule` and `wildcards`.

    A script calls this before its other imports, so that their faults are logged too.
    """
    startup.collect_garbage_rarely()
    locks.join_run()
    path = job.log[0]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    sys.stderr = log = Path(path).open("w", encoding="utf-8", buffering=1)  # noqa: SIM115 (open until the job ends)
    faulthandler.enable(log)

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
