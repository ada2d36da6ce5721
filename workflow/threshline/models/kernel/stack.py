"""Four models, averaged with weights learned from their out-of-fold predictions of the training lines.

additive       one additive kernel, as `rrblup`
kernels        the model of `rkhs`
large_effects  a few large markers, and the kernels on what they leave
trees          a forest on what half of the kernels' leave-one-out prediction leaves, and kernels on what it leaves
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from math import ceil
from typing import Annotated

import numpy as np

from threshline.arrays import Array, Floats, Integers
from threshline.config.section import Count, NotNegative, doc
from threshline.config.traits import Trait
from threshline.data.splits import assign_folds, derive_seed
from threshline.markers.panel import Lines
from threshline.mixed.fit import Fit
from threshline.models.calibration import Calibration, calibrate
from threshline.models.interface import Prediction, Training
from threshline.models.kernel import rkhs
from threshline.models.kernel.large_effects import LargeEffects, fit_large_effects
from threshline.models.kernel.multikernel import Blup, Kernels, fit_kernels, held_out, refit_on, slice_kernels
from threshline.models.kernel.rkhs import KernelSet, calibrated_prediction
from threshline.models.kernel.rrblup import response
from threshline.models.trees.forest import Forest, GrownForest, grow_forest

SAFE_WEIGHTS = {"additive": 0.1, "kernels": 0.1, "large_effects": 0.2, "trees": 0.6}
_SAFE = np.array(list(SAFE_WEIGHTS.values()))
FOLDS = 5
KERNELS_FIRST = 0.5  # the share of the kernels' prediction that the forest need not learn
LEAF = 20
CANDIDATE_SHARE, MOST_CANDIDATES = 0.2, 2000  # of the markers, tried at a node


class Parameters(rkhs.Parameters, frozen=True):
    """Of `stack`."""

    trees: Annotated[Count, doc("in the final forest")] = 600
    caution: Annotated[
        NotNegative, doc("how hard the members' weights are pulled toward the safe ones; 0 is plain stacking")
    ] = 12.0


@dataclass(frozen=True)
class Member:
    """A BLUP of what the member's marker models leave; their mean is added back."""

    blup: Blup
    parts: tuple[Forest | LargeEffects, ...] = ()

    def predict(self, cross: Kernels, codes: Array) -> Floats:
        return self.blup.predict(cross) + sum(part.predict(codes) for part in self.parts) / max(len(self.parts), 1)


@dataclass(frozen=True)
class State:
    trait: Trait
    kernel_set: KernelSet
    members: Mapping[str, Member]
    weights: Floats
    calibration: Calibration
    held_out: Floats  # training lines x members


def fit(training: Training, parameters: Parameters) -> State:
    values, codes = response(training), training.lines.codes
    kernel_set = KernelSet.of(training.lines, parameters.bandwidths)
    kernels = kernel_set.between(training.lines)

    def fit_with(kernels: Kernels, target: Floats) -> Fit:
        return fit_kernels(kernels, target, training.weights, parameters.evenness)

    additive, background = fit_with({"additive": kernels["additive"]}, values), fit_with(kernels, values)
    out_of_fold = np.empty((len(values), len(SAFE_WEIGHTS)))
    forests: list[GrownForest] = []
    folds, out_of_bag = _inner_folds(values, training.seed), []
    for fold, (inner, outer) in enumerate(folds):
        own = refit_on(background, inner)
        members = _kernel_members(codes[inner], refit_on(additive, inner), own)
        cross = slice_kernels(kernels, outer, inner)
        out_of_fold[outer, :-1] = np.transpose([member.predict(cross, codes[outer]) for member in members])
        forests.append(_grow(training, inner, values[inner] - KERNELS_FIRST * held_out(own), fold, parameters.trees))
        out_of_bag.append(np.empty(len(values)))
        out_of_bag[-1][inner], out_of_bag[-1][outer] = forests[-1].out_of_bag, forests[-1].predict(codes[outer])
    members = _kernel_members(codes, additive, background)
    del additive, background, own  # each holds a lines x lines matrix

    # The folds' forests together are the final one. A tree has not seen its fold, nor about 1/e of the rest.
    votes = np.array([np.where(np.isin(np.arange(len(values)), outer), 1, np.exp(-1)) for _, outer in folds])
    after_trees = fit_with(kernels, values - np.average(out_of_bag, axis=0, weights=votes))
    for (inner, outer), forest in zip(folds, out_of_bag, strict=True):
        blup = Blup.of(refit_on(after_trees.with_response(values - forest), inner))
        out_of_fold[outer, -1] = forest[outer] + blup.predict(slice_kernels(kernels, outer, inner))
    named = dict(zip(SAFE_WEIGHTS, [*members, Member(Blup.of(after_trees), tuple(forests))], strict=True))

    weights, sign = stacking_weights(out_of_fold, values, training.precision, parameters.caution), training.trait.sign
    calibration = calibrate(sign * out_of_fold @ weights, sign * values, training.keep)
    return State(training.trait, kernel_set, named, weights, calibration, out_of_fold)


