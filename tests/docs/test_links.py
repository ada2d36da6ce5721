"""Every link of the manual, and every page that the source names, leads somewhere."""

import re
from pathlib import Path

from workflows import ROOT

PAGES = [*ROOT.glob("*.md"), *(page for top in ("docs", "config", "resources") for page in (ROOT / top).rglob("*.md"))]
SOURCE_FOLDERS = ("workflow", "scripts", "benchmarks", "tests", "docs", "config", "profiles", "resources")
SOURCE_SUFFIXES = {".py", ".smk", ".yaml", ".tsv", ".html", ".rst", ".sh", ".R", ".md"}


def prose(page: Path) -> str:
    return re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.+)$", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> list[tuple[Path, str]]:
    """Each link within the project, as its file and its anchor."""
    found = re.findall(r'(?:\]\(|<img src=")(?!https?:)([^)#"\s]*)#?([^)"\s]*)[)"]', prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def resolves(file: Path, anchor: str) -> bool:
    return file.exists() and (not anchor or anchor in anchors(file))


def test_links_and_their_anchors_resolve():
    found = [(page, *link) for page in PAGES for link in links(page)]
    assert len(found) > 50
    assert [f"{page}: {file}#{anchor}" for page, file, anchor in found if not resolves(file, anchor)] == []


def test_every_page_and_picture_is_linked():
    linked = {file for page in PAGES for file, _ in links(page) if file != page}
    assert {*(ROOT / "docs").rglob("*.md"), *(ROOT / "docs").rglob("*.png")} - linked == set()


def test_pages_named_in_the_source_exist():
    sources = [file for top in SOURCE_FOLDERS for file in (ROOT / top).rglob("*") if file.suffix in SOURCE_SUFFIXES]
    named = {
        (file, *found)
        for file in [*sources, ROOT / "pyproject.toml", ROOT / "CHANGELOG.md"]
        for found in re.findall(r"\b(docs/[\w/-]+\.md)#?([\w-]*)", file.read_text(encoding="utf-8", errors="replace"))
    }
    assert len(named) > 20
    assert [f"{file}: {page}#{anchor}" for file, page, anchor in named if not resolves(ROOT / page, anchor)] == []
