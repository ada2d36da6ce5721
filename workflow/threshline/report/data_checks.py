"""The section on the inputs: a count for each kind of finding, the serious first, and the details folded."""

import pandas as pd

from threshline.report.catalogue import MARKERS
from threshline.report.elements import Element, Heading, Text, series, table
from threshline.report.labels import count
from threshline.report.outputs import outputs
from threshline.report.run_results import SUBJECT, RunResults

# The warnings that can make a whole list wrong come first, then those that can give a line another's data.
SERIOUS = """nothing-selected no-line-variance not-converged share-meeting-keep no-design trials-disagree
unconnected-environment shares-among-per-cent many-outlying-plots few-lines lines-not-replicated conflicting-samples
identical-genotypes near-match similar-line-names wild-plot""".split()  # noqa: SIM905
MOST_KINDS = 3  # in a sentence
_WORDS = {  # for the kinds whose own names do not read as a plural
    "near-match": "near matches of names",
    "no-markers": "lines without markers",
    "no-phenotype": "lines without a phenotype",
    "outlying-plot": "extreme plots",
    "repeated-line": "repeated lines",
    "repeated-plot": "repeated plots",
    "uninformative-trial": "uninformative trials",
    "wild-plot": "wild plots",
}


def section(run: RunResults) -> list[Element]:
    """The audit's warnings and notes, and the marker filters."""
    warnings, notes = (_kinds(run, level) for level in ("warning", "note"))
    elements: list[Element] = [Heading("Warnings") if warnings else Text("The checks gave no warning.")]
    elements += _tables(run, warnings) + [Heading("Notes")] * bool(notes) + _tables(run, notes)
    if len(filters := run["marker_filters.tsv"]):
        filters = filters.drop(columns=["source"] if filters["source"].nunique() == 1 else [])
        caption = "Markers removed at each step, in order."
        elements += [
            Heading("Markers"),
            *table("Marker filters", filters, "marker_filters.tsv", caption, collapsed=True),
        ]
    return elements + outputs(run, MARKERS)


def caution(run: RunResults) -> str:
    """The kinds of warning with their counts, without those that the first screen names anyway."""
    kinds = {
        kind: rows for kind, rows in _kinds(run, "warning").items() if kind not in ("wild-plot", "trials-disagree")
    }
    counted = [f"{_words(kind)} ({_number(rows):,})" for kind, rows in kinds.items()]
    return f"The data checks warn of {series(counted, MOST_KINDS)}." if kinds else ""


def _kinds(run: RunResults, level: str) -> dict[str, pd.DataFrame]:
    """The findings of each kind: the serious, then the rare."""
    audit = run["audit.tsv"]
    kinds = {str(kind): rows for kind, rows in audit[audit["level"] == level].groupby("finding", sort=False)}
    order = sorted(kinds, key=lambda kind: ([*SERIOUS, kind].index(kind), _number(kinds[kind])))
    return {kind: kinds[kind] for kind in order}


def _number(rows: pd.DataFrame) -> int:
    """One row may stand for many: the last of a long kind, or one that counts lines."""
    many = rows["subject"].str.extract(r"^([\d,]+) (?:more|lines?)$")[0].str.replace(",", "")
    return int(pd.to_numeric(many).fillna(1).sum())


def _words(kind: str) -> str:
    return _WORDS.get(kind.removesuffix("-count"), kind.replace("-", " "))


def _tables(run: RunResults, kinds: dict[str, pd.DataFrame]) -> list[Element]:
    return [
        element
        for kind, rows in kinds.items()
        for element in table(
            _words(kind).capitalize(),
            run.without_constant_labels(rows[[*SUBJECT, "subject", "detail"]]),
            "audit.tsv",
            " ".join(rows["suggestion"].unique()[:MOST_KINDS]),
            collapsed=True,
            extent=count(_number(rows), "case"),
        )
    ]
