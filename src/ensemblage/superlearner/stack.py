"""The Super Learner's method, whatever the outcome."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ensemblage.core.checks import check_choice, warn
from ensemblage.core.data import Data
from ensemblage.core.estimator import Estimator
from ensemblage.core.folds import make_folds, with_implied_order
from ensemblage.core.losses import Loss
from ensemblage.core.notebook import ShownWhenFitted, as_html, as_text
from ensemblage.core.outcomes import Classes, Outcome
from ensemblage.core.plan import Plan, Trainer, checked
from ensemblage.core.runner import one_thread
from ensemblage.core.scheme import Fold
from ensemblage.core.table import Table
from ensemblage.superlearner import display
from ensemblage.superlearner.entries import entry_names, make_trainers
from ensemblage.superlearner.level_one import LevelOne, Request, by_row
from ensemblage.superlearner.library import (
    member_params,
    named_learners,
    with_defaults,
    with_params,
)
from ensemblage.superlearner.meta import (
    Combination,
    check_meta_learner,
    choose_best,
    fit_meta_learner,
)


def warn_of_failures(errors: dict[str, str], where: str = "") -> None:
    """One warning for each entry that was dropped."""
    for name, error in errors.items():
        warn(f"Learner {name!r} failed{where}, and the weights were solved without it. {error}")


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Name the entry in any error of its prediction."""
    try:
        yield
    except Exception as error:
        raise ValueError(f"Learner {name!r} cannot predict these rows: {error}") from error


