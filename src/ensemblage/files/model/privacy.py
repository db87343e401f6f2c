"""What a model file keeps of single rows: nothing, unless the caller asks."""

import copy
from collections.abc import Callable, Iterator, Sized
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ensemblage.core.folds import is_given
from ensemblage.core.table import Schema
from ensemblage.evaluation.result import Evaluation
from ensemblage.files.model.classes import is_ours, parts_within
from ensemblage.rulefit.fitting import RuleFit
from ensemblage.superlearner.learner import Learner
from ensemblage.superlearner.members import Member
from ensemblage.superlearner.stack import SuperLearner

SMALLEST_FOLD = 5  # the mean loss of fewer rows says too much of each
_WITHHELD = " (its message is saved only with rows=True)"


def _without_messages(errors: dict[str, str]) -> dict[str, str]:
    """An error's message may quote a row's value."""
    return {
        name: error.removesuffix(_WITHHELD).partition(":")[0] + _WITHHELD
        for name, error in errors.items()
    }


def _fold_count(cv: Any) -> Any:
    """The number of folds in the place of folds that name their rows."""
    if not is_given(cv):
        return cv
    count = cv.get_n_splits() if hasattr(cv, "split") else len(cv) if isinstance(cv, Sized) else 0
    return count if count > 1 else None


def _with_each_cv(settings: Any, change: Callable[[Any], Any]) -> Any:
    """A Learner's `params` or `grid`, with every `cv` in it changed."""
    if isinstance(settings, list):
        return [_with_each_cv(part, change) for part in settings]
    return settings and {
        name: change(value) if name.rpartition("__")[2] == "cv" else value
        for name, value in settings.items()
    }


def _result_without_rows(result: Evaluation) -> Evaluation:
    """The fold models go too: what sets one apart from the final model is its fold's rows."""
    fold_losses, held_out = result.fold_losses.copy(), result.held_out
    if held_out is not None:
        sizes = [np.count_nonzero(held_out.scheme.weights[test]) for _, test in held_out.folds]
        fold_losses.iloc[np.array(sizes) < SMALLEST_FOLD] = np.nan
    errors = _without_messages(result.errors)
    return replace(result, held_out=None, kept_models=None, fold_losses=fold_losses, errors=errors)


def with_rows(part: Any) -> Any:
    """One part of a model as it is, unless it got its folds from a generator, which is spent."""
    if isinstance(part, SuperLearner) and isinstance(part.cv, Iterator):
        return part._with(cv=getattr(part, "folds_", None))
    return part


def _without_rows(part: Any, unread: set[str]) -> Any:
    if isinstance(part, Schema) and unread.intersection(part.names):
        return part.select(name for name in part.names if name not in unread)
    if isinstance(part, Evaluation):
        return _result_without_rows(part)
    if not isinstance(part, BaseEstimator):
        return part
    changes: dict[str, Any] = {}
    if is_given(cv := vars(part).get("cv")):
        changes["cv"] = _fold_count(cv)
    if isinstance(part, Learner):
        changes["params"] = _with_each_cv(part.params, _fold_count)
        changes["grid"] = _with_each_cv(part.grid, lambda options: [*map(_fold_count, options)])
    if isinstance(part, SuperLearner) and hasattr(part, "level_one_"):
        changes |= {"level_one_": None, "folds_": None, "errors_": _without_messages(part.errors_)}
    if changes:
        part = copy.copy(part)
        vars(part).update(changes)
    return part


def _columns_read(model: Any) -> set[str]:
    """The columns that some part of a fitted model needs."""
    if not is_ours(type(model)) or not isinstance(model, RuleFit | SuperLearner):
        return set(model.schema_.names)
    if isinstance(model, RuleFit):
        return {factor.column for term in model.ladder_.whole.terms for factor in term.factors}
    read: set[str] = set()
    for member in parts_within(model.members_, set()):
        if isinstance(member, Member):
            read |= _columns_read(member.model)
            read |= set(member.columns or model.schema_.names) if member.formula else set()
    return read


def without_rows(saved: Any) -> Callable[[Any], Any]:
    """What takes the rows out of each part of `saved`: it gives a changed copy, or else the part.

    A category that the model never reads goes too, as its levels may be names or identifiers.
    """
    model = saved.model if isinstance(saved, Evaluation) else saved
    categories = {column.name for column in model.schema_.columns if column.has_levels}
    return partial(_without_rows, unread=categories - _columns_read(model))
