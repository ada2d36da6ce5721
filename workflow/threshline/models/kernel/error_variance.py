"""How much less the training lines say about a new line than about one of their own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from threshline.arrays import Floats, evenly
from threshline.markers.panel import Lines
from threshline.mixed.dense import DenseSolver
from threshline.mixed.fit import Fit
from threshline.mixed.model import Residual
from threshline.models.interface import EXACT_LINES, Training
from threshline.models.kernel.multikernel import kernel_model
from threshline.models.kernel.ridge import Ridge, fit_ridge
from threshline.models.kernel.rrblup import response

SAMPLE = 1_500  # of very many training lines; it overstates all errors alike, which leaves their differences


def plain_ridge(training: Training) -> Ridge:
    """Ridge regression on all the markers, for its REML variances."""
    if len(training.lines) <= EXACT_LINES:
        return fit_ridge(training.lines.kernel("additive"), response(training), training.weights)
    from threshline.markers.products import CentredDosages  # here, since few lines need no compiler
    from threshline.models.kernel.lanczos import IterativeRidge

    return IterativeRidge(CentredDosages(training.lines).kernel_times, training.precision).fit([response(training)])[0]


@dataclass(frozen=True)
class PredictionErrors:
    """GBLUP's prediction error variance of a line's genetic value, with the mean taken as known."""

    lines: Lines  # the training lines
    marker_variance: float
    precision: Floats  # the inverse covariance of their values, in single precision since saved models hold it
    held_out: float  # the mean error variance of training lines that are left out in turn

    @classmethod
    def of(cls, training: Training) -> "PredictionErrors":
        ridge, size = plain_ridge(training), len(training.lines)
        rows = evenly(np.arange(size), SAMPLE if size > EXACT_LINES else size)
        kernel, values = training.lines.take(rows).kernel("additive"), response(training)[rows]
        model = kernel_model({"markers": kernel}, Residual(weight=training.precision[rows]))
        solver = Fit(
            values, model, {"markers": ridge.kernel_variance, "residual": ridge.residual_variance or 1.0}
        ).solver
        assert isinstance(solver, DenseSolver)
        intercept = solver.fixed_weights[:, 0]
        precision = solver.projection + np.outer(intercept, intercept) / solver.fixed_covariance.item()
        held_out = float(np.mean(1 / precision.diagonal() - solver.error_variance))
        return cls(training.lines, ridge.kernel_variance, precision.astype(np.float32), held_out)

    @cached_property
    def _sample(self) -> Lines:
        """The lines of `precision`."""
        size = len(self.precision)
        return self.lines if size == len(self.lines) else self.lines.take(evenly(np.arange(len(self.lines)), size))

    def variance(self, lines: Lines) -> Floats:
        """Of lines that took no part in the training."""
        covariance = self.marker_variance * lines.kernel("additive", self._sample)
        explained = np.einsum("ij,ij->i", covariance.astype(np.float32) @ self.precision, covariance)
        return self.marker_variance * lines.norms("additive") - explained

    def extra_variance(self, lines: Lines) -> Floats:
        """What `variance` has beyond that of a typical training line that is held out; at least 0."""
        return np.maximum(self.variance(lines) - self.held_out, 0)
