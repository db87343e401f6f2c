"""A table with its outcome and fold scheme: what every fit is given."""

from dataclasses import dataclass, replace

import numpy as np

from ensemblage.core.losses import Loss
from ensemblage.core.outcomes import Classes, Outcome
from ensemblage.core.scheme import FoldScheme
from ensemblage.core.seeds import derive
from ensemblage.core.table import Table


@dataclass(frozen=True, eq=False)
class Data:
    """Rows in their input positions. One without an outcome has NaN in `y`, and weight 0."""

    table: Table
    outcome: Outcome
    y: np.ndarray
    scheme: FoldScheme
    seed: int
    exposure: np.ndarray | None = None
    rows_a_person: float = 1.0  # on average, where each has become a row for each period at risk

    def __len__(self) -> int:
        return len(self.y)

    @property
    def weights(self) -> np.ndarray:
        return self.scheme.weights

    def take(self, rows: np.ndarray) -> "Data":
        """Some rows as they are, to be predicted or scored."""
        exposure = None if self.exposure is None else self.exposure[rows]
        table, scheme = self.table.take(rows), self.scheme.take(rows)
        return replace(self, table=table, y=self.y[rows], scheme=scheme, exposure=exposure)

    def trained_among(self, rows: np.ndarray) -> np.ndarray:
        """Those of `rows` that can be trained on, sorted."""
        return np.sort(rows[self.weights[rows] > 0])

    def restrict(self, rows: np.ndarray) -> "Data":
        """One fit's training set: those of `rows` that can be trained on, with its own seed."""
        rows = self.trained_among(rows)
        is_all = len(rows) == len(self) and bool((rows == np.arange(len(self))).all())
        part = self if is_all else self.take(rows)
        seed = derive(self.seed, np.cumsum(self.weights > 0)[rows])
        return replace(part, outcome=self.outcome.on_rows(part.y, part.weights), seed=seed)

    def trainable(self) -> "Data":
        """The training set of a fit on all rows."""
        return self.restrict(np.arange(len(self)))

    def with_weights(self, weights: np.ndarray) -> "Data":
        return replace(self, scheme=replace(self.scheme, weights=weights))

    def with_table(self, table: Table) -> "Data":
        return replace(self, table=table)

    def as_rates(self) -> "Data":
        """Counts as rates weighted by exposure, which is the same Poisson likelihood."""
        if self.exposure is None:
            return self
        y, weights = self.y / self.exposure, self.weights * self.exposure
        rates = replace(self, y=y, outcome=self.outcome.on_rows(y, weights), exposure=None)
        return rates.with_weights(weights)

    def row_losses(self, loss: Loss, rows: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        """The loss of each of `rows`, which must have outcomes."""
        return loss.values(self.y[rows], prediction, self.outcome.floor)


def balancing_weights(outcome: Outcome, y: np.ndarray) -> np.ndarray:
    """The largest class's count over that of each row's class; ones where there are no classes."""
    if not isinstance(outcome, Classes):
        return np.ones(len(y))
    counts = outcome.counts(y)
    return counts.max() / counts[y.astype(np.intp)]
