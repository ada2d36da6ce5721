"""A fitted joint model, which estimates any line without being fitted again. `data/state.py` can save it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from threshline.arrays import Flags, Floats, Names
from threshline.data.calls import UNIT
from threshline.markers.panel import Panel
from threshline.markers.relationship import marker_blocks
from threshline.mixed.multitrait_fit import Posterior, Predictions
from threshline.models.joint.germplasm import Germplasm, positions
from threshline.models.joint.kinship import Kinship
from threshline.models.joint.linear_kernels import Additive
from threshline.models.joint.marker_part import MarkerPart, marker_merits
from threshline.models.joint.remainder import RemainderEffects
from threshline.models.joint.trait_data import TraitData

RIDGE = 0.01  # of the additive kernel's variance: it keeps the effects from chasing what is not additive


@dataclass(frozen=True)
class Estimates:
    """Lines' merits on the traits' scales, as in a typical informative trial. They are not clipped to a scale."""

    names: Names
    traits: Sequence[str]
    means: Floats  # lines x traits
    covariances: Floats  # of the errors: lines x traits x traits
    tested: Flags  # lines x traits: whether the line has a value of its own

    @property
    def se(self) -> Floats:
        return np.sqrt(np.einsum("itt->it", self.covariances))


@dataclass(frozen=True)
class TrialEstimates:
    """Lines' true values in each trial of one trait, the interaction included."""

    trials: Names
    means: Floats  # lines x trials
    se: Floats


@dataclass(frozen=True)
class TraitScale:
    """The way back from standardised merits to one trait's units."""

    mean: float
    unit: float
    trials: Names  # those that have the trait
    intercepts: Floats
    varies: Flags  # the others show no difference between lines

    @classmethod
    def of(cls, data: TraitData) -> "TraitScale":
        return cls(data.mean, data.unit, data.trial.levels, data.intercept, data.varies)


@dataclass(frozen=True)
class JointModel:
    scales: Mapping[str, TraitScale]  # by trait
    trials: Names
    kinship: Kinship
    marker_parts: Sequence[MarkerPart | None]  # by trait
    marker_covariance: Floats  # traits x traits, of what those parts predict; a line without markers has it as error
    posterior: Posterior
    remainder: RemainderEffects | None  # where there are more lines than reference lines
    names: Names  # of the lines that it was fitted on
    tested: Flags
    fitted: Predictions
    genetic_correlations: Floats  # traits x traits
    variances: Mapping[str, Mapping[str, float]]  # by trait and term, in the trait's units squared

    @property
    def traits(self) -> list[str]:
        return list(self.scales)

    def estimate(self, lines: Germplasm) -> Estimates:
        """A line that the model was fitted on is known by its name. Any other is predicted from its relatives."""
        predictions = self._predict(lines)
        means, units = np.transpose([(scale.mean, scale.unit) for scale in self.scales.values()])
        place = positions(lines.names, self.names)
        tested = self.tested[place] & (place >= 0)[:, None]
        covariances = predictions.covariances * np.outer(units, units)
        return Estimates(lines.names, self.traits, means + units * predictions.means, covariances, tested)

    def by_trial(self, lines: Germplasm, trait: str) -> TrialEstimates:
        predictions, scale = self._predict(lines), self.scales[trait]
        own = np.s_[:, np.searchsorted(self.trials, scale.trials), self.traits.index(trait)]
        units = scale.unit * scale.varies
        means, variances = predictions.trial_means[own], predictions.trial_variances[own]
        return TrialEstimates(scale.trials, scale.intercepts + units * means, units * np.sqrt(variances))

    @cached_property
    def marker_effects(self) -> Floats | None:
        """Markers x traits: the effect of one allele. None without markers.

        It is the large effects and the remainder's, plus the ridge regression on the markers of all else that the model
        predicts from them.
        """
        markers = self.kinship.reference.markers
        if markers is None:
            return None
        names = np.arange(len(markers.codes)).astype(str)
        strangers = Germplasm(names, panel=Panel(names, markers.codes, markers.centre, np.ones_like(markers.centre)))
        large = np.zeros((markers.codes.shape[1], len(self.scales)))
        merits = self._predict_new(strangers).means
        for trait, part in enumerate(self.marker_parts):
            if part:
                large[part.large_effects.markers, trait] = part.large_effects.effects
                merits[:, trait] -= part.large_effects.predict(markers.codes)
        if self.remainder:
            large += self.remainder.effects["additive"].values
            merits -= Additive(strangers).spread(self.remainder.effects["additive"])
        kernel = markers.lines.kernel("additive")
        kernel[np.diag_indices_from(kernel)] += RIDGE * kernel.diagonal().mean()
        dual = np.linalg.solve(kernel, merits - merits.mean(axis=0))
        centred = (markers.codes[:, block] / UNIT - markers.centre[block] for block in marker_blocks(markers.codes))
        small = np.vstack([dosages.T @ dual for dosages in centred])
        return (large + small) * [scale.unit for scale in self.scales.values()]

    def _predict(self, lines: Germplasm) -> Predictions:
        place = positions(lines.names, self.names)
        predictions = self.fitted.take(place)
        if (new := place < 0).any():
            predictions.put(new, self._predict_new(lines.take(new)))
        return predictions

    def _predict_new(self, lines: Germplasm) -> Predictions:
        features, diagonal = self.kinship.features(lines)
        predictions = self.posterior.predict(features, diagonal)
        beyond = self.remainder.predict(lines, features) if self.remainder else 0.0
        add_merits(predictions, self.posterior, marker_merits(self.marker_parts, lines) + beyond)
        unknown, loadings = ~lines.genotyped, np.array([trial.loadings for trial in self.posterior.trials])
        predictions.covariances[unknown] += self.marker_covariance
        predictions.trial_variances[unknown] += loadings**2 * self.marker_covariance.diagonal()
        return predictions


def add_merits(predictions: Predictions, posterior: Posterior, merits: Floats) -> None:
    """Put back a known part of the lines' merits, which the values were fitted without."""
    predictions.means[...] += merits
    predictions.trial_means[...] += merits[:, None] * np.array([trial.loadings for trial in posterior.trials])
