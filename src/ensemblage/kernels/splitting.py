"""The choice of one node's split."""

import numpy as np

from ensemblage.kernels.binning import MISSING
from ensemblage.kernels.compiler import inlined
from ensemblage.kernels.histograms import (
    accumulate,
    association,
    explained,
    fill,
    last_bin,
    list_bins,
    normal_score,
    scan,
    sort_levels,
)
from ensemblage.kernels.random import below
from ensemblage.kernels.simd import expect_short_loops, float_from_bits
from ensemblage.kernels.tree_layout import (
    BATCH,
    COLUMN,
    COUNT,
    CUT,
    MISSING_LEFT,
    PARENT,
    RANDOM,
    SQUARES,
    START,
    STOP,
    SUMS,
    UNBIASED,
    WEIGHT,
    Growth,
    Scratch,
)

_TIE = 1 + 1e-9  # gains this close are a tie, which the earlier column wins whatever the rounding


@inlined
def _is_on_path(column: int, node: int, links: np.ndarray, spans: np.ndarray) -> bool:
    while node > 0:
        node = spans[node, PARENT]
        if links[node, COLUMN] == column:
            return True
    return False


@inlined
def _describe(
    bins: np.ndarray,
    position: int,
    missing_left: bool,
    is_nominal: bool,
    left_is_larger: bool,
    level_set: np.ndarray,
) -> int:
    """A cut's code, or -1 after filling `level_set`. Bins that are absent join the larger side."""
    if is_nominal:
        for word in range(4):
            level_set[word] = ~np.uint64(0) if left_is_larger else np.uint64(0)
        for i in range(len(bins)):
            if (i <= position) != left_is_larger:
                level_set[bins[i] >> 6] ^= np.uint64(1) << np.uint64(bins[i] & 63)
        return -1
    if bins[position + 1] == MISSING:
        return MISSING - 1
    if bins[len(bins) - 1] != MISSING:
        missing_left = left_is_larger
    midway = (np.int64(bins[position]) + np.int64(bins[position + 1]) - 1) >> 1
    return midway + MISSING_LEFT * missing_left  # type: ignore[return-value]


@inlined
def choose_split(
    codes: np.ndarray,
    nominal: np.ndarray,
    node: int,
    n_targets: int,
    growth: Growth,
    scratch: Scratch,
    links: np.ndarray,
    level_set: np.ndarray,
) -> float:
    """Write a node's best split to its links, and return the gain, or 0 if there is none."""
    expect_short_loops()
    total, sides, seed = scratch.totals[node], scratch.sides[node], scratch.seeds[node]
    rows = scratch.rows[0, scratch.spans[node, START] : scratch.spans[node, STOP]]
    columns, swaps, n_tried = scratch.columns[0], scratch.columns[1], growth.columns_tried
    n_swaps = n_tried if n_tried < len(columns) else 0
    for i in range(n_swaps):
        j = swaps[i] = np.uint32(i + below(seed, 2 + i, len(columns) - i))
        columns[i], columns[j] = columns[j], columns[i]

    unsplit = explained(total, n_targets, growth.ridge)
    noise = (total[SQUARES] - unsplit) / total[COUNT]
    best_merit, best_gain, best_column, best_size, best_position = 0.0, 0.0, np.int64(-1), 0, 0
    best_missing_left, current = False, 0
    for tried in range(n_tried):
        slot, column = tried % BATCH, np.int64(columns[tried])
        if slot == 0:
            batch = columns[tried : min(tried + BATCH, n_tried)]
            fill(codes, rows, batch, scratch)
        histogram, sums, is_nominal = (
            scratch.histograms[slot],
            scratch.sums[current],
            nominal[column],
        )
        size = list_bins(scratch.occupied[256 * slot :], scratch.bins[current])
        bins, statistic, freedom = scratch.bins[current, :size], 0.0, 0
        if growth.split == UNBIASED:
            statistic, freedom = association(
                histogram, bins, is_nominal, total, n_targets, growth.min_level, scratch.group
            )
        if is_nominal and size > 2:
            sort_levels(histogram, bins, total, n_targets, scratch.keys)
        accumulate(histogram, bins, n_targets, sums)
        if size < 2:
            continue

        first, stop = 0, size - 1
        if growth.split == RANDOM:
            first = int(below(seed, 2 + n_tried + tried, size - 1))
            stop = first + 1
        found, missing_left = 0, False
        for side in range(1 + (size > 2 and not is_nominal and bins[size - 1] == MISSING)):
            last = min(stop, size - 1 - side)  # missing values are the last bin, and may go left
            cut = scan(sums, size, side == 1, first, last, n_targets, growth, scratch.further)
            found, missing_left = max(found, cut), side == 1 and cut > found
        gain = float_from_bits(found & ~0xFFFF) - unsplit
        if is_nominal and growth.split != UNBIASED:
            gain -= growth.level_penalty * (size - 2) * noise
        is_repeat = growth.repeat_bonus != 1 and _is_on_path(column, node, links, scratch.spans)
        bonus = growth.repeat_bonus if is_repeat else 1.0
        merit = gain * bonus
        if growth.split == UNBIASED:
            is_significant = freedom > 0 and normal_score(statistic, freedom) > growth.critical_z
            merit = normal_score(statistic * bonus, freedom) if is_significant else 0.0
        if (merit > best_merit * _TIE) & (gain > 1e-10 * total[SQUARES]) & (found > 0):
            best_merit, best_gain, best_column, best_size = merit, gain * bonus, column, size
            best_position, best_missing_left = 255 - (found & 255), missing_left
            current = 1 - current

    # Undoing the draw makes a node's columns depend on its seed alone, so that a deep tree,
    # cut back, is the very tree that stricter limits would have grown.
    for i in range(n_swaps - 1, -1, -1):
        columns[i], columns[swaps[i]] = columns[swaps[i]], columns[i]
    if best_column < 0:
        return 0.0

    sums = scratch.sums[1 - current]
    for c in range(SUMS + n_targets):
        sides[0, c] = sums[c, best_position] + last_bin(sums, c, best_size, best_missing_left)
        sides[1, c] = sums[c, best_size - 1] - sides[0, c]
    links[node, COLUMN] = best_column
    links[node, CUT] = _describe(
        scratch.bins[1 - current, :best_size],
        best_position,
        best_missing_left,
        nominal[best_column],
        sides[0, WEIGHT] >= sides[1, WEIGHT],
        level_set,
    )
    return best_gain
