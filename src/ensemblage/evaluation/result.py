"""The result of `evaluate`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.checks import check_choice
from ensemblage.core.frames import as_source, new_table
from ensemblage.core.inputs import read_exposure
from ensemblage.core.scheme import Fold
from ensemblage.core.table import Table
from ensemblage.evaluation import pictures
from ensemblage.evaluation.display import result_text
from ensemblage.evaluation.held_out import HeldOut
from ensemblage.superlearner.level_one import by_row
from ensemblage.superlearner.library import DISCRETE, RESERVED
from ensemblage.superlearner.members import Member


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation:
    """How well a model predicts rows that it never saw.

    Attributes
    ----------
    name : str
        The evaluated model's row in the summary: "super_learner" for a Super Learner.
    model : estimator
        The model fitted on all rows.
    fold_losses, weights : DataFrame
        Outer folds by names: the mean held-out loss, and each entry's weight in the ensemble.
    errors : dict
        The first error of each entry that failed in some fit.
    """

    name: str
    model: Any
    table: pd.DataFrame
    fold_losses: pd.DataFrame
    weights: pd.DataFrame
    errors: dict[str, str]
    loss: Any  # a name, or the user's function
    loss_label: str
    loss_inferred: bool
    short_stacking: bool
    n_rows: int
    n_groups: int | None
    time_ordered: bool
    seed: int
    held_out: HeldOut | None  # None in a result that was saved without its rows
    kept_models: list[Any] | None

    def summary(self) -> pd.DataFrame:
        """One row a name, best first.

        `loss` is pooled over all held-out rows, with standard error `se`. `fold_mean` and `sd`
        describe the `n_folds` fold losses. `difference` is this row's loss minus the evaluated
        model's on the same rows, with a 95% interval from `difference_low` to `difference_high`.
        If an entry failed in some fold, it comes last, and a column `failed` marks it.
        """
        return self.table.copy()

    def rows(self) -> HeldOut:
        """The out-of-fold records."""
        if self.held_out is None:
            raise AttributeError(
                "This result was saved without its rows, so it has no predictions."
            )
        return self.held_out

    @property
    def folds(self) -> list[Fold]:
        """The outer (train, test) positions, ready to pass as `cv=` for another model."""
        return self.rows().folds

    @property
    def predictions(self) -> np.ndarray:
        """Out-of-fold predictions in row order, and NaN for a row that was never held out.

        For two classes they are the probability of `classes_[1]`; for more, one column a class.
        """
        return self.rows().predictions(self.name)

    @property
    def entry_predictions(self) -> dict[str, np.ndarray]:
        """The same as `predictions` for each entry, by name."""
        held_out = self.rows()
        return {
            name: held_out.predictions(name) for name in held_out.records if name not in RESERVED
        }

    def _kept(self) -> list[Any]:
        if self.kept_models is None:
            raise ValueError("This needs each fold's model. Call evaluate with keep_models=True.")
        return self.kept_models

    @property
    def fold_models(self) -> list[Any] | None:
        """Each outer fold's model, if `evaluate` was called with `keep_models=True`."""
        if self.kept_models is None:
            return None
        return [model.model if isinstance(model, Member) else model for model in self.kept_models]

    def _read(self, X: Any) -> Table:
        """The evaluated rows, perhaps with other values, as the fold models read them."""
        held_out, source = self.rows(), as_source(X)
        if len(source) != len(held_out.y):
            raise ValueError(
                f"X must have the {len(held_out.y):,} evaluated rows in their order, but has "
                f"{len(source):,}. For new rows, use result.model."
            )
        table = new_table(source, held_out.schema, strict=True)
        return (
            table
            if held_out.schema == self.model.schema_
            else new_table(source, self.model.schema_)
        )

    def cross_predict(self, X: Any, *, exposure: Any = None, offset: Any = None) -> np.ndarray:
        """Predict each row of `X` by the fold model that never saw it, as in `predictions`.

        `X` is the evaluated table with some values changed, such as `X.assign(treated=1)`.
        """
        models, table, held_out = self._kept(), self._read(X), self.rows()
        parts = [
            model._predict(table.take(test))
            for model, (_, test) in zip(models, held_out.folds, strict=True)
        ]
        prediction = by_row(np.concatenate(parts), held_out.rows, len(table))
        scale = read_exposure(table.source, held_out.outcome, exposure, offset)
        return prediction if scale is None else prediction * scale

    def plot(
        self,
        kind: str = "comparison",
        ax: Any = None,
        *,
        positive_class: Any = None,
        names: Any = None,
    ) -> Any:
        """Draw the result, without refitting anything, and return the matplotlib Axes.

        Parameters
        ----------
        kind : {"comparison", "weights", "fitted", "roc", "net_benefit"}
            "comparison" shows the loss in each outer fold, with its mean and standard deviation,
            ranked as in `summary`. "weights" shows each entry's weight in each outer fold.
            "fitted" sets out-of-fold predictions against the outcome: for two classes, as a
            calibration plot. "roc" and "net_benefit" are for classes.
        ax : Axes, optional
            Where to draw. By default, in a new figure of a size that suits.
        positive_class : label, optional
            The event, by default `classes_[1]`. Among three classes or more, "roc" and
            "net_benefit" set it against the rest.
        names : str or list, optional
            Whose predictions the last three kinds draw. By default the evaluated model's and, for
            "roc" and "net_benefit", those of the five best entries.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from ensemblage import SuperLearnerRegressor, evaluate
        >>> X, y = load_diabetes(return_X_y=True)
        >>> evaluate(SuperLearnerRegressor(["mean", "glm"]), X, y, cv=3).plot().get_xlabel()
        'Held-out mean squared error'
        """
        check_choice("kind", kind, pictures.OF_FOLDS + pictures.OF_ROWS)
        if kind in pictures.OF_FOLDS:
            if names is not None:
                raise ValueError(f'plot("{kind}") shows every entry, so it takes no names.')
            return pictures.plot_folds(self, kind, ax)
        passed_over = {self.name, DISCRETE, *self.errors}
        ranked = [self.name, *(name for name in self.table.index if name not in passed_over)]
        return pictures.plot_rows(self.rows(), ranked, kind, ax, positive_class, names)

    def __repr__(self) -> str:
        return result_text(self)
