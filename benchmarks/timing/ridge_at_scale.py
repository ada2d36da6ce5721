"""Our side of scale_peers.py. The working directory has values.tsv."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

from threshline.arrays import Array
from threshline.config.files import GenotypeFile
from threshline.config.traits import Trait
from threshline.data.calls import MISSING
from threshline.markers.panel import Panel
from threshline.models import registry
from threshline.models.interface import Training
from threshline.models.kernel import large_rrblup
from threshline.readers.genotypes.read import read_calls


def fit_and_predict(markers: str, folder: str) -> None:
    values, codes = _read(markers)
    panel, learns = Panel.from_codes(values.index.to_numpy(dtype=str), codes), values.notna().to_numpy()
    known, new = values[learns].to_numpy(), panel.lines().take(~learns)
    training = Training(panel.lines().take(learns), known, known > known.mean(), known.mean(), Trait("high"))
    large_rrblup.fit(training.take(np.arange(20)), large_rrblup.Parameters())  # loads the libraries, as R has
    start = time.process_time()
    predicted = registry.fit("rrblup", training).predict(new).value
    Path(folder, "seconds").write_text(str(time.process_time() - start))
    pd.Series(predicted, new.names).to_csv(Path(folder, "yield.gebv.tsv"), sep="\t")


def write_for_r(markers: str) -> None:
    np.ascontiguousarray(_read(markers)[1].T).tofile("codes.bin")


def _read(markers: str) -> tuple[pd.Series, Array]:
    """The values, and those lines' codes with the markers' means in their gaps."""
    values, calls = pd.read_csv("values.tsv", sep="\t", index_col="line")["yield"], read_calls(GenotypeFile(markers))
    codes = calls.codes[pd.Index(calls.names).get_indexer(values.index)]
    gaps = codes == MISSING
    missing = gaps.sum(axis=0, dtype=np.uint32)
    means = (codes.sum(axis=0, dtype=np.uint32) - MISSING * missing) / (len(codes) - missing)
    np.copyto(codes, np.rint(means).astype(np.uint8), where=gaps)
    return values, codes
