"""One selection problem: candidate terms with their penalties, on one set of training rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ensemblage.core.data import Data
from ensemblage.kernels.families import HUBER, Response
from ensemblage.kernels.terms import Terms
from ensemblage.learners.paths import NewtonPath, padded_response
from ensemblage.learners.response import null_scores
from ensemblage.rulefit.bits import some_terms


@dataclass(frozen=True, eq=False)
class Problem:
    """The terms cover all of the data's rows. Those outside `train` have no weight."""

    data: Data
    train: np.ndarray
    test: np.ndarray
    terms: Terms
    factors: np.ndarray  # (2, terms): lasso and ridge; zeros for a term that is never penalised
    numbers: np.ndarray  # of the terms among all candidates
    delta: float  # where Huber's loss turns linear; infinite for any other loss

    def response(self) -> Response:
        """The response at the best constant."""
        outcome, y, weights = self.data.outcome, self.data.y, np.zeros(len(self.data))
        weights[self.train] = self.data.weights[self.train]
        family = HUBER if np.isfinite(self.delta) else outcome.family
        start = null_scores(outcome, y, weights)
        return padded_response(self.terms, family, outcome.targets(y), weights, start, self.delta)

    def path(self, slack: float = 0.0) -> NewtonPath:
        return NewtonPath(self.terms, self.response(), self.factors, self.test, slack)

    def restricted(self, chosen: np.ndarray) -> Self:
        """The problem with only the terms at these sorted positions."""
        terms, factors = some_terms(self.terms, chosen), self.factors[:, chosen]
        return replace(self, terms=terms, factors=factors, numbers=self.numbers[chosen])

    @property
    def unpenalised(self) -> np.ndarray:
        return ~self.factors.any(axis=0)
