"""One selection problem: candidate terms with their penalties, on one set of training rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ensemblage.core.data import Data
from ensemblage.kernels.families import HUBER, Response
from ensemblage.kernels.terms import Terms
from ensemblage.learners.paths import NewtonPath, padded_response
from ensemblage.learners.response import target_means
from ensemblage.rulefit.bits import some_terms, term_values


@dataclass(frozen=True, eq=False)
class Problem:
    """The terms cover all of the data's rows. Those outside `train` have no weight."""

    data: Data
    train: np.ndarray
    test: np.ndarray
    terms: Terms
    factors: np.ndarray  # (2, terms): lasso and ridge; zeros for a term that is never penalised
    sizes: np.ndarray  # (terms,): conditions
    numbers: np.ndarray  # of the terms among all candidates
    delta: float  # where Huber's loss turns linear; infinite for any other loss
    teacher: np.ndarray | None = None  # (K, n): means to fit in place of the outcome

    def response(self, scores: np.ndarray | None = None) -> Response:
        """The response at `scores`, or else at the best constant."""
        outcome, weights = self.data.outcome, np.zeros(len(self.data))
        weights[self.train] = self.data.weights[self.train]
        targets = outcome.targets(self.data.y) if self.teacher is None else self.teacher
        family, delta = (
            (HUBER, self.delta)
            if np.isfinite(self.delta) and self.teacher is None
            else (outcome.family, np.inf)
        )
        start = outcome.link(target_means(targets, weights)) if scores is None else scores
        return padded_response(self.terms, family, targets, weights, start, delta)

    def path(self, slack: float = 0.0) -> NewtonPath:
        return NewtonPath(self.terms, self.response(), self.factors, self.test, slack)

    def scores(self, solution: np.ndarray) -> np.ndarray:
        """The scores, (K, padded rows), of a solution."""
        every_term = np.arange(len(self.numbers))
        return np.array(
            [term_values(self.terms, every_term, own[:-1], own[-1]) for own in solution]
        )

    def narrowed(self, solution: np.ndarray) -> tuple[Self, np.ndarray]:
        """The problem with only the terms that a solution uses, or that are unpenalised, and that solution."""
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
        return ~self.factors.any(axis=0)
