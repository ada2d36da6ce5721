"""Breiman's (2001) random forest on marker codes, for a continuous or a 0/1 target.

Splits minimise the sum of squares, which for a 0/1 target is the Gini impurity. The markers are shuffled, so that a
run of neighbouring columns is a random sample of them, and a node sums its lines over one such run with vector
instructions. Indices are unsigned because numba's handling of negative ones would prevent that.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
from numba import njit, uint64

from threshline.arrays import Array, Floats

SHUFFLES = 8  # of the markers, at least, in one forest
BATCH = 100  # trees grown on one shuffle, at most
CUTS = 3  # tried on a marker: all there are among three genotypes and one imputed value
LANES = 16  # a run is summed in whole vectors of this many markers
RUN = 256  # markers summed at a time
DESCENDING = 500  # lines predicted at a time, whose markers then stay in the cache
NO_CUT = 255  # no code is above it

# A line goes to node `left`, or to the one after it if its code is above `cut`. A leaf is its own `left`.
# `cut` is as wide as it is so that a record has no padding, whose stray bytes would be saved with it.
NODE = np.dtype([("value", "f8"), ("marker", "u4"), ("left", "u4"), ("cut", "u8")])


@dataclass(frozen=True)
class Forest:
    """Regression trees on marker codes."""

    batches: list[tuple[Array, Array]]  # the nodes of some trees, and where each tree starts among them
    mean: float  # of the target

    def predict(self, codes: Array) -> Floats:
        """The mean over the trees of the leaf that each line falls in."""
        return self._average(codes, [np.ones((len(roots), len(codes)), dtype=bool) for _, roots in self.batches])

    def _average(self, codes: Array, voting: list[Array]) -> Floats:
        """Each line's mean leaf over the trees that vote on it."""
        codes = np.require(codes, np.uint8, ["C", "W"])
        total, pairs = np.empty(len(codes)), list(zip(self.batches, voting, strict=True))
        for start in range(0, len(codes), DESCENDING):
            rows = slice(start, start + DESCENDING)
            total[rows] = sum(_sum_leaves(codes[rows], *batch, votes[:, rows].copy()) for batch, votes in pairs)
        voters = sum(votes.sum(axis=0) for votes in voting)
        return np.divide(total, voters, out=np.full(len(codes), self.mean), where=voters > 0)


@dataclass(frozen=True)
class GrownForest(Forest):
    """With the lines that it grew on, which a saved state leaves out."""

    left_out: list[Array]  # for each batch, trees x training lines
    codes: Array

    @cached_property
    def out_of_bag(self) -> Floats:
        """Each training line as predicted by the trees grown without it; the target's mean if there is none."""
        return self._average(self.codes, self.left_out)


def grow_forest(
    codes: Array, target: Array, *, trees: int, candidates: int, leaf: int, seed: int, weights: Floats | None = None
) -> GrownForest:
    """Grow each tree on a bootstrap sample, trying `candidates` random markers at each node.

    As in R's randomForest, a node of at most `leaf` draws is not split (`nodesize`), and `weights` are the lines'
    relative chances of being drawn. `codes` holds one byte for each line and marker.
    """
    rng = np.random.default_rng(seed)
    codes, target = np.require(codes, np.uint8, ["C", "W"]), np.array(target, dtype=np.float64)
    lines, markers = codes.shape
    candidates = int(np.clip(candidates, 1, markers))
    chances = None if weights is None else weights / weights.sum()
    cuts, lowest, highest, continuous = _find_cuts(codes)
    shuffled = np.empty((lines, markers + candidates + LANES), dtype=np.uint8)
    batches, left_out = [], []
    for batch in np.array_split(np.arange(trees), min(trees, max(SHUFFLES, ceil(trees / BATCH)))):
        shares = (np.arange(CUTS)[:, None] + rng.random((CUTS, continuous.sum()))) / CUTS
        cuts[:, continuous] = lowest[continuous] + shares * (highest - lowest)[continuous]
        order = np.resize(rng.permutation(markers), shuffled.shape[1]).astype(np.uint32)  # runs wrap around
        _shuffle(codes, order, shuffled)
        draws = np.array(
            [np.bincount(row, minlength=lines) for row in rng.choice(lines, (len(batch), lines), p=chances)]
        )
        nodes = np.empty(2 * np.count_nonzero(draws), dtype=NODE)
        starts = rng.integers(markers, size=len(nodes), dtype=np.uint32)
        roots = _grow(shuffled, cuts.take(order, axis=1), order, target, draws, starts, candidates, int(leaf), nodes)
        batches.append((nodes[: roots[-1]].copy(), roots[:-1]))
        left_out.append(draws == 0)
    return GrownForest(batches, float(np.average(target, weights=weights)), left_out, codes)


