"""Population structure: principal components of the markers, and k-means clusters of them."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.cluster import KMeans

from threshline.arrays import Floats
from threshline.markers.panel import Panel

COMPONENTS = 10  # that are clustered, and the most clusters tried
_DENSE_LINES = 500


def population_structure(panel: Panel, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each line's first three components and cluster (1 is the largest); and the scree, with the k at the elbow."""
    variances, scores = _components(panel, seed)
    most = min(len(variances), len(np.unique(scores.round(3), axis=0)))
    fits = [KMeans(k, n_init=5, random_state=seed % 2**32).fit(scores) for k in range(1, most + 1)]
    inertia = np.array([fit.inertia_ for fit in fits])
    chosen = _elbow(inertia)
    labels = fits[chosen].labels_
    rank = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    first = np.pad(scores, ((0, 0), (0, 3)))[:, :3]
    lines = pd.DataFrame({"line": panel.names} | {f"pc{n + 1}": first[:, n] for n in range(3)})
    scree = {
        "k": np.arange(1, most + 1),
        "variance_share": variances[:most] / (panel.relationship("additive").diagonal().sum() or 1),
        "inertia": inertia,
    }
    return lines.assign(cluster=rank[labels] + 1), pd.DataFrame(scree | {"chosen": np.arange(most) == chosen})


def with_source(scores: pd.DataFrame, lines: Mapping[str, Iterable[str]]) -> pd.DataFrame:
    """The scores with each line's source: the last that has it among its `lines`, or else the first."""
    source_of = {line: source for source, own in lines.items() for line in own}
    table = scores.copy()
    table.insert(1, "source", scores["line"].map(source_of).fillna(next(iter(lines))))
    return table


def _components(panel: Panel, seed: int) -> tuple[Floats, Floats]:
    """The leading eigenvalues, and the lines' scores with the largest of each component positive."""
    size = len(panel.names)
    count = min(COMPONENTS, size)
    if size <= _DENSE_LINES:
        values, vectors = eigh(panel.kernel("additive"), subset_by_index=(size - count, size - 1))
    else:
        start = np.random.default_rng(seed).normal(size=size)
        kernel, tolerance = (panel.kernel("additive"), 1e-8) if panel.is_dense("additive") else (_operator(panel), 1e-4)
        values, vectors = eigsh(kernel, count, which="LA", v0=start, tol=tolerance)
    values, vectors = np.maximum(values[::-1], 0), vectors[:, ::-1]
    return values, vectors * np.sqrt(values) * np.sign(vectors[abs(vectors).argmax(axis=0), np.arange(count)])


def _operator(panel: Panel) -> LinearOperator:
    """The additive kernel of too many lines to form it."""
    from threshline.markers.products import CentredDosages  # here, since few lines need no compiler

    dosages, size = CentredDosages(panel.lines()), len(panel.names)
    return LinearOperator((size, size), lambda vector: dosages.kernel_times(vector.reshape(1, -1))[0], dtype=float)


def _elbow(inertia: Floats) -> int:
    """The place where the curve lies furthest below the chord between its ends."""
    return int(np.argmax(np.linspace(inertia[0], inertia[-1], len(inertia)) - inertia))
