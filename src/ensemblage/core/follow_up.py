"""A user's times, events and periods as arrays, checked before any long work starts."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.checks import check_number, listed, warn
from ensemblage.core.frames import as_source
from ensemblage.core.inputs import Vector, numbers

MAX_PERIODS = 100


def _two_columns(y: Any) -> list[Any]:
    if isinstance(y, tuple) and len(y) == 2:
        return list(y)
    if names := getattr(getattr(y, "dtype", None), "names", None):
        columns = [y[name] for name in names]
    else:
        is_table = hasattr(y, "columns") or np.ndim(y) == 2
        columns = [own for _, own in pd.DataFrame(as_source(y)).items()] if is_table else [y]
        # Only a frame of the user's has an index to check against that of X.
        columns = columns if isinstance(y, pd.DataFrame) else [np.asarray(c) for c in columns]
    if len(columns) != 2:
        raise ValueError(
            f"y must have two columns, the time and the event, but has {len(columns)}. "
            'Give data[["time", "event"]], or the tuple (time, event).'
        )
    return columns


def _is_indicator(values: np.ndarray) -> bool:
    return bool((np.isin(values, [0, 1]) | np.isnan(values)).all())


def read_follow_up(y: Any, vector: Vector) -> np.ndarray:
    """`y` as (n, 2): the time, and 1 for an event. A duration is counted in days."""
    remedy = "Give a time since entry, and an event that is True or 1 if it happened."
    given = (vector("y", column) for column in _two_columns(y))
    time, event = (
        numbers("y", own / np.timedelta64(1, "D") if own.dtype.kind == "m" else own, remedy)
        for own in given
    )
    if _is_indicator(time) and not _is_indicator(event):  # as in scikit-survival's arrays
        time, event = event, time
    if not _is_indicator(event):
        raise ValueError(
            f"The event in y must be 1 or 0, but holds {listed(np.unique(event[event == event]))}. "
            "Give a comparison such as status == 2."
        )
    if (time < 0).any():
        raise ValueError(f"The time in y is negative at position {(time < 0).argmax()}. {remedy}")
    return np.column_stack([time, event])


def read_times(argument: str, times: Any) -> np.ndarray:
    """One time or several, as a vector."""
    values = numbers(argument, np.atleast_1d(times))
    if values.ndim != 1 or not values.size or not (values >= 0).all():
        raise ValueError(
            f"{argument} must be one time or a list of times from 0 up, not {times!r}."
        )
    return values


def read_periods(periods: Any, horizon: float | None, longest: float) -> int | np.ndarray | None:
    """A number of periods, or their ends, which stop at the horizon or the longest follow-up."""
    if horizon is not None and horizon > longest:
        raise ValueError(f"horizon={horizon:g} is beyond the longest follow-up, {longest:g}.")
    if periods is None or isinstance(periods, Integral) or np.ndim(periods) == 0:
        check_number("periods", periods, 1, MAX_PERIODS, whole=True, also=[None])
        return None if periods is None else int(periods)
    ends = read_times("periods", periods)
    if (np.diff(ends) <= 0).any() or not 0 < np.count_nonzero(ends) <= MAX_PERIODS:
        raise ValueError(
            f"periods must be a number, or up to {MAX_PERIODS} times in rising order, "
            f"not {listed(ends)}."
        )
    if horizon is None and ends[-1] > longest:
        warn(f"periods reach {ends[-1]:g}, but are cut at the longest follow-up, {longest:g}.")
    last = min(ends[-1], longest) if horizon is None else horizon
    return np.append(ends[(ends > 0) & (ends < last)], last)
