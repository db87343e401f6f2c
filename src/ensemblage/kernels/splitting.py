"""The choice of one node's split."""

import numpy as np

from ensemblage.kernels.binning import MISSING
from ensemblage.kernels.compiler import inlined
from ensemblage.kernels.histograms import (
    TIE,
    add_row,
    association,
    explained,
    fill,
    normal_score,
    pack,
    scan,
    sort_levels,
)
from ensemblage.kernels.random import below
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
    UNBIASED,
    WEIGHT,
    Growth,
    Scratch,
)


@inlined
def _is_on_path(column: int, node: int, links: np.ndarray, spans: np.ndarray) -> bool:
    while node > 0:
        node = spans[node, PARENT]
        if links[node, COLUMN] == column:
            return True
    return False


@inlined
def _best_cut(
    packed: np.ndarray,
    free_missing: bool,
    draw: int,
    total: np.ndarray,
    n_targets: int,
    growth: Growth,
    left: np.ndarray,
) -> tuple[float, int, bool]:
    """What the best cut of `packed` explains, its last left bin, and if the final bin goes left.

    With `free_missing` the final bin holds missing values, which may join either side.
    A `draw` of 0 or more is the only cut to try.
    """
    best, position, missing_left = -1.0, -1, False
    for side in range(1 + free_missing):
        for c in range(len(left)):
            left[c] = packed[len(packed) - 1, c] if side else 0.0
        stop = len(packed) - 1 - side
        stop = stop if draw < 0 else min(stop, draw + 1)
        score, last = scan(packed, draw, stop, left, total, n_targets, growth)
        if last >= 0 and score > best * TIE:
            best, position, missing_left = score, last, side == 1
    return best, position, missing_left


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
            fill(codes, rows, batch, scratch.statistics, scratch.histograms, scratch.occupied)
        bins = scratch.bins[current]
        size = pack(scratch.histograms[slot], scratch.occupied[slot], scratch.packed[current], bins)
        if size < 2:
            continue
        packed, is_nominal = scratch.packed[current, :size], nominal[column]
        has_missing, spare = bins[size - 1] == MISSING, scratch.running
        if is_nominal:
            sort_levels(packed, bins, total, n_targets, scratch.keys)
        draw = below(seed, 2 + n_tried + tried, size - 1) if growth.split == RANDOM else -1
        score, position, missing_left = _best_cut(
            packed, has_missing and not is_nominal, draw, total, n_targets, growth, spare
        )
        gain = score - unsplit
        if is_nominal and growth.split != UNBIASED:
            gain -= growth.level_penalty * (size - 2) * noise
        if position < 0 or gain <= 1e-12 * total[SQUARES]:
            continue
        is_repeat = growth.repeat_bonus != 1 and _is_on_path(column, node, links, scratch.spans)
        bonus = growth.repeat_bonus if is_repeat else 1.0
        merit = gain * bonus
        if growth.split == UNBIASED:
            statistic, freedom = association(
                packed, is_nominal, has_missing, total, n_targets, growth.min_level, spare
            )
            if freedom < 1 or normal_score(statistic, freedom) < growth.critical_z:
                continue
            merit = normal_score(statistic * bonus, freedom)
        if merit > best_merit * TIE:
            best_merit, best_gain, best_column, best_size = merit, gain * bonus, column, size
            best_position, best_missing_left, current = position, missing_left, 1 - current

    # Undoing the draw makes a node's columns depend on its seed alone, so that a deep tree,
    # cut back, is the very tree that stricter limits would have grown.
    for i in range(n_swaps - 1, -1, -1):
        columns[i], columns[swaps[i]] = columns[swaps[i]], columns[i]
    if best_column < 0:
        return 0.0

    for c in range(sides.shape[1]):
        sides[0, c] = sides[1, c] = 0.0
    for i in range(best_size):
        is_right = (i > best_position) & ~(best_missing_left & (i == best_size - 1))
        add_row(sides[np.uint64(is_right)], scratch.packed[1 - current, i])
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
