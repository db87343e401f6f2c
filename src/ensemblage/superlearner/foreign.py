"""Another package's estimator, fed and read as one of ours."""

import re
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from ensemblage.core.data import Data
from ensemblage.core.design import designed
from ensemblage.core.estimator import Classifier, Estimator, Regressor, parameters
from ensemblage.core.folds import own_folds
from ensemblage.core.inputs import class_codes
from ensemblage.core.outcomes import Classes
from ensemblage.core.table import Table

# Libraries that take every core unless they are told otherwise, and how to tell them.
_THREAD_OPTIONS = {"lightgbm": "n_jobs", "xgboost": "n_jobs", "catboost": "thread_count"}


def final_step(estimator: Any) -> tuple[str, Any]:
    """The estimator that predicts, and the prefix of its fit parameters."""
    if not isinstance(estimator, Pipeline):
        return "", estimator
    name, last = estimator.steps[-1]
    prefix, inner = final_step(last)
    return f"{name}__{prefix}", inner


def classifies_rows(estimator: Any) -> bool:
    """Whether an estimator is a classifier, even one that declares no scikit-learn tags."""
    try:
        return hasattr(estimator, "predict_proba") or is_classifier(estimator)
    except AttributeError:
        return False


def _parts(estimator: Any) -> dict[str, Any]:
    """The estimator and all that are nested in it, by the prefix of their parameters."""
    nested = estimator.get_params(deep=True)
    return {"": estimator} | {f"{k}__": v for k, v in nested.items() if hasattr(v, "get_params")}


def _package(estimator: Any) -> str:
    return type(estimator).__module__.partition(".")[0]


def _searched(estimator: Any) -> Any:
    """What a search such as GridSearchCV wraps and hands its input to; otherwise the estimator."""
    return (
        _searched(estimator.estimator)
        if hasattr(estimator, "refit") and hasattr(estimator, "estimator")
        else estimator
    )


def weight_argument(estimator: Any) -> str | None:
    """The name under which `fit` takes case weights, if it does."""
    prefix, last = final_step(_searched(estimator))
    if _searched(last) is not last:
        inner = weight_argument(last)
        return inner and prefix + inner
    passes_on = type(last).__name__.startswith(("Stacking", "Voting"))
    return (
        f"{prefix}sample_weight" if passes_on or has_fit_parameter(last, "sample_weight") else None
    )


def _wants_raw(estimator: Any) -> bool:
    first = _searched(estimator)
    while isinstance(first, Pipeline):
        first = first.steps[0][1]
    return isinstance(first, ColumnTransformer | Estimator)


def _takes_missing(estimator: Any) -> bool:
    if any("Imputer" in type(part).__name__ for part in _parts(estimator).values()):
        return True
    inner = _searched(estimator)
    steps = [step for _, step in inner.steps] if isinstance(inner, Pipeline) else [inner]
    try:
        return all(get_tags(s).input_tags.allow_nan for s in steps if hasattr(s, "fit"))
    except AttributeError:  # it declares nothing
        return _package(estimator) == "catboost"


def _settings(estimator: Any, data: Data, seed: int) -> dict[str, Any]:
    """A seed where it has none, one thread, and folds that respect the caller's groups and time."""
    settings: dict[str, Any] = {}
    for prefix, part in _parts(estimator).items():
        own, package = part.get_params(deep=False), _package(part)
        if own.get("random_state", 0) is None:
            settings[f"{prefix}random_state"] = seed
        if package in _THREAD_OPTIONS and own.get(_THREAD_OPTIONS[package]) in (None, -1):
            settings[prefix + _THREAD_OPTIONS[package]] = 1
        if package == "catboost":
            settings[f"{prefix}allow_writing_files"] = own.get("allow_writing_files", False)
            if not own.keys() & {"random_seed", "random_state"}:
                settings[f"{prefix}random_seed"] = seed
        is_structured = data.scheme.groups is not None or data.scheme.times is not None
        sees_all_rows = part is final_step(estimator)[1] or (
            isinstance(estimator, Pipeline) and any(part is step for _, step in estimator.steps)
        )
        tunes = "cv" in own and (own["cv"] is None or isinstance(own["cv"], int))
        if is_structured and sees_all_rows and tunes and "Stacking" not in type(part).__name__:
            settings[f"{prefix}cv"] = own_folds(data, own["cv"] or 5)
    return settings


