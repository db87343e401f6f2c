"""The tree engine: one loop that grows a single tree, a forest or a boosted sequence."""

from typing import NamedTuple

import numpy as np

from ensemblage.kernels.compiler import helper, inlined, kernel
from ensemblage.kernels.families import MULTINOMIAL, Response, clip, differentiate
from ensemblage.kernels.histograms import add_row, explained
from ensemblage.kernels.random import below, mix
from ensemblage.kernels.routing import add_trees, goes_right
from ensemblage.kernels.simd import expect_short_loops
from ensemblage.kernels.splitting import choose_split
from ensemblage.kernels.tree_layout import (
    COLUMN,
    COUNT,
    CUT,
    DEPTH,
    LEFT,
    PARENT,
    SIZE,
    SQUARES,
    START,
    STOP,
    SUMS,
    WEIGHT,
    Growth,
    Nodes,
    Scratch,
)


class Sampling(NamedTuple):
    """How trees differ from one another."""

    n_drawn: int
    replace: bool
    learning_rate: float  # 0 leaves the residuals alone, which is bagging
    max_step: float  # bounds a node's value, as Newton steps overshoot in nearly pure nodes
    seed: np.uint64


@helper
def _draw_rows(response: Response, sampling: Sampling, seed: np.uint64, scratch: Scratch) -> int:
    """Draw a tree's rows and write their statistics. Returns the number of distinct rows."""
    n, rows, times = response.n_fitted, scratch.rows[0], scratch.rows[1]
    for i in range(n):
        times[i] = 0
    if sampling.replace:
        for draw in range(sampling.n_drawn):
            times[below(seed, draw, n)] += 1
    else:  # Floyd's way to draw without replacement
        for last in range(n - sampling.n_drawn, n):
            row = below(seed, last, last + 1)
            times[last] = times[row]
            times[row] = 1
    n_distinct = 0
    for i in range(n):
        rows[n_distinct] = i
        n_distinct += times[i] > 0

    n_targets, root = len(response.scores), scratch.totals[0]
    # Targets share a tree, and so one curvature. Class scores have one degree of freedom fewer.
    free_targets = n_targets - (response.family == MULTINOMIAL)
    for c in range(len(root)):
        root[c] = 0.0
    for i in range(n_distinct):
        row = rows[i]
        statistics, count, curvature, squares = scratch.statistics[row], times[row], 0.0, 0.0
        for k in range(n_targets):
            statistics[SUMS + k] = count * response.residuals[k, row]
            squares += response.residuals[k, row] ** 2
            curvature += response.curvatures[k, row]
        curvature /= free_targets
        statistics[COUNT] = count
        statistics[WEIGHT] = count * curvature
        statistics[SQUARES] = count * squares / curvature
    for i in range(n_distinct):
        add_row(root, scratch.statistics[rows[i]])
    return n_distinct


@inlined
def _partition(
    codes: np.ndarray, link: np.ndarray, level_sets: np.ndarray, rows: np.ndarray, spare: np.ndarray
) -> int:
    """Put the rows that go left first, each side in its old order, and return their number."""
    expect_short_loops()
    column, cut = np.uint32(link[COLUMN]), link[CUT]
    n_left = n_right = np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        is_right = np.uint64(goes_right(codes[row, column], cut, level_sets))
        rows[n_left] = spare[n_right] = row  # writing to both sides avoids a branch
        n_right += is_right
        n_left += np.uint64(1) - is_right
    for j in range(n_right):
        rows[n_left + j] = spare[j]
    return np.int64(n_left)  # type: ignore[return-value]


