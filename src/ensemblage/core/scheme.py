"""The fold scheme: the rows' weights, groups and time order, and the folds that respect them."""

from dataclasses import dataclass

import numpy as np

Fold = tuple[np.ndarray, np.ndarray]


class NoFoldError(ValueError):
    """Groups and time order together leave no fold."""


def distinct(positions: np.ndarray) -> np.ndarray:
    """The sorted distinct row positions or codes. `np.unique` hashes them, in superlinear time."""
    return np.flatnonzero(np.bincount(positions))


@dataclass(frozen=True, eq=False)
class FoldScheme:
    """What a split must know of the rows. Restricted to a fit's rows, it splits them likewise."""

    weights: np.ndarray  # 0 for a row that cannot be trained on
    groups: np.ndarray | None = None  # integer codes
    times: np.ndarray | None = None  # integer ranks

    def take(self, rows: np.ndarray) -> "FoldScheme":
        groups, times = (None if a is None else a[rows] for a in (self.groups, self.times))
        return FoldScheme(self.weights[rows], groups, times)

    def for_spread_of(self, rows: np.ndarray) -> "FoldScheme":
        """One group alone shows no spread between groups, so then its rows are the units."""
        if self.groups is None or np.ptp(self.groups[rows]):
            return self
        return FoldScheme(self.weights, None, self.times)

    def n_units(self) -> int:
        """The number of groups, or else of rows."""
        return len(self.weights if self.groups is None else distinct(self.groups))

    def split(self, n_folds: int, strata: np.ndarray, seed: int) -> list[Fold]:
        """Expanding windows in time, or else shuffled, stratified folds of whole groups."""
        random = np.random.default_rng(seed)
        if self.times is not None:
            return self._windows(self.times, n_folds, strata, random)
        labels = self._deal(n_folds, strata, random)
        return [(np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in range(n_folds)]

    def _deal(self, n_folds: int, strata: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Each row's fold. Like units are sorted together, and dealt out as cards are."""
        if self.groups is None:
            shuffled = random.permutation(len(strata))
            order = shuffled[strata[shuffled].astype(np.int16).argsort(kind="stable")]
            labels = np.empty(len(order), np.intp)
            labels[order] = np.arange(len(order)) % n_folds
            return labels
        _, member, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        level, rare = np.bincount(member, strata) / sizes, np.bincount(member, strata == 0)
        order = np.lexsort([random.random(len(sizes)), level, -sizes, rare == 0])
        hands = np.tile(np.arange(n_folds), (-(-len(sizes) // n_folds), 1))
        labels = np.empty(len(sizes), np.intp)
        labels[order] = random.permuted(hands, axis=1).ravel()[: len(sizes)]
        return labels[member]

    def _windows(
        self, times: np.ndarray, n_folds: int, strata: np.ndarray, random: np.random.Generator
    ) -> list[Fold]:
        """Each fold is tested on one period, and trained on what came before in other groups."""
        distinct, counts = np.unique(times, return_counts=True)
        steps = np.arange(1, n_folds + 1)
        firsts = np.searchsorted(counts.cumsum(), steps * len(times) / (n_folds + 1), "right")
        # Every period needs a time of its own, however the ties fall.
        firsts = steps + np.maximum.accumulate(
            np.clip(firsts - steps, 0, len(distinct) - n_folds - 1)
        )
        periods = distinct[firsts].searchsorted(times, "right")
        folds = []
        for period in steps:
            earlier, test = periods < period, periods == period
            train = earlier
            if self.groups is not None:
                train = earlier & ~np.isin(self.groups, self.groups[test])
                if 2 * train.sum() < earlier.sum():  # groups span the periods: test only some
                    present = self.take(np.flatnonzero(test))
                    share = min(max(2, n_folds), present.n_units())
                    test[test] = present._deal(share, strata[test], random) == 0
                    train = earlier & ~np.isin(self.groups, self.groups[test])
            if train.any():
                folds.append((np.flatnonzero(train), np.flatnonzero(test)))
        if not folds:
            raise NoFoldError(
                "No fold can be tested on later rows than it trains on and on other groups too. "
                "Give only one of groups and time_order."
            )
        return folds
