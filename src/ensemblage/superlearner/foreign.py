"""Another package's estimator, fed and read as one of ours."""

import copy
import re
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from ensemblage.core.data import Data
from ensemblage.core.design import designed
from ensemblage.core.estimator import Classifier, Estimator, Regressor, parameters
from ensemblage.core.folds import make_folds, self_tuning_folds
from ensemblage.core.inputs import class_codes
from ensemblage.core.outcomes import Classes, Outcome
from ensemblage.core.scheme import Fold
from ensemblage.core.table import Table

_OWN_FOLDS = 5  # what `cv=None` means in scikit-learn
# Libraries that take every core unless they are told otherwise, and how to tell them.
_THREAD_OPTIONS = {"lightgbm": "n_jobs", "xgboost": "n_jobs", "catboost": "thread_count"}
# Libraries that print as they fit: their names for the option, and the value that silences them.
_QUIET_OPTIONS = {
    "lightgbm": (("verbose", "verbosity"), -1),
    "catboost": (("logging_level", "verbose", "silent", "verbose_eval"), "Silent"),
}
# Wrappers that hand case weights to what they wrap, though `fit` may not name them.
_PASS_WEIGHTS_ON = {
    "RFE": "estimator",
    "SelectFromModel": "estimator",
    "TransformedTargetRegressor": "regressor",
}


def _is_pipeline(estimator: Any) -> bool:
    return isinstance(estimator, sklearn.pipeline.Pipeline)  # a module that loads on first use


def final_step(estimator: Any) -> tuple[str, Any]:
    """The estimator that predicts, and the prefix of its fit parameters."""
    if not _is_pipeline(estimator):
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
    nested = estimator.get_params(deep=True).items()
    return {"": estimator} | {
        f"{key}__": part
        for key, part in nested
        if hasattr(part, "get_params") and not isinstance(part, type)
    }


def _package(estimator: Any) -> str | None:
    """The boosting library of an estimator, or of the class that it extends."""
    packages = (kind.__module__.partition(".")[0] for kind in type(estimator).__mro__)
    return next((package for package in packages if package in _THREAD_OPTIONS), None)


def fresh(estimator: Any) -> Any:
    """An unfitted copy. CatBoost copies lists such as `cat_features`, which `clone` refuses."""
    if _package(estimator) == "catboost":
        return type(estimator)(**estimator.get_params())
    return clone(estimator)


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
    kind = type(last).__name__
    if kind.startswith(("Stacking", "Voting")):
        wrapped = [part for _, part in last.estimators] + [getattr(last, "final_estimator", None)]
    elif kind in _PASS_WEIGHTS_ON:
        wrapped = [getattr(last, _PASS_WEIGHTS_ON[kind])]
    else:
        return f"{prefix}sample_weight" if has_fit_parameter(last, "sample_weight") else None
    takes = all(weight_argument(p) == "sample_weight" for p in wrapped if hasattr(p, "fit"))
    return f"{prefix}sample_weight" if takes else None


def _splits_columns(estimator: Any) -> bool:
    from sklearn.compose import ColumnTransformer  # slow to import, and seldom needed

    return isinstance(estimator, ColumnTransformer)


def _wants_raw(estimator: Any) -> bool:
    first = _searched(estimator)
    while _is_pipeline(first):
        first = first.steps[0][1]
    return _splits_columns(first) or isinstance(first, Estimator)


def _takes_missing(estimator: Any) -> bool:
    if any("Imputer" in type(part).__name__ for part in _parts(estimator).values()):
        return True
    inner = _searched(estimator)
    steps = [step for _, step in inner.steps] if _is_pipeline(inner) else [inner]
    try:
        return all(get_tags(s).input_tags.allow_nan for s in steps if hasattr(s, "fit"))
    except AttributeError:  # it declares nothing
        return _package(estimator) == "catboost"


def _booster_settings(package: str, own: dict[str, Any], seed: int) -> dict[str, Any]:
    """One thread, no output and no files, unless the user asked for them."""
    settings: dict[str, Any] = {}
    if own.get(_THREAD_OPTIONS[package]) in (None, 0, -1):
        settings[_THREAD_OPTIONS[package]] = 1
    options, quiet = _QUIET_OPTIONS.get(package, ((), None))
    if options and all(own.get(option) is None for option in options):
        settings[options[0]] = quiet
    if package == "catboost":
        settings["allow_writing_files"] = own.get("allow_writing_files", "train_dir" in own)
        if not own.keys() & {"random_seed", "random_state"}:
            settings["random_seed"] = seed
    return settings


