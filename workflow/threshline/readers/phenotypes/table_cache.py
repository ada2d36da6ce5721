"""The tables of one source, each read once."""

import pandas as pd

from threshline.config.files import TableFile
from threshline.data.findings import Finding, row_list
from threshline.readers.phenotypes.summary_rows import summary_labels
from threshline.readers.sheets import read_cells
from threshline.wording import listing


class TableCache:
    """Reads each table once, however many keys of the config name it."""

    def __init__(self) -> None:
        self._tables: dict[tuple[str | None, ...], pd.DataFrame] = {}
        self.findings: list[Finding] = []

    def cells(self, spec: TableFile, table: pd.DataFrame | None = None) -> pd.DataFrame:
        """As `read_cells`, without rows of means or totals."""
        key = spec.file, spec.table, spec.decimal, spec.encoding
        if key not in self._tables:
            cells = read_cells(spec, table)
            self.findings += cells.attrs.pop("findings")
            if len(summary := summary_labels(cells, spec)):
                detail = (
                    f"{len(summary):,} rows summarise others, and were left out: {listing(summary.unique(), 12)} "
                    f"(rows {row_list(summary.index)})."
                )
                way_out = "If one of these is a line, give it another name in the file."
                self.findings.append(Finding("warning", "summary-rows", cells.attrs["file"], detail, way_out))
            self._tables[key] = cells.drop(summary.index)
        return self._tables[key]
