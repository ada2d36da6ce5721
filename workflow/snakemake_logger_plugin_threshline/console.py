"""What a run prints: its progress, then the findings, and last the cause of each failure, once.

This is a Snakemake logger plugin. It goes by a record's event and level; Snakemake's own log file keeps every record.
"""

import errno
import logging
import os
import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from snakemake_logger_plugin_threshline.progress import Bar, Lines

MOST_CAUSES = 5

_NEVER_SHOWN = {LogEvent.WORKFLOW_STARTED, LogEvent.JOB_STARTED, LogEvent.JOB_FINISHED, LogEvent.GROUP_INFO}
_PREAMBLE = (
    "Using workflow specific",
    "Using profile",
    "Using shell",
    "Assuming unrestricted",
    "Building DAG",
    "Config file",
)
_STOPPING = ("Terminating processes on user request", "Will exit after finishing")  # on Ctrl-C, and on `kill`
_OUR_MESSAGE = re.compile(r"\bInputError: (.*)")  # within Snakemake's account of an input function
# Snakemake's own trouble in writing, or the status of a job that could not even write its log.
_NO_ROOM = re.compile(rf"\[Errno ({errno.ENOSPC}|{errno.EDQUOT}|{errno.EFBIG})\]|exit status {errno.ENOSPC}\b")
_MAKE_ROOM = "The disk is full, or its quota used up.\nMake room, and run the same command again."
_FAILURE = re.compile(r"^(\w+ failed \(.*log: .*\)):\n((?s:.*))", re.MULTILINE)  # from threshline.plan.logs


class Console(LogHandlerBase):
    """Snakemake's own error stays wherever a job left no message. A dry or verbose run shows everything."""

    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        self.shows_everything = self.common_settings.dryrun or self.common_settings.verbose
        stream = sys.stdout if self.common_settings.stdout else sys.stderr
        draws = stream.isatty() and os.getenv("TERM") != "dumb" and not self.shows_everything
        self.screen = (Bar if draws else Lines)(stream)
        self.running = False
        self.lack_of_room = self.stopped = False
        logging.raiseExceptions = False  # on a full disk, Snakemake's log file would print a traceback for each record
        self.warnings: set[str] = set()
        self.errors: list[logging.LogRecord] = []  # held back, since a job's log may explain them
        self.failed_steps: set[str] = set()
        self.failed_logs: dict[Path, None] = {}
        self.unexplained: list[str] = []  # Snakemake's accounts of the jobs that left no message
        self.ending = ""  # from threshline.plan.execution, as are the next
        self.missing_files: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        fields = vars(record)
        event = fields.get("event")
        if "ending" in fields:
            self.ending, self.missing_files = fields["ending"], list(fields["causes"])
            self.running |= bool(self.missing_files)
        elif record.getMessage().startswith(_STOPPING):
            self._show("" if self.stopped else "Stopping, once the steps under way have ended.")
            self.stopped = True
        elif self.stopped and record.levelno >= logging.ERROR:  # of the steps that it interrupted
            pass
        elif event == LogEvent.ERROR and not self.shows_everything and _NO_ROOM.search(record.getMessage()):
            self.lack_of_room = True
        elif event in (LogEvent.JOB_ERROR, LogEvent.GROUP_ERROR):
            self._job_failed(record)
        elif event == LogEvent.ERROR and (found := _OUR_MESSAGE.search(record.getMessage())):
            self._show(found[1])
        elif self.shows_everything:
            self._show(self.format(record))
        elif event == LogEvent.PROGRESS:
            self.screen.advance(fields["done"], fields["total"])
        elif event == LogEvent.RUN_INFO:
            self.screen.advance(0, fields["stats"]["total"])
        elif event == LogEvent.JOB_INFO:
            self.screen.begin(fields["rule_name"])
            if fields["rule_name"] == "check":  # it writes to the terminal itself
                self.screen.stop()
        elif event not in _NEVER_SHOWN:
            self._remark(record, event)
        self.running |= event == LogEvent.RESOURCES_INFO

    def close(self) -> None:
        self.screen.stop()
        causes = [*self.missing_files, *self._causes(), *["The run was stopped."] * self.stopped]
        last = causes or [self.format(error) for error in self.errors]
        self._show("".join(f"\n{paragraph}\n" for paragraph in filter(None, [self.ending, *last])).rstrip("\n"))
        self.ending, self.lack_of_room, self.stopped = "", False, False  # Python closes a handler again as it exits
        for said in (self.missing_files, self.errors, self.failed_logs, self.unexplained):
            said.clear()
        super().close()

    def _causes(self) -> list[str]:
        """Each cause once, under the first job that it stopped. Read anew: a retry that succeeded replaced its log."""
        jobs = defaultdict(list)
        for log in self.failed_logs:
            if failure := _read_failure(log):
                jobs[failure[2].strip()].append(failure[1])
        causes = [
            f"{first}{f', as did {len(others):,} more' if others else ''}:\n{cause}"
            for cause, (first, *others) in jobs.items()
        ]
        causes += self.unexplained if self.errors else []  # no error ends a run whose retries succeeded
        if len(causes) > MOST_CAUSES:
            others = len(causes) - MOST_CAUSES
            causes = [f"{others:,} more failures are in .snakemake/log/, besides these.", *causes[:MOST_CAUSES]]
        return causes or [_MAKE_ROOM] * self.lack_of_room

    def _remark(self, record: logging.LogRecord, event: LogEvent | None) -> None:
        """Anything that is about neither a job nor the progress."""
        text = self.format(record)
        if record.levelno == logging.WARNING:
            if text not in self.warnings:
                self._show(text)
            self.warnings.add(text)
        elif record.levelno >= logging.ERROR and self.running:
            self.errors.append(record)
        elif event == LogEvent.SHELLCMD or not (
            self.running or event == LogEvent.RESOURCES_INFO or text.startswith(_PREAMBLE)
        ):
            self._show(text)

    def _job_failed(self, record: logging.LogRecord) -> None:
        """The cause waits for the end. Until then only the step is named, and only its first job that fails."""
        fields = vars(record)
        if fields.get("indent"):  # a member of a group, told of with its group
            return
        logs = [Path(log) for job in fields.get("job_error_info", [fields]) for log in job["log"][:1]]
        self.failed_logs |= dict.fromkeys(logs)
        own_errors = [error for error in self.errors if error.thread == record.thread]
        self.errors = [error for error in self.errors if error.thread != record.thread]
        if not (self.lack_of_room or any(map(_read_failure, logs))):
            account = "\n".join(map(self.format, [*own_errors, record]))
            self.unexplained.append(_group_failure(fields) if "groupid" in fields else account.strip())
        where = f" (log: {logs[0]})" if logs else ""
        if (step := fields.get("rule_name", "a group of steps")) not in self.failed_steps:
            self._show(f"{step} has failed{where}.")
        self.failed_steps.add(step)

    def _show(self, text: str) -> None:
        if text and text != "None":  # a record without a message
            self.screen.say(text)


def _read_failure(log: Path) -> re.Match[str] | None:
    """The job and the cause that end a failed job's log; None if it has no such end."""
    return _FAILURE.search(log.read_text(encoding="utf-8", errors="replace")) if log.is_file() else None


def _group_failure(fields: dict[str, Any]) -> str:
    group = f"The cluster job of group {fields['groupid']} ({len(fields['job_error_info'])} steps)"
    if not fields["aux_logs"]:
        return f"{group} was not accepted. Check the account, and the partition's limits on time and memory."
    return f"{group} ended without a message, as when out of memory or time. See {', '.join(fields['aux_logs'])}"
