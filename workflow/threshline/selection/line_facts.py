"""What a breeder reads beside a line's estimate, in the workbook and in the report alike."""

import pandas as pd

FACTS = ["family", "trials", "plots", "percent_of_checks"]


def with_facts(selection: pd.DataFrame, line_values: pd.DataFrame, lines: pd.DataFrame) -> pd.DataFrame:
    """selection.tsv with FACTS, from line_values.tsv and lines.tsv. An untested line has 0 trials and plots."""
    counts = line_values[["set", "trait", "line", "trials", "plots"]]
    table = _with_family(selection, lines).merge(counts, how="left", on=["set", "trait", "line"])
    counted = table[["trials", "plots"]].fillna(0).astype(int)
    return table.assign(**counted, percent_of_checks=percent_of_checks(table))


def overall_with_facts(overall: pd.DataFrame, by_trait: pd.DataFrame) -> pd.DataFrame:
    """selection_overall.tsv with the FACTS of `with_facts`: trials and plots are those of the most scored trait."""
    lines = by_trait.groupby(["set", "line"]).agg({"family": "first", "trials": "max", "plots": "max"})
    percents = by_trait.pivot(index=["set", "line"], columns="trait", values="percent_of_checks")
    percents = percents[by_trait["trait"].unique()].dropna(axis=1, how="all").add_prefix("percent_of_checks:")
    return overall.join(lines.join(percents), on=["set", "line"])


def checks_mean(selection: pd.DataFrame) -> pd.Series:
    """For each row, the mean estimate of the checks that have a phenotype in its set and trait; NaN without any."""
    of_checks = selection["predicted"].where((selection["check"] == 1) & (selection["phenotyped"] == 1))
    return of_checks.groupby([selection["set"], selection["trait"]]).transform("mean")


def percent_of_checks(selection: pd.DataFrame) -> pd.Series:
    """NaN for a trait with a negative estimate: it is measured from no true zero, so a ratio means nothing."""
    lowest, checks = selection.groupby(["set", "trait"])["predicted"].transform("min"), checks_mean(selection)
    return 100 * selection["predicted"] / checks.where((lowest >= 0) & (checks > 0))


def _with_family(table: pd.DataFrame, lines: pd.DataFrame) -> pd.DataFrame:
    return table.merge(lines[["set", "line", "family"]], how="left", on=["set", "line"]).fillna({"family": ""})
