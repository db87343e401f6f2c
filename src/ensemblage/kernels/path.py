"""The path solver: proximal Newton steps on a working set, warm-started down the penalties.

It minimises  sum of w * loss  +  penalty * sum of (lasso_j * |b_j| + ridge_j * b_j**2 / 2),
with a free intercept, one class at a time. The Gram matrix may be stale; the gradients never are.
"""

from typing import NamedTuple

import numpy as np

from ensemblage.kernels.compiler import helper, inlined, kernel, vectorised
from ensemblage.kernels.descent import (
    COEFFICIENT,
    GUESS,
    LASSO,
    RIDGE,
    SLOPE,
    best_value,
    descend,
    extrapolate,
    gain,
    reach_at,
)
from ensemblage.kernels.families import HUBER, Response, differentiate
from ensemblage.kernels.gram import TOTAL, Metric, extend_gram, set_metric, total_of
from ensemblage.kernels.terms import Terms, combine, products

BEFORE, MEAN, STEP = range(GUESS + 1, GUESS + 4)  # further rows of a table
N_ROWS = STEP + 1
SIZE, KNOWN, FRESH = range(3)  # counters: members; those in the Gram matrix; slopes up to date
_MAX_STEPS, _ROUGH_STEPS = 2000, 3


class State(NamedTuple):
    """The iterate. The first axis of most arrays is the class."""

    factors: np.ndarray  # (2, terms): lasso and ridge factors
    gradients: np.ndarray  # (K, terms): minus the gradient
    order: np.ndarray  # (K, terms) int64: the working set, then the other terms
    counters: np.ndarray  # (K, 3) int64
    intercepts: np.ndarray  # (K,)
    tables: np.ndarray  # (K, N_ROWS, room)
    grams: np.ndarray  # (K, room, room)
    metric_weights: np.ndarray
    metric_planes: np.ndarray
    metric_summaries: np.ndarray
    shift: np.ndarray  # (n,): a step's change to the scores
    urgency: np.ndarray  # (terms,)
    kept: np.ndarray  # (terms,) int64
    masked: np.ndarray
    vector: np.ndarray


@helper
def _admit(state: State, k: int, penalty: float, slack: float) -> int:
    """Move the worst violators of optimality into the working set. Returns -1 if it lacks room.

    Rules come in near-copies, of which one will do, so only so many enter at a time.
    """
    order, table, size, urgency = (
        state.order[k],
        state.tables[k],
        state.counters[k, SIZE],
        state.urgency,
    )
    n_violators, worst = 0, 0.0
    for i in range(size, len(order)):
        bar = penalty * state.factors[0, order[i]]
        ratio = min(1e6, abs(state.gradients[k, order[i]]) / bar) if bar > 0 else 1e6
        if ratio > 1 + slack:
            slot = size + n_violators
            order[i], order[slot], urgency[slot] = order[slot], order[i], ratio
            n_violators += 1
            worst = max(worst, ratio if ratio < 1e6 else 0.0)
    low, high, quota = 1.0, worst, 24 + size // 4
    for _ in range(8 if n_violators > quota and worst > 0 else 0):
        middle, count = (low + high) / 2, 0
        for i in range(size, size + n_violators):
            count += urgency[i] > middle
        low, high = (middle, high) if count >= quota else (low, middle)
    grown = size
    for i in range(size, size + n_violators):
        if urgency[i] > low:
            if grown == table.shape[1]:
                return -1
            order[i], order[grown] = order[grown], order[i]
            table[COEFFICIENT, grown] = table[BEFORE, grown] = table[GUESS, grown] = 0.0
            table[LASSO, grown] = state.factors[0, order[grown]]
            table[RIDGE, grown] = state.factors[1, order[grown]]
            grown += 1
    state.counters[k, SIZE] = grown
    return grown - size


@helper
def _dismiss(state: State, k: int, penalty: float) -> None:
    """Drop members that are zero and not about to return, once there are enough to be worth it."""
    order, table, gram, kept = state.order[k], state.tables[k], state.grams[k], state.kept
    size, n_kept = state.counters[k, SIZE], 0
    for j in range(size):
        kept[n_kept] = j
        is_close = abs(state.gradients[k, order[j]]) >= penalty * table[LASSO, j]
        n_kept += is_close or table[COEFFICIENT, j] != 0
    if size - n_kept < 16 + size // 5:
        return
    for a in range(n_kept):
        order[a], order[kept[a]] = order[kept[a]], order[a]
        for row in range(len(table)):
            table[row, a] = table[row, kept[a]]
        for b in range(n_kept):
            gram[a, b] = gram[kept[a], kept[b]]
    state.counters[k, SIZE] = n_kept
    state.counters[k, KNOWN] = n_kept if state.counters[k, KNOWN] == size else 0


