"""Whether a run holds all that a published figure rests on, and if not, what it lacks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import asdict, replace

from threshline.config.choices import ChosenStudy
from threshline.models import registry
from threshline.papers.estimates import Estimates
from threshline.papers.paper import DATA, Cell, Paper
from threshline.wording import abridged

MOST_NAMED = 3


@dataclass(frozen=True)
class Coverage:
    """What a run has of a paper's analysis."""

    paper: Paper
    study: ChosenStudy
    files: Mapping[str, Sequence[str]]  # of every configured set, whether this run chose it or not
    estimates: Estimates

    def lacks(self, cells: Sequence[Cell]) -> str:
        """Why the run cannot give these cells as the paper computed them, in sentences; empty if it can."""
        reasons = [*self._left_out(cells), *self._other_protocol([cell for cell in cells if cell.scheme != DATA])]
        if reasons:
            return " ".join(reasons)
        if absent := [cell for cell in cells if cell not in self.estimates]:
            return (
                f"This run gives no {absent[0].metric} for {abridged(_distinct(c.case for c in absent), MOST_NAMED)}."
            )
        undefined = {cell.model for cell in cells} - {c.model for c in cells if not np.isnan(self.estimates[c]).all()}
        return f"This run leaves {cells[0].metric} undefined." if undefined else ""

    @cached_property
    def part(self) -> Paper:
        """The paper with only the sets and forward scenarios that the run has."""
        protocol = self.paper.protocol
        sets, forward = (
            [case for case in cases if set(case.split("+")) <= set(self.study.sets)]
            for cases in (protocol.sets, protocol.forward)
        )
        return Paper(replace(protocol, sets=sets, forward=forward), self.paper.claims)

    def _left_out(self, cells: Sequence[Cell]) -> Iterator[str]:
        """Which files, sets, traits, models and schemes of these cells the run does not have."""
        cases = _distinct(cell.case for cell in cells if cell not in self.estimates)
        sets = _distinct(name for case in cases for name in case.split("+") if name not in self.study.sets)
        for cause in _distinct(self.study.troubles[name].cause for name in sets if name in self.study.troubles):
            yield f"Needs sets that this run lacks, because {cause}."
        sets = [name for name in sets if name not in self.study.troubles]
        read = {file for name in self.study.sets for file in self.files[name]}
        unread = {name: [file for file in self.files.get(name, ()) if file not in read] for name in sets}
        if files := _distinct(file for own in unread.values() for file in own):
            yield f"Needs {' and '.join(files)}, which this run did not read."
        needed = {
            "sets": [name for name in sets if not unread[name]],
            "traits": _distinct(cell.trait for cell in cells),
            "models": _distinct(cell.model for cell in cells),
            "schemes": _distinct(cell.scheme for cell in cells if cell.scheme != DATA),
        }
        for kind, names in needed.items():
            if lacking := [name for name in names if name not in getattr(self.study, kind)]:
                yield f"This run left out {kind}: {abridged(lacking, MOST_NAMED)}."

    def _other_protocol(self, cells: Sequence[Cell]) -> Iterator[str]:
        """Where the run's repeats, folds or parameters are not the paper's."""
        protocol, validation = self.paper.protocol, self.study.validation
        if cells and self.study.repeats != protocol.repeats:
            yield f"This run has repeats={self.study.repeats}, and the paper {protocol.repeats}."
        if any(cell.scheme == "cv" for cell in cells) and validation.folds != protocol.folds:
            yield f"This run has folds={validation.folds}, and the paper {protocol.folds}."
        for model in _distinct(cell.model for cell in cells):
            if self.study.parameters.get(model) == protocol.parameters.get(model):
                continue  # without importing the model for its defaults
            ours, theirs = (
                asdict(registry.parameters(model, own.parameters.get(model, {}))) for own in (self.study, protocol)
            )
            if changed := [key for key in ours if ours[key] != theirs[key]]:
                yield f"This run changes {abridged(changed, MOST_NAMED)} of {model}."


def _distinct(names: Iterable[str]) -> list[str]:
    """Each name that is not empty once, in order."""
    return list(dict.fromkeys(filter(None, names)))
