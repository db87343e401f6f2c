"""From chosen terms to a rule model, and to each smaller model that `prune` can give."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ensemblage.core.data import Data
from ensemblage.kernels.gram import MAX_PLANES, Metric, extend_gram, set_metric
from ensemblage.kernels.terms import BLOCK, Terms, products
from ensemblage.learners.paths import NO_ROWS, n_words
from ensemblage.rulefit.bits import TermSet, some_terms
from ensemblage.rulefit.main_effects import typical_value
from ensemblage.rulefit.model import RuleModel
from ensemblage.rulefit.problem import Problem
from ensemblage.rulefit.sequences import refit
from ensemblage.rulefit.terms import Line, Term

_EVERY_SIZE = 30  # up to so many terms, every size is kept; past that, sizes a quarter apart
_MAX_ELIMINATED = 400
_TOLERANCE = 1e-9


def measured_model(
    data: Data, terms: tuple[Term, ...], factors: np.ndarray, engine: Terms
) -> RuleModel:
    """A model of these terms, as yet without coefficients, that knows how they vary in `data`."""
    table, shares, n_rules = data.table, np.zeros(engine.columns.shape[1]), len(engine.bits)
    shares[: len(data)] = data.weights / data.weights.sum()
    means, index = np.empty(len(terms)), {name: j for j, name in enumerate(table.schema.names)}
    products(engine, np.arange(n_rules), shares, means)
    means[:n_rules] = means[:n_rules].clip(0, 1)
    spreads, supports = (
        np.sqrt(means[:n_rules] * (1 - means[:n_rules])).tolist(),
        means[:n_rules].tolist(),
    )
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


def _covariance(terms: Terms, n_terms: int, weights: np.ndarray) -> np.ndarray:
    metric = Metric(
        np.empty(len(weights)),
        np.zeros((MAX_PLANES, n_words(len(weights))), np.uint64),
        np.zeros(3),
    )
    set_metric(metric, weights, len(terms.bits) > 0)
    gram, scratch = (
        np.empty((n_terms, n_terms)),
        (np.empty((MAX_PLANES, BLOCK), np.uint64), np.empty(64 * BLOCK)),
    )
    extend_gram(terms, np.arange(n_terms), 0, metric, *scratch, np.empty(n_terms), gram)
    return gram


def _ranking(
    problem: Problem, effects: np.ndarray, spreads: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Terms, the most needed first, by backward elimination on the loss's quadratic approximation.

    `effects` (K, terms) are coefficients times `spreads`. Leaving out term j, and refitting the
    rest, costs its effect squared over entry (j, j) of the inverse covariance.
    """
    by_effect = np.lexsort([-np.abs(effects).sum(axis=0), ~problem.unpenalised])
    active = np.sort(by_effect[:_MAX_ELIMINATED])
    scales = np.where(spreads[active] > 0, spreads[active], 1)
    covariance = _covariance(some_terms(problem.terms, active), len(active), weights) / np.outer(
        scales, scales
    )
    inverse = np.linalg.inv(covariance + 1e-6 * np.eye(len(active)))
    effects, barrier = effects[:, active], np.where(problem.unpenalised[active], 1e300, 0)
    dropped = []
    for _ in active:
        pivots = np.maximum(inverse.diagonal(), 1e-12)
        j = (np.square(effects).sum(axis=0) / pivots + barrier).argmin()
        row = inverse[j] / pivots[j]
        effects -= effects[:, j, None] * row
        inverse -= inverse[:, j, None] * row
        barrier[j] = np.inf
        dropped.append(active[j])
    return np.array([*dropped[::-1], *by_effect[_MAX_ELIMINATED:]], np.int64)


@dataclass(frozen=True, eq=False)
class Ladder:
    """A model, and ever smaller ones on subsets of its terms, each refitted at the same penalty."""

    whole: RuleModel
    solutions: np.ndarray  # (rungs, K, terms + 1), the smallest first
    penalty: float
    delta: float

    @classmethod
    def fit(
        cls,
        data: Data,
        terms: tuple[Term, ...],
        factors: np.ndarray,
        penalty: float,
        delta: float,
        solution: np.ndarray | None = None,
    ) -> Self:
        """The ladder of `terms`. `solution` is the whole model's, for the engine's terms, if known."""
        term_set = TermSet.of(terms, data.table.schema)
        engine, n_terms = term_set.on(data.table), len(terms)
        problem = Problem(
            data, np.arange(len(data)), NO_ROWS, engine, factors, np.arange(n_terms), delta
        )
        model, path, penalty = (
            measured_model(data, terms, factors, engine),
            problem.path(),
            max(penalty, 1e-300),
        )
        if solution is None:
            solution = refit(problem.path(), problem, np.ones(n_terms, bool), penalty, 1e-12)[0][0]
        places = _ranking(
            problem, solution[:, :-1] * model.spreads, model.spreads, path.response.weights
        ).argsort()
        sizes = np.unique(
            np.append(np.arange(_EVERY_SIZE), _EVERY_SIZE * 1.25 ** np.arange(13) // 10 * 10)
        )
        rungs = [
            refit(path, problem, places < size, penalty, _TOLERANCE)[0][0]
            for size in sizes[sizes < n_terms]
        ]
        solutions = term_set.convert(np.array([*rungs, solution]), to_engine=False)
        return cls(replace(model, solution=solutions[-1]), solutions, penalty, delta)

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
