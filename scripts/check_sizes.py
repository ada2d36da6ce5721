"""Refuse more training lines than the study's models can take, and name the approximations for many."""

from threshline.plan.logs import start_log

start_log(snakemake)

from pathlib import Path

from threshline.data.calls import Calls
from threshline.data.findings import findings_table
from threshline.data.stored import load_table
from threshline.data.tables import write_table
from threshline.validation.limits import check_training_size

settings, records = snakemake.params.settings, load_table(snakemake.input.phenotypes, "records")
chosen = records["set"].isin(settings["sets"]) & records["trait"].isin(settings["traits"])
genotyped = Calls.load(Path(snakemake.input.calls).parent).names
findings = check_training_size(records[chosen], genotyped, settings["models"])
write_table(findings_table(findings), snakemake.output.findings)
