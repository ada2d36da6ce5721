"""Remake the guide's pictures, and the tutorial's excerpt of the list, from the tutorial's results. Needs Chromium.

python docs/pictures.py maize/results/dropsraw
"""

import argparse
import io
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

DOCS = Path(__file__).parent
sys.path[:0] = [str(DOCS.parent / "workflow"), str(DOCS.parent / "tests")]

from browser import chromium, visit  # noqa: E402
from threshline.data.tables import read_table  # noqa: E402
from threshline.report.figures import maps, style  # noqa: E402
from threshline.selection.wording import heading  # noqa: E402

MAPPED_TRIAL = "Mar13R"  # the one with the wild plot
WINDOW = (1160, 890)  # pixels


def keep(picture: Image.Image, name: str) -> None:
    picture.convert("RGB").save(DOCS / "images" / f"{name}.png", optimize=True)


def field_map(results: Path, scratch: Path) -> Image.Image:
    plots = read_table(results / "plots.tsv.gz", maps.COLUMNS)
    with style.settings():
        trial = maps.TrialMap(MAPPED_TRIAL, plots[plots["environment"] == MAPPED_TRIAL])
        style.save(maps.page([trial], maps.key(plots)), "Field maps: grain yield", False, scratch / "map.png")
    return Image.open(scratch / "map.png")


def write_excerpt(results: Path) -> None:
    """The best lines, those beside the cut, and one well below it."""
    lines = read_table(results / "selection.tsv")
    cut = lines["decision"].eq("keep").sum()
    columns = ["rank", "line", "predicted", "se", "p_keep", "decision"]
    rows = [" | ".join(map(heading, columns)), " | ".join(["---"] * len(columns))]
    for line in lines.iloc[[0, 1, cut - 1, cut, cut + 20]].itertuples():
        chance = ">99%" if line.p_keep > 0.99 else f"{line.p_keep:.0%}"
        rows.append(
            f"{line.rank:.0f} | {line.line} | {line.predicted:.2f} | {line.se:.2f} | {chance} | {line.decision}"
        )
    table, page = "".join(f"| {row} |\n" for row in rows), DOCS / "guide" / "tutorial.md"
    text = re.sub(r"(?s)(?<=<!-- list -->\n).*(?=<!-- end of list -->)", f"\n{table}\n", page.read_text("utf-8"))
    page.write_text(text, encoding="utf-8")


def main(results: Path) -> None:
    write_excerpt(results)
    keep(Image.open(results / "figures" / "trial-correlations.png").reduce(2), "trial-correlations")
    with TemporaryDirectory() as scratch:
        keep(field_map(results, Path(scratch)), "field-map")
        with chromium(Path(scratch, "profile")) as window:
            window.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
            visit(window, results / "report.html", *WINDOW)
            keep(Image.open(io.BytesIO(window.get_screenshot_as_png())), "report")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the folder of the tutorial's study")
    main(parser.parse_args().results.resolve())
