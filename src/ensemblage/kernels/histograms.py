"""A node's statistics by bin, and the best way to cut one column's bins in two."""

import numpy as np

from ensemblage.kernels.compiler import helper, inlined
from ensemblage.kernels.simd import add_four, lowest_bit, move_four, pack_word
from ensemblage.kernels.tree_layout import COUNT, SQUARES, SUMS, WEIGHT, Growth

# Gains this close are a tie, which the earlier candidate wins whatever the rounding.
TIE = 1 + 1e-11


@inlined
def add_row(target: np.ndarray, source: np.ndarray) -> None:
    """Add one row of statistics to another."""
    add_four(target, source, 0)
    for block in range(1, len(target) >> 2):
        add_four(target, source, block)


@inlined
def explained(total: np.ndarray, n_targets: int, ridge: float) -> float:
    """The sum of squares that these rows' own mean accounts for."""
    squares = 0.0
    for k in range(SUMS, SUMS + n_targets):
        squares += total[k] * total[k]
    return squares / (total[WEIGHT] + ridge)


@inlined
def fill(
    codes: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    statistics: np.ndarray,
    histograms: np.ndarray,
    occupied: np.ndarray,
) -> None:
    """Add `rows` to one histogram for each of `columns`."""
    for i in range(len(rows)):
        row = rows[i]
        for slot in range(len(columns)):
            code = codes[row, columns[slot]]
            add_row(histograms[slot, code], statistics[row])
            occupied[slot, code] = 1


@inlined
def pack(histogram: np.ndarray, occupied: np.ndarray, packed: np.ndarray, bins: np.ndarray) -> int:
    """Move the occupied bins to the front of `packed`, in order, and return their number."""
    n_bins = np.uint64(0)
    for word in range(4):
        mask = pack_word(occupied, word)
        while mask:
            code = np.uint8(64 * word + lowest_bit(mask))
            mask &= mask - np.uint64(1)
            move_four(packed[n_bins], histogram[code], 0)
            for block in range(1, packed.shape[1] >> 2):
                move_four(packed[n_bins], histogram[code], block)
            bins[n_bins] = code
            n_bins += np.uint64(1)
    for position in range(256):
        occupied[position] = 0
    return np.int64(n_bins)  # type: ignore[return-value]


@helper
def sort_levels(
    packed: np.ndarray, bins: np.ndarray, total: np.ndarray, n_targets: int, keys: np.ndarray
) -> None:
    """Order levels by their mean residual, for the target on which they differ most.

    For one target, the best set of levels is then a run from the start (Fisher, 1958).
    """
    target, widest = SUMS, -1.0
    for k in range(SUMS, SUMS + n_targets if n_targets > 1 else SUMS):
        spread = -total[k] * total[k] / total[WEIGHT]
        for i in range(len(packed)):
            spread += packed[i, k] * packed[i, k] / packed[i, WEIGHT]
        if spread > widest:
            target, widest = k, spread
    for i in range(len(packed)):
        key, code, j = packed[i, target] / packed[i, WEIGHT], bins[i], i
        while j > 0 and keys[j - 1] > key:
            keys[j], bins[j] = keys[j - 1], bins[j - 1]
            for c in range(packed.shape[1]):
                packed[j, c], packed[j - 1, c] = packed[j - 1, c], packed[j, c]
            j -= 1
        keys[j], bins[j] = key, code


@inlined
def scan(
    packed: np.ndarray,
    first: int,
    stop: int,
    left: np.ndarray,
    total: np.ndarray,
    n_targets: int,
    growth: Growth,
) -> tuple[float, int]:
    """The most that a cut after one of bins `first` to `stop - 1` explains, and that bin.

    `left` holds the statistics of whatever goes left besides, and is spoiled.
    """
    count, weight, residual = left[COUNT], left[WEIGHT], left[SUMS]
    all_count, all_weight, all_residual = total[COUNT], total[WEIGHT], total[SUMS]
    best, position = -1.0, -1
    for i in range(stop):
        count += packed[i, COUNT]
        weight += packed[i, WEIGHT]
        residual += packed[i, SUMS]
        on_left, on_right = residual * residual, (all_residual - residual) ** 2
        for k in range(SUMS + 1, SUMS + n_targets):
            left[k] += packed[i, k]
            on_left += left[k] * left[k]
            on_right += (total[k] - left[k]) ** 2
        near, far = weight + growth.ridge, all_weight - weight + growth.ridge
        allowed = (
            (i >= first)
            & (min(count, all_count - count) >= growth.min_leaf)
            & (min(weight, all_weight - weight) >= growth.min_leaf_weight)
        )
        score = (on_left * far + on_right * near) / (near * far) if allowed else -1.0
        position = i if score > best * TIE and allowed else position
        best = score if score > best else best
    return best, position


@helper
def association(
    packed: np.ndarray,
    is_nominal: bool,
    has_missing: bool,
    total: np.ndarray,
    n_targets: int,
    min_level: float,
    group: np.ndarray,
) -> tuple[float, int]:
    """A chi-squared statistic for a column's link with the residuals, and its degrees of freedom.

    Ordered bins are tested as four groups of like size, which also sees a U shape, with missing
    values as a fifth. Levels are tested one by one, and the rare ones together.
    """
    between, n_groups, seen = 0.0, 0, 0.0
    for c in range(len(group)):
        group[c] = 0.0
    for i in range(len(packed)):
        if is_nominal and packed[i, COUNT] >= min_level:
            between += explained(packed[i], n_targets, 0.0)
            n_groups += 1
        else:
            add_row(group, packed[i])
        seen += packed[i, COUNT]
        is_last = i == len(packed) - 1 or (has_missing and not is_nominal and i == len(packed) - 2)
        is_full = min(group[COUNT], total[COUNT] - seen) >= min_level and (
            len(packed) <= 4 or 4 * seen >= (n_groups + 1) * total[COUNT]
        )
        if group[COUNT] > 0 and (is_last or (is_full and not is_nominal)):
            between += explained(group, n_targets, 0.0)
            n_groups += 1
            for c in range(len(group)):
                group[c] = 0.0
    of_mean = explained(total, n_targets, 0.0)
    free_targets = max(1, n_targets - 1)  # the residuals of several classes sum to zero
    share = max(0.0, between - of_mean) / (total[SQUARES] - of_mean)
    return (total[COUNT] - 1) * free_targets * share, (n_groups - 1) * free_targets


@inlined
def normal_score(statistic: float, freedom: int) -> float:
    """The standard normal value with the same tail as a chi-squared one (Wilson and Hilferty)."""
    variance = 2 / (9 * freedom)
    return ((statistic / freedom) ** (1 / 3) - 1 + variance) / variance**0.5