def _safe_names(names: list[str]) -> list[str]:
    """Distinct names without the characters that LightGBM and XGBoost refuse."""
    safe = [re.sub(r'[\[\]<{}":,]', "_", name) for name in names]
    is_distinct = len({name.replace(" ", "_") for name in safe}) == len(safe)
    return safe if is_distinct else [f"{name}_{j}" for j, name in enumerate(safe)]


@parameters
class Adapted(Estimator):
    """Encodes a table for `estimator`, whose fitted copy is `estimator_`."""

    estimator: Any = None
    encode: bool = True
    random_state: Any = None

    def _input(self, table: Table) -> Any:
        """A fresh copy, as a learner may change its input."""
        if self.design_ is not None:
            matrix = self.design_.matrix(table, keep_missing=self.keeps_missing_).T
            if not self.schema_.named and _package(final_step(self.estimator)[1]) != "lightgbm":
                return np.ascontiguousarray(matrix)
            return pd.DataFrame(matrix, columns=_safe_names(self.design_.names), copy=False)
        return table.raw()

    def _labels(self, data: Data) -> np.ndarray:
        if not isinstance(data.outcome, Classes) or not classifies_rows(self.estimator):
            return data.y.copy()
        codes = data.y.astype(np.intp)
        return codes if self._counts_classes() else data.outcome.classes[codes]

    def _counts_classes(self) -> bool:
        """XGBoost takes no labels but 0, 1, 2, ..., and CatBoost turns others into text."""
        return any(
            _package(part) in ("xgboost", "catboost") for part in _parts(self.estimator).values()
        )

    def _fit(self, data: Data) -> None:
        is_raw = not self.encode or _wants_raw(self.estimator)
        self.design_ = None if is_raw else designed(data.table)[0]
        self.keeps_missing_ = _takes_missing(self.estimator)
        estimator = clone(self.estimator)
        estimator.set_params(**_settings(estimator, data, self.seed_))
        options: dict[str, Any] = {}
        if (argument := weight_argument(estimator)) and (data.weights != 1).any():
            options[argument] = data.weights.copy()
        prefix, last = final_step(estimator)
        if isinstance(last, Estimator):  # one of ours, at the end of a Pipeline
            options |= {
                f"{prefix}groups": data.scheme.groups,
                f"{prefix}time_order": data.scheme.times,
            }
        with config_context(enable_metadata_routing=False):
            estimator.fit(self._input(data.table), self._labels(data), **options)
        self.estimator_ = estimator

    def _predict(self, table: Table) -> np.ndarray:
        X, outcome = self._input(table), self.outcome_
        if not isinstance(outcome, Classes) or not classifies_rows(self.estimator_):
            values = np.asarray(self.estimator_.predict(X), float)
            return (values[:, 0] if values.shape == (len(table), 1) else values).clip(
                *outcome.bounds
            )
        shares = np.asarray(self.estimator_.predict_proba(X), float)
        if not self._counts_classes() and hasattr(self.estimator_, "classes_"):
            shares = shares[
                :, class_codes(np.asarray(self.estimator_.classes_), outcome.classes).argsort()
            ]
        return shares if outcome.shape else shares[:, 1]


@parameters
class AdaptedRegressor(Regressor, Adapted):
    """Another package's regressor, which now takes tables as they are."""

    loss: str | None = None


@parameters
class AdaptedClassifier(Classifier, Adapted):
    """Another package's classifier, which now takes tables as they are."""