@njit(cache=True)
def _find_cuts(codes: Array) -> tuple[Array, Array, Array, Array]:
    """The midpoints between each marker's codes, its range, and whether it has more midpoints than CUTS."""
    lines, markers = codes.shape
    cuts = np.full((CUTS, markers), NO_CUT, np.uint8)
    lowest, highest = np.full(markers, NO_CUT, np.uint8), np.zeros(markers, np.uint8)
    for line in range(lines):
        for marker in range(markers):
            lowest[marker] = min(lowest[marker], codes[line, marker])
            highest[marker] = max(highest[marker], codes[line, marker])
    current = lowest.copy()
    for cut in range(CUTS):
        following = highest.copy()
        for line in range(lines):
            for marker in range(markers):
                code = codes[line, marker]
                following[marker] = min(following[marker], code if code > current[marker] else np.uint8(NO_CUT))
        for marker in range(markers):
            if following[marker] > current[marker]:
                cuts[cut, marker] = (np.int64(current[marker]) + following[marker]) // 2
        current = following
    return cuts, lowest, highest, current < highest


@njit(cache=True)
def _shuffle(codes: Array, order: Array, shuffled: Array) -> None:
    """Fill `shuffled` with the markers in this order."""
    for line in range(len(codes)):
        for column in range(len(order)):
            shuffled[line, column] = codes[line, order[column]]


@njit(cache=True, error_model="numpy")
def _grow(
    codes: Array,
    cuts: Array,
    order: Array,
    target: Array,
    draws: Array,
    starts: Array,
    candidates: int,
    leaf: int,
    nodes: Array,
) -> Array:
    """Fill `nodes` with one tree for each row of `draws`. Returns the roots, and last the number of nodes."""
    lines = len(target)
    roots = np.empty(len(draws) + 1, np.int64)
    members, spare = np.zeros(lines + 4, np.uint32), np.empty(lines, np.uint32)
    counts, deviations = np.empty(lines + 4, np.float32), np.empty(lines + 4, np.float32)
    spans = np.empty((2 * lines, 2), np.int64)  # of each node of the tree, in `members`
    sums, gains = np.empty(2 * CUTS * RUN, np.float32), np.empty(CUTS * RUN, np.float32)
    ranks = gains.view(np.int32)  # ordered as the gains, and their maximum vectorises
    used = 0
    for tree in range(len(draws)):
        roots[tree] = root = node = used
        used += 1
        size = 0
        for line in range(lines):
            members[size] = line
            size += draws[tree, line] > 0
        spans[0, 0], spans[0, 1] = 0, size
        while node < used:
            first, last = spans[node - root, 0], spans[node - root, 1]
            drawn, total, low, high = 0, 0.0, np.inf, -np.inf
            for place in range(first, last):
                member = members[uint64(place)]
                drawn += draws[tree, member]
                total += draws[tree, member] * target[member]
                low, high = min(low, target[member]), max(high, target[member])
            record = nodes[node]
            record.value, record.marker, record.left, record.cut = total / drawn, 0, node, NO_CUT
            start = np.int64(starts[node])
            node += 1
            if drawn <= leaf or low == high:
                continue

            mean, scale = total / drawn, 1 / (high - low)
            for place in range(first, last):
                member = members[uint64(place)]
                counts[uint64(place)] = draws[tree, member]
                deviations[uint64(place)] = draws[tree, member] * (target[member] - mean) * scale
            for place in range(last, last + 3):  # lines are summed four at a time
                counts[place] = deviations[place] = 0
            best, column, cut = np.int32(-1), 0, 0
            for offset in range(start, start + candidates, RUN):
                width = min(RUN, int(start) + candidates - offset)
                padded = (width + LANES - 1) // LANES * LANES
                _sum_run(codes, cuts, members, counts, deviations, first, last, offset, padded, sums)
                top = _score_run(sums, np.float32(drawn), width, padded, gains, ranks)
                if top > best:
                    lane = 0
                    while max(ranks[lane], ranks[RUN + lane], ranks[2 * RUN + lane]) != top:
                        lane += 1
                    best, column = top, offset + lane
                    cut = cuts[2 if ranks[2 * RUN + lane] == top else 1 if ranks[RUN + lane] == top else 0, column]
            if best < 0:
                continue

            middle, moved = first, 0
            for place in range(first, last):
                members[uint64(middle)] = spare[uint64(moved)] = member = members[uint64(place)]
                above = codes[member, uint64(column)] > cut
                moved += above
                middle += 1 - above
            for place in range(moved):
                members[uint64(middle + place)] = spare[place]
            record.marker, record.left, record.cut = order[column], used, cut
            spans[used - root, 0], spans[used - root, 1] = first, middle
            spans[used - root + 1, 0], spans[used - root + 1, 1] = middle, last
            used += 2
    roots[-1] = used
    return roots


