"""A linear mixed model: fixed factors and covariates, random terms, and a residual."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from threshline.arrays import Floats, Integers
from threshline.data.relationship import DiagonalRelationship, Relationship, as_relationship
from threshline.mixed.absorption import Absorption, DensePattern, longest_chains
from threshline.mixed.covariance import Covariance, Parameter
from threshline.mixed.cross_products import CrossProducts
from threshline.mixed.factors import COVARIATES, Factors, as_dense, find_aliased, indicators

SolverName = Literal["dense", "sparse", "iterative"]

EXACT_LIMIT = 4_000  # rows of the matrix that an exact solver inverts, at a cost of their number cubed
CORRELATED_COST = 1.6  # correlated effects make the sparse solver as slow as so many times the columns would


@dataclass(frozen=True, eq=False)
class Term:
    """Random effects, whose covariance is the term's variance times a `Covariance`.

    Parameters
    ----------
    name : str
        Also the name of its variance. A parameter of its covariance is called ``"name.parameter"``.
    design : array
        Each observation's level, numbered from 0; or a dense or sparse matrix of observations x effects.
    covariance : Covariance, optional
        By default the identity. It may have levels that no observation has, and these are predicted.
    bounds : tuple of float
        Of the variance. Equal bounds fix it.
    """

    name: str
    design: Any
    covariance: Covariance | None = None
    bounds: tuple[float, float] = (0.0, np.inf)

    @property
    def is_factor(self) -> bool:
        return self.design.ndim == 1

    @property
    def is_diagonal(self) -> bool:
        return isinstance(self._initial, DiagonalRelationship)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Those of the covariance, by their full names."""
        return {f"{self.name}.{own.name}": own for own in (self.covariance.parameters if self.covariance else ())}

    @cached_property
    def size(self) -> int:
        return len(self._initial.diagonal())

    @cached_property
    def scale(self) -> float:
        """About the variance that the term adds to an observation, for each unit of its own variance."""
        design, count = self.design, self.design.shape[0]
        squares = np.bincount(design, minlength=self.size) if self.is_factor else (design * design).sum(axis=0)
        return float(squares @ self._initial.diagonal()) / count or 1.0

    @cached_property
    def matrix(self) -> Any:
        """Z, the design as observations x effects."""
        return indicators(self.design, self.size) if self.is_factor else self.design

    def structure(self, values: Floats) -> Relationship:
        """The covariance at these values of its parameters."""
        return as_relationship(self.covariance.matrix(values)) if self.covariance and self.parameters else self._initial

    def derivatives(self, values: Floats) -> list[Relationship]:
        return list(map(as_relationship, self.covariance.derivatives(values))) if self.covariance else []

    def spread(self, effects: Floats) -> Floats:
        """Z times the effects: what they add to each observation."""
        return effects[self.design] if self.is_factor else self.design @ effects

    def gather(self, values: Floats) -> Floats:
        """Z' times the observations' values."""
        return values if self._is_identity else self.matrix.T @ values

    def between_observations(self, structure: Relationship) -> Floats:
        """Z K Z' for a matrix K between the effects. The caller must not change it."""
        return self._initial_between if structure is self._initial else self._between(structure)

    def _between(self, structure: Relationship) -> Floats:
        if self._is_identity:
            return structure.dense()
        if self.is_factor:
            return structure.block(self.design, self.design)
        return self.design @ structure.multiply(as_dense(self.design).T)

    @cached_property
    def _initial_between(self) -> Floats:
        return np.ascontiguousarray(self._between(self._initial), dtype=float)

    @cached_property
    def _initial(self) -> Relationship:
        if self.covariance is None:
            return DiagonalRelationship(np.ones(self.design.max() + 1 if self.is_factor else self.design.shape[1]))
        return as_relationship(self.covariance.matrix(np.array([own.start for own in self.parameters.values()])))

    @cached_property
    def _is_identity(self) -> bool:
        return self.is_factor and np.array_equal(self.design, np.arange(self.size))


@dataclass(frozen=True, eq=False)
class Residual:
    """Independent errors, each with the variance ``known + its group's variance / weight``.

    Parameters
    ----------
    group : array of int, optional
        Each observation's group, numbered from 0. The groups' variances are called ``"residual:0"`` and so on; a
        single one is ``"residual"``.
    weight : float or array
        Positive.
    known : float or array
        Error variances that are not estimated, such as those of line values from an earlier stage.
    bounds : tuple
        Of the groups' variances: numbers, or arrays by group. ``(0, 0)`` leaves the known errors alone.
    """

    group: Integers | None = None
    weight: Floats | float = 1.0
    known: Floats | float = 0.0
    bounds: tuple[Floats | float, Floats | float] = (0.0, np.inf)


