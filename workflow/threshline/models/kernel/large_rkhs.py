"""`rkhs` on many lines, without their kernels.

The additive and family kernels stay exact. The Gaussian kernels are averaged, and relate two lines through their
likeness to some landmark lines (Nyström's method). A sample of other lines gives the kernels' shares.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from threshline.arrays import Floats, Integers, Names, evenly
from threshline.config.traits import Trait
from threshline.markers.panel import Lines
from threshline.markers.products import CentredDosages
from threshline.models.calibration import Calibration, calibrate
from threshline.models.interface import Prediction, Training
from threshline.models.kernel.lanczos import IterativeRidge
from threshline.models.kernel.multikernel import fit_kernels
from threshline.models.kernel.ridge import Ridge
from threshline.models.kernel.rkhs import Parameters, calibrated_prediction
from threshline.models.kernel.rrblup import response

LANDMARKS = 1_000
SAMPLE = 1_500  # lines
MARKERS = 2_000  # the Gaussian kernels' markers are thinned to between this and twice as many
JITTER = 1e-3  # on the diagonal of the landmarks' kernel, which two identical lines would make singular
_BATCH = 1_000  # lines whose distances are held at a time


@dataclass(frozen=True)
class Landmarks:
    training: Lines
    rows: Integers  # among the training lines
    step: int  # between the markers that are compared
    bandwidths: Sequence[float]

    @cached_property
    def lines(self) -> Lines:
        return self.training.take(self.rows).thinned(self.step)

    @cached_property
    def distance(self) -> float:
        """The mean squared distance between two of them."""
        return 2 * float(self.lines.dosages().var(axis=0).sum()) or 1.0

    def likeness(self, lines: Lines) -> Floats:
        """The mean of the Gaussian kernels, lines x landmarks."""
        kernel = np.zeros((len(lines), len(self.rows)), dtype=np.float32)
        for start in range(0, len(lines), _BATCH):
            rows = slice(start, start + _BATCH)
            own = lines.take(np.arange(len(lines))[rows]).thinned(self.step)
            distances = own.distances("additive", self.lines).astype(np.float32)
            for bandwidth in self.bandwidths:
                kernel[rows] += np.exp(distances * np.float32(-bandwidth / self.distance)) / len(self.bandwidths)
        return kernel


@dataclass(frozen=True)
class Effects:
    """A BLUP as what each marker, landmark and family adds to a line."""

    intercept: float
    markers: Floats
    landmarks: Floats
    families: Names  # sorted
    of_families: Floats

    def predict(self, lines: Lines, likeness: Floats) -> Floats:
        value = self.intercept + CentredDosages(lines).values(self.markers[None])[0] + likeness @ self.landmarks
        if lines.family is None:
            return value
        known = np.isin(lines.family, self.families)
        value[known] += self.of_families[np.searchsorted(self.families, lines.family[known])]
        return value


@dataclass(frozen=True)
class Mixture:
    """The sum of the kernels among some lines, each times its variance."""

    lines: Lines
    features: Floats  # lines x landmarks; their cross product is the Gaussian kernel
    whitening: Floats  # from a line's likeness to its features
    variances: dict[str, float]  # of the additive kernel as the panel gives it, and the others

    @classmethod
    def of(cls, training: Training, parameters: Parameters) -> tuple["Mixture", Landmarks]:
        lines = training.lines
        rows = evenly(np.arange(len(lines)), min(LANDMARKS, len(lines) // 2))
        landmarks = Landmarks(lines, rows, max(1, len(lines.panel.centre) // MARKERS), parameters.bandwidths)
        features = landmarks.likeness(lines)
        factor = cholesky(features[rows] + JITTER * np.eye(len(rows)), lower=True)
        whitening = solve_triangular(factor, np.eye(len(rows)), lower=True).T.astype(np.float32)
        for start in range(0, len(lines), _BATCH):
            features[start : start + _BATCH] = features[start : start + _BATCH] @ whitening
        sample = evenly(np.setdiff1d(np.arange(len(lines)), rows), SAMPLE)
        variances = _variances(training.take(sample), features[sample], parameters.evenness)
        return cls(lines, features, whitening, variances), landmarks

    def take(self, rows: Integers) -> "Mixture":
        return replace(self, lines=self.lines.take(rows), features=self.features[rows])

    def multiply(self, vectors: Floats) -> Floats:
        product = self.variances["additive"] * CentredDosages(self.lines).kernel_times(vectors)
        for vector, own in zip(vectors, product, strict=True):  # BLAS is slow with a few vectors at once
            own += self.variances["gaussian"] * (self.features @ (vector.astype(np.float32) @ self.features))
            own += self._of_families(vector)[self._families[1]]
        return product

    def effects(self, ridge: Ridge) -> Effects:
        markers = self.variances["additive"] * CentredDosages(self.lines).totals(ridge.dual[None])[0]
        features = self.variances["gaussian"] * (ridge.dual.astype(np.float32) @ self.features).astype(float)
        families = self._families[0], self._of_families(ridge.dual)
        return Effects(ridge.intercept, markers, self.whitening @ features, *families)

    @cached_property
    def _families(self) -> tuple[Names, Integers]:
        """Their names, and each line's number among them."""
        family = np.full(len(self.lines), "") if self.lines.family is None else self.lines.family
        return np.unique(family, return_inverse=True)

    def _of_families(self, dual: Floats) -> Floats:
        names, numbers = self._families
        return self.variances.get("family", 0.0) * np.bincount(numbers, dual) * (names != "")


def _variances(sample: Training, features: Floats, evenness: float) -> dict[str, float]:
    """By REML, as shares of their sum."""
    additive, family = sample.lines.kernel("additive"), sample.lines.family
    scale = float(additive.diagonal().mean() - additive.mean()) or 1.0
    kernels = {"additive": additive / scale, "gaussian": (features @ features.T).astype(float)}
    if family is not None and 1 < len(np.unique(family[family != ""])) < np.count_nonzero(family != ""):
        kernels["family"] = ((family[:, None] == family) & (family != "")).astype(float)
    variances = fit_kernels(kernels, response(sample), sample.weights, evenness).variances
    shares = {name: (variance + 1e-12) / (sum(variances.values()) + 1e-12) for name, variance in variances.items()}
    return shares | {"additive": shares["additive"] / scale}


@dataclass(frozen=True)
class State:
    trait: Trait
    landmarks: Landmarks
    effects: Effects
    calibration: Calibration
    diagnostics: dict[str, float]


def fit(training: Training, parameters: Parameters) -> State:
    values, sign = response(training), training.trait.sign
    mixture, landmarks = Mixture.of(training, parameters)
    (ridge,) = IterativeRidge(mixture.multiply, training.precision).fit([values])
    calibration = calibrate(sign * ridge.held_out, sign * values, training.keep)
    diagnostics = {"kernel_variance": ridge.kernel_variance, "residual_variance": ridge.residual_variance}
    return State(training.trait, landmarks, mixture.effects(ridge), calibration, diagnostics)


def predict(state: State, lines: Lines) -> Prediction:
    value = state.effects.predict(lines, state.landmarks.likeness(lines))
    return calibrated_prediction(value, state.trait, state.calibration, state.diagnostics)
