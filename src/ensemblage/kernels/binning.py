"""Numbers to one-byte bin codes."""

import numpy as np

from ensemblage.kernels.compiler import kernel

MISSING = 255


@kernel
def find_gaps(ordered: np.ndarray, max_bins: int, counts: np.ndarray, gaps: np.ndarray) -> int:
    """Choose the gaps between sorted values that part the bins, and return how many there are.

    `ordered` (n,) has no NaN, `counts` (n,) is scratch, and `gaps` (2, 255) receives the values
    below and above each gap. A very common value counts as one full bin and no more, so the
    other values share all the remaining bins.
    """
    n_distinct = 0
    for i in range(len(ordered)):
        if i == 0 or ordered[i] != ordered[i - 1]:
            counts[n_distinct] = 0
            n_distinct += 1
        counts[n_distinct - 1] += 1
    size = 0.0
    if n_distinct > max_bins:
        size = len(ordered) / max_bins
        for _ in range(12):
            capped = 0.0
            for value in range(n_distinct):
                capped += min(counts[value], size)
            size = capped / max_bins
    n_gaps, position, filled = 0, 0, 0.0
    for value in range(n_distinct - 1):
        position += counts[value]
        filled += min(counts[value], size)
        is_full = (
            filled >= (n_gaps + 1) * size or counts[value + 1] >= size or counts[value] >= size
        )
        if is_full and n_gaps < max_bins - 1:
            gaps[0, n_gaps], gaps[1, n_gaps] = ordered[position - 1], ordered[position]
            n_gaps += 1
    return n_gaps


@kernel
def assign_bins(
    values: np.ndarray,
    sources: np.ndarray,
    edges: np.ndarray,
    missing_bins: np.ndarray,
    codes: np.ndarray,
) -> None:
    """Fill `codes` (n, p) with the number of edges that lie below each value.

    Column j is `values[sources[j]]`, its edges `edges[j]` (256,) are padded with infinity, and its
    missing values get `missing_bins[j]`.
    """
    for start in range(0, len(codes), 512):
        for j in range(len(sources)):
            column, bounds = values[sources[j]], edges[j]
            for i in range(start, min(start + 512, len(codes))):
                value, code = column[i], np.uint64(0)
                for shift in range(7, -1, -1):
                    step = np.uint64(1 << shift)
                    code += step * np.uint64(bounds[code + step - np.uint64(1)] < value)
                codes[i, j] = code if value == value else missing_bins[j]