class MixedModel:
    """All that is known of a model before its response and variances are.

    Parameters
    ----------
    terms : sequence of Term
    fixed : mapping of str to array of int, optional
        Fixed factors, numbered from 0 without gaps; by default an intercept. Fixed columns may be aliased.
    covariates : array, optional
        Observations x fixed slopes.
    residual : Residual, optional
    solver : {"dense", "sparse", "iterative"}, optional
        By default the cheaper exact one, or the iterative one where both are too large.
    """

    def __init__(
        self,
        terms: Sequence[Term],
        fixed: Factors | None = None,
        covariates: Floats | None = None,
        residual: Residual | None = None,
        solver: SolverName | None = None,
    ) -> None:
        self.terms = {term.name: term for term in terms}
        self.fixed = fixed or {"intercept": np.zeros(terms[0].design.shape[0], dtype=np.intp)}
        self.levels = {name: int(codes.max()) + 1 for name, codes in self.fixed.items()}
        self._largest = max(self.levels, key=self.levels.__getitem__)
        self.observations = len(self.fixed[self._largest])
        self.covariates = np.empty((self.observations, 0)) if covariates is None else covariates
        self.residual = residual or Residual()
        self.group = np.zeros(self.observations, dtype=np.intp) if self.residual.group is None else self.residual.group
        groups = int(self.group.max()) + 1
        self.residual_names = [f"residual:{group}" for group in range(groups)] if groups > 1 else ["residual"]
        names = [*(term.name for term in terms), *self.fixed, *self.residual_names, COVARIATES]
        if len(set(names)) < len(names):
            raise ValueError(f"The parts of a mixed model need different names: {', '.join(names)}.")

        others = {name: codes for name, codes in self.fixed.items() if name != self._largest}
        self.aliased, rank = find_aliased(self.fixed[self._largest], others, self.covariates)
        self.residual_df = self.observations - rank
        self.solver = solver or self._choose_solver()

    @cached_property
    def absorption(self) -> Absorption:
        """The structure of the mixed model equations, for the sparse and iterative solvers."""
        chain = self._chain(exact=self.solver != "iterative")
        remaining = {name: indicators(codes) for name, codes in self.fixed.items() if name not in chain}
        remaining |= {name: term.matrix for name, term in self.terms.items() if name not in chain}
        return Absorption(chain, remaining | {COVARIATES: self.covariates}, may_be_dense=self.solver != "iterative")

    @cached_property
    def cross_products(self) -> CrossProducts | None:
        """For a dense design whose finest absorbed term has equal variances, and equal errors; else None."""
        absorption, residual = self.absorption, self.residual
        term = self.terms.get(absorption.absorbed[0].name) if absorption.absorbed else None
        alike = len(self.residual_names) == 1 and not np.ptp(residual.weight) and not np.ptp(residual.known)
        if term and term.covariance is None and alike and isinstance(absorption.pattern, DensePattern):
            return CrossProducts(absorption.values, absorption.absorbed[0])
        return None

    def _chain(self, exact: bool) -> dict[str, Integers]:
        """The factors to absorb: those that leave the fewest columns, or for conjugate gradients the first term's."""
        if not self.terms:
            return {self._largest: self.fixed[self._largest]} if len(self.fixed) > 1 else {}
        factors = {name: term for name, term in self.terms.items() if term.is_factor and term.is_diagonal}
        chains = longest_chains(
            {name: term.design for name, term in factors.items() if np.bincount(term.design, minlength=term.size).all()}
        ) or [{}]
        return min(chains, key=self._columns_left) if exact else chains[0]

    def _columns_left(self, chain: Factors) -> int:
        sizes = self.levels | {name: term.size for name, term in self.terms.items()}
        return sum(size for name, size in sizes.items() if name not in chain) + self.covariates.shape[1]

    def _choose_solver(self) -> SolverName:
        if not self.terms:
            return "sparse"
        columns = self._columns_left(self._chain(exact=True))
        if min(columns, self.observations) > EXACT_LIMIT:
            return "iterative"
        cost = columns * (1 if all(term.is_diagonal for term in self.terms.values()) else CORRELATED_COST)
        return "dense" if self.observations <= min(cost, EXACT_LIMIT) else "sparse"

    @cached_property
    def fixed_columns(self) -> dict[str, Floats]:
        """X, the fixed effects' design, part by part."""
        parts = {name: (codes[:, None] == np.arange(self.levels[name])) * 1.0 for name, codes in self.fixed.items()}
        return parts | {COVARIATES: self.covariates}
