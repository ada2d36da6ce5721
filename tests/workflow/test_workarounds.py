"""Snakemake alone still needs each of plan/workarounds. When one of these fails, delete that workaround."""

import asyncio
import inspect
import subprocess
import sys
from types import SimpleNamespace

import pytest
from snakemake.exceptions import WorkflowError
from snakemake.jobs import GroupJob
from snakemake.resources import Resource
from snakemake.settings.types import MaxJobsPerTimespan
from snakemake_executor_plugin_slurm import common_settings
from snakemake_executor_plugin_slurm_jobstep import Executor

from workflows import ENVIRONMENT

QUICK_JOBS = 10
# Quick jobs end first; then one job waits while another sleeps.
QUICK_THEN_SLOW = f"""
rule all:
    input: expand("quick{{n}}", n=range({QUICK_JOBS})), "slow1", "slow2"
rule quick:
    output: touch("quick{{n}}")
    priority: 1
rule slow:
    output: touch("slow{{n}}")
    shell: "sleep 1.5"
"""
LIFTED = """
from threshline.plan.workarounds.rate_limit import lift_rate_limit
onstart:
    lift_rate_limit(workflow)
"""
ONE_NAME = """
rule all:
    input: expand("member{n}", n=range(3))
rule member:
    output: touch("member{n}")
    group: lambda wildcards: "bundle"
"""
ON_SLURM = ["--executor", "slurm", "--jobs", "9", "--dry-run"]


def snakemake(folder, snakefile, *options):
    (folder / "Snakefile").write_text(snakefile)
    command = [sys.executable, "-m", "snakemake", "--scheduler", "greedy", *options]
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_rate_limit_however_high_still_wakes_the_scheduler_for_every_job_that_has_ended(tmp_path):
    options = ["--cores", "1", "--forceall", "--verbose", "--max-jobs-per-timespan", "1000000/1s"]
    limited, lifted = (
        snakemake(tmp_path, QUICK_THEN_SLOW + end, *options).count("Resources before job selection")
        for end in ("", LIFTED)
    )
    assert lifted <= QUICK_JOBS + 3
    assert limited >= 2 * QUICK_JOBS


def test_rate_limit_can_be_no_other_than_a_number_of_jobs_in_a_timespan():
    for off in ("none", "", "0", "false"):
        with pytest.raises(WorkflowError, match="Invalid max jobs"):
            MaxJobsPerTimespan.parse_choice(off)


def test_a_script_still_starts_a_python_of_its_own():
    code = "import inspect, snakemake.script as s; print(inspect.getsource(s.PythonScript.execute_script))"
    assert '"{py_exec} {fname:q}"' in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_packing_is_still_needed_since_a_name_joins_no_jobs_and_the_node_is_not_told_the_sizes(tmp_path):
    assert snakemake(tmp_path, ONE_NAME, *ON_SLURM).count("Group job") == 3
    assert not common_settings.pass_group_args


def test_a_member_of_a_group_still_asks_for_a_whole_minute():
    assert Resource("runtime", "5s").value == 1


def test_a_groups_error_is_still_that_of_every_member():
    outcomes = []

    async def postprocess(error, **_):
        outcomes.append(error)

    member = SimpleNamespace(output=[], postprocess=postprocess)
    asyncio.run(GroupJob.postprocess(SimpleNamespace(jobs=[member] * 3, toposorted=[[member] * 3]), error=True))
    assert outcomes == [True] * 3


def test_node_cores_are_still_all_that_a_job_can_see_and_no_resource_limits_them():
    assert Executor.cores.fget(None) == "all"
    assert "get_resource_declarations" not in inspect.getsource(Executor.get_job_args)


def test_threads_that_would_keep_other_steps_off_the_node_are_given_to_the_linear_algebra(tmp_path):
    rule = 'rule fit:\n    threads: workflow.cores\n    shell: "echo threads=$OPENBLAS_NUM_THREADS"'
    assert "threads=64" in snakemake(tmp_path, rule, "--cores", "64")