@helper
def _grow_tree(
    codes: np.ndarray,
    nominal: np.ndarray,
    max_leaves: int,
    max_step: float,
    growth: Growth,
    scratch: Scratch,
    links: np.ndarray,
    values: np.ndarray,
    level_sets: np.ndarray,
    n_sets: int,
) -> tuple[int, int, int]:
    """Grow a tree from the root in `scratch`. Returns its nodes, all level sets, and its depth."""
    expect_short_loops()
    n_targets, spans, totals, waiting = (
        values.shape[1],
        scratch.spans,
        scratch.totals,
        scratch.waiting,
    )
    least_gain = growth.min_gain * (totals[0, SQUARES] - explained(totals[0], n_targets, 0.0))
    n_nodes, n_examined, n_waiting, depth = 1, 0, 0, 0
    while True:
        for node in range(n_examined, n_nodes):
            total = totals[node]
            links[node, LEFT] = links[node, COLUMN] = links[node, CUT] = 0
            links[node, SIZE] = total[COUNT]
            for k in range(n_targets):
                step = total[SUMS + k] / (total[WEIGHT] + growth.ridge)
                values[node, k] = clip(step, -max_step, max_step)
            if (
                n_nodes + 2 < 2 * max_leaves
                and total[COUNT] >= growth.min_split
                and spans[node, DEPTH] < growth.max_depth
                and explained(total, n_targets, 0.0) < (1 - 1e-12) * total[SQUARES]
            ):
                scratch.gains[node] = choose_split(
                    codes, nominal, node, n_targets, growth, scratch, links, level_sets[n_sets]
                )
                if links[node, CUT] < 0:
                    links[node, CUT] = ~n_sets
                    n_sets += 1
                waiting[n_waiting] = node
                n_waiting += scratch.gains[node] > least_gain
        if n_waiting == 0 or n_nodes + 2 >= 2 * max_leaves:
            return n_nodes, n_sets, depth

        n_waiting -= 1
        for i in range(n_waiting if growth.best_first else 0):
            if scratch.gains[waiting[i]] > scratch.gains[waiting[n_waiting]]:
                waiting[i], waiting[n_waiting] = waiting[n_waiting], waiting[i]
        node = waiting[n_waiting]
        start, stop = spans[node, START], spans[node, STOP]
        rows = scratch.rows[0, start:stop]
        middle = start + _partition(codes, links[node], level_sets, rows, scratch.rows[1])
        links[node, LEFT] = n_examined = n_nodes
        for side in range(2):
            spans[n_nodes, START] = middle if side else start
            spans[n_nodes, STOP] = stop if side else middle
            spans[n_nodes, DEPTH], spans[n_nodes, PARENT] = spans[node, DEPTH] + 1, node
            scratch.seeds[n_nodes] = mix(scratch.seeds[node], side)
            for c in range(totals.shape[1]):
                totals[n_nodes, c] = scratch.sides[node, side, c]
            n_nodes += 1
        depth = max(depth, spans[node, DEPTH] + 1)


@kernel
def grow_trees(
    codes: np.ndarray,
    nominal: np.ndarray,
    response: Response,
    sampling: Sampling,
    growth: Growth,
    max_leaves: np.ndarray,
    first: int,
    stop: int,
    n_sets: int,
    scratch: Scratch,
    nodes: Nodes,
) -> tuple[int, int]:
    """Grow trees `first` to `stop - 1`, or as many as `nodes` is sure to have room for.

    `codes` is (n, p) uint8, `nominal` (p,) marks columns whose bins have no order, and `max_leaves`
    has one limit a tree. Returns the numbers of trees and of level sets so far.
    """
    room = len(scratch.spans)
    for tree in range(first, stop):
        start = nodes.starts[tree]
        if start + room > len(nodes.links) or n_sets + scratch.set_room >= len(nodes.level_sets):
            return tree, n_sets
        seed = mix(sampling.seed, tree)
        scratch.spans[0, STOP] = _draw_rows(response, sampling, mix(seed, 0), scratch)
        scratch.seeds[0] = mix(seed, 1)
        n_nodes, n_sets, depth = _grow_tree(
            codes,
            nominal,
            max_leaves[tree],
            sampling.max_step,
            growth,
            scratch,
            nodes.links[start:],
            nodes.values[start:],
            nodes.level_sets,
            n_sets,
        )
        nodes.starts[tree + 1] = start + n_nodes
        if sampling.learning_rate > 0:
            rate, places, whole = sampling.learning_rate, scratch.places, np.int64(0)
            add_trees(codes, nodes, tree, tree + 1, depth, whole, rate, places, response.scores)
            differentiate(response)
    return stop, n_sets
