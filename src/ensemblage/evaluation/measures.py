"""Measures of performance, each with an interval from its influence function.

A measure that is not a mean is close to one: its estimate plus the mean of each record's influence
on it. `Scored.estimate` then gives the standard error, and so respects weights, groups and repeats.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

from ensemblage.core import losses
from ensemblage.core.losses import placements
from ensemblage.core.outcomes import Count, Fraction
from ensemblage.core.uncertainty import Estimate
from ensemblage.evaluation.scored import Scored

UNDEFINED = Estimate(np.nan, np.nan, np.nan, np.nan)
_NEWTON_STEPS, _HALVINGS, _TOLERANCE = 50, 40, 1e-9


def _on_scale(plain: Estimate, slope: float, move: Callable[[float], float]) -> Estimate:
    """`plain` with its interval taken on a scale that keeps it in range.

    The scale has `slope` at the estimate, and `move(step)` is the value a step away on it.
    """
    step = min((plain.high - plain.mean) * slope, 700)
    return Estimate(plain.mean, plain.se, move(-step), move(step))


def _positive(plain: Estimate) -> Estimate:
    if not plain.mean > 0:
        return plain
    return _on_scale(plain, 1 / plain.mean, lambda step: float(plain.mean * np.exp(step)))


def share(plain: Estimate) -> Estimate:
    """An estimate from 0 to 1, with its interval taken on the logit scale."""
    if not 1e-12 < plain.mean < 1 - 1e-12:  # at the edge, the influence says nothing of the error
        return UNDEFINED._replace(mean=plain.mean)
    slope = 1 / (plain.mean * (1 - plain.mean))
    return _on_scale(plain, slope, lambda step: float(expit(logit(plain.mean) + step)))


def mean_loss(scored: Scored, loss: losses.Loss) -> Estimate:
    """The mean of a loss, with the interval that the summary's standard error gives."""
    return scored.estimate(loss.values(scored.y, scored.prediction, scored.outcome.floor))


def root_mean_square(scored: Scored) -> Estimate:
    """The root mean squared error."""
    mean, se, low, high = _positive(mean_loss(scored, losses.SQUARED_ERROR))
    return Estimate(mean**0.5, se / (2 * mean**0.5 or 1), low**0.5, high**0.5)


def explained(scored: Scored, own: np.ndarray, null: np.ndarray) -> Estimate:
    """One minus the ratio of two mean losses, where `null` is that of the best constant."""
    baseline = scored.average(null)
    if not baseline > 0:
        return UNDEFINED
    ratio = scored.average(own) / baseline
    mean, se, low, high = _positive(scored.estimate(ratio + (own - ratio * null) / baseline))
    return Estimate(1 - mean, se, 1 - high, 1 - low)


def r_squared(scored: Scored, truth: np.ndarray) -> Estimate:
    """The share of the variance of `truth`, over all its columns, that the predictions explain."""
    truth, prediction = (a.reshape(len(truth), -1) for a in (truth, scored.prediction))
    if not np.ptp(truth, axis=0).any():
        return UNDEFINED
    centre = np.average(truth, axis=0, weights=scored.weights)
    return explained(scored, *(np.square(truth - p).sum(axis=1) for p in (prediction, centre)))


def deviance_explained(scored: Scored) -> Estimate:
    """The share of the Poisson deviance of a constant rate that the predictions remove."""
    constant = scored.exposure * scored.average(scored.y) / scored.average(scored.exposure)
    deviance, floor = losses.POISSON_DEVIANCE.values, scored.outcome.floor
    if not np.ptp(scored.y / scored.exposure):
        return UNDEFINED
    return explained(scored, *(deviance(scored.y, p, floor) for p in (scored.prediction, constant)))


def _linear_auc(scored: Scored) -> np.ndarray:
    """The AUC plus each record's influence: DeLong's placements, over the share of its class."""
    y, weights = scored.y, scored.weights
    placed = placements(y, scored.prediction, weights)
    area, rate = scored.average(placed), scored.average(y)
    return area + (placed - area) / np.where(y == 1, rate, 1 - rate)


def auc(events: list[Scored]) -> Estimate:
    """The mean AUC of binary views of the same records, over those that have both outcomes."""
    parts = [_linear_auc(own) for own in events if 0 < own.y.sum() < len(own.y)]
    return share(events[0].estimate(np.mean(parts, axis=0))) if parts else UNDEFINED


def _scores(scored: Scored) -> np.ndarray:
    """Predictions on the link scale, as rates, and clipped as in the loss."""
    outcome, prediction = scored.outcome, scored.prediction
    if isinstance(outcome, Fraction):
        prediction = prediction.clip(outcome.floor, 1 - outcome.floor)
    elif isinstance(outcome, Count):
        prediction = np.maximum(prediction, outcome.floor)
    return outcome.link(prediction / scored.exposure)


def _last_coefficient(scored: Scored, design: np.ndarray, offset: np.ndarray) -> Estimate:
    """From the outcome's generalised linear model on (records, k), with the sandwich's error."""
    outcome, y, weights = scored.outcome, scored.y, scored.weights / scored.weights.sum()
    is_fraction, is_count = isinstance(outcome, Fraction), isinstance(outcome, Count)
    offset = offset + np.log(scored.exposure)

    def objective(coefficients: np.ndarray) -> float:
        s = offset + design @ coefficients
        if is_fraction:
            return weights @ (np.maximum(s, 0) + np.log1p(np.exp(-np.abs(s))) - y * s)
        return weights @ (outcome.inverse_link(s) - y * s if is_count else (y - s) ** 2)

    coefficients = np.zeros(design.shape[1])
    reached = objective(coefficients)
    for n_steps in range(_NEWTON_STEPS):
        mean = outcome.inverse_link(offset + design @ coefficients)
        variance = mean * (1 - mean) if is_fraction else mean if is_count else 1.0
        curvature = design.T * (weights * variance) @ design
        if not np.linalg.cond(curvature) < 1e12:
            break
        influence = (design * (y - mean)[:, None]) @ np.linalg.inv(curvature)
        step = weights @ influence
        # Least squares is solved in one step, and in units that no tolerance would suit.
        if np.abs(step).max() < _TOLERANCE if is_fraction or is_count else n_steps == 1:
            return scored.estimate(coefficients[-1] + influence[:, -1])
        for _ in range(_HALVINGS):
            if (value := objective(coefficients + step)) <= reached + 1e-12 * abs(reached):
                break
            step /= 2
        coefficients, reached = coefficients + step, value
    return UNDEFINED  # the predictions separate the outcomes, so the coefficient is infinite


def calibration(scored: Scored) -> dict[str, Estimate]:
    """The slope of the outcome on the prediction, and the intercept with that slope held at 1."""
    scores, ones = _scores(scored), np.ones((len(scored.y), 1))
    slope = intercept = UNDEFINED
    if not any((scored.y == bound).all() for bound in scored.outcome.bounds):
        intercept = _last_coefficient(scored, ones, scores)
        centred = scores - scored.average(scores)
        spread = scored.average(centred**2) ** 0.5
        if spread > 1e-12 * np.abs(scores).max() and np.ptp(scored.y):
            start = scored.outcome.link(
                np.full(len(ones), scored.average(scored.y) / scored.average(scored.exposure))
            )
            found = _last_coefficient(scored, np.column_stack([ones, centred / spread]), start)
            slope = Estimate(*(value / spread for value in found))
    return {"calibration_slope": slope, "calibration_intercept": intercept}
