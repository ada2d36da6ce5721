"""The comparison of marker models, which says how well markers alone predict lines that were never tested."""

import numpy as np
import pandas as pd

from threshline.compare.models_and_metrics import BASELINE, DECISION_METRICS, compared_models
from threshline.report.catalogue import DECISIONS, MODEL_COMPARISON
from threshline.report.elements import Element, Heading, Text, series, table
from threshline.report.labels import count, label, span
from threshline.report.outputs import outputs
from threshline.report.run_results import FIT, MOST_SETS, RunResults

MOST_PARAGRAPHS = 6  # one for each set and trait; the table has the rest


def section(run: RunResults) -> list[Element]:
    """The best models in words, then cross-validation, new families and years, and the predictions."""
    if not (compared := _cross_validation(run)) and run.accuracy.empty:
        return []
    role = "None of them makes the list." if run.study.selection.model == "joint" else "The best makes the list."
    paragraphs = [f"These models predict lines without a plot of their own, from markers alone. {role}"]
    elements: list[Element] = [*map(Text, paragraphs + _findings(run)[:MOST_PARAGRAPHS]), *compared]
    for title, part in {
        "New families and years": _validation(run),
        "Predictions for untested lines against their field values": outputs(run, DECISIONS),
    }.items():
        elements += [Heading(title), *part] if part else []
    return elements


def _findings(run: RunResults) -> list[str]:
    if (recommended := run["recommendation.tsv"]).empty:
        return []
    found = []
    for trait, own in _with_auc(run, recommended).groupby("trait", sort=False):
        if len(own) > MOST_SETS:
            found.append(f"{run.names[str(trait)]}: {_many_sets(run, own)} {_on_untested_lines(run, own)}")
        else:
            found += [
                f"{run.subject(row['set'], str(trait))}: {_choice(run, row)} {_on_untested_lines(run, own.loc[[key]])}"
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
    if pd.notna(recommended["beats_rrblup"]):
        verdict = ", and beats rrBLUP" if recommended["beats_rrblup"] else ", but the data cannot tell it from rrBLUP"
        text += f"{verdict} ({_p(recommended['p_rrblup'])})"
    elif BASELINE not in models:
        text += "; rrBLUP was not among them"
    tied = [other for other in recommended["tied_with"].split(",") if other]
    if others := [label(other) for other in tied if other != BASELINE or pd.isna(recommended["beats_rrblup"])]:
        start = "Nor can they tell it" if recommended["beats_rrblup"] == 0 else "The data cannot tell it"
        return f"{text}. {start} from {series(others, 4, 'or')}."
    return f"{text}." if tied else f"{text}. Its lead over every other model is more than chance."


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
    parts = [f"a correlation of {span(r, 'z.2f')} with field values"] if len(r) else []
    parts += [f"an AUC of {span(auc, '.2f')}, where guessing has 0.50"] if len(auc) else []
    sentences = [f"For untested lines like these, expect {' and '.join(parts)}."] if parts else []
    rows = run.accuracy.merge(recommended[["set", "trait", "model"]])
    for scheme, start, part, words in (
        ("family", "With whole families held out", "r_within_families", "within families"),
        ("forward", "In forward validation", "r_new_lines", "for new lines alone"),
    ):
        mean, apart, seen = rows[rows["scheme"] == scheme].reindex(columns=["score_r", part, "overlap"]).mean()
        if pd.notna(mean):
            verb = "averages" if rows["scheme"].eq(scheme).sum() > 1 else "is"
            further = f" ({apart:z.2f} {words})" if pd.notna(apart) else ""
            further += f"; {seen:.0%} of the lines were also in training" if seen > 0 else ""
            sentences.append(f"{start}, the correlation {verb} {mean:z.2f}{further}.")
    return " ".join(sentences)


def _p(p: float) -> str:
    """A p-value for a sentence, to two significant digits."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def _cross_validation(run: RunResults) -> list[Element]:
    """The best models, every model's cross-validation, and their differences."""
    elements: list[Element] = []
    if len(recommended := run["recommendation.tsv"]):
        best = _with_auc(run, recommended)[["set", "trait", "model", "promised_r", "auc"]]
        elements += table(
            "The best marker model",
            run.without_constant_labels(
                best.assign(beats_rrBLUP=recommended["beats_rrblup"].map({1: "yes", 0: "cannot tell"}).fillna(""))
            ),
            "recommendation.tsv",
            "The model with the highest correlation in cross-validation. The promise takes off the luck that made it "
            "win. “Cannot tell” does not mean that two models are equal.",
        )
    papers = run.study.outputs != "standard"  # whose decisions are not the list's
    metrics = ["score_r", "rmse", "relative_efficiency", *(DECISION_METRICS if papers else ["auc"])]
    if len(rows := _scheme(run, "cv", metrics)):
        repeats = int(run["summary.tsv"].query("scheme == 'cv'")["n"].max())
        caption = f"Means over {count(repeats, 'repeat')} of {run.study.validation.folds} folds."
        caption += papers * (
            " A line to keep is the positive class, and decisions are the paper's: a prediction must pass the "
            "threshold itself."
        )
        if apart := [label(model) for model in run.study.apart if model in run.study.models]:
            caption += f" Set apart from the comparisons: {series(apart)}."
        elements += table("Every model in cross-validation", rows, "summary.tsv", caption, collapsed=len(rows) > 30)
    elements += table(
        "Differences between models",
        run.without_constant_labels(run["contrasts.tsv"]).rename(
            columns={"other": "against", "estimate": "difference"}
        ),
        "contrasts.tsv",
        "Paired by fold, with 95% intervals corrected for the overlap of training sets. Unlike those above, "
        "these p-values do not allow for the number of models tried.",
        collapsed=True,
    )
    return elements + outputs(run, MODEL_COMPARISON)


def _validation(run: RunResults) -> list[Element]:
    """The accuracy for whole families held out, and in forward validation."""
    rest = ["relative_efficiency", "auc"]
    return table(
        "Whole families held out",
        _scheme(run, "family", ["score_r", "r_within_families", *rest]),
        "summary.tsv",
        "What to expect of a new cross. The correlation within families leaves out the differences between them: it "
        "is what counts when choosing among sibs.",
    ) + table(
        "Forward validation",
        _scheme(run, "forward", ["score_r", "r_new_lines", "overlap", *rest]),
        "summary.tsv",
        "A year or set predicted from others. Lines that were also in training flatter the result, so the "
        "correlation of the new lines is given apart; it is missing where too few were new.",
    )


def _scheme(run: RunResults, scheme: str, metrics: list[str]) -> pd.DataFrame:
    """These metrics under one validation scheme, the best model of each set and trait first."""
    rows = run.accuracy[run.accuracy["scheme"] == scheme].reindex(columns=[*FIT[1:5], *metrics])
    scenario = rows.groupby(FIT[1:4], sort=False).ngroup()
    return run.without_constant_labels(rows.iloc[np.lexsort([-rows["score_r"].to_numpy(dtype=float), scenario])])
