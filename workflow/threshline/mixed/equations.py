"""Henderson's mixed model equations, with a chain of factors absorbed: what the sparse and iterative solvers share."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from threshline.arrays import Floats
from threshline.data.relationship import Relationship
from threshline.mixed.absorption import Absorbed
from threshline.mixed.factors import as_dense
from threshline.mixed.solver import Solution, Solver


@dataclass(frozen=True)
class Eliminated:
    """An absorbed factor's rows of the equations, once the factors nested in it are eliminated."""

    factor: Absorbed
    diagonal: Floats
    own: Floats  # the share of a level's diagonal that comes from its observations, not from its prior
    values: Floats  # of `regression`, in the factor's pattern
    regression: Any  # of a level's effect on the remaining columns, with the sign reversed


class Descent(NamedTuple):
    """Takahashi's recursion, from the coarsest absorbed factor down to some factor's members."""

    errors: dict[str, Floats]  # the error variances of each factor so far
    variance: Any = 0.0  # by member: the error variance of the sum of the effects above it
    covariance: Any = 0.0  # of that sum with the remaining columns, in the members' pattern


class Equations(Solver):
    """The equations reduced to the remaining columns.

    `prior` is the precision of each remaining independent effect. Correlated effects have 0 there: their covariance
    may be singular, and each solver brings it in without inverting it.
    """

    def _prepare(self) -> None:
        model, self.absorption, self.precision = self.model, self.model.absorption, 1 / self.error_variance
        columns = self.absorption.columns
        self.correlated = [name for name, term in model.terms.items() if not term.is_diagonal]
        self.independent = {
            name: self.variances[name] * structure.diagonal()
            for name, structure in self.structures.items()
            if name not in self.correlated
        }
        # A prior on just the aliased columns picks one of the equivalent solutions and changes nothing estimable.
        self.prior = np.zeros(self.absorption.width)
        for name, flags in model.aliased.items():
            self.prior[columns[name]] = flags * self.precision.mean()
        self.log_pinned = np.log(self.prior[self.prior > 0]).sum()
        for name in self.independent.keys() & columns.keys():
            self.prior[columns[name]] = 1 / self.independent[name]

        weight, values = self.precision, self.absorption.values
        scale = self.absorption.pattern.by_row(weight)
        self.steps = []
        for factor in self.absorption.absorbed:
            prior = (
                1 / self.independent[factor.name] if factor.name in model.terms else np.zeros(factor.gather.shape[0])
            )
            weight = factor.gather @ weight
            diagonal = weight + prior
            values = factor.sum_members(values * scale) / factor.pattern.by_row(diagonal)
            self.steps.append(Eliminated(factor, diagonal, weight / diagonal, values, factor.pattern.matrix(values)))
            weight, scale = weight * prior / diagonal, factor.pattern.by_row(prior)

    def solve(self, responses: Floats) -> Solution:
        totals, reduced = self._reduce(responses)
        remaining = self._solve_remaining(reduced)
        absorbed, above = _back_substitute(self.steps, totals, remaining)
        effects = {name: remaining[span] for name, span in self.absorption.columns.items()} | absorbed
        weighted = (responses - above - self.absorption.matrix @ remaining) * self.precision[:, None]
        duals = {name: effects[name] / variances[:, None] for name, variances in self.independent.items()}
        duals |= {name: self.model.terms[name].gather(weighted) for name in self.correlated}
        return Solution(effects, duals, weighted)

    def project(self, columns: Any) -> Floats:
        totals, reduced = self._reduce(columns)
        product = columns.T @ (columns * self.precision[:, None])
        for step, total in zip(self.steps, totals, strict=True):
            product = product - total.T @ (total * (1 / step.diagonal[:, None]))
        reduced = as_dense(reduced)
        return product - reduced.T @ self._solve_remaining(reduced)

    def trace(self, name: str, matrix: Relationship) -> float:
        if name in self.correlated:
            return self._correlated_trace(name, matrix)
        variances = self.independent[name]
        return float((1 - self.error_variances(name) / variances) @ (matrix.diagonal() / variances))

    def error_variances(self, name: str) -> Floats:
        if name in self.absorption.columns:
            return self._remaining_errors(name)
        return (self._descent if name == self.steps[0].factor.name else self._above_finest).errors[name]

    def leverages(self) -> Floats:
        _, variance, covariance = self._descent
        pattern, values = self.absorption.pattern, self.absorption.values
        spread = pattern.row_sums(values * (self._times_inverse(pattern, values) + 2 * covariance))
        return self.precision * (variance + spread)

    @cached_property
    def _above_finest(self) -> Descent:
        """Down to the levels of the finest absorbed factor, which costs most."""
        return reduce(self._descend, self.steps[:0:-1], Descent({}))

    @cached_property
    def _descent(self) -> Descent:
        """Down to the observations."""
        return reduce(self._descend, self.steps[:1], self._above_finest)

    def _descend(self, above: Descent, step: Eliminated) -> Descent:
        factor, passed = step.factor, 1 - step.own
        product = self._times_inverse(factor.pattern, step.values)
        alone = 1 / step.diagonal + factor.pattern.row_sums(step.values * product)
        shared = factor.pattern.row_sums(step.values * above.covariance)
        return Descent(
            above.errors | {factor.name: alone + step.own * (step.own * above.variance + 2 * shared)},
            (alone + passed * (passed * above.variance - 2 * shared))[factor.level],
            (factor.pattern.by_row(passed) * above.covariance - product)[factor.entry],
        )

    def adjusted_means(self, response: Floats, names: Collection[str]) -> tuple[Floats, Floats]:
        """Each level of the finest absorbed term: its mean response less the effects `names`, and its error variance.

        For each level the effects are those of a fit in which that level alone is fixed, so that they take up nothing
        of its merit. They are centred over the observations.
        """
        step, absorption, above = self.steps[0], self.absorption, self._above_finest
        pattern, chosen = step.factor.pattern, np.zeros(absorption.width)
        for name in names:
            chosen[absorption.columns[name]] = 1
        totals, reduced = self._reduce((response - response.mean())[:, None])
        centre = chosen * absorption.matrix.sum(axis=0) / len(response)
        remaining = self._solve_remaining(np.c_[reduced, centre])
        effects, with_centre = remaining.T

        # Each level's mean row of the design, and the chosen part of it.
        values = step.values / pattern.by_row(step.own)
        part = values * pattern.by_column(chosen)
        some, information = pattern.matrix(part), step.own * step.diagonal
        coarser = _back_substitute(self.steps[1:], [total * [1, 0] for total in totals[1:]], remaining)[1]
        fitted, fitted_with_centre = (pattern.matrix(values) @ remaining + coarser).T  # all but the level's own effect
        product = self._times_inverse(pattern, values) + above.covariance
        shared = pattern.row_sums(part * product) - fitted_with_centre
        alone = (
            pattern.row_sums(part * self._times_inverse(pattern, part)) - 2 * some @ with_centre + centre @ with_centre
        )

        # Fixing a level takes one row, of this weight, out of the reduced equations (Sherman and Morrison).
        mean, weight = totals[0][:, 0] / information, information * (1 - step.own)
        left = 1 - weight * (pattern.row_sums(values * (product + above.covariance)) + above.variance)
        pull = np.divide(weight * shared, left, out=np.zeros_like(left), where=left > 1e-6)  # else it is fixed already
        adjusted = response.mean() + mean - (some @ effects - centre @ effects) + pull * (mean - fitted)
        return adjusted, 1 / information + np.maximum(alone + pull * shared, 0)

    def _reduce(self, responses: Any) -> tuple[list[Any], Any]:
        """The right-hand sides of each absorbed factor, and of the remaining columns."""
        total = responses * self.precision[:, None]
        totals, reduced = [], self.absorption.matrix.T @ total
        for step in self.steps:
            totals.append(step.factor.gather @ total)
            reduced = reduced - step.regression.T @ totals[-1]
            total = totals[-1] * (1 - step.own[:, None])
        return totals, reduced

    @abstractmethod
    def _solve_remaining(self, right: Floats) -> Floats: ...

    @abstractmethod
    def _remaining_errors(self, name: str) -> Floats:
        """The error variances of a term among the remaining columns."""

    @abstractmethod
    def _correlated_trace(self, name: str, matrix: Relationship) -> float: ...

    @abstractmethod
    def _times_inverse(self, pattern: Any, values: Floats) -> Floats:
        """`pattern.matrix(values)` times the remaining columns' error covariance, at the pattern's entries."""


def _back_substitute(
    steps: Sequence[Eliminated], totals: Sequence[Floats], remaining: Floats
) -> tuple[dict[str, Floats], Any]:
    """These factors' effects, and their sum for each member of the finest."""
    effects = {}
    above: Any = 0.0
    for step, total in zip(steps[::-1], totals[::-1], strict=True):
        effect = total / step.diagonal[:, None] - step.regression @ remaining - step.own[:, None] * above
        effects[step.factor.name] = effect
        above = (above + effect)[step.factor.level]
    return effects, above
