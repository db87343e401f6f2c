"""An ensemble's partial dependence: every row is predicted again at each point of the grid."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.columns import as_series, conform, label
from ensemblage.core.runner import run
from ensemblage.core.table import Column, Table, source_names
from ensemblage.rulefit.reading.grid import as_given, chosen_columns, dependence
from ensemblage.rulefit.reading.view import View

_CELLS_AT_ONCE = 2**20


def _like(series: pd.Series, column: Column, values: np.ndarray) -> pd.Series:
    """A table's values in the type of the user's column, if that type can hold them."""
    plain = as_given(column, values)
    if column.has_levels:
        is_coded = isinstance(series.dtype, pd.CategoricalDtype)
        known = series.cat.categories if is_coded else series.dropna().drop_duplicates()
        originals = {label(value): value for value in known}
        held = [np.nan if pd.isna(level) else originals.get(level, level) for level in plain]
        plain = pd.Series(held, dtype=object)
        if is_coded and not plain.dropna().isin(known).all():
            return plain
    elif series.dtype.kind == "m":
        plain = pd.to_timedelta(plain, unit="D")
    elif pd.api.types.infer_dtype(series.dropna()) == "time":
        plain = pd.to_datetime(plain, unit="h").dt.round("us").dt.time
    elif isinstance(series.dtype, pd.DatetimeTZDtype):
        plain = plain.dt.tz_localize("UTC")
    with suppress(ValueError, TypeError):
        cast = plain.astype(series.dtype)
        if np.allclose(conform(column, cast)[0], values, rtol=1e-7, atol=0, equal_nan=True):
            return cast
    return plain


def _at_points(table: Table, names: tuple[str, ...], points: np.ndarray) -> Table:
    """The table's rows once for each point, also in the form that the user gave them."""
    rows = np.tile(np.arange(len(table)), points.shape[1])
    point_of = np.arange(points.shape[1]).repeat(len(table))
    values, given = table.values.take(rows, axis=1), pd.DataFrame(table.source)
    frame, given_names = given.take(rows).reset_index(drop=True), source_names(table.source)[0]
    for name, own in zip(names, points, strict=True):
        j, position = table.schema.names.index(name), given_names.index(name)
        values[j] = own[point_of]
        raw = _like(as_series(given.iloc[:, position]), table.schema.columns[j], own)
        frame.isetitem(position, raw.take(point_of).reset_index(drop=True))
    is_frame = isinstance(table.source, pd.DataFrame)
    return Table(table.schema, values, frame if is_frame else frame.to_numpy())


def _predicted(
    stack: Any,
    view: View,
    table: Table,
    names: tuple[str, ...],
    scale: str,
    points: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    means = np.atleast_2d(stack._predict(_at_points(table, names, points)).T)
    means = means if view.sign > 0 else 1 - means
    if scale == "link":
        means = view.outcome.link(means)
    return means[view.chosen].reshape(len(view.chosen), -1, len(table)) @ shares


def partial_dependence(
    stack: Any,
    X: Any,
    features: Any,
    *,
    grid: Any = None,
    scale: str = "response",
    sample_weight: Any = None,
    positive_class: Any = None,
    plot: bool = False,
    ax: Any = None,
) -> Any:
    """As `RuleFitRegressor.partial_dependence`, but by default on the scale of the predictions."""
    view = View.of(stack, positive_class)
    names, table = chosen_columns(stack.schema_, features), stack._table(X)

    def mean(points: np.ndarray, shares: np.ndarray) -> np.ndarray:
        step = max(1, _CELLS_AT_ONCE // table.values.size)
        tasks = [(points[:, j : j + step], shares) for j in range(0, points.shape[1], step)]
        predicted = partial(_predicted, stack, view, table, names, scale)
        return np.hstack(run(predicted, tasks, len(tasks), n_jobs=stack.n_jobs, title="Predicting"))

    options = {"grid": grid, "scale": scale, "sample_weight": sample_weight}
    return dependence(mean, view, table, names, plot=plot, ax=ax, **options)
