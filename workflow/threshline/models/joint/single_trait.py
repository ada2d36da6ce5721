"""Each trait alone, on a sample of the lines: its variances, and what single markers explain."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from threshline.arrays import Floats, Names
from threshline.mixed.dense import DenseSolver
from threshline.models.joint.germplasm import Germplasm, positions
from threshline.models.joint.interaction import USUAL_SHARE, interaction_ratio, split_interaction
from threshline.models.joint.marker_part import MarkerPart, fit_marker_part, marker_merits
from threshline.models.joint.sample import Sample
from threshline.models.joint.trait_data import TraitData
from threshline.models.joint.variances import INDEPENDENT, fit_records

RELATED = "related"
# Of the interaction's variance: the least that the merits' is expected to be. Where trials disagree, the field stage's
# estimate is 0, and the kernels would then count for nothing beside the single markers.
LEAST_MERIT = 0.25
FEWEST_LINES = 10  # with fewer records, a trait's variances are the priors'


@dataclass(frozen=True)
class FirstFit:
    """With a variance for every kernel."""

    data: TraitData  # without the marker part
    variances: Mapping[str, float]
    marker_part: MarkerPart | None
    marker_merits: Floats  # of all lines; the forest has not seen the line that it predicts
    lasting: float = 1.0  # the share of a marker's effect on the records that is merit, and not interaction


@dataclass(frozen=True)
class SecondFit:
    """With one mixture of the kernels. Every sampled line has a row in the arrays, of zeros if it has no record."""

    data: TraitData  # without the marker part, and with room for the related interaction
    related_interaction: Floats  # by trial: the variance of the part that follows the mixture
    sample: Sample
    related: float  # variances
    independent: float
    residual_factor: float  # on the field stage's variances of the error and the independent interaction
    weighted_residuals: Floats  # Py
    projection: Floats  # P


def fit_each_kernel(
    data: TraitData,
    lines: Germplasm,
    sampled: Names,
    trials: Names,
    kernels: Mapping[str, Floats],
    trees: int,
    seed: int,
) -> FirstFit:
    """`kernels` are among the `sampled` lines, which are the first of `lines`."""
    merits, part = np.zeros(len(lines)), None
    even = dict.fromkeys([*kernels, INDEPENDENT], 1 / (len(kernels) + 1))
    if not kernels or not _has_enough_lines(data, sampled):
        return FirstFit(data, even, part, merits)
    kernel = np.mean(list(kernels.values()), axis=0)
    split, interaction = split_interaction(data, sampled, trials, kernel)
    sample = Sample.of(split, sampled, trials, interaction)
    expected = max(1.0, LEAST_MERIT * interaction_ratio(split))
    fit = fit_records(sample, kernels, kernel, {name: expected * share for name, share in even.items()})

    recorded, lasting = lines.take(sample.rows), expected / (expected + split.shared_interaction)
    if "additive" in kernels and recorded.genotyped.sum() >= FEWEST_LINES:
        coverage = len(recorded) / data.is_typical.sum()
        part, cross_fitted = fit_marker_part(fit, recorded.genotyped, recorded.codes, trees, coverage, lasting, seed)
        others = ~np.isin(np.arange(len(lines)), sample.rows[recorded.genotyped])
        merits[~others], merits[others] = cross_fitted, marker_merits([part], lines.take(others))[:, 0]
    left = data.less(merits[positions(data.line.levels, lines.names)])
    return FirstFit(left, {name: fit.variances[name] for name in even}, part, merits, lasting)


def fit_mixture(first: FirstFit, sampled: Names, trials: Names, kernel: Floats) -> SecondFit:
    """The variances of what the marker part leaves. The interaction is split anew, since it follows this kernel too."""
    data, variances = first.data, {INDEPENDENT: first.variances[INDEPENDENT]}
    related = sum(first.variances.values()) - variances[INDEPENDENT]
    interaction = USUAL_SHARE * bool(related) * data.interaction_variance
    if related and _has_enough_lines(data, sampled):
        data, interaction = split_interaction(data, sampled, trials, kernel)
    sample = Sample.of(data, sampled, trials, interaction)
    if related:
        variances[RELATED] = related**2 / (related + first.marker_merits.var())  # about the difference, but positive
    factor, weighted, projection = 1.0, np.zeros(len(sampled)), np.zeros(kernel.shape, dtype=np.float32)
    if len(sample.rows) >= FEWEST_LINES:
        fit = fit_records(sample, {RELATED: kernel} if related else {}, kernel, variances)
        assert isinstance(fit.solver, DenseSolver)
        variances, factor = fit.variances, fit.parameters["residual"]
        weighted[sample.rows] = fit.weighted_residuals
        projection[np.ix_(sample.rows, sample.rows)] = fit.solver.projection
    related, independent = variances.get(RELATED, 0.0), variances[INDEPENDENT]
    return SecondFit(data, interaction, sample, related, independent, factor, weighted, projection)


def _has_enough_lines(data: TraitData, sampled: Names) -> bool:
    return np.isin(sampled, data.line.levels[data.is_typical]).sum() >= FEWEST_LINES
