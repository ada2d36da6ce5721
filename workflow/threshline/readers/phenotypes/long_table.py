"""A long table, such as Field Book's database export: each row has one trait's label and its value."""

import difflib
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from threshline.arrays import Array, Flags
from threshline.config.files import PhenotypeFile
from threshline.config.section import Texts, as_list
from threshline.errors import InputError
from threshline.readers.columns import find_column, header_key, matching_columns
from threshline.wording import listing

_TRAIT_HEADER = re.compile(r"(observation)?(trait|variable|parameter|character|measure|measurement)(name|label)?")


def spread_traits(
    cells: pd.DataFrame, spec: PhenotypeFile, labels: Mapping[str, Texts], key: str
) -> tuple[pd.DataFrame, dict[str, Texts], dict[str, Array]]:
    """The cells with a column for each of the traits' `labels`, filled in its own rows.

    Also each trait's columns, and the numbers of its rows.
    """
    file = cells.attrs["file"]
    label = find_column(cells.columns, spec.trait or "", file, f"{key}.trait")
    value = find_column(cells.columns, spec.value or "", file, f"{key}.value")
    codes, present = pd.factorize(cells[label].to_numpy())
    spread, cause = cells.copy(deep=False), f'{file}: no row has "{label}" equal to'
    columns: dict[str, Texts] = {}
    rows = {}
    for name, wanted in labels.items():
        found = [_label_meant(list(present), one, cause, f"traits.{name}.column") for one in as_list(wanted)]
        headers = [f"{one} ({value})" if one in cells else one for one in found]
        own = [np.array([header_key(other) == header_key(one) for other in present])[codes] for one in found]
        for header, flags in zip(headers, own, strict=True):
            spread[header] = pd.Series(np.where(flags, cells[value].to_numpy(), ""), cells.index, dtype=object)
        columns[name] = headers if isinstance(wanted, list) else headers[0]
        rows[name] = cells.index.to_numpy()[np.any(own, axis=0)]
    return spread, columns, rows


def _label_meant(labels: list[str], wanted: str, cause: str, key: str) -> str:
    """Labels match as headers do."""
    found = matching_columns(labels, wanted)
    if len(set(map(header_key, found))) == 1:
        return found[0]
    near = found or difflib.get_close_matches(wanted, labels)
    way_out = f"Did you mean {listing(near)}?" if near else f"Set {key} to one of them."
    raise InputError(f'{cause} "{wanted}" ({key}). It holds {listing(sorted(labels))}.\n{way_out}')


def trait_label_column(cells: pd.DataFrame, lines: pd.Series | None, rows: Flags) -> str | None:
    """A column headed like `Trait`, under which most lines have several labels among these rows, if `lines` are given.

    Where each line has one, it is a property of the line, such as its herbicide tolerance.
    """
    for name, column in cells.items():
        if _TRAIT_HEADER.fullmatch(re.sub(r"[\W_]", "", str(name).casefold())):
            if lines is None:
                return str(name)
            pairs = pd.DataFrame({"line": lines.to_numpy()[rows], "label": column.to_numpy()[rows]}).drop_duplicates()
            if (pairs["line"].value_counts() > 1).mean() > 0.5:
                return str(name)
    return None
