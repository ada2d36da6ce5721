"""`rrblup` on many lines, without their kernel."""

from dataclasses import dataclass

from threshline.arrays import Floats
from threshline.markers.panel import Lines
from threshline.markers.products import CentredDosages
from threshline.models.interface import Prediction, Training
from threshline.models.kernel import rrblup
from threshline.models.kernel.lanczos import IterativeRidge
from threshline.models.kernel.rrblup import Parameters


@dataclass(frozen=True)
class State:
    fitted: rrblup.State
    effects: Floats  # of the markers


def fit(training: Training, parameters: Parameters) -> State:
    dosages = CentredDosages(training.lines)
    solver = IterativeRidge(dosages.kernel_times, training.precision)
    fitted = rrblup.fit_with(lambda values: solver.fit([values])[0], training, parameters)
    return State(fitted, dosages.totals(fitted.ridge.dual[None])[0])


def predict(state: State, lines: Lines) -> Prediction:
    genetic = CentredDosages(lines).values(state.effects[None])[0]
    return rrblup.from_transformed(state.fitted, state.fitted.ridge.intercept + genetic)
