"""Which steps share one cluster job, and the time that it asks for.

Steps are packed once they are ready, since only then is the size of their data known.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from threshline.plan.resources import NODE, minutes

DEFAULT_LIMIT = 240  # minutes
SIZES = {"quick_fits": 60, "slow_fits": 20, "steps": 30}  # `--group-components` overrides these
SLOW_MODELS = ("poisson", "stack", "rkhs", "threshold-gxe", "logistic-all", "neural-net")
FILLED = 1 / 4  # of the time limit. Shorter jobs start sooner and run side by side, and a slow node has time to spare.


class Kind(NamedTuple):
    """Only steps of one kind share a cluster job."""

    study: str
    rule: str
    scheme: str
    size: str  # a key of SIZES

    @classmethod
    def of(cls, rule: str, wildcards: Mapping[str, str]) -> "Kind":
        speed = "slow_fits" if wildcards.get("model") in SLOW_MODELS else "quick_fits"
        size = speed if "first" in wildcards else "steps"
        return cls(wildcards.get("study", ""), rule, wildcards.get("scheme", ""), size)


@dataclass(frozen=True)
class Step:
    """A step that is ready, with what it asks for at this attempt."""

    name: str
    seconds: int
    minutes: int  # if it runs alone
    attempt: int = 1
    repeats: int = 1

    @property
    def overruled(self) -> bool:
        """Whether the user has set its time."""
        return self.minutes != minutes(self.seconds, self.attempt)

    @property
    def length(self) -> int:
        """Its seconds in a group."""
        return 60 * self.minutes if self.overruled else self.seconds


@dataclass(frozen=True)
class Packing:
    """The bounds of a cluster job: its minutes, and by the keys of SIZES its number of steps."""

    limit: int
    sizes: Mapping[str, int]

    def pack(self, kind: Kind, steps: Iterable[Step]) -> list[list[Step]]:
        """The steps in groups, by name. A step that is longer than a group may be goes alone."""
        groups: list[list[Step]] = []
        for step in sorted(steps, key=lambda step: step.name):
            if not groups or not self.has_room(kind, groups[-1], step.length):
                groups.append([])
            groups[-1].append(step)
        return groups

    def has_room(self, kind: Kind, group: Sequence[Step], seconds: int) -> bool:
        """Whether the group can take one more step of this length."""
        total = sum(step.length for step in group) + seconds
        return len(group) < self.sizes.get(kind.size, SIZES[kind.size]) and total <= 60 * self.limit * FILLED

    def minutes(self, group: Sequence[Step], cores: int = 1) -> int:
        """The request. On several cores, at worst the longest step starts when all others have ended."""
        if any(step.overruled for step in group):
            return ceil(sum(step.length for step in group) / 60)
        *others, longest = sorted(step.seconds for step in group)
        return min(self.limit, minutes(sum(others) / cores + longest, max(step.attempt for step in group)))

    def refusal(self, step: Step) -> str:
        """Why the step cannot be submitted, and what to do; empty if it can. A retry gets the limit itself."""
        if step.attempt > 1 or step.overruled or NODE.seconds + step.seconds <= 60 * self.limit:
            return ""
        fitting = int((60 * self.limit - NODE.seconds) * step.repeats / step.seconds * 0.95)  # each job starts anew
        split = f"Split its repeats with `--config repeats_per_job={fitting}`, or allow" if fitting else "Allow"
        return (
            f"It needs about {step.minutes} minutes, and a cluster job may ask for {self.limit}.\n{split} more time "
            f"with `--config max_job_minutes={step.minutes}` on a partition that gives it."
        )
