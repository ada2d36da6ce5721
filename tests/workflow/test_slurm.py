"""The cluster profile on a real SLURM, the resources that jobs ask for, and the conda environment."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from importlib.metadata import packages_distributions
from itertools import pairwise
from types import SimpleNamespace

import pandas as pd
import pytest
import yaml

from threshline.plan.receipts import FOLDER
from workflows import COMMAND, ENVIRONMENT, ROOT, small_study, threshline

FAMILIES = {"file": "plots.csv", "line": "line", "environment": "year", "block": "block", "family": "family"}
TABLES = ["results/trial/predictions.tsv.gz", "results/trial/summary.tsv"]
SITE = ["--default-resources", "slurm_account=breeding", "slurm_partition=short"]  # which allows 8 minutes
SITE += ["--set-resources", "describe_trials:slurm_partition=tiny", "describe_trials:runtime=6"]  # which allows 2
SITE += ["estimate_line_values:runtime=8", "find_structure:mem_mb=9000*attempt"]  # the node has 16,000 MB
ENDLESS = "results/trial/work/fits/cv/all/score/rrblup/fold-1.repeats-1-90000000.npz"
# This cluster has no accounting database, and no queue to wait in.
POLLING = ["--slurm-status-command=squeue", "--slurm-init-seconds-before-status-checks=1"]
POLLING += ["--seconds-between-status-checks=1"]


def obstacle():
    for program in ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare"):
        if not shutil.which(program):
            return f"{program} is not on the PATH: install slurm-wlm, munge and iproute2, and run as root"
    probe = subprocess.run(
        ["unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "true"], capture_output=True
    )
    return "needs root, with the privilege to create namespaces" if os.geteuid() or probe.returncode else None


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Three studies in one run: one with a checkpoint, one without markers, and one whose scores are off its scale.

    Three fits fail once, as mishaps/sitecustomize.py says.
    """
    if reason := obstacle():
        (pytest.fail if os.environ.get("THRESHLINE_REQUIRE_SLURM") else pytest.skip)(reason)
    folder = tmp_path_factory.mktemp("cluster")
    small_study(folder, phenotypes=FAMILIES, validation={"folds": 4, "repeats": 2})
    trial = yaml.safe_load((folder / "config.yaml").read_text())["studies"]["trial"]
    field = {key: trial[key] for key in ("simulated", "phenotypes", "traits")}
    faulty = field | {"traits": {"score": {"scale": [1, 5], "better": "low"}}}
    (folder / "config.yaml").write_text(yaml.safe_dump({"studies": {"trial": trial, "field": field, "faulty": faulty}}))
    local = shutil.copytree(folder, tmp_path_factory.mktemp("local"), dirs_exist_ok=True)
    others = ["results/field/line_values.tsv", "results/faulty/audit.tsv"]
    others += ["results/trial/trial_statistics.tsv", "results/trial/structure.tsv", ENDLESS]
    words = ["run", "config.yaml", *TABLES, *others, "--keep-going", "--retries=1", "--profile", "slurm"]
    done = subprocess.run(
        ["bash", ROOT / "tests" / "slurm_cluster.sh", folder / "daemons", *COMMAND, *words, *SITE, *POLLING],
        cwd=folder,
        env=ENVIRONMENT | {"PYTHONPATH": f"{ROOT}/workflow:{ROOT}/tests/workflow/mishaps"},
        capture_output=True,
        text=True,
        timeout=900,
    )
    (folder / "screen.txt").write_text(done.stderr)
    assert all((folder / table).exists() for table in TABLES), done.stderr
    columns = ["id", "state", "account", "partition", "cores", "memory", "time", "name"]
    jobs = pd.read_csv(folder / "daemons" / "jobs.txt", sep="|", names=columns).sort_values("id")
    jobs["memory"] = jobs["memory"].str.removesuffix("M").astype(int)
    jobs["minutes"] = jobs["time"].str.extract(r"(\d+):00$")[0].astype(float)
    ending = done.stderr.partition("did not finish.\n")[2]
    return SimpleNamespace(folder=folder, local=local, jobs=jobs, screen=done.stderr, ending=ending)


