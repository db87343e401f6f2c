"""Rows down grown trees."""

import numpy as np

from ensemblage.kernels.compiler import inlined, kernel
from ensemblage.kernels.simd import expect_short_loops
from ensemblage.kernels.tree_layout import COLUMN, CUT, LANES, LEFT, SIZE, Nodes

_ROWS_AT_ONCE = 16_384


@inlined
def goes_right(code: int, cut: int, level_sets: np.ndarray) -> bool:
    """Whether a bin takes a split's right branch."""
    if cut < 0:
        return (level_sets[~cut, code >> 6] >> np.uint64(code & 63)) & np.uint64(1) == 0
    turn = cut >> 8  # adding one wraps the missing bin round to the front
    return ((code + turn) & 255) > (cut & 255) + turn


@kernel
def add_trees(
    codes: np.ndarray,
    nodes: Nodes,
    first: int,
    stop: int,
    max_depth: int,
    min_split: int,
    factor: float,
    places: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Add `factor` times the values of trees `first` to `stop - 1` to `scores` (K, n).

    A node at `max_depth`, or of fewer than `min_split` rows, acts as a leaf.
    `places` (2, LANES) uint32 is scratch: each row's node, and the rows still on their way.
    """
    expect_short_loops()
    at, moving = places[0], places[1]
    for block in range(0, len(codes), _ROWS_AT_ONCE):
        for tree in range(first, stop):
            links, values = nodes.links[nodes.starts[tree] :], nodes.values[nodes.starts[tree] :]
            root_splits = links[0, LEFT] != 0 and links[0, SIZE] >= min_split
            for start in range(block, min(block + _ROWS_AT_ONCE, len(codes)), LANES):
                rows = codes[start : start + LANES]
                for lane in range(len(rows)):
                    at[lane], moving[lane] = 0, lane
                n_moving, depth = len(rows) * root_splits, 0
                while n_moving and depth < max_depth:
                    n_still = np.uint64(0)
                    for i in range(n_moving):
                        lane = moving[i]
                        link = links[at[lane]]
                        code = rows[lane, np.uint32(link[COLUMN])]
                        child = np.uint32(
                            link[LEFT] + goes_right(code, link[CUT], nodes.level_sets)
                        )
                        at[lane], moving[n_still] = child, lane
                        n_still += np.uint64(
                            (links[child, LEFT] != 0) & (links[child, SIZE] >= min_split)
                        )
                    n_moving, depth = np.int64(n_still), depth + 1
                for k in range(len(scores)):
                    totals = scores[k][start:]
                    for lane in range(len(rows)):
                        totals[lane] += factor * values[at[lane], k]
