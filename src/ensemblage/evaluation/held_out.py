"""Out-of-fold predictions with their outcomes, and the tables of loss that they give."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.data import Data
from ensemblage.core.losses import Loss
from ensemblage.core.outcomes import Outcome
from ensemblage.core.scheme import Fold, FoldScheme
from ensemblage.core.seeds import derive
from ensemblage.core.table import Schema, Table
from ensemblage.core.uncertainty import weighted_mean
from ensemblage.superlearner.level_one import by_row


def index_digests(given: Any) -> tuple[int, int] | None:
    """Of a pandas object's index: in its order, and in any. The labels may identify people."""
    if not isinstance(given, pd.DataFrame | pd.Series):
        return None
    hashes = pd.util.hash_pandas_object(given.index).to_numpy().view(np.int64)
    return derive(hashes), derive(np.sort(hashes))


@dataclass(frozen=True, eq=False)
class HeldOut:
    """All that an evaluation knows of single rows. A record is one test row of one fold."""

    folds: list[Fold]
    records: dict[str, np.ndarray]  # predictions by name, the evaluated model first; NaN if failed
    outcome: Outcome
    y: np.ndarray  # by row, as are the scheme's arrays
    scheme: FoldScheme  # case weights only
    schema: Schema  # with the levels of every row, trained on or not
    exposure: np.ndarray | None = None
    index: tuple[int, int] | None = None  # the digests of the evaluated frame's

    def check_order(self, argument: str, given: Any) -> None:
        """Raise if `given` has the evaluated rows, by their index labels, in another order."""
        own = index_digests(given)
        if own and self.index and own != self.index and own[1] == self.index[1]:
            raise ValueError(
                f"{argument} has the index labels of the evaluated table in another order, so "
                "their rows would be mismatched. Give its rows in the same order."
            )

    @property
    def rows(self) -> np.ndarray:
        """The row of each record."""
        return np.concatenate([test for _, test in self.folds])

    def predictions(self, name: str) -> np.ndarray:
        """One model's predictions in row order: the mean over repeats, NaN if never held out."""
        return by_row(self.records[name], self.rows, len(self.y))

    def predict(self, models: list[Any], table: Table) -> np.ndarray:
        """The records that each fold's model gives for its own test rows of `table`.

        Counts come as rates, without the exposure.
        """
        data = Data(table, self.outcome, self.y, self.scheme, seed=0)
        tests = (data.take(test) for _, test in self.folds)
        return np.concatenate(
            [self.outcome.held_out(model, test) for model, test in zip(models, tests, strict=True)]
        )

    def can_score(self, prediction: np.ndarray) -> np.ndarray:
        """Which records have both a weight and a prediction."""
        is_predicted = ~np.isnan(prediction).reshape(len(prediction), -1).any(axis=1)
        return is_predicted & (self.scheme.weights[self.rows] > 0)

    def losses(self, loss: Loss, prediction: np.ndarray) -> np.ndarray:
        """The loss of each record, and NaN for one without a weight or a prediction."""
        rows = self.rows
        scored = self.can_score(prediction)
        values = np.full(len(rows), np.nan)
        values[scored] = loss.values(self.y[rows[scored]], prediction[scored], self.outcome.floor)
        return values

    def mean(self, values: np.ndarray) -> tuple[float, float, float, float]:
        """The weighted mean of the records that have a value, its error and its interval."""
        known = ~np.isnan(values)
        return weighted_mean(values[known], self.rows[known], self.scheme)

    def fold_means(self, values: np.ndarray) -> np.ndarray:
        """The weighted mean of each fold's records, and NaN for a fold that has none."""
        fold = np.repeat(np.arange(len(self.folds)), [len(test) for _, test in self.folds])
        weights = self.scheme.weights[self.rows] * ~np.isnan(values)
        totals = np.bincount(fold, weights * np.nan_to_num(values))
        sizes = np.bincount(fold, weights)
        return totals / np.where(sizes > 0, sizes, np.nan)

    def tables(self, loss: Loss) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The summary, best first and failures last, and the loss in each fold."""
        losses = {name: self.losses(loss, prediction) for name, prediction in self.records.items()}
        reference = next(iter(losses.values()))
        fold_losses = pd.DataFrame({name: self.fold_means(v) for name, v in losses.items()})
        pooled = np.array([self.mean(values) for values in losses.values()])
        paired = np.array([self.mean(values - reference) for values in losses.values()])
        needed = self.outcome.is_predicted(self.y[self.rows])
        summary = pd.DataFrame(
            {
                "loss": pooled[:, 0],
                "fold_mean": fold_losses.mean(),
                "sd": fold_losses.std(),
                "se": pooled[:, 1],
                "n_folds": fold_losses.count(),
                "difference": paired[:, 0],
                "difference_low": paired[:, 2],
                "difference_high": paired[:, 3],
                "failed": [np.isnan(own[needed]).any() for own in self.records.values()],
            }
        ).sort_values(["failed", "loss"], kind="stable")
        summary = summary if summary["failed"].any() else summary.drop(columns="failed")
        return summary.rename_axis("name"), fold_losses.rename_axis("fold")
