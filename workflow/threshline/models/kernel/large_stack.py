"""`stack` on many lines: its members `large_effects` and `trees`, over the kernels of `large_rkhs.py`.

So many lines need no folds. One part of them, set aside, gives the members' weights and the calibration.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from threshline.arrays import Floats
from threshline.config.traits import Trait
from threshline.data.splits import derive_seed
from threshline.markers.panel import Lines
from threshline.models.calibration import Calibration, calibrate
from threshline.models.interface import Prediction, Training
from threshline.models.kernel.lanczos import IterativeRidge
from threshline.models.kernel.large_effects import FeatureBackground, LargeEffects, single_effects
from threshline.models.kernel.large_rkhs import Effects, Mixture
from threshline.models.kernel.ridge import Ridge
from threshline.models.kernel.rkhs import calibrated_prediction
from threshline.models.kernel.rrblup import response
from threshline.models.kernel.stack import (
    FOLDS,
    KERNELS_FIRST,
    SAFE_WEIGHTS,
    Parameters,
    grow_beside_kernels,
    stacking_weights,
)
from threshline.models.trees.forest import Forest

MOST_ASIDE = 2_500  # lines
FULL_FOREST = 3_000  # lines; for more, the trees are fewer in proportion, down to FEWEST_TREES of them
FEWEST_TREES = 1 / 6
SAFE = np.array([1 - SAFE_WEIGHTS["trees"], SAFE_WEIGHTS["trees"]])


@dataclass(frozen=True)
class State:
    trait: Trait
    large_effects: LargeEffects
    forest: Forest
    effects: Effects  # of the kernels, on what each of those two leaves
    weights: Floats
    calibration: Calibration


def fit(training: Training, parameters: Parameters) -> State:
    values, precision, sign = response(training), training.precision, training.trait.sign
    everyone = Mixture.of(training, parameters)
    every = max(FOLDS, ceil(len(values) / MOST_ASIDE))
    aside = np.sort(np.argsort(values, kind="stable")[every // 2 :: every])  # so the rest have the same mean
    inner = np.setdiff1d(np.arange(len(values)), aside)
    mixture, tested = everyone.take(inner), training.lines.take(aside)
    solver = IterativeRidge(mixture.multiply, precision[inner])
    (background,) = solver.fit([values[inner]])

    codes, target = mixture.lines.codes, values[inner] - KERNELS_FIRST * background.held_out
    large = _large_effects(mixture, values[inner], precision[inner], background)
    trees = ceil(parameters.trees * np.clip(FULL_FOREST / len(inner), FEWEST_TREES, 1))
    forest = grow_beside_kernels(codes, target, trees, derive_seed(training.seed, "stack"), precision[inner])
    marked = np.empty((2, len(values)))
    marked[:, inner] = large.predict(codes), forest.out_of_bag
    marked[:, aside] = large.predict(tested.codes), forest.predict(tested.codes)

    ridges = solver.fit(list((values - marked)[:, inner]))
    predicted = (marked[:, aside] + mixture.effects(ridges).predict(tested)).T
    weights = stacking_weights(predicted, values[aside], precision[aside], parameters.caution, SAFE)
    calibration = calibrate(sign * predicted @ weights, sign * values[aside], training.keep[aside])
    ridges = IterativeRidge(everyone.multiply, precision).fit(list(values - marked), [own.ratio for own in ridges])
    return State(training.trait, large, forest, everyone.effects(ridges), weights, calibration)


def predict(state: State, lines: Lines) -> Prediction:
    members = state.effects.predict(lines) + [part.predict(lines.codes) for part in (state.large_effects, state.forest)]
    diagnostics = dict(zip(("large_effects_weight", "trees_weight"), state.weights.tolist(), strict=True))
    return calibrated_prediction(state.weights @ members, state.trait, state.calibration, diagnostics)


def _large_effects(mixture: Mixture, values: Floats, precision: Floats, background: Ridge) -> LargeEffects:
    """Over a background of the landmarks' features alone, whose covariance is cheap to invert for many markers."""
    noise = float(np.average((values - background.held_out) ** 2, weights=precision)) or 1.0
    weigh = FeatureBackground(values, mixture.gaussian.features, float(values.var()) or 1.0, noise / precision).weigh
    return single_effects(mixture.lines.codes, values, background.dual, weigh)
