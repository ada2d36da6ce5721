"""Ask SLURM how long a job may be and why a run's jobs wait, and cancel those that it will never start."""

import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from math import inf
from typing import NamedTuple

REMINDER_SECONDS = 1800
MOST_NAMED = 5

# By how SLURM's reason begins. `man squeue` lists them.
MEANINGS = {
    "Resources": "the cores or the memory are in use",
    "Priority": "other jobs come first",
    "PartitionDown": "the partition is down",
    "PartitionInactive": "the partition is closed",
    "PartitionTimeLimit": "the partition allows less time",
    "ReqNodeNotAvail": "nodes are down, or reserved as for maintenance",
    "Nodes required": "nodes are down, or reserved as for maintenance",
    "JobHeld": "held until `scontrol release`",
    "Invalid": "check `slurm_account` and `qos`",
    "AccountNotAllowed": "check `slurm_account` and `slurm_partition`",
    "QOS": "a limit of your quality of service",
    "Assoc": "a limit of your account",
}


class Waiting(NamedTuple):
    """A line of `squeue`."""

    job: str
    partition: str
    time: str
    memory: str
    reason: str


@dataclass
class Queue:
    """The jobs that bear one name. `give_up` is told a job's id and the cause just before the job is cancelled."""

    name: str
    say: Callable[[str], object]
    give_up: Callable[[str, str], object]
    seen: set[Waiting] = field(default_factory=set)
    told: dict[tuple[str, str], float] = field(default_factory=dict)

    def watch(self, seconds: float) -> None:
        """Look again and again, for a thread that ends with the run."""
        while True:
            time.sleep(seconds)
            with suppress(subprocess.CalledProcessError):  # a busy controller; the executor tells if it stays so
                self.look()

    def look(self) -> None:
        """A reason counts once it is seen twice in a row: a new job passes through several."""
        lines = _slurm("squeue", "--noheader", "--states=PENDING", f"--name={self.name}", "--format=%i|%P|%l|%m|%r")
        waiting = {Waiting(*line.split("|", 4)) for line in lines.splitlines()}
        lasting, self.seen = sorted(waiting & self.seen), waiting
        by_reason, now = defaultdict(list), time.monotonic()
        for own in lasting:
            news = (own.job, own.reason.replace("Priority", "Resources"))  # a job passes between these as it moves up
            if cause := _why_never(own):
                self.give_up(own.job, cause)
                _slurm("scancel", own.job)
            elif news not in self.told or now - self.told[news] > REMINDER_SECONDS:
                self.told[news] = now
                by_reason[own.reason].append(own.job)
        for reason, jobs in by_reason.items():
            self.say(_waiting_text(jobs, reason))


def _waiting_text(jobs: list[str], reason: str) -> str:
    named = ", ".join(jobs[:MOST_NAMED]) + f" and {len(jobs) - MOST_NAMED} more" * (len(jobs) > MOST_NAMED)
    meaning = next((f" ({text})" for start, text in MEANINGS.items() if reason.startswith(start)), "")
    subject = f"jobs {named} are" if len(jobs) > 1 else f"job {named} is"
    return f"SLURM {subject} waiting at {time.strftime('%a %H:%M')}: {reason}{meaning}."


def _why_never(own: Waiting) -> str:
    """Empty unless the job is larger than any one job may be. Of several partitions, the reason may concern one."""
    if "," in own.partition:
        return ""
    never = f"SLURM job {own.job} could never start, and was cancelled: {own.reason}."
    if own.reason == "PartitionTimeLimit":
        allowed = partition_minutes(own.partition)
        return (
            f"{never} It asked for {_minutes(own.time)} minutes, and partition {own.partition} allows {allowed}.\n"
            "Run again on another partition, or with no `max_job_minutes` or `runtime` beyond that."
        )
    if "MaxWall" in own.reason:
        return (
            f"{never} It asked for {_minutes(own.time)} minutes.\n"
            "Run again with the minutes that your site allows, as in `--config max_job_minutes=60`."
        )
    if own.reason.endswith(("PerJob", "PerJobLimit", "PerNode")) or own.reason in ("PartitionConfig", "MaxMemPerLimit"):
        return f"{never} It asked for {own.memory} of memory.\nName a partition or an account that allows such a job."
    return ""


@cache
def partition_minutes(names: str) -> float:
    """The longest time limit of these partitions, or of the default one if none is named. Infinite if unknown."""
    with suppress(OSError, subprocess.CalledProcessError, ValueError):  # the last, as for "infinite"
        lines = (line.split("|") for line in _slurm("sinfo", "--all", "--noheader", "--format=%P|%l").splitlines())
        wanted = names.split(",")
        return max(
            _minutes(limit) for name, limit in lines if name.rstrip("*") in wanted or (not names and "*" in name)
        )
    return inf


def _minutes(duration: str) -> int:
    """Of SLURM's [days-][hours:]minutes:seconds."""
    days, _, clock = duration.rpartition("-")
    *_, hours, minutes, _ = ["0", *clock.split(":")]
    return 1440 * int(days or 0) + 60 * int(hours) + int(minutes)


def _slurm(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout
