"""Values that JSON lacks, each as a tag and a list of simpler parts."""

import datetime
import decimal
import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sklearn

from ensemblage.files.model.archive import require
from ensemblage.files.model.classes import defaults

# A few bytes of JSON must not stand for much memory.
MAX_RANGE = 100_000
_MAX_PADDING = 256  # NumPy pads every text of an array to the longest

_SPLITTERS = (
    *("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold", "TimeSeriesSplit"),
    *("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit", "PredefinedSplit"),
    *("LeaveOneOut", "LeavePOut", "LeaveOneGroupOut", "LeavePGroupsOut"),
    *("RepeatedKFold", "RepeatedStratifiedKFold"),
)


@cache
def _splitters() -> dict[str, type]:
    """scikit-learn imports their module only now, which most commands are spared."""
    return {name: getattr(sklearn.model_selection, name) for name in _SPLITTERS}


class Form(NamedTuple):
    """Which values a tag is for, how one is taken apart, and how it is put together again."""

    suits: Callable[[Any], bool]
    parts: Callable[[Any], Any]
    whole: Callable[..., Any]


def _exactly(*kinds: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in kinds


def _among(kinds: Any) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kinds)


def _object_array(shape: tuple[int, ...], *items: Any) -> np.ndarray:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _text_array(shape: tuple[int, ...], *items: Any) -> np.ndarray:
    require(all(isinstance(item, str | bytes) for item in items), "an array of text holds more")
    lengths = [len(item) + 1 for item in items] or [1]
    require(len(lengths) * max(lengths) <= _MAX_PADDING * sum(lengths), "a text is too long")
    return np.array(items or np.empty(0, str)).reshape(shape)


def _array_form(kinds: str, whole: Callable[..., np.ndarray]) -> Form:
    return Form(
        lambda value: isinstance(value, np.ndarray) and value.dtype.kind in kinds,
        lambda array: [array.shape, *array.ravel().tolist()],
        whole,
    )


def _range(start: int, stop: int, step: int) -> range:
    require(len(numbers := range(start, stop, step)) <= MAX_RANGE, "a range is too long")
    return numbers


def _frame(index: pd.Index, names: pd.Index, *columns: np.ndarray) -> pd.DataFrame:
    require(all(column.shape == index.shape for column in columns), "a table is ragged")
    return pd.DataFrame(dict(enumerate(columns)), index=index).set_axis(names, axis=1)


def _series(index: pd.Index, values: np.ndarray) -> pd.Series:
    require(values.shape == index.shape, "a series is ragged")
    return pd.Series(values, index)


def _splitter_parts(splitter: Any) -> list[Any]:
    """Its name and what differs from the defaults, which other releases take too."""
    kind: type = type(splitter)
    given = vars(splitter) | getattr(splitter, "cvargs", {})
    arguments = {k: given[k] for k, v in defaults(kind).items() if given[k] is not v}
    return [kind.__name__, arguments]


def _scalar(array: np.ndarray) -> Any:
    return array.reshape(())[()]


# The first form that suits a value is used.
FORMS: dict[str, Form] = {
    "float": Form(
        lambda v: isinstance(v, float) and not math.isfinite(v), lambda v: [str(v)], float
    ),
    "tuple": Form(_exactly(tuple), list, lambda *items: items),
    "dict": Form(_among(dict), lambda v: [list(p) for p in v.items()], lambda *pairs: dict(pairs)),
    "set": Form(_exactly(set, frozenset), lambda v: sorted(v, key=repr), lambda *items: set(items)),
    "range": Form(_exactly(range), lambda v: [v.start, v.stop, v.step], _range),
    "bytes": Form(_among(bytes), lambda v: [v.hex()], bytes.fromhex),
    "scalar": Form(_among(np.generic), lambda v: [np.asarray(v)], _scalar),
    "objects": _array_form("OT", _object_array),
    "texts": _array_form("US", _text_array),
    "decimal": Form(_exactly(decimal.Decimal), lambda v: [str(v)], decimal.Decimal),
    "date": Form(_exactly(datetime.date), lambda v: [v.isoformat()], datetime.date.fromisoformat),
    "moment": Form(_among(datetime.datetime), lambda v: [v.isoformat()], pd.Timestamp),
    "interval": Form(_exactly(pd.Interval), lambda v: [v.left, v.right, v.closed], pd.Interval),
    "index": Form(
        _among(pd.Index),
        lambda v: [v.name, range(v.start, v.stop, v.step) if hasattr(v, "step") else v.tolist()],
        lambda name, labels: pd.Index(labels, name=name),
    ),
    "series": Form(_exactly(pd.Series), lambda v: [v.index, v.to_numpy()], _series),
    "frame": Form(
        _exactly(pd.DataFrame),
        lambda v: [v.index, v.columns, *(column.to_numpy() for _, column in v.items())],
        _frame,
    ),
    "splitter": Form(
        lambda value: type(value) in _splitters().values(),
        _splitter_parts,
        lambda name, arguments: _splitters()[name](**arguments),
    ),
}
