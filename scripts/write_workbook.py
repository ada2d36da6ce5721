"""Write the selection lists, and the trials behind them, as a spreadsheet."""

from threshline.plan.logs import start_log

start_log(snakemake)

from threshline.data.tables import read_table, read_tables
from threshline.data.workbook import write_workbook
from threshline.selection.line_facts import overall_with_facts, with_facts
from threshline.selection.workbook import by_trial_sheets, list_sheets, marked, plot_means, trial_sheet

given = snakemake.input
selection = with_facts(read_table(given.selection), read_table(given.line_values), read_table(given.lines))
sheets = list_sheets(selection, overall_with_facts(read_tables(given.overall), selection) if given.overall else None)
if given.trials:
    sheets += [trial_sheet(read_tables(given.trials))]
if given.line_by_trial:
    sheets += by_trial_sheets(selection, read_tables(given.line_by_trial), "by trial")
if given.plots:
    sheets += by_trial_sheets(selection, plot_means(read_tables(given.plots)), "raw means")
write_workbook(marked(sheets, snakemake.params.settings["simulated"]), snakemake.output.workbook)
