"""One model's held-out records that can be scored, as metrics and curves take them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ensemblage.core.outcomes import Binary, Classes, Outcome
from ensemblage.core.scheme import FoldScheme, distinct
from ensemblage.core.survival import Survival, risks
from ensemblage.core.uncertainty import Estimate, weighted_mean
from ensemblage.evaluation.held_out import HeldOut


@dataclass(frozen=True, eq=False)
class Scored:
    """Records that have a weight, an outcome and a prediction. `scheme` alone is by row."""

    rows: np.ndarray
    y: np.ndarray
    prediction: np.ndarray
    exposure: np.ndarray
    outcome: Outcome
    scheme: FoldScheme

    @classmethod
    def of(cls, held_out: HeldOut, name: str) -> Self:
        rows, prediction, exposure = held_out.rows, held_out.records[name], held_out.exposure
        scale = np.ones(len(rows)) if exposure is None else exposure[rows]
        every = cls(rows, held_out.y[rows], prediction, scale, held_out.outcome, held_out.scheme)
        return every.take(held_out.can_score(prediction))

    @property
    def weights(self) -> np.ndarray:
        return self.scheme.weights[self.rows]

    def take(self, chosen: np.ndarray) -> Self:
        """Some of the records."""
        fields = ("rows", "y", "prediction", "exposure")
        return replace(self, **{field: getattr(self, field)[chosen] for field in fields})

    def in_bins(self, values: np.ndarray, n_bins: int) -> dict[int, Self]:
        """The records in bins of equal weight, from the lowest values up. Ties stay together."""
        ranks = np.unique(values, return_inverse=True)[1]
        totals = np.bincount(ranks, self.weights)
        bins = (n_bins * (totals.cumsum() - totals / 2) / totals.sum()).astype(int)[ranks]
        return {k: self.take(bins == k) for k in distinct(bins).tolist()}

    def average(self, values: np.ndarray) -> float:
        """The weighted mean of one value a record."""
        return float(np.average(values, weights=self.weights))

    def estimate(self, values: np.ndarray) -> Estimate:
        """That mean with its interval, in which a group, or a repeated row, counts once."""
        return weighted_mean(values, self.rows, self.scheme)

    def against_rest(self, position: int) -> Self:
        """Classes as a binary outcome, whose event is the class at `position`."""
        assert isinstance(self.outcome, Classes)
        chances = self.outcome.probabilities(self.prediction)[:, position]
        return self._binary((self.y == position) * 1.0, chances)

    def at_horizon(self) -> Self:
        """Survival as a binary outcome: the event by the end of the last period.

        Records that are censored before then are left out, and the others weigh more for them.
        """
        assert isinstance(self.outcome, Survival)
        has_event, factors = (part[:, -1] for part in self.outcome.statuses(self.y))
        weights = np.zeros(len(self.scheme.weights))
        weights[self.rows] = self.weights * factors
        events = self._binary(has_event, risks(self.prediction)[:, -1])
        return replace(events, scheme=replace(self.scheme, weights=weights)).take(factors > 0)

    def _binary(self, y: np.ndarray, prediction: np.ndarray) -> Self:
        outcome = Binary(classes=np.array([False, True]), floor=self.outcome.floor)
        return replace(self, y=y, prediction=prediction, outcome=outcome)


def event_position(outcome: Outcome, positive_class: Any) -> int | None:
    """Which class is the event. None without classes, or if there are many and none is named."""
    if isinstance(outcome, Classes):
        is_open = positive_class is None and not isinstance(outcome, Binary)
        return None if is_open else outcome.position(positive_class)
    if positive_class is not None:
        raise ValueError(
            f"positive_class={positive_class!r} is for classes, but the outcome is {outcome.kind}."
        )
    return None
