"""Fit the joint model: each trait's variances, then the traits' correlations, then all values together."""

from collections.abc import Mapping, Sequence

import numpy as np

from threshline.arrays import Floats, Names
from threshline.data.splits import derive_seed
from threshline.mixed.multitrait import MultitraitModel, TraitCovariances, Trial, TrialEffects
from threshline.mixed.multitrait_fit import solve_multitrait
from threshline.models.joint.all_lines import refit_large_effects
from threshline.models.joint.centring import mix
from threshline.models.joint.correlations import as_correlations, estimate_correlations, trusted_correlations
from threshline.models.joint.germplasm import Germplasm, positions
from threshline.models.joint.guarantees import keep_guarantees
from threshline.models.joint.interaction import lend_interaction
from threshline.models.joint.kinship import Kinship, Reference
from threshline.models.joint.model import JointModel, TraitScale, add_merits
from threshline.models.joint.remainder import Remainder
from threshline.models.joint.sample import sampling_order
from threshline.models.joint.single_trait import FirstFit, SecondFit, fit_each_kernel, fit_mixture
from threshline.models.joint.trait_data import TraitData
from threshline.models.joint.variances import INDEPENDENT

# The cost of each is cubic in it. Every line's values enter the estimates, however many lines there are.
REFERENCE_LINES = 1_500  # through which all others are related, but for the linear remainder
SAMPLED_LINES = 1_500  # the first of those, from which variances and correlations are estimated
TREES = 500
TINY = 1e-6  # stands for a variance of 0, where the equations need its inverse


def fit_joint_model(data: Mapping[str, TraitData], lines: Germplasm, seed: int, trees: int = TREES) -> JointModel:
    """`lines` says how the lines of `data` are related. `trees` is the size of each trait's forest, and may be 0."""
    data = lend_interaction(data)
    traits = {name: own.standardised() for name, own in data.items()}
    names = sampling_order(list(traits.values()), lines, derive_seed(seed, "reference"))
    lines, sampled = lines.named(names, _cohorts(list(traits.values()), names)), names[:SAMPLED_LINES]
    trials = np.unique(np.concatenate([own.trial.levels for own in traits.values()]))

    reference, kernels = Reference.of(lines.take(slice(REFERENCE_LINES)))
    among_sampled = {name: kernel.among_first(len(sampled)) for name, kernel in kernels.items()}
    first = [
        fit_each_kernel(own, lines, sampled, trials, among_sampled, trees, derive_seed(seed, name))
        for name, own in traits.items()
    ]
    shares = _pooled_shares(first, list(kernels))
    mixture = mix(kernels, shares, (len(reference.names),) * 2)
    kinship, features, diagonal = Kinship.of(reference, shares, mixture, lines.take(slice(REFERENCE_LINES, None)))
    if len(lines) > SAMPLED_LINES:
        first = [refit_large_effects(own, lines, features, diagonal) for own in first]
    kernel = mixture.among_first(len(sampled))
    second = [fit_mixture(own, sampled, trials, kernel) for own in first]
    genetic, residual = estimate_correlations(second, kernel, derive_seed(seed, "correlations"))
    estimated = _covariances(second, genetic, residual)
    trusted = trusted_correlations(genetic, residual, np.array([own.data.shared_interaction for own in second]))
    covariances = _covariances(second, trusted, residual)

    merits = np.column_stack([own.marker_merits for own in first])
    of_markers = merits.T @ merits / max(lines.genotyped.sum(), 1)
    without_markers = np.where(lines.genotyped[:, None, None], 0, of_markers)
    remainder = None
    if shares and len(lines) > REFERENCE_LINES:
        features = features.astype(np.float32)  # as precise as the remainder, and twice as fast
        remainder = Remainder(kinship, lines, features)
    values = _trials(second, names, trials)
    model = MultitraitModel(values, features, diagonal, covariances, without_markers, remainder)
    posterior, fitted, duals = solve_multitrait(model)
    add_merits(fitted, posterior, merits)
    for index, own in enumerate(traits.values()):
        fitted.means[:, index] = keep_guarantees(fitted.means[:, index], own, lines)

    return JointModel(
        scales={name: TraitScale.of(own) for name, own in data.items()},
        trials=trials,
        kinship=kinship,
        marker_parts=[own.marker_part for own in first],
        marker_covariance=of_markers,
        posterior=posterior,
        remainder=remainder.effects(duals) if remainder else None,
        names=names,
        tested=np.column_stack([np.isin(names, own.line.levels) for own in data.values()]),
        fitted=fitted,
        genetic_correlations=as_correlations(estimated.related + estimated.independent + of_markers),
        variances={
            name: _variance_table(own.unit, fit, shares, variance)
            for (name, own), fit, variance in zip(data.items(), second, of_markers.diagonal(), strict=True)
        },
    )


