"""The encoding for trees: each column as one byte a row, learned from one training set."""

from dataclasses import dataclass

import numpy as np

from ensemblage.core.levels import common_levels, median_of_sorted, sorted_known
from ensemblage.core.table import Table
from ensemblage.kernels.binning import MISSING, assign_bins, find_gaps

MAX_BINS = 255


@dataclass(frozen=True, eq=False)
class Bins:
    """How columns become bin codes. Column j of the codes is the table's column `sources[j]`."""

    sources: np.ndarray  # (p,) int64
    edges: (
        np.ndarray
    )  # (p, 256), padded with infinity: a value's bin is the number of edges below it
    missing_bins: np.ndarray  # (p,) uint8: MISSING, or the typical bin of a complete column
    level_bins: dict[int, np.ndarray]  # for a category: each level's bin, then that of missing
    nominal: np.ndarray  # (p,) bool: whether the bins have no order

    def codes(self, table: Table) -> np.ndarray:
        """The bin of each row and column, (n, p) uint8."""
        if self.sources.max(initial=-1) >= len(table.values):  # the kernel checks no bounds
            raise ValueError("These bins were learned on a table with more columns.")
        codes = np.empty((len(table), len(self.sources)), np.uint8)
        assign_bins(table.values, self.sources, self.edges, self.missing_bins, codes)
        for j, lookup in self.level_bins.items():
            levels = table.values[self.sources[j]]
            codes[:, j] = lookup[np.fmin(levels, len(lookup) - 1).astype(np.intp)]
        return codes


def _level_bins(values: np.ndarray, n_levels: int) -> np.ndarray:
    """Common levels get a bin each, and rare ones share one. An unseen level counts as missing."""
    counts, common = common_levels(values, n_levels, MAX_BINS - 1)
    lookup = np.full(n_levels + 1, MISSING, np.uint8)
    lookup[:-1][counts > 0] = len(common)
    lookup[common] = np.arange(len(common))
    if counts.sum() == len(values):
        lookup[lookup == MISSING] = lookup[counts.argmax()]
    return lookup


def _learn(table: Table, max_bins: int) -> Bins:
    sources = np.array(table.schema.order, np.int64)
    edges = np.full((len(sources), 256), np.inf)
    missing_bins = np.full(len(sources), MISSING, np.uint8)
    level_bins, nominal = {}, np.zeros(len(sources), bool)
    counts, gaps = np.empty(len(table), np.int64), np.empty((2, MAX_BINS))
    for j, source in enumerate(sources):
        column, values = table.schema.columns[source], table.values[source]
        if column.kind == "category":
            level_bins[j] = lookup = _level_bins(values, len(column.levels))
            nominal[j] = lookup[lookup != MISSING].max(initial=0) > 1
            continue
        known = sorted_known(values)
        n_gaps = find_gaps(known, max_bins, counts, gaps)
        lower, upper = gaps[:, :n_gaps]
        middle = lower + (upper / 2 - lower / 2)
        edges[j, :n_gaps] = np.where(middle < upper, middle, lower)
        if len(known) == len(values):
            missing_bins[j] = edges[j].searchsorted(median_of_sorted(known))
    return Bins(sources, edges, missing_bins, level_bins, nominal)


def binned(table: Table, max_bins: int = MAX_BINS) -> tuple[Bins, np.ndarray]:
    """Bins learned from a training table, and its codes. Learners on that table share them."""

    def build() -> tuple[Bins, np.ndarray]:
        bins = _learn(table, max_bins)
        return bins, bins.codes(table)

    return table.shared.get(("bins", max_bins), build)
