"""The audit in a screenful, for the terminal."""

import csv
from collections import Counter
from pathlib import Path

SHOWN = 3  # of one kind


def brief(audit: str) -> str:
    """Warnings first, and only the first few of each kind."""
    with Path(audit).open(encoding="utf-8", newline="") as stream:
        rows = sorted(csv.DictReader(stream, delimiter="\t"), key=lambda row: row["level"] != "warning")
    seen: Counter[str] = Counter()
    lines = []
    for row in rows:
        seen[row["finding"]] += 1
        if seen[row["finding"]] <= SHOWN:
            subject = "" if row["detail"].startswith(f"{row['subject']} ") else row["subject"]
            place = ", ".join(filter(None, [row["set"].removeprefix("all") and row["set"], row["trait"], subject]))
            parts = filter(None, [row["level"], place, row["detail"]])
            lines.append(f"  {': '.join(parts)} {row['suggestion']}".rstrip())
    warnings = sum(row["level"] == "warning" for row in rows)
    more = f" {len(rows) - len(lines):,} more of the same kinds are in the file." if len(rows) > len(lines) else ""
    return "\n".join([f"{audit}: {warnings:,} warnings, {len(rows) - warnings:,} notes.{more}", *lines])
