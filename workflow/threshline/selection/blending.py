"""Blend a line's prediction from markers with its own record, each by its precision."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshline.arrays import Floats, Integers
from threshline.models.calibration import NORMAL_SLOPE, calibrate
from threshline.models.interface import Prediction, Training
from threshline.models.kernel.error_variance import plain_ridge
from threshline.validation.dataset import Dataset, excess_variance

FEWEST_FOR_A_MEAN = 20  # lines
# What ridge regression leaves unexplained is error, and genetic variance that markers miss. With this share taken for
# error, little is lost whether the truth is a half or the whole.
ERROR_SHARE = 0.75
LEAST_SHARPNESS = 0.5  # a line's own record counts even where markers predict nothing


@dataclass(frozen=True)
class Blending:
    """The arrays follow the dataset's lines."""

    record: Floats  # the line's own value, with shrinkage undone
    record_variance: Floats  # NaN: the record is taken as it is
    held_out: Floats  # the markers' prediction without the line's record; NaN for a line that does not train
    intercept: float  # with `slope`, from a classifier's score to the trait's scale
    slope: float
    marker_variance: float  # of true values around the markers' prediction
    mean: float  # with `line_variance`, what is assumed of a line without markers
    line_variance: float
    noise: float  # the variance that the next line value would add, where the field model cannot tell the true one
    sharpness: float  # calibration: 1 if errors are normal with these variances

    def from_markers(self, prediction: Prediction) -> Floats:
        """A model's prediction on the trait's scale."""
        return self.intercept + self.slope * prediction.score if prediction.value is None else prediction.value

    def blend(self, rows: Integers, from_markers: Floats, extra_variance: Floats) -> tuple[Floats, Floats]:
        """Estimates and standard errors. `rows` is -1 without a record, `from_markers` NaN without markers.

        `extra_variance` is what a line adds to `marker_variance` by being unlike the training lines.
        """
        marked, recorded = ~np.isnan(from_markers), rows >= 0
        prior = np.where(marked, from_markers, self.mean)
        variance = np.where(marked, self.marker_variance + extra_variance, self.line_variance)
        error = np.where(recorded, self.record_variance[rows], np.inf)
        exact = np.isnan(error) | np.isnan(variance)
        trust = variance / (variance + error)
        estimate = np.where(exact, self.record[rows], prior + trust * (self.record[rows] - prior))
        return estimate, np.sqrt(variance * (1 - trust))

    def predictive_sd(self, se: Floats) -> Floats:
        """The calibrated spread, around an estimate, of the value by which `keep` judges its line."""
        return np.sqrt(se**2 + self.noise) / self.sharpness


def fit_blending(dataset: Dataset, training: Training, predictions: pd.DataFrame) -> Blending:
    """Learned from one model's cross-validated `predictions` of the training lines, never from in-sample fits."""
    rows, trait = np.searchsorted(dataset.names, training.lines.names), training.trait
    by_line = predictions.groupby("line")[["score", "predicted"]].mean().loc[training.lines.names]
    known = np.isfinite(dataset.error_variance) & dataset.has_reliabilities
    record = np.where(known, dataset.deregressed, dataset.values)
    score, own = by_line["score"].to_numpy(), record[rows]
    agreement = max(trait.sign * float(np.cov(score, own)[0, 1]), 0.01 * score.std() * own.std())
    slope = trait.sign * agreement / (score.var(ddof=1) or np.inf)
    intercept = own.mean() - slope * score.mean()
    held_out = np.full(len(record), np.nan)
    held_out[rows] = by_line["predicted"].fillna(intercept + slope * by_line["score"])
    deviations = own - held_out[rows]

    if dataset.has_reliabilities:
        noise, sharpness, errors = 0.0, 1.0, np.where(known, dataset.error_variance, np.nan)
    else:
        unexplained = float(np.mean(deviations**2))
        noise = float(np.clip(_common_error(dataset, training), 0.05 * unexplained, 0.9 * unexplained))
        errors = np.full(len(record), noise)
        curve = calibrate(trait.sign * held_out[rows], trait.sign * own, dataset.keep(trait)[rows])
        sharpness = max(curve.slope * np.sqrt(unexplained) / NORMAL_SLOPE, LEAST_SHARPNESS)
    usable = np.isfinite(errors)
    unmarked = usable & np.isnan(held_out) & ~dataset.check
    mean = record[unmarked if unmarked.sum() >= FEWEST_FOR_A_MEAN else usable].mean()
    marker_variance = excess_variance(deviations, errors[rows])
    line_variance = max(excess_variance(record[usable] - record[usable].mean(), errors[usable]), marker_variance)
    return Blending(record, errors, held_out, intercept, slope, marker_variance, mean, line_variance, noise, sharpness)


def _common_error(dataset: Dataset, training: Training) -> float:
    """The error variance of a line value that has no reliability of its own, from the best evidence there is."""
    if not np.isnan(dataset.reliability):
        return float((1 - dataset.reliability) * training.values.var())
    plots = dataset.observations
    by_trial = pd.Series(plots.value).groupby(plots.trial.codes)
    deviations = (plots.value - by_trial.transform("mean")).where(by_trial.transform("std") > 0)
    within = deviations.groupby(plots.line.codes).var().dropna()
    within = within[within > 0]  # a row that was only copied says nothing
    return (
        float(within.mean())
        if len(within) >= FEWEST_FOR_A_MEAN
        else ERROR_SHARE * plain_ridge(training).residual_variance
    )
