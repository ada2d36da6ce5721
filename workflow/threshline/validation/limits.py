"""What the number of training lines means for a study: a refusal, or a note of each approximation."""

from collections.abc import Sequence

import pandas as pd

from threshline.arrays import Names
from threshline.data.findings import Finding
from threshline.errors import InputError
from threshline.models.registry import MODELS, check_size


def check_training_size(records: pd.DataFrame, genotyped: Names, models: Sequence[str]) -> list[Finding]:
    """For each set and trait among the `records`. A set's training lines are those with a record and markers."""
    notes = []
    for (name, trait), own in records[records["line"].isin(genotyped)].groupby(["set", "trait"], sort=False):
        lines = own["line"].nunique()
        try:
            check_size(lines, len(own), models)
        except InputError as error:
            raise InputError(f'Set "{name}", trait "{trait}": {error}') from None
        notes += [
            Finding("note", "approximation", model, MODELS[model].approximation, set=str(name))
            for model in models
            if MODELS[model].approximates(lines)
        ]
    return list(dict.fromkeys(notes))
