"""Weights for a mixture of predictions, (records, entries, ...), under each criterion."""

from collections.abc import Callable

import numpy as np
from scipy import optimize
from scipy.special import expit

from ensemblage.core.losses import Loss, placements

Objective = Callable[[np.ndarray], float]


def mix(predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted sum over entries."""
    return np.einsum("ij...,j->i...", predictions, weights)


def _flat(predictions: np.ndarray) -> np.ndarray:
    """One row for each predicted number, and one column for each entry."""
    return np.moveaxis(predictions, 1, -1).reshape(-1, predictions.shape[1])


def _nonnegative(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(matrix, axis=0)
    lengths[lengths == 0] = 1
    return optimize.nnls(matrix / lengths, target, maxiter=100 * matrix.shape[1])[0] / lengths


def nonnegative_least_squares(
    predictions: np.ndarray, target: np.ndarray, w: np.ndarray
) -> np.ndarray:
    """Non-negative weights, not yet scaled. `w` weighs each predicted number."""
    roots = np.sqrt(w).ravel()
    return _nonnegative(_flat(predictions) * roots[:, None], target.ravel() * roots)


def _closest_mixture(predictions: np.ndarray, target: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Least squares with weights that sum to 1.

    Their errors are E @ a, for E the entries' errors. Minimising |E @ b|² + (sum(b) - 1)² over
    b >= 0 gives a positive multiple of the best a, so plain NNLS solves it exactly.
    """
    errors = (_flat(predictions) - target.reshape(-1, 1)) * np.sqrt(w).reshape(-1, 1)
    lengths = np.linalg.norm(errors, axis=0)
    if not lengths.all():
        return np.eye(len(lengths))[lengths.argmin()]
    system = np.vstack([errors / lengths.min(), np.ones(len(lengths))])
    solution = _nonnegative(system, np.append(np.zeros(len(errors)), 1))
    return solution / solution.sum()


def _newton(
    risk: Objective, propose: Callable[[np.ndarray], np.ndarray], start: np.ndarray
) -> np.ndarray:
    """Move towards each proposal, halving the step until the risk falls."""
    weights, lowest = start, risk(start)
    for _ in range(200):
        step = propose(weights) - weights
        for share in 0.5 ** np.arange(30):
            if (value := risk(weights + share * step)) <= lowest + 1e-15 * abs(lowest):
                break
        else:
            break
        weights, lowest = weights + share * step, value
        if share * np.abs(step).max() < 1e-10:
            break
    return weights


def _tidied(weights: np.ndarray, risk: Objective) -> np.ndarray:
    """Exact zeros for the weights that rounding left, or a single entry if none is better."""
    weights = np.where(weights > 1e-9, weights, 0)
    return min([*np.eye(len(weights)), weights / weights.sum()], key=risk)


def _by_transfers(risk: Objective, start: np.ndarray) -> np.ndarray:
    """Move weight between pairs of entries, in ever smaller steps, while the risk falls.

    It needs no derivative, so it suits the AUC and other criteria that move in jumps.
    """
    weights, lowest, units = start, risk(start), np.eye(len(start))
    for step in 0.5 ** np.arange(1, 11):
        for _ in range(10):
            before = lowest
            for taker in range(len(weights)):
                for giver in np.flatnonzero(weights):
                    moved = weights + min(step, weights[giver]) * (units[taker] - units[giver])
                    if giver != taker and (value := risk(moved)) < lowest:
                        weights, lowest = moved, value
            if lowest == before:
                break
    return weights


def convex(
    predictions: np.ndarray, y: np.ndarray, w: np.ndarray, loss: Loss, floor: float
) -> np.ndarray:
    """The non-negative weights of sum 1 whose mixture has the lowest loss."""
    n_entries, derivatives = predictions.shape[1], loss.derivatives
    even, w = np.full(n_entries, 1 / n_entries), w / w.sum()

    def risk(weights: np.ndarray) -> float:
        return float(w @ loss.values(y, mix(predictions, weights), floor))

    if derivatives is None:
        start = _tidied(even, risk)
        scale = abs(risk(start)) or 1
        found = optimize.minimize(
            lambda weights: risk(weights) / scale,
            start,
            method="SLSQP",
            bounds=[(0, 1)] * n_entries,
            constraints=optimize.LinearConstraint(np.ones(n_entries), 1, 1),
            options={"ftol": 1e-12, "maxiter": 200},
        ).x
        return _tidied(_by_transfers(risk, _tidied(found, risk)), risk)

    def propose(weights: np.ndarray) -> np.ndarray:
        mixed = mix(predictions, weights)
        first, second = derivatives(y, mixed, floor)
        target = mixed - np.divide(first, second, out=np.zeros_like(first), where=second > 0)
        return _closest_mixture(predictions, target, (second.T * w).T)

    return _tidied(_newton(risk, propose, even), risk)


def nonnegative_logistic(logits: np.ndarray, y: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Logistic regression on `logits` with non-negative coefficients and no intercept."""

    def risk(weights: np.ndarray) -> float:
        scores = logits @ weights
        return float(w @ (np.logaddexp(0, scores) - y * scores))

    def propose(weights: np.ndarray) -> np.ndarray:
        scores = logits @ weights
        p = expit(scores).clip(1e-10, 1 - 1e-10)
        return nonnegative_least_squares(logits, scores + (y - p) / (p * (1 - p)), w * p * (1 - p))

    return _newton(risk, propose, np.zeros(logits.shape[1]))


def highest_auc(
    predictions: np.ndarray, y: np.ndarray, w: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Weights of sum 1 that locally maximise the weighted AUC, from `start` or the best entry."""

    def risk(weights: np.ndarray) -> float:
        return -float(w @ placements(y, predictions @ weights, w))

    return _tidied(_by_transfers(risk, _tidied(start, risk)), risk)
