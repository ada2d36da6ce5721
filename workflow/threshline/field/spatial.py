"""A field's trend as terms of a mixed model: rows, columns and a smooth surface. See docs/methods/spatial.md."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from threshline.arrays import Floats, Integers
from threshline.field.design import cross
from threshline.mixed.covariance import Covariance, Parameter
from threshline.mixed.model import Term
from threshline.mixed.priors import Normal

# The surface keeps its smoothest waves, and leaves the rest to the plots' errors.
WAVES_PER_PLOT = 0.5
WAVES_PER_FIELD = 250
WAVES_PER_TRIAL = 1_500
TYPICAL_RANGE = 3.0  # plots; the waves kept are those with most variance at this range
WIDEST_GAP = 4  # plots; a wider gap between two rows or columns counts as this

RANGE_PRIOR = Normal(["surface.log_row_range", "surface.log_col_range"], mean=1.0, sd=1.0)


@dataclass(frozen=True, eq=False)
class Surface(Covariance):
    """The spectrum of an AR1 x AR1 field: the variances of its cosine waves, which are independent.

    A range r, in plots, stands for the correlation c between neighbours that has c / (1 - c)² = r².
    """

    roughness: Floats  # 2 x waves: each one's mean squared step from row to row, and from column to column
    cells: Floats  # of each wave's field

    parameters = (Parameter("log_row_range", 1.0, -3.0, 5.0), Parameter("log_col_range", 1.0, -3.0, 5.0))

    def matrix(self, values: Floats) -> Floats:
        spectrum = 1 / (self.cells * self._damping(values).prod(axis=0))
        return spectrum / spectrum.sum()

    def derivatives(self, values: Floats) -> list[Floats]:
        variances, slopes = self.matrix(values), 2 / self._damping(values)
        return [variances * (slope - slope @ variances) for slope in slopes]

    def _damping(self, values: Floats) -> Floats:
        return 1 + np.exp(2 * values)[:, None] * self.roughness


def grid_factors(field: Integers, row: Floats, col: Floats) -> dict[str, Integers]:
    """The rows and the columns of each field, where they are known."""
    places = {"row": row, "col": col}
    return {
        name: cross(field, np.unique(place, return_inverse=True)[1])
        for name, place in places.items()
        if np.isfinite(place).all()
    }


def surface_term(field: Integers, row: Floats, col: Floats) -> Term | None:
    """A surface for each field, all with the same variance and ranges; None if no plots have different places."""
    designs, roughness, cells = [], [], []
    for plots in (np.flatnonzero(field == level) for level in range(field.max() + 1)):
        (rows, height), (cols, width) = _positions(row[plots]), _positions(col[plots])
        count = int(min(WAVES_PER_FIELD, len(plots) * min(WAVES_PER_PLOT, WAVES_PER_TRIAL / len(field))))
        orders = np.indices((min(height, count + 1), min(width, count + 1))).reshape(2, -1)[:, 1:]
        steps = 2 - 2 * np.cos(np.pi * orders / [[height], [width]])
        kept = np.argsort((1 + TYPICAL_RANGE**2 * steps).prod(axis=0), kind="stable")[:count]
        designs.append(_waves(rows / height, orders[0, kept]) * _waves(cols / width, orders[1, kept]))
        roughness.append(steps[:, kept])
        cells.append(np.full(len(kept), float(height * width)))
    if not sum(map(len, cells)):
        return None
    design = designs[0]
    if len(designs) > 1:  # back from the order of the fields to that of the plots
        design = sparse.csr_array(sparse.block_diag(designs))[np.argsort(np.argsort(field, kind="stable"))]
    return Term("surface", design, Surface(np.hstack(roughness), np.concatenate(cells)))


def _positions(coordinates: Floats) -> tuple[Floats, int]:
    """The plots' centres along one side of a field, and that side's length, both counted in plots."""
    places, index = np.unique(np.nan_to_num(coordinates), return_inverse=True)
    gaps = np.diff(places)
    steps = np.minimum(gaps / np.median(gaps), WIDEST_GAP) if len(gaps) else gaps
    centres = 0.5 + np.r_[0, np.cumsum(steps)]
    length = round(centres[-1] + 0.5)
    return (centres * length / (centres[-1] + 0.5))[index], length


def _waves(shares: Floats, orders: Integers) -> Floats:
    """Cosines of mean square 1 that make so many half turns along a side, at these shares of its length."""
    every = np.arange(orders.max(initial=0) + 1)
    return (np.cos(np.pi * np.outer(shares, every)) * np.where(every, np.sqrt(2), 1))[:, orders]
