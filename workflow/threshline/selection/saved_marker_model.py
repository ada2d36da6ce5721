"""The parts of a saved marker model, which is of one set and trait."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import msgspec
import numpy as np

from threshline.arrays import Array
from threshline.data import state
from threshline.data.state import Parts
from threshline.markers.panel import Lines, Panel
from threshline.markers.reference import Reference
from threshline.models import registry
from threshline.models.kernel.error_variance import PredictionErrors
from threshline.selection.blending import Blending
from threshline.selection.lists import Limit
from threshline.selection.marker_model import ListSettings, MarkerModel, all_training, training_lines
from threshline.validation.dataset import Dataset


def marker_model_parts(model: MarkerModel) -> tuple[dict[str, object], Parts]:
    """The settings as plain data, and the arrays by part. No later release's defaults may change a refit."""
    parameters = registry.parameters(model.settings.model, model.settings.parameters)
    settings = msgspec.to_builtins(model.settings) | {
        "parameters": msgspec.structs.asdict(parameters),
        "limit": model.limit.tested,
        "untested_limit": model.limit.untested,
        "limit_variance": model.limit.variance,
    }
    return settings, {
        "dataset": model.dataset.to_arrays(),
        "panel": model.panel.to_arrays(),
        "reference": model.reference.to_arrays(),
        "estimator": asdict(model.blending),
        "state": model.fitted.to_arrays(),
        "error": state.to_arrays(model.prediction_error, PredictionErrors, without=[Lines]),
    }


def marker_model_from_parts(given: Mapping[str, Any], parts: Parts, version: int) -> MarkerModel:
    """Format 1 has no fitted state, and is fitted anew."""
    settings, panel = msgspec.convert(given, ListSettings), Panel.from_arrays(parts["panel"])
    if version == 1:
        dataset = Dataset.from_arrays(_with_format_2_fields(parts["dataset"]))
        training = all_training(settings, dataset, panel)
        fitted, error = registry.fit(settings.model, training, settings.parameters), PredictionErrors.of(training)
    else:
        dataset, panel = Dataset.from_arrays(parts["dataset"]), replace(panel, candidates=True)  # spares its kernel
        trained = training_lines(dataset, panel)
        fitted = registry.Fitted.from_arrays(settings.model, parts["state"], trained)
        error = state.from_arrays(parts["error"], PredictionErrors, given={Lines: trained})
    return MarkerModel(
        settings,
        dataset,
        panel,
        Reference.from_arrays(parts["reference"]),
        fitted,
        error,
        state.from_arrays(parts["estimator"], Blending, given={}),
        Limit(given["limit"], given.get("untested_limit", given["limit"]), given.get("limit_variance", 0.0)),
    )


def _with_format_2_fields(lines: Mapping[str, Array]) -> dict[str, Array]:
    """Format 1 knew the trials by number alone, and no floor. Its lists never used the field's standard errors."""
    return dict(lines) | {
        "environments": np.char.mod("%06d", np.arange(lines["plot_environment"].max(initial=-1) + 1)),
        "at_floor": np.zeros(len(lines["names"]), dtype=bool),
        "field_values": lines["values"],
        "field_errors": np.full(len(lines["names"]), np.nan),
    }
