"""What happens before and after Snakemake executes the jobs.

Its handlers cannot do this. `onstart` comes when the jobs are planned, but which of them can run depends on the
published files that can be had; and no handler is called when there is nothing to do. So `Workflow.execute` is wrapped.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from snakemake.logging import logger
from snakemake_interface_common.exceptions import WorkflowError

from threshline.plan import troubles
from threshline.plan.ending import ending
from threshline.plan.run import Plan
from threshline.plan.troubles import Troubles


class Execution:
    """Keeps one study's trouble from stopping another, and one population's from stopping the other."""

    def __init__(self, workflow: Any, plan: Plan) -> None:
        self.workflow, self.plan = workflow, plan
        self.studies = list(plan.studies)  # those that `all` and `check` ask for
        self.reported: set[str] = set()
        self.unfinished: set[str] = set()
        if not workflow.is_main_process:
            for name, own in troubles.recorded().items():
                if name in plan.studies:
                    self._go_without(name, own)
        elif not workflow.output_settings.dryrun:
            workflow.execute = partial(self._execute, workflow.execute)

    def _execute(self, execute: Callable[..., object], **options: Any) -> None:
        """Fetch, run the jobs, run them again without the populations that failed, and say how it went."""
        self.studies = asked = self._asked_for()
        missing = troubles.obtain_files(
            [self.plan.studies[name] for name in asked], self.plan.config.mirror, logger.warning
        )
        for name in asked:
            own = troubles.for_lack_of_files(self.plan.studies[name], missing)
            if own and not self._go_without(name, own):
                self.unfinished.add(name)
                logger.warning(f"{name} cannot run, for lack of published files.")
        self.studies = [name for name in asked if name not in self.unfinished]
        failure = None
        try:
            while self.studies:
                troubles.record(self.plan.studies)
                if not (error := self._run_jobs(partial(execute, **options))):
                    break
                failure = error
                self.studies = self._without_failed_populations()
        finally:
            self._say_how_it_went(asked, list(missing.values()))
        if failure or missing:
            raise failure or WorkflowError("Some published files could not be had.")

    def _asked_for(self) -> list[str]:
        """The studies of the targets; all of them, unless every target is a result."""
        targets = [Path(os.path.relpath(target)).parts for target in self.workflow.dag_settings.targets]
        named = [name for name in self.plan.studies if any(parts[:2] == ("results", name) for parts in targets)]
        return named if named and all(parts[:1] == ("results",) for parts in targets) else list(self.plan.studies)

    def _go_without(self, name: str, sets: Troubles) -> bool:
        """Narrow a study's plan, unless nothing would be left of it."""
        if plan := troubles.narrowed(self.plan.studies[name], self.plan.config, sets):
            self.plan.narrow(plan)
            if self.workflow.is_main_process:
                logger.warning(f"{name} goes on without {len(plan.chosen.troubles)} of its sets.")
        return bool(plan)

    def _run_jobs(self, execute: Callable[[], object]) -> WorkflowError | None:
        """Note each study's fate. Returns Snakemake's error if it did not finish."""
        earlier, failure = self.workflow.scheduler, None
        try:
            execute()
        except WorkflowError as error:
            if self.workflow.scheduler is earlier:
                raise  # in planning
            failure = error
        dag = self.workflow.dag
        undone = {job.wildcards_dict.get("study") for job in dag.needrun_jobs()} if failure else set()
        outputs = {file for job in dag.jobs if len(job.wildcards_dict) == 1 for file in job.output}
        for name in self.studies:
            if name in undone:
                self.unfinished.add(name)
                continue
            self.unfinished.discard(name)
            report = f"{self.plan.studies[name].folder}/report.html"
            if report in outputs and Path(report).is_file():
                self.reported.add(name)
        return failure

    def _without_failed_populations(self) -> list[str]:
        """Narrow the studies that have a sound population left, and return their names."""
        scheduler = self.workflow.scheduler
        if scheduler.running or scheduler.open_jobs:  # it was stopped, or told not to keep going
            return []
        steps = [(job.rule.name, job.wildcards_dict, str(job.log[0])) for job in self._failed_jobs() if job.log]
        going_on = []
        for name in self.studies:
            own = (step for step in steps if step[1].get("study") == name)
            if (sets := troubles.for_failed_steps(self.plan.studies[name], own)) and self._go_without(name, sets):
                going_on.append(name)
        return going_on

    def _failed_jobs(self) -> Iterator[Any]:
        """Of a group, those that left no result."""
        for failed in self.workflow.scheduler.failed:
            for job in failed.jobs if failed.is_group() else [failed]:
                if not all(Path(file).exists() for file in job.output):
                    yield job

    def _say_how_it_went(self, names: list[str], causes: list[str]) -> None:
        """Our console shows this record last, with the failed jobs' causes; any other shows its message."""
        plans = {name: self.plan.studies[name] for name in names}
        text = ending(
            [plan for name, plan in plans.items() if name in self.reported],
            [plan for name, plan in plans.items() if plan.chosen.troubles and name not in self.unfinished],
            [name for name in names if name in self.unfinished],
        )
        logger.info("\n\n".join(filter(None, [text, *causes])), extra={"ending": text, "causes": causes})
