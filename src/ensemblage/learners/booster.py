"""The boosting loop, for the `boosting` learner and for RuleFit's rules."""

from typing import Any

import numpy as np

from ensemblage.core.outcomes import Outcome
from ensemblage.kernels.families import GAUSSIAN, HUBER, Response, differentiate
from ensemblage.kernels.growing import Sampling
from ensemblage.kernels.tree_layout import Growth
from ensemblage.learners.response import null_scores, start_response
from ensemblage.learners.trees import Grower

HUBER_QUANTILE = 0.9


def weighted_quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    """The least value that has this share of the weight at or below it."""
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def huber_delta(residuals: np.ndarray, weights: np.ndarray) -> float:
    """Where Huber's loss turns linear: a quantile of the absolute residuals that are not zero."""
    off = residuals != 0
    return (
        weighted_quantile(np.abs(residuals[off]), weights[off], HUBER_QUANTILE)
        if off.any()
        else 1.0
    )


def learning_rate(given: Any, usual: float, n_rows: float) -> float:
    """The rate given, or for "auto" the usual one, raised where there are many rows."""
    return usual * float(np.clip(n_rows / 5000, 1, 80)) ** 0.25 if given == "auto" else given


def max_step(outcome: Outcome) -> float:
    """The largest value of a node: unbounded in y's own units, and bounded on a log scale."""
    return np.inf if outcome.family == GAUSSIAN else 4.0


class Booster(Grower):
    """Newton boosting from the best constant, or from a share of the way to other scores.

    The first `len(y)` rows of `codes` are fitted. Any further ones are only scored.
    """

    def __init__(
        self,
        codes: np.ndarray,
        nominal: np.ndarray,
        outcome: Outcome,
        y: np.ndarray,
        weights: np.ndarray,
        sampling: Sampling,
        growth: Growth,
        max_leaves: np.ndarray,
        *,
        huber: bool = False,
        head_start: tuple[float, np.ndarray] | None = None,
    ) -> None:
        weights = weights / weights.mean()
        self.baseline = null_scores(outcome, y, weights)
        if huber:
            self.baseline[:] = weighted_quantile(y, weights, 0.5)
        share, scores = head_start or (0.0, self.baseline)
        start = self.baseline + share * (scores - self.baseline)
        family, targets = HUBER if huber else outcome.family, outcome.targets(y)
        response = start_response(family, targets, weights, start, length=len(codes))
        super().__init__(codes, nominal, response, sampling, growth, max_leaves)

    def grow(self, n_trees: int) -> None:
        """Go on until there are `n_trees` trees. Huber's bend follows the residuals."""
        while self.response.family == HUBER and self.n_trees < n_trees:
            self.response = self._rebent(self.response)
            super().grow(min(n_trees, self.n_trees + 20))
        super().grow(n_trees)

    @staticmethod
    def _rebent(response: Response) -> Response:
        residuals = (response.targets - response.scores)[0, : response.n_fitted]
        response = response._replace(delta=huber_delta(residuals, response.weights))
        differentiate(response)
        return response
