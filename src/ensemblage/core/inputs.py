"""The arguments of `fit` as Data, checked before any long work starts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from ensemblage.core.checks import counted, listed, warn
from ensemblage.core.columns import NUMBERS, as_series
from ensemblage.core.data import Data
from ensemblage.core.frames import as_source, training_table
from ensemblage.core.limits import MAX_CLASSES
from ensemblage.core.outcomes import Count, Outcome, of_classes
from ensemblage.core.scheme import FoldScheme
from ensemblage.core.table import Table
from ensemblage.core.time_order import time_ranks

# Takes y as given, a function that reads one value a row, and the rows of positive weight.
# Gives the outcome and y as floats, NaN where it is missing.
Vector = Callable[[str, Any], np.ndarray]
OutcomeReader = Callable[[Any, Vector, np.ndarray], tuple[Outcome, np.ndarray]]


def _is_reordered(index: Any, other: Any) -> bool:
    if not (isinstance(index, pd.Index) and isinstance(other, pd.Index)) or index.equals(other):
        return False
    return len(index) == len(other) and index.isin(other).all() and other.isin(index).all()


def vector(source: Any, argument: str, values: Any) -> np.ndarray:
    """An argument that has one value for each row of `source`."""
    if isinstance(values, str):
        raise ValueError(
            f"{argument} must hold one value for each row of X, not a name. "
            f"Give the column itself: {argument}=data[{values!r}]."
        )
    index, own = getattr(source, "index", None), getattr(values, "index", None)
    if _is_reordered(index, own):
        raise ValueError(
            f"X and {argument} have the same index labels in different orders, so their rows "
            f"would be mismatched. Align them first: {argument}.loc[X.index]."
        )
    if isinstance(values, list | tuple) and any(isinstance(value, str) for value in values):
        values = np.array(values, object)  # or NaN would become the text "nan"
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = column_or_1d(array, warn=True) if argument == "y" else array[:, 0]
    if array.shape != (len(source),):
        raise ValueError(
            f"{argument} must have one value for each of the {len(source):,} rows of X, "
            f"but has shape {array.shape}."
        )
    return array


def numbers(argument: str, values: np.ndarray, remedy: str = "") -> np.ndarray:
    """A vector as floats, with NaN for missing values."""
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {argument} is complex.")
    if values.dtype.kind not in "biuf":
        if pd.api.types.infer_dtype(values, skipna=True) not in (*NUMBERS, "boolean"):
            found = listed(pd.unique(values[~pd.isna(values)]), 3)
            raise ValueError(f"{argument} must hold numbers, but holds {found}. {remedy}".strip())
        values = np.where(pd.isna(values), np.nan, values)
    values = values.astype(float)
    if np.isinf(values).any():
        raise ValueError(f"{argument} contains infinity at position {np.isinf(values).argmax()}.")
    return values


def read_numbers(outcome: Outcome, y: np.ndarray, owner: str) -> np.ndarray:
    """The outcome of a regressor called `owner`."""
    classifier = (
        owner.replace("Regressor", "Classifier") if "Regressor" in owner else "a classifier"
    )
    values = numbers("y", y, f"For classes, use {classifier}.")
    low, high = outcome.bounds
    if (outside := (values < low) | (values > high)).any():
        raise ValueError(
            f"y holds {values[outside][0]:g}, but a {outcome.kind} lies from {low:g} to {high:g}. "
            "Choose another loss."
        )
    return values


def read_classes(y: np.ndarray, weighted: np.ndarray, owner: str) -> tuple[Outcome, np.ndarray]:
    """The outcome of a classifier called `owner`: its classes, and each row's code."""
    known = ~pd.isna(y)
    labels = pd.Series(y[known & weighted]).infer_objects()
    regressor = owner.replace("Classifier", "Regressor") if "Classifier" in owner else "a regressor"
    if labels.dtype.kind in "fc" and (numbers("y", labels.to_numpy()) % 1 != 0).any():
        raise ValueError(f"Unknown label type: continuous. For a numeric outcome, use {regressor}.")
    distinct = np.asarray(labels.unique(), y.dtype if y.dtype.kind in "US" else None)
    try:
        classes = np.sort(distinct)
    except TypeError:
        raise ValueError(
            f"y mixes text and numbers: {listed(distinct)}. Use one or the other."
        ) from None
    if len(classes) == 1:
        raise ValueError(
            f"y has only one class, {listed(classes)}. A classifier needs two or more."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} classes, and the limit is {MAX_CLASSES}. "
            f"For a numeric outcome, use {regressor}."
        )
    return of_classes(classes), class_codes(y, classes)


