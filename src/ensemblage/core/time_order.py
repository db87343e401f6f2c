"""A user's `time_order` as ranks. Text is never sorted by its letters, which would leak."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.checks import listed

_DIGITS = re.compile(r"[0-9]+")


def _keys(labels: pd.Series) -> Any:
    """What to sort distinct texts by: numbers, ISO dates, or counters as in `w9` and `2024Q1`."""
    with suppress(ValueError):
        return pd.to_numeric(labels)
    counters = [tuple(map(int, _DIGITS.findall(text))) for text in labels]
    if starts_with_year := all(own and 1000 <= own[0] <= 9999 for own in counters):
        with suppress(ValueError):
            return pd.to_datetime(labels, utc=True, format="ISO8601")
    is_one_pattern = len({_DIGITS.sub("0", text) for text in labels}) == 1
    if is_one_pattern and (starts_with_year or len(counters[0]) <= 1):
        return pd.Series(counters)
    raise ValueError(
        f"time_order holds text whose order is not plain: {listed(labels, 3)}. Give numbers, "
        "dates (from pandas.to_datetime, with their format) or an ordered category."
    )


def time_ranks(values: pd.Series) -> np.ndarray:
    """Each row's rank among the distinct times, none of which may be missing."""
    if not getattr(values.dtype, "ordered", False):
        values = pd.Series(np.asarray(values)) if values.dtype == "category" else values
        if pd.api.types.infer_dtype(values) in ("string", "mixed-integer"):
            codes, labels = pd.factorize(values.astype(str))
            return pd.factorize(_keys(pd.Series(labels)), sort=True)[0][codes]
    return pd.factorize(values, sort=True)[0]
