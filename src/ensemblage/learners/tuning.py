"""Held-out loss along a path of models, and the step of it to choose."""

from dataclasses import dataclass

import numpy as np

from ensemblage.core.data import Data
from ensemblage.core.losses import Loss
from ensemblage.core.uncertainty import Estimate, weighted_mean


@dataclass(eq=False)
class Curve:
    """Collects the held-out loss of each step, simplest model first."""

    data: Data
    rows: np.ndarray  # the held-out rows of all folds, one fold after another
    loss: Loss

    def __post_init__(self) -> None:
        self.losses = np.empty(0)
        self._shares = self.data.weights[self.rows] / self.data.weights[self.rows].sum()
        self._y, self._best_rows = self.data.y[self.rows], np.empty(0)

    def extend(self, scores: np.ndarray) -> None:
        """Score further steps, given on the link scale as (steps, K, rows)."""
        n_steps, n_scores, _ = scores.shape
        outcome = self.data.outcome
        prediction = outcome.from_scores(scores.swapaxes(0, 1).reshape(n_scores, -1))
        by_row = self.loss.values(np.tile(self._y, n_steps), prediction, outcome.floor)
        by_row = by_row.reshape(n_steps, -1)
        means = by_row @ self._shares
        if not len(self.losses):
            self._first_rows = by_row[0].copy()
        if means.min() < self.losses.min(initial=np.inf):
            self._best_rows = by_row[means.argmin()].copy()
        self.losses = np.append(self.losses, means)

    @property
    def best(self) -> int:
        return int(self.losses.argmin())

    def _mean(self, values: np.ndarray) -> Estimate:
        return weighted_mean(values, self.rows, self.data.scheme.for_spread_of(self.rows))

    def standard_error(self) -> float:
        """That of the lowest loss."""
        return float(np.nan_to_num(self._mean(self._best_rows).se))

    def gain(self) -> Estimate:
        """By how much the best step's loss is below the first's, on the same rows."""
        return self._mean(self._first_rows - self._best_rows)

    def has_turned(self, patience: int, rise: float) -> bool:
        """Whether the loss is `patience` steps past its lowest and the share `rise` above it."""
        is_past = len(self.losses) - 1 - self.best >= patience
        return is_past and bool(self.losses[-1] >= (1 + rise) * self.losses.min())

    def has_levelled(self, patience: int, fall: float) -> bool:
        """Whether a loss that once moved has moved under the share `fall` in `patience` steps."""
        recent, lowest = self.losses[-patience - 1 :], self.losses.min()
        return bool(np.ptp(recent) < fall * lowest < np.ptp(self.losses) / 10)

    def choose(self, standard_errors: float = 0) -> int:
        """The simplest step within so many standard errors of the lowest loss."""
        margin = standard_errors * self.standard_error() if standard_errors else 0
        return int((self.losses <= self.losses.min() + margin).argmax())
