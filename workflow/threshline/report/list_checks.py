"""What the list promises, and what came of its promises when plots were hidden."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from threshline.report import approximations
from threshline.report.decisions import DecisionList
from threshline.report.elements import Collapsed, Element, Heading, Text, series, table
from threshline.report.labels import fixed
from threshline.report.run_results import MOST_SETS, RunResults
from threshline.selection.list_scores import COLUMNS, OVERALL, OWN, pool
from threshline.selection.overall import INDEX
from threshline.wording import count

FILE = "list_validation.tsv"
MOST_TRAITS = 4  # in a sentence
HIDDEN = {"trials": "trials", "forward": "a later year", "family": "whole families", "cv": "random lines"}
# For tested lines and for new ones, the schemes that are most like their use. The first group with a result is quoted.
QUOTED = {1: [["trials", "forward"]], 0: [["forward", "family"], ["cv"], ["trials"]]}
_KINDS = {1: "tested", 0: "untested"}
_GAINS = ["gain", "gain_promised", "gain_se"]
_SHARES = {  # of the kept lines, by their headings
    "met_it_there": "best_kept",
    "promised": "best_kept_promised",
    "at_random": "best_kept_at_random",
    "expected_to_be_good": "good_kept_promised",
}
_WHY_LOWER = (
    "Hidden plots are noisy too, so fewer lines meet the rule there than are truly good. Where such a share is near "
    "its promise, the chances in the list can be believed."
)


def verdicts(run: RunResults, own: DecisionList) -> Iterator[str]:
    """For the first screen: whether the promised gain held, for the kept lines with plots and for those without."""
    rows, kept = _rows(run, [own.set], own.trait), len(own.kept)
    scored = np.any([own.by_trait[trait].loc[own.kept.index, "phenotyped"] == 1 for trait in own.deciding_traits], 0)
    for tested, number in ((1, scored.sum()), (0, kept - scored.sum())):
        if not number:
            continue
        found = rows[(rows["tested"] == tested) & (rows["trait"] == own.trait)]
        hidden = defaultdict(list)  # by verdict
        for scheme in _quoted(rows, tested):
            for _, row in found[found["scheme"] == scheme].head(1).iterrows():
                hidden[_verdict(row.dropna(), len(own.candidates) * tested)].append(HIDDEN[scheme])
        parts = [f"with {' or '.join(what)} hidden, {verdict}" for verdict, what in hidden.items()]
        text = "; ".join(parts) or "the gain was not checked on hidden plots"
        whom = f"for the {number:,} {_KINDS[tested]}: " * int(number < kept or not tested)
        yield f"{(whom + text)[0].upper()}{(whom + text)[1:]}."


def _verdict(row: pd.Series, candidates: int) -> str:
    """It names the number of lines where the check had less than half of the `candidates`."""
    if not row["kept"] > 0 or "gain" not in row:
        return f"{row['best_kept']:,.0f} of {count(int(row['kept']), 'kept line')} met the rule"
    short, lines = row["gain_promised"] - row["gain"], row["lines"] / row["folds"]
    verdict = "the gain was as promised, within its error"
    if abs(short) > 2 * row["gain_se"]:
        verdict = f"the gain was clearly {'less' if short > 0 else 'more'} than promised"
    if row["gain"] <= 2 * row["gain_se"]:
        verdict = "the gain was no more than a random choice could give"
    return verdict + f" (checked on {lines:,.0f} lines at a time)" * bool(lines < candidates / 2)


def _chances(lists: Sequence[DecisionList], sets: Sequence[str], trait: str) -> Iterator[str]:
    """How sure each kept line of these sets' lists is, and how many good lines go with the discarded."""
    lists = [own for own in lists if own.set in sets and own.trait == trait and own.has_chances and len(own.kept)]
    if not lists:
        return
    percent = (100 * pd.concat([own.kept["p_keep"] for own in lists])).round()
    bands = {
        "very likely good (a chance of 80% or more)": percent >= 80,
        "likely good (50 to 79%)": percent.between(50, 79),
        "in doubt (a chance under 50%)": percent < 50,
    }
    parts = [f"{_so_many_are(within)} {band}" for band, within in bands.items() if within.any()]
    lost = sum(own.good_lost[len(own.kept)] for own in lists)
    discarded = sum(len(own.candidates) for own in lists) - len(percent)
    yield (
        f"Of the {count(len(percent), 'kept line')}, {series(parts)}. The {discarded:,} "
        f"discarded are expected to hold {count(lost, 'good line')}."
    )


