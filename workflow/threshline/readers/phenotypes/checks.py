"""Which lines are checks."""

import numpy as np

from threshline.config.files import CheckColumn
from threshline.config.section import as_list
from threshline.data.findings import Finding
from threshline.errors import InputError
from threshline.readers.names import unknown_name
from threshline.readers.phenotypes.plot_files import PlotFile, matching_labels
from threshline.wording import count, listing

MOST_SHARED = 20  # so many checks may well stand among the lines of a small trial


def check_names(files: list[PlotFile], findings: list[Finding]) -> set[str]:
    """A name flagged as a check once is a check everywhere."""
    plots = files[0]
    lines, checks = plots.labels["line"], plots.spec.checks
    names = {name for file in files[1:] for name in file.labels["line"].unique()}
    _require_own_names(plots, names, files[-1].name)
    flagged = np.zeros(len(lines), dtype=bool)
    if isinstance(checks, CheckColumn):
        column = plots.cells[plots.find(checks.column, "phenotypes.checks.column")]
        flagged = column.isin(matching_labels(list(column.unique()), checks.value, any_case=True)).to_numpy()
        if not flagged.any():
            raise InputError(
                f'{plots.name}: no row has "{column.name}" equal to {listing(map(str, as_list(checks.value)))} '
                f"(phenotypes.checks.value). It holds {listing(sorted(column.unique()))}.\nCorrect the value."
            )
        names |= set(lines[flagged])
    else:
        listed = {plots.renamed.get(name, name) for name in as_list(checks)}
        present = names | set(lines.unique())
        for name in sorted(listed - present):
            raise unknown_name(name, present, f"{plots.name} has no line", "phenotypes.checks")
        flagged, names = lines.isin(listed).to_numpy(), names | listed
    names.discard("")
    if both := sorted(names.intersection(lines[~flagged].unique())):
        detail = f"A check in some rows is a check in all ({count(len(both), 'name')}): {listing(both)}."
        findings.append(Finding("note", "check-everywhere", plots.name, detail))
    return names


def _require_own_names(plots: PlotFile, checks: set[str], file: str) -> None:
    """Refuse two files that each number their entries from 1, whereby most lines would become checks."""
    lines = set(plots.labels["line"].unique()) - {""}
    if len(both := lines & checks) > max(len(lines) / 2, MOST_SHARED):
        raise InputError(
            f"{len(both):,} of the {len(lines):,} lines of {plots.name} have the names of checks in {file}: "
            f"{listing(sorted(both), 5)}.\nIf each file numbers its own entries, add this line under `check_plots`:\n"
            "      rename: {pattern: '^', to: 'check '}"
        )
