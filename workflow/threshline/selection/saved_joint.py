"""The parts of a saved joint model."""

from collections.abc import Mapping

import msgspec
import numpy as np
import pandas as pd

from threshline.arrays import Array
from threshline.config.study import Study
from threshline.data import state
from threshline.data.relatives import Relatives
from threshline.data.state import Parts
from threshline.markers.panel import Panel
from threshline.markers.reference import Reference
from threshline.models.joint.model import JointModel
from threshline.models.joint.trait_data import TraitData
from threshline.selection.joint_lists import Thresholds
from threshline.selection.joint_selector import JointSelector, Markers


def joint_parts(selector: JointSelector) -> tuple[dict[str, object], Parts]:
    """The settings as plain data, and the arrays by part. The traits' data are there for a later release to refit."""
    parts = {
        "data": state.to_arrays(selector.data, Mapping[str, TraitData]),
        "values": _columns(selector.values),
        "lines": _columns(selector.lines),
        "relatives": state.to_arrays(selector.relatives, Relatives),
        "state": state.to_arrays(selector.model, JointModel),
        "thresholds": state.to_arrays(selector.thresholds, Thresholds),
    }
    if selector.markers:
        parts |= {"panel": selector.markers.panel.to_arrays(), "reference": selector.markers.reference.to_arrays()}
    return {"set": selector.set, "study": msgspec.to_builtins(selector.study)}, parts


def joint_from_parts(settings: Mapping[str, object], parts: Parts, version: int) -> JointSelector:
    fitted = _with_format_3_fields(parts["state"]) if version == 2 else parts["state"]
    markers = (
        Markers(Panel.from_arrays(parts["panel"]), Reference.from_arrays(parts["reference"]))
        if "panel" in parts
        else None
    )
    return JointSelector(
        str(settings["set"]),
        msgspec.convert(settings["study"], Study),
        state.from_arrays(parts["data"], Mapping[str, TraitData], {}),  # type: ignore[type-abstract]
        pd.DataFrame(parts["values"]),
        pd.DataFrame(parts["lines"]),
        markers,
        state.from_arrays(parts["relatives"], Relatives, {}),
        state.from_arrays(fitted, JointModel, {}),
        state.from_arrays(parts["thresholds"], Thresholds, {}),
    )


def _with_format_3_fields(fitted: Mapping[str, Array]) -> dict[str, Array]:
    """Format 2 related lines through its reference lines alone."""
    no_remainder = {"remainder.option": np.array(1)}
    return {**fitted, **no_remainder, "posterior.unexplained": fitted["posterior.covariances.related"]}


def _columns(table: pd.DataFrame) -> dict[str, Array]:
    return {
        name: np.asarray(column, dtype=None if column.dtype.kind in "biuf" else str) for name, column in table.items()
    }
