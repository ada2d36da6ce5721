"""The studentized range's distribution, integrated on a fixed grid.

statsmodels and SciPy integrate anew for every pair of means, which is too slow (docs/methods/comparisons.md).
"""

from functools import cache

import numpy as np
from scipy import special

from threshline.arrays import Floats


def studentized_range_tail(q: Floats, samples: int, df: int) -> Floats:
    """The upper tail of the studentized range, to 1e-5: the normal range's, averaged over the estimated SD."""
    ends = np.log(special.chdtri(df, [1 - 1e-10, 1e-10]) / df)
    log_variance = np.linspace(ends[0], ends[1], 160)
    weights = np.exp(df / 2 * (log_variance - np.expm1(log_variance)))
    tail = np.interp(q[..., None] * np.exp(log_variance / 2), *_range_tail(samples))
    return np.minimum(tail @ (weights / weights.sum()), 1)


@cache
def _range_tail(samples: int) -> tuple[Floats, Floats]:
    """The chance that the range of so many standard normal values exceeds each of a grid of widths."""
    widths, lowest = np.linspace(0, 13, 2601), np.linspace(-9, 9, 145)
    inside = special.ndtr(lowest + widths[:, None]) - special.ndtr(lowest)
    density = np.exp(-(lowest**2) / 2)
    return widths, np.maximum(1 - samples * inside ** (samples - 1) @ (density / density.sum()), 0)