def _so_many_are(flags: pd.Series) -> str:
    return "1 is" if flags.sum() == 1 else "all are" if flags.all() else f"{flags.sum():,} are"


def _rows(run: RunResults, sets: Sequence[str], trait: str) -> pd.DataFrame:
    """Those of a trait's own rule, or without a `trait` those of the rule over all."""
    rows = run[FILE].reindex(columns=COLUMNS)
    of_rule = rows["rule"].eq(OWN) & rows["trait"].eq(trait) if trait else rows["rule"].eq(OVERALL)
    return rows[rows["set"].isin(sets) & of_rule]


def _quoted(rows: pd.DataFrame, tested: int) -> list[str]:
    present = set(rows.loc[rows["tested"] == tested, "scheme"])
    return next((own for group in QUOTED[tested] if (own := [name for name in group if name in present])), [])


def _outcomes(run: RunResults, sets: Sequence[str], trait: str) -> list[str]:
    """A paragraph on tested lines and one on untested ones, under a trait's rule or else the one over all."""
    rows = _rows(run, sets, trait)
    if said := [" ".join(found) for tested in QUOTED if (found := list(_of_lines(run, rows, tested, trait)))]:
        why = "too few have trials to hide" if run.study.has_plots else "the study has no trials to hide"
        why = "this run hid no trials" if "trials" in run.study.left_out["schemes"] else why
        return said if rows["tested"].any() else [f"Tested lines: not checked, since {why}.", *said]
    if FILE not in run.files:
        return ["This run did not check the list on hidden plots."]
    why = f"too few lines have informative trials to hide{' for every trait' * (not trait)}"
    checked = {} if trait else {name: _rows(run, sets, name) for name in run.names}
    alone = [
        f"For {run.names[name]} alone, by its own rule. {' '.join(found)}"
        for name, own in checked.items()
        for tested in QUOTED
        if (found := list(_of_lines(run, own, tested, name)))
    ]
    return [f"The list could not be checked on hidden plots: {why}.", *alone[:MOST_TRAITS]]


def _of_lines(run: RunResults, rows: pd.DataFrame, tested: int, main: str) -> Iterator[str]:
    """`main` is the trait of the row that has the counts."""
    rows, schemes = rows[rows["tested"] == tested], _quoted(rows, tested)
    if schemes:
        yield f"{_KINDS[tested].capitalize()} lines:"
    for place, scheme in enumerate(schemes):
        pooled = {str(name): pool(own) for name, own in rows[rows["scheme"] == scheme].groupby("trait", sort=False)}
        yield f"{'With' if place else 'with'} {HIDDEN[scheme]} hidden, {_outcome(run, pooled, main)}"


def _outcome(run: RunResults, by_trait: Mapping[str, Mapping[str, float]], main: str) -> str:
    row = by_trait[main]
    if not row["kept"] > 0:
        return f"the rule kept none of {count(int(row['lines']), 'line')}."
    seen, promised, chance = (row[f"best_kept{end}"] / row["kept"] for end in ("", "_promised", "_at_random"))
    text = (
        f"{seen:.0%} of those kept also met the rule in the hidden plots ({promised:.0%} promised, {chance:.0%} "
        "at random)."
    )
    decimals = run.decisions[0].decimals
    gains = [
        (run.names[name], "{} ({} promised)".format(*(fixed(own[key], decimals[name]) for key in _GAINS[:2])))
        for name, own in by_trait.items()
        if name and "gain" in own
    ]
    text += f" They gained {_in_traits(gains)}." * bool(gains)
    if "gain" not in row:
        return text
    if row["gain"] <= 2 * row["gain_se"]:
        return f"{text} A random choice could have gained as much."
    return text + " That is clearly less than promised." * bool(row["gain"] + 2 * row["gain_se"] < row["gain_promised"])


