"""What every model is given and what it returns.

A model is a module with three things:

- `class Parameters(Section)`: what a config may set, each with its default, limits and `doc`;
- `fit(training, parameters) -> State`;
- `predict(state, lines) -> Prediction`. A line's prediction never depends on the other lines predicted with it.

The state is a dataclass of what prediction needs, in the types that `data/state.py` can save. A field of type `Lines`
is always `training.lines`, whole: the markers are not saved with the state, and are handed back when it is loaded.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from threshline.arrays import Array, Flags, Floats, Integers
from threshline.config.traits import Trait
from threshline.data.observations import Observations
from threshline.markers.panel import Lines

EXACT_LINES = 3_000  # past so many training lines, a model that has a form for many lines is fitted in that form


@dataclass(frozen=True)
class Training:
    """All that a model may learn from."""

    lines: Lines  # sorted by name
    values: Floats
    keep: Flags  # the right decision for each line; may hold one class only
    threshold: float  # the value that parts keep from discard
    trait: Trait = Trait("low")
    seed: int = 0
    variant: str = ""  # from the registry: a transformation, or a key of `trait.classes`
    deregressed: Floats | None = None  # the values with their shrinkage undone, where the field stage can tell
    weights: Floats | None = None  # of `deregressed`: inverse residual variances, with mean 1
    plots: Observations | None = None  # of the training lines, and of no other

    @property
    def precision(self) -> Floats:
        """The weights, or else ones."""
        return np.ones(len(self.values)) if self.weights is None else self.weights

    def take(self, index: Integers) -> "Training":
        """These training lines alone, with their plots."""
        lines = self.lines.take(index)
        return replace(
            self,
            lines=lines,
            values=self.values[index],
            keep=self.keep[index],
            deregressed=None if self.deregressed is None else self.deregressed[index],
            weights=None if self.weights is None else self.weights[index] / self.weights[index].mean(),
            plots=None if self.plots is None else self.plots.take(self.plots.line.isin(lines.names)),
        )


@dataclass(frozen=True)
class Prediction:
    """Arrays with an entry for each line. A model gives `value` or `keep`, and leaves out what it cannot tell."""

    score: Floats  # continuous; higher is more worth keeping, whatever the trait's direction
    value: Floats | None = None  # on the trait's scale
    p_keep: Floats | None = None
    keep: Flags | None = None  # by default, whether `value` is better than the training threshold
    label: Integers | None = None  # the predicted class, numbered as by `Trait.classify`
    class_probabilities: Floats | None = None  # lines x the classes that the training lines have, ascending
    extras: Mapping[str, Array] = field(default_factory=dict)  # further numbers for each line
    diagnostics: Mapping[str, float] = field(default_factory=dict)  # of the fit: tuned parameters, convergence
