"""The result of `evaluate`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.checks import check_choice, check_number
from ensemblage.core.data import Data
from ensemblage.core.frames import as_source, new_table
from ensemblage.core.inputs import read_exposure
from ensemblage.core.notebook import as_html, as_text
from ensemblage.core.scheme import Fold
from ensemblage.core.seeds import base_seed
from ensemblage.core.table import Table
from ensemblage.evaluation import permutation, pictures
from ensemblage.evaluation.display import result_parts
from ensemblage.evaluation.held_out import HeldOut
from ensemblage.evaluation.metrics import metrics_table, subgroups
from ensemblage.plots.permutation import plot_permutation
from ensemblage.superlearner.level_one import by_row
from ensemblage.superlearner.library import RESERVED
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
                "This result was saved without its rows, so it has no predictions. "
                "Save it with rows=True."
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
        self.rows()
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
        held_out.check_order("X", X)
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
        prediction = by_row(held_out.predict(models, table), held_out.rows, len(table))
        scale = read_exposure(table.source, held_out.outcome, exposure, offset)
        return prediction if scale is None else prediction * scale

    def _data(self, X: Any, random_state: Any) -> Data:
        """The evaluated rows. A result keeps no columns, so `X` is known by its predictions."""
        models, table, held_out = self._kept(), self._read(X), self.rows()
        again, before = held_out.predict(models, table), held_out.records[self.name]
        if held_out.exposure is not None:
            before = before / held_out.exposure[held_out.rows]
        again, before = (np.nan_to_num(a).clip(*held_out.outcome.bounds) for a in (again, before))
        if not np.allclose(again, before, rtol=1e-6, atol=1e-4 * before.std()):
            raise ValueError(
                "X does not give the evaluated predictions. It must be the evaluated table, with "
                "the same values and its rows in the same order."
            )
        seed = self.seed if random_state is None else base_seed(random_state)
        return Data(table, held_out.outcome, held_out.y, held_out.scheme, seed, held_out.exposure)

    def metrics(self, by: Any = None, *, positive_class: Any = None) -> pd.DataFrame:
        """Out-of-fold measures of performance for each name in the summary, in its order.

        - Numbers: "r2", "rmse", "mae", "calibration_slope" and "calibration_intercept". Fractions
          add "log_loss". Counts have "deviance_explained" and "poisson_deviance" as the first two.
        - Two classes: "auc", "brier", "log_loss" and the two of calibration.
        - More classes: "auc" (the mean of each class against the rest), "brier", "log_loss" and
          "accuracy".
        - Survival: its two losses, and "auc" and the two of calibration for the risk by the horizon
          (or else the end of the last period), weighted for censoring.
        - Densities: the loss.

        Calibration is on the link scale, and its intercept is that with the slope held at 1.
        The 95% intervals respect weights, groups and repeated folds, and are conditional on the
        fitted models. What the rows cannot tell, such as an AUC without events, is NaN.

        Parameters
        ----------
        by : array-like, optional
            One value for each evaluated row, in their order: a site, say. Each is scored alone.
        positive_class : label, optional
            The event, by default `classes_[1]`. Among three classes or more, it is scored against
            the rest, as a binary outcome.

        Returns
        -------
        DataFrame
            The columns are `name`, `metric`, `estimate`, `se`, `low`, `high` and `n_rows`; and,
            where they apply, `by`, `positive_class` and `failed`.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from ensemblage import SuperLearnerRegressor, evaluate
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> result = evaluate(SuperLearnerRegressor(["mean", "glm"], random_state=0), X, y)
        >>> result.metrics().query("name == 'glm' and metric == 'r2'").estimate.round(1).item()
        0.5
        """
        held_out = self.rows()
        held_out.check_order("by", by)
        return metrics_table(held_out, self.table.index, subgroups(held_out.y, by), positive_class)

    def permutation_importance(
        self,
        X: Any,
        columns: Any = None,
        n_repeats: int = 10,
        *,
        loss: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        plot: bool = False,
        ax: Any = None,
    ) -> Any:
        """How much the held-out loss rises when a column is shuffled. It needs `keep_models=True`.

        Each fold's model predicts its own held-out rows, with the column's values taken from other
        rows at random. Nothing is refitted, so this is how much the model leans on a column, and
        not how well a model could do without it.

        Parameters
        ----------
        X : array or frame
            The evaluated table.
        columns : list or dict, optional
            By default each column. A dict gives, by label, sets of columns to shuffle together,
            which suits correlated ones.
        n_repeats : int, default 10
            How often to shuffle.
        loss, n_jobs, random_state : optional
            By default those of the evaluation.

        Returns
        -------
        DataFrame or Axes
            Most important first, with `feature`, `importance`, its `se`, and a 95% interval from
            `low` to `high` that is conditional on the fitted models; or, with `plot=True` or `ax`,
            the Axes of its picture.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from ensemblage import SuperLearnerRegressor, evaluate
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> result = evaluate(SuperLearnerRegressor(["glm"]), X, y, cv=3, keep_models=True)
        >>> result.permutation_importance(X, {"body": ["bmi", "bp"], "age": "age"}).feature.tolist()
        ['body', 'age']
        """
        check_number("n_repeats", n_repeats, 1, whole=True)
        data = self._data(X, random_state)
        chosen = data.outcome.loss(self.loss if loss is None else loss)
        sets, tests = permutation.column_sets(data.table, columns), [b for _, b in self.folds]
        n_jobs = getattr(self.model, "n_jobs", None) if n_jobs is None else n_jobs
        table = permutation.importance_table(
            self._kept(), tests, data, chosen, sets, n_repeats, n_jobs
        )
        return plot_permutation(table, chosen.label, ax) if plot or ax is not None else table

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
            calibration plot. "roc" and "net_benefit" are for classes. For survival, these three
            take the event by the horizon as a class, weighted for censoring.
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
        ranked = list(self.table.index)
        return pictures.plot_rows(self.rows(), ranked, kind, ax, positive_class, names)

    def __repr__(self) -> str:
        return as_text(*result_parts(self))

    def _repr_html_(self) -> str:
        return as_html(*result_parts(self))
