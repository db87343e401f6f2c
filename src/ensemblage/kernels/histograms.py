"""A node's statistics by bin, and the best way to cut one column's bins in two."""

import numpy as np

from ensemblage.kernels.binning import MISSING
from ensemblage.kernels.compiler import helper, inlined
from ensemblage.kernels.simd import (
    add_four,
    bits_of_float,
    count_bits,
    expect_short_loops,
    lowest_bit,
    pack_word,
)
from ensemblage.kernels.tree_layout import BATCH, COUNT, SQUARES, SUMS, WEIGHT, Growth, Scratch


@inlined
def add_row(target: np.ndarray, source: np.ndarray) -> None:
    """Add one row of statistics to another."""
    add_four(target, 0, source, 0)
    for block in range(1, len(target) >> 2):
        add_four(target, block, source, block)


@inlined
def explained(total: np.ndarray, n_targets: int, ridge: float) -> float:
    """The sum of squares that these rows' own mean accounts for."""
    squares = 0.0
    for k in range(SUMS, SUMS + n_targets):
        squares += total[k] * total[k]
    return squares / (total[WEIGHT] + ridge)


@inlined
def _fill_block(
    codes: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    scratch: Scratch,
    n_columns: int,
    block: int,
    n_blocks: int,
) -> None:
    last, occupied = n_columns - 1, scratch.occupied
    chosen = columns[0], columns[min(1, last)], columns[min(2, last)], columns[last]
    for i in range(len(rows)):
        line, row = codes[rows[i]], np.int64(rows[i]) * n_blocks + block
        for slot in range(BATCH):  # a fixed count, so that it is unrolled
            if slot < n_columns:
                cell = 256 * slot + np.int64(line[chosen[slot]])
                add_four(scratch.histograms, cell * n_blocks + block, scratch.statistics, row)
                occupied[cell] = 1


@inlined
def fill(codes: np.ndarray, rows: np.ndarray, columns: np.ndarray, scratch: Scratch) -> None:
    """Add `rows` to one histogram for each of `columns`.

    The common cases pass constants, which frees the registers that the loop is short of.
    """
    n_columns, n_blocks = len(columns), scratch.statistics.shape[1] >> 2
    if n_blocks == 1 and n_columns == BATCH:
        _fill_block(codes, rows, columns, scratch, BATCH, 0, 1)
    elif n_blocks == 1:
        _fill_block(codes, rows, columns, scratch, n_columns, 0, 1)
    else:
        for block in range(n_blocks):
            _fill_block(codes, rows, columns, scratch, n_columns, block, n_blocks)


@inlined
def list_bins(occupied: np.ndarray, bins: np.ndarray) -> int:
    """Write the occupied bins to `bins` in order, clear the flags, and return their number."""
    n_bins = 0
    for word in range(4):
        mask = pack_word(occupied, word)
        place = np.uint64(n_bins)
        n_bins += count_bits(mask)
        while True:  # eight at a time, needed or not, spares most mispredicted exits
            for _ in range(8):
                bins[place] = 64 * word + lowest_bit(mask)
                mask &= mask - np.uint64(1)
                place += np.uint64(1)
            if not mask:
                break
    for code in range(256):
        occupied[code] = 0
    return n_bins


@inlined
def sort_levels(
    histogram: np.ndarray, bins: np.ndarray, total: np.ndarray, n_targets: int, keys: np.ndarray
) -> None:
    """Order levels by their mean residual, for the target on which they differ most.

    For one target, the best set of levels is then a run from the start (Fisher, 1958).
    """
    expect_short_loops()
    target, widest = SUMS, -1.0
    for k in range(SUMS, SUMS + n_targets if n_targets > 1 else SUMS):
        spread = -total[k] * total[k] / total[WEIGHT]
        for i in range(len(bins)):
            spread += histogram[bins[i], k] ** 2 / histogram[bins[i], WEIGHT]
        if spread > widest:
            target, widest = k, spread
    means, unsorted = keys[0], keys[1]
    for i in range(len(bins)):
        means[i], unsorted[i] = histogram[bins[i], target] / histogram[bins[i], WEIGHT], bins[i]
    for i in range(len(bins)):  # counting the smaller ones takes no branch, as a sort would
        mean, rank = means[i], 0
        for j in range((len(bins) + 7) & ~7):
            rank += (j < len(bins)) & ((means[j] < mean) | ((means[j] == mean) & (j < i)))
        bins[np.uint64(rank)] = unsorted[i]


