"""The large effects of single markers, estimated again from all lines where the first fit had only a sample."""

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from threshline.arrays import Floats
from threshline.mixed.multitrait import unexplained
from threshline.models.joint.germplasm import Germplasm, positions
from threshline.models.joint.marker_part import SPARSE_PRIOR
from threshline.models.joint.single_trait import FirstFit
from threshline.models.joint.variances import INDEPENDENT
from threshline.models.kernel.large_effects import single_effects


class Background:
    """Records of covariance `related` FF' + diag(`noise`) about a fixed mean. `dual` is Py."""

    def __init__(self, records: Floats, features: Floats, related: float, noise: Floats) -> None:
        self._roots = (noise[:, None] ** -0.5).astype(np.float32)  # as precise as the features, and twice as fast
        self._design = np.hstack([np.ones_like(self._roots), features], dtype=np.float32)
        self._design *= self._roots
        equations = (self._design.T @ self._design).astype(float)
        equations[np.diag_indices_from(equations)] += (np.arange(len(equations)) > 0) / related
        self._factor = cholesky(equations, lower=True, overwrite_a=True)
        whitened = (self._roots[:, 0] * records).astype(np.float32)
        effects = cho_solve((self._factor, True), self._design.T @ whitened).astype(np.float32)
        self.dual = self._roots[:, 0] * (whitened - self._design @ effects)

    def weigh(self, dosages: Floats) -> tuple[Floats, Floats]:
        """X'Py and X'PX."""
        whitened = self._roots * dosages.astype(np.float32)
        explained = solve_triangular(self._factor, self._design.T @ whitened, lower=True)
        return dosages.T @ self.dual, whitened.T @ whitened - explained.T @ explained


def refit_large_effects(first: FirstFit, lines: Germplasm, features: Floats, diagonal: Floats) -> FirstFit:
    """`features` and `diagonal` are those of K, for `lines`. The forest stays as it is."""
    if not (part := first.marker_part):
        return first
    data, genotyped, codes = first.data, np.flatnonzero(lines.genotyped), lines.codes
    place = positions(lines.names[genotyped], data.line.levels)
    used = np.append(data.is_typical, False)[place]
    rows, place, before = genotyped[used], place[used], part.large_effects.predict(codes)

    independent = first.variances[INDEPENDENT]
    related = sum(first.variances.values()) - independent
    noise = independent + related * unexplained(features, diagonal)[rows] + 1 / data.precision[place]
    records = data.record[place] + before[used]
    background = Background(records, features[rows], related, noise)
    large = single_effects(
        codes if used.all() else codes[used], records, background.dual, background.weigh, SPARSE_PRIOR
    )
    large = replace(large, effects=first.lasting * large.effects)

    change, difference = np.zeros(len(lines)), large.predict(codes) - before
    change[genotyped] = difference - difference.mean()
    return replace(
        first,
        data=data.less(change[positions(data.line.levels, lines.names)]),
        marker_part=replace(part, large_effects=large, mean=part.mean + float(difference.mean())),
        marker_merits=first.marker_merits + change,
    )
