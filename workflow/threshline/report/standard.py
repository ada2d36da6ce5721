"""The tables and figures of a study that follows no paper. Data only."""

from threshline.report.catalogue import (
    DECISIONS,
    FIELD_TRIALS,
    MARKERS,
    MODEL_COMPARISON,
    NEEDS_COMPARISON,
    Entry,
    Kind,
)

_RECOMMENDED = ("predictions.tsv.gz", "recommendation.tsv")

KINDS = {
    "scheme_grid": Kind(
        "grids", MODEL_COMPARISON, ("summary.tsv",), "Accuracy under each way of holding lines out",
        "Correlation of the ranking score with the field value; darker is better, and each row's best is bold. Trust "
        "the row that is most like your use: new lines of known families, new families, or a new year.",
        ("models", "schemes"), "trait",
    ),
    "accuracy_table": Kind(
        "tables", MODEL_COMPARISON, ("summary.tsv",), "Accuracy of each model",
        "Means over repeats, for each way of holding lines out.",
        ("models",),
    ),
    "model_contrasts": Kind(
        "decisions", MODEL_COMPARISON, ("summary.tsv", "contrasts.tsv", "recommendation.tsv"), "Which model to use",
        "Accuracy in cross-validation, and paired differences with 95% intervals corrected for the overlap of "
        "training sets. An interval that crosses zero leaves the difference open. Each interval stands alone; the "
        "recommendation also allows for the number of models tried.",
        NEEDS_COMPARISON, "fit",
    ),
    "predicted_observed": Kind(
        "decisions", DECISIONS, _RECOMMENDED, "Predicted against observed",
        "Each line as the recommended model predicted it while it was held out, in the first repeat of "
        "cross-validation.",
        NEEDS_COMPARISON, "fit",
    ),
    "calibration": Kind(
        "decisions", DECISIONS, _RECOMMENDED, "Calibration of the probability to keep",
        "Held-out predictions of each set's recommended model, in five bins of equal size by probability of meeting "
        "the keep rule. On the diagonal, lines meet the rule as often as was predicted.",
        NEEDS_COMPARISON,
    ),
    "trade_off": Kind(
        "decisions", DECISIONS, _RECOMMENDED, "Good lines lost against field work saved",
        "Held-out lines are discarded worst first, as each set's recommended model ranks them. The further the curve "
        "lies below the diagonal, the more the model saves over discarding at random.",
        NEEDS_COMPARISON,
    ),
    "structure": Kind(
        "population", MARKERS, ("structure.tsv", "structure_scree.tsv"), "Population structure",
        "The lines on the first two principal components of their markers, by k-means cluster. The number of "
        "clusters is at the elbow of the sum of squares within clusters.",
        ("genotypes",),
    ),
    "score_table": Kind(
        "tables", FIELD_TRIALS, ("trial_statistics.tsv",), "Unadjusted scores in each trial",
        "Heritability, range, spread and shape of the plot scores of each trial, and of each set as a whole.",
        ("plots",),
    ),
    "heritability": Kind(
        "population", FIELD_TRIALS, ("trial_statistics.tsv",), "Scores and heritability in each trial",
        "Mean, standard deviation and range of the plot scores, and the share of the differences among lines that "
        "is genetic. A trial of low heritability says little about its lines.",
        ("plots",), "trait",
    ),
    "trial_correlations": Kind(
        "agreement", FIELD_TRIALS, ("trials.tsv", "trial_correlations.tsv"), "How far the trials agree",
        "The correlation of every two trials over the lines that they share. Blue: they favour the same lines. "
        "Red: the best lines of one do badly in the other.",
        ("plots", "verdicts", "trials"), "set",
    ),
    "field_maps": Kind(
        "maps", FIELD_TRIALS, ("plots.tsv.gz",), "Field maps",
        "The trend is what a plot's place added to its score, and is taken off before lines are compared. The residual "
        "is what neither line nor place explains: it should show no patch or stripe.",
        ("plots", "verdicts", "grid"), "set",
    ),
    "line_values": Kind(
        "population", FIELD_TRIALS, ("line_values.tsv",), "Field values of the lines",
        "The values that the field stage gives the lines, with the keep threshold where that is a fixed value.",
        (), "trait",
    ),
}  # fmt: skip

DECISION_FIGURES = {"figures/calibration": Entry("calibration"), "figures/trade-off": Entry("trade_off")}
LAYOUT = {
    "tables/trials": Entry("score_table"),
    "figures/trial-correlations": Entry("trial_correlations"),
    "figures/field-maps": Entry("field_maps"),
    "figures/heritability": Entry("heritability"),
    "figures/line-values": Entry("line_values"),
    "figures/structure": Entry("structure"),
    "tables/accuracy": Entry("accuracy_table"),
    "figures/models": Entry("model_contrasts"),
    "figures/schemes": Entry("scheme_grid"),
    "figures/predicted": Entry("predicted_observed"),
    "figures/calibration": Entry("calibration"),
}
