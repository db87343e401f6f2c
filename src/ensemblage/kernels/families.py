"""Residuals and curvatures of the losses that both engines minimise."""

from typing import NamedTuple

import numpy as np

from ensemblage.kernels.compiler import helper, inlined, kernel, vectorised
from ensemblage.kernels.simd import float_from_bits

GAUSSIAN, HUBER, POISSON, BINOMIAL, MULTINOMIAL = range(5)
_LEAST_CURVATURE = 1e-9


class Response(NamedTuple):
    """What is fitted, and the current fit. K is 1 but for several classes or targets."""

    family: int
    delta: float  # where Huber's loss turns linear
    n_fitted: int  # rows past these are only scored
    targets: np.ndarray  # (K, n)
    weights: np.ndarray  # (n,)
    scores: np.ndarray  # (K, n), on the link scale
    residuals: np.ndarray  # (K, n), minus the loss's weighted first derivative
    curvatures: np.ndarray  # (K, n), its weighted second derivative


@vectorised
def clip(value: float, low: float, high: float) -> float:
    """`value`, held between two bounds."""
    value = value if value > low else low
    return value if value < high else high


@inlined
def _exp(x: float) -> float:
    """exp to 13 digits, in arithmetic that vectorises where the C library's call does not."""
    x = clip(x, -300.0, 300.0)
    power = np.int32(x * 1.4426950408889634 + 1023.5)  # the nearest power of two, with its bias
    r = x - (power - 1023) * 0.6931471805599453
    series = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880 + r * (1 / 3628800))))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * series)))))
    return series * float_from_bits(np.int64(power) << 52)


@helper
def _softmax(scores: np.ndarray, n: int, shares: np.ndarray, spare: np.ndarray) -> None:
    """Write the class probabilities of the first `n` rows to `shares`."""
    for i in range(n):
        spare[i] = 0.0
    for k in range(len(scores)):
        for i in range(n):
            shares[k, i] = _exp(scores[k, i])
            spare[i] += shares[k, i]
    for k in range(len(scores)):
        for i in range(n):
            shares[k, i] /= spare[i]


@kernel
def differentiate(response: Response) -> None:
    """Bring the residuals and curvatures up to date with the scores."""
    family, delta, n, targets, weights, scores, residuals, curvatures = response
    if family == MULTINOMIAL:
        _softmax(scores, n, residuals, curvatures[0])
    for k in range(len(scores)):
        y, score, residual, curvature = targets[k], scores[k], residuals[k], curvatures[k]
        if family <= HUBER:
            for i in range(n):
                residual[i] = weights[i] * clip(y[i] - score[i], -delta, delta)
                curvature[i] = weights[i]
            continue
        if family != MULTINOMIAL:
            for i in range(n):
                odds = _exp(score[i])
                residual[i] = odds if family == POISSON else odds / (1 + odds)
        for i in range(n):
            mean = residual[i]
            variance = mean if family == POISSON else mean * (1 - mean)
            residual[i] = weights[i] * (y[i] - mean)
            curvature[i] = weights[i] * (variance + _LEAST_CURVATURE)
