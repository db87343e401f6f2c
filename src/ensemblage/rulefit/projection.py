"""Short models that imitate a long one.

A lasso with many terms predicts well because it shrinks them. Refitting a few of them to the
outcome would bring the noise back, so they are fitted to the long model's predictions instead
(Piironen, Paasiniemi and Vehtari, 2020, call this projection).
"""

import numpy as np
from scipy.linalg import lapack

from ensemblage.kernels.elimination import eliminate
from ensemblage.kernels.families import GAUSSIAN
from ensemblage.kernels.gram import MAX_PLANES, Metric, extend_gram, set_metric
from ensemblage.kernels.terms import BLOCK, Terms, products
from ensemblage.learners.paths import n_words
from ensemblage.learners.response import target_means
from ensemblage.rulefit.problem import Problem
from ensemblage.rulefit.sequences import Steps, refit

LIGHT = 0.02  # the share of a lasso's penalty that a fit to its predictions keeps
_JITTER = 1e-8  # added to the correlations, as some rules are sums of others


def _covariance(terms: Terms, n_terms: int, weights: np.ndarray) -> np.ndarray:
    planes = np.zeros((MAX_PLANES, n_words(len(weights))), np.uint64)
    metric, gram = Metric(np.empty(len(weights)), planes, np.zeros(3)), np.empty((n_terms, n_terms))
    set_metric(metric, weights, len(terms.bits) > 0)
    scratch = np.empty((MAX_PLANES, BLOCK), np.uint64), np.empty(64 * BLOCK), np.empty(n_terms)
    extend_gram(terms, np.arange(n_terms), 0, metric, *scratch, gram)
    return gram


def _whitener(correlations: np.ndarray) -> np.ndarray:
    """The inverse of the lower Cholesky factor."""
    if not len(correlations):
        return correlations
    return lapack.dtrtri(np.linalg.cholesky(correlations), lower=True)[0]


class Ranking:
    """A solution's terms by backward elimination, on the quadratic approximation of its loss.

    Attributes: `order` has the most needed term first, `places` is each term's position in it, and
    `costs` is, in that order, what leaving each out adds to twice the loss.
    """

    def __init__(
        self, problem: Problem, solution: np.ndarray, scores: np.ndarray, savings: np.ndarray
    ) -> None:
        n_terms, weights = len(savings), problem.response(scores).curvatures.mean(axis=0)
        covariance = _covariance(problem.terms, n_terms, weights)
        self._scales = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
        self._correlations = covariance / np.outer(self._scales, self._scales)
        np.fill_diagonal(self._correlations, 1 + _JITTER)
        slopes = solution[:, :-1] - solution[:, :-1].mean(axis=0) * (len(solution) > 1)
        self._effects = slopes * np.sqrt(covariance.diagonal())
        whitener = _whitener(self._correlations)
        self.order, self.costs = np.arange(n_terms), np.empty(n_terms)
        table = np.ascontiguousarray(np.vstack([whitener.T @ whitener, self._effects]))
        eliminate(table, np.where(problem.unpenalised, 0.0, savings), self.order, self.costs)
        self.places = self.order.argsort()

    def least_squares(self) -> np.ndarray:
        """Row k has the coefficients of the first k terms that best imitate the solution."""
        whitener = _whitener(self._correlations[np.ix_(self.order, self.order)])
        pulls = whitener @ (self._correlations @ self._effects[0])[self.order]
        nested = np.vstack([np.zeros(len(pulls)), (whitener * pulls[:, None]).cumsum(axis=0)])
        return nested[:, self.places] / self._scales


class Projection:
    """A path whose penalty is the price of a condition: each step keeps the terms that pay it."""

    def __init__(self, problem: Problem, solution: np.ndarray, lasso_penalty: float) -> None:
        scores, data = problem.scores(solution), problem.data
        self.problem = problem = problem.imitating(scores)
        self._ranking = ranking = Ranking(problem, solution, scores, problem.sizes.astype(float))
        self._n_free, self._penalty = int(problem.unpenalised.sum()), LIGHT * lasso_penalty
        self._gains = np.append(0, ranking.costs[self._n_free :].cumsum()) / 2
        self._sizes = np.append(0, problem.sizes[ranking.order[self._n_free :]].cumsum())
        self._fits: dict[int, Steps] = {}
        if data.outcome.family == GAUSSIAN:
            weights, means = problem.response().weights, np.empty(len(problem.sizes))
            products(problem.terms, np.arange(len(means)), weights, means)
            slopes = ranking.least_squares()
            self._nested = np.column_stack(
                [slopes, target_means(scores, weights)[0] - slopes @ means]
            )
        else:
            self._refits = problem.path()

    def largest_penalty(self) -> float:
        return float((self._gains[1:] / self._sizes[1:]).max(initial=0))

    def _fit(self, n_terms: int, tolerance: float) -> Steps:
        problem = self.problem
        if problem.data.outcome.family != GAUSSIAN:
            return refit(
                self._refits, problem, self._ranking.places < n_terms, self._penalty, tolerance
            )
        solution = self._nested[n_terms][None]
        scores = (
            problem.scores(solution)[:, problem.test] if len(problem.test) else np.empty((1, 0))
        )
        return solution[None], scores[None]

    def follow(self, penalties: np.ndarray, first: int, stop: int, tolerance: float) -> Steps:
        worth = self._gains - penalties[first:stop, None] * self._sizes
        counts = (self._n_free + worth.argmax(axis=1)).tolist()
        self._fits = {
            k: self._fits.get(k) or self._fit(k, tolerance) for k in dict.fromkeys(counts)
        }
        solutions, scores = zip(*(self._fits[k] for k in counts), strict=True)
        return np.concatenate(solutions), np.concatenate(scores)
