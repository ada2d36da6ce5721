"""The run's figures and tables for publication, as parts of the page."""

from collections import Counter
from collections.abc import Callable, Iterable

from threshline.report.catalogue import Output, paper_number
from threshline.report.elements import Element, Text, picture, series, table
from threshline.report.run_results import RunResults

MOST_OF_A_KIND = 6  # of the figures and tables that are made for each set or trait


def outputs(run: RunResults, category: str, wanted: Callable[[Output], bool] = lambda _: True) -> list[Element]:
    """The figures of one category, the comparison of models first, then a paper's tables unless it is reproduced.

    The other tables for publication repeat the page's own, and are only linked.
    """
    paths = [path for path, output in run.outputs.items() if output.category == category and wanted(output)]
    paths = [
        path for path in paths if ("reproduction.tsv" not in run.files if paper_number(path) else path.endswith(".png"))
    ]
    return shown(run, sorted(paths, key=lambda path: (path.endswith(".tsv"), not path.startswith("figures/models"))))


def shown(run: RunResults, paths: Iterable[str]) -> list[Element]:
    """These outputs in this order, but only the first few of those that are made for each set or trait."""
    elements: list[Element] = []
    seen, unshown, first_with = Counter[tuple[str, str]](), [], dict[str, str]()
    for path in paths:
        output = run.outputs[path]
        seen[kind := (output.kind, output.options.metric)] += 1
        if output.options.trait and seen[kind] > MOST_OF_A_KIND:
            unshown.append(path)
        elif path.endswith(".png"):
            first = paper_number(first_with.setdefault(output.caption, path))
            caption = f"Read it as {first}." if first not in ("", paper_number(path)) else output.caption
            elements.append(picture(output.title, caption, run.folder, path))
        else:
            rows = run.as_written(path).drop(columns="Note", errors="ignore")
            elements += table(output.title, rows, path, output.caption, collapsed=True)
    if unshown:
        elements.append(Text(f"Further sets and traits are not in this page: {series(unshown, 3)}."))
    return elements