def _cohorts(traits: Sequence[TraitData], names: Names) -> Names:
    """Each line's cohort, by the first trait that gives it one."""
    cohorts = np.full(len(names), "")
    for data in traits:
        cohorts = np.where(cohorts == "", np.append(data.cohort, "")[positions(names, data.line.levels)], cohorts)
    return cohorts


def _pooled_shares(fits: Sequence[FirstFit], kernels: Sequence[str]) -> dict[str, float]:
    """One mixture of the kernels for all traits, in which a trait counts as far as any kernel explains it."""
    sums = {name: sum(fit.variances[name] / sum(fit.variances.values()) for fit in fits) for name in kernels}
    return {name: own / sum(sums.values()) for name, own in sums.items()}


def _covariances(fits: Sequence[SecondFit], genetic: Floats, residual: Floats) -> TraitCovariances:
    """Both parts of g have the genetic correlations."""
    related, independent = np.sqrt(np.maximum(np.transpose([(fit.related, fit.independent) for fit in fits]), TINY))
    return TraitCovariances(
        genetic * np.outer(related, related), genetic * np.outer(independent, independent), residual
    )


def _trials(fits: Sequence[SecondFit], lines: Names, trials: Names) -> list[Trial]:
    """Every trait's values and variances, gathered trial by trial."""
    shape = len(trials), len(fits)
    loadings, related, independent = np.zeros(shape), np.ones(shape), np.ones(shape)
    columns = []  # for every value that is used: its trial, line and trait, itself, and its error variance
    for index, fit in enumerate(fits):
        data, shared = fit.data, fit.related_interaction
        trial, line = np.searchsorted(trials, data.trial.levels), positions(data.line.levels, lines)
        least, interaction = TINY * np.where(data.loading > 0, data.loading**2, 1), data.interaction_variance
        loadings[trial, index] = data.loading
        related[trial, index] = least + shared
        independent[trial, index] = least + (interaction - shared) * fit.residual_factor
        labels = trial[data.trial.codes], line[data.line.codes], np.full(len(data.value), index)
        numbers = data.value, data.error_variance * fit.residual_factor
        columns.append([column[data.varies[data.trial.codes]] for column in (*labels, *numbers)])
    trial, line, trait, value, error = map(np.concatenate, zip(*columns, strict=True))

    gathered = []
    for index in range(len(trials)):
        own = trial == index
        members, row = np.unique(line[own], return_inverse=True)
        values, errors = np.full((len(members), len(fits)), np.nan), np.zeros((len(members), len(fits)))
        values[row, trait[own]], errors[row, trait[own]] = value[own], error[own]
        effects = TrialEffects(loadings[index], related[index], independent[index])
        gathered.append(Trial(effects, members, values, errors))
    return gathered


def _variance_table(unit: float, fit: SecondFit, shares: Mapping[str, float], of_markers: float) -> dict[str, float]:
    terms = {name: share * fit.related for name, share in shares.items()}
    terms |= {"single markers": of_markers} if of_markers else {}
    return {name: float(unit**2 * own) for name, own in (terms | {INDEPENDENT: fit.independent}).items()}
