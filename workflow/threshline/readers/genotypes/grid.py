"""Grids of dosages or of calls in letters, with a line or a marker in each row."""

from collections.abc import Collection, Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd
from msgspec.structs import replace

from threshline.config.files import DescribedColumn, GenotypeFile
from threshline.data.calls import Calls, Loci
from threshline.errors import InputError
from threshline.readers.columns import find_column, header_key
from threshline.readers.described_columns import identify_column
from threshline.readers.genotypes.coding import dosage_codes
from threshline.readers.genotypes.grid_cells import (
    ALLELE_HEADERS,
    CHROMOSOME_HEADERS,
    EMPTY,
    LINE_HEADERS,
    MAP_HEADERS,
    MARKER_HEADERS,
    PLATE_HEADERS,
    POSITION_HEADERS,
    ROW_NAMES,
    Grid,
    from_frame,
    from_r_file,
    from_table,
    line_headers,
)
from threshline.readers.genotypes.letters import declared_alleles
from threshline.readers.genotypes.limits import check_size
from threshline.readers.genotypes.sites import Sites
from threshline.readers.genotypes.source import Site, Source, whole_number
from threshline.readers.names import apply_rename
from threshline.readers.sheets import IN_MEMORY, Table
from threshline.wording import abridged

_FEWEST_RELATED = 5  # a smaller table of calls may be symmetric by chance


class RelationshipsNotCalls(InputError):
    """A relationship matrix where markers were expected."""


def read_grid(source: Source, table: Table, by_hand: bool = False) -> Calls:
    """The calls of a text table or a sheet. One that may be made `by_hand` may have totals or means among them."""
    return _calls(from_table(table, source.spec, by_hand), source.spec, source.known_lines, source.known_markers)


def read_r_grid(source: Source) -> Calls:
    """The calls of an R data frame or matrix."""
    return _calls(from_r_file(source.spec), source.spec, source.known_lines, source.known_markers)


def read_frame(frame: pd.DataFrame, spec: GenotypeFile) -> Calls:
    """The calls of a data frame in memory, whose index or one of whose columns names the rows."""
    spec = replace(spec, file=spec.file or IN_MEMORY, rows=spec.rows or "lines")
    if frame.empty:
        raise InputError(f"{spec.file} holds no calls.\nGive it a row for each line, and a column for each marker.")
    if frame.index.name is not None and frame.index.name == spec.line:
        spec = replace(spec, line=None)
    return _calls(from_frame(frame, spec), spec, (), ())


def _calls(grid: Grid, spec: GenotypeFile, known_lines: Collection[str], known_markers: Collection[str]) -> Calls:
    """The grid with lines in its rows, and its cells as codes."""
    if grid.letters is None and _is_symmetric(grid):
        raise RelationshipsNotCalls(
            f"{grid.file} is a relationship matrix, not markers: it is square and symmetric."
            "\nGive it as `relationship: {file: ...}` in place of `genotypes`."
        )
    column = _name_column(grid, spec)
    row_names = grid.labels[column].tolist()
    if "" in row_names:
        row = grid.labels.index[row_names.index("")]
        raise InputError(f'{grid.file}, row {row}: "{column}" is empty.\nName the row, or delete it.')
    if "" in grid.header:
        raise InputError(f"{grid.file}: a column of calls has no header.\nName the column, or delete it.")
    others = grid.labels.drop(columns=column)
    if (spec.rows or _orientation(grid, column, spec, known_lines, known_markers)) == "lines":
        _refuse_strays(grid, others, PLATE_HEADERS)
        names, markers, by_marker = row_names, list(map(Site, grid.header)), False
    else:
        _refuse_strays(grid, others, MAP_HEADERS)
        described = (_headed(others, own) for own in (ALLELE_HEADERS, CHROMOSOME_HEADERS, POSITION_HEADERS))
        names, by_marker = grid.header, True
        markers = [
            Site(name, declared_alleles(alleles), chromosome, whole_number(position))
            for name, alleles, chromosome, position in zip_longest(row_names, *described, fillvalue="")
        ]
    check_size(grid.file, len(names), len(markers))
    if grid.letters is not None:
        sites = Sites(grid.file, names)
        grid.letters.add_all(sites, markers, grid.values if by_marker else grid.values.T)
        return sites.finish(grid.findings)
    marker_names, _, chromosomes, positions = zip(*markers, strict=True)  # a dosage may count either allele
    codes = np.ascontiguousarray(dosage_codes(grid, spec).T) if by_marker else dosage_codes(grid, spec)
    loci = Loci.build(marker_names, (), chromosomes, positions)
    return Calls(np.array(names, dtype=str), loci, codes, str(grid.file), grid.findings)


