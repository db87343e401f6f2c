"""Coordinate descent on a penalised quadratic: the inner loop of every path."""

import numpy as np

from ensemblage.kernels.compiler import inlined, kernel, vectorised

# Rows of a problem's table, which has a column for each term of the working set.
COEFFICIENT, SLOPE, LASSO, RIDGE, GUESS = range(5)
_MAX_SWEEPS, _PLAIN_SWEEPS = 100_000, 30
_PRIME = 1_000_003  # larger than any size, so that its powers step through every term


@inlined
def best_value(table: np.ndarray, j: int, curvature: float, penalty: float) -> float:
    """The coefficient that is best for term j while the others stay."""
    pull = table[SLOPE, j] + curvature * table[COEFFICIENT, j]
    excess = abs(pull) - penalty * table[LASSO, j]
    if excess <= 0 or curvature == 0:
        return 0.0
    return np.copysign(excess, pull) / (curvature + penalty * table[RIDGE, j])


@inlined
def gain(table: np.ndarray, j: int, curvature: float, penalty: float, step: float) -> float:
    """By how much a step to term j's best value lowers twice the objective, at least."""
    return (curvature + penalty * table[RIDGE, j]) * step * step


@vectorised
def _move(table: np.ndarray, j: int, value: float, row: np.ndarray, size: int) -> None:
    step, slopes = value - table[COEFFICIENT, j], table[SLOPE]
    table[COEFFICIENT, j] = value
    for i in range(size):
        slopes[i] -= step * row[i]


@inlined
def extrapolate(now: float, before: float, reach: float) -> float:
    """Continue a coefficient's line, which is exact for least squares between two knots."""
    guess = now + reach * (now - before)
    return guess if guess * now > 0 else 0.0


@inlined
def reach_at(penalties: np.ndarray, step: int) -> float:
    """How far `penalties[step]` lies past the last penalty, in units of the last interval."""
    if step < 2:
        return 0.0
    last = penalties[step - 2] - penalties[step - 1]
    return min(1.0, (penalties[step - 1] - penalties[step]) / last) if last > 0 else 0.0


@kernel
def descend(
    gram: np.ndarray, table: np.ndarray, size: int, penalty: float, tolerance: float
) -> None:
    """Minimise over the first `size` terms, from GUESS, keeping SLOPE (minus the gradient) true.

    Stops when no coordinate lowers twice the objective by more than `tolerance`.
    """
    stride = 1
    for sweep in range(_MAX_SWEEPS):
        if sweep > _PLAIN_SWEEPS:  # a fixed order crawls where all terms are alike
            stride = stride * _PRIME % size
        largest, j = 0.0, -stride
        for _ in range(size):
            j += stride - size * (j + stride >= size)
            value = best_value(table, j, gram[j, j], penalty) if sweep else table[GUESS, j]
            step = value - table[COEFFICIENT, j]
            if step != 0:
                largest = max(largest, gain(table, j, gram[j, j], penalty, step))
                _move(table, j, value, gram[j], size)
        if sweep and largest <= tolerance:
            return


@kernel
def quadratic_path(
    gram: np.ndarray,
    table: np.ndarray,
    penalties: np.ndarray,
    first: int,
    stop: int,
    tolerance: float,
    path: np.ndarray,
) -> None:
    """Fill `path[first:stop]` for least squares with the whole Gram matrix at hand."""
    for step in range(first, stop):
        reach = reach_at(penalties, step)
        for j in range(len(gram)):
            before = path[step - 2, j] if reach > 0 else 0.0
            table[GUESS, j] = extrapolate(table[COEFFICIENT, j], before, reach)
        descend(gram, table, len(gram), penalties[step], tolerance)
        for j in range(len(gram)):
            path[step, j] = table[COEFFICIENT, j]
