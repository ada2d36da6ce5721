"""The last lines of a run: each finished study's finding, then what did not finish and the next step."""

from collections.abc import Collection, Iterable
from pathlib import Path

from threshline.config.choices import missing_text
from threshline.plan.study import StudyPlan


def ending(reported: Iterable[StudyPlan], narrowed: Iterable[StudyPlan], unfinished: Collection[str]) -> str:
    """`reported` have a report of this config, `narrowed` go without some sets, and `unfinished` are names."""
    paragraphs = [_finding(plan) for plan in reported]
    lacks = [f"{plan.chosen.name} is incomplete. {missing_text(plan.chosen)}" for plan in narrowed]
    lacks += [f"{name} did not finish." for name in unfinished]
    if lacks:
        paragraphs.append(
            "\n".join(
                [*lacks, "Next: mend any cause below, then run the same command again. It repeats no finished fit."]
            )
        )
    return "\n\n".join(paragraphs)


def _finding(plan: StudyPlan) -> str:
    """Under the study's title, with the report's whole path, which a terminal can open from anywhere."""
    finding = Path(plan.folder, "finding.txt")
    lines = finding.read_text(encoding="utf-8").splitlines() if finding.is_file() else []
    title = f"{plan.chosen.title}{' (in part)' if plan.chosen.troubles else ''}"
    return "\n".join([title, *lines, f"Report: {Path(plan.folder, 'report.html').absolute()}"])