def test_slurm_gives_the_numbers_of_the_local_run(cluster):
    threshline(cluster.local, "run", "config.yaml", *TABLES, "--cores", 1)
    for table in TABLES:
        there, here = (pd.read_csv(folder / table, sep="\t") for folder in (cluster.folder, cluster.local))
        pd.testing.assert_frame_equal(there, here, check_exact=True)
    assert set(pd.read_csv(cluster.folder / TABLES[1], sep="\t")["scheme"]) == {"cv", "family"}


def test_the_fits_of_a_scheme_share_one_cluster_job_that_asks_for_less_than_a_minute_each(cluster):
    for scheme in ("cv", "family"):  # before and after the checkpoint
        assert f"8 × fit_model of trial.{scheme}, 5 min and 1,000 MB." in cluster.screen


def test_an_exception_a_kill_and_the_time_limit_repeat_only_the_fit_that_they_hit(cluster):
    fits = (cluster.folder / "fits.txt").read_text().split()
    interrupted = [fit for fit in fits if fit.startswith("family/")][3]
    twice = dict.fromkeys(["cv/all/score/knn/fold-1", "cv/all/score/rrblup/fold-2", interrupted], 2)
    assert Counter(fits) == dict.fromkeys(fits, 1) | twice
    assert len(set(fits)) == 16
    assert "2 × fit_model of trial.cv, 8 min and 2,000 MB, attempt 2." in cluster.screen
    assert "5 × fit_model of trial.family, 8 min and 2,000 MB, attempt 2." in cluster.screen
    assert list(cluster.jobs["state"][cluster.jobs["name"].str.endswith("family_fit_model")]) == [
        "TIMEOUT",
        "COMPLETED",
    ]
    assert "of 5 min and 1,000 MB ran out of time." in cluster.screen


def test_a_step_that_has_had_all_the_time_allowed_is_not_tried_again(cluster):
    assert list(cluster.jobs["state"][cluster.jobs["name"] == "rule_field_estimate_line_values"]) == ["TIMEOUT"]
    assert "8 min and 1,000 MB ran out of time on this one step" in cluster.ending


def test_a_fit_that_needs_more_than_the_limit_is_never_submitted_and_the_way_out_is_shown(cluster):
    assert re.search(r"job may ask for 8\.\nSplit .*repeats_per_job=\d+.*max_job_minutes=\d+", cluster.ending)
    assert cluster.jobs["minutes"].max() == 8


def test_a_retry_that_slurm_rejects_ends_with_the_first_cause_and_slurms_reason(cluster):
    rejected = "18,000 MB was not accepted. Memory specification can not be satisfied."
    assert re.search(f"The step was killed.*\\n.*\\nIt could not be tried again.*{rejected}", cluster.ending)


def test_the_next_run_repeats_nothing_and_a_dry_run_shows_groups_of_the_users_size_and_limit(cluster):
    figures = [f"results/trial/figures/{name}.png" for name in ("line-values", "trial-correlations")]
    options = ["--profile", "slurm", "--dry-run", "--group-components", "steps=1", "--config", "max_job_minutes=3"]
    screen = threshline(cluster.folder, "run", "config.yaml", *TABLES, *figures, *options)
    assert "fit_model" not in screen
    assert screen.count("Group job") == screen.count("It asks for 3 min and 1,000 MB.") == 2


def test_every_cluster_job_has_the_account_and_partition_and_its_id_is_shown(cluster):
    jobs = cluster.jobs[~cluster.jobs["name"].str.contains("describe_trials")]
    assert set(zip(jobs["account"], jobs["partition"], strict=True)) == {("breeding", "short")}
    accepted = cluster.jobs["id"][cluster.jobs["memory"] <= 16000]
    assert sorted(map(int, re.findall(r"Submitted job (\d+):", cluster.screen))) == list(accepted)


