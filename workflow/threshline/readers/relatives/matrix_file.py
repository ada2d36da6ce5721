"""A relationship matrix as a table: a square or a triangle with the lines' names, or a row for each pair of lines."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path

import numpy as np
import pandas as pd

from threshline.arrays import Floats
from threshline.config.files import RelationshipFile
from threshline.errors import InputError
from threshline.readers.headers import HEAD_ROWS, Row
from threshline.readers.phenotypes.scores import MISSING_WORDS
from threshline.readers.rdata_files import R_SUFFIXES, read_r_object
from threshline.readers.sheets import table_rows
from threshline.readers.text_files import existing
from threshline.wording import listing

MAX_LINES = 10_000


def read_table_of_lines(spec: RelationshipFile) -> tuple[list[str], Floats]:
    """The names, and the numbers with their columns in the order of the rows. An empty cell is NaN."""
    in_r = existing(spec.file).suffix.lower() in R_SUFFIXES
    beside, above, values = _from_r(spec) if in_r else _from_rows(_rows(spec), spec.file)
    if not (beside or above):
        raise InputError(f"{spec.file}: the matrix names no lines.\nPut their names in its first row and column.")
    for names, side in ((beside, "row"), (above, "column")):
        if "" in names:
            raise InputError(f"{spec.file}: the matrix's {side} {names.index('') + 1} has no name.\nName it.")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"{spec.file}: several {side}s are named {listing(repeated, 5)}.\nKeep one of each.")
    if beside and above and list(map(_as_header, beside)) != list(map(_as_header, above)):
        _require_same_names(beside, above, spec.file)
    if beside != above and set(beside) == set(above):
        values = values[:, pd.Index(above).get_indexer(beside)]
    if values.shape[0] != values.shape[1]:
        raise InputError(
            f"{spec.file}: the matrix has {values.shape[0]:,} rows and {values.shape[1]:,} columns of numbers.\n"
            "A relationship matrix has one row and one column for each line; markers go under `genotypes`."
        )
    return beside or above, values


def looks_like_matrix(spec: RelationshipFile) -> bool:
    """Whether a table's first rows are named as some of its columns are. A file that is no table is no matrix."""
    try:
        if Path(spec.file).suffix.lower() in R_SUFFIXES:
            beside, above, _ = _from_r(spec)
        else:
            head = [cells for _, cells in islice(_rows(spec), HEAD_ROWS)]
            beside, above = [cells[0] for cells in head], max(head, key=len, default=[])
    except InputError:
        return False
    names = [name for name in beside if not name.isdigit()]
    return len(set(map(_as_header, above)) & set(map(_as_header, names))) > max(4, len(beside) / 2)


def _as_header(name: str) -> str:
    """A name in any letter case, and as R's `data.frame` rewrites it above a column: `1-A` becomes `X1.A`."""
    return re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}").casefold()


def _require_same_names(beside: list[str], above: list[str], file: str) -> None:
    sides = {"rows": set(beside) - set(above), "columns": set(above) - set(beside)}
    if causes := [f"only the {side} have {listing(sorted(own), 5)}" for side, own in sides.items() if own]:
        raise InputError(
            f"{file}: the rows and the columns of the matrix name different lines: {'; '.join(causes)}.\n"
            "Give both the same names. Markers go under `genotypes`."
        )


def _check_size(file: str, lines: int) -> None:
    if lines > MAX_LINES:
        raise InputError(
            f"{file} has more than {MAX_LINES:,} lines, the limit for a relationship matrix.\n"
            "Leave out the lines that the study does not need, or give the pedigree or the markers themselves."
        )


def _from_r(spec: RelationshipFile) -> tuple[list[str], list[str], Floats]:
    """The names of the rows and of the columns, none where R has none, and the numbers."""
    frame = read_r_object(spec.file, spec.table)
    _check_size(spec.file, max(frame.shape) - 1)
    if frame.shape[1] and not pd.api.types.is_numeric_dtype(frame.iloc[:, 0]):
        frame = frame.set_index(frame.columns[0])
    if not all(map(pd.api.types.is_numeric_dtype, frame.dtypes)):
        raise InputError(f"{spec.file}: the matrix holds text.\nSave it with numbers only, and names as its dimnames.")
    beside, above = ([] if isinstance(names, pd.RangeIndex) else list(map(str, names)) for names in frame.axes)
    return beside, above, frame.to_numpy(dtype=float, copy=True)


