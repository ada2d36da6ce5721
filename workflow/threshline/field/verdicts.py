"""What each trial was worth, in numbers and in words."""

import numpy as np

from threshline.arrays import Array, Floats, Names
from threshline.data.findings import Finding, capped
from threshline.field.agreement import FEWEST_SHARED, Correlations, is_heritable, trial_groups
from threshline.field.design import members
from threshline.field.merit import Merit
from threshline.wording import abridged

# What merit explains of a trial's values, as a share of what it explains in a typical informative trial.
WEAK, NEXT_TO_NOTHING = 0.5, 0.15
LEAST_TYPICAL = 0.2  # of the variance explained, so that where all trials are poor none passes for good
SLIGHT = 0.1  # of the weight; a poor trial with more, for its size or for want of better ones, is only weak
MOSTLY_TIED = 0.5  # a resolution; about that of a trial with 19 plots in 20 at the floor
TRIALS_LISTED = 12

INFORMATIVE = "informative"
WEAKLY_INFORMATIVE = "weak: it tells the lines apart poorly"
LOOSE = "weak: its differences are real, but it agrees only loosely with the others"
DISAGREES = "disagrees: its differences are real, but it ranks the lines otherwise"
CONSTANT = "uninformative: every plot has the same score"
NEARLY_CONSTANT = "uninformative: nearly every plot has the same score"
NOISE = "uninformative: its differences are mostly noise"
UNRELATED = "uninformative: its differences have little to do with the others'"
UNEXPLAINED = "uninformative: it does not agree with the others, and has no replicates to show why"
UNCHECKED = "unchecked: no replicates, and too few lines in other trials"


def describe_trials(merit: Merit, heritability: Floats, correlations: Correlations) -> dict[str, Array]:
    """Columns of the table of trials."""
    heritable = is_heritable(heritability, np.bincount(merit.data.trial), merit.data.error_df)
    group = trial_groups(correlations, heritability, heritable)
    resolution, agreement = merit.data.resolution, _agreement(merit)
    relative = merit.explained / max(merit.typical(merit.explained), LEAST_TYPICAL)
    leading = np.bincount(group, merit.weights * (group > 0)).argmax()
    useless, replicated = relative < NEXT_TO_NOTHING, ~np.isnan(heritability)
    slight, variances = merit.weights < SLIGHT, merit.fit.variances
    verdicts = {
        CONSTANT: resolution == 0,
        NEARLY_CONSTANT: useless & (resolution < MOSTLY_TIED),
        DISAGREES: (group > 0) & (group != leading),
        NOISE: useless & slight & replicated & ~heritable,
        UNRELATED: useless & slight & heritable,
        UNEXPLAINED: useless & slight,
        UNCHECKED: ~replicated & np.isnan(agreement),
        LOOSE: (relative < WEAK) & heritable,
        WEAKLY_INFORMATIVE: relative < WEAK,
    }
    return {
        "heritability": heritability,
        "loading": variances.loading / (merit.unit or 1),
        "weight": merit.weights * (merit.unit > 0),
        "agreement": agreement,
        "group": np.where(group > 0, group.astype(str), ""),
        "verdict": np.select(list(verdicts.values()), list(verdicts), INFORMATIVE),
        "intercept": merit.intercepts,
        "interaction_variance": variances.interaction + merit.family_interaction,
    }


def about_trials(names: Names, trials: dict[str, Array]) -> list[Finding]:
    """The trials that count for next to nothing, and the groups of trials that disagree."""
    advice = "Nothing needs doing. `phenotypes.drop` leaves a trial out altogether."
    found = capped(
        [
            Finding("note", "uninformative-trial", name, f"{verdict.capitalize()}. Its weight is {weight:.1%}.", advice)
            for name, verdict, weight in zip(names.tolist(), trials["verdict"], trials["weight"], strict=True)
            if verdict.startswith("uninformative") and len(names) > 1
        ]
    )
    if DISAGREES in trials["verdict"]:
        groups = {group: trials["group"] == group for group in sorted(set(trials["group"]) - {""}, key=int)}
        parts = [
            f"Group {group} ({trials['weight'][own].sum():.0%} of the weight): {abridged(names[own], TRIALS_LISTED)}."
            for group, own in groups.items()
        ]
        subject = abridged(names[trials["verdict"] == DISAGREES], TRIALS_LISTED)
        detail = "The trials rank the lines so differently that one list misleads. " + " ".join(parts)
        advice = "If a group is a region or a stress of its own, make it a set. If not, check its plots' line names."
        found.append(Finding("warning", "trials-disagree", subject, detail, advice))
    return found


def _agreement(merit: Merit) -> Floats:
    """For each trial, the correlation of its values with what the other trials say of the same lines."""
    information, evidence = merit.from_other_trials()
    others, agreement = evidence / (1 + information), np.full(len(merit.weights), np.nan)
    for trial, own in enumerate(members(merit.data.trial)):
        shared = own[information[own] > 1e-9]
        pair = np.array([merit.data.value[shared], others[shared]])
        if len(shared) >= FEWEST_SHARED and merit.data.resolution[trial] and np.ptp(pair, axis=1).all():
            agreement[trial] = np.corrcoef(pair)[0, 1]
    return agreement
