"""Refuse a study with more training lines than it, or one of its models, can take."""

from collections.abc import Sequence

import pandas as pd

from threshline.arrays import Names
from threshline.errors import InputError
from threshline.models.registry import check_size


def check_training_size(records: pd.DataFrame, genotyped: Names, models: Sequence[str]) -> None:
    """For each set and trait among the `records`. A set's training lines are those with a record and markers."""
    for (name, trait), own in records[records["line"].isin(genotyped)].groupby(["set", "trait"], sort=False):
        try:
            check_size(own["line"].nunique(), len(own), models)
        except InputError as error:
            raise InputError(f'Set "{name}", trait "{trait}": {error}') from None
