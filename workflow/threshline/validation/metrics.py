"""How good some predictions are. `keep` is the positive class; an undefined metric is NaN.

The tests hold these to scikit-learn's, which would slow the score jobs (docs/methods/comparisons.md has the times).
"""

from collections.abc import Mapping

import numpy as np

from threshline.arrays import Array, Flags, Floats, Names
from threshline.data.agreement import kappa

SELECTED = 0.15  # the share that relative efficiency selects


def correlation(x: Floats, y: Floats) -> float:
    """Pearson's r; NaN for fewer than three lines, or where either side is constant."""
    if len(x) < 3 or _constant(x) or _constant(y):
        return np.nan
    return float(np.corrcoef(x, y)[0, 1])


def rmse(predicted: Floats, observed: Floats) -> float:
    """The root mean squared error."""
    return float(np.sqrt(np.mean((predicted - observed) ** 2)))


def auc(score: Floats, keep: Flags) -> float:
    """The chance that a line to keep scores above a line to discard; ties count half."""
    kept, others = score[keep], np.sort(score[~keep])
    below = np.searchsorted(others, kept, "left").sum() + np.searchsorted(others, kept, "right").sum()
    return _ratio(below, 2 * len(kept) * len(others))


def relative_efficiency(score: Floats, merit: Floats, share: float = SELECTED) -> float:
    """The gain in merit from selecting on the score, over that from selecting on merit (Merrick et al. 2022, eq. 10).

    Lines tied at the cut are each selected in part.
    """
    if _constant(merit):
        return np.nan
    count = max(1, round(share * len(score)))
    last = np.sort(score)[-count]
    above = score > last
    selected = merit[above].sum() + (count - above.sum()) * merit[score == last].mean()
    return float((selected / count - merit.mean()) / (np.sort(merit)[-count:].mean() - merit.mean()))


def correlation_within(x: Floats, y: Floats, family: Names) -> float:
    """The correlation of the deviations from each family's means."""
    known = family != ""
    _, index, size = np.unique(family[known], return_inverse=True, return_counts=True)

    def deviations(values: Floats) -> Floats:
        """From the family's mean; what is only rounding is zero."""
        centred = values - (np.bincount(index, values) / size)[index]
        return np.where(np.abs(centred) > 1e-9 * np.abs(values), centred, 0)

    return correlation(deviations(x[known]), deviations(y[known])) if known.any() else np.nan


def fold_metrics(fold: Mapping[str, Array], sign: float, reliability: float, forward: bool) -> dict[str, float]:
    """Every metric that the model's kind of prediction allows, from the columns of `fitting.predict_split`."""
    observed, predicted, score = fold["observed"], fold["predicted"], fold["score"]
    good, kept = fold["observed_keep"] == 1, fold["predicted_keep"] == 1
    found = {}
    if has_values := not np.isnan(predicted).all():
        found["r"] = correlation(predicted, observed)
        found["rmse"] = rmse(predicted, observed)
        if not np.isnan(reliability):
            found["prediction_accuracy"] = found["r"] / np.sqrt(reliability)
    if not np.isnan(fold["predicted_class"]).all():
        classes = fold["observed_class"].astype(int), fold["predicted_class"].astype(int)
        found["class_accuracy"] = np.mean(classes[0] == classes[1])
        found["kappa"] = kappa(*classes)
    found["sensitivity"] = _ratio((good & kept).sum(), good.sum())
    found["specificity"] = _ratio((~good & ~kept).sum(), (~good).sum())
    found["precision"] = _ratio((good & kept).sum(), kept.sum())
    found["decision_accuracy"] = np.mean(good == kept)
    found["guess_accuracy"] = np.mean(good == fold["guess"])
    found["auc"] = auc(score, good)
    found["score_r"] = correlation(score, sign * observed)
    if not np.isnan(fold["p_keep"]).all():
        found["brier"] = np.mean((fold["p_keep"] - good) ** 2)
    ranking = predicted if has_values else sign * score
    if np.any(fold["family"] != ""):
        found["r_within_families"] = correlation_within(ranking, observed, fold["family"])
    if forward:
        new = fold["new"] == 1
        found["r_new_lines"] = correlation(ranking[new], observed[new])
        found["overlap"] = 1 - new.mean()
    return found


def _ratio(part: float, whole: float) -> float:
    """NaN where the whole is zero."""
    return float(part / whole) if whole else np.nan


def _constant(values: Floats) -> bool:
    """Whether the values are all equal, but for rounding."""
    return bool(np.ptp(values) <= 1e-10 * np.abs(values).max())
