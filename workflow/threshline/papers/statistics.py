"""Our value of a published figure, or whether a published claim holds, from the cells that it is about."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from threshline.arrays import Floats
from threshline.compare.models_and_metrics import ALPHA
from threshline.compare.one_way import Comparison, kruskal, tukey
from threshline.papers.paper import Cell, Claim, Paper
from threshline.report.labels import p_text

Values = Mapping[Cell, Floats]

TESTS = {"tukey": tukey, "kruskal": kruskal}
SUMMARIES: dict[str, Callable[[list[float]], float | np.floating]] = {
    "mean": np.mean,
    "median": np.median,
    "sum": np.sum,
    "count": np.mean,
    "max": np.max,
    "min": np.min,
}
# The direction, and whether every group of the subject must lie beyond the others or only its furthest.
ORDERS = {"above": (1, True), "below": (-1, True), "top": (1, False), "bottom": (-1, False)}
MAJORITIES = {"most_above": 1, "most_below": -1}
SIGNIFICANCE = ("significantly_above", "significantly_below", "alike", "unlike")
OF_ALL_MODELS = (*SIGNIFICANCE, "mean_rank", "letters", "p")
SHARES = {"share_1": 0, "share_2": 1, "share_3": 2}


class Answer(NamedTuple):
    """Our side of a claim: a number, letters, or `yes` or `no`; and a sentence on how it came about."""

    value: float | str
    detail: str = ""


def needed_cells(paper: Paper, claim: Claim) -> list[Cell]:
    """Every cell that the claim's answer rests on."""
    if claim.statistic in OF_ALL_MODELS:
        return paper.cells_of_all_models(claim)
    against = claim.statistic in ORDERS and _bound(claim) is None
    return paper.cells(claim.subject) + (paper.others(claim) if against else [])


def answer(paper: Paper, claim: Claim, values: Values) -> Answer:
    """Compute the claim's statistic from our values."""
    cells = paper.cells(claim.subject)
    if claim.statistic in SUMMARIES:
        return _summary(claim, cells, values)
    if claim.statistic in ORDERS:
        return _order(paper, claim, values)
    if claim.statistic in MAJORITIES:
        sign, means = MAJORITIES[claim.statistic], _means(cells, claim.by, values).values()
        return _majority([sign * mean > sign * float(claim.versus) for mean in means])
    if claim.statistic == "most_unlike":
        pairs = (pair for own in _split(cells, "trait").values() for pair in combinations(own, 2))
        return _majority([stats.kruskal(values[one], values[other]).pvalue <= ALPHA for one, other in pairs])
    if claim.statistic in SHARES:
        points = np.array([np.concatenate([values[cell] for cell in own]) for own in _split(cells, "metric").values()])
        scaled = scale(points.T[~np.isnan(points).any(axis=0)])
        return Answer(PCA().fit(scaled).explained_variance_ratio_[SHARES[claim.statistic]])
    models, test = compare(paper, paper.cells_of_all_models(claim), values)
    own = [models.index(model) for model in _split(cells, "model")]
    if claim.statistic == "mean_rank":
        return Answer(test.estimates[own[0]])
    if claim.statistic == "letters":
        return Answer(test.letters[own[0]])
    others = [models.index(model) for model in _split(paper.others(claim), "model")]
    return _significance(claim.statistic, models, test, list(product(own, others) if others else combinations(own, 2)))


def is_final(paper: Paper, part: Paper, claim: Claim, value: float | str, tolerance: float) -> bool:
    """Whether an answer from the sets of `part` holds whatever the paper's other sets give.

    A maximum can only rise, one example proves "some set does", and one counter-example refutes "no set does".
    """
    if claim.statistic in ("max", "min"):
        excess = float(value) - float(claim.published)
        return round((excess if claim.statistic == "max" else -excess) - tolerance, 9) > 0
    every = ORDERS[claim.statistic][1]
    if _bound(claim) is not None:
        return value == _yes(not every)
    return value == "no" and (every or part.cells(claim.subject) == paper.cells(claim.subject))


def may_be_final(part: Paper, claim: Claim) -> bool:
    """Whether the claim is about an extreme among single sets, of which `part` has some on either side."""
    if claim.statistic in ORDERS and "case" in claim.by:
        return bool(part.cells(claim.subject) and (_bound(claim) is not None or part.others(claim)))
    return claim.statistic in ("max", "min") and not claim.by and bool(part.cells(claim.subject))


