"""Write a study's report, and its finding for the terminal."""

from threshline.plan.logs import start_log

start_log(snakemake)

from pathlib import Path

import msgspec

from threshline.config.choices import ChosenStudy
from threshline.data.files import write_text
from threshline.papers.layouts import catalogue, omitted
from threshline.report.finding import three_lines
from threshline.report.page import write_report
from threshline.report.run_results import RunResults

path = Path(snakemake.output.page)
files = [Path(file).relative_to(path.parent).as_posix() for file in snakemake.input.results]
study = msgspec.convert(snakemake.params.settings["study"], ChosenStudy)
run = RunResults(study, path.parent, files, catalogue(study), omitted(study))
write_report(run, path)
write_text(three_lines(run), snakemake.output.finding)
