"""An outcome as the engines take it."""

import numpy as np

from ensemblage.core.checks import check_choice
from ensemblage.core.estimator import Regressor, parameters
from ensemblage.core.outcomes import Count, Fraction, Outcome
from ensemblage.kernels.families import Response, differentiate
from ensemblage.kernels.tree_layout import aligned_zeros


def target_means(targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of each target, (K, 1)."""
    first = targets[:, weights.argmax(), None]  # taken off and put back, so a constant is exact
    return first + ((targets - first) @ weights / weights.sum())[:, None]


def null_scores(outcome: Outcome, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The best constant on the link scale, (K, 1)."""
    return outcome.link(target_means(outcome.targets(y), weights))


def dispersion(outcome: Outcome, y: np.ndarray, weights: np.ndarray) -> float:
    """How many times their family's variance counts or fractions have; 1 for other outcomes.

    It is the unit of their curvature: rates by the day have 1/365 of that of rates by the year.
    """
    if not isinstance(outcome, Count | Fraction):
        return 1.0
    mean = float(np.average(y, weights=weights))
    expected = mean if isinstance(outcome, Count) else mean * (1 - mean)
    variance = float(np.average(np.square(y - mean), weights=weights))
    return variance / expected if variance and expected else 1.0


def start_response(
    family: int,
    targets: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
    *,
    delta: float = np.inf,
    length: int | None = None,
) -> Response:
    """The response at constant `scores`. It is fitted on as many rows as there are `weights`.

    Further rows, up to `length`, are only scored.
    """
    n_fitted = len(weights)
    arrays = aligned_zeros(4, len(targets), n_fitted if length is None else length)
    arrays[0, :, : targets.shape[1]], arrays[1] = targets, scores
    response = Response(family, float(delta), n_fitted, arrays[0], np.array(weights), *arrays[1:])
    differentiate(response)
    return response


@parameters
class FamilyRegressor(Regressor):
    """A regressor whose `loss` chooses its family and link."""

    loss: str = "squared_error"

    def _own_outcome(self) -> Outcome:
        check_choice("loss", self.loss, ("squared_error", "poisson", "log_loss"))
        return super()._own_outcome()
