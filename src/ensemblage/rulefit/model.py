"""The fitted rule model: terms and their coefficients."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ensemblage.core.table import Schema, Table
from ensemblage.rulefit.bits import TermSet, term_values
from ensemblage.rulefit.terms import Term

_ROWS_AT_ONCE = 2**15


@dataclass(frozen=True, eq=False)
class RuleModel:
    """A score for each class, or a single one: an intercept plus a weighted sum of terms.

    For two classes the score is the log odds of the positive class.
    """

    schema: Schema  # of the columns that the terms use, or more
    terms: tuple[Term, ...]  # rules first
    solution: np.ndarray  # (K, terms + 1), intercept last
    means: np.ndarray  # (terms,), weighted, over the training rows; as are the next two
    spreads: np.ndarray  # standard deviations
    supports: np.ndarray  # shares of rows where a rule holds or a hinge is not zero; 1 for a line
    factors: np.ndarray  # (2, terms): what multiplied the penalty's lasso and ridge parts
    fills: dict[str, float]  # what a missing value counts as, in columns that were complete

    @property
    def coefficients(self) -> np.ndarray:
        """(K, terms)."""
        return self.solution[:, :-1]

    @property
    def intercepts(self) -> np.ndarray:
        """(K,)."""
        return self.solution[:, -1]

    @property
    def importances(self) -> np.ndarray:
        """The standard deviation of each term's share of each score, (K, terms)."""
        return np.abs(self.coefficients) * self.spreads

    def with_solution(self, solution: np.ndarray) -> Self:
        """The model with other coefficients, without the terms and columns that they drop."""
        kept = np.flatnonzero(solution[:, :-1].any(axis=0))
        terms = tuple(self.terms[j] for j in kept)
        used = {factor.column for term in terms for factor in term.factors}
        return replace(
            self,
            schema=self.schema.select(name for name in self.schema.names if name in used),
            terms=terms,
            solution=solution[:, [*kept, -1]],
            means=self.means[kept],
            spreads=self.spreads[kept],
            supports=self.supports[kept],
            factors=self.factors[:, kept],
            fills={name: fill for name, fill in self.fills.items() if name in used},
        )

    @cached_property
    def term_set(self) -> TermSet:
        return TermSet.of(self.terms, self.schema)

    def own_columns(self, table: Table) -> Table:
        """A table that has at least the model's columns, cut down to them."""
        if table.schema.columns != self.schema.columns:
            table = table.select(self.schema.names)
        if table.schema.columns != self.schema.columns:  # the kernels check no bounds
            raise ValueError("This rule model was fitted on other columns or levels.")
        return table

    def term_matrix(self, table: Table) -> np.ndarray:
        """The value of each term in each row, (terms, n)."""
        table = self.own_columns(table)
        index = {name: j for j, name in enumerate(self.schema.names)}
        matrix = np.ones((len(self.terms), len(table)))
        for row, term in zip(matrix, self.terms, strict=True):
            for factor in term.factors:
                row *= factor(table.values[index[factor.column]])
        return matrix

    def scores(self, table: Table) -> np.ndarray:
        """(K, n), on the link scale."""
        table, every_term = self.own_columns(table), np.arange(len(self.terms))
        solution = self.term_set.convert(self.solution, to_engine=True)
        scores = np.empty((len(solution), len(table)))
        for start in range(0, len(table), _ROWS_AT_ONCE):
            part = Table(table.schema, table.values[:, start : start + _ROWS_AT_ONCE].copy())
            terms = self.term_set.on(part)
            for score, own in zip(scores[:, start : start + len(part)], solution, strict=True):
                score[:] = term_values(terms, every_term, own[:-1], own[-1])[: len(part)]
        return scores