def _with_all_rows(estimator: Any) -> list[Any]:
    """The estimator, and those of its parts that are fitted on the very rows that it is."""
    if _is_pipeline(estimator) or _splits_columns(estimator):
        steps = estimator.steps if _is_pipeline(estimator) else estimator.transformers
        return [part for step in steps for part in _with_all_rows(step[1])]
    if wrapped := _PASS_WEIGHTS_ON.get(type(estimator).__name__):
        return _with_all_rows(getattr(estimator, wrapped))
    return [estimator]


def _tuning_folds(part: Any, cv: Any, data: Data) -> list[Fold] | None:
    """Folds that respect the caller's groups and time, if the part's own `cv` would not."""
    groups, times, kind = data.scheme.groups, data.scheme.times, type(part).__name__
    if groups is not None and "Group" in type(cv).__name__:
        return make_folds(cv, data, quiet=True)
    if (groups is None and times is None) or not (cv is None or isinstance(cv, Integral)):
        return None
    # These predict each row once, which expanding windows cannot do.
    tests_every_row = kind.startswith(("Stacking", "TargetEncoder")) or (
        getattr(part, "ensemble", None) is False
    )
    if tests_every_row:
        if groups is None:
            return None
        data = replace(data, scheme=replace(data.scheme, times=None))
    return self_tuning_folds(data, int(cv or _OWN_FOLDS))


def _settings(estimator: Any, data: Data, seed: int) -> dict[str, Any]:
    """A seed where it has none, one thread, and folds that respect the caller's groups and time."""
    settings: dict[str, Any] = {}
    whole = {id(part) for part in _with_all_rows(estimator) if not isinstance(part, Estimator)}
    for prefix, part in _parts(estimator).items():
        own, package = part.get_params(deep=False), _package(part)
        changes = _booster_settings(package, own, seed) if package else {}
        if own.get("random_state", 0) is None:
            changes["random_state"] = seed
        if "cv" in own and id(part) in whole and (folds := _tuning_folds(part, own["cv"], data)):
            changes["cv"] = folds
        elif getattr(own.get("cv"), "random_state", 0) is None:  # a splitter that shuffles
            changes["cv"] = copy.copy(own["cv"])
            changes["cv"].random_state = seed
        settings |= {prefix + key: value for key, value in changes.items()}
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
        estimator = fresh(self.estimator)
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
        with sklearn.config_context(enable_metadata_routing=False):
            estimator.fit(self._input(data.table), self._labels(data), **options)
        self.estimator_ = estimator

    def _predict(self, table: Table) -> np.ndarray:
        X, outcome, last = self._input(table), self.outcome_, final_step(self.estimator_)[1]
        options = {}
        if _package(last) == "catboost":  # it predicts on every core, whatever it was fitted on
            options["thread_count"] = last.get_params()["thread_count"]
        if not isinstance(outcome, Classes) or not classifies_rows(self.estimator_):
            with sklearn.config_context(enable_metadata_routing=False):
                values = np.asarray(self.estimator_.predict(X, **options), float)
            values = values[:, 0] if values.shape == (len(table), 1) else values
            return values.clip(*outcome.bounds)
        with sklearn.config_context(enable_metadata_routing=False):
            shares = np.asarray(self.estimator_.predict_proba(X, **options), float)
        if not self._counts_classes() and hasattr(self.estimator_, "classes_"):
            codes = class_codes(np.asarray(self.estimator_.classes_), outcome.classes)
            shares = shares[:, codes.argsort()]
        return shares if outcome.shape else shares[:, 1]


@parameters
class AdaptedRegressor(Regressor, Adapted):
    """Another package's regressor, which now takes tables as they are."""

    loss: str | None = None


@parameters
class AdaptedClassifier(Classifier, Adapted):
    """Another package's classifier, which now takes tables as they are."""


def adapt(estimator: Any, outcome: Outcome, encode: bool = True) -> Adapted:
    """Another package's estimator in the adapter that suits the outcome."""
    if isinstance(outcome, Classes):
        return AdaptedClassifier(estimator=estimator, encode=encode)
    return AdaptedRegressor(estimator=estimator, encode=encode, loss=outcome.loss().name)
