"""The comparison of marker models, which says how well markers alone predict lines that were never tested."""

import numpy as np
import pandas as pd

from threshline.compare.models_and_metrics import BASELINE, DECISION_METRICS, compared_models
from threshline.report import approximations
from threshline.report.catalogue import DECISIONS, MODEL_COMPARISON
from threshline.report.elements import Collapsed, Element, Text, series, table
from threshline.report.labels import label, span
from threshline.report.outputs import outputs
from threshline.report.run_results import FIT, MOST_SETS, SUBJECT, RunResults
from threshline.wording import count

MOST_PARAGRAPHS = 6  # one for each set and trait; the table has the rest
_TERMS = (
    "Ranking accuracy is the correlation of a model's ranking score with the field values of lines that it had not "
    "seen. Relative efficiency is 1 for a model that picks the best lines. AUC is the chance that a line which meets "
    "the rule is ranked above one which does not."
)


def section(run: RunResults) -> list[Element]:
    """The best models in words, then cross-validation, new families and years, and the predictions."""
    if run["recommendation.tsv"].empty and run.accuracy.empty:
        return []
    role = "The best makes the list."
    if run.study.selection.model == "joint":
        role = "You need not choose one: the list has its own model, of all the trials and markers together."
    paragraphs = [f"These models predict untested lines from markers alone. {role}", *_findings(run)[:MOST_PARAGRAPHS]]
    alone = len(compared_models(run.study)) == 1  # so that its figure compares nothing
    figures = outputs(run, MODEL_COMPARISON, lambda own: not (alone and own.kind == "model_contrasts"))
    figures += outputs(run, DECISIONS)
    elements = [
        *map(Text, paragraphs + approximations.of_marker_models(run)),
        *_cross_validation(run),
        *_validation(run),
    ]
    return elements + [Collapsed("Figures of the marker models", figures)] * bool(figures)


def _findings(run: RunResults) -> list[str]:
    if (recommended := run["recommendation.tsv"]).empty:
        return []
    found = []
    for trait, own in _with_auc(run, recommended).groupby("trait", sort=False):
        if len(own) > MOST_SETS:
            found.append(f"For {run.names[str(trait)]}: {_many_sets(run, own)} {_on_untested_lines(run, own)}")
        else:
            found += [
                f"For {run.subject(row['set'], str(trait))}, {_choice(run, row)} "
                + _on_untested_lines(run, own.loc[[key]])
                for key, row in own.iterrows()
            ]
    return found


def _with_auc(run: RunResults, recommended: pd.DataFrame) -> pd.DataFrame:
    rows = run.accuracy[run.accuracy["scheme"] == "cv"].reindex(columns=["set", "trait", "model", "auc"])
    return recommended.merge(rows, how="left")


def _choice(run: RunResults, recommended: pd.Series) -> str:
    """Which model validated best, and which others the data cannot tell from it."""
    model, models = label(recommended["model"]), compared_models(run.study)
    if len(models) == 1:
        return f"{model} was the only model tried."
    text = f"{model} validated best of {len(models)} models"
    tied = [other for other in recommended["tied_with"].split(",") if other and other != BASELINE]
    if recommended["beats_rrblup"] == 1:
        text += " and beats rrBLUP"
    elif recommended["beats_rrblup"] == 0 or BASELINE in recommended["tied_with"].split(","):
        tied.insert(0, BASELINE)
    if tied:
        return f"{text}, but the data cannot tell it from {series(map(label, tied), 4, 'or')}."
    return f"{text}. Its lead over every other model is more than chance."


def _many_sets(run: RunResults, recommended: pd.DataFrame) -> str:
    """One trait's winners over many sets."""
    if len(models := compared_models(run.study)) == 1:
        return f"{label(models[0])} was the only model tried."
    wins, fitted = recommended["model"].value_counts(), count(len(recommended), "set")
    winners = [f"{label(str(model))} in {number}" for model, number in wins.items()]
    if len(winners) > 4:
        winners[3:] = [f"other models in {wins.iloc[3:].sum()}"]
    text = f"Of {fitted}, the model that validated best was {series(winners)}."
    if BASELINE in models:
        beats = int(recommended["beats_rrblup"].sum())
        text += f" A model beats rrBLUP in {beats} of {fitted}." if beats else " No model is shown to beat rrBLUP."
        if undecided := recommended["beats_rrblup"].eq(0).sum():
            text += f" In {count(undecided, 'set')} the data cannot tell the winner from rrBLUP."
    return text