def _is_symmetric(grid: Grid) -> bool:
    """Whether the numbers, or a triangle of them, are those of a relationship matrix.

    Without names above or beside it, its first row or column has been taken for them.
    """
    size = min(grid.values.shape)
    if size < _FEWEST_RELATED or max(grid.values.shape) > size + 1:
        return False
    corner = grid.values[-size:, -size:][:200, :200].astype(int)
    off_diagonal = corner[(corner != EMPTY) & ~np.eye(len(corner), dtype=bool)]
    agree = (abs(corner - corner.T) <= 1) | (corner == EMPTY) | (corner.T == EMPTY)
    return bool(agree.all() and len(off_diagonal) and corner.diagonal().min() > off_diagonal.mean())


def _is_row_count(name: str, column: pd.Series) -> bool:
    """R and pandas write row numbers as a first column without a header."""
    return name in ("column 1", ROW_NAMES) and all(map(str.isdigit, column))


def _name_column(grid: Grid, spec: GenotypeFile) -> str:
    """The column that names the rows: by `line`, by its header, or the first that is no row count."""
    labels, line = grid.labels, spec.line
    if labels.columns.has_duplicates:
        repeated = labels.columns[labels.columns.duplicated()][0]
        raise InputError(f'{grid.file} has several columns "{repeated}".\nRename or delete all but one.')
    if isinstance(line, DescribedColumn) and line.distinct:
        return identify_column(labels, line.distinct, grid.file, "genotypes.line")
    if line is not None:
        if len(named := line_headers(spec)) != 1:
            raise InputError(f"{grid.file}: genotypes.line must be one column.\nName the column of line names.")
        return find_column(labels.columns, named[0], grid.file, "genotypes.line")
    candidates = [name for name in labels if header_key(name) not in MAP_HEADERS | PLATE_HEADERS]
    if not candidates:
        raise InputError(f"{grid.file}: no column names the rows.\nAdd one, or name it with genotypes.line.")
    headed = [name for name in candidates if header_key(name) in LINE_HEADERS | MARKER_HEADERS]
    counts = [[str(number + start) for number in range(len(labels))] for start in (0, 1)]
    return (headed + [name for name in candidates if labels[name].tolist() not in counts] + candidates)[0]


def _orientation(
    grid: Grid, column: str, spec: GenotypeFile, known_lines: Collection[str], known_markers: Collection[str]
) -> str:
    """From `line`, known names or telling headers; never from the table's shape."""
    if spec.line is not None:
        return "lines"
    lines, markers, row_names = set(known_lines), set(known_markers), grid.labels[column].tolist()
    in_rows, in_header = (lines.intersection(apply_rename(n, spec.rename)) for n in (row_names, grid.header))
    by_line = len(in_rows) + len(markers.intersection(grid.header))
    by_marker = len(in_header) + len(markers.intersection(row_names))
    if bool(by_line) != bool(by_marker):
        return "lines" if by_line else "markers"
    key = header_key(column)
    word = key.replace("_", " ").replace(".", " ").removesuffix("name").removesuffix("id").strip()
    if {key, word} & LINE_HEADERS:
        return "lines"
    if {key, word} & MARKER_HEADERS or _headed(grid.labels, CHROMOSOME_HEADERS | POSITION_HEADERS):
        return "markers"
    raise InputError(
        f'{grid.file}: cannot tell whether the rows ("{row_names[0]}", ...) or the columns ("{grid.header[0]}", ...) '
        "are the lines; no known name settles it.\nSet genotypes.rows to lines or markers."
    )


def _headed(labels: pd.DataFrame, headers: set[str]) -> Sequence[str]:
    """The cells of the first column with one of these headers; none if there is no such column."""
    return next((column.tolist() for name, column in labels.items() if header_key(name) in headers), [])


def _refuse_strays(grid: Grid, labels: pd.DataFrame, expected: set[str]) -> None:
    """A column of text that is not `expected` may be one of calls with a fault, so only the user can leave it out."""
    strays = [
        f'"{name}" ("{max(column[:60], key=len)}")'
        for name, column in labels.items()
        if header_key(name) not in expected and not _is_row_count(name, column) and any(column)
    ]
    if strays:
        raise InputError(
            f"{grid.file}: these columns hold other things than calls: {abridged(strays, 10)}.\n"
            "List them under genotypes.exclude, and name the column of lines with genotypes.line; or correct them."
        )
