"""From a study's finished results to its reproduction tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from threshline.config.choices import ChosenStudy
from threshline.data.files import PathLike
from threshline.data.tables import read_table
from threshline.papers.coverage import Coverage
from threshline.papers.estimates import Estimates, by_repeat, describe_data
from threshline.papers.paper import Paper
from threshline.papers.variants import COLUMNS, exchanged, released_rows, score_variants
from threshline.papers.verdicts import judge, other_files


def reproduce(
    paper: Paper,
    study: ChosenStudy,
    files: Mapping[str, Sequence[str]],
    sources: Mapping[str, str],
    tables: Sequence[PathLike],
    phenotypes: Sequence[PathLike],
    predictions: Sequence[PathLike],
) -> dict[str, pd.DataFrame]:
    """The tables of `verdicts.judge`, from a run's files.

    `files` and `sources` name the files and the source of each set. `tables` are results such as metrics.tsv,
    `phenotypes` the indexes of the stored phenotypes, and `predictions` the pieces of predictions.tsv.gz.
    """
    named = {Path(path).stem: Path(path) for path in tables}
    indexes = {Path(path).parent.name: Path(path) for path in phenotypes}
    metrics, diagnostics = named.pop("metrics", None), named.pop("diagnostics", None)
    estimates = describe_data(study, named, indexes, sources)
    if metrics:
        estimates |= by_repeat(read_table(metrics), study.repeats)
    coverage, protocol = Coverage(paper, study, files, estimates), paper.protocol
    variants: dict[str, Estimates] = {}
    if diagnostics and protocol.class_columns and not other_files(coverage):
        fitted = {sources[name]: indexes[sources[name]] for name in study.sets}
        released = released_rows(study, fitted, sources, protocol.class_columns)
        pieces = (read_table(path, COLUMNS) for path in predictions)
        variants = score_variants(pieces, read_table(diagnostics), released, study)
    variants |= {name: exchanged(estimates, own) for name, own in protocol.exchanges.items()}
    return judge(coverage, {name: variants[name] for name in protocol.variants if name in variants})
