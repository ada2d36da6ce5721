"""Fit a threshold model to training records, and give new lines their class probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from msgspec import Meta

from threshline.arrays import Floats, Integers
from threshline.config.section import Count, Positive, Section, doc
from threshline.markers.panel import Lines
from threshline.models.threshold.chains import Chains, convergence
from threshline.models.threshold.density import Density
from threshline.models.threshold.probit import F, cumulative_probabilities
from threshline.models.threshold.terms import Block, LiabilityDesign, Records

PROBES = 48  # training lines whose predictions measure the Monte Carlo error
CHUNK = 2**22  # lines x draws, or lines x training lines, held at a time
FEWEST_DRAWS = 10  # of a chain, after its burn-in

MonteCarloError = Annotated[Positive, doc("the Monte Carlo error of a class probability to reach")]
RHat = Annotated[float, Meta(gt=1), doc("the split R-hat to reach")]
ChainCount = Annotated[int, Meta(ge=2), doc("independent chains")]
BurnIn = Annotated[int, Meta(ge=16), doc("iterations that tune the sampler and are discarded")]
MaxIterations = Annotated[Count, doc("the chains stop here, whether or not they have reached `mc_error` and `rhat`")]


class SamplerParameters(Section, frozen=True):
    """How long the chains run. Each model gives its own defaults."""

    mc_error: MonteCarloError
    rhat: RHat
    chains: ChainCount
    burn_in: BurnIn
    max_iterations: MaxIterations
    iterations: Annotated[Count | None, doc("a fixed length of the chains, in place of the stopping rule")] = None

    def __post_init__(self) -> None:
        name = "max_iterations" if self.iterations is None else "iterations"
        if getattr(self, name) < (least := self.burn_in + FEWEST_DRAWS):
            raise ValueError(f"`{name}` includes `burn_in`, so it must be at least {least}")


@dataclass(frozen=True)
class Terms:
    """Kernels that are elementwise powers of the additive one."""

    powers: Sequence[int]
    plots: bool = False  # each kernel also interacts with the environment, and lines have an independent effect

    def training_kernels(self, additive: Floats) -> list[Floats]:
        """Each term's kernel among the training lines."""
        return [additive**power for power in self.powers] + ([np.eye(len(additive), dtype=F)] if self.plots else [])

    def new_kernels(self, cross: Floats, norms: Floats) -> tuple[list[Floats], list[Floats]]:
        """New lines' kernels with the training lines, and with themselves."""
        kernels = [(cross**power, norms**power) for power in self.powers]
        if self.plots:
            kernels.append((np.zeros_like(cross), np.ones_like(norms)))
        return [kernel[0] for kernel in kernels], [kernel[1] for kernel in kernels]


@dataclass(frozen=True)
class Draws:
    """Posterior draws, one a row, chain after chain."""

    blocks: list[Block]
    environments: int
    chains: int
    coefficients: Floats
    precisions: Floats  # of the coefficients' priors
    variances: Floats
    thresholds: Floats

    @classmethod
    def of(cls, chains: Chains) -> "Draws":
        """The chains' draws, on the model's own scales."""
        density = chains.density
        state = density.unknowns(chains.draws().reshape(-1, density.size))
        variances = np.exp(state.logs[:, density.gaps :]).astype(F)
        precisions = np.reciprocal(state.prior, out=state.prior)
        design, count, thresholds = density.design, len(chains.position), state.thresholds[:, 1:-1]
        return cls(design.blocks, design.environments, count, state.coefficients, precisions, variances, thresholds)

    def probabilities(self, cross: Sequence[Floats], norms: Sequence[Floats]) -> Floats:
        """Lines x chains x classes, averaged over environments, from the lines' kernels with the training lines.

        In each draw, a new line's effects are normal given those of the training lines, and are integrated out.
        """
        lines = len(norms[0])
        shared = np.zeros((2, lines, len(self.variances)), dtype=F)  # mean and variance
        shared[1] = 1
        local: list[list[tuple[list[int], slice, Floats, Floats]]] = [[] for _ in range(self.environments)]
        for block in self.blocks:
            projection = block.basis.project(cross, norms)
            for copy in block.copies:
                if copy.environment is None:
                    shared += self._conditional(block.terms, copy.coefficients, *projection)
                else:
                    local[copy.environment].append((block.terms, copy.coefficients, *projection))
        thresholds = np.ascontiguousarray(self.thresholds.T).reshape(self.thresholds.shape[1], self.chains, -1)
        below = np.zeros((lines, self.chains, len(thresholds)))
        for environment, parts in enumerate(local):
            moments = shared + sum(self._conditional(*part) for part in parts)
            moments[0] += self.coefficients[:, environment]
            mean, variance = moments.reshape(2, lines, self.chains, -1)
            below += cumulative_probabilities(mean, variance, thresholds)
        return np.maximum(np.diff(below / self.environments, prepend=0, append=1), 0)

    def _conditional(self, terms: list[int], columns: slice, covariances: Floats, norms: Floats) -> Floats:
        """The mean and variance of new lines' effects given one copy's coefficients: 2 x lines x draws."""
        variances, precisions = self.variances.T[terms], self.precisions[:, columns]
        weights = self.coefficients[:, columns] * precisions
        mean, variance = moments = np.zeros((2, norms.shape[1], len(weights)), dtype=F)
        for k, covariance in enumerate(covariances):
            mean += variances[k] * (covariance @ weights.T)
            variance += variances[k] * norms[k][:, None]
            for other in range(k + 1):
                factor = variances[k] * variances[other] * (1 if other == k else 2)
                variance -= factor * ((covariance * covariances[other]) @ precisions.T)
        np.maximum(variance, 0, out=variance)
        return moments


