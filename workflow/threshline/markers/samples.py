"""Checks on samples: those that are nearly empty, and those that are the same plant."""

from collections.abc import Iterator

import numpy as np

from threshline.arrays import Array, Flags
from threshline.data.calls import MISSING
from threshline.data.concordance import discordance
from threshline.markers.panel import Panel

LEAST_CALLED = 0.1  # share of the markers, below which a sample is not used
IDENTICAL = 0.01  # lines that differ at no more than this share of a typical pair's differences
_FEWEST_SHARED = 30  # calls that it takes to say so
_SUMS, _BATCH = 128, 128


def nearly_empty(codes: Array) -> Flags:
    """Which lines have too few calls to be used."""
    return np.array([np.count_nonzero(line != MISSING) for line in codes]) < LEAST_CALLED * codes.shape[1]


def identical_lines(panel: Panel, raw: Array) -> list[list[int]]:
    """Groups of rows whose calls before imputation are the same, but for a genotyping error here and there."""
    sample = raw[:: max(1, len(raw) // 20)]
    typical = np.median([discordance(line, other[None]) for line, other in zip(sample, sample[::-1], strict=True)])
    groups: dict[int, list[int]] = {}
    for row, nearest in _close_pairs(panel):
        shared = np.count_nonzero(np.maximum(raw[row], raw[nearest]) != MISSING)
        if shared >= _FEWEST_SHARED and discordance(raw[row], raw[nearest][None]) <= IDENTICAL * typical:
            groups[row] = groups.setdefault(nearest, [nearest])
            groups[row].append(row)
    return [rows for row, rows in sorted(groups.items()) if row == rows[0]]


def _close_pairs(panel: Panel) -> Iterator[tuple[int, int]]:
    """Each row with the nearest row before it, if the two are closer than a quarter of what is usual.

    Very many lines are compared on random sums of their markers, which keep distances to within about an eighth.
    """
    sums = None
    if panel.is_dense("additive"):
        norms = panel.kernel("additive").diagonal()
    else:
        sums = panel.relationship("additive").draw(np.random.default_rng(0), _SUMS).astype(np.float32)
        norms = np.einsum("ij,ij->i", sums, sums)
    for start in range(0, len(norms), _BATCH):
        rows = slice(start, start + _BATCH)
        cross = panel.kernel("additive")[rows] if sums is None else sums[rows] @ sums[: rows.stop].T
        for row, products in enumerate(cross, start):
            distances = norms[:row] - 2 * products[:row]
            if row and distances[nearest := int(distances.argmin())] + norms[row] < 0.5 * norms.mean():
                yield row, nearest
