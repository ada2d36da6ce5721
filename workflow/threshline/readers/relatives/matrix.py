"""Make sure that a given matrix can be the covariance of its lines."""

from collections import Counter

import numpy as np
from scipy.linalg import lapack

from threshline.arrays import Flags, Floats
from threshline.config.files import RelationshipFile
from threshline.data.findings import Finding
from threshline.data.relatives import GivenMatrix
from threshline.errors import InputError
from threshline.readers.names import apply_rename
from threshline.readers.relatives.matrix_file import read_table_of_lines
from threshline.wording import listing

_FINEST = 1e-4  # share of the diagonal: the least that is put down to rounding, as in four significant digits
_EXACT = 1e-9  # share of the diagonal: the arithmetic's own error


def read_matrix(spec: RelationshipFile) -> tuple[GivenMatrix, list[Finding]]:
    """The whole matrix, exactly symmetric and positive semi-definite, with its lines sorted by name."""
    given, values = read_table_of_lines(spec)
    names, file = apply_rename(given, spec.rename), spec.file
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{file}: relationship.rename gives several lines the name {listing(repeated, 5)}.\nCorrect it."
        )
    values = _whole(values, given, file)
    if (wrong := values.diagonal() <= 0).any():
        line = wrong.argmax()
        raise InputError(
            f'{file}: the relationship of "{given[line]}" with itself is {values[line, line]:g}, and must be above 0.\n'
            "If these are distances, give relationships instead: larger for lines that are more alike."
        )
    step = _rounding_step(values)
    if (wrong := abs(values - values.T) > 1.01 * step).any():
        row, column = _first(wrong)
        raise InputError(
            f'{file}: the matrix is not symmetric. Row "{given[row]}", column "{given[column]}" holds '
            f'{values[row, column]:g}, but row "{given[column]}", column "{given[row]}" holds {values[column, row]:g} '
            f"({wrong.sum() // 2:,} such pairs).\nCheck that it was not sorted by rows alone, or export it again."
        )
    values = (values + values.T) / 2
    ridge, findings = _least_ridge(values, step, given, file), []
    if ridge > _EXACT * values.diagonal().mean():
        values[np.diag_indices_from(values)] += ridge
        detail = f"Its numbers are rounded. {ridge:.2g} was added to the diagonal, so that no variance is negative."
        findings.append(Finding("note", "rounded-matrix", file, detail))
    order = np.argsort(names)
    return GivenMatrix(np.array(names, dtype=str)[order], values[np.ix_(order, order)]), findings


def _first(cells: Flags) -> tuple[int, int]:
    """The row and column of the first flagged cell."""
    return divmod(int(cells.argmax()), len(cells))


def _whole(values: Floats, names: list[str], file: str) -> Floats:
    """An empty cell takes the number across the diagonal."""
    values = np.where(np.isnan(values), values.T, values)
    if (empty := ~np.isfinite(values)).any():
        row, column = _first(empty)
        raise InputError(
            f'{file}: the matrix has no number for "{names[row]}" with "{names[column]}".\n'
            "Fill in the whole square, or one triangle with its diagonal. Unrelated lines have 0."
        )
    return values


def _rounding_step(values: Floats) -> float:
    """The last decimal that the numbers have. Fewer than two are taken for exact numbers such as 0.5."""
    finest, sample = _FINEST * values.diagonal().mean(), values[:: 1 + len(values) // 200]
    steps = (10.0**-decimals for decimals in range(2, 9) if abs(sample - sample.round(decimals)).max() < 1e-12)
    return max(next(steps, 0), finest)


def _least_ridge(values: Floats, step: float, names: list[str], file: str) -> float:
    """About the least that must be added to the diagonal, if rounding to `step` can account for it.

    Independent rounding errors move an eigenvalue by up to 0.6 step √lines. Those of relatives are alike, hence more.
    """
    most = 2 * step * np.sqrt(len(values))
    for ridge in (_EXACT * values.diagonal().mean(), most / 1000, most / 100, most / 10, most / 3, most):
        shifted = values.copy()
        shifted[np.diag_indices_from(shifted)] += ridge
        if not (failed_at := lapack.dpotrf(shifted.T, overwrite_a=True, clean=False)[1]):
            return ridge
    line = failed_at - 1
    correlations = values[line, :line] / np.sqrt(values.diagonal()[:line] * values[line, line])
    other = abs(correlations).argmax()
    cause = f'It shows first at "{names[line]}", whose relationships with the lines above it cannot all be true'
    if abs(correlations[other]) > 1:
        cause = (
            f'"{names[line]}" and "{names[other]}" have {values[line, other]:g} with each other, but only '
            f"{values[line, line]:g} and {values[other, other]:g} with themselves"
        )
    raise InputError(
        f"{file}: the matrix is not positive semi-definite, by more than rounding explains. {cause}.\n"
        "Look for a mistyped number or parts from different sources, or give the markers or the pedigree themselves."
    )
