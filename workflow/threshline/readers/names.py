"""Change line names as the config says. Names are never changed in any other way."""

import difflib
from collections.abc import Iterable

from threshline.config.files import Rename, TableFile
from threshline.data.names import apply_pattern, loose_key
from threshline.errors import InputError
from threshline.readers.columns import find_column
from threshline.readers.sheets import read_cells
from threshline.wording import listing


def apply_rename(names: Iterable[str], rename: Rename | None) -> list[str]:
    """Replace `pattern` by `to`, and look each name up in the from/to table in `file`, as it was or as it became."""
    names = list(names)
    if rename is None:
        return names
    listed = _read_renames(rename.file) if rename.file else {}
    changed = apply_pattern(names, rename.pattern, rename.to)
    renamed = [listed.get(name) or listed.get(new, new) for name, new in zip(names, changed, strict=True)]
    for name, new in zip(names, renamed, strict=True):
        if name and not new:
            raise InputError(f'rename: the pattern leaves nothing of the name "{name}".\nCorrect `pattern` or `to`.')
    return renamed


def _read_renames(file: str) -> dict[str, str]:
    """A row whose `to` is empty renames nothing."""
    cells = read_cells(TableFile(file, line="from"))
    old_names, new_names = (cells[find_column(cells.columns, name, file, "rename.file")] for name in ("from", "to"))
    renames: dict[str, str] = {}
    for row, old, new in zip(cells.index, old_names, new_names, strict=True):
        if new and renames.setdefault(old, new) != new:
            raise InputError(
                f'{file}, row {row}: "{old}" is renamed to "{new}", and above to "{renames[old]}".\nDelete one row.'
            )
    return renames


def unknown_name(name: str, present: Iterable[str], cause: str, key: str) -> InputError:
    """The error for a name under the config key `key` that the file lacks, with the nearest that it has."""
    known = {loose_key(line): line for line in sorted(present)}
    near = [known[match] for match in difflib.get_close_matches(loose_key(name), known)]
    way_out = f"Did you mean {listing(near)}?" if near else "Write the name as the file does."
    return InputError(f'{cause} "{name}" ({key}).\n{way_out}')
