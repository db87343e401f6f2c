"""Losses: one value for each row, given its outcome and its prediction."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Loss:
    """`values(y, prediction, floor)`, where `floor` is the least probability or rate believed.

    `derivatives` takes the same, and gives two derivatives in each predicted number.
    """

    name: str
    label: str
    values: Callable[[np.ndarray, np.ndarray, float], np.ndarray]
    derivatives: Callable[[np.ndarray, np.ndarray, float], Pair] | None = None


def like(y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """The outcome in the shape of its prediction: class codes become indicator columns."""
    return y if prediction.ndim == 1 else (y[:, None] == np.arange(prediction.shape[1])) * 1.0


def _squared(y: np.ndarray, prediction: np.ndarray, _floor: float) -> np.ndarray:
    squares = np.square(like(y, prediction) - prediction)
    return squares if squares.ndim == 1 else squares.sum(axis=1)


def _squared_derivatives(y: np.ndarray, prediction: np.ndarray, _floor: float) -> Pair:
    return 2 * (prediction - like(y, prediction)), np.full(prediction.shape, 2.0)


def _log(y: np.ndarray, prediction: np.ndarray, floor: float) -> np.ndarray:
    if prediction.ndim == 2:
        return -np.log(prediction[np.arange(len(y)), y.astype(np.intp)].clip(floor, 1 - floor))
    p = prediction.clip(floor, 1 - floor)
    return -y * np.log(p) - (1 - y) * np.log(1 - p)


def log_loss_derivatives(y: np.ndarray, prediction: np.ndarray, floor: float) -> Pair:
    """The first and second derivatives in each probability; zero where the floor holds it."""
    p, truth = prediction.clip(floor, 1 - floor), like(y, prediction)
    first, second = -truth / p, truth / p**2
    if prediction.ndim == 1:
        first, second = first + (1 - y) / (1 - p), second + (1 - y) / (1 - p) ** 2
    return first * (p == prediction), second * (p == prediction)


def _poisson(y: np.ndarray, prediction: np.ndarray, floor: float) -> np.ndarray:
    mean = np.maximum(prediction, floor)
    return 2 * (xlogy(y, y / mean) - y + mean)


def _poisson_derivatives(y: np.ndarray, prediction: np.ndarray, floor: float) -> Pair:
    mean = np.maximum(prediction, floor)
    return 2 * (1 - y / mean) * (mean == prediction), 2 / mean  # the expected curvature


def _misclassified(y: np.ndarray, prediction: np.ndarray, _floor: float) -> np.ndarray:
    return (y != (prediction > 0.5 if prediction.ndim == 1 else prediction.argmax(axis=1))) * 1.0


def placements(y: np.ndarray, score: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the share of the other class that it is rightly ranked against (DeLong).

    Ties count as a half. The weighted mean, over either class or both, is the AUC.
    """
    ranks = np.unique(score, return_inverse=True)[1]
    events, others = np.bincount(ranks, weights * y), np.bincount(ranks, weights * (1 - y))
    below = [(part.cumsum() - part / 2) / (part.sum() or 1) for part in (events, others)]
    return np.where(y == 1, below[1][ranks], 1 - below[0][ranks])


SQUARED_ERROR = Loss("squared_error", "mean squared error", _squared, _squared_derivatives)
ABSOLUTE_ERROR = Loss("absolute_error", "mean absolute error", lambda y, p, _: np.abs(y - p))
LOG_LOSS = Loss("log_loss", "log loss", _log, log_loss_derivatives)
BRIER = Loss("brier", "Brier score", _squared, _squared_derivatives)
POISSON_DEVIANCE = Loss("poisson", "Poisson deviance", _poisson, _poisson_derivatives)
MISCLASSIFICATION = Loss("misclassification", "misclassification rate", _misclassified)


@dataclass(frozen=True)
class _UserLoss:
    function: Callable[[np.ndarray, np.ndarray], np.ndarray]

    def __call__(self, y: np.ndarray, prediction: np.ndarray, _floor: float) -> np.ndarray:
        values = np.asarray(self.function(y.copy(), prediction.copy()), float)
        if values.shape != (len(y),) or np.isnan(values).any():
            raise ValueError(
                f"loss= must give one number for each row, but gave shape {values.shape} "
                f"for {len(y)} rows, or NaN. Leave the averaging out."
            )
        return values


def from_function(function: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Loss:
    """A user's function of `(y, prediction)` as a loss."""
    name = getattr(function, "__name__", "").strip("<>").replace("lambda", "") or "custom loss"
    return Loss(name, name, _UserLoss(function))
