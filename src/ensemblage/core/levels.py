"""A training column's typical value and its common levels, as every encoding counts them."""

import numpy as np

_FEW_LEVELS, _RARE = 20, 5


def sorted_known(values: np.ndarray) -> np.ndarray:
    """The values that are not missing, in order."""
    ordered = np.sort(values)
    return ordered[: ordered.searchsorted(np.nan)]


def median_of_sorted(known: np.ndarray) -> float:
    """The median of sorted values, or 0 if there are none."""
    n = len(known)
    return float(known[(n - 1) // 2] / 2 + known[n // 2] / 2) if n else 0.0


def common_levels(values: np.ndarray, n_levels: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Each level's count, and the levels that stand alone; the others are to be pooled.

    Of up to 20 levels all stand alone. Of more, the `most` commonest with five rows or more do.
    """
    counts = np.bincount(values[values == values].astype(np.intp), minlength=n_levels)
    common = np.flatnonzero(counts)
    if len(common) > _FEW_LEVELS:
        commonest = np.argsort(-counts, kind="stable")[:most]
        common = np.sort(commonest[counts[commonest] >= _RARE])
    return counts, common
