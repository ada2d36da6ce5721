"""The sets that a run goes on without: those that lack a published file, and the population of a step that failed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from threshline.config.choices import Trouble, without_sets
from threshline.config.files import Download
from threshline.config.parse import DOWNLOADS
from threshline.config.study import Config
from threshline.data.files import write_json
from threshline.errors import InputError
from threshline.plan.evaluation import JOINT
from threshline.plan.study import StudyPlan
from threshline.readers.download import fault_of, fetch

RECORD = Path(".snakemake/threshline/troubles.json")  # for a cluster's nodes, which must plan as the run does

Troubles = dict[str, Trouble]  # by set
FailedStep = tuple[str, Mapping[str, str], str]  # its rule, wildcards and log


def obtain_files(plans: Iterable[StudyPlan], mirror: str | None, say: Callable[[str], None]) -> dict[str, str]:
    """Fetch each published file that is absent or spoilt. Returns, by their paths, why some cannot be had."""
    wanted = {
        name: spec
        for plan in plans
        for name, spec in plan.configured.downloads.items()
        if f"{DOWNLOADS}/{name}" in plan.all_files
    }
    return {f"{DOWNLOADS}/{name}": why for name, spec in wanted.items() if (why := _obtain(name, spec, mirror, say))}


def _obtain(name: str, spec: Download, mirror: str | None, say: Callable[[str], None]) -> str:
    """Returns why the file cannot be had, if it cannot."""
    path, spoilt = Path(DOWNLOADS, name), ""
    if path.is_file():
        if not (fault := fault_of(path, spec)):
            return ""
        spoilt = f"{path} is not the published file: {fault}.\n"
    if not mirror:
        say(f"Downloading {name}")
    try:
        fetch(name, spec, path, mirror)
    except InputError as error:
        return f"{spoilt}{error}"
    if spoilt:
        say(f"{spoilt}It is fetched anew, and the old one kept as {path.name}.rejected.")
    if not spec.has_checksum:
        say(f"{name} is unverified, since the config gives no checksum. inputs.tsv will list its own.")
    return ""


def for_lack_of_files(plan: StudyPlan, missing: Iterable[str]) -> Troubles:
    """The chosen sets that read one of these files."""
    troubles = {}
    for name in plan.chosen.sets:
        if lacking := [file for file in plan.files(name) if file in missing]:
            names = " and ".join(file.removeprefix(f"{DOWNLOADS}/") for file in lacking)
            readable = set(plan.files(name, ("phenotypes", "check_plots"))).isdisjoint(lacking)
            troubles[name] = Trouble(f"{names} could not be had", readable)
    return troubles


def for_failed_steps(plan: StudyPlan, steps: Iterable[FailedStep]) -> Troubles:
    """The chosen sets of each population in which one of these steps failed.

    A step that joins two populations counts against the later, unless one of them is in trouble anyway.
    """
    population = {name: own.population for name, own in plan.chosen.sets.items()}
    blamed = []
    for rule, wildcards, log in steps:
        sets, sources = (
            JOINT.join(wildcards.get(key, "") for key in keys).split(JOINT)
            for keys in (("set", "sets"), ("source", "panel"))
        )
        concerned = [name for name in population if name in sets or plan.source_of[name] in sources]
        joins = len({plan.source_of[name] for name in concerned}) > 1 or len(set(sets) - {""}) > 1
        trouble = Trouble(f"the step {rule} failed (log: {log})", phenotypes_readable=False)
        blamed.append((joins, log, [population[name] for name in concerned], trouble))
    troubles: dict[str, Trouble] = {}
    for joins, _, populations, trouble in sorted(blamed, key=lambda step: step[:2]):
        if joins:
            populations = populations[-1:] if troubles.keys().isdisjoint(populations) else []
        troubles = dict.fromkeys(populations, trouble) | troubles
    return {name: troubles[own] for name, own in population.items() if own in troubles}


def narrowed(plan: StudyPlan, config: Config, troubles: Troubles) -> StudyPlan | None:
    """The plan without these sets too; None if nothing is left of it."""
    chosen = without_sets(config, plan.chosen.name, plan.chosen.troubles | troubles)
    return replace(plan, chosen=chosen) if chosen else None


def record(plans: Mapping[str, StudyPlan]) -> None:
    """Note which sets this run goes without."""
    if troubles := {name: plan.chosen.troubles for name, plan in plans.items() if plan.chosen.troubles}:
        write_json(msgspec.to_builtins(troubles), RECORD)
    else:
        RECORD.unlink(missing_ok=True)


def recorded() -> dict[str, Troubles]:
    """By study, what `record` has noted."""
    return msgspec.json.decode(RECORD.read_bytes(), type=dict[str, Troubles]) if RECORD.is_file() else {}
