"""The model behind a selection list: fitted once to all the training lines, it then estimates any line."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct

from threshline.arrays import Names
from threshline.config.files import Rename
from threshline.config.traits import Trait
from threshline.data.calls import Calls
from threshline.markers.distance import Neighbourhood
from threshline.markers.panel import Lines, Panel
from threshline.markers.reference import Alignment, Reference
from threshline.models.interface import Training
from threshline.models.kernel.error_variance import PredictionErrors
from threshline.models.registry import Fitted, fit
from threshline.selection.blending import Blending, fit_blending
from threshline.selection.lists import Limit
from threshline.validation.dataset import Dataset


class ListSettings(Struct, frozen=True):
    """What a list is of, and the part of the config that it depends on."""

    set: str
    name: str  # of the trait
    trait: Trait
    seed: int = 1
    simulated: bool = False
    others_compete: bool = True  # whether a line with markers only is a candidate
    model: str = ""
    parameters: dict[str, Any] = {}  # of `model`
    rename: Rename = Rename()  # the pattern that the study's genotyped lines were renamed by


@dataclass(frozen=True)
class MarkerModel:
    settings: ListSettings
    dataset: Dataset
    panel: Panel
    reference: Reference
    fitted: Fitted
    prediction_error: PredictionErrors
    blending: Blending
    limit: Limit = Limit(np.nan, np.nan)  # known once the study's own lines are listed

    @classmethod
    def fit(
        cls, settings: ListSettings, dataset: Dataset, panel: Panel, reference: Reference, predictions: pd.DataFrame
    ) -> "MarkerModel":
        """`predictions` are those of `settings.model` in cross-validation."""
        training = all_training(settings, dataset, panel)
        fitted, error = fit(settings.model, training, settings.parameters), PredictionErrors.of(training)
        return cls(settings, dataset, panel, reference, fitted, error, fit_blending(dataset, training, predictions))

    def predict_markers(self, calls: Calls, families: pd.Series) -> tuple[pd.DataFrame, Alignment]:
        """By line: `from_markers`, `extra_variance` and `far`. A training line gets its cross-validated prediction."""
        training = training_lines(self.dataset, self.panel)
        names = self.reference.lines_in(calls)
        trained = np.isin(names, training.names)
        held_out = self.blending.held_out[np.searchsorted(self.dataset.names, names[trained])]
        known = pd.DataFrame({"from_markers": held_out, "extra_variance": 0.0, "far": False}, names[trained])
        alignment = self.reference.align(calls, self.panel, np.flatnonzero(~trained))
        neighbourhood = Neighbourhood.of(training)

        def of_chunk(chunk: Panel) -> pd.DataFrame:
            lines = chunk.lines(family=families.reindex(chunk.names, fill_value="").to_numpy(dtype=str))
            columns = {
                "from_markers": self.blending.from_markers(self.fitted.predict(lines)),
                "extra_variance": self.prediction_error.extra_variance(lines),
                "far": neighbourhood.is_far(lines),
            }
            return pd.DataFrame(columns, index=chunk.names)

        return pd.concat([known, *alignment.map(of_chunk)]), alignment

    def estimate(self, names: Names, marked: pd.DataFrame) -> pd.DataFrame:
        """By line, from its record and its row of `predict_markers`, whichever it has."""
        from_markers = marked["from_markers"].reindex(names).to_numpy(dtype=float)
        extra_variance = marked["extra_variance"].reindex(names, fill_value=0.0).to_numpy(dtype=float)
        rows = pd.Index(self.dataset.names).get_indexer(names)
        predicted, se = self.blending.blend(rows, from_markers, extra_variance)
        columns = {
            "predicted": predicted,
            "se": se,
            "sd": self.blending.predictive_sd(se),
            "genotyped": np.isfinite(from_markers).astype(int),
            "far": marked["far"].reindex(names, fill_value=False).to_numpy(dtype=int),
        }
        return pd.DataFrame(columns, index=names)


def training_lines(dataset: Dataset, panel: Panel) -> Lines:
    """The lines that a list's model learns from."""
    return dataset.lines(panel, dataset.genotyped(panel))


def all_training(settings: ListSettings, dataset: Dataset, panel: Panel) -> Training:
    """The training data with no line hidden."""
    return dataset.training(panel, dataset.genotyped(panel), settings.trait, settings.seed)
