"""One column of a user's frame as numbers: its kind, its levels and its values."""

import datetime
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ensemblage.core.checks import listed, warn
from ensemblage.core.table import Column, Kind, Unit, natural_key

MICROSECONDS_A_DAY = 86_400_000_000
NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")  # to `infer_dtype`
_KINDS_OF_OBJECTS: dict[str, Kind] = {
    **dict.fromkeys([*NUMBERS, "timedelta", "time"], "number"),
    **dict.fromkeys(["date", "datetime", "datetime64", "period"], "date"),
    "boolean": "boolean",
}
_MANY_LEVELS = 20


def label(value: Any) -> str:
    """A level's text. `1`, `1.0` and `"1"` are one level."""
    if isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer():
        return str(int(value))  # type: ignore[call-overload]
    return str(value)


def as_series(values: Any) -> pd.Series:
    """One column of any library, with Arrow's categories and objects in pandas' own types."""
    if not isinstance(values, pd.Series | pd.Index | np.ndarray | list | tuple):
        import narwhals

        column = narwhals.from_native(values, pass_through=True, allow_series=True)
        values = column.to_pandas() if isinstance(column, narwhals.Series) else values
    series = values if isinstance(values, pd.Series) else pd.Series(values)
    if isinstance(series.dtype, pd.ArrowDtype) and series.dtype.kind == "O":
        return series.array.__arrow_array__().to_pandas().rename(series.name)
    return series


def _objects(series: pd.Series) -> str:
    """What a column's known values are, in the words of `infer_dtype`."""
    found = types.infer_dtype(series, skipna=True)
    if found.startswith("mixed"):  # it takes NaT, and decimals beside floats, for strangers
        known = series.dropna()
        is_numeric = all(isinstance(value, Real | Decimal) for value in known)
        return "floating" if is_numeric else types.infer_dtype(known)
    return found


def _kind(series: pd.Series) -> Kind:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return "ordinal" if dtype.ordered else "category"
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {series.name!r} is complex.")
    if dtype.kind in "biufmM":
        return "boolean" if dtype.kind == "b" else "date" if dtype.kind == "M" else "number"
    return _KINDS_OF_OBJECTS.get(_objects(series), "category")


def _labelled(series: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the column's labels (-1 if missing), and those labels."""
    try:
        codes, distinct = series.array.factorize()
    except TypeError:  # values that cannot be hashed, such as lists
        codes, distinct = pd.factorize(series.map(str, na_action="ignore"))
    return codes, [label(value) for value in distinct.tolist()]


def _positions(codes: np.ndarray, labels: list[str], levels: tuple[str, ...]) -> np.ndarray:
    index = {level: j for j, level in enumerate(levels)}
    return np.array([*(index.get(text, np.nan) for text in labels), np.nan], float)[codes]


def _days(series: pd.Series) -> np.ndarray:
    if types.infer_dtype(series, skipna=True) == "period":  # a month, say, counts as its start
        series = pd.Series(pd.PeriodIndex(series).to_timestamp())
    if isinstance(series.dtype, pd.ArrowDtype) or series.dtype.kind != "M":
        series = pd.to_datetime(series, utc=True, format="ISO8601").dt.tz_localize(None)
    ticks = series.to_numpy("datetime64[us]")  # in UTC
    days = ticks.view(np.int64) / MICROSECONDS_A_DAY
    days[np.isnat(ticks)] = np.nan
    return days


def as_moment(days: float) -> datetime.datetime:
    """The instant, in UTC, that a date column holds as `days`."""
    elapsed = datetime.timedelta(microseconds=round(days * MICROSECONDS_A_DAY))
    return datetime.datetime(1970, 1, 1) + elapsed


def _unit(series: pd.Series) -> Unit:
    """What a duration or a time of day is counted in. Other columns have no unit."""
    objects = _objects(series) if series.dtype == object else None
    if objects == "time":
        return "hours since midnight"
    return "days" if objects == "timedelta" or series.dtype.kind == "m" else ""


def _numbers(series: pd.Series) -> np.ndarray:
    if (unit := _unit(series)) == "days":
        series = series if series.dtype.kind == "m" else pd.to_timedelta(series)
        series = series / pd.Timedelta(days=1)
    elif unit:
        clock = series.map(lambda time: time.strftime("%H:%M:%S.%f"), na_action="ignore")
        series = pd.to_timedelta(clock) / pd.Timedelta(hours=1)
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return series.to_numpy()
    return series.to_numpy(float, na_value=np.nan)


def _warn_of_numbers(name: str, series: pd.Series, codes: np.ndarray, labels: list[str]) -> None:
    """A few words, such as `<0.5`, turn a column of measurements into text."""
    if series.dtype != "category" and (len(labels) > _MANY_LEVELS or _objects(series) != "string"):
        words = np.flatnonzero(pd.isna(pd.to_numeric(labels, errors="coerce")))
        if 0 < 2 * np.isin(codes, words).sum() < series.count():
            warn(
                f"Column {name!r} mixes numbers with {listed((labels[j] for j in words), 2)}, so "
                "it is read as categories. Convert it with pandas.to_numeric if it holds numbers."
            )


def describe(name: str, series: pd.Series, trained: np.ndarray) -> tuple[Column, np.ndarray]:
    """A training column's type and values. Its levels are those of the rows `trained`."""
    kind = _kind(series := as_series(series))
    if kind not in ("category", "ordinal"):
        values = _days(series) if kind == "date" else _numbers(series)
        return Column(name, kind, unit=_unit(series)), values
    codes, labels = _labelled(series)
    if kind == "ordinal":
        levels = tuple(label(value) for value in series.cat.categories)
    else:
        present = np.flatnonzero(np.bincount(codes[trained] + 1)[1:])
        levels = tuple(sorted({labels[j] for j in present}, key=natural_key))
        _warn_of_numbers(name, series, codes, labels)
    return Column(name, kind, levels), _positions(codes, labels, levels)


def conform(column: Column, series: pd.Series) -> tuple[np.ndarray, dict[str, int]]:
    """A new column's values as `column` holds them, and how often each unseen level occurs."""
    series = as_series(series)
    if column.has_levels:
        codes, labels = _labelled(series)
        values = _positions(codes, labels, column.levels)
        unseen = np.bincount(codes[np.isnan(values) & (codes >= 0)])
        return values, {labels[j]: int(unseen[j]) for j in np.flatnonzero(unseen)}
    if column.unit and _unit(series) not in ("", column.unit):
        raise ValueError(
            f"Column {column.name!r} was counted in {column.unit} in training, and would now be in "
            f"{_unit(series)}. Give it the type that it had: times of day, or durations."
        )
    kind = _kind(series)
    is_date = column.kind == "date"
    try:
        if kind in ("category", "ordinal"):
            return (_days if is_date else _numbers)(series.astype(object)), {}
        if is_date == (kind == "date"):
            return (_days if is_date else _numbers)(series), {}
        if series.isna().all():
            return np.full(len(series), np.nan), {}
    except (ValueError, TypeError):
        pass
    raise ValueError(
        f"Column {column.name!r} held {column.kind}s in training, but now holds "
        f"{listed(series.dropna().unique(), 3)}. Convert it to {column.kind}s."
    )
