"""Backward elimination on a quadratic loss."""

import numpy as np

from ensemblage.kernels.compiler import kernel, vectorised


@vectorised
def _subtract(target: np.ndarray, amount: float, source: np.ndarray, size: int) -> None:
    for i in range(size):
        target[i] -= amount * source[i]


@kernel
def eliminate(table: np.ndarray, savings: np.ndarray, order: np.ndarray, costs: np.ndarray) -> None:
    """Drop terms one by one, each time the one that costs least for what it saves.

    `table` (m + K, m), which is spoiled, is the inverse Gram matrix above K rows of coefficients.
    Dropping term j and refitting the rest costs its squared coefficients over entry (j, j).
    `order` (m,) starts as 0, 1, ... and ends with the last term dropped first, as does `costs`.
    A term that saves nothing stays to the end.
    """
    n_terms = len(order)
    for last in range(n_terms - 1, -1, -1):
        weakest, least = last, np.inf
        for j in range(last + 1):
            cost = 0.0
            for k in range(n_terms, len(table)):
                cost += table[k, j] * table[k, j] / max(table[j, j], 1e-12)
            if cost < least * savings[order[j]]:
                weakest, least = j, cost / savings[order[j]]
        order[weakest], order[last] = order[last], order[weakest]
        costs[last] = least * savings[order[last]] if least < np.inf else np.inf
        for j in range(last + 1):
            table[weakest, j], table[last, j] = table[last, j], table[weakest, j]
        for place in range(last + 1 + len(table) - n_terms):
            row = table[place if place <= last else place - last - 1 + n_terms]
            row[weakest], row[last] = row[last], row[weakest]
        for place in range(last + len(table) - n_terms):
            row = table[place if place < last else place - last + n_terms]
            _subtract(row, row[last] / max(table[last, last], 1e-12), table[last], last)
