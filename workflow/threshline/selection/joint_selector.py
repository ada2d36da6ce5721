"""The joint model of one set with all that it takes to list lines: the study's own, or new ones from their markers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from threshline.arrays import Flags, Names
from threshline.config.study import Study
from threshline.data.calls import Calls
from threshline.data.files import PathLike
from threshline.data.relatives import Relatives
from threshline.data.splits import derive_seed
from threshline.markers.distance import Neighbourhood
from threshline.markers.panel import Panel
from threshline.markers.reference import Alignment, Reference
from threshline.models.joint.fit import fit_joint_model
from threshline.models.joint.germplasm import Germplasm
from threshline.models.joint.model import Estimates, JointModel
from threshline.models.joint.trait_data import TraitData
from threshline.selection.joint_lists import Entries, Lists, Thresholds, rank_jointly
from threshline.selection.lists import new_entries


@dataclass(frozen=True)
class Markers:
    """The phenotyped lines' panel, and what brings other lines onto it."""

    panel: Panel
    reference: Reference

    @classmethod
    def load(cls, folder: PathLike) -> "Markers":
        return cls(Panel.load(folder, kernels=()), Reference.load(folder))


@dataclass(frozen=True)
class JointSelector:
    set: str
    study: Study  # its traits, rule, seed and labels
    data: Mapping[str, TraitData]  # by trait
    values: pd.DataFrame  # trait, line, value, at_floor
    lines: pd.DataFrame  # line, check, candidate, group, family
    markers: Markers | None
    relatives: Relatives
    model: JointModel
    thresholds: Thresholds | None = None  # known once the study's own lines are listed

    @classmethod
    def fit(
        cls,
        set_name: str,
        study: Study,
        data: Mapping[str, TraitData],
        values: pd.DataFrame,
        lines: pd.DataFrame,
        markers: Markers | None,
        relatives: Relatives,
    ) -> "JointSelector":
        tested = np.unique(np.concatenate([own.line.levels for own in data.values()]))
        germplasm = _germplasm(tested, lines, markers.panel if markers else None, relatives, tested)
        model = fit_joint_model(data, germplasm, derive_seed(study.seed, set_name))
        return cls(set_name, study, data, values, lines, markers, relatives, model)

    def select_own_lines(self, calls: Calls | None, others_compete: bool) -> tuple[Lists, "JointSelector"]:
        """Every line with a phenotype, markers or a known relative, and the selector with the thresholds so set."""
        parts, far, _ = self._from_markers(calls) if calls else ([], pd.Series(dtype=bool), None)
        named = self.lines["line"]
        related = named[named.isin(self.relatives.names) | (self.lines["family"] != "")]
        without_markers = np.setdiff1d(np.union1d(self.model.names, related.to_numpy(dtype=str)), far.index.astype(str))
        parts.append(self.model.estimate(self.germplasm(without_markers, None)))
        entries = Entries(self.set, self.values, self.lines, far, others_compete)
        lists = rank_jointly(_joined(parts), entries, self.study)
        return lists, replace(self, thresholds=lists.thresholds)

    def select_new_lines(self, calls: Calls) -> tuple[Lists, Alignment]:
        """The lines of `calls` alone, as one group. Only ranks and decisions depend on the other lines in the file."""
        parts, far, alignment = self._from_markers(calls)
        assert self.markers is not None
        lines = new_entries(far.index, self.lines, self.markers.reference)
        return rank_jointly(
            _joined(parts), Entries(self.set, self.values, lines, far, True), self.study, self.thresholds
        ), alignment

    def germplasm(self, names: Names, panel: Panel | None) -> Germplasm:
        """These lines, related to each other and to those that the model was fitted on."""
        return _germplasm(names, self.lines, panel, self.relatives, self.model.names)

    def _from_markers(self, calls: Calls) -> tuple[list[Estimates], pd.Series, Alignment]:
        """The estimates of a file's lines, whether each is far from the training lines, and how its markers matched."""
        assert self.markers is not None
        panel, reference = self.markers.panel, self.markers.reference
        names, trained = reference.lines_in(calls), np.intersect1d(self.model.names, panel.names)
        known = np.isin(names, trained)
        parts = [self.model.estimate(self.germplasm(names[known], None))]
        far = [pd.Series(False, index=names[known])]
        alignment = reference.align(calls, panel, np.flatnonzero(~known))
        neighbourhood = Neighbourhood.of(panel.lines(trained))

        def of_chunk(chunk: Panel) -> tuple[Estimates, Flags]:
            return self.model.estimate(self.germplasm(chunk.names, chunk)), neighbourhood.is_far(chunk.lines())

        for estimates, is_far in alignment.map(of_chunk):
            parts.append(estimates)
            far.append(pd.Series(is_far, index=estimates.names))
        return parts, pd.concat(far), alignment


def _germplasm(
    names: Names, lines: pd.DataFrame, panel: Panel | None, relatives: Relatives, tested: Names
) -> Germplasm:
    families = lines.set_index("line")["family"].reindex(names, fill_value="").to_numpy(dtype=str)
    return Germplasm(names, families, panel, relatives.relationships(np.union1d(names, tested).tolist()))


def _joined(parts: list[Estimates]) -> Estimates:
    names, means, covariances, tested = (
        np.concatenate([getattr(part, field) for part in parts])
        for field in ("names", "means", "covariances", "tested")
    )
    return Estimates(names, parts[0].traits, means, covariances, tested)
