"""Flag candidates that no training line resembles."""

from dataclasses import dataclass

import numpy as np

from threshline.arrays import Flags, Floats
from threshline.markers.panel import Lines

NEAREST = 5
USUAL = 0.95  # the quantile of the training lines' own distances that is still usual
MOST_COMPARED = 2_000  # training lines
_MOST_MEASURED = 500  # training lines whose own distances are measured
_CALLS = 5_000_000  # of the compared lines; their markers are thinned to between this and twice as many


@dataclass(frozen=True)
class Neighbourhood:
    """The training lines, or an even sample of them and of their markers, and how far apart they usually are."""

    lines: Lines
    step: int  # between the markers that are compared
    limit: float  # the 95% quantile of their mean squared distances to the five nearest others

    @classmethod
    def of(cls, training: Lines) -> "Neighbourhood":
        sample = training.sample(MOST_COMPARED)
        step = max(1, len(sample) * len(training.panel.centre) // _CALLS)
        lines = sample.thinned(step)
        if len(lines) < 2:
            return cls(lines, step, -np.inf)
        measured = np.arange(0, len(lines), -(-len(lines) // _MOST_MEASURED))
        own = lines.take(measured).distances("additive", lines)
        own[np.arange(len(measured)), measured] = np.inf
        return cls(lines, step, float(np.quantile(_nearest_mean(own), USUAL)))

    def is_far(self, candidates: Lines) -> Flags:
        """Whether each candidate's mean squared distance to its five nearest training lines is above the limit."""
        if len(self.lines) < 2:
            return np.ones(len(candidates), dtype=bool)
        return _nearest_mean(candidates.thinned(self.step).distances("additive", self.lines)) > self.limit


def _nearest_mean(distances: Floats) -> Floats:
    """The mean of each row's smallest distances."""
    nearest = min(NEAREST, distances.shape[1] - 1)
    return np.partition(distances, nearest - 1, axis=1)[:, :nearest].mean(axis=1)