def test_a_job_that_waits_for_the_two_cores_says_so(cluster):
    assert re.search(r"SLURM jobs? \d.* waiting at .*: (Resources|Priority) \(", cluster.screen)


def test_a_job_beyond_its_partitions_limit_is_cancelled_once_and_the_way_out_is_shown(cluster):
    assert list(cluster.jobs["state"][cluster.jobs["partition"] == "tiny"]) == ["CANCELLED"]
    assert "PartitionTimeLimit. It asked for 6 minutes, and partition tiny allows 2." in cluster.screen


def test_a_retry_asks_for_double_up_to_the_limit_and_the_cause_reaches_the_screen(cluster):
    failed = cluster.jobs[cluster.jobs["name"].str.contains("faulty")]
    assert list(failed["memory"]) == [1000, 2000]
    assert list(failed["minutes"]) == [5, 8]
    assert "outside the scale 1 to 5" in cluster.screen


def test_a_group_keeps_to_its_one_core_on_a_node_that_shows_more(cluster):
    """A fit opens its log when it starts, and writes nothing to it."""
    receipts = (
        json.loads(path.read_text() or "{}") for path in cluster.folder.glob(f"{FOLDER}/fit_model/*/receipt.json")
    )
    ends = {next(iter(own["sizes"])): own["finished"] for own in receipts if own}
    spans = sorted(
        ((cluster.folder / fit.replace("/work/", "/logs/")).with_suffix(".log").stat().st_mtime, end)
        for fit, end in ends.items()
        if "/fits/cv/" in fit
    )
    assert len(spans) == 8
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))


def script_rules():
    text = "\n".join(path.read_text() for path in (ROOT / "workflow" / "rules").glob("*.smk"))
    rules = [rule for rule in re.split(r"^(?:rule|checkpoint) ", text, flags=re.MULTILINE) if "    script:" in rule]
    return {rule.split(":")[0]: rule for rule in rules}


def test_every_rule_with_a_script_declares_memory_and_time_from_its_data():
    assert len(script_rules()) > 20
    for name, rule in script_rules().items():
        assert f'**needs("{name}"' in rule, name


def test_every_users_file_goes_by_its_contents():
    for name, rule in script_rules().items():
        assert (" files=" in rule) == (" files=by_contents(" in rule), name


def test_every_job_that_may_run_on_a_node_keeps_a_receipt():
    for name, rule in script_rules().items():
        script = re.search(r"scripts/(\w+)\.py", rule)[1]
        assert (
            re.search(rf'receipt\("{script}"\)|unpack\(fit_inputs\)', rule)
            or "localrule: True" in rule
            or name == "compile_model"
        ), name


def test_the_profiles_share_no_key():
    default, slurm = (
        yaml.safe_load((ROOT / "profiles" / name / "config.yaml").read_text()) for name in ("default", "slurm")
    )
    assert not default.keys() & slurm.keys()
    assert "default-resources" not in default


def conda_pins():
    *conda, pip = yaml.safe_load((ROOT / "envs" / "threshline.yaml").read_text())["dependencies"]
    pins = [re.split("=+", pin.split(";")[0]) for pin in conda + pip["pip"] if pin != "pip"]
    return {name: version for name, version in pins if name != "python"}


def test_conda_pins_the_versions_of_the_requirements():
    pinned = {line.split()[0] for line in (ROOT / "envs" / "requirements.txt").read_text().splitlines()}
    assert {f"{name}=={version}" for name, version in conda_pins().items()} <= pinned


def test_conda_has_every_package_that_a_job_imports():
    files = [*(ROOT / "scripts").glob("*.py"), *(ROOT / "workflow" / "threshline").rglob("*.py")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    packages = {module.split(".")[0] for module in modules} - sys.stdlib_module_names - {"threshline"}
    packages = {package for package in packages if not package.startswith("snakemake")}  # for its own process
    providers, pins = packages_distributions(), conda_pins()
    assert "numba" in packages
    for package in packages:
        assert {name.lower().replace("_", "-") for name in providers[package]} & pins.keys(), package
