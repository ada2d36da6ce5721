"""One trait's variances: how much of its merits follows each kernel.

The merits are standardised, so the field stage found their variance to be 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from threshline.arrays import Floats
from threshline.mixed.covariance import Kernel
from threshline.mixed.fit import Fit
from threshline.mixed.model import MixedModel, Residual, Term
from threshline.mixed.priors import Dirichlet, LogDensity, Prior
from threshline.mixed.reml import fit_reml
from threshline.models.joint.kinship import MARKER_KERNELS
from threshline.models.joint.sample import Sample

INDEPENDENT, INTERACTION = "independent", "interaction"
EVENNESS = 0.5  # the strength of the prior that evens the terms' shares, as in `rkhs`
# The prior SD of the logarithms of the merits' and the errors' variances, about the field stage's. With it, few lines
# cannot send either to 0.
LOG_SD = 0.5
LEAST_OWN = 0.05  # of a record's error variance: what stays independent, however unusual the line's markers
TOLERANCE = 0.01  # on the gain in log-likelihood that one more step promises


@dataclass(frozen=True)
class LogNormal:
    """A log-normal prior on the sum of some variances."""

    names: Sequence[str]
    median: float
    sd: float  # of the logarithm

    def log_density(self, values: Floats) -> LogDensity:
        total = values.sum()
        standard, slope = np.log(total / self.median) / self.sd, np.full(len(values), 1 / (total * self.sd))
        return LogDensity(-(standard**2) / 2, -standard * slope, np.outer(slope, slope))


@dataclass(frozen=True)
class EvenSources:
    """A Dirichlet prior on the shares of the sources of relationship, among which all marker kernels count as one.

    Were each to count, they would claim three times the families' share, however useless the markers.
    """

    names: Sequence[str]

    def log_density(self, values: Floats) -> LogDensity:
        source = np.array([MARKER_KERNELS[0] if name in MARKER_KERNELS else name for name in self.names])
        sources = np.unique(source)
        sums = (sources[:, None] == source).astype(float)
        own = Dirichlet(sources.tolist(), EVENNESS).log_density(sums @ values)
        return LogDensity(own.value, own.gradient @ sums, sums.T @ own.curvature @ sums)


def fit_records(sample: Sample, kernels: Mapping[str, Floats], interaction: Floats, start: Mapping[str, float]) -> Fit:
    """REML on the lines' records, with a term for each kernel and an independent one.

    `interaction` is the kernel that the related part of the interaction follows. The fit's residual variance is
    a factor on all else in a record's error: the field stage's plots hold it near 1, as far as lines were repeated.
    The sum of `start` is the prior's median for the merits' variance.
    """
    lines, weights = np.arange(len(sample.rows)), sample.interaction_weights
    shared = sample.among(interaction) * (weights @ weights.T)
    terms = [Term(name, lines, Kernel(sample.among(kernel))) for name, kernel in kernels.items()]
    terms += [Term(INDEPENDENT, lines, Kernel(np.eye(len(lines)))), Term(INTERACTION, lines, Kernel(shared), (1, 1))]
    own = np.maximum(1 / sample.precision - shared.diagonal(), LEAST_OWN / sample.precision)
    model = MixedModel(terms, residual=Residual(weight=1 / own, known=np.zeros(len(own))), solver="dense")
    genetic = [*kernels, INDEPENDENT]
    priors: list[Prior] = [
        EvenSources(genetic),
        LogNormal(genetic, sum(start.values()), LOG_SD),
        LogNormal(["residual"], 1.0, (1 / LOG_SD**2 + sample.residual_df / 2) ** -0.5),
    ]
    if of_markers := [name for name in kernels if name in MARKER_KERNELS]:
        priors.append(Dirichlet(of_markers, EVENNESS))
    return fit_reml(sample.record, model, priors, {**start, INTERACTION: 1.0, "residual": 1.0}, TOLERANCE)
