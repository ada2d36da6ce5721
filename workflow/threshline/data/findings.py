"""What the audit tells the user: the rows of audit.tsv."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from threshline.wording import abridged

if TYPE_CHECKING:
    import pandas as pd

MOST_NAMED = 300  # of one kind; the rest are counted in one further row


class Finding(NamedTuple):
    """Something about the inputs that the user should know. An empty set or trait stands for all of them."""

    level: str  # "warning" or "note"
    finding: str
    subject: str
    detail: str
    suggestion: str = ""
    set: str = ""
    trait: str = ""


def findings_table(findings: Iterable[Finding]) -> "pd.DataFrame":
    import pandas as pd  # not at the top: fit jobs import this module, and need no pandas

    table = pd.DataFrame(list(findings), columns=list(Finding._fields), dtype=str)
    return table[["set", "trait", "level", "finding", "subject", "detail", "suggestion"]]


def about(findings: Iterable[Finding], trait: str) -> list[Finding]:
    """The findings, as ones that concern this trait alone."""
    return [finding._replace(trait=trait) for finding in findings]


def capped(findings: Sequence[Finding], total: int | None = None) -> list[Finding]:
    """The first of many findings of one kind, and a row that counts the others."""
    shown = list(findings[:MOST_NAMED])
    more = (total or len(findings)) - len(shown)
    if more:
        shown.append(shown[0]._replace(subject=f"{more:,} more", detail=f"{more:,} more of this kind are not listed."))
    return shown


def row_list(rows: Iterable[int]) -> str:
    """A file's row numbers, for a message."""
    return abridged(sorted(rows), 8)
