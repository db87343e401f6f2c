"""The Super Learner for the time to an event."""

from dataclasses import replace
from typing import Any

import numpy as np

from ensemblage.core.checks import check_number, listed, warn
from ensemblage.core.data import Data
from ensemblage.core.follow_up import read_follow_up, read_periods, read_times
from ensemblage.core.inputs import Vector
from ensemblage.core.losses import Loss
from ensemblage.core.outcomes import Outcome, of_classes
from ensemblage.core.plan import Trainer
from ensemblage.core.survival import Survival
from ensemblage.superlearner.curves import mean_curves
from ensemblage.superlearner.hazards import HazardCombination, by_person_period, hazard_trainers
from ensemblage.superlearner.level_one import LevelOne
from ensemblage.superlearner.library import with_defaults
from ensemblage.superlearner.meta import Combination, fit_meta_learner
from ensemblage.superlearner.stack import SuperLearner


class SuperLearnerSurvival(SuperLearner):
    """Cross-validated stacking of discrete-time hazards, for right-censored times to an event.

    Follow-up is cut into periods. Each entry is a classifier of one row for each person and period
    at risk, with an ordered column `period` added. The learner `mean` is Kaplan-Meier.

    Someone who is censored within a period counts there as event-free, with a weight for the share
    of the period's Kaplan-Meier risk that they were seen to pass.

    In `fit(X, y)`, `y` is a frame or array of two columns, time and event (1 or True if it
    happened), a structured array, or the tuple `(time, event)`.

    Parameters
    ----------
    base_learners, meta_learner, cv, discrete, expand_search_spaces, formula, keep
        As for `SuperLearnerClassifier`. Folds hold whole people, and share out the events.
    periods : int or list of times, optional
        The number of periods, with equal numbers of events, or the time at which each ends.
        By default ten, and fewer below 100 events.
    horizon : float, optional
        The time that matters most: the last period ends there, and `predict` and the Brier score
        refer to it. By default the periods end when 5% of people are still followed.
    loss : {"log_loss", "brier"} or function, optional
        By default the weights minimise the log loss of the hazards, and `evaluate` reports the
        censoring-weighted Brier score. A function gets the (time, event) rows and their hazards.
    n_jobs, random_state, verbose
        As for `SuperLearnerClassifier`.

    Attributes
    ----------
    times_ : ndarray
        The end of each period.
    cv_predictions_ : ndarray
        Held-out hazards: rows by entries by periods.

    Examples
    --------
    >>> X, time, event = [[0], [1], [0], [1]], [1, 2, 3, 4], [1, 0, 1, 1]
    >>> stack = SuperLearnerSurvival(["mean"], periods=[2, 4]).fit(X, (time, event))
    >>> stack.predict_survival([[0]], times=[1, 2, 3]).round(3)
    array([[0.75 , 0.75 , 0.375]])
    """

    outcome_: Survival

    def __init__(
        self,
        base_learners: Any = None,
        *,
        periods: Any = None,
        horizon: float | None = None,
        meta_learner: Any = "convex",
        cv: Any = None,
        discrete: bool = False,
        expand_search_spaces: bool = True,
        loss: Any = None,
        formula: str | None = None,
        keep: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.base_learners = base_learners
        self.periods = periods
        self.horizon = horizon
        self.meta_learner = meta_learner
        self.cv = cv
        self.discrete = discrete
        self.expand_search_spaces = expand_search_spaces
        self.loss = loss
        self.formula = formula
        self.keep = keep
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    ifw = False  # weighing events up would spoil the hazards

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("horizon", self.horizon, 0, above=True, also=[None])

    def _read_survival(
        self, y: Any, vector: Vector, weighted: np.ndarray, periods: Any
    ) -> tuple[Outcome, np.ndarray]:
        values = read_follow_up(y, vector)
        time, event = values[weighted & ~np.isnan(values).any(axis=1)].T
        horizon = None if self.horizon is None else float(self.horizon)
        wanted = read_periods(periods, horizon, time.max() if len(time) else np.inf)
        last = wanted[-1] if isinstance(wanted, np.ndarray) else horizon or np.inf
        if not event[time <= last].any():
            when = f" by time {last:g}" if last < np.inf else ""
            raise ValueError(f"y has no event{when}, so there is no hazard to learn or to score.")
        return Survival(wanted=wanted, horizon=horizon), values

    def _read_outcome(
        self, y: Any, vector: Vector, weighted: np.ndarray
    ) -> tuple[Outcome, np.ndarray]:
        return self._read_survival(y, vector, weighted, self.periods)

    def _read_known_outcome(
        self, y: Any, vector: Vector, weighted: np.ndarray
    ) -> tuple[Outcome, np.ndarray]:
        return self._read_survival(y, vector, weighted, self.times_)

    def _read(self, X: Any, y: Any, **metadata: Any) -> Data:
        data = super()._read(X, y, **metadata)
        own = [
            name
            for name, values in zip(data.table.schema.names, data.table.values, strict=True)
            if any(np.array_equal(values, part, equal_nan=True) for part in data.y.T)
        ]
        if own and self.formula is None:  # a formula chooses its own columns
            warn(f"X holds {listed(own)}, which is the time or the event of y. Drop it from X.")
        return data

    def _adopt(self, data: Any) -> None:
        super()._adopt(replace(data, outcome=data.outcome.without_rows()))
        self.times_ = self.outcome_.periods.ends

    def _make_trainers(self, data: Data, loss: Loss) -> list[Trainer]:
        members = with_defaults(self._library(data), formula=self.formula, keep=self.keep)
        return [*hazard_trainers(members, data, expand=self.expand_search_spaces)]

    def _check_meta_learner(self, meta_learner: Any, outcome: Outcome) -> None:
        super()._check_meta_learner(meta_learner, of_classes(np.arange(2)))

    def _fit_meta_learner(self, level_one: LevelOne) -> Combination:
        if self.meta_learner == "convex":
            return super()._fit_meta_learner(level_one)
        pooled = by_person_period(level_one)
        loss = pooled.outcome.loss()
        fitted = fit_meta_learner(self.meta_learner, pooled, self._alive(), loss, self.seed_)
        return HazardCombination(**vars(fitted))

    def predict_hazard(self, X: Any) -> np.ndarray:
        """The chance of the event in each period for a row that enters it, (rows, periods)."""
        return self._predict(self._table(X))

    def _survival(self, X: Any, times: Any, argument: str) -> np.ndarray:
        hazards, periods = self.predict_hazard(X), self.outcome_.periods
        times = periods.ends if times is None else read_times(argument, times)
        if times.max() > periods.longest:
            raise ValueError(
                f"{argument} reaches {times.max():g}, but nobody was followed beyond "
                f"{periods.longest:g}. Ask for earlier times."
            )
        return np.exp(periods.log_survival(hazards, times))

    def predict_survival(self, X: Any, times: Any = None) -> np.ndarray:
        """The chance of being free of the event after each time, (rows, times).

        `times` are by default `times_`. Between those, and from the last to the end of follow-up, a
        row's hazard is proportional to that of the training rows' Kaplan-Meier curve.
        """
        return self._survival(X, times, "times")

    def predict_risk(self, X: Any, horizon: Any = None) -> np.ndarray:
        """The chance of the event by `horizon`, by default the end of the last period.

        A list of horizons gives a column for each.
        """
        risks = 1 - self._survival(X, horizon, "horizon")
        return risks if np.ndim(horizon) else risks[:, -1]

    def predict(self, X: Any) -> np.ndarray:
        """The chance of the event by the end of the last period."""
        return self.predict_risk(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the censoring-weighted Brier score, so that higher is better."""
        return -self._risk_on(X, y, sample_weight, "brier")

    def plot_survival(self, X: Any, labels: Any = None, ax: Any = None) -> Any:
        """Each row's survival curve, over the training rows' Kaplan-Meier. Returns the Axes.

        `labels` name the rows; by default a frame's index does. Rows of one label are averaged, so
        `labels=X["stage"]` gives one curve a stage.
        """
        from ensemblage.plots.curves import plot_survival

        table, periods = self._table(X), self.outcome_.periods
        times = np.union1d(0, periods.baseline.times[periods.baseline.times <= self.times_[-1]])
        survival = np.exp(periods.log_survival(self._predict(table), times))
        curves = mean_curves(table.source, survival, times, labels)
        return plot_survival(curves, periods.baseline.at(times), ax)
