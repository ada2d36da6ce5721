"""Make one set's list again from some of its plots, field stage included, with the code that delivers it."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshline.arrays import Flags
from threshline.config.study import Study
from threshline.data.observations import Observations
from threshline.data.phenotypes import SetRecords
from threshline.data.relatives import Relatives
from threshline.errors import InputError
from threshline.field.line_values import estimate_line_values
from threshline.models.joint.model import Estimates
from threshline.selection.joint_selector import JointSelector, Markers
from threshline.selection.list_fold import ListFold
from threshline.selection.lists import Limit
from threshline.validation.evidence import Evidence
from threshline.validation.list_folds import Masks
from threshline.validation.trait_data import trait_data

# From the records that are shown, by trait: the estimates, who is at the floor, and a marker model's limits.
Remade = tuple[Estimates, Flags, Mapping[str, Limit]]
Maker = Callable[[Mapping[str, SetRecords]], Remade]


def remake_list(make: Maker, records: SetRecords, evidence: Mapping[str, Evidence], masks: Masks) -> ListFold | None:
    """`records` are those of all traits. `make` gets the shown ones and nothing else.

    A trait is scored where both sides have an informative trial. None if no trait is, or if the list cannot be made.
    """
    table, plots = records.records, records.observations
    shown, sides = {}, {}
    for trait, own in evidence.items():
        of_trait = plots.trait.isin([trait])
        if (rows := masks.shown & of_trait).any():
            shown[trait] = records._replace(records=table[rows], given=records.given[:0])
            seen = own.rests_on(plots.take(rows))
            unseen = own.rests_on(plots.take(masks.hidden & of_trait)) & ~seen
            if seen.any() and unseen.any():
                sides[trait] = seen, unseen
    if not sides:
        return None
    try:
        estimates, at_floor, limits = make(shown)
    except InputError as error:
        warnings.warn(f"No list can be made without this fold's plots. {error}", stacklevel=1)
        return None
    means, hidden = pd.DataFrame(estimates.means, estimates.names, estimates.traits), {}
    for trait in means.columns.intersection(list(sides)):
        seen, unseen = sides[trait]
        own = evidence[trait].as_in(seen, means[trait])
        hidden[trait] = own.by_line(unseen).combine_first(_of_checks(own, plots))
    return ListFold.of(estimates, at_floor, hidden, limits)


def _of_checks(evidence: Evidence, plots: Observations) -> pd.DataFrame:
    """A rule may need the checks' values where none of their plots is hidden."""
    return evidence.by_line(evidence.rests_on(plots.take(plots.check)))


@dataclass(frozen=True)
class JointMaker:
    """The `Maker` of the joint model's list."""

    set: str
    study: Study
    markers: Markers | None
    relatives: Relatives

    def __call__(self, shown: Mapping[str, SetRecords]) -> Remade:
        fields = {
            name: estimate_line_values(own.observations, own.adjust, self.study.residuals, self.study.traits[name])
            for name, own in shown.items()
        }
        data = {name: trait_data(field) for name, field in fields.items()}
        values = pd.concat(field.values.assign(trait=name) for name, field in fields.items())
        lines, panel = next(iter(shown.values())).lines, self.markers.panel if self.markers else None
        selector = JointSelector.fit(self.set, self.study, data, values, lines, self.markers, self.relatives)
        known = np.concatenate([selector.model.names, self.relatives.names, panel.names if panel else []])
        names = lines.loc[lines["line"].isin(known) | (lines["family"] != ""), "line"].to_numpy(dtype=str)
        at_floor = values.pivot(index="line", columns="trait", values="at_floor").reindex(names)[list(data)]
        return selector.model.estimate(selector.germplasm(names, panel)), at_floor.to_numpy(dtype=float) > 0, {}
