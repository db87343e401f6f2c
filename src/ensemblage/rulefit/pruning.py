"""From chosen terms to a rule model, and to each smaller model that `prune` can give."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ensemblage.core.data import Data
from ensemblage.kernels.terms import products
from ensemblage.learners.paths import NO_ROWS
from ensemblage.rulefit.bits import TermSet
from ensemblage.rulefit.main_effects import typical_value
from ensemblage.rulefit.model import RuleModel
from ensemblage.rulefit.problem import Problem
from ensemblage.rulefit.projection import LIGHT, Ranking
from ensemblage.rulefit.sequences import refit
from ensemblage.rulefit.terms import Line, Term

_SIZES = np.r_[:50, 50:100:10, 100:501:50]  # of the smaller models
_TOLERANCE = 1e-7


def measured_model(problem: Problem, terms: tuple[Term, ...]) -> RuleModel:
    """A model of a problem's terms, as yet without coefficients, that knows how they vary."""
    data, engine, factors = problem.data, problem.terms, problem.factors
    table, shares, n_rules = data.table, np.zeros(engine.columns.shape[1]), len(engine.bits)
    shares[: len(data)] = data.weights / data.weights.sum()
    means, index = np.empty(len(terms)), {name: j for j, name in enumerate(table.schema.names)}
    products(engine, np.arange(n_rules), shares, means)
    means[:n_rules] = means[:n_rules].clip(0, 1)
    spreads = np.sqrt(means[:n_rules] * (1 - means[:n_rules])).tolist()
    supports = means[:n_rules].tolist()
    for j, term in enumerate(terms):
        if isinstance(term, Line):
            values = term(table.values[index[term.column]])
            means[j] = values @ shares[: len(data)]
            spreads.append(np.sqrt(np.square(values - means[j]) @ shares[: len(data)]))
            supports.append(1.0 if term.kind == "linear" else (values > 0) @ shares[: len(data)])
    used = dict.fromkeys(factor.column for term in terms for factor in term.factors)
    fills = {
        name: typical_value(table, index[name])
        for name in used
        if not np.isnan(table.values[index[name]]).any()
    }
    empty = np.zeros((0, len(terms) + 1))
    return RuleModel(
        table.schema, terms, empty, means, np.array(spreads), np.array(supports), factors, fills
    )


@dataclass(frozen=True, eq=False)
class Ladder:
    """A model, and ever smaller ones on subsets of its terms, each refitted."""

    whole: RuleModel
    solutions: np.ndarray  # (rungs, K, terms + 1), the smallest first
    penalty: float  # at which the terms are refitted to an outcome
    delta: float

    @classmethod
    def fit(
        cls, problem: Problem, terms: tuple[Term, ...], solution: np.ndarray, penalty: float
    ) -> Self:
        """The ladder down from a solution of a problem whose terms are `terms`."""
        model, n_terms = measured_model(problem, terms), len(terms)
        places = Ranking(problem, solution, problem.scores(solution), np.ones(n_terms)).places
        path, own_penalty = problem.path(), penalty if problem.teacher is None else LIGHT * penalty
        rungs = [
            refit(path, problem, places < size, own_penalty, _TOLERANCE)[0][0]
            for size in _SIZES[n_terms > _SIZES]
        ]
        solutions = model.term_set.convert(np.array([*rungs, solution]), to_engine=False)
        return cls(replace(model, solution=solutions[-1]), solutions, penalty, problem.delta)

    @classmethod
    def refit(
        cls, data: Data, terms: tuple[Term, ...], factors: np.ndarray, penalty: float, delta: float
    ) -> Self:
        """The ladder of given terms, fitted to the outcome of `data`."""
        engine = TermSet.of(terms, data.table.schema).on(data.table)
        sizes, numbers = np.array([term.size for term in terms]), np.arange(len(terms))
        problem = Problem(
            data, np.arange(len(data)), NO_ROWS, engine, factors, sizes, numbers, delta
        )
        solutions, _ = refit(problem.path(), problem, numbers >= 0, penalty, 1e-12)
        return cls.fit(problem, terms, solutions[0], penalty)

    def without(self, model: RuleModel, kept: list[int], data: Data) -> Self:
        """The ladder of only some terms of one of these models, refitted on `data`."""
        terms = tuple(model.terms[j] for j in kept)
        ladder = self.refit(data, terms, model.factors[:, kept], self.penalty, self.delta)
        return replace(ladder, whole=replace(ladder.whole, fills=model.fills))

    def flipped(self) -> Self:
        """The ladder of the other class's log odds."""
        return replace(
            self,
            whole=replace(self.whole, solution=-self.whole.solution),
            solutions=-self.solutions,
        )

    def model(self, max_terms: int | None) -> RuleModel:
        """The largest model that has at most `max_terms` terms."""
        sizes = self.solutions[:, :, :-1].any(axis=1).sum(axis=1)
        if max_terms is not None and sizes[0] > max_terms:
            raise ValueError(
                f"max_terms={max_terms} leaves no room for the {sizes[0]} terms of the columns in "
                "keep. Raise max_terms, or keep fewer columns."
            )
        rung = np.flatnonzero(sizes <= (np.inf if max_terms is None else max_terms))[-1]
        return self.whole.with_solution(self.solutions[rung])