@dataclass(frozen=True)
class Posterior:
    """A fitted threshold model."""

    lines: Lines
    recorded: Integers  # positions in `lines` of those with records that the sampler used
    terms: Terms
    scale: float  # the additive kernel's mean diagonal on the panel
    classes: Integers  # those seen in training
    sampled: Integers  # positions in `classes` of those that the draws tell apart
    settled: Floats  # for each class, the share of environments that hold nothing else
    draws: Draws | None = None
    diagnostics: Mapping[str, float] = field(default_factory=dict)

    def probabilities(self, lines: Lines) -> Floats:
        """Lines x `classes`, averaged over the training environments."""
        probabilities = np.tile(self.settled, (len(lines), 1))
        if self.draws is not None:
            size = max(1, CHUNK // max(len(self.draws.variances), len(self.recorded)))
            cross = lines.kernel("additive", self.lines).take(self.recorded, axis=1) / self.scale
            norms = lines.norms("additive") / self.scale
            for start in range(0, len(lines), size):
                rows = slice(start, start + size)
                by_chain = self.draws.probabilities(*self.terms.new_kernels(cross[rows], norms[rows]))
                probabilities[rows, self.sampled] += (1 - self.settled.sum()) * by_chain.mean(axis=1)
        return probabilities


def sample(lines: Lines, records: Records, terms: Terms, parameters: SamplerParameters, seed: int) -> Posterior:
    """The posterior given `records`, in any order and with any labels for environments and classes."""
    order = np.lexsort((records.line, records.environment, records.label))
    classes, label = np.unique(records.label[order], return_inverse=True)
    environment = np.unique(records.environment[order], return_inverse=True)[1]
    certain = _certain_classes(environment, label)
    settled = np.bincount(certain[certain >= 0], minlength=len(classes)) / len(certain)
    used = certain[environment] < 0
    grown, line = np.unique(records.line[order][used], return_inverse=True)
    sampled, label = np.unique(label[used], return_inverse=True)
    scale = float(lines.panel.relationship("additive").diagonal().mean()) or 1.0
    known = lines, grown, terms, scale, classes, sampled, settled
    if not used.any():
        return Posterior(
            *known, None, {"rhat": np.nan, "ess": np.nan, "mc_error": 0.0, "iterations": 0, "on_target": 1.0}
        )
    additive = np.divide(lines.take(grown).kernel("additive"), scale, dtype=F)
    records = Records(line, np.unique(environment[used], return_inverse=True)[1], label)
    design = LiabilityDesign.of(terms.training_kernels(additive), records, len(terms.powers) * terms.plots)
    rows = np.unique(np.linspace(0, len(grown) - 1, PROBES).astype(int))
    probes = terms.new_kernels(additive[rows], additive.diagonal()[rows])
    return Posterior(*known, *_run(Density(design), probes, parameters, seed))


def _run(
    density: Density, probes: tuple[list[Floats], list[Floats]], parameters: SamplerParameters, seed: int
) -> tuple[Draws, dict[str, float]]:
    """Lengthen the chains until they agree and the training lines' class probabilities are precise enough."""
    burn_in, fixed = parameters.burn_in, parameters.iterations
    most = (fixed or parameters.max_iterations) - burn_in
    chains = Chains(density, parameters.chains, burn_in, seed)
    length = most if fixed else min(2 * burn_in, most)
    while True:
        chains.run(length - chains.iterations)
        draws = Draws.of(chains)
        error = float(np.sqrt(draws.probabilities(*probes).var(axis=1, ddof=1).mean() / draws.chains))
        rhat, ess = convergence(_monitored(chains))
        shortfall = max((error / parameters.mc_error) ** 2, (rhat.max() - 1) / (parameters.rhat - 1))
        if shortfall <= 1 or length == most:
            diagnostics = {"rhat": float(rhat.max()), "ess": float(ess.min()), "mc_error": error}
            return draws, {**diagnostics, "iterations": burn_in + length, "on_target": float(shortfall <= 1)}
        length = min(int(length * min(1.2 * shortfall, 4)), most)


def _monitored(chains: Chains) -> Floats:
    """The coordinates of the environments, the gaps between thresholds and the variances, before any correction."""
    columns = np.r_[: chains.density.design.environments, -len(chains.density.at.spread) : 0]
    return np.stack([position[:, columns] for position in chains.stored], axis=1)


def _certain_classes(environment: Integers, label: Integers) -> Integers:
    """For each environment, the outermost class that all its records share, or -1.

    Such an environment's effect is infinite: it says nothing about the lines, and every line has that class there.
    """
    lowest, highest = np.full(environment.max() + 1, label.max()), np.zeros(environment.max() + 1, dtype=int)
    np.minimum.at(lowest, environment, label)
    np.maximum.at(highest, environment, label)
    certain = np.full(len(lowest), -1)
    while (left := certain < 0).any():
        outermost = left & ((highest == lowest[left].min()) | (lowest == highest[left].max()))
        if not outermost.any():
            break
        certain[outermost] = lowest[outermost]
    return certain
