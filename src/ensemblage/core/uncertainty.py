"""Weighted means of held-out losses, with standard errors that respect groups."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ensemblage.core.scheme import FoldScheme


class Estimate(NamedTuple):
    """A mean, its standard error, and its 95% interval."""

    mean: float
    se: float
    low: float
    high: float


def weighted_mean(values: np.ndarray, rows: np.ndarray, scheme: FoldScheme) -> Estimate:
    """The mean of `values`, each of which belongs to one of `rows`.

    A row that is held out repeatedly is still one unit of evidence, as is a whole group: deviations
    are totalled within each of the G units, and the interval is Student's on G - 1 degrees.
    """
    weights = scheme.weights[rows]
    if not weights.any():
        return Estimate(np.nan, np.nan, np.nan, np.nan)
    mean = float(weights @ values / weights.sum())
    units = rows if scheme.groups is None else scheme.groups[rows]
    n_units = np.count_nonzero(np.bincount(units, weights))
    if n_units < 2:
        return Estimate(mean, np.nan, np.nan, np.nan)
    totals = np.bincount(units, weights * (values - mean)) / weights.sum()
    se = float(np.sqrt(n_units / (n_units - 1) * totals @ totals))
    margin = float(stdtrit(n_units - 1, 0.975)) * se
    return Estimate(mean, se, mean - margin, mean + margin)
