"""How much of each trial's interaction follows the kernels: do relatives depart from their records together?"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from threshline.arrays import Floats, Integers, Names
from threshline.mixed.covariance import Kernel
from threshline.mixed.model import MixedModel, Residual, Term
from threshline.mixed.reml import fit_reml
from threshline.models.joint.sample import Sample
from threshline.models.joint.trait_data import TraitData
from threshline.models.joint.variances import TOLERANCE, LogNormal

USUAL_SHARE, SHARE_SD = 0.5, 0.25  # the prior of the share of the interaction that follows the kernels
LEAST_SHARE = 0.05  # of that part and of the other: both stay in the model
# A trial with so many lines gets a share of its own, from no more than the second number: the cost is cubic.
OWN_SHARE_LINES = 100, 600
OWN_LOG_SD = 1.0  # of the logarithm of its related variance about the common share's, a priori
FIRST_GUESS = 0.1  # of an unreplicated trial's residual variance: the least related interaction that is looked for


def lend_interaction(traits: Mapping[str, TraitData]) -> dict[str, TraitData]:
    """A trait of which no line is in two trials gets the other traits' ratio of interaction to merit.

    The field stage has to count its interaction as merit. A correlated trait would then follow that one trial.
    """
    linked = {name: np.bincount(data.line.codes, data.information > 0).max() > 1 for name, data in traits.items()}
    ratios = [interaction_ratio(data) for name, data in traits.items() if linked[name] and data.unit]
    lent = dict(traits)
    for name, data in traits.items():
        if ratios and not linked[name]:
            merit = data.line_variance / (1 + float(np.median(ratios)))
            interaction = data.interaction_variance + (data.line_variance - merit) * data.loading**2
            lent[name] = replace(data, line_variance=merit, interaction_variance=interaction)
    return lent


def interaction_ratio(data: TraitData) -> float:
    """In a typical informative trial."""
    weights = np.bincount(data.trial.codes, data.information)
    return float(weights @ data.interaction_variance / (weights @ data.loading**2 * data.line_variance))


def split_interaction(data: TraitData, lines: Names, trials: Names, kernel: Floats) -> tuple[TraitData, Floats]:
    """The related interaction's variance in each of the trait's trials, and the data with room for it.

    Without replicates the field stage can only guess how much of a residual is interaction. What relatives share is.
    """
    sample = Sample.of(data, lines, trials, data.interaction_variance)
    kernel, columns = sample.among(kernel), np.searchsorted(trials, data.trial.levels)
    # Two trials show neither whose interaction it is, nor whether it is only a difference in their loadings.
    identified = data.varies.sum() > 2
    share = np.clip(_common_share(sample, kernel), LEAST_SHARE, np.inf if identified else USUAL_SHARE)
    common = share * sample.related_interaction
    related = common[columns]
    residuals = np.bincount(data.trial.codes, data.residual_variance) / np.bincount(data.trial.codes)
    guesses = np.maximum(related, FIRST_GUESS * residuals * ~data.replicated)
    # Where two unreplicated trials disagree, the field stage finds only error. So they too get a variance, as a pair.
    groups = np.arange(len(columns))[:, None] if identified else [np.flatnonzero(data.varies & ~data.replicated)]
    for group in groups:
        rows = np.flatnonzero(sample.departure_shares[:, columns[group[:1]]] > LEAST_SHARE)[: OWN_SHARE_LINES[1]]
        if len(rows) >= OWN_SHARE_LINES[0]:
            guess = common.copy()
            guess[columns[group]] = guesses[group]
            factor = _own_factor(sample, kernel, columns[group[0]], rows, guess)
            related[group] = guesses[group] * factor * (1 if identified else USUAL_SHARE)
    data = data.with_interaction_of(related / USUAL_SHARE)
    return data, np.clip(related, *np.outer([LEAST_SHARE, 1 - LEAST_SHARE], data.interaction_variance))


def _departures(sample: Sample, kernel: Floats, trial: int, rows: Integers, related: Floats) -> tuple[Floats, Floats]:
    """Some lines' standardised departures in a trial, and the covariance that `related` interaction gives them."""
    scale = sample.residual_variances[rows, trial] ** -0.5
    from_trials = -sample.loadings[trial] * sample.record_weights[rows]  # every trial's interaction is in the record
    from_trials[:, trial] += 1
    from_trials *= np.outer(scale, np.sqrt(related))
    own, departures = kernel[np.ix_(rows, rows)], sample.departures[rows, trial]
    means = own.mean(axis=0)
    covariance = (own - means - (means - means.mean())[:, None]) * (from_trials @ from_trials.T)
    return scale * (departures - departures.mean()), covariance


def _common_share(sample: Sample, kernel: Floats) -> float:
    """The regression of the products of two lines' departures on their expectations (Haseman and Elston 1972)."""
    evidence, information = USUAL_SHARE / SHARE_SD**2, 1 / SHARE_SD**2
    for trial, variances in enumerate(sample.residual_variances.T):
        if len(rows := np.flatnonzero(variances)) > 1:
            departures, expected = _departures(sample, kernel, trial, rows, sample.related_interaction)
            np.fill_diagonal(expected, 0)
            evidence += float(departures @ expected @ departures) / 2
            information += np.vdot(expected, expected) / 2
    return float(evidence / information)


def _own_factor(sample: Sample, kernel: Floats, trial: int, rows: Integers, guess: Floats) -> float:
    """By REML on one trial's departures, the factor on the guessed related interaction."""
    departures, covariance = _departures(sample, kernel, trial, rows, guess)
    if np.allclose(covariance, 0):  # such as lines of one family, without markers
        return 1.0
    term = Term("related", np.arange(len(rows)), Kernel(covariance))
    model = MixedModel([term], residual=Residual(weight=1 / sample.departure_shares[rows, trial]), solver="dense")
    prior, start = LogNormal(["related"], 1.0, OWN_LOG_SD), {"related": 1.0, "residual": 1.0}
    return fit_reml(departures, model, [prior], start, TOLERANCE).variances["related"]
