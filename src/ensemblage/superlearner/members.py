"""A fitted entry: a model, the columns that it sees, and the classes that it met."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ensemblage.core.data import Data
from ensemblage.core.outcomes import Classes, Outcome, of_classes
from ensemblage.core.table import Table
from ensemblage.superlearner.foreign import Adapted
from ensemblage.superlearner.formula_terms import FittedFormula


def with_present_classes(data: Data) -> tuple[Data, np.ndarray | None]:
    """`data` without the classes that it lacks and, if it lacks any, the positions of the rest."""
    outcome = data.outcome
    if not isinstance(outcome, Classes) or outcome.counts(data.y).all():
        return data, None
    present, codes = np.unique(data.y.astype(np.intp), return_inverse=True)
    narrow = replace(of_classes(outcome.classes[present]), floor=outcome.floor)
    return replace(data, outcome=narrow, y=codes.astype(float)), present


@dataclass(frozen=True, eq=False)
class Member:
    """Predicts from the ensemble's table, in the shape of the ensemble's outcome."""

    model: Any
    outcome: Outcome
    columns: list[str] | None = None
    present: np.ndarray | None = None  # the classes in its training rows, if not all were
    formula: FittedFormula | None = None

    @property
    def estimator(self) -> Any:
        """The fitted learner, as its own package knows it."""
        return self.model.estimator_ if isinstance(self.model, Adapted) else self.model

    def view(self, table: Table) -> Table:
        """The ensemble's table as the model reads it."""
        if self.columns is not None:
            table = table.select(self.columns)
        return table if self.formula is None else self.formula.table(table)

    def _predict(self, table: Table) -> np.ndarray:
        prediction = self.model._predict(self.view(table))
        if self.present is None or not isinstance(self.outcome, Classes):
            low, high = self.outcome.bounds
            return prediction if np.isinf(low) else prediction.clip(low, high)
        shares = np.zeros((len(table), len(self.outcome.classes)))
        shares[:, self.present] = self.outcome.probabilities(prediction)
        return shares if self.outcome.shape else shares[:, 1]