class SuperLearner(ShownWhenFitted, Estimator):
    """Cross-validated stacking. The public estimators add a kind of outcome to this."""

    _fitted_attribute = "weights_"

    def __init__(
        self,
        base_learners: Any = None,
        *,
        meta_learner: Any = "convex",
        cv: Any = None,
        discrete: bool = False,
        expand_search_spaces: bool = True,
        ifw: bool = False,
        loss: Any = None,
        formula: str | None = None,
        keep: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.base_learners = base_learners
        self.meta_learner = meta_learner
        self.cv = cv
        self.discrete = discrete
        self.expand_search_spaces = expand_search_spaces
        self.ifw = ifw
        self.loss = loss
        self.formula = formula
        self.keep = keep
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _library(self, data: Data | None = None) -> dict[str, Any]:
        """The learners as they were given, by name."""
        return named_learners(self.base_learners, data)

    def _reachable(self) -> dict[str, Any]:
        """The learners that can be reached as parameters. A wrong library is an error in `fit`."""
        try:
            return self._library()
        except (ValueError, TypeError):
            return {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters and, if `deep`, each learner's as `name__parameter`."""
        own = super().get_params(deep=deep)
        return member_params(self._reachable()) | own if deep else own

    def set_params(self, **params: Any) -> Self:
        """Set parameters, a learner's as `name__parameter`; or replace a learner by its name."""
        self.base_learners = params.pop("base_learners", self.base_learners)
        members, own = self._reachable(), self.get_params(deep=False)
        theirs = {
            k: v for k, v in params.items() if k.partition("__")[0] in members.keys() - own.keys()
        }
        if theirs:
            self.base_learners = with_params(members, theirs)
        return super().set_params(**{k: v for k, v in params.items() if k not in theirs})

    def _check_parameters(self) -> None:
        for name in ("discrete", "expand_search_spaces", "ifw"):
            check_choice(name, getattr(self, name), (False, True))
        self._library()

    def _trainers(self, data: Data) -> list[Trainer]:
        """The library as trainers. All that can be checked is checked here, before any fit."""
        if self.ifw and not isinstance(data.outcome, Classes):
            raise ValueError("ifw=True weighs classes, so it needs a classifier.")
        self._check_meta_learner(self.meta_learner, data.outcome)
        return self._make_trainers(data, data.outcome.loss(self.loss))

    def _make_trainers(self, data: Data, loss: Loss) -> list[Trainer]:
        members = with_defaults(self._library(data), formula=self.formula, keep=self.keep)
        expand = self.expand_search_spaces
        return [*make_trainers(members, data, loss, expand=expand, weighted=self.ifw)]

    def _check_meta_learner(self, meta_learner: Any, outcome: Outcome) -> None:
        check_meta_learner(meta_learner, outcome)

    def _fit_meta_learner(self, level_one: LevelOne) -> Combination:
        loss = level_one.outcome.loss(self.loss)
        return fit_meta_learner(self.meta_learner, level_one, self._alive(), loss, self.seed_)

    def _fit_input(self, X: Any, y: Any, **metadata: Any) -> Self:
        self._fit(self._read(X, y, **metadata))  # rows without an outcome stay, to be predicted
        return self

    def _fit(self, data: Data) -> None:
        folds = make_folds(self.cv, data)
        data = with_implied_order(data, folds)
        trainers, plan = self._trainers(data), Plan(data)
        request = Request.add(plan, np.arange(len(data)), folds, test=None, keep=True)
        plan.run(trainers, balance=self.ifw, n_jobs=self.n_jobs, verbose=self.verbose)
        self._assemble(data, request, trainers)
        warn_of_failures(self.errors_)

    def _assemble(self, data: Data, request: Request, trainers: list[Trainer]) -> Self:
        """Become the ensemble of fits that have been run."""
        names = entry_names(trainers)
        errors = request.errors(names)
        if len(errors) == len(names):
            raise ValueError(f"Every learner failed. The first, {names[0]!r}: {errors[names[0]]}")
        level_one = LevelOne.of(data, request, names, self.ifw)
        self._adopt(replace(data, outcome=level_one.outcome))
        self.seed_, self.learner_names_, self.errors_ = data.seed, names, errors
        self.level_one_: LevelOne | None = level_one
        self.folds_: list[Fold] | None = request.folds
        self.n_folds_, self.n_rows_ = len(request.folds), len(request.refit.train)
        self.members_ = {
            name: request.refit.outputs[name].model for name in names if name not in errors
        }
        self.seconds_ = request.seconds(names)

        loss, alive = level_one.outcome.loss(self.loss), self._alive()
        self.loss_label_ = loss.label
        self.cv_risk_, self.cv_risk_se_ = np.full((2, len(names)), np.nan)
        self.cv_risk_[alive], self.cv_risk_se_[alive], *_ = zip(
            *level_one.risks(loss, alive), strict=True
        )
        return self._combine()

    def _alive(self) -> np.ndarray:
        return np.flatnonzero([name not in self.errors_ for name in self.learner_names_])

    def _level_one(self) -> LevelOne:
        check_is_fitted(self)
        if self.level_one_ is None:
            raise AttributeError(
                "This model was saved without its rows, so it has no level-one data."
            )
        return self.level_one_

    def _combine(self) -> Self:
        if self.discrete:
            self.combination_ = choose_best(self.cv_risk_)
        else:
            with one_thread():
                self.combination_ = self._fit_meta_learner(self._level_one())
        self.weights_ = self.combination_.weights
        return self

    def _predict_entry(self, name: str, table: Table) -> np.ndarray:
        member = self.members_[name]
        with blamed_on(name):
            prediction = self.outcome_.restated(member._predict(table), member.outcome)
            return checked(prediction, (len(table), *self.outcome_.shape))

    def _predict(self, table: Table) -> np.ndarray:
        if not len(table):
            return np.empty((0, *self.outcome_.shape))
        names = [self.learner_names_[j] for j in self.combination_.used]
        parts = np.stack([self._predict_entry(name, table) for name in names], axis=1)
        return self.combination_.combine(parts).clip(*self.outcome_.bounds)

    def _risk_on(self, X: Any, y: Any, sample_weight: Any, loss: str) -> float:
        """The weighted mean loss on further rows."""
        data = self._read_new(X, y, sample_weight=sample_weight).trainable()
        prediction = data.outcome.held_out(self, data)
        values = data.row_losses(data.outcome.loss(loss), np.arange(len(data)), prediction)
        return float(np.average(values, weights=data.weights))

    @property
    def cv_predictions_(self) -> np.ndarray:
        """Held-out predictions, rows by entries: the mean over repeats, NaN if never held out."""
        level_one = self._level_one()
        return by_row(level_one.predictions, level_one.rows, len(level_one.y))

    @property
    def learners_(self) -> dict[str, Any]:
        """Each entry's estimator, refitted on all rows. One that failed is absent."""
        check_is_fitted(self)
        return {name: member.estimator for name, member in self.members_.items()}

    def predict_entries(self, X: Any) -> Any:
        """Each entry's predictions, and NaN for one that failed.

        Returns
        -------
        DataFrame or dict
            Rows by entries. For three classes or more, and for hazards, arrays by entry name.
        """
        table, shape = self._table(X), self.outcome_.shape
        parts = {
            name: self.members_[name]._predict(table)
            if name in self.members_ and len(table)
            else np.full((len(table), *shape), np.nan)
            for name in self.learner_names_
        }
        return parts if shape else pd.DataFrame(parts, index=getattr(table.source, "index", None))

    def recombine(self, meta_learner: Any = None, discrete: bool | None = None) -> Self:
        """A new fitted model with another meta-learner. No base learner is refitted.

        Parameters
        ----------
        meta_learner : str or estimator, optional
            By default, this model's.
        discrete : bool, optional
            By default False if a meta-learner is given, and otherwise this model's.
        """
        check_is_fitted(self)
        if discrete is None:
            discrete = self.discrete and meta_learner is None
        meta_learner = self.meta_learner if meta_learner is None else meta_learner
        check_choice("discrete", discrete, (False, True))
        self._check_meta_learner(meta_learner, self.outcome_)
        return self._with(meta_learner=meta_learner, discrete=discrete)._combine()

    def summary(self) -> pd.DataFrame:
        """One row an entry, lowest risk first: `risk`, its `se`, `weight` and `seconds`.

        If an entry failed, it comes last, and a column `error` says why.
        """
        check_is_fitted(self)
        columns = {
            "risk": self.cv_risk_,
            "se": self.cv_risk_se_,
            "weight": self.weights_,
            "seconds": self.seconds_,
        }
        table = pd.DataFrame(columns, index=pd.Index(self.learner_names_, name="learner"))
        if self.errors_:
            table["error"] = pd.Series(self.errors_)
        return table.sort_values("risk", kind="stable")

    def plot(self, ax: Any = None) -> Any:
        """Each entry's cross-validated risk with its standard error and weight. Returns the Axes.

        The ensemble is not drawn, as these folds chose its weights; `evaluate` scores it.
        """
        from ensemblage.plots.stack import plot_entries

        return plot_entries(self.summary(), self.loss_label_, ax=ax)

    def partial_dependence(self, X: Any, features: Any, **options: Any) -> Any:
        """The mean prediction over the rows of `X`, as one column or two are set to each value.

        The options, the table and the plot are those of `RuleFitRegressor.partial_dependence`.
        """
        from ensemblage.superlearner.dependence import partial_dependence

        return partial_dependence(self, X, features, **options)

    def __str__(self) -> str:
        is_fitted = hasattr(self, "weights_")
        return as_text(*display.fitted(self)) if is_fitted else display.unfitted(self)

    def _html(self) -> str:
        return as_html(*display.fitted(self))
