"""KASP reports, and other long tables with a row for each sample and marker."""

import re
from array import array
from collections.abc import Iterator, Sequence

import numpy as np

from threshline.arrays import Array, Integers
from threshline.data.calls import Calls
from threshline.data.findings import Finding
from threshline.errors import InputError
from threshline.readers.columns import find_column
from threshline.readers.genotypes.grid import read_grid
from threshline.readers.genotypes.grid_cells import line_headers
from threshline.readers.genotypes.letters import Letters, as_call
from threshline.readers.genotypes.limits import check_size
from threshline.readers.genotypes.sites import Sites
from threshline.readers.genotypes.source import UNREADABLE, Site, Source, rows_left_out
from threshline.readers.headers import Row
from threshline.readers.sheets import Table, table_rows
from threshline.wording import listing

# The headers of a long table's three columns, without spaces and marks. The report's own come first.
_SAMPLE = ("subjectid", "sampleid", "samplename", "sample", "line", "taxa", "accession", "gid")
_MARKER = ("snpid", "snpname", "snp", "markerid", "markername", "marker", "assay")
_CALL = ("call", "genotypecall", "genotype", "result")
_GRID = "dnaassay"  # the corner of a report that is exported as a grid
_CONTROLS = {"", "NTC", "EMPTY", "BLANK"}  # as a sample's name


def is_kasp(source: Source) -> bool:
    """By its header or, since that may stand far down, by the sections above it."""
    starts = [_keys(row[:4]) for row in source.head]
    titled = any(keys[0].startswith("kbiosciences") or keys == ["snp", "plate", "y", "het"] for keys in starts)
    headed = any(_is_header(_keys(row)) for row in source.head)
    called = (bool(as_call(cell)) and len(cell) > 1 for row in source.head[1:] for cell in row)
    return titled or any(keys[0] == _GRID for keys in starts) or (headed and any(called))


def read_kasp(source: Source) -> Calls:
    """The calls of the section Data. The config's `line` may name another column than SubjectID."""
    rows = table_rows(source.spec)
    above: list[int] = []
    for row, cells in rows:
        if _is_header(keys := _keys(cells)):
            header = [cell.strip() for cell in cells]
            while not header[-1]:
                header.pop()
            table = Table(header, _below(source, header, rows), remarks={"above": above})
            return read_grid(source, table) if keys[0] == _GRID else _read_long(source, table)
        above.append(row)
    raise InputError(
        f"{source.path} is a KASP report without its calls: no row has the headers Call, SNPID and SubjectID.\n"
        "Export it again, with the section Data."
    )


def _keys(cells: Sequence[str]) -> list[str]:
    return [re.sub("[^a-z0-9]", "", cell.lower()) for cell in cells[:50]]


def _is_header(keys: list[str]) -> bool:
    return keys[0] == _GRID or all(set(keys).intersection(headers) for headers in (_SAMPLE, _MARKER, _CALL))


def _below(source: Source, header: list[str], rows: Iterator[Row]) -> Iterator[Row]:
    """Rows as wide as the header. Unless they are a grid's, they may leave out their last, empty cells."""
    width = len(header)
    fewest = width if _keys(header)[0] == _GRID else 0
    for row, cells in rows:
        if len(cells) < fewest or any(map(str.strip, cells[width:])):
            raise InputError(
                f"{source.path}, row {row}: {len(cells):,} cells, where the header has {width:,}. The file is "
                "truncated, or the row is damaged.\nCorrect the row, or export the file again."
            )
        yield row, cells[:width] + [""] * (width - len(cells))


def _read_long(source: Source, table: Table) -> Calls:
    path, keys, header = source.path, _keys(table.header), table.header
    sample, marker, call = (next(keys.index(key) for key in own if key in keys) for own in (_SAMPLE, _MARKER, _CALL))
    for name in line_headers(source.spec)[:1]:
        sample = header.index(find_column(header, name, path, "genotypes.line"))
    samples: dict[str, int] = {}
    markers: dict[str, int] = {}
    letters, found, controls, notes = Letters(), array("i"), [], table.remarks["above"]
    for row, cells in table.rows:
        name, assay, number = cells[sample].strip(), cells[marker].strip(), letters[cells[call]]
        if cells[call].strip() == header[call] or not any(map(str.strip, cells[1:])):
            notes.append(row)
        elif number == UNREADABLE or cells[call].strip() == "0":
            raise InputError(
                f'{path}, row {row}: "{cells[call]}" is no call in letters, such as A:G.\nWrite ? for no call. If the '
                "calls are dosages, pivot the table to a row for each line and a column for each marker."
            )
        elif not assay or (number and not name):
            raise InputError(f"{path}, row {row}: a call has no sample or no marker.\nComplete or delete the row.")
        elif name.upper() in _CONTROLS or cells[call].strip().upper() == "NTC":
            controls.append(row)
        else:
            found.extend((markers.setdefault(assay, len(markers)), samples.setdefault(name, len(samples)), number))
    if not samples:
        raise InputError(f"{path} has no calls below its header.\nCheck that the file is complete.")
    check_size(path, len(samples), len(markers))
    findings = rows_left_out(path, notes) + rows_left_out(path, controls, "controls or empty wells")
    numbers, disputed = _pivot(np.frombuffer(found, dtype=np.intc).reshape(-1, 3), (len(markers), len(samples)))
    if len(disputed):
        names = listing(np.array(list(samples))[np.unique(disputed)], 5)
        detail = f"{len(disputed):,} calls were repeated with another result, and count as missing: those of {names}."
        findings.append(Finding("warning", "conflicting-calls", path.name, detail, "Give each plant its own name."))
    sites = Sites(path, list(samples))
    letters.add_all(sites, map(Site, markers), numbers)
    return sites.finish(findings)


def _pivot(found: Array, shape: tuple[int, int]) -> tuple[Array, Integers]:
    """Markers x samples from rows of (marker, sample, call); and the sample of each call whose repeats disagree."""
    marker, sample, number = found[found[:, 2] > 0].T
    numbers = np.zeros(shape, dtype=np.int16)
    numbers[marker, sample] = number
    differs = numbers[marker, sample] != number
    numbers[marker[differs], sample[differs]] = 0
    return numbers, np.unique([marker[differs], sample[differs]], axis=1)[1]
