"""Write the tables and pictures of docs/evidence/reproduction.md and docs/evidence/soynam.md from finished results.

python docs/update.py results/wheat results/soynam
"""

import argparse
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "workflow"))

from threshline.data.splits import assign_folds  # noqa: E402
from threshline.data.tables import read_table  # noqa: E402
from threshline.markers.panel import Panel  # noqa: E402
from threshline.models.kernel.ridge import fit_ridge  # noqa: E402
from threshline.models.kernel.transforms import box_cox, guerrero_power  # noqa: E402
from threshline.validation.metrics import rmse  # noqa: E402

PICTURE_WIDTH = 1400
VERDICTS = ["agrees", "differs", "not run"]
LAMBDA_STUDIES = 100


def wheat(results: Path) -> dict[str, str]:
    rows, variants = (as_written(results / f"reproduction{end}.tsv") for end in ("", "_variants"))
    judged, others = rows[rows["verdict"] != "not run"], rows[rows["verdict"] == "not run"]
    agree, differ, not_run = (rows["verdict"].eq(verdict).sum() for verdict in VERDICTS)
    by_variant = (rows["verdict"].eq("differs") & rows["agrees_with"].ne("")).sum()
    summary = (
        f"Of {len(rows)} figures and claims, this run can judge {agree + differ}: **{agree} agree and {differ} "
        f"differ**. Of those that differ, {by_variant} agree under a [variant](#variants). {not_run} are not run."
    )
    variants["variant"] += " " + variants["value"].map(rounded) + variants["verdict"].map({"agrees": " ✓"}).fillna("")
    beside = variants.groupby("quantity")["variant"].agg("<br>".join)
    table = judged[["source", "quantity", "published", "ours", "verdict"]].assign(
        source=judged["source"].str.removeprefix("Section "),
        ours=judged["ours"].map(rounded),
        variants=judged["quantity"].map(beside).fillna(""),
    )
    models = read_table(results / "reproduction_models.tsv").query("pool == 'panel' and scheme == 'cv'")
    models["cell"] = models["mean"].map("{:.3f}".format) + " " + models["group"]
    blocks = {
        "summary": summary,
        "judged": markdown(table.rename(columns={"source": "section"})),
        "not run": markdown(others["reason"].value_counts().rename("rows").reset_index()),
        "variants": markdown(
            as_written(results / "reproduction_variants.tsv")[["variant", "meaning"]].drop_duplicates()
        ),
        "lambda": separate_lambdas(results),
    }
    for metric, own in models.groupby("metric"):
        own = own.assign(column=own["trait"] + ", " + own["variant"])
        own = own[~own["variant"].isin(["numbered-classes", "columns-as-named"])]
        wide = own.pivot(index="model", columns="column", values="cell")
        blocks[metric] = markdown(wide.loc[own["model"].unique(), own["column"].unique()].reset_index())
    return blocks


def separate_lambdas(results: Path, name: str = "dp-central-ferry-2015", trait: str = "SEV") -> str:
    """Repeat the 5 x 10 study of one set many times, with Box-Cox λ of training and test lines in the file's order."""
    source = next((results / "work" / "sources").glob("dp-*"))
    records = read_table(source / "records.tsv").query("set == @name and trait == @trait").sort_values("row")
    panel = Panel.load(results / "work" / "panels" / source.name)
    rows = pd.Index(panel.names).get_indexer(records["line"])
    kernel, values = panel.kernel("additive")[np.ix_(rows, rows)], records["value"].to_numpy()
    fits = []
    for repeat in range(10 * LAMBDA_STUDIES):
        folds = assign_folds(len(values), 5, repeat)
        for test in (folds == fold for fold in range(5)):
            trained, own = guerrero_power(values[~test]), guerrero_power(values[test])
            ridge = fit_ridge(kernel[np.ix_(~test, ~test)], box_cox(values[~test], trained))
            predicted = ridge.predict(kernel[np.ix_(test, ~test)])
            fits.append([*(rmse(predicted, box_cox(values[test], power)) for power in (trained, own)), own > 1])
    studies = np.reshape(fits, (LAMBDA_STUDIES, 50, 3)).mean(axis=1)
    table = pd.DataFrame(np.quantile(studies[:, :2], [0, 0.5, 0.9, 1], axis=0).T.round(1))
    table.columns = ["lowest", "median", "90th percentile", "highest"]
    table["studies at 57.11 or more"] = (studies[:, :2] >= 57.11).sum(axis=0)
    table.insert(0, f"RMSE in {LAMBDA_STUDIES} studies", ["the training lines' λ", "the test lines' own λ"])
    return f"{markdown(table)}\n\nThe test lines' λ was above 1 in {studies[:, 2].mean():.1%} of the folds."


def soynam(results: Path) -> dict[str, str]:
    blocks = {f"table {number}": markdown(as_written(results / "tables" / f"table{number}.tsv")) for number in (1, 2)}
    metrics = read_table(results / "metrics.tsv").query("scheme == 'cv' and metric == 'decision_accuracy'")
    repeats = metrics.groupby(["model", "repeat"])["value"].mean().groupby("model")
    spread = {"SD over repeats": repeats.std(), "SD over folds": metrics.groupby("model")["value"].std()}
    blocks["spread"] = "; ".join(f"{name}, {sd.min():.3f} to {sd.max():.3f}" for name, sd in spread.items()) + "."
    components = read_table(results / "variance_components.tsv")
    components = components.pivot(index=["stage", "term"], columns="set", values="estimate")
    blocks["field"] = markdown(components.map("{:.4f}".format).reset_index())
    return blocks


PAGES = {
    "wheat": ("reproduction.md", wheat, ["figure3", "figure5"]),
    "soynam": ("soynam.md", soynam, ["figure2"]),
}


def as_written(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


def rounded(text: str) -> str:
    return f"{float(text):z.3f}" if "." in text else text


def markdown(table: pd.DataFrame) -> str:
    rows = [list(table.columns), ["---"] * table.shape[1], *table.astype(str).to_numpy()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def update(results: Path) -> None:
    name, blocks_of, figures = PAGES[results.name]
    page, blocks = DOCS / "evidence" / name, blocks_of(results)
    marked = re.compile(r"(<!-- (.+?) -->\n).*?(<!-- end of \2 -->)", re.DOTALL)
    text = marked.sub(lambda found: f"{found[1]}\n{blocks[found[2]]}\n\n{found[3]}", page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")
    for figure in figures:
        picture = Image.open(results / "figures" / f"{figure}.png").convert("RGB")
        picture.thumbnail((PICTURE_WIDTH, 3 * PICTURE_WIDTH), Image.Resampling.LANCZOS)
        picture.quantize(128).save(DOCS / "images" / f"{results.name}-{figure}.png", optimize=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help=f"folders named {' or '.join(PAGES)}")
    for folder in parser.parse_args().results:
        if folder.name not in PAGES or not folder.is_dir():
            parser.error(f"{folder} is not a folder of results named {' or '.join(PAGES)}")
        update(folder)
