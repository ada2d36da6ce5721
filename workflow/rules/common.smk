import os
import sys
from importlib.util import find_spec
from pathlib import Path

# As a remote module, this is an address, and the library must be installed.
CHECKOUT = Path(str(workflow.current_basedir), "..").resolve()
if (CHECKOUT / "threshline").is_dir():
    sys.path.insert(0, str(CHECKOUT))
    os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, [str(CHECKOUT), os.getenv("PYTHONPATH")])))
elif not find_spec("threshline"):
    sys.exit("This workflow needs its library beside Snakemake.\nInstall the same release of Threshline with pip.")

from threshline.config.parse import DOWNLOADS, SIMULATED
from threshline.config.syntax import check_configs
from threshline.data.files import read_json
from threshline.errors import InputError
from threshline.plan import receipts
from threshline.plan.command import ROOT, check_release
from threshline.plan.contents import without_braces
from threshline.plan.disk import check_writable
from threshline.plan.evaluation import Evaluation
from threshline.plan.execution import Execution
from threshline.plan.jobs import SETTINGS
from threshline.plan.locks import begin_run, leave_note
from threshline.plan.outdated import set_aside_at_start
from threshline.plan.resources import needs
from threshline.plan.run import Plan, one_of
from threshline.plan.startup import collect_garbage_rarely
from threshline.plan.study import GATHERED
from threshline.plan.workarounds.forked_scripts import fork_scripts
from threshline.plan.workarounds.node_cores import keep_to_allotted_cores
from threshline.plan.workarounds.packed_jobs import pack_cluster_jobs
from threshline.plan.workarounds.rate_limit import lift_rate_limit

collect_garbage_rarely()
fork_scripts()

if not workflow.overwrite_configfiles and "studies" not in config:

    configfile: str(ROOT / "config" / "demo.yaml")


try:
    if CHECKOUT != (ROOT / "workflow").resolve():
        check_release(lambda name: workflow.source_path(name))
    check_configs(workflow.overwrite_configfiles or ())
    plan = Plan(config, ROOT)
    if workflow.is_main_process:
        for folder in (".snakemake", *(study.folder for study in plan.studies.values())):
            check_writable(folder)
        begin_run(on_cluster=workflow.resource_settings.nodes is not None)
except InputError as error:
    sys.exit(str(error))

execution = Execution(workflow, plan)

ENVIRONMENT = str(ROOT / "envs" / "threshline.yaml")
WORK = "results/{study}/work"
LOGS = "results/{study}/logs"
PRESENT = f"{WORK}/present_config.json"  # written once what earlier configs gave is out of the way
# Give `ancient` no file that a job may write again. Snakemake then looks at no job after it, however outdated.
AUDITED = f"{WORK}/audited"
NAME = "[^/]+"


wildcard_constraints:
    study=one_of(plan.studies),
    source=NAME,
    panel=NAME,
    set=NAME,
    sets=NAME,
    trait=NAME,
    model=NAME,
    scheme="cv|family|forward",


pack_cluster_jobs(plan.config.max_job_minutes)
keep_to_allotted_cores(workflow)


onstart:
    lift_rate_limit(workflow)
    leave_note(on_cluster=not workflow.local_exec)  # `--jobs` was only a sign of it
    set_aside_at_start(plan, outputs_by_log())


def settings(script):
    """A job's one parameter."""
    return lambda wildcards: plan.settings(script, wildcards)


def receipt(script):
    """The input by which a job is repeated unless it has finished with these settings."""

    def path_of(wildcards):
        path = receipts.receipt_path(script, wildcards)
        if receipts.holds(path, plan.settings(script, wildcards)):
            return ancient(path)
        receipts.outdate(path)
        return path

    return path_of


def by_contents(files):
    """For the input `files` of a rule with a receipt. The date counts only for a file that this run may write."""

    def paths_of(wildcards):
        paths = map(without_braces, files(wildcards))
        return [path if path.startswith((SIMULATED, "results/")) else ancient(path) for path in paths]

    return paths_of


def outputs_by_log():
    """The paths that the rules of a study write."""
    own = [getattr(rules, name) for name in (*SETTINGS, "draw_figure", "write_table") if rules.has(name)]
    return {str(rule.log[0]): [str(path) for path in rule.output] for rule in own}


def fit_inputs(wildcards):
    """In one function, since Snakemake's cost for each adds up over thousands of fits."""
    awaited = {
        "compiled": plan.compiled(wildcards.study, wildcards.model),
        "receipt": receipt("fit_model")(wildcards),
    }
    return plan[wildcards].fit_data(Evaluation.of(wildcards), wildcards.model) | awaited


def fold_counts(wildcards):
    """Asks the checkpoint only when called, so that a study without families or years never waits for it."""
    return lambda: read_json(checkpoints.count_folds.get(study=wildcards.study).output.folds)
