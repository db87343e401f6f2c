"""The grid, the table and the picture of a partial dependence, whatever the model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.checks import check_choice, check_number, listed, suggestion
from ensemblage.core.columns import as_moment, conform
from ensemblage.core.table import Column, Schema, Table
from ensemblage.rulefit.reading.view import View, row_shares, unreserved

_POINTS = {1: 50, 2: 20}  # on each numeric column, by the number of columns
_LEVELS_DRAWN, _MARKS = 25, 300

# For each column's values at every point (columns, points) and the rows' shares of the weight:
# the mean at each point, (chosen scores, points).
Mean = Callable[[np.ndarray, np.ndarray], np.ndarray]


def chosen_columns(schema: Schema, features: Any) -> tuple[str, ...]:
    """The one or two columns that `features` names."""
    names = schema.resolve(features, "features")
    if len(names) not in _POINTS:
        raise ValueError(f"features must name one column or two, not {len(names)}: {features!r}.")
    if left_out := [name for name in names if name not in schema.names]:
        raise ValueError(f"features names {listed(left_out)}, which the model does not read.")
    return tuple(names)


def as_given(column: Column, values: np.ndarray) -> pd.Series:
    """A table's values as the user knows them: levels, dates, booleans or numbers."""
    if column.has_levels:
        codes, is_ordered = np.nan_to_num(values, nan=-1).astype(int), column.kind == "ordinal"
        return pd.Series(pd.Categorical.from_codes(codes, column.levels, is_ordered))
    if column.kind == "date":
        moments = [None if np.isnan(days) else as_moment(days) for days in values]
        return pd.Series(moments, dtype="datetime64[us]")
    return pd.Series(values).astype("boolean" if column.kind == "boolean" else float)


