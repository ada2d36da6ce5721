"""What single markers tell of a line's merit beyond the kernels: large effects, and a forest's interactions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from threshline.arrays import Array, Flags, Floats
from threshline.mixed.fit import Fit
from threshline.models.joint.germplasm import Germplasm
from threshline.models.joint.kinship import MARKER_KERNELS
from threshline.models.joint.variances import INDEPENDENT
from threshline.models.kernel.large_effects import EffectPrior, LargeEffects, fit_large_effects
from threshline.models.kernel.multikernel import held_out, refit_on
from threshline.models.kernel.stack import KERNELS_FIRST, SAFE_WEIGHTS, grow_beside_kernels
from threshline.models.trees.forest import Forest

# Effects of any size from minor to major, each as likely to exist as not. So they can count in full: a trait of few
# loci is explained by them, and one of many loci is left to the kernels.
SPARSE_PRIOR = EffectPrior(effects=10, shares=(0.005, 0.02, 0.08, 0.3), odds_of_none=1.0)
# The markers' share of the records' variance from which the forest has its weight in `stack`. A forest does not shrink
# as a kernel does, so where markers explain little it would add more noise than signal.
ENOUGH_SIGNAL = 0.25


@dataclass(frozen=True)
class MarkerPart:
    large_effects: LargeEffects
    forest: Forest | None
    forest_weight: float
    mean: float

    def predict(self, codes: Array) -> Floats:
        trees = self.forest_weight * self.forest.predict(codes) if self.forest else 0.0
        return self.large_effects.predict(codes) + trees - self.mean


def marker_merits(parts: Sequence[MarkerPart | None], lines: Germplasm) -> Floats:
    """Lines x traits; 0 for a line without markers."""
    merits, genotyped, codes = np.zeros((len(lines), len(parts))), lines.genotyped, lines.codes
    for trait, part in enumerate(parts):
        if part and genotyped.any():
            merits[genotyped, trait] = part.predict(codes)
    return merits


def fit_marker_part(
    background: Fit, genotyped: Flags, codes: Array, trees: int, coverage: float, lasting: float, seed: int
) -> tuple[MarkerPart, Floats]:
    """With its values for the genotyped lines of `background`, whose `codes` these are; the forest's are out of bag.

    `coverage` is the share of the trait's lines that `background` has. The kernels learn from all of them, so the
    forest counts for less where it has seen only some. `lasting` is the share of an effect on the records that is
    merit; the rest is the marker's interaction with these trials, which a few of them do not average out.
    """
    fit = background if genotyped.all() else refit_on(background, np.flatnonzero(genotyped))
    large = fit_large_effects(codes, fit, SPARSE_PRIOR)
    merits, forest, weight = large.predict(codes), None, 0.0
    if trees:
        fit = fit.with_response(fit.response - merits)
        unmarked = fit.solver.error_variance + fit.variances[INDEPENDENT]
        marked = sum(fit.variances.get(name, 0.0) for name in MARKER_KERNELS)
        weight = coverage * SAFE_WEIGHTS["trees"] * min(1, marked / (marked + np.median(unmarked)) / ENOUGH_SIGNAL)
        forest = grow_beside_kernels(codes, fit.response - KERNELS_FIRST * held_out(fit), trees, seed, 1 / unmarked)
        merits += weight * forest.out_of_bag
    large, merits = replace(large, effects=lasting * large.effects), lasting * merits
    return MarkerPart(large, forest, float(lasting * weight), float(merits.mean())), merits - merits.mean()