def _on_untested_lines(run: RunResults, recommended: pd.DataFrame) -> str:
    """How well the winners rank: in random folds, in whole families and in other years."""
    r, auc = recommended["promised_r"].dropna(), recommended["auc"].dropna()
    sentences = []
    if len(r):
        sentences = [
            f"Expect a ranking accuracy of {span(r, 'z.2f')} on untested lines like these, where guessing has 0."
        ]
    elif len(auc):
        sentences = [f"Expect an AUC of {span(auc, '.2f')} on untested lines like these, where guessing has 0.50."]
    rows = run.accuracy.merge(recommended[["set", "trait", "model"]])
    for scheme, start, part, words in (
        ("family", "For a new family", "r_within_families", "within families"),
        ("forward", "For a later year", "r_new_lines", "for new lines alone"),
    ):
        mean, apart, seen = rows[rows["scheme"] == scheme].reindex(columns=["score_r", part, "overlap"]).mean()
        if pd.notna(mean):
            verb = "averages" if rows["scheme"].eq(scheme).sum() > 1 else "is"
            further = f" ({apart:z.2f} {words})" if abs(apart - mean) >= 0.005 else ""
            further += f", but {seen:.0%} of its lines were also in training" if seen > 0 else ""
            sentences.append(f"{start}, it {verb} {mean:z.2f}{further}.")
    return " ".join(sentences)


def _cross_validation(run: RunResults) -> list[Element]:
    """The best models, every model's cross-validation, and their differences."""
    elements: list[Element] = []
    recommended = run["recommendation.tsv"]
    if len(recommended) > (MOST_SETS if len(run.study.sets) > MOST_SETS else MOST_PARAGRAPHS):  # not all are in words
        best = _with_auc(run, recommended)[["set", "trait", "model", "promised_r", "auc"]]
        elements += table(
            "The best marker model",
            run.without_constant_labels(
                best.assign(beats_rrBLUP=recommended["beats_rrblup"].map({1: "yes", 0: "cannot tell"}).fillna(""))
            ),
            "recommendation.tsv",
            "The model that ranked best in cross-validation. What to expect is less the luck that made it win. "
            "“Cannot tell” does not mean that two models are equal.",
        )
    papers = run.study.outputs != "standard"  # whose decisions are not the list's
    metrics = ["score_r", "rmse", "relative_efficiency", *(DECISION_METRICS if papers else ["auc"])]
    if len(rows := _scheme(run, "cv", metrics)):
        repeats = run["summary.tsv"].query("scheme == 'cv'").groupby(SUBJECT)["n"].max()  # fewer where lines are many
        times = "1 repeat" if repeats.max() == 1 else f"{span(repeats, '.0f')} repeats"
        caption = f"Means over {times} of {run.study.validation.folds} folds. {_TERMS}"
        caption += papers * (
            " A line to keep is the positive class, and decisions are the paper's: a prediction must pass the "
            "threshold itself."
        )
        if apart := [label(model) for model in run.study.apart if model in run.study.models]:
            caption += f" Set apart from the comparisons: {series(apart)}."
        elements += table("Every model in cross-validation", rows, "summary.tsv", caption, collapsed=len(rows) > 30)
    if len(contrasts := run["contrasts.tsv"]) and not papers:
        contrasts = contrasts[contrasts["metric"] == "score_r"]
    return elements + table(
        "Differences between models",
        run.without_constant_labels(contrasts).rename(columns={"other": "against", "estimate": "difference"}),
        "contrasts.tsv",
        "Paired by fold, with 95% intervals corrected for the overlap of training sets. The p-values "
        "do not allow for the number of models tried.",
        collapsed=True,
    )


def _validation(run: RunResults) -> list[Element]:
    """The accuracy for whole families held out, and in forward validation."""
    rest = ["relative_efficiency", "auc"]
    return table(
        "New families",
        _scheme(run, "family", ["score_r", "r_within_families", *rest]),
        "summary.tsv",
        "Whole families were hidden. The accuracy within families leaves out the differences between them: it is what "
        "counts when choosing among sibs.",
        collapsed=True,
    ) + table(
        "A later year (forward validation)",
        _scheme(run, "forward", ["score_r", "r_new_lines", "overlap", *rest]),
        "summary.tsv",
        "A year or set predicted from others. Lines that were also in training flatter the result, so the "
        "accuracy for new lines is given apart, where enough were new.",
        collapsed=True,
    )


def _scheme(run: RunResults, scheme: str, metrics: list[str]) -> pd.DataFrame:
    """These metrics under one validation scheme, the best model of each set and trait first."""
    rows = run.accuracy[run.accuracy["scheme"] == scheme].reindex(columns=[*FIT[1:5], *metrics])
    scenario = rows.groupby(FIT[1:4], sort=False).ngroup()
    return run.without_constant_labels(rows.iloc[np.lexsort([-rows["score_r"].to_numpy(dtype=float), scenario])])
