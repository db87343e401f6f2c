"""The encoding for linear and outside learners: fills, flags and dummies, from one training set."""

from dataclasses import dataclass

import numpy as np

from ensemblage.core.levels import common_levels, median_of_sorted, sorted_known
from ensemblage.core.table import Column, Table

MAX_DUMMIES = 100


@dataclass(frozen=True, eq=False)
class Design:
    """How a table becomes a numeric matrix: its numbers, then dummies, then missing-value flags."""

    names: list[str]
    sources: np.ndarray  # (terms,) int64: the table's column behind each term
    fills: np.ndarray  # one for each number
    dummies: dict[int, np.ndarray]  # by source: (its dummies, levels + 1) bool, missing last

    def matrix(self, table: Table, *, keep_missing: bool = False) -> np.ndarray:
        """The terms of each row, (terms, n). With `keep_missing`, nothing is filled in."""
        matrix, start = np.empty((len(self.sources), len(table))), len(self.fills)
        numbers = table.values.take(self.sources[:start], axis=0, out=matrix[:start], mode="clip")
        if not keep_missing:
            np.copyto(numbers, self.fills[:, None], where=np.isnan(numbers))
        for source, pattern in self.dummies.items():
            levels, block = table.values[source], matrix[start : start + len(pattern)]
            block[:] = pattern[:, np.fmin(levels, pattern.shape[1] - 1).astype(np.intp)]
            if keep_missing:
                block[:, np.isnan(levels)] = np.nan
            start += len(pattern)
        matrix[start:] = np.isnan(table.values[self.sources[start:]])
        return matrix


def _dummies(column: Column, values: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Names and patterns of a column's dummies. Missing and unseen count as the typical level.

    An ordered category gets one step for each level; any other is set against its commonest level.
    """
    counts, common = common_levels(values, len(column.levels), MAX_DUMMIES)
    levels = np.arange(len(counts))
    if not counts.any():
        return [], np.zeros((0, len(levels) + 1), bool)
    if column.kind == "ordinal":
        typical = np.searchsorted(counts.cumsum(), counts.sum() / 2)
        steps = common[common > np.flatnonzero(counts)[0]]
        names = [f"{column.name}>={column.levels[level]}" for level in steps]
        return names, np.append(levels, typical) >= steps[:, None]
    typical = counts.argmax()
    alone = common[common != typical]
    names = [f"{column.name}={column.levels[level]}" for level in alone]
    pattern = np.append(levels, typical) == alone[:, None]
    pooled = np.append(counts > 0, False) & ~pattern.any(axis=0)
    pooled[typical] = False
    if pooled.any() and len(common):
        return [*names, f"{column.name}=(rare)"], np.vstack([pattern, pooled])
    return names, pattern


def _learn(table: Table) -> Design:
    columns, order = table.schema.columns, table.schema.order
    sources = [j for j in order if not columns[j].has_levels]
    names, dummies = [columns[j].name for j in sources], {}
    fills = [median_of_sorted(sorted_known(table.values[j])) for j in sources]
    for j in order:
        if columns[j].has_levels:
            more, dummies[j] = _dummies(columns[j], table.values[j])
            names, sources = names + more, sources + [j] * len(more)
    incomplete = np.isnan(table.values).any(axis=1)
    flagged = [j for j in order if incomplete[j]]
    names += [f"{columns[j].name} is missing" for j in flagged]
    return Design(names, np.array(sources + flagged, np.int64), np.array(fills), dummies)


def designed(table: Table) -> tuple[Design, np.ndarray]:
    """The design learned from a training table, and its matrix. Both are shared."""

    def build() -> tuple[Design, np.ndarray]:
        design = _learn(table)
        return design, design.matrix(table)

    return table.shared.get("design", build)