def _nearest(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each value, the position of the nearest of some sorted ones."""
    return (ordered[:-1] / 2 + ordered[1:] / 2).searchsorted(values)


@dataclass(frozen=True, eq=False)
class Axis:
    """One column, with its values in the rows that have a weight."""

    column: Column
    values: np.ndarray
    shares: np.ndarray

    @property
    def is_discrete(self) -> bool:
        return self.column.has_levels or self.column.kind == "boolean"

    def _numbers(self, size: int) -> np.ndarray:
        """Values that occur: half at quantiles, for the detail, and half evenly, for the tails."""
        known = ~np.isnan(self.values)
        distinct = np.unique(self.values[known])
        if len(distinct) <= size:
            return distinct
        steps, shares = np.linspace(0, 1, size // 2 + 2)[1:-1], self.shares[known]
        dense = np.quantile(self.values[known], steps, weights=shares, method="inverted_cdf")
        even = _nearest(distinct, np.linspace(distinct[0], distinct[-1], size - size // 2))
        return np.union1d(dense, distinct[even])

    def _given(self, wanted: Any) -> np.ndarray:
        if np.ndim(wanted) != 1 or not len(wanted):
            raise ValueError(f"grid must list values of {self.column.name!r}, not {wanted!r}.")
        points, unseen = conform(self.column, pd.Series(list(wanted)))
        if unseen:
            raise ValueError(
                f"grid holds {listed(unseen)}, which is not a level of {self.column.name!r}. "
                + suggestion(next(iter(unseen)), self.column.levels)
            )
        if np.isinf(points).any():
            raise ValueError(f"grid holds infinity for {self.column.name!r}. Give finite values.")
        return np.unique(points.astype(float))

    def points(self, wanted: Any, bends: Any, most_levels: int | None) -> np.ndarray:
        """The sorted grid, with NaN last if a value is missing, for a size or given values."""
        if not isinstance(wanted, int | np.integer):
            return self._given(wanted)
        check_number("grid", wanted, 3, whole=True)
        missing = [np.nan] if np.isnan(self.values).any() else []
        if self.is_discrete:
            levels = np.append(np.arange(len(self.column.levels) or 2), missing)
            weights = np.bincount(self.cells(levels), self.shares, len(levels) + 1)[:-1]
            return levels[np.sort((-weights).argsort(kind="stable")[:most_levels])]
        points = self._numbers(int(wanted))
        # Two or three values are codes, such as 0 and 1, with nothing between them to draw.
        inside = [x for x in bends if len(points) > 3 and points[0] < x < points[-1]]
        return np.append(np.union1d(points, inside), missing)

    def cells(self, points: np.ndarray) -> np.ndarray:
        """Each row's nearest point, or `len(points)` if none stands for it."""
        known = points[~np.isnan(points)]
        cells = _nearest(known, self.values)
        if self.is_discrete or not len(known):
            cells[~np.isin(self.values, known)] = len(points)
        cells[np.isnan(self.values)] = len(known)
        return cells


def _grids(grid: Any, schema: Schema, names: tuple[str, ...]) -> list[Any]:
    """For each column, a number of points or their values."""
    if not isinstance(grid, Mapping):
        if len(names) > 1 and np.ndim(grid):
            raise ValueError(f"With two columns, give grid by name: {{{names[0]!r}: [...]}}.")
        grid = {} if grid is None else dict.fromkeys(names, grid)
    by_name = dict(zip(schema.resolve(list(grid), "grid"), grid.values(), strict=True))
    if extra := [name for name in by_name if name not in names]:
        raise ValueError(f"grid names {listed(extra)}, which is not among the features.")
    return [by_name.get(name, _POINTS[len(names)]) for name in names]


def _marks(axes: list[Axis]) -> list[pd.Series]:
    """Some of the rows, evenly spaced in weight along the first column."""
    order, steps = axes[0].values.argsort(kind="stable"), (np.arange(_MARKS) + 0.5) / _MARKS
    rows = order[np.unique(axes[0].shares[order].cumsum().searchsorted(steps))]
    return [as_given(axis.column, axis.values[rows]) for axis in axes]


def dependence(
    mean: Mean,
    view: View,
    table: Table,
    names: tuple[str, ...],
    *,
    grid: Any,
    scale: str,
    sample_weight: Any,
    plot: bool,
    ax: Any,
    bends: Mapping[str, list[float]] | None = None,
) -> Any:
    """The table of a partial dependence, or its picture, whose curves also pass through `bends`."""
    check_choice("scale", scale, ("link", "response"))
    is_drawn, shares = plot or ax is not None, row_shares(table, sample_weight)
    if is_drawn and len(names) > 1:
        view.require_one("A plot of two columns")
    columns, weighted = table.schema.select(names).columns, shares > 0
    axes = [Axis(c, table.column(c.name)[weighted], shares[weighted]) for c in columns]
    extra, most_levels = (bends or {}, _LEVELS_DRAWN) if is_drawn else ({}, None)
    grids = [
        axis.points(wanted, extra.get(axis.column.name, []), most_levels)
        for axis, wanted in zip(axes, _grids(grid, table.schema, names), strict=True)
    ]
    points = np.array(np.meshgrid(*grids, indexing="ij")).reshape(len(names), -1)
    means, nearby = mean(points, shares), np.zeros([len(own) + 1 for own in grids])
    np.add.at(nearby, tuple(map(Axis.cells, axes, grids)), shares[weighted])

    labels = unreserved(list(names), ["class", "dependence", "share"])
    repeated = np.tile(points, len(means))
    result = pd.DataFrame(dict(zip(labels, map(as_given, columns, repeated), strict=True)))
    if view.is_several:
        result["class"] = view.class_column(points.shape[1])
    result["dependence"] = means.ravel()
    result["share"] = np.tile(nearby[(slice(-1),) * len(names)].ravel(), len(means))
    result.attrs["scale"] = view.label(scale)
    if not is_drawn:
        return result
    from ensemblage.plots.dependence import plot_dependence

    marks = pd.DataFrame(dict(zip(labels, _marks(axes), strict=True)))
    return plot_dependence(result, marks, f"Mean {view.label(scale)}", ax=ax)
