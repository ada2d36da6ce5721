"""Draw one figure, or write one table, of the catalogue."""

from threshline.plan.logs import start_log

start_log(snakemake)

from pathlib import Path

import msgspec

import threshline.report.figures.style  # noqa: F401 (here, so that matplotlib is loaded once for all the figures)
from threshline.config.choices import ChosenStudy
from threshline.papers.render import render_output
from threshline.report.catalogue import Output

settings, path = snakemake.params.settings, Path(snakemake.output.file)
output, study = msgspec.convert(settings["output"], Output), msgspec.convert(settings["study"], ChosenStudy)
render_output(output, path.parents[1], study, settings["sources"], path)
