"""Level-one data: each entry's held-out predictions, as one record for each row and fold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ensemblage.core.data import Data, balancing_weights
from ensemblage.core.losses import Loss
from ensemblage.core.outcomes import Outcome
from ensemblage.core.plan import Fit, Plan
from ensemblage.core.scheme import Fold, FoldScheme
from ensemblage.core.uncertainty import Estimate, weighted_mean


def by_row(values: np.ndarray, rows: np.ndarray, n_rows: int) -> np.ndarray:
    """Records in row order: the mean over repeats, and NaN for a row that has none."""
    totals, counts = np.zeros((2, n_rows, *values.shape[1:]))
    np.add.at(totals, rows, np.nan_to_num(values))
    np.add.at(counts, rows, values == values)
    return np.divide(totals, counts, out=np.full_like(totals, np.nan), where=counts > 0)


def gather(fit: Fit, rows: np.ndarray, names: list[str], outcome: Outcome) -> np.ndarray:
    """A fit's predictions of `rows` by entry, (rows, entries, *shape), and NaN where one failed."""
    gathered = np.full((len(rows), len(names), *outcome.shape), np.nan)
    for j, name in enumerate(names):
        if (prediction := fit.predictions(name, rows, outcome)) is not None:
            gathered[:, j] = prediction
    return gathered


@dataclass(frozen=True, eq=False)
class Request:
    """The fits that one Super Learner needs: one for each fold, and the refit on all its rows."""

    folds: list[Fold]
    fold_fits: list[Fit]
    refit: Fit

    @classmethod
    def add(
        cls, plan: Plan, train: np.ndarray, folds: list[Fold], test: np.ndarray | None, keep: bool
    ) -> Self:
        return cls(folds, [plan.add(a, b) for a, b in folds], plan.add(train, test, keep=keep))

    def errors(self, names: list[str]) -> dict[str, str]:
        """The first error of each entry that failed anywhere."""
        fits = [*self.fold_fits, self.refit][::-1]
        return {name: error for name in names for fit in fits if (error := fit.outputs[name].error)}

    def seconds(self, names: list[str]) -> np.ndarray:
        """The time that each entry took."""
        fits = [*self.fold_fits, self.refit]
        return np.array([sum(fit.outputs[name].seconds for fit in fits) for name in names])


@dataclass(frozen=True, eq=False)
class LevelOne:
    """What a meta-learner is fitted on. `y`, `scheme` and `exposure` are by row, not by record."""

    rows: np.ndarray  # (records,)
    predictions: np.ndarray  # (records, entries, *outcome.shape)
    outcome: Outcome
    y: np.ndarray
    scheme: FoldScheme  # its weights include any class weights
    exposure: np.ndarray | None

    @classmethod
    def of(cls, data: Data, request: Request, names: list[str], balance: bool) -> Self:
        train, outcome, weights = request.refit.train, request.refit.outcome, data.weights.copy()
        tests = [test for _, test in request.folds]
        parts = [
            gather(f, test, names, outcome)
            for f, test in zip(request.fold_fits, tests, strict=True)
        ]
        if balance:
            weights[train] *= balancing_weights(outcome, data.y[train])
        scheme, rows = data.with_weights(weights).scheme, np.concatenate(tests)
        if not weights[rows].any():
            raise ValueError("No row that cv holds out has both an outcome and a weight.")
        return cls(rows, np.concatenate(parts), outcome, data.y, scheme, data.exposure)

    def scored(self, entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the records that have a weight, and some entries' predictions for those."""
        counts = self.scheme.weights[self.rows] > 0
        return self.rows[counts], self.predictions[counts][:, entries]

    def risks(self, loss: Loss, entries: np.ndarray) -> list[Estimate]:
        """The weighted mean loss of each of some entries."""
        rows, predictions = self.scored(entries)
        return [
            weighted_mean(loss.values(self.y[rows], own, self.outcome.floor), rows, self.scheme)
            for own in predictions.swapaxes(0, 1)
        ]
