"""Fit one model to one fold of each repeat, and predict its test lines."""

from threshline.plan.logs import start_log

start_log(snakemake)

from pathlib import Path

import msgspec

from threshline.data.files import read_arrays, write_arrays
from threshline.markers.panel import Panel
from threshline.validation.fitting import FitSettings, Job, run_job

names = snakemake.wildcards
job = Job(names.scheme, names.trait, names.model, int(names.fold), range(int(names.first), int(names.last) + 1))
settings = msgspec.convert(snakemake.params.settings, FitSettings)
datasets = [read_arrays(file) for file in snakemake.input.datasets]
panel = Panel.load(Path(snakemake.input.panel).parent, [Path(file).stem for file in snakemake.input.kernels])
write_arrays(run_job(job, datasets, panel, settings), snakemake.output.fit)
