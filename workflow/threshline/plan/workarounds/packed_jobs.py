"""On a cluster, steps are packed into jobs when they are ready, and a job that fails keeps its finished steps.

Snakemake's own groups will not do:

- They are formed before any step has run, so they cannot go by the size of the data. Nor is the node told of them.
- They ask for a whole minute for each member, and on a retry for more than any limit.
- When one member fails, the outputs of all are deleted.

Three Snakemake processes see a step: the user's; on the node, one that calls `srun`; and one that runs the steps.
"""

import threading
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import snakemake.workflow
from snakemake.jobs import GroupJob
from snakemake.logging import logger
from snakemake.scheduling.job_scheduler import JobScheduler

from threshline.plan.cluster_failures import Failure, request_text
from threshline.plan.groups import DEFAULT_LIMIT, Kind, Packing, Step
from threshline.plan.logs import failure_message
from threshline.plan.slurm_queue import Queue, partition_minutes


def pack_cluster_jobs(limit: int | None) -> None:
    """For the Snakefile, which is read before the scheduler is made. `limit` is the user's, in minutes."""
    snakemake.workflow.JobScheduler = partial(_scheduler, limit)  # type: ignore[misc, assignment]


def _scheduler(limit: int | None, workflow: Any, *arguments: Any) -> JobScheduler:
    if workflow.remote_exec and workflow.non_local_exec:
        return NodeScheduler(workflow, *arguments)
    if workflow.non_local_exec or (workflow.dryrun and workflow.resource_settings.nodes is not None):
        return PackingScheduler(limit, workflow, *arguments)
    scheduler = JobScheduler(workflow, *arguments)
    scheduler.keepgoing |= workflow.remote_exec  # a failed step does not stop its companions
    return scheduler


class Group(GroupJob):
    """One cluster job, of steps that do not depend on each other."""

    def __init__(self, name: str, jobs: Iterable[Any], packing: Packing) -> None:
        jobs = frozenset(jobs)
        super().__init__(name, jobs, next(iter(jobs)).dag.workflow.global_resources)
        self.toposorted = [sorted(jobs, key=lambda job: job.output[0])]
        self._attempt = max(job.attempt for job in jobs)
        self.packing = packing
        self.cluster_id = self.never_starts = ""
        self.is_final = False  # its failure, which a retry would only repeat

    @cached_property
    def resources(self) -> Any:
        resources = super().resources
        runtime = self.packing.minutes([_step(job) for job in self], resources["_cores"])
        return type(resources)(fromdict=dict(resources.items()) | {"runtime": runtime})

    @property
    def request(self) -> tuple[int, int]:
        return self.resources["runtime"], self.resources.get("mem_mb", 0)

    @property
    def has_started(self) -> bool:
        """Once it has ended."""
        return bool(self.cluster_id) and not self.never_starts

    def log_info(self) -> None:
        super().log_info()
        if self.dag.workflow.dryrun:
            logger.info(f"It asks for {request_text(*self.request)}.")

    def register(self, external_jobid: str | None = None) -> None:
        """The executor calls this once the job is in the queue."""
        super().register(external_jobid)
        if external_jobid:
            self.cluster_id = external_jobid
            again = f", attempt {self.attempt}" * (self.attempt > 1)
            steps = f"{len(self)} × {self.toposorted[0][0].rule.name} of {self.groupid}"
            logger.warning(f"Submitted job {external_jobid}: {steps}, {request_text(*self.request)}{again}.")

    @cached_property
    def unfinished(self) -> list[Any]:
        """Once the job has ended. Outputs and logs were removed before it began, and outputs appear only whole."""
        return [job for job in self if not all(Path(file).exists() for file in job.output)]

    @cached_property
    def failed(self) -> list[Any]:
        """The unfinished steps that began; all of them if none did."""
        return [job for job in self.unfinished if Path(job.log[0]).exists()] or self.unfinished

    def log_error(self, msg: str | None = None, aux_logs: list[str] | None = None, **kwargs: Any) -> None:
        """Tell of the steps that left a message, and give one to the first that did not."""
        silent = [job for job in self.failed if not _cause(job)]
        for job in silent[:1]:
            failure = Failure(
                self.cluster_id, job.rule.name, len(self), *self.request, self.packing.limit, msg or "", aux_logs or ()
            )
            self.is_final |= failure.is_final
            cause = self.never_starts or failure.cause
            if not self.has_started and (first := self.dag.workflow.scheduler.first_causes.get(job)):
                cause = f"{first}\nIt could not be tried again. {cause}"
            _fail(job, cause)
        for job in self.failed:
            if job not in silent:
                job.log_error(msg, aux_logs=aux_logs, **kwargs)


class NodeScheduler(JobScheduler):
    """Hands all the steps of a cluster job to one `srun`."""

    @property
    def open_jobs(self) -> list[Any]:
        ready = super().open_jobs
        if not ready:
            return []
        group = GroupJob("steps", frozenset(ready), self.workflow.global_resources)
        group.finalize()
        return [group]

    def run(self, jobs: list[Any], executor: Any = None) -> None:
        self.workflow.dag.register_running({job for group in jobs for job in group})
        super().run(jobs, executor)

    def _handle_error(self, job: Any, postprocess_job: bool = True) -> None:
        super()._handle_error(job, postprocess_job=False)  # which would delete the outputs


