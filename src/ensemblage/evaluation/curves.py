"""What the calibration, ROC and net-benefit plots draw, for a binary outcome."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ensemblage.core.scheme import distinct
from ensemblage.evaluation.scored import Scored

_MOST_BINS, _ROWS_IN_BIN = 10, 20
_Z = float(ndtri(0.975))


def _share(part: Scored) -> tuple[float, float, float]:
    """The share of events, with Wilson's interval on the effective number of rows."""
    share, se, *_ = part.estimate(part.y)
    units = part.rows if part.scheme.groups is None else part.scheme.groups[part.rows]
    totals = np.bincount(units, part.weights)
    # Without variation to go by, each group counts as one observation.
    n = share * (1 - share) / se**2 if se > 1e-12 else totals.sum() ** 2 / (totals @ totals)
    centre = (share + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    margin = _Z * np.sqrt(max(share * (1 - share), 0) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return share, centre - margin, centre + margin


def calibration_bins(scored: Scored) -> pd.DataFrame:
    """Up to ten bins of equal weight, which keep tied predictions together."""
    n_bins = int(np.clip(len(distinct(scored.rows)) // _ROWS_IN_BIN, 3, _MOST_BINS))
    parts = scored.in_bins(scored.prediction, n_bins).values()
    return pd.DataFrame(
        [(part.average(part.prediction), *_share(part)) for part in parts],
        columns=["predicted", "observed", "low", "high"],
    )


def _flagged(scored: Scored) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct prediction, and the shares of all weight that are events, and are not, at or
    above it. Both end with a 0, for any higher threshold."""
    cuts, ranks = np.unique(scored.prediction, return_inverse=True)
    shares = scored.weights / scored.weights.sum()
    events, others = (
        np.append(np.bincount(ranks, shares * y)[::-1].cumsum()[::-1], 0)
        for y in (scored.y, 1 - scored.y)
    )
    return cuts, events, others


def roc_curve(scored: Scored) -> tuple[np.ndarray, np.ndarray]:
    """The false and true positive rates, from (0, 0) to (1, 1)."""
    _, events, others = _flagged(scored)
    return others[::-1] / others[0], events[::-1] / events[0]


def net_benefit(scored: Scored, thresholds: np.ndarray) -> np.ndarray:
    """True positives minus false ones at the threshold's odds, a row (Vickers and Elkin)."""
    cuts, events, others = _flagged(scored)
    first = cuts.searchsorted(thresholds)
    return events[first] - others[first] * thresholds / (1 - thresholds)
