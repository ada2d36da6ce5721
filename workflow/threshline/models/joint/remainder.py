"""What relates lines beyond the reference lines, as far as it is linear.

Nyström's method keeps the regression W of each line on the reference lines, and takes the residuals for independent.
Their covariance is (I - W) K (I - W)'. The *remainder* is that product for the linear part L of K: the additive kernel,
groups, given relationships, and the first-order term of each Gaussian kernel. Only the rest is left independent.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from threshline.arrays import Floats
from threshline.models.joint.germplasm import Germplasm
from threshline.models.joint.kinship import GAUSSIAN_KERNELS, Kinship
from threshline.models.joint.linear_kernels import Effects, LinearKernel, linear_kernels


@dataclass(frozen=True)
class RemainderEffects:
    """All that it takes to predict the remainder's part of a new line's merits."""

    effects: Mapping[str, Effects]  # by linear kernel
    means: Mapping[str, Floats]  # of the values that they give the reference lines
    of_features: Floats  # features x traits: the regression of those values, which the features have already

    def predict(self, lines: Germplasm, features: Floats) -> Floats:
        values = -(features @ self.of_features)
        for name, kernel in linear_kernels(lines).items():
            if name in self.effects:
                values[kernel.covered] += kernel.spread(self.effects[name]) - self.means[name]
        return values


class Remainder:
    """Among the training `lines`, of which the reference lines are the first."""

    def __init__(self, kinship: Kinship, lines: Germplasm, features: Floats) -> None:
        self._features, self._projection = features, kinship.projection
        self._kernels = {name: own for name, own in linear_kernels(lines).items() if name in kinship.shares}
        self._weights, self.shares = _linear_part(kinship, self._kernels, len(lines))
        self.covered = np.zeros(len(lines))
        for name, share in kinship.shares.items():
            self.covered += share * self._kernels["additive" if name in GAUSSIAN_KERNELS else name].covered

    def variances(self, unexplained: Floats) -> Floats:
        """About its diagonal: the linear share of what the features leave of the kernels that cover each line."""
        return np.maximum(unexplained - (1 - self.covered), 0) * self.shares / np.maximum(self.covered, 1e-12)

    def multiply(self, vectors: Floats) -> Floats:
        return self._solve(vectors)[1]

    def effects(self, vectors: Floats) -> RemainderEffects:
        """Those whose predictions of the training lines are the product with these vectors."""
        return self._solve(vectors)[0]

    def _solve(self, vectors: Floats) -> tuple[RemainderEffects, Floats]:
        reference, weights = len(self._projection), vectors.copy()
        weights[:reference] -= self._projection @ (self._features.T @ vectors.astype(self._features.dtype))
        effects, means, values = {}, {}, np.zeros_like(weights)
        for name, kernel in self._kernels.items():  # each is centred on the reference lines that it covers
            own, first = self._weights[name] * weights[kernel.covered], kernel.covered[:reference].sum()
            own[:first] -= own.sum(axis=0) / first
            effects[name] = kernel.gather(own)
            spread = kernel.spread(effects[name])
            means[name] = spread[:first].mean(axis=0)
            values[kernel.covered] += spread - means[name]
        of_features = self._projection.T @ values[:reference].astype(self._projection.dtype)
        return RemainderEffects(effects, means, of_features), values - self._features @ of_features


def _linear_part(kinship: Kinship, kernels: Mapping[str, LinearKernel], lines: int) -> tuple[dict[str, float], Floats]:
    """Each linear kernel's weight in L, before it is scaled to variance 1, and L's share of each line's variance."""
    reference, shares = kinship.reference, {name: kinship.shares[name] for name in kernels}
    scales = {name: 1 / reference.centring[name].variance for name in kernels}
    if reference.markers:
        for name, bandwidth in GAUSSIAN_KERNELS.items():
            slope = bandwidth * np.exp(-bandwidth) / reference.centring[name].variance  # where two lines are unrelated
            shares["additive"] += kinship.shares[name] * slope
        scales["additive"] *= 2 / reference.markers.distance
    of_lines = sum((shares[name] * kernel.covered for name, kernel in kernels.items()), np.zeros(lines))
    return {name: shares[name] * scales[name] for name in kernels}, of_lines
