"""Pairs of columns that matter together and hardly alone, which a greedy tree does not find."""

import numpy as np
from scipy.special import ndtri

from ensemblage.core.data import Data
from ensemblage.kernels.binning import MISSING

_SIGNIFICANCE = 0.01  # over all pairs
_MOST_ROWS, _MOST_COLUMNS, _MOST_PAIRS = 5_000, 200, 5


def _z(total: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """The size of sums of independent values, in standard errors."""
    return np.abs(total) / np.sqrt(np.where(squares > 0, squares, np.inf))


def crossovers(
    data: Data, rows: np.ndarray, codes: np.ndarray, nominal: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """The columns of each such pair, and the last bin of their lower halves: both (pairs, 2).

    Each column is cut in half. A pair counts if the product of its halves goes with the outcome
    beyond chance, and twice as closely as either half does. The exact pairs, whose columns have
    only two values each, come first, and the last result is their number.
    """
    columns = np.flatnonzero(~nominal)
    if not 2 <= len(columns) <= _MOST_COLUMNS:
        return np.empty((0, 2), np.int64), np.empty((0, 2), np.int64), 0
    rows = rows[:: -(-len(rows) // _MOST_ROWS)]
    own, weights = codes[rows][:, columns], data.weights[rows] / data.weights[rows].sum()
    below = np.array([np.bincount(column, weights, MISSING)[:MISSING].cumsum() for column in own.T])
    cuts = np.abs(below - below[:, -1:] / 2).round(9).argmin(axis=1)
    lower = own <= cuts
    halves = (lower - weights @ lower) * (lower.any(axis=0) & ~lower.all(axis=0))
    squares, together = halves**2, np.zeros((len(columns), len(columns)))
    for target in data.outcome.targets(data.y[rows]):
        residuals = weights * (target - weights @ target) * (np.ptp(target) > 0)
        alone = _z(residuals @ halves, residuals**2 @ squares)
        pairs = _z((halves.T * residuals) @ halves, (squares.T * residuals**2) @ squares)
        together = np.maximum(together, pairs * (pairs > 2 * np.maximum.outer(alone, alone)))
    n_pairs = len(columns) * (len(columns) - 1) / 2
    found = np.argwhere(np.triu(together, 1) > -ndtri(_SIGNIFICANCE / 2 / n_pairs))
    found = found[np.argsort(-together[tuple(found.T)], kind="stable")[:_MOST_PAIRS]]
    is_exact = (np.count_nonzero(np.diff(below, prepend=0), axis=1) == 2)[found].all(axis=1)
    found = found[np.argsort(~is_exact, kind="stable")]
    return columns[found], cuts[found], int(is_exact.sum())