def predict(state: State, lines: Lines) -> Prediction:
    value = state.weights @ list(predict_members(state, lines).values())
    diagnostics = {f"{name}_weight": float(weight) for name, weight in zip(state.members, state.weights, strict=True)}
    return calibrated_prediction(value, state.trait, state.calibration, diagnostics)


def predict_members(state: State, lines: Lines) -> dict[str, Floats]:
    cross = state.kernel_set.between(lines)
    return {name: member.predict(cross, lines.codes) for name, member in state.members.items()}


def stacking_weights(
    out_of_fold: Floats, values: Floats, precision: Floats, caution: float, safe: Floats = _SAFE
) -> Floats:
    """Weights that are not negative and sum to 1, by least squares with a ridge toward the `safe` ones.

    The ridge is `caution` times one line's squared error, so it rules on few lines and fades on many.
    """
    errors = (values[:, None] - out_of_fold) * np.sqrt(precision)[:, None]
    typical = np.mean((errors @ safe) ** 2)
    if np.ptp(values) == 0 or typical == 0:
        return safe
    away = np.eye(len(safe)) - safe[:, None]  # times weights that sum to 1, their distance from the safe ones
    loss = errors.T @ errors / typical + (caution + 1e-6) * away.T @ away
    candidates = []
    for size in range(1, len(safe) + 1):  # the optimum is the free one on some face of the simplex
        for face in map(list, combinations(range(len(safe)), size)):
            weights = np.zeros(len(safe))
            weights[face] = np.linalg.solve(loss[np.ix_(face, face)], np.ones(size))
            candidates.append(weights / weights.sum())
    return min((weights for weights in candidates if weights.min() >= 0), key=lambda weights: weights @ loss @ weights)


def _inner_folds(values: Floats, seed: int) -> list[tuple[Integers, Integers]]:
    """Stratified by value, so that leaving a fold out hardly moves the mean."""
    strata = np.argsort(np.argsort(values, kind="stable")) // FOLDS
    fold = assign_folds(len(values), FOLDS, derive_seed(seed, "stack"), strata)
    return [(np.flatnonzero(fold != index), np.flatnonzero(fold == index)) for index in np.unique(fold)]


def _kernel_members(codes: Array, additive: Fit, background: Fit) -> list[Member]:
    large = fit_large_effects(codes, background)
    beside = background.with_response(background.response - large.predict(codes))
    return [Member(Blup.of(additive)), Member(Blup.of(background)), Member(Blup.of(beside), (large,))]


def _grow(training: Training, rows: Integers, target: Floats, fold: int, trees: int) -> GrownForest:
    seed, weights = derive_seed(training.seed, "stack", fold), training.weights
    own = None if weights is None else weights[rows]
    return grow_beside_kernels(training.lines.codes[rows], target, ceil(trees / FOLDS), seed, own)


def grow_beside_kernels(codes: Array, target: Floats, trees: int, seed: int, weights: Floats | None) -> GrownForest:
    """A forest with large leaves, since kernels take up what it leaves."""
    candidates = min(int(CANDIDATE_SHARE * codes.shape[1]), MOST_CANDIDATES)
    return grow_forest(codes, target, trees=trees, candidates=candidates, leaf=LEAF, seed=seed, weights=weights)
