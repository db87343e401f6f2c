"""The arrays and options that the tree kernels share."""

import math
from typing import NamedTuple

import numpy as np

# A row of statistics: rows counted, sum of curvatures, sum of squares, then one residual sum a
# target. It is padded to a multiple of four floats, so that adding it is one instruction a block.
COUNT, WEIGHT, SQUARES, SUMS = range(4)

# A node's links. LEFT is 0 in a leaf; the right child follows the left. Each tree counts from 0.
# A CUT of 0 or more is the last bin that goes left, plus MISSING_LEFT if missing values do too.
# A negative CUT is the complement (~) of an index into the level sets.
LEFT, COLUMN, CUT, SIZE = range(4)
MISSING_LEFT = 256

START, STOP, DEPTH, PARENT = range(4)
BEST, RANDOM, UNBIASED = range(3)
BATCH = 4  # histograms filled in one pass over a node's rows: together they fit the first cache
LANES = 256  # rows that descend a tree together, so that their memory reads overlap


class Growth(NamedTuple):
    """How one tree is grown."""

    split: int  # BEST, RANDOM or UNBIASED
    best_first: bool
    columns_tried: int
    max_depth: int
    min_split: float  # rows
    min_leaf: float  # rows
    min_leaf_weight: float
    min_gain: float  # as a share of the root's sum of squares
    ridge: float
    level_penalty: float  # noise variances charged for each level past the second
    repeat_bonus: float  # multiplies the gain of a column that is already on the path
    critical_z: float  # unbiased splits: the normal score that a column must exceed
    min_level: float  # unbiased splits: levels with fewer rows are pooled


class Nodes(NamedTuple):
    """Trees, one after another."""

    links: np.ndarray  # (nodes, 4) int32
    values: np.ndarray  # (nodes, K)
    level_sets: np.ndarray  # (sets, 4) uint64: a bit for each bin that goes left
    starts: np.ndarray  # (trees + 1,) int64: each tree's first node


class Scratch(NamedTuple):
    """Working memory for growing trees."""

    rows: np.ndarray  # (2, n) uint32: the tree's rows, node by node, and spare room
    statistics: np.ndarray  # (n, width)
    histograms: np.ndarray  # (BATCH, 256, width), all zero between uses
    occupied: np.ndarray  # (BATCH * 256,) uint8, likewise
    sums: np.ndarray  # (2, width, bins): running totals over this column's bins, and the best one's
    bins: np.ndarray  # (2, bins) uint8: which bins those are
    further: np.ndarray  # (2, bins)
    group: np.ndarray  # (width,)
    keys: np.ndarray  # (2, bins)
    columns: np.ndarray  # (2, p) uint32: a permutation, and the swaps that made it
    totals: np.ndarray  # (nodes, width)
    sides: np.ndarray  # (nodes, 2, width): the totals that a node's split would give its children
    spans: np.ndarray  # (nodes, 4) int64: START, STOP, DEPTH, PARENT
    seeds: np.ndarray  # (nodes,) uint64
    gains: np.ndarray  # (nodes,)
    waiting: np.ndarray  # (nodes,) int64: leaves that have a split to offer
    places: np.ndarray  # (2, LANES) uint32
    set_room: int  # the most level sets that one tree can need


def aligned_zeros(*shape: int) -> np.ndarray:
    """Floats that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    room = np.zeros(size + 8)
    skip = -room.ctypes.data % 64 // 8
    return room[skip : skip + size].reshape(shape)


def allocate_scratch(n_rows: int, nominal: np.ndarray, n_targets: int, max_nodes: int) -> Scratch:
    """Working memory for trees of at most `max_nodes` nodes."""
    width = -(-(SUMS + n_targets) // 4) * 4
    return Scratch(
        rows=np.zeros((2, n_rows), np.uint32),
        statistics=aligned_zeros(n_rows, width),
        histograms=aligned_zeros(BATCH, 256, width),
        occupied=np.zeros(BATCH * 256, np.uint8),
        sums=aligned_zeros(2, width, 264),
        bins=np.zeros((2, 272), np.uint8),
        further=aligned_zeros(2, 264),
        group=np.zeros(width),
        keys=aligned_zeros(2, 264),
        columns=np.tile(np.arange(len(nominal), dtype=np.uint32), (2, 1)),
        totals=aligned_zeros(max_nodes, width),
        sides=aligned_zeros(max_nodes, 2, width),
        spans=np.zeros((max_nodes, 4), np.int64),
        seeds=np.zeros(max_nodes, np.uint64),
        gains=np.zeros(max_nodes),
        waiting=np.zeros(max_nodes, np.int64),
        places=np.zeros((2, LANES), np.uint32),
        set_room=max_nodes if nominal.any() else 0,
    )
