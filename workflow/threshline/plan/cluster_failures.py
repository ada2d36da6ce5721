"""What to tell of a cluster job whose step left no message of its own."""

from collections.abc import Sequence
from typing import NamedTuple


class Failure(NamedTuple):
    """A cluster job that was not accepted, or that ended before one of its steps did."""

    job: str  # its id; empty if it never got one
    rule: str
    steps: int
    minutes: int
    megabytes: int
    limit: int  # of any job's minutes
    said: str  # by Snakemake's executor, which quotes SLURM
    logs: Sequence[str] = ()

    @property
    def is_final(self) -> bool:
        """Whether one step has had all the time that a retry could ask for."""
        return "'TIMEOUT'" in self.said and self.steps == 1 and self.minutes >= self.limit

    @property
    def cause(self) -> str:
        request, memory = request_text(self.minutes, self.megabytes), f"`--set-resources {self.rule}:mem_mb=…`"
        if not self.job:
            return f"Its cluster job of {request} was not accepted. {self._sbatch_error}\n{self._after_rejection}"
        ended, see = f"Cluster job {self.job} of {request}", f"See {', '.join(self.logs) or 'its log'}."
        if self.is_final:
            split = ", or split its repeats with `repeats_per_job`" * (self.rule == "fit_model")
            return (
                f"{ended} ran out of time on this one step, and a retry would get no more.\n"
                f"Allow more with `--set-resources {self.rule}:runtime=…` on a partition that gives it{split}."
            )
        if "'TIMEOUT'" in self.said:
            return f"{ended} ran out of time.\nTo ask for more: `--set-resources {self.rule}:runtime=…`."
        if "'OUT_OF_MEMORY'" in self.said:
            return f"{ended} ran out of memory.\nTo ask for more: {memory}."
        said = self.said.partition(" Detailed")[0]
        return f"{ended} did not finish this step. {said}\n{see} If memory ran out, ask for more: {memory}."

    @property
    def _sbatch_error(self) -> str:
        """Without the command, which fills a screen."""
        lines = self.said.partition("\n    sbatch call")[0].splitlines()
        return (
            " ".join(line.partition("error: ")[2].strip("'. ") + "." for line in lines if "error: " in line)
            or self.said
        )

    @property
    def _after_rejection(self) -> str:
        if any(words in self._sbatch_error for words in ("time limit is invalid", "MaxWall")):
            return "Run again with the minutes that the partition allows, as in `--config max_job_minutes=60`."
        return "Name a `slurm_account` and a `slurm_partition` that allow such a job, with `--default-resources`."


def request_text(minutes: int, megabytes: int) -> str:
    return f"{minutes} min and {megabytes:,} MB"
