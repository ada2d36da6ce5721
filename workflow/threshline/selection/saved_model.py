"""A list's model as one file of plain arrays, named `part.array`, beside its `format`, `kind` and `settings`."""

import json
import zipfile
from collections import defaultdict

import numpy as np

from threshline.arrays import Array
from threshline.data.files import PathLike, read_arrays, write_arrays
from threshline.errors import InputError
from threshline.selection.joint_selector import JointSelector
from threshline.selection.marker_model import MarkerModel
from threshline.selection.saved_joint import joint_from_parts, joint_parts
from threshline.selection.saved_marker_model import marker_model_from_parts, marker_model_parts

FORMAT = 3
JOINT, MARKER = "joint", "marker"  # the kinds
COMPRESSED_BYTES = 100_000_000  # unpacking a larger model would add seconds to every prediction


def save_model(model: MarkerModel | JointSelector, path: PathLike) -> None:
    if isinstance(model, JointSelector):
        kind, (settings, parts) = JOINT, joint_parts(model)
    else:
        kind, (settings, parts) = MARKER, marker_model_parts(model)
    arrays = {f"{part}.{name}": array for part, own in parts.items() for name, array in own.items()}
    small = sum(np.asarray(array).nbytes for array in arrays.values()) < COMPRESSED_BYTES
    write_arrays({"format": FORMAT, "kind": kind, "settings": json.dumps(settings)} | arrays, path, compress=small)


def load_model(path: PathLike) -> MarkerModel | JointSelector:
    try:
        arrays = read_arrays(path)
        if (version := int(arrays.pop("format"))) <= FORMAT:
            settings = json.loads(str(arrays.pop("settings")))
            kind = str(arrays.pop("kind")) if version >= 3 else JOINT if "study" in settings else MARKER
            from_parts = joint_from_parts if kind == JOINT else marker_model_from_parts
            return from_parts(settings, _by_part(arrays), version)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a whole saved model ({error}).\nRun the study again.") from error
    raise InputError(f"{path} has format {version}, and this release reads up to {FORMAT}.\nUpgrade Threshline.")


def _by_part(arrays: dict[str, Array]) -> dict[str, dict[str, Array]]:
    parts: dict[str, dict[str, Array]] = defaultdict(dict)
    for key, array in arrays.items():
        part, _, name = key.partition(".")
        parts[part][name] = array
    return parts
