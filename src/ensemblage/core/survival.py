"""The outcome of a time and an event. A row's prediction is its hazard in each period."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ensemblage.core.data import Data
from ensemblage.core.losses import LOG_LOSS, Loss, Pair, log_loss_derivatives
from ensemblage.core.outcomes import Binary, Outcome
from ensemblage.core.periods import FollowUp, Periods, choose_ends


def risks(hazards: np.ndarray) -> np.ndarray:
    """The chance of the event by the end of each period, (n, periods)."""
    return 1 - (1 - hazards).cumprod(axis=1)


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    """`y` is (n, 2): the time, and 1 for an event. Each training set finds its own periods."""

    wanted: int | np.ndarray | None = None  # a number of periods, or their ends
    horizon: float | None = None
    is_reported: bool = False  # whether the Brier score is the default loss
    periods: Any = None  # Periods, once it has met rows
    follow_up: Any = None  # their FollowUp, which the losses need; a fitted model keeps none

    kind = "survival"
    bounds = (0.0, 1.0)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.periods.ends),)

    def on_rows(self, y: np.ndarray, weights: np.ndarray) -> Self:
        follow_up, ends = FollowUp.of(y, weights), self.wanted
        if not isinstance(ends, np.ndarray):
            ends = choose_ends(y, weights, ends, self.horizon)
        floor = min(1e-3, max(1.0, float(y[:, 1].sum())) / (len(y) * len(ends)) / 100)
        periods = Periods.of(ends, y, weights, follow_up.survival)
        return replace(self, floor=floor, periods=periods, follow_up=follow_up)

    def in_subgroup(self, y: np.ndarray, weights: np.ndarray) -> Self | None:
        """Sites are censored at their own rates, and one may end before the last period does."""
        last = y[:, 0] == y[:, 0].max()
        if y[:, 0].max() < self.periods.ends[-1] and not y[last, 1].all():
            return None
        return replace(self, follow_up=FollowUp.of(y, weights))

    def without_rows(self) -> Self:
        """This outcome as a fitted model keeps it."""
        return replace(self, follow_up=None)

    def in_a_period(self) -> Binary:
        """The outcome of a person-period."""
        return Binary(self.floor, classes=np.arange(2))

    def at_risk(self, y: np.ndarray) -> Pair:
        """How much each person counts in each period, and their events: both (n, periods)."""
        return self.periods.at_risk(y, self.follow_up.survival)

    def statuses(self, y: np.ndarray) -> Pair:
        """Who has had the event by each period's end, and how much they count: both (n, periods).

        A status that is known counts as 1 / the chance of knowing it, and any other as 0.
        """
        time, ends, uncensored = y[:, :1], self.periods.ends, self.follow_up.uncensored
        has_event = (time <= ends) & (y[:, 1:] == 1)
        chances = np.where(has_event, uncensored.before(time), uncensored.before(ends))
        is_known = has_event | (time >= ends)
        return has_event * 1.0, np.divide(1, chances, out=np.zeros_like(chances), where=is_known)

    def labels(self, y: np.ndarray) -> np.ndarray:
        return y[:, 1]

    def strata(self, y: np.ndarray) -> np.ndarray:
        return (1 - y[:, 1]).astype(np.intp)

    def rarest(self, y: np.ndarray) -> int:
        return int(y[:, 1].sum())

    def held_out(self, model: Any, data: Data) -> np.ndarray:
        source = model.outcome_ if hasattr(model, "outcome_") else model.outcome
        return self.restated(model._predict(data.table), source)

    def restated(self, prediction: np.ndarray, source: Any) -> np.ndarray:
        return source.periods.hazards_until(prediction, self.periods.ends)

    def scored_by(self, choice: Any, y: np.ndarray, weights: np.ndarray) -> Outcome:
        return replace(self, is_reported=True)

    @property
    def losses(self) -> tuple[Loss, ...]:  # type: ignore[override]
        when = "averaged over periods" if self.horizon is None else f"at time {self.horizon:g}"
        brier = Loss("brier", f"censoring-weighted Brier score {when}", self._brier)
        log_loss = Loss("log_loss", "log loss of the hazards", self._log, self._log_derivatives)
        return (brier, log_loss) if self.is_reported else (log_loss, brier)

    def _log(self, y: np.ndarray, hazards: np.ndarray, floor: float) -> np.ndarray:
        shares, events = self.at_risk(y)
        each = LOG_LOSS.values(events.ravel(), hazards.ravel(), floor)
        return (shares * each.reshape(shares.shape)).sum(axis=1)

    def _log_derivatives(self, y: np.ndarray, hazards: np.ndarray, floor: float) -> Pair:
        shares, events = self.at_risk(y)
        first, second = log_loss_derivatives(events.ravel(), hazards.ravel(), floor)
        return shares * first.reshape(shares.shape), shares * second.reshape(shares.shape)

    def _brier(self, y: np.ndarray, hazards: np.ndarray, _floor: float) -> np.ndarray:
        has_event, weights = self.statuses(y)
        each = weights * np.square(has_event - risks(hazards))
        return each.mean(axis=1) if self.horizon is None else each[:, -1]
