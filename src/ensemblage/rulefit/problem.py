"""One selection problem: candidate terms with their penalties, on one set of training rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ensemblage.core.data import Data
from ensemblage.kernels.families import GAUSSIAN, HUBER, POISSON, Response
from ensemblage.kernels.terms import Terms
from ensemblage.learners.booster import weighted_quantile
from ensemblage.learners.paths import NewtonPath, padded_response
from ensemblage.learners.response import target_means
from ensemblage.rulefit.bits import some_terms, term_values


def score_unit(data: Data) -> float:
    """The outcome's standard deviation if scores are in its units, and otherwise 1."""
    if data.outcome.family != GAUSSIAN:
        return 1.0
    return float(np.sqrt(np.cov(data.y, aweights=data.weights, ddof=0))) or 1.0


@dataclass(frozen=True, eq=False)
class Problem:
    """The terms cover all of the data's rows. Those outside `train` have no weight."""

    data: Data
    train: np.ndarray
    test: np.ndarray
    terms: Terms
    factors: np.ndarray  # (2, terms): lasso and ridge; zeros for a term that is never penalised
    sizes: np.ndarray  # (terms,): conditions
    numbers: np.ndarray  # of the terms among the candidates of all folds
    delta: float  # where Huber's loss turns linear; infinite for any other loss
    teacher: np.ndarray | None = None  # (K, n): means to fit in place of the outcome

    def response(self, scores: np.ndarray | None = None) -> Response:
        """The response at `scores`, or else at the best constant."""
        outcome, weights = self.data.outcome, np.zeros(len(self.data))
        weights[self.train] = self.data.weights[self.train]
        targets = outcome.targets(self.data.y) if self.teacher is None else self.teacher
        is_huber = np.isfinite(self.delta) and self.teacher is None
        if scores is None and is_huber:
            scores = np.array([[weighted_quantile(self.data.y, weights, 0.5)]])
        elif scores is None:
            scores = outcome.link(target_means(targets, weights))
        family, delta = (HUBER, self.delta) if is_huber else (outcome.family, np.inf)
        return padded_response(self.terms, family, targets, weights, scores, delta)

    def path(self, slack: float = 0.0) -> NewtonPath:
        return NewtonPath(self.terms, self.response(), self.factors, self.test, slack)

    def scores(self, solution: np.ndarray) -> np.ndarray:
        """The scores, (K, padded rows), of a solution."""
        every_term = np.arange(len(self.numbers))
        return np.array(
            [term_values(self.terms, every_term, own[:-1], own[-1]) for own in solution]
        )

    def imitating(self, scores: np.ndarray) -> Self:
        """The problem of fitting the means of these scores, in place of the outcome."""
        return replace(self, teacher=self.data.outcome.inverse_link(scores[:, : len(self.data)]))

    def divergence(self, one: np.ndarray, other: np.ndarray) -> float:
        """How far apart two sets of scores are, in the units of the outcome's default loss.

        This is the mean of the loss that each would add if the other were the truth.
        """
        outcome, n_rows = self.data.outcome, len(self.data)
        one, other = one[:, :n_rows], other[:, :n_rows]
        by_row = ((outcome.inverse_link(one) - outcome.inverse_link(other)) * (one - other)).sum(0)
        deviance = float(np.average(by_row, weights=self.data.weights))
        return deviance if outcome.family in (GAUSSIAN, POISSON) else deviance / 2

    def narrowed(self, solution: np.ndarray) -> tuple[Self, np.ndarray]:
        """The problem and the solution with only the terms that are used or unpenalised."""
        used = np.flatnonzero(solution[:, :-1].any(axis=0) | self.unpenalised)
        narrow = replace(
            self,
            terms=some_terms(self.terms, used),
            factors=self.factors[:, used],
            sizes=self.sizes[used],
            numbers=self.numbers[used],
        )
        return narrow, solution[:, np.append(used, -1)]

    @property
    def unpenalised(self) -> np.ndarray:
        return self.factors.sum(axis=0) == 0
