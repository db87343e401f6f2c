"""Follow-up cut into periods, and the Kaplan-Meier curves that fill in time within them.

`y` is (n, 2): the time, and 1 for an event. At a tie, events come before censoring.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ensemblage.core.distributions import weighted_quantiles

_MOST_PERIODS, _EVENTS_A_PERIOD = 10, 10  # by default
_MOST_STEPS = 100
_TINY = 1e-12


class Steps(NamedTuple):
    """A curve that starts at 1 and steps down to `values` at `times`."""

    times: np.ndarray
    values: np.ndarray

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.append(1.0, self.values)[self.times.searchsorted(times, "right")]

    def before(self, times: np.ndarray) -> np.ndarray:
        return np.append(1.0, self.values)[self.times.searchsorted(times, "left")]


class FollowUp(NamedTuple):
    """The Kaplan-Meier chances of being free of the event, and of being uncensored."""

    survival: Steps
    uncensored: Steps

    @classmethod
    def of(cls, y: np.ndarray, weights: np.ndarray) -> Self:
        times, position = np.unique(y[:, 0], return_inverse=True)
        events, censored = (np.bincount(position, weights * v) for v in (y[:, 1], 1 - y[:, 1]))
        later = np.append((events + censored)[:0:-1].cumsum()[::-1], 0)

        def curve(leaving: np.ndarray, staying: np.ndarray) -> Steps:
            steps = leaving > 0
            return Steps(times[steps], (staying[steps] / (staying + leaving)[steps]).cumprod())

        return cls(curve(events, later + censored), curve(censored, later))


def _event_quantiles(y: np.ndarray, weights: np.ndarray, number: int) -> np.ndarray:
    """Up to so many event times, with equal numbers of events between them."""
    times, weights = y[y[:, 1] == 1, 0], weights[y[:, 1] == 1]
    if len(distinct := np.unique(times)) <= number:
        return distinct
    return np.unique(weighted_quantiles(times, np.arange(1, number + 1) / number, weights))


def choose_ends(
    y: np.ndarray, weights: np.ndarray, number: int | None, last: float | None
) -> np.ndarray:
    """The ends of periods that hold equal numbers of events.

    By default the last comes when 5% of people remain, as later hazards rest on too few; but not
    before half of the events.
    """
    if last is None:
        few_remain = weighted_quantiles(y[:, 0], 0.95, weights)
        last = float(max([few_remain, *_event_quantiles(y, weights, 2)[:1]]))
    within = y[:, 0] <= last
    number = number or int(np.clip(y[within, 1].sum() // _EVENTS_A_PERIOD, 1, _MOST_PERIODS))
    return np.append(_event_quantiles(y[within], weights[within], number)[:-1], last)


@dataclass(frozen=True, eq=False)
class Periods:
    """A period runs from just after the end of the one before up to its own, inclusive."""

    ends: np.ndarray
    baseline: Steps  # everyone's survival, at the ends and at no more than 100 other times
    longest: float  # follow-up

    @classmethod
    def of(cls, ends: np.ndarray, y: np.ndarray, weights: np.ndarray, survival: Steps) -> Self:
        times = np.union1d(ends, _event_quantiles(y, weights, _MOST_STEPS))
        return cls(ends, Steps(times, survival.at(times)), float(max(y[:, 0].max(), ends[-1])))

    def _elapsed(self, times: np.ndarray) -> np.ndarray:
        """The share of each period's cumulative hazard that is past at each time, (periods, times).

        It passes as in the baseline, or evenly in a period without events. The last period runs on.
        """
        ends = self.ends[:, None]
        starts = np.vstack([[0], ends[:-1]])
        entering = np.vstack([[1], self.baseline.at(ends[:-1])]).clip(_TINY)
        past, whole = (-np.log((self.baseline.at(t) / entering).clip(_TINY)) for t in (times, ends))
        evenly = ((times - starts) / np.maximum(ends - starts, np.finfo(float).eps)).clip(0, 1)
        shares = np.divide(past, whole, out=evenly, where=whole > 0)
        shares[:-1] = shares[:-1].clip(max=1)
        return shares.clip(0)

    def log_survival(self, hazards: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The log chance of passing each time, (rows, times), for hazards (rows, periods)."""
        return np.log(np.maximum(1 - hazards, _TINY)) @ self._elapsed(times)

    def hazards_until(self, hazards: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The same survival curves as hazards of periods with other ends."""
        if np.array_equal(ends, self.ends):
            return hazards
        return -np.expm1(np.diff(self.log_survival(hazards, ends), prepend=0)).clip(max=0)

    def at_risk(self, y: np.ndarray, survival: Steps) -> tuple[np.ndarray, np.ndarray]:
        """How much each person counts in each period, and their events: both (n, periods).

        Someone censored at c counts as event-free with weight 1 - q(c) / q, where q is the period's
        risk and q(c) the risk that remained in it. Kaplan-Meier's curve solves
        q * entrants = events + sum of q(c), so events over total weight is exactly q.
        """
        time, event, numbers = y[:, 0], y[:, 1], np.arange(len(self.ends))
        last = self.ends.searchsorted(time)
        own = last.clip(max=numbers[-1])
        at_ends = survival.at(self.ends)
        risks = 1 - at_ends / np.append(1, at_ends[:-1]).clip(_TINY)
        remaining = 1 - at_ends[own] / survival.at(time).clip(_TINY)
        missed = np.divide(remaining, risks[own], out=np.zeros(len(y)), where=risks[own] > 0)
        share = np.where(event == 1, 1, 1 - missed.clip(0, 1))
        is_last = numbers == last[:, None]
        return (numbers < last[:, None]) + is_last * share[:, None], is_last * event[:, None]
