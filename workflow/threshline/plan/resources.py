"""The memory and time that a step asks a cluster for: its expected use, with a margin. A retry asks for double."""

from collections.abc import Callable, Mapping
from functools import cache
from math import ceil
from typing import Any

from threshline.plan.costs import Use, expected_use, step_name
from threshline.plan.sizes import Size, measure

MARGIN = 1.5  # for slower nodes, and data unlike those measured
NODE = Use(seconds=30, megabytes=400)  # of the two Snakemake processes and the fork server in a cluster job
STEP_SECONDS = 0.5  # that they spend on each
LEAST_MINUTES, LEAST_MEGABYTES = 5, 1000  # enough to load the libraries from a slow file system, and to compile

_expected_use = cache(expected_use)


def needs(rule: str, settings: Callable[[Any], Mapping[str, Any]] = lambda _: {}) -> dict[str, Callable[..., int]]:
    """A rule's `resources:`. A group adds up `step_seconds`, since `runtime` is in whole minutes and has a floor."""

    def size(wildcards: Any, input: Any) -> Size:
        return measure(input, dict(wildcards.items()), settings(wildcards))

    def expected(wildcards: Any, input: Any) -> Use:
        own = size(wildcards, input)
        return _expected_use(step_name(rule, wildcards.get("model"), own), own)

    def step_seconds(wildcards: Any, input: Any, attempt: int) -> int:
        return seconds(expected(wildcards, input)) * 2 ** (attempt - 1)

    return {
        "mem_mb": lambda wildcards, input, attempt: megabytes(expected(wildcards, input)) * 2 ** (attempt - 1),
        "runtime": lambda wildcards, input, attempt: minutes(step_seconds(wildcards, input, attempt), attempt),
        "step_seconds": step_seconds,
        "step_repeats": lambda wildcards, input: size(wildcards, input).repeats,
    }


def seconds(use: Use) -> int:
    """What a step adds to its cluster job's time at the first attempt."""
    return ceil(MARGIN * (use.seconds + STEP_SECONDS))


def megabytes(use: Use) -> int:
    """The memory of a step's cluster job at the first attempt."""
    return max(LEAST_MEGABYTES, ceil(MARGIN * use.megabytes + NODE.megabytes))


def minutes(step_seconds: float, attempt: int = 1) -> int:
    """The time of a cluster job whose steps need so many seconds at this attempt."""
    return max(LEAST_MINUTES * 2 ** (attempt - 1), ceil((NODE.seconds + step_seconds) / 60))