def _gain(value: float) -> str:
    """For a column of several traits, which no one number of decimals suits."""
    return f"{value:z,.0f}" if abs(value) >= 100 else f"{value:z#.3g}"


def _in_traits(gains: list[tuple[str, str]]) -> str:
    return series((f"{gain} in {name}" for name, gain in gains), MOST_TRAITS)


def section(run: RunResults) -> list[Element]:
    """What came of the lists' promises in words, then every scheme's result in tables."""
    lists = [own for own in run.decisions if own.decides]
    subjects = [(run.title(own), [own.set], own.trait) for own in lists]
    if len(lists) > MOST_SETS:
        sets = [own.set for own in lists]
        subjects = [
            (run.names.get(trait, "All sets"), sets, trait) for trait in dict.fromkeys(own.trait for own in lists)
        ]
    elements: list[Element] = []
    for title, sets, trait in subjects:
        elements += [Heading(title)] * bool(title) + [
            *map(Text, [*_chances(lists, sets, trait), *_outcomes(run, sets, trait)])
        ]
    approximate = map(Text, approximations.of_the_list(run))
    if (rows := run[FILE]).empty:
        return [*elements, *approximate]
    rows = rows.sort_values("tested", ascending=False, kind="stable")
    overall, own = rows[rows["rule"] == OVERALL], rows[rows["rule"] == OWN]
    return [
        *elements,
        *[Text(_WHY_LOWER)] * bool((rows["good_kept_promised"] > rows["best_kept_promised"] + 0.5).any()),
        *approximate,
        Collapsed("How the list was checked", [*map(Text, _method(run))]),
        *_tables(run, overall, ", by the rule over all traits"),
        *_tables(run, own, ", by each trait's own rule" * (len(run.study.traits) > 1)),
    ]


def _tables(run: RunResults, rows: pd.DataFrame, rule: str) -> list[Element]:
    lines = rows["tested"].map(_KINDS)
    labels = run.without_constant_labels(rows[["set", "trait"]].assign(lines=lines, hidden=rows["scheme"].map(HIDDEN)))
    shares = {name: rows[column] / rows["kept"].where(rows["kept"] > 0) for name, column in _SHARES.items()}
    counts = labels.assign(scored=rows["lines"], kept=rows["kept"], **shares)[rows["best"].notna()]
    gains = labels.replace({"trait": {"": INDEX}}).join(rows[[*_GAINS, "r"]]).dropna(subset=["gain", "r"], how="all")
    formats = dict.fromkeys(_SHARES, "{:.0%}".format) | dict.fromkeys(_GAINS, _gain) | {"r": "{:z.2f}".format}
    return [
        element
        for title, own in ((f"Kept lines in each test{rule}", counts), (f"Gains in each test{rule}", gains))
        for element in table(title, own, FILE, formats=formats, collapsed=True)
    ]


def _method(run: RunResults) -> list[str]:
    how = "Some plots were hidden, the list was made again from the rest, and the same rule chose among the lines "
    how += "that had hidden plots. A list made from fewer plots is less sure than the delivered one."
    if run.study.selection.model != "joint" and len(run["recommendation.tsv"]):
        how += " Unless trials were hidden, the estimates are the chosen marker model's held-out predictions."
    return [
        how,
        "A gain is how much better the kept lines were than the mean of those scored, in the trait's units. "
        "The noise of the hidden plots does not bias it. A line counts once in each fold that scores it.",
    ]