@njit(inline="always")
def _sum_run(
    codes: Array,
    cuts: Array,
    members: Array,
    counts: Array,
    deviations: Array,
    first: int,
    last: int,
    offset: int,
    width: int,
    sums: Array,
) -> None:
    """For each cut of each marker in a run: the draws above it, and their deviations from the node's mean."""
    zero = np.float32(0)
    for part in range(2 * CUTS):
        for lane in range(width):
            sums[uint64(part * RUN + lane)] = zero
    for place in range(first, last, 4):
        a, b, c, d = members[place], members[place + 1], members[place + 2], members[place + 3]
        na, nb, nc, nd = counts[place], counts[place + 1], counts[place + 2], counts[place + 3]
        ya, yb, yc, yd = deviations[place], deviations[place + 1], deviations[place + 2], deviations[place + 3]
        for lane in range(width):
            column = uint64(offset + lane)
            xa, xb, xc, xd = codes[a, column], codes[b, column], codes[c, column], codes[d, column]
            for level in range(CUTS):
                cut, slot = cuts[level, column], uint64(2 * level * RUN + lane)
                n, y = sums[slot], sums[slot + uint64(RUN)]
                n, y = (n + na, y + ya) if xa > cut else (n, y)
                n, y = (n + nb, y + yb) if xb > cut else (n, y)
                n, y = (n + nc, y + yc) if xc > cut else (n, y)
                n, y = (n + nd, y + yd) if xd > cut else (n, y)
                sums[slot], sums[slot + uint64(RUN)] = n, y


@njit(inline="always")
def _score_run(sums: Array, drawn: np.float32, width: int, padded: int, gains: Array, ranks: Array) -> np.int32:
    """The fall in the sum of squares at each cut, negative where it parts no lines. Returns the top rank."""
    for lane in range(padded):
        for level in range(CUTS):
            slot = uint64(2 * level * RUN + lane)
            pairs, deviation = sums[slot] * (drawn - sums[slot]), sums[slot + uint64(RUN)]
            gain = deviation * deviation / pairs
            gains[uint64(level * RUN + lane)] = gain if (pairs > 0) & (lane < width) else np.float32(-1)
    top = np.int32(-1)
    for lane in range(padded):
        for level in range(CUTS):
            top = max(top, ranks[uint64(level * RUN + lane)])
    return top


@njit(cache=True, nogil=True)
def _sum_leaves(codes: Array, nodes: Array, roots: Array, voting: Array) -> Array:
    """Lines descend a tree together, a level at a time, so that their reads from memory overlap."""
    lines = len(codes)
    total = np.zeros(lines)
    members, places = np.empty(lines, np.uint32), np.empty(lines, np.uint32)
    for tree in range(len(roots)):
        size = 0
        for line in range(lines):
            members[size], places[size] = line, roots[tree]
            size += voting[tree, line]
        while size:
            moving = 0
            for index in range(size):
                member, record = members[index], nodes[places[index]]
                members[uint64(moving)] = member
                places[uint64(moving)] = record.left + (codes[member, record.marker] > record.cut)
                total[member] += record.value * (record.cut == NO_CUT)
                moving += record.cut != NO_CUT
            size = moving
    return total
