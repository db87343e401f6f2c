"""Rows down grown trees."""

import numpy as np

from ensemblage.kernels.compiler import inlined, kernel
from ensemblage.kernels.tree_layout import COLUMN, CUT, LANES, LEFT, SIZE, Nodes

_ROWS_AT_ONCE = 4096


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
    `places` (LANES,) uint32 is scratch.
    """
    for block in range(0, len(codes), _ROWS_AT_ONCE):
        for tree in range(first, stop):
            links, values = nodes.links[nodes.starts[tree] :], nodes.values[nodes.starts[tree] :]
            for start in range(block, min(block + _ROWS_AT_ONCE, len(codes)), LANES):
                rows = codes[start : start + LANES]
                for lane in range(LANES):
                    places[lane] = 0
                for _ in range(max_depth):
                    moved = False
                    for lane in range(len(rows)):
                        node = places[lane]
                        left = links[node, LEFT]
                        code = rows[lane, np.uint32(links[node, COLUMN])]
                        child = left + goes_right(code, links[node, CUT], nodes.level_sets)
                        splits = (left != 0) & (links[node, SIZE] >= min_split)
                        places[lane] = node + splits * (child - node)
                        moved |= splits
                    if not moved:
                        break
                for k in range(len(scores)):
                    for lane in range(len(rows)):
                        scores[k, start + lane] += factor * values[places[lane], k]