@inlined
def accumulate(histogram: np.ndarray, bins: np.ndarray, n_targets: int, sums: np.ndarray) -> None:
    """Write running totals over `bins` to `sums` (width, bins), and empty the histogram."""
    expect_short_loops()
    count = weight = squares = residual = 0.0
    for i in range(len(bins)):
        cell = histogram[bins[i]]
        count, weight = count + cell[COUNT], weight + cell[WEIGHT]
        squares, residual = squares + cell[SQUARES], residual + cell[SUMS]
        cell[COUNT] = cell[WEIGHT] = cell[SQUARES] = cell[SUMS] = 0.0
        sums[COUNT, i], sums[WEIGHT, i] = count, weight
        sums[SQUARES, i], sums[SUMS, i] = squares, residual
    for k in range(SUMS + 1, SUMS + n_targets):
        residual = 0.0
        for i in range(len(bins)):
            residual += histogram[bins[i], k]
            histogram[bins[i], k], sums[k, i] = 0.0, residual


@inlined
def last_bin(sums: np.ndarray, statistic: int, size: int, wanted: bool) -> float:
    """One statistic of the last of `size` bins, or 0 unless it is `wanted`."""
    return sums[statistic, size - 1] - sums[statistic, size - 2] if wanted else 0.0


@inlined
def scan(
    sums: np.ndarray,
    size: int,
    last_goes_left: bool,
    first: int,
    stop: int,
    n_targets: int,
    growth: Growth,
    further: np.ndarray,
) -> int:
    """The best cut after one of bins `first` to `stop - 1`, or 0 if none is allowed.

    The result is the sum of squares explained, as bits, with 255 minus the bin in the lowest of
    them. One integer maximum then finds both, without a branch, and near ties go to the first.
    `further` (2, bins) is scratch for the squares of targets past the first, and otherwise zero.
    """
    expect_short_loops()
    for k in range(SUMS + 1, SUMS + n_targets):
        extra, whole = last_bin(sums, k, size, last_goes_left), sums[k, size - 1]
        for i in range(stop):
            left, right = sums[k, i] + extra, whole - sums[k, i] - extra
            further[0, i] = left * left + (further[0, i] if k > SUMS + 1 else 0.0)
            further[1, i] = right * right + (further[1, i] if k > SUMS + 1 else 0.0)
    counts, weights, residuals = sums[COUNT], sums[WEIGHT], sums[SUMS]
    all_count, all_weight, all_residual = counts[size - 1], weights[size - 1], residuals[size - 1]
    extra_count = last_bin(sums, COUNT, size, last_goes_left)
    extra_weight = last_bin(sums, WEIGHT, size, last_goes_left)
    extra_residual = last_bin(sums, SUMS, size, last_goes_left)
    best = 0
    for i in range((stop + 7) & ~7):  # whole vectors; the surplus is not allowed
        count, weight = counts[i] + extra_count, weights[i] + extra_weight
        left = residuals[i] + extra_residual
        right = all_residual - left
        near, far = weight + growth.ridge, all_weight - weight + growth.ridge
        score = (left * left + further[0, i]) * far + (right * right + further[1, i]) * near
        allowed = (i >= first) & (i < stop)
        allowed &= (count >= growth.min_leaf) & (all_count - count >= growth.min_leaf)
        allowed &= (weight >= growth.min_leaf_weight) & (
            all_weight - weight >= growth.min_leaf_weight
        )
        tagged = ((bits_of_float(score / (near * far)) + 0x8000) & ~0xFFFF) | (255 - i)
        best = max(best, tagged * allowed)
    return best


@helper
def association(
    histogram: np.ndarray,
    bins: np.ndarray,
    is_nominal: bool,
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
    for i in range(len(bins)):
        cell = histogram[bins[i]]
        if is_nominal and cell[COUNT] >= min_level:
            between += explained(cell, n_targets, 0.0)
            n_groups += 1
        else:
            add_row(group, cell)
        seen += cell[COUNT]
        is_last = i == len(bins) - 1
        is_full = min(group[COUNT], total[COUNT] - seen) >= min_level and (
            len(bins) <= 4
            or 4 * seen >= (n_groups + 1) * total[COUNT]
            or (not is_last and bins[i + 1] == MISSING)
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