@vectorised
def _product(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@vectorised
def _bend(weights: np.ndarray, shift: np.ndarray) -> float:
    total = 0.0
    for i in range(len(weights)):
        total += weights[i] * shift[i] * shift[i]
    return total


@inlined
def _take_step(response: Response, state: State, k: int) -> float:
    """Add the shift to the scores, halving it while it overshoots. Returns the share taken."""
    weights, shift, scores = state.metric_weights[k], state.shift, response.scores[k]
    residuals = response.residuals[k][: len(weights)]
    expected, slope = _bend(weights, shift), _product(residuals, shift)
    share, taken = 1.0, 0.0
    while True:
        for i in range(len(scores)):
            scores[i] += (share - taken) * shift[i]
        differentiate(response)
        bend = slope - _product(residuals, shift)
        if response.family > HUBER and not 0.75 * expected <= bend <= 1.3 * expected:
            state.counters[k, KNOWN] = 0  # the Gram matrix has gone stale
        if bend <= 1.7 * expected or share < 1e-6:
            return share
        share, taken = share / 2, share


@helper
def _improve(
    terms: Terms, response: Response, state: State, k: int, penalty: float, tolerance: float
) -> bool:
    """Take one Newton step for class k, unless its working set is already optimal."""
    counters, table, gram = state.counters[k], state.tables[k], state.grams[k]
    size = counters[SIZE]
    members = state.order[k][:size]
    metric = Metric(state.metric_weights[k], state.metric_planes[k], state.metric_summaries[k])
    residuals = response.residuals[k][: len(metric.weights)]
    if counters[KNOWN] == 0:
        set_metric(metric, response.curvatures[k], len(terms.bits) > 0)
    if counters[KNOWN] < size:
        known, means = counters[KNOWN], table[MEAN]
        extend_gram(terms, members, known, metric, state.masked, state.vector, means, gram)
        counters[KNOWN] = size
    if not counters[FRESH]:
        products(terms, members, residuals, state.gradients[k])
        counters[FRESH] = 1

    imbalance = total_of(residuals)
    offset = imbalance / metric.summary[TOTAL]
    worst = imbalance * offset
    for j in range(size):
        table[SLOPE, j] = state.gradients[k, members[j]] - table[MEAN, j] * imbalance
        table[STEP, j] = table[COEFFICIENT, j]
        gap = best_value(table, j, gram[j, j], penalty) - table[COEFFICIENT, j]
        worst = max(worst, gain(table, j, gram[j, j], penalty, gap))
    if worst <= 4 * tolerance:
        return False

    descend(gram, table, size, penalty, tolerance)
    for j in range(size):
        table[STEP, j] = table[COEFFICIENT, j] - table[STEP, j]
        offset -= table[MEAN, j] * table[STEP, j]
    for i in range(len(state.shift)):
        state.shift[i] = offset
    combine(terms, members, table[STEP], state.shift)
    share = _take_step(response, state, k)
    state.intercepts[k] += share * offset
    for j in range(size):
        table[COEFFICIENT, j] -= (1 - share) * table[STEP, j]
        table[GUESS, j] = table[COEFFICIENT, j]
    for other in range(len(state.counters)):
        state.counters[other, FRESH] = 0
    return True


@kernel
def follow_path(
    terms: Terms,
    response: Response,
    state: State,
    penalties: np.ndarray,
    first: int,
    stop: int,
    tolerance: float,
    slack: float,
    watched: np.ndarray,
    coefficients: np.ndarray,
    scores: np.ndarray,
) -> int:
    """Solve at `penalties[first:stop]`, and return the step reached: short if room ran out.

    On entry the gradients are those of the iterate. With `slack`, solutions are rough: a term may
    exceed its bound by that share, and what a few steps leave undone passes to the next penalty.
    Each step writes its solution, intercept last, to `coefficients`
    (steps, K, terms + 1), and the scores of the rows `watched` to `scores` (steps, K, watched).
    """
    n_classes, n_fitted = state.metric_weights.shape
    most = _ROUGH_STEPS if slack else _MAX_STEPS
    for step in range(first, stop):
        penalty, reach = penalties[step], reach_at(penalties, step)
        for k in range(n_classes):
            _dismiss(state, k, penalty)
            table = state.tables[k]
            for j in range(state.counters[k, SIZE]):
                table[GUESS, j] = extrapolate(table[COEFFICIENT, j], table[BEFORE, j], reach)
                table[BEFORE, j] = table[COEFFICIENT, j]
        for attempt in range(most):
            n_admitted = 0
            for k in range(n_classes):
                admitted = _admit(state, k, penalty, slack)
                if admitted < 0:
                    return step
                n_admitted += admitted
            if attempt and not n_admitted:
                break
            n_settled = 0
            for turn in range(most * n_classes):
                improved = _improve(terms, response, state, turn % n_classes, penalty, tolerance)
                n_settled = 0 if improved else n_settled + 1
                if n_settled == n_classes:
                    break
            for k in range(n_classes):
                others = state.order[k][state.counters[k, SIZE] :]
                products(terms, others, response.residuals[k][:n_fitted], state.gradients[k])
        for k in range(n_classes):
            solution = coefficients[step - first, k]
            solution[len(solution) - 1] = state.intercepts[k]
            for j in range(state.counters[k, SIZE]):
                solution[state.order[k, j]] = state.tables[k, COEFFICIENT, j]
            for i in range(len(watched)):
                scores[step - first, k, i] = response.scores[k, watched[i]]
    return stop
