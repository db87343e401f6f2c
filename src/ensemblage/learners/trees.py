"""Drives the tree engine, and holds what it grew."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemblage.core.bins import Bins
from ensemblage.core.checks import check_number
from ensemblage.kernels.families import Response
from ensemblage.kernels.growing import Sampling, grow_trees
from ensemblage.kernels.routing import add_trees
from ensemblage.kernels.tree_layout import BEST, LANES, RANDOM, Growth, Nodes, allocate_scratch

UNLIMITED = 2**30
SPLITTERS = {"best": BEST, "random": RANDOM}
_WORK_AT_ONCE = 20_000_000  # cells of the table for each call, so that Ctrl-C is soon heard

# A split on L levels gains about 2 / pi noise variances a level from chance alone.
CHANCE_GAIN = 2 / math.pi


def growth(
    columns_tried: int,
    *,
    split: int = BEST,
    best_first: bool = False,
    max_depth: int | None = None,
    min_split: float = 2,
    min_leaf: float = 1,
    min_leaf_weight: float = 0,
    min_gain: float = 0,
    ridge: float = 0,
    level_penalty: float = CHANCE_GAIN,
    repeat_bonus: float = 1,
    critical_z: float = 0,
    min_level: float = 0,
) -> Growth:
    """The engine's options, in the exact types that it is compiled for."""
    floats = (min_split, min_leaf, max(min_leaf_weight, 1e-12), min_gain, ridge, level_penalty)
    return Growth(
        split,
        bool(best_first),
        int(columns_tried),
        int(max_depth or UNLIMITED),
        *map(float, (*floats, repeat_bonus, critical_z, min_level)),
    )


def sampling(
    n_drawn: int, seed: int, *, replace: bool = False, rate: float = 0, max_step: float = np.inf
) -> Sampling:
    """How rows are drawn for each tree, and how much of it is added to the fit."""
    return Sampling(
        int(n_drawn), bool(replace), float(rate), float(max_step), np.uint64(seed % 2**64)
    )


def check_max_features(max_features: Any) -> None:
    """Raise unless this is a count, a share, `"sqrt"` or None."""
    limit = np.inf if isinstance(max_features, int | np.integer) else 1
    check_number("max_features", max_features, 0, limit, above=True, also=("sqrt", None))


def count_columns(max_features: Any, n_columns: int) -> int:
    """How many columns `max_features` lets a split try."""
    if max_features is None:
        return n_columns
    if max_features == "sqrt":
        return math.isqrt(n_columns)
    is_count = isinstance(max_features, int | np.integer)
    return min(n_columns, max(1, max_features if is_count else round(max_features * n_columns)))


class Grower:
    """Grows trees on request. With a learning rate, `response.scores` follows their sum."""

    def __init__(
        self,
        codes: np.ndarray,
        nominal: np.ndarray,
        response: Response,
        sampling: Sampling,
        growth: Growth,
        max_leaves: np.ndarray,
    ) -> None:
        """`max_leaves` has one limit for each tree that may be asked for."""
        if not codes.shape[1]:  # no usable column: every tree is its root, which still reads one
            codes, nominal = np.zeros((len(codes), 1), np.uint8), np.zeros(1, bool)
        most = min(sampling.n_drawn, 2 ** min(growth.max_depth, 30))
        self._max_leaves = np.minimum(max_leaves, most).astype(np.int64)
        self.response = response
        self._table, self._options = (codes, nominal), (sampling, growth, self._max_leaves)
        self._room, n_targets = 2 * int(self._max_leaves.max()), len(response.scores)
        self._scratch = allocate_scratch(response.n_fitted, nominal, n_targets, self._room)
        self._at_once = max(1, _WORK_AT_ONCE // (response.n_fitted * (growth.columns_tried + 4)))
        size = min(2 * int(self._max_leaves.sum()), 2**16) + self._room
        self._nodes = Nodes(
            np.empty((size, 4), np.int32),
            np.empty((size, n_targets)),
            np.empty((size if nominal.any() else 1, 4), np.uint64),
            np.zeros(len(max_leaves) + 1, np.int64),
        )
        self.n_trees = self._n_sets = 0

    def grow(self, n_trees: int) -> None:
        """Go on until there are `n_trees` trees."""
        while self.n_trees < n_trees:
            stop = min(n_trees, self.n_trees + self._at_once)
            self.n_trees, self._n_sets = grow_trees(
                *self._table,
                self.response,
                *self._options,
                self.n_trees,
                stop,
                self._n_sets,
                self._scratch,
                self._nodes,
            )
            if self.n_trees < stop:
                factor = 1.03 * n_trees / self.n_trees
                n_nodes = int(factor * self._nodes.starts[self.n_trees]) + self._room
                self._resize(n_nodes, int(factor * self._n_sets) + self._scratch.set_room + 1)

    def _resize(self, n_nodes: int, n_sets: int) -> None:
        for array, length in zip(self._nodes, (n_nodes, n_nodes, n_sets), strict=False):
            array.resize((length, array.shape[1]), refcheck=False)  # in place: forests are large

    def finish(self, n_trees: int | None = None) -> Nodes:
        """The trees, or the first `n_trees` of them. No more can be grown afterwards."""
        starts = self._nodes.starts[: (self.n_trees if n_trees is None else n_trees) + 1].copy()
        self._resize(starts[-1], self._n_sets)
        return self._nodes._replace(starts=starts)


def sum_trees(
    nodes: Nodes,
    codes: np.ndarray,
    n_trees: int | None = None,
    max_depth: int | None = None,
    min_split: int = 0,
) -> np.ndarray:
    """The total value, (K, n), of the first `n_trees` trees, each cut back to the limits."""
    totals, places = np.zeros((nodes.values.shape[1], len(codes))), np.zeros((2, LANES), np.uint32)
    codes = codes if codes.shape[1] else np.zeros((len(codes), 1), np.uint8)
    n_trees = min(n_trees or UNLIMITED, len(nodes.starts) - 1)
    limits = (int(max_depth or UNLIMITED), int(min_split))
    step = 1 + _WORK_AT_ONCE // max(1, len(codes))
    for first in range(0, n_trees, step):
        add_trees(
            codes, nodes, first, int(min(first + step, n_trees)), *limits, 1.0, places, totals
        )
    return totals


@dataclass(frozen=True, eq=False)
class Trees:
    """Fitted trees with their bins. Node values are departures from `baseline`, (K, 1)."""

    bins: Bins
    nodes: Nodes
    baseline: np.ndarray
