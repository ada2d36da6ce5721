"""Sequential minimal optimisation for every support vector model.

Regression and classification are one problem in the signed multipliers b:

    minimise  b'Kb / 2 - target'b + epsilon |b|   with  sum(b) = 0  and  cost * lower <= b <= cost * upper

A classifier has targets of -1 and 1, epsilon 0 and one bound of each line at 0. A held-out line has both at 0.
The choice of each pair of lines (Fan, Chen and Lin 2005) and the stopping rule are those of libsvm and kernlab.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from threshline.arrays import Array, Floats, Integers
from threshline.errors import InputError

TOLERANCE = 1e-3  # the largest violation of the optimality conditions, in the targets' units
MAX_STEPS = 100_000_000
LANES = 16  # rows are padded to whole vector registers
FAR = np.float32(1e15)  # added to the slope of a multiplier that cannot move
FLAT = np.float32(1e-10)  # the curvature between identical lines

Number = float | np.floating

_compiled = njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz", "nnan"})


@dataclass(frozen=True)
class Problem:
    """One machine, to be fitted on several subsets of its lines: a row of `lower`, `upper` and `epsilon` for each."""

    members: Integers  # the machine's lines among the kernel's
    target: Floats
    lower: Floats
    upper: Floats
    epsilon: Floats

    @classmethod
    def classifier(cls, members: Integers, positive: Array, weights: Floats) -> "Problem":
        """The machine that parts the `positive` members from the rest. `weights` multiply their costs."""
        target = np.where(positive, 1.0, -1.0)
        return cls(members, target, weights * ~positive * -1.0, weights * positive * 1.0, np.zeros(len(weights)))


def solve(kernel: Floats, problem: Problem, cost: float) -> tuple[Floats, float]:
    """The multiplier of each of the kernel's lines, and the intercept, on the problem's first subset."""
    _, multipliers, intercepts = _solutions(kernel, problem, np.array([cost], dtype=float))
    spread = np.zeros(len(kernel))
    spread[problem.members] = multipliers[0, 0, : len(problem.members)]
    return spread, float(intercepts[0, 0])


def held_out_decisions(kernel: Floats, problem: Problem, costs: Floats, subsets: Integers) -> Floats:
    """Decision values, repeats x lines x costs. `subsets`, repeats x lines, numbers the subset that predicts each."""
    columns, multipliers, intercepts = _solutions(kernel, problem, costs)
    return _decisions(columns, multipliers, intercepts, subsets)


def _solutions(kernel: Floats, problem: Problem, costs: Floats) -> tuple[Floats, Floats, Floats]:
    """The members' columns of the kernel, and the multipliers and intercepts for each subset and cost."""
    size = len(problem.members)
    columns = np.zeros((len(kernel), size + -size % LANES), np.float32)
    _gather(kernel, problem.members, columns)
    members, target = _padded(problem.members, np.intp), _padded(problem.target, np.float32)
    lower, upper = _padded(problem.lower, np.float64), _padded(problem.upper, np.float64)
    multipliers, intercepts = _paths(columns, members, target, lower, upper, problem.epsilon, costs, MAX_STEPS)
    if not np.isfinite(intercepts).all():
        raise InputError(
            f"A support vector machine did not converge in {MAX_STEPS:,} steps. "
            "Give the model a lower cost under `parameters`."
        )
    return columns, multipliers, intercepts


def _padded(array: Array, dtype: type) -> Array:
    """With further lines, whose bounds of 0 keep them out of the fit."""
    size = array.shape[-1]
    wide: Array = np.zeros((*array.shape[:-1], size + -size % LANES), dtype)
    wide[..., :size] = array
    return wide


@_compiled
def _gather(kernel: Floats, members: Integers, columns: Floats) -> None:
    """Copy the members' columns, in half the time that NumPy takes."""
    for line in range(len(kernel)):
        for member in range(len(members)):
            columns[line, member] = kernel[line, np.uintp(members[member])]


@_compiled
def _paths(
    columns: Array, members: Array, target: Array, lower: Array, upper: Array, epsilon: Array, costs: Array, limit: int
) -> tuple[Array, Array]:
    """Multipliers and intercepts for each subset and rising cost. Each solution starts the next."""
    subsets, size = lower.shape
    multipliers = np.empty((subsets, len(costs), size), np.float32)
    intercepts = np.empty((subsets, len(costs)))
    diagonal, residual = np.empty(size, np.float32), np.empty(size, np.float32)
    current, low, high = np.empty(size), np.empty(size), np.empty(size)
    for line in range(size):
        diagonal[line] = columns[members[line], line]
    for subset in range(subsets):
        for line in range(size):
            current[line], residual[line] = 0.0, target[line]
        bounded, intercept = size, 0.0
        for step, cost in enumerate(costs):
            if bounded and intercept < np.inf:  # once no multiplier is at its bound, a higher cost changes nothing
                for line in range(size):
                    low[line], high[line] = cost * lower[subset, line], cost * upper[subset, line]
                intercept = _descend(columns, members, diagonal, low, high, epsilon[subset], current, residual, limit)
                bounded = 0
                for line in range(size):
                    bounded += current[line] != 0 and (current[line] == low[line] or current[line] == high[line])
            intercepts[subset, step] = intercept
            for line in range(size):
                multipliers[subset, step, line] = current[line]
    return multipliers, intercepts