class PackingScheduler(JobScheduler):
    """Submits ready steps in groups, and of a failed group tries again only what is unfinished."""

    def __init__(self, limit: int | None, workflow: Any, *arguments: Any) -> None:
        super().__init__(workflow, *arguments)
        self.limit, self.knows_partitions = limit, False
        self.refused: set[tuple[Kind, str | None]] = set()
        self.first_causes: dict[Any, str] = {}  # of the steps that are being tried again
        if name := getattr(self._executor, "run_uuid", None):  # which SLURM's executor gives to all its jobs
            self.knows_partitions = not getattr(self._executor, "_partitions", None)  # or it chooses them itself
            seconds = max(1, workflow.executor_settings.init_seconds_before_status_checks)
            queue = Queue(name, logger.warning, self._give_up)
            threading.Thread(target=queue.watch, args=[seconds], daemon=True).start()

    def packing(self, job: Any) -> Packing:
        limit = self.limit or DEFAULT_LIMIT
        if not self.limit and self.knows_partitions and not job.resources.get("clusters"):
            limit = int(min(limit, partition_minutes(str(job.resources.get("slurm_partition") or ""))))
        return Packing(limit, self.workflow.group_settings.group_components)

    @property
    def open_jobs(self) -> list[Any]:
        """A group with room waits for the other steps of its kind, as long as its study has anything else to do."""
        jobs, ready = [], defaultdict(list)
        for job in super().open_jobs:
            job.reset_params_and_resources()  # they may date from before its inputs were made
            if not _is_packed(job):
                jobs.append(job)
            elif not self._refuses(job):
                ready[_kind(job), job.attempt].append(job)
        dag, held = self.workflow.dag, []
        to_come = {_kind(job) for job in dag.needrun_jobs() if job not in dag.ready_jobs and job not in dag._running}
        for (kind, _), own in ready.items():
            by_step, packing = {_step(job): job for job in own}, self.packing(own[0])
            name = ".".join(filter(None, [kind.study, kind.scheme]))
            packed = packing.pack(kind, by_step)
            jobs += [Group(name, map(by_step.get, steps), packing) for steps in packed]
            if kind in to_come and packing.has_room(kind, packed[-1], packed[-1][-1].length):
                held.append(jobs.pop())
        busy = {_study(job) for job in (*self.running, *jobs)}
        return jobs + [group for group in held if _study(group) not in busy]

    def run(self, jobs: list[Any], executor: Any = None) -> None:
        for group in jobs:
            if isinstance(group, Group):
                self.workflow.dag.register_running(set(group))
                if not self.dryrun:
                    self.workflow.async_run(group.remove_existing_output())
        super().run(jobs, executor)

    def _refuses(self, job: Any) -> bool:
        """Fail a step that is too long for any cluster job. One message does for all the folds of a model."""
        if cause := self.packing(job).refusal(_step(job)):
            self.workflow.dag.register_running({job})
            self._fails_for_good(job)
            if (subject := (_kind(job), job.wildcards.get("model"))) not in self.refused:
                self.refused.add(subject)
                _fail(job, cause)
        return bool(cause)

    def _handle_error(self, job: Any, postprocess_job: bool = True) -> None:
        """Without `postprocess_job`, Snakemake has found an output missing and deleted the others."""
        if not isinstance(job, Group):
            return super()._handle_error(job, postprocess_job)
        dag, failed = self.workflow.dag, job.failed
        self.running.remove(job)
        self._free_resources(job)
        dag._running.remove(job)
        if finished := job.jobs - set(job.unfinished):
            self._finish_later(Group(job.groupid, finished, job.packing))
        for step in job.unfinished:
            self.first_causes[step] = self.first_causes.get(step) or _cause(step) * job.has_started
            if postprocess_job:
                self.workflow.async_run(step.postprocess(error=True))
            last = step.attempt > step.restart_times
            if job.is_final or (last and step in failed):
                self._fails_for_good(step)
            else:
                step.attempt += not last
                dag._running.remove(step)
                dag.ready_jobs.add(step)
        return None

    def _finish_later(self, group: Group) -> None:
        """Treat these steps as a cluster job that has just succeeded, and holds no place in the queue."""
        group._scheduler_resources = {}
        self.running.add(group)
        self.workflow.dag.register_running({group})
        self._tofinish.append(group)
        self._open_jobs.release()

    def _fails_for_good(self, job: Any) -> None:
        self._errors = True
        self.failed.add(job)

    def _give_up(self, cluster_id: str, cause: str) -> None:
        for job in list(self.running):
            if isinstance(job, Group) and job.cluster_id == cluster_id:
                job.never_starts, job.is_final = cause, True


def _is_packed(job: Any) -> bool:
    """Not the user's own groups and rules, nor local rules. (`is_local` holds for every job of a dry run.)"""
    if job.is_group() or job.rule.name in job.dag.workflow._localrules:
        return False
    return job.resources.get("step_seconds") is not None


@cache
def _kind(job: Any) -> Kind:
    return Kind.of(job.rule.name, job.wildcards_dict)


def _study(job: Any) -> str:
    return _kind(next(iter(job.jobs)) if job.is_group() else job).study


def _step(job: Any) -> Step:
    seconds, minutes, repeats = (job.resources[name] for name in ("step_seconds", "runtime", "step_repeats"))
    return Step(str(job.output[0]), seconds, minutes, job.attempt, repeats)


def _cause(job: Any) -> str:
    """Of a step's failure, if its log ends with one."""
    with suppress(FileNotFoundError):
        text = Path(job.log[0]).read_text(encoding="utf-8", errors="replace")
        return text.partition(f"{job.rule.name} failed (")[2].partition("):\n")[2].strip()
    return ""


def _fail(job: Any, cause: str) -> None:
    """Show the cause now, and put it in the step's log, from which the run's ending takes it."""
    if not job.dag.workflow.dryrun:
        Path(job.log[0]).parent.mkdir(parents=True, exist_ok=True)
        with Path(job.log[0]).open("a", encoding="utf-8") as log:
            print(failure_message(job.rule.name, job.wildcards, job.log[0], cause), file=log)
    job.log_error(cause)
    logger.warning(cause)
