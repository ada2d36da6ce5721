"""Ridge regression on all markers, solved through their kernel, as `rrBLUP::mixed.solve` (Endelman 2011)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import numpy as np

from threshline.arrays import Floats
from threshline.config.section import NotNegative, Section, doc
from threshline.config.traits import Trait
from threshline.markers.panel import Lines
from threshline.models.calibration import Calibration, calibrate
from threshline.models.interface import Prediction, Training
from threshline.models.kernel.ridge import Ridge, fit_ridge
from threshline.models.kernel.transforms import Transform, fit_transform


class Parameters(Section, frozen=True):
    """Of `rrblup` and its transformed variants."""

    offset: Annotated[NotNegative, doc("added to the values before the logarithm or Box-Cox")] = 1.0
    estimator: Annotated[Literal["likelihood", "guerrero"], doc("how Box-Cox λ is chosen")] = "likelihood"


@dataclass(frozen=True)
class State:
    lines: Lines
    trait: Trait
    largest: float  # of the training values
    transform: Transform
    ridge: Ridge
    calibration: Calibration


def fit(training: Training, parameters: Parameters) -> State:
    return fit_with(
        partial(fit_ridge, training.lines.kernel("additive"), weights=training.weights), training, parameters
    )


def fit_with(solve: Callable[[Floats], Ridge], training: Training, parameters: Parameters) -> State:
    """`solve` fits the transformed values."""
    values = response(training)
    if training.variant:  # undoing the shrinkage can push a value below zero, out of every transform's domain
        values = np.maximum(values, max(0, values[values > 0].min(initial=training.values.min())))
    transform = fit_transform(training.variant, values, parameters.offset, parameters.estimator)
    transformed, sign = transform.forward(values), training.trait.sign
    ridge = solve(transformed)
    calibration = calibrate(sign * ridge.held_out, sign * transformed, training.keep)
    return State(training.lines, training.trait, float(response(training).max()), transform, ridge, calibration)


def predict(state: State, lines: Lines) -> Prediction:
    return from_transformed(state, state.ridge.predict(lines.kernel("additive", state.lines)))


def from_transformed(state: State, transformed: Floats) -> Prediction:
    """The prediction of lines with these values on the transformed scale."""
    trait, transform, ridge = state.trait, state.transform, state.ridge
    score, value = trait.sign * transformed, transform.inverse(transformed)
    if transform.power < 0 and trait.scale is None:  # the inverse has a pole, and no scale holds it back
        value = np.minimum(value, state.largest)
    diagnostics = {"marker_variance": ridge.kernel_variance, "residual_variance": ridge.residual_variance}
    return Prediction(
        score,
        trait.clip(value),
        state.calibration.probability(score),
        extras={"transformed": transformed} if transform.kind else {},
        diagnostics=diagnostics | ({"lambda": transform.power} if transform.kind == "boxcox" else {}),
    )


def response(training: Training) -> Floats:
    """What a model that takes weights learns: the de-regressed values, where there are any."""
    return np.asarray(training.values if training.deregressed is None else training.deregressed, dtype=float)
