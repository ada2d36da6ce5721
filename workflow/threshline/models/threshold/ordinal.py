"""Probit threshold model on classes of the line values, with the additive kernel (Merrick et al. 2022)."""

from dataclasses import dataclass

import numpy as np

from threshline.arrays import Flags, Floats
from threshline.markers.panel import Lines
from threshline.models.interface import Prediction, Training
from threshline.models.threshold.sampler import (
    BurnIn,
    ChainCount,
    MaxIterations,
    MonteCarloError,
    Posterior,
    RHat,
    SamplerParameters,
    Terms,
    sample,
)
from threshline.models.threshold.terms import Records


class Parameters(SamplerParameters, frozen=True):
    """Of `ordinal-*`."""

    mc_error: MonteCarloError = 0.0025
    rhat: RHat = 1.1
    chains: ChainCount = 16
    burn_in: BurnIn = 24
    max_iterations: MaxIterations = 2000


@dataclass(frozen=True)
class State:
    posterior: Posterior
    merit: Floats  # each class's mean training value, signed so that higher is better
    kept: Flags


def fit(training: Training, parameters: Parameters) -> State:
    labels = training.trait.classify(training.values, training.variant)
    records = Records(np.arange(len(labels)), np.zeros_like(labels), labels)
    posterior = sample(training.lines, records, Terms((1,)), parameters, training.seed)
    merit = training.trait.sign * np.array([training.values[labels == label].mean() for label in posterior.classes])
    return State(posterior, merit, merit > training.trait.sign * training.threshold)


def predict(state: State, lines: Lines) -> Prediction:
    probabilities = state.posterior.probabilities(lines)
    ranked = np.argsort(-probabilities, axis=1, kind="stable")[:, :2]
    return Prediction(
        score=probabilities @ state.merit,
        p_keep=np.minimum(probabilities @ state.kept, 1),
        keep=state.kept[ranked[:, 0]],
        label=state.posterior.classes[ranked[:, 0]],
        class_probabilities=probabilities,
        extras={"second_class": state.posterior.classes[ranked[:, -1]]},
        diagnostics=state.posterior.diagnostics,
    )
