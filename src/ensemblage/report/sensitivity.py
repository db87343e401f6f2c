"""How far each column moves any model's predictions, on a bounded number of rows and columns."""

from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.data import Data
from ensemblage.core.estimator import Estimator
from ensemblage.core.outcomes import Outcome
from ensemblage.core.seeds import derive
from ensemblage.core.table import Table
from ensemblage.evaluation.permutation import mixed

MOST_COLUMNS = 100
_BINS = 5


class Summarised(Estimator):
    """A fitted model, with a single number in the place of a curve.

    That is a density's mean, or the chance of the event by the end of the last period.
    """

    model_: Any

    @classmethod
    def of(cls, model: Any) -> "Summarised":
        outcome = Outcome() if model.outcome_.kind in ("density", "survival") else model.outcome_
        n_jobs = getattr(model, "n_jobs", None)
        return cls()._with(model_=model, schema_=model.schema_, outcome_=outcome, n_jobs=n_jobs)

    def _table(self, X: Any) -> Table:
        """The report has read its rows already."""
        return Table(X.schema, X.values, X.raw())

    def _predict(self, table: Table) -> np.ndarray:
        prediction = self.model_._predict(table)
        is_survival = self.model_.outcome_.kind == "survival"
        return 1 - (1 - prediction).prod(axis=1) if is_survival else prediction


def sample(data: Data, size: int) -> Data:
    """At most `size` rows, the same for the same seed."""
    random = np.random.default_rng(derive(data.seed, "report"))
    return data if len(data) <= size else data.take(random.choice(len(data), size, replace=False))


def _association(values: np.ndarray, has_levels: bool, centred: np.ndarray) -> float:
    """The predictions' sum of squares between a column's levels or bins, less that of chance."""
    if not has_levels:
        values = np.ceil(pd.Series(values).rank(pct=True).to_numpy() * _BINS)
    codes = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(codes)
    between = sum(np.square(np.bincount(codes, own)) @ (1 / sizes) for own in centred.T)
    return float(between - (len(sizes) - 1) * centred.var(axis=0).sum())


def _candidates(table: Table, predictions: np.ndarray) -> list[str]:
    """Every column or, of a wide table, those that go most closely with the predictions."""
    columns, centred = table.schema.columns, predictions - predictions.mean(axis=0)
    if len(columns) <= MOST_COLUMNS:
        return table.schema.names
    pairs = zip(columns, table.values, strict=True)
    scores = np.array([_association(values, c.has_levels, centred) for c, values in pairs])
    return [columns[j].name for j in (-scores).argsort(kind="stable")[:MOST_COLUMNS]]


def sensitivity(model: Summarised, data: Data) -> pd.Series:
    """The root mean square change in the predictions when a column is shuffled, largest first."""
    table, rows = model._table(data.table), np.arange(len(data))
    before = model._predict(table).reshape(len(rows), -1)
    donors, changes = np.random.default_rng(derive(data.seed, "shuffle")).permutation(rows), {}
    for name in _candidates(table, before):
        after = model._predict(mixed(table, rows, donors, [name])).reshape(before.shape)
        changes[name] = np.average(np.square(after - before).mean(axis=1), weights=data.weights)
    return (pd.Series(changes, dtype=float) ** 0.5).sort_values(ascending=False, kind="stable")