@_compiled
def _descend(
    columns: Array,
    members: Array,
    diagonal: Array,
    low: Array,
    high: Array,
    epsilon: float,
    multipliers: Array,
    residual: Array,
    limit: int,
) -> float:
    """Bring `multipliers` and `residual` (target - Kb) to the optimum, in place. The intercept; infinite on failure.

    Raising a multiplier gains `residual + rise` and lowering one loses `residual + fall`, for each unit moved.
    """
    size = len(residual)
    rise, fall = np.empty(size, np.float32), np.empty(size, np.float32)
    for line in range(size):
        rise[line], fall[line] = _offsets(multipliers[line], low[line], high[line], epsilon)
    mask = np.int32(LANES - 1)
    while mask < size - 1:
        mask = np.int32(2 * mask + 1)
    first, second, moved, level = members[0], members[0], np.float32(0), np.float32(0)
    for _ in range(limit):
        best = np.int32(-(2**31))
        for line in range(size):
            residual[line] -= moved * (columns[first, line] - columns[second, line])
            best = max(best, _ranked(residual[line] + rise[line] - level, line, mask))
        up = best & mask
        first, level, own = members[up], residual[up] + rise[up], diagonal[up]

        best, widest = np.int32(-(2**31)), np.int32(0)
        for line in range(size):
            gap = level - (residual[line] + fall[line])
            curvature = max(own + diagonal[line] - np.float32(2) * columns[first, line], FLAT)
            gap = max(gap, np.float32(0))
            best = max(best, _ranked(gap * gap / curvature, line, mask))
            widest = max(widest, np.float32(gap).view(np.int32))
        if np.int32(widest).view(np.float32) < TOLERANCE:
            return _intercept(residual, rise, fall)
        down = best & mask
        second = members[down]

        # A step ends at a bound, or at 0, where the slope of |b| changes.
        ceiling = 0.0 if multipliers[up] < 0 else high[up]
        floor = 0.0 if multipliers[down] > 0 else low[down]
        curvature = max(own + diagonal[down] - np.float32(2) * columns[first, down], FLAT)
        above, below = ceiling - multipliers[up], multipliers[down] - floor
        step = min((level - (residual[down] + fall[down])) / curvature, above, below)
        multipliers[up] = ceiling if step == above else multipliers[up] + step
        multipliers[down] = floor if step == below else multipliers[down] - step
        rise[up], fall[up] = _offsets(multipliers[up], low[up], high[up], epsilon)
        rise[down], fall[down] = _offsets(multipliers[down], low[down], high[down], epsilon)
        moved = np.float32(step)
    return np.inf


@_compiled
def _offsets(multiplier: float, low: float, high: float, epsilon: float) -> tuple[Number, Number]:
    """What the |b| term adds to the slopes of raising and of lowering a multiplier; FAR where a bound forbids it."""
    rise = -FAR if multiplier >= high else epsilon if multiplier < 0 else -epsilon
    fall = FAR if multiplier <= low else -epsilon if multiplier > 0 else epsilon
    return rise, fall


@_compiled
def _ranked(value: Number, line: int, mask: np.int32) -> np.int32:
    """An integer that sorts as `value` and ends in the bits of `line`: a maximum vectorises, an arg-maximum not."""
    bits = np.float32(value).view(np.int32)
    return np.int32(((bits ^ ((bits >> 31) & 0x7FFFFFFF)) & ~mask) | line)


@_compiled
def _intercept(residual: Array, rise: Array, fall: Array) -> float:
    """The mean slope of the free multipliers; without any, the middle of the range that the others allow."""
    total, free, least, most = 0.0, 0, -FAR, FAR
    for line in range(len(residual)):
        least, most = max(least, residual[line] + rise[line]), min(most, residual[line] + fall[line])
        if rise[line] == fall[line]:
            total, free = total + residual[line] + rise[line], free + 1
    if free:
        return total / free
    if least < -FAR / 2:  # the subset lacks one of the two classes, or both
        return float(most) if most < FAR / 2 else 0.0
    return float(least + most) / 2 if most < FAR / 2 else float(least)


@_compiled
def _decisions(columns: Array, multipliers: Array, intercepts: Array, subsets: Array) -> Array:
    """Each line's decision value at each cost, from the subset that `subsets` names for it."""
    repeats, lines = subsets.shape
    decisions = np.empty((repeats, lines, intercepts.shape[1]))
    for repeat in range(repeats):
        for line in range(lines):
            subset = subsets[repeat, line]
            for cost in range(intercepts.shape[1]):
                total = np.float32(0)
                for member in range(columns.shape[1]):
                    total += columns[line, member] * multipliers[subset, cost, member]
                decisions[repeat, line, cost] = total + intercepts[subset, cost]
    return decisions
