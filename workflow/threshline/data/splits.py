"""Seeds and folds as functions of names, so that job order, batching and cores change no result."""

import hashlib

import numpy as np

from threshline.arrays import Array, Integers


def derive_seed(*names: object) -> int:
    """A seed below 2**31, which every library accepts."""
    return int.from_bytes(hashlib.sha256("\0".join(map(str, names)).encode()).digest()[:4]) >> 1


def assign_folds(size: int, folds: int, seed: int, strata: Array | None = None) -> Integers:
    """A random fold, from 0, for each of `size` lines. Folds differ by one line at most, in each stratum too."""
    order = np.random.default_rng(seed).permutation(size)
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    assigned = np.empty(size, dtype=np.intp)
    assigned[order] = np.arange(size) % folds
    return assigned
