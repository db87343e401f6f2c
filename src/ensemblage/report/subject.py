"""What a report is about: the arguments of `write_report`, checked and read once."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ensemblage.core.data import Data
from ensemblage.core.estimator import Estimator
from ensemblage.core.frames import new_table
from ensemblage.core.inputs import class_codes, known_classes, read_exposure, read_scheme, vector
from ensemblage.core.outcomes import Classes
from ensemblage.core.scheme import FoldScheme
from ensemblage.core.table import Column, Table
from ensemblage.evaluation.held_out import HeldOut
from ensemblage.evaluation.result import Evaluation
from ensemblage.evaluation.scored import event_position
from ensemblage.rulefit.fitting import RuleFit
from ensemblage.superlearner.foreign import Adapted, final_step
from ensemblage.superlearner.stack import SuperLearner

_MOST_LEVELS, _ROWS_A_LEVEL = 20, 5


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of X that have a weight. `y` is all NaN if their outcomes are not known."""

    data: Data
    evaluated: Any  # all of X, if it is the table that was evaluated

    @property
    def has_outcome(self) -> bool:
        return not np.isnan(self.data.y).all()


@dataclass(frozen=True, eq=False)
class Subject:
    """A fitted model, with as much as is known of its score and its rows."""

    model: Any
    result: Evaluation | None
    rows: Rows | None
    positive: Any  # the class that is the event, or None
    target: str | None  # the outcome's name

    @property
    def is_stack(self) -> bool:
        return isinstance(self.model, SuperLearner)

    @property
    def is_rules(self) -> bool:
        return isinstance(self.model, RuleFit)

    @property
    def noun(self) -> str:
        """What to call the model, after "the"."""
        if self.is_stack or self.is_rules:
            return "Super Learner" if self.is_stack else "rule model"
        inner = self.model.estimator if isinstance(self.model, Adapted) else self.model
        return f"{type(final_step(inner)[1]).__name__} model"

    @property
    def held_out(self) -> HeldOut | None:
        return None if self.result is None else self.result.held_out

    @property
    def n_rows(self) -> int | None:
        """How many rows it was fitted on, which a rule model alone does not record."""
        return getattr(self.model, "n_rows_", None) if self.result is None else self.result.n_rows

    @property
    def errors(self) -> dict[str, str]:
        return getattr(self.model, "errors_", {}) if self.result is None else self.result.errors

    @property
    def is_weighted(self) -> bool:
        """Whether it is known that the evaluated rows had unequal weights."""
        weights = np.ones(1) if self.held_out is None else self.held_out.scheme.weights
        return bool(np.ptp(weights[weights > 0]))

    @cached_property
    def metrics(self) -> pd.DataFrame | None:
        """The held-out measures, by name and metric."""
        if self.result is None or self.held_out is None:
            return None
        return self.result.metrics(positive_class=self.positive).set_index(["name", "metric"])

    def may_list(self, column: Column) -> bool:
        """Whether a column's levels are few and well filled. Others may name people."""
        n_rows = self.n_rows or (np.inf if self.rows is None else len(self.rows.data))
        is_common = len(column.levels) <= min(_MOST_LEVELS, max(2, n_rows / _ROWS_A_LEVEL))
        return is_common or column.kind == "ordinal"


def _check_order(model: RuleFit, data: Data) -> None:
    """A result keeps no columns, so X is known by the fit: rules fit their own training rows better
    than a constant does, and the same rows in another order worse."""
    data = data.as_rates()
    means = np.atleast_2d(model._predict(data.table).T)
    means = means - np.average(means, axis=1, weights=data.weights, keepdims=True)
    gain = (means * (2 * data.outcome.targets(data.y) - means)).sum(axis=0) @ data.weights
    if model.model_.terms and gain < 0:
        raise ValueError(
            "X does not seem to hold the evaluated rows in their order, so their outcomes would "
            "be mismatched. Give that table, or give y too."
        )


def _outcomes(model: Any, table: Table, y: Any, weights: np.ndarray) -> np.ndarray:
    if y is None:
        return np.full(len(table), np.nan)
    if isinstance(model.outcome_, Classes):  # a row without weight may have any class
        labels = vector(table.source, "y", y)
        known_classes(labels[weights > 0], model.classes_)
        return class_codes(labels, model.classes_)
    return model._read_known_outcome(y, partial(vector, table.source), weights > 0)[1]


def _read_rows(
    model: Any, held_out: HeldOut | None, X: Any, y: Any, sample_weight: Any, exposure: Any
) -> Rows:
    table = new_table(X, model.schema_)
    if not len(table):
        raise ValueError("X has no rows.")
    weights = read_scheme(table.source, sample_weight, None, None).weights
    scale = read_exposure(table.source, model.outcome_, exposure, None)
    as_long = held_out is not None and len(held_out.y) == len(table)
    used = held_out.scheme.weights if held_out and as_long and sample_weight is None else weights
    values, evaluated = _outcomes(model, table, y, used), None
    if held_out and as_long and (y is None or np.array_equal(values, held_out.y, equal_nan=True)):
        held_out.check_order("X", X)
        values, weights, evaluated = held_out.y, used, X
        scale = held_out.exposure if scale is None else scale
    if y is not None or evaluated is not None:
        weights = weights * ~np.isnan(values).reshape(len(table), -1).any(axis=1)
    if not weights.any():
        raise ValueError("y is missing (NaN) in every row that has a weight.")
    data = Data(table, model.outcome_, values, FoldScheme(weights), model.seed_, scale)
    data = data if weights.all() else data.take(np.flatnonzero(weights))
    if y is None and evaluated is not None and isinstance(model, RuleFit):
        _check_order(model, data)
    return Rows(data, evaluated)


def _outcome_name(y: Any) -> str | None:
    """That of a Series, or of a frame of times and events."""
    if isinstance(y, pd.DataFrame) and y.shape[1] == 2:
        events = [name for name, own in y.items() if own.dropna().isin([0, 1]).all()]
        return f"the time to “{events[-1]}”" if events and isinstance(events[-1], str) else None
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else None


def read_subject(
    given: Any, X: Any, y: Any, positive_class: Any, sample_weight: Any, exposure: Any
) -> Subject:
    """Raise for anything that is wrong, before any long work."""
    result, model = (given, given.model) if isinstance(given, Evaluation) else (None, given)
    if not isinstance(model, Estimator):
        raise ValueError(
            "write_report takes the result of evaluate, or a fitted ensemblage model, not a "
            f"{type(given).__name__}. For another package's model, give evaluate(model, X, y)."
        )
    check_is_fitted(model, msg="This %(name)s is not fitted. Give evaluate(model, X, y).")
    if positive_class is None and model.outcome_.kind == "binary":
        positive_class = getattr(model, "positive_class", None)
    position = event_position(model.outcome_, positive_class)
    by_row = {"y": y, "sample_weight": sample_weight, "exposure": exposure}
    if X is None and (stray := [name for name, values in by_row.items() if values is not None]):
        raise ValueError(f"{stray[0]} speaks of the rows of X. Give X too.")
    held_out = None if result is None else result.held_out
    return Subject(
        model,
        result,
        rows=None if X is None else _read_rows(model, held_out, X, **by_row),
        positive=None if position is None else model.classes_[position],
        target=_outcome_name(y),
    )
