"""The section on the inputs: a count for each kind of finding, the serious first, and the details folded."""

import pandas as pd

from threshline.report.catalogue import MARKERS
from threshline.report.elements import Collapsed, Element, Heading, Text, series, table
from threshline.report.outputs import outputs
from threshline.report.run_results import SUBJECT, RunResults
from threshline.wording import count

# The warnings that can make a whole list wrong come first, then those that can give a line another's data.
SERIOUS = """nothing-selected no-line-variance not-converged share-meeting-keep no-design trials-disagree
unconnected-environment shares-among-per-cent many-outlying-plots few-lines lines-not-replicated conflicting-samples
identical-genotypes near-match similar-line-names wild-plot""".split()  # noqa: SIM905
MOST_KINDS = 3  # in a sentence
_WORDS = {  # for the kinds whose own names say too little
    "check-everywhere": "checks that are marked in some rows only",
    "code-read-as-value": "values that may mean missing",
    "imputation": "missing calls filled in",
    "lines-at-floor": "lines with the best score in every plot",
    "names-in-common": "lines with both a phenotype and markers",
    "near-match": "near matches of names",
    "nearly-empty-sample": "nearly empty samples",
    "no-design": "plots without a trial design",
    "no-grid": "trials without rows and columns",
    "no-line-variance": "traits in which the lines do not differ",
    "no-markers": "lines without markers",
    "no-phenotype": "lines without a phenotype",
    "not-converged": "field models that did not converge",
    "outlying-plot": "extreme plots",
    "rename-pattern": "names spelled differently in two files",
    "repeated-line": "repeated lines",
    "repeated-plot": "repeated plots",
    "repeated-sample": "repeated samples",
    "share-meeting-keep": "the share of lines that meet the rule",
    "trials-disagree": "trials that disagree",
    "unconnected-environment": "trials that share no line with the rest",
    "uninformative-trial": "uninformative trials",
    "wild-plot": "wild plots",
}
_ELSEWHERE = ["approximation", "marker-filter"]  # kinds that the page shows in their own places


def section(run: RunResults) -> list[Element]:
    """The audit's warnings and notes, and the marker filters."""
    warnings, notes = (_kinds(run, level) for level in ("warning", "note"))
    elements: list[Element] = [Heading("Warnings") if warnings else Text("The checks gave no warning.")]
    elements += _tables(run, warnings) + [Heading("Notes")] * bool(notes) + _tables(run, notes)
    filters = run["marker_filters.tsv"]
    filters = filters.drop(columns=["source"] if len(filters) and filters["source"].nunique() == 1 else [])
    markers = table("Marker filters", filters, "marker_filters.tsv", "Markers removed at each step.", collapsed=True)
    markers += [Collapsed("How the lines are related", figures)] if (figures := outputs(run, MARKERS)) else []
    return elements + [Heading("Markers")] * bool(markers) + markers


def caution(run: RunResults) -> str:
    """The kinds of warning with their counts, without those that the first screen names anyway."""
    kinds = {
        kind: rows for kind, rows in _kinds(run, "warning").items() if kind not in ("wild-plot", "trials-disagree")
    }
    counted = [f"{_words(run, kind)} ({_number(rows):,})" for kind, rows in kinds.items()]
    return f"The data checks warn of {series(counted, MOST_KINDS)}." if kinds else ""


def _kinds(run: RunResults, level: str) -> dict[str, pd.DataFrame]:
    """The findings of each kind: the serious, then the rare. A row that counts others stands for them."""
    audit = run["audit.tsv"]
    counted = audit["finding"].isin(audit["finding"].str.extract("(.*)-count$")[0])
    audit = audit[(audit["level"] == level) & ~counted & ~audit["finding"].isin(_ELSEWHERE)]
    kinds = {str(kind): rows for kind, rows in audit.groupby("finding", sort=False)}
    order = sorted(kinds, key=lambda kind: ([*SERIOUS, kind].index(kind), _number(kinds[kind])))
    return {kind: kinds[kind] for kind in order}


def _number(rows: pd.DataFrame) -> int:
    """One row may stand for many: the last of a long kind, or one that counts lines."""
    many = rows["subject"].str.extract(r"^([\d,]+) (?:more|lines?)$")[0].str.replace(",", "")
    return int(pd.to_numeric(many).fillna(1).sum())


def _words(run: RunResults, kind: str) -> str:
    words = _WORDS.get(kind.removesuffix("-count"), kind.replace("-", " "))
    return words if run.study.has_plots else words.replace(" plots", " values")


def _tables(run: RunResults, kinds: dict[str, pd.DataFrame]) -> list[Element]:
    return [
        element
        for kind, rows in kinds.items()
        for element in table(
            _words(run, kind).capitalize(),
            run.without_constant_labels(rows[[*SUBJECT, "subject", "detail"]]),
            "audit.tsv",
            " ".join(rows["suggestion"].unique()[:MOST_KINDS]),
            collapsed=True,
            extent=count(_number(rows), "line" if kind.endswith("-count") else rows["level"].iloc[0]),
        )
    ]
