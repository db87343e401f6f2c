"""Users' frames and arrays as Tables, for training and for prediction."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from ensemblage.core.checks import counted, listed, suggestion, warn
from ensemblage.core.columns import conform, describe
from ensemblage.core.limits import MAX_COLUMNS, MAX_LEVELS
from ensemblage.core.table import Column, Schema, Table, source_names

_IDENTIFIER_SHARE, _IDENTIFIER_LEVELS = 0.9, 20


def as_source(X: Any) -> Any:
    """`X` as a pandas frame, or as a two-dimensional array."""
    if type(X) is dict or (isinstance(X, np.ndarray) and X.dtype.names):
        X = pd.DataFrame(X)
    elif not isinstance(X, pd.DataFrame | np.ndarray | list | tuple):
        import narwhals

        frame = narwhals.from_native(X, pass_through=True)
        frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
        X = frame.to_pandas() if isinstance(frame, narwhals.DataFrame) else X
    if isinstance(X, pd.DataFrame):
        if not X.shape[1]:
            raise ValueError("X has no columns.")
        return X
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return X
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, object)  # keeps numbers as numbers beside text
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")


def _names(source: Any) -> tuple[list[str], bool]:
    names, named = source_names(source)
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"X has more than one column named {listed(repeated)}. Rename them.")
    return names, named


def _is_plain(source: Any) -> bool:
    return isinstance(source, np.ndarray) and source.dtype.kind in "iuf"


def _transposed(array: np.ndarray, columns: Any) -> np.ndarray:
    """Some columns of a numeric array as float rows, in blocks that stay in the cache."""
    values = np.empty((len(columns), len(array)))
    step = max(64, 2**15 // array.shape[1])
    for start in range(0, len(array), step):
        values[:, start : start + step] = array[start : start + step, columns].T
    return values


def _finished(schema: Schema, values: np.ndarray, source: Any) -> Table:
    if np.isinf(values).any():
        j, row = np.argwhere(np.isinf(values))[0]
        raise ValueError(
            f"Column {schema.columns[j].name!r} holds infinity at position {row}. "
            "Replace it with a finite number, or with NaN for a missing value."
        )
    return Table(schema, values, source)


def _is_identifier(column: Column, values: np.ndarray) -> bool:
    n_levels = len(column.levels)
    if column.kind != "category" or n_levels < _IDENTIFIER_LEVELS:
        return False
    return n_levels >= _IDENTIFIER_SHARE * int(np.count_nonzero(values == values))


def training_table(source: Any, trained: np.ndarray) -> Table:
    """The table of a frame or array from `as_source`. `trained` marks the rows that may be used."""
    if source.shape[1] > MAX_COLUMNS:
        raise ValueError(f"X has {source.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}.")
    names, named = _names(source)
    if _is_plain(source):
        schema = Schema.of([Column(name, "number") for name in names], names, named)
        return _finished(schema, _transposed(source, np.arange(len(names))), source)
    columns: list[Column] = []
    values = np.empty(source.shape[::-1])
    for name, (_, series) in zip(names, pd.DataFrame(source).items(), strict=True):
        column, values[len(columns)] = describe(name, series, trained)
        if column.has_levels and _is_identifier(column, values[len(columns)][trained]):
            warn(f"Column {name!r} is left out: its text differs in nearly every row.")
        elif len(column.levels) > MAX_LEVELS:
            raise ValueError(
                f"Column {name!r} has {len(column.levels):,} levels, and the limit is "
                f"{MAX_LEVELS:,}. Leave it out, or group its levels."
            )
        else:
            columns.append(column)
    return _finished(Schema.of(columns, names, named), values[: len(columns)], source)


def _aligned(source: Any, schema: Schema, owner: str) -> tuple[Any, list[int]]:
    """The input with its columns in training order, and where the schema's columns are in it."""
    names, named = _names(source)
    is_frame = isinstance(source, pd.DataFrame)
    if (named and schema.named) or (is_frame and set(schema.input_names) <= set(names)):
        index = {name: j for j, name in enumerate(names)}
        if absent := [name for name in schema.names if name not in index]:
            extra = [name for name in names if name not in schema.input_names]
            hint = suggestion(absent[0], extra) if extra else ""
            raise ValueError(
                f"X lacks {listed(absent)}, which the model was trained on. "
                + (hint if hint.startswith("Did") else "Columns are matched by name.")
            )
        if tuple(names) != schema.input_names:
            names = [name for name in schema.input_names if name in index]
            source = source.iloc[:, [index[name] for name in names]]
    elif len(names) != len(schema.input_names):
        raise ValueError(
            f"X has {len(names)} features, but {owner} is expecting "
            f"{len(schema.input_names)} features as input."
        )
    else:
        names = list(schema.input_names)
        if schema.named or named:
            source = pd.DataFrame(source).set_axis(
                names if schema.named else range(len(names)), axis=1
            )
    index = {name: j for j, name in enumerate(names)}
    return source, [index[name] for name in schema.names]


def new_table(X: Any, schema: Schema, owner: str = "the model", *, strict: bool = False) -> Table:
    """New rows as a model of `schema` reads them.

    An unseen level counts as missing, with a warning; if `strict`, it is an error.
    """
    source, positions = _aligned(as_source(X), schema, owner)
    if _is_plain(source) and all(c.kind in ("number", "boolean") for c in schema.columns):
        return _finished(schema, _transposed(source, positions), source)
    every_series = [series for _, series in pd.DataFrame(source).items()]
    values = np.empty((len(positions), len(source)))
    for j, (column, position) in enumerate(zip(schema.columns, positions, strict=True)):
        values[j], unseen = conform(column, every_series[position])
        if unseen and strict:
            raise ValueError(
                f"Column {column.name!r} holds {listed(unseen)}, which the evaluated table lacks. "
                f"Its levels are {listed(column.levels)}."
            )
        if unseen:
            warn(
                f"Column {column.name!r} has a level not seen in training ({listed(unseen)}) in "
                f"{counted(sum(unseen.values()), 'row')}, where it counts as missing."
            )
    return _finished(schema, values, source)
