"""The traits' genetic and residual correlations, shrunk toward none.

Each pair's two correlations come from one step of Fisher scoring away from 0 (MINQUE; Rao 1971), which needs only the
traits' separate fits. So the cost does not grow with the cube of the number of traits.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from threshline.arrays import Floats
from threshline.data.relationship import random_signs
from threshline.models.joint.single_trait import SecondFit

PROBES = 64  # random vectors that estimate a trace, to about a hundredth of itself
PRIOR_SDS = (0.1, 0.4)  # a pair of traits is nearly unrelated, or related; the data tell how many pairs are which
# The SD, from trial to trial, of the correlation between one trait's interaction and another's merit. Early lines may
# escape one trial's drought, and lose yield in the next.
CHANCE_CORRELATION = 0.35
LEAST_EIGENVALUE = 0.05  # of a matrix of correlations: no trait is taken to follow from the others without error


class _Trait:
    """One trait's fit, with tables of all sampled lines x trials."""

    def __init__(self, fit: SecondFit) -> None:
        self.fit, sample = fit, fit.sample
        deviations = np.sqrt(sample.residual_variances)
        whole, related = sample.record_weights * deviations, sample.interaction_weights
        # The standard deviations that each trial adds to a record: by its related interaction, and by all else.
        self.related = self._padded(related)
        self.unrelated = self._padded(np.sqrt(fit.residual_factor * np.maximum(whole**2 - related**2, 0)))
        # A line's standardised residuals are its departures, plus a multiple of this unit vector that is in its record.
        self.departures = self._padded(sample.departures / np.where(deviations > 0, deviations, 1))
        self.scored = self._padded(deviations) > 0
        self.along_record = self._padded(whole * np.sqrt(sample.precision)[:, None])

    def _padded(self, table: Floats) -> Floats:
        full = np.zeros((len(self.fit.projection), table.shape[1]))
        full[self.fit.sample.rows] = table
        return full


def estimate_correlations(fits: Sequence[SecondFit], kernel: Floats, seed: int) -> tuple[Floats, Floats]:
    """The genetic and the residual correlations, each as traits x traits."""
    traits = list(map(_Trait, fits))
    matrices = np.array([np.eye(len(traits))] * 2)
    pairs = list(combinations(range(len(traits)), 2))
    if not pairs:
        return matrices[0], matrices[1]
    probes, kernel = (
        random_signs(np.random.default_rng(seed), len(kernel), PROBES).astype(np.float32),
        kernel.astype(np.float32),
    )
    scores, information = np.empty((len(pairs), 2)), np.empty((len(pairs), 2, 2))
    for index, (first, second) in enumerate(pairs):
        scores[index], information[index] = _between_records(traits[first], traits[second], kernel, probes)
        score, more = _within_lines(traits[first], traits[second])
        scores[index, 1] += score
        information[index, 1, 1] += more
    first, second = np.transpose(pairs)
    matrices[:, first, second] = matrices[:, second, first] = _posterior_means(scores, information).T
    return _positive_definite(matrices[0]), _positive_definite(matrices[1])


def trusted_correlations(genetic: Floats, residual: Floats, shared_interactions: Floats) -> Floats:
    """The genetic correlations by which the traits borrow from each other, given each one's `shared_interaction`.

    However many lines there are, few trials leave a genetic correlation in doubt. The residual one is then a guide to
    it (Cheverud 1988), and traits whose two correlations are equal borrow little from each other.
    """
    doubt = CHANCE_CORRELATION**2 * shared_interactions
    trust = PRIOR_SDS[1] ** 2 / (PRIOR_SDS[1] ** 2 + np.add.outer(doubt, doubt))
    return _positive_definite(residual + trust * (genetic - residual))


def _between_records(first: _Trait, second: _Trait, kernel: Floats, probes: Floats) -> tuple[Floats, Floats]:
    """The score and information of both correlations. Each multiplies one covariance between the traits' records."""
    diagonal = np.diag_indices_from(kernel)
    genetic = kernel * np.float32(np.sqrt(first.fit.related * second.fit.related))
    genetic[diagonal] += np.sqrt(first.fit.independent * second.fit.independent)
    residual = kernel * (first.related @ second.related.T).astype(np.float32)
    residual[diagonal] += np.einsum("ij,ij->i", first.unrelated, second.unrelated)

    covariances, projected = (genetic, residual), first.fit.projection @ probes
    scores = np.array([first.fit.weighted_residuals @ own @ second.fit.weighted_residuals for own in covariances])
    left = [own.T @ projected for own in covariances]
    right = [second.fit.projection @ (own.T @ probes) for own in covariances]
    traces = np.array([[np.vdot(one, other) for other in right] for one in left], dtype=float) / PROBES
    values, vectors = np.linalg.eigh((traces + traces.T) / 2)
    return scores, vectors * np.maximum(values, 0) @ vectors.T


def _within_lines(first: _Trait, second: _Trait) -> tuple[float, float]:
    """The score and information of the residual correlation, from how lines' values depart from their records."""
    along, other_along = first.along_record, second.along_record
    both = first.scored & second.scored
    freedom = np.sum(both * (1 - along**2 - other_along**2)) + np.sum(np.einsum("ij,ij->i", along, other_along) ** 2)
    return float(np.vdot(first.departures, second.departures)), float(freedom)


def _posterior_means(scores: Floats, information: Floats) -> Floats:
    """Pairs x 2, under a mixture of normal priors whose weights are estimated from all pairs (by EM)."""
    variances = np.square(PRIOR_SDS)[:, None, None, None]
    precisions = information + np.eye(2) / variances
    means = np.linalg.solve(precisions, scores[None, :, :, None])[..., 0]
    log_evidence = (np.einsum("kpi,pi->kp", means, scores) - np.linalg.slogdet(precisions * variances)[1]) / 2
    evidence, weights = np.exp(log_evidence - log_evidence.max(axis=0)), np.ones((len(PRIOR_SDS), 1))
    for _ in range(20):
        chances = weights * evidence / (weights * evidence).sum(axis=0)
        weights = 1 + chances.sum(axis=1, keepdims=True)  # as if one more pair of each kind had been seen
    return np.einsum("kp,kpi->pi", chances, means)


def _positive_definite(matrix: Floats) -> Floats:
    """Correlations estimated pair by pair need not be those of any traits. Raising the least eigenvalues mends that."""
    values, vectors = np.linalg.eigh(matrix)
    return as_correlations(vectors * np.maximum(values, LEAST_EIGENVALUE) @ vectors.T)


def as_correlations(covariance: Floats) -> Floats:
    deviations = np.sqrt(covariance.diagonal())
    return covariance / np.outer(deviations, deviations)