def class_codes(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each label's position in `classes`, or NaN."""
    codes, labels = pd.factorize(y)
    positions = {label: j for j, label in enumerate(pd.Index(classes))}  # in a dict, True is 1
    return np.array([*(positions.get(label, np.nan) for label in pd.Index(labels)), np.nan])[codes]


def known_classes(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The codes of labels that must all be among a fitted model's classes, or missing."""
    codes = class_codes(y, classes)
    if (strange := np.isnan(codes) & ~pd.isna(y)).any():
        raise ValueError(
            f"y holds {listed(pd.unique(y[strange]), 3)}, but the classes are {listed(classes)}."
        )
    return codes


def read_exposure(source: Any, outcome: Outcome, exposure: Any, offset: Any) -> np.ndarray | None:
    """Each row's exposure, given as such or as its logarithm, the offset."""
    if exposure is None and offset is None:
        return None
    if exposure is not None and offset is not None:
        raise ValueError("Give exposure or offset, which is its logarithm, and not both.")
    name, given = ("exposure", exposure) if offset is None else ("offset", offset)
    if not isinstance(outcome, Count):
        raise ValueError(f'{name} is for counts. Set loss="poisson".')
    values = numbers(name, vector(source, name, given))
    values = values if offset is None else np.exp(values)
    if not (values > 0).all():
        raise ValueError(f"{name} is missing or not positive at position {(values > 0).argmin()}.")
    return values


def labelled_vector(source: Any, argument: str, values: Any) -> pd.Series:
    """As `vector`, but categories keep their order and a column its name."""
    array = vector(source, argument, values)
    if isinstance(values, pd.DataFrame):
        values = values.iloc[:, 0]
    is_typed = hasattr(values, "dtype") and not isinstance(values, np.ndarray | pd.MultiIndex)
    return as_series(values if is_typed else array)


def _complete(source: Any, argument: str, values: Any) -> pd.Series:
    series = labelled_vector(source, argument, values)
    if series.hasnans:
        raise ValueError(
            f"{argument} is missing at position {series.isna().argmax()}. Every row needs one."
        )
    return series


def read_scheme(source: Any, sample_weight: Any, groups: Any, time_order: Any) -> FoldScheme:
    """The weights, groups and time order of the rows of `source`."""
    weights = np.ones(len(source))
    if sample_weight is not None:
        weights = numbers("sample_weight", vector(source, "sample_weight", sample_weight))
        if not (weights >= 0).all():
            raise ValueError(
                f"sample_weight is missing or negative at position {(weights >= 0).argmin()}. "
                "Use 0 to leave a row out."
            )
        if not weights.any():
            raise ValueError("sample_weight is zero in every row: at least one must be non-zero.")
    if groups is not None:
        groups = pd.factorize(np.asarray(_complete(source, "groups", groups)), sort=True)[0]
    if time_order is not None:
        time_order = time_ranks(_complete(source, "time_order", time_order))
    return FoldScheme(weights, groups, time_order)


def rows_to_score(X: Any, y: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which rows have an outcome, and those rows' outcomes and weights."""
    source = as_source(X)
    y, weights = vector(source, "y", y), read_scheme(source, sample_weight, None, None).weights
    known = ~pd.isna(y)
    if not weights[known].any():
        raise ValueError("y is missing (NaN) in every row that has a weight.")
    return known, y[known], weights[known]


def read_data(
    X: Any,
    y: Any,
    read_outcome: OutcomeReader,
    seed: int,
    *,
    table: Table | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    time_order: Any = None,
    exposure: Any = None,
    offset: Any = None,
) -> Data:
    """Everything that a fit is given, as Data. `table` is X, if a fitted model has read it."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    source = as_source(X)
    if not len(source):
        raise ValueError("X has no rows.")
    scheme = read_scheme(source, sample_weight, groups, time_order)
    weighted = scheme.weights > 0
    outcome, values = read_outcome(y, lambda name, v: vector(source, name, v), weighted)
    absent = np.isnan(values).reshape(len(values), -1).any(axis=1)
    trained = weighted & ~absent
    if not trained.any():
        raise ValueError("y is missing (NaN) in every row that has a weight.")
    if n_absent := int((absent & weighted).sum()):
        warn(f"y is missing in {counted(n_absent, 'row')}: not trained on, but still predicted.")
    scheme.weights[absent] = 0
    return Data(
        training_table(source, trained) if table is None else table,
        outcome.on_rows(values[trained], scheme.weights[trained]),
        values,
        scheme,
        seed,
        read_exposure(source, outcome, exposure, offset),
    )