def compare(paper: Paper, cells: Sequence[Cell], values: Values) -> tuple[list[str], Comparison]:
    """The paper's test between the models, each with the repeats of all its cells pooled."""
    samples = _samples(cells, "model", values)
    return list(samples), TESTS[paper.protocol.test](list(samples.values()))


def _split(cells: Sequence[Cell], by: str) -> dict[str, list[Cell]]:
    """The cells grouped by the comma-separated fields in `by`, or as one group if that is `all`."""
    groups: dict[str, list[Cell]] = {}
    for cell in cells:
        name = "" if by == "all" else ", ".join(filter(None, (getattr(cell, field) for field in by.split(","))))
        groups.setdefault(name, []).append(cell)
    return groups


def _samples(cells: Sequence[Cell], by: str, values: Values) -> dict[str, Floats]:
    """The repeats of each group's cells, pooled, without the undefined ones."""
    pooled = {name: np.concatenate([values[cell] for cell in own]) for name, own in _split(cells, by).items()}
    return {name: sample[~np.isnan(sample)] for name, sample in pooled.items()}


def _means(cells: Sequence[Cell], by: str, values: Values) -> dict[str, float]:
    """Of each group; or, with `by` as `sd`, each model's SD over the repeats."""
    measure, by = (np.std, "model") if by == "sd" else (np.mean, by)
    return {name: float(measure(sample)) for name, sample in _samples(cells, by, values).items()}


def _summary(claim: Claim, cells: Sequence[Cell], values: Values) -> Answer:
    """The mean, median, sum or extreme of the groups' means."""
    means = _means(cells, claim.by or "model,trait,case", values)
    value = float(SUMMARIES[claim.statistic](list(means.values())))
    if claim.sd:
        return Answer(value, f"SD over the repeats: {np.nanstd(values[cells[0]], ddof=1):.3f}, published {claim.sd}.")
    if claim.statistic in ("max", "min") and len(means) > 1:
        return Answer(value, f"Reached by {next(name for name, mean in means.items() if mean == value)}.")
    return Answer(value)


def _bound(claim: Claim) -> float | None:
    """The number that the claim sets its subject against, if it is a number."""
    return float(claim.versus) if claim.versus and "=" not in claim.versus else None


def _order(paper: Paper, claim: Claim, values: Values) -> Answer:
    """Whether the subject lies above or below the bound or the other cells, as claimed."""
    (sign, every), by, bound = ORDERS[claim.statistic], claim.by or "model", _bound(claim)
    own = _means(paper.cells(claim.subject), by, values)
    others = _means(paper.others(claim), by, values) if bound is None else {"": bound}
    first = (min if every else max)(own, key=lambda name: sign * own[name])
    second = max(others, key=lambda name: sign * others[name])
    sides = [
        f"{mean:.3f}" + (f" ({name})" if name else "") for name, mean in ((first, own[first]), (second, others[second]))
    ]
    detail = " against ".join(sides)
    family = paper.cells_of_all_models(claim)
    if by == "model" and bound is None and set(paper.others(claim)) <= set(family) <= values.keys():
        models, test = compare(paper, family, values)
        detail += f"; {p_text(test.pairwise[models.index(first), models.index(second)])}"
    return Answer(_yes(sign * own[first] > sign * others[second]), detail + ".")


def _significance(statistic: str, models: list[str], test: Comparison, pairs: list[tuple[int, int]]) -> Answer:
    """Judged by the pair that speaks most against the claim; `unlike` asks for one differing pair only."""
    sign = {"significantly_above": 1, "significantly_below": -1}.get(statistic, 0)
    wrong_way = {(i, j): sign * (test.estimates[i] - test.estimates[j]) < 0 for i, j in pairs}
    i, j = (max if sign else min)(pairs, key=lambda pair: (wrong_way[pair], test.pairwise[pair]))
    p = test.pairwise[i, j]
    if statistic == "p":
        return Answer(p)
    holds = p > ALPHA if statistic == "alike" else p <= ALPHA and not wrong_way[i, j]
    detail = f"{test.estimates[i]:.3f} ({models[i]}) against {test.estimates[j]:.3f} ({models[j]}); {p_text(p)}."
    return Answer(np.nan if np.isnan(p) else _yes(holds), detail)


def _majority(holds: Sequence[bool]) -> Answer:
    return Answer(_yes(2 * sum(holds) > len(holds)), f"It holds for {sum(holds)} of {len(holds)}.")


def _yes(holds: bool) -> str:
    return "yes" if holds else "no"