def _rows(spec: RelationshipFile) -> Iterator[Row]:
    """The rows without their last, empty cells, one at a time: as text, the whole would be too large."""
    for number, cells in table_rows(spec):
        while not cells[-1].strip():
            cells.pop()
        yield number, cells


def _from_rows(rows: Iterator[Row], file: str) -> tuple[list[str], list[str], Floats]:
    """As `_from_r`. Titles above the table are passed over, and so is the count of lines that TASSEL puts there."""
    head = list(islice(rows, HEAD_ROWS))
    if len(head) < 2:
        raise InputError(f"{file} holds no matrix.\nCheck that it is the right file, and complete.")
    width = max(len(cells) for _, cells in head)
    _check_size(file, width - 2)
    if width == 3 and len(head) > 3:
        return _from_pairs(chain(dropwhile(lambda row: not _is_pair(row[1]), head), rows), file)
    while head[1:] and not (_holds_numbers(head[0][1]) or 2 * len(head[0][1]) > width):
        del head[0]
    first, labels = ([cell.strip() for cell in cells] for cells in (head[0][1], [cells[0] for _, cells in head[1:]]))
    has_header = not _holds_numbers(first) or _are_numbered(first[1:])
    has_labels = not _holds_numbers(["", *labels]) or _are_numbered(labels)
    beside, numbers = [], []
    for row, cells in chain(head[has_header:], rows):
        beside += [cells[0].strip()] * has_labels
        numbers.append(_numbers(cells[has_labels:], file, row))
        _check_size(file, len(numbers))
    has_corner = has_labels and (not first[0] or len(first) > len(beside) or first[0] not in beside)
    above = first[has_corner:] if has_header else []
    values = np.full((len(numbers), max([len(above), *map(len, numbers)])), np.nan)
    for target, source in zip(values, numbers, strict=True):
        target[: len(source)] = source
    if above and values.shape[1] > len(above):
        raise InputError(f"{file}: a row has more numbers than the header has names.\nName every column.")
    return beside, above, values


def _is_pair(cells: list[str]) -> bool:
    return len(cells) == 3 and _as_number(cells[2]) is not None


def _from_pairs(rows: Iterator[Row], file: str) -> tuple[list[str], list[str], Floats]:
    """As `_from_r`, from rows of two lines and a number. Two lines without a row are unrelated."""
    places: dict[str, int] = {}
    lines, numbers = array("i"), array("d")
    for row, cells in rows:
        if len(cells) != 3:
            raise InputError(f"{file}, row {row}: it does not hold two lines and a number.\nCorrect or delete it.")
        lines.extend([places.setdefault(name.strip(), len(places)) for name in cells[:2]])
        numbers.extend(_numbers(cells[2:], file, row))
        _check_size(file, len(places))
    names, cells_of = list(places), (lines[::2], lines[1::2])
    values = np.full((len(names), len(names)), np.nan)
    values[cells_of] = numbers
    if (other := abs(values[cells_of] - numbers) > 0).any():
        pair = listing(names[side[other.argmax()]] for side in cells_of)
        raise InputError(f"{file}: the pair {pair} has several rows, with different numbers.\nKeep one.")
    values[np.isnan(values) & np.isnan(values.T) & ~np.eye(len(names), dtype=bool)] = 0
    return names, [], values


def _are_numbered(cells: Sequence[str]) -> bool:
    """Lines may be named by whole numbers. Unlike a row of the matrix, these differ from each other."""
    return all(map(str.isdigit, cells)) and len(set(cells)) > max(3, len(cells) / 2)


def _holds_numbers(cells: Sequence[str]) -> bool:
    """Whether most cells after the first are numbers, of those that are not empty."""
    found = [_as_number(cell) is not None for cell in cells[1:] if cell.strip().casefold() not in MISSING_WORDS]
    return 2 * sum(found) > len(found)


def _as_number(cell: str) -> float | None:
    """NaN for an empty cell, and None for text. No relationship has thousands, so a comma is a decimal mark."""
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return np.nan if cell.strip().casefold() in MISSING_WORDS else None


def _numbers(cells: list[str], file: str, row: int) -> Floats:
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        numbers = list(map(_as_number, cells))
    if None in numbers:
        raise InputError(
            f'{file}, row {row}: "{cells[numbers.index(None)]}" is no number.\n'
            "A relationship matrix has numbers only, with the lines' names above and beside them."
        )
    return np.array(numbers, dtype=float)
