"""What a user's `cv=` means: a list of (train, test) positions among all the rows."""

import copy
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from ensemblage.core.checks import warn
from ensemblage.core.data import Data
from ensemblage.core.scheme import Fold, FoldScheme, NoFoldError, distinct
from ensemblage.core.seeds import derive

DEFAULT_FOLDS = 10
_AUTO = ((30, 30), (500, 20), (5_000, 10), (10_000, 5), (np.inf, 2))  # below this size, folds
_LEAST_TRAINED = 0.1  # share of the rows; a fit on fewer says little about one on all
_CV_FORMS = 'a number from 2 up, "auto", "loo", a splitter, or (train, test) pairs of positions'


def _splittable(scheme: FoldScheme) -> FoldScheme:
    """Within a single group, or a single time, there is nothing of that kind to keep apart."""
    groups, times = (
        codes if codes is not None and np.ptp(codes) else None
        for codes in (scheme.groups, scheme.times)
    )
    return FoldScheme(scheme.weights, groups, times)


def _most_folds(scheme: FoldScheme) -> tuple[int, str]:
    """The most folds that the rows allow, and what limits them."""
    if scheme.times is not None:
        return len(distinct(scheme.times)) - 1, "distinct times"
    return scheme.n_units(), "rows" if scheme.groups is None else "groups"


def own_folds(data: Data, cv: int | str = DEFAULT_FOLDS, repeat: int = 0) -> list[Fold]:
    """Folds of rows that can all be trained on. Their number shrinks to what is at hand."""
    if len(data) < 2:
        raise ValueError("Cross-validation needs two rows or more, but there is only 1 sample.")
    scheme, rarest = _splittable(data.scheme), data.outcome.rarest(data.y)
    most, _ = _most_folds(scheme)
    if cv == "auto":
        size = min(scheme.n_units(), 5 * rarest)
        cv = next(folds for limit, folds in _AUTO if size < limit)
    n_folds = most if cv == "loo" else min(int(cv), most, max(2, rarest))
    return scheme.split(n_folds, data.outcome.strata(data.y), derive(data.seed, "folds", repeat))


def self_tuning_folds(data: Data, cv: int = DEFAULT_FOLDS, repeat: int = 0) -> list[Fold]:
    """`own_folds` for a learner's tuning, which reports no score and so can always have some.

    Where groups and time order together leave almost nothing to train on, the time order alone is
    kept. A single row is tested on itself, which chooses the simplest model.
    """
    if len(data) == 1:
        return [(np.arange(1), np.arange(1))]
    if data.scheme.groups is None or data.scheme.times is None:
        return own_folds(data, cv, repeat)
    with suppress(NoFoldError):
        folds = own_folds(data, cv, repeat)
        if max(len(train) for train, _ in folds) >= _LEAST_TRAINED * len(data):
            return folds
    return own_folds(replace(data, scheme=replace(data.scheme, groups=None)), cv, repeat)


def _numbered_folds(cv: Any, data: Data, quiet: bool) -> list[Fold]:
    folds = own_folds(data, DEFAULT_FOLDS if cv is None else cv)
    for name, codes in (("groups", data.scheme.groups), ("time_order", data.scheme.times)):
        if codes is not None and not np.ptp(codes) and not quiet:
            raise ValueError(f"{name} has a single value, so no fold can be held out by it.")
    if isinstance(cv, Integral) and len(folds) < int(cv) and not quiet:
        most, noun = _most_folds(data.scheme)
        noun = noun if most <= data.outcome.rarest(data.y) else "rows in the rarest class"
        warn(f"cv={cv} is cut to {len(folds)} folds: there are too few {noun}.")
    return folds


def is_given(cv: Any) -> bool:
    """Whether `cv` names row positions outright, and so cannot be applied to other rows."""
    if hasattr(cv, "split"):  # a splitter, or text
        return hasattr(cv, "test_fold")
    return isinstance(cv, Iterable)


def _given_folds(cv: Any, n_rows: int) -> list[Fold]:
    folds: list[Fold] = []
    for pair in cv.split() if hasattr(cv, "split") else cv:
        if not hasattr(pair, "__len__") or len(pair) != 2:
            raise ValueError(
                f"cv must be {_CV_FORMS}. For fold labels, use PredefinedSplit(labels)."
            )
        train, test = (
            np.flatnonzero(part) if part.dtype == bool and part.shape == (n_rows,) else part
            for part in map(np.asarray, pair)
        )
        for part in (train, test):
            is_index = part.ndim == 1 and part.size and part.dtype.kind in "iu"
            if not is_index or part.min() < 0 or part.max() >= n_rows:
                raise ValueError(
                    f"Fold {len(folds)} of cv must hold row positions from 0 to {n_rows - 1} "
                    "in both its train and its test part."
                )
        if np.isin(test, train).any():
            raise ValueError(f"Fold {len(folds)} of cv tests on rows that it trains on.")
        folds.append((train.astype(np.intp), test.astype(np.intp)))
    if not folds:
        raise ValueError("cv holds no folds. If it was a generator, make it a list.")
    return folds


def _splitter_folds(splitter: Any, data: Data) -> list[Fold]:
    if getattr(splitter, "random_state", 0) is None:
        splitter = copy.copy(splitter)
        splitter.random_state = derive(data.seed, "folds")
    times, groups = data.scheme.times, data.scheme.groups
    order = np.arange(len(data)) if times is None else times.argsort(kind="stable")
    wants_groups = groups is not None and (
        "Group" in type(splitter).__name__ or not type(splitter).__module__.startswith("sklearn")
    )
    extra = {"groups": groups[order]} if groups is not None and wants_groups else {}
    pairs = splitter.split(
        data.table.take(order).raw(), data.outcome.labels(data.y)[order], **extra
    )
    folds = [(order[train], order[test]) for train, test in _given_folds(pairs, len(data))]
    if times is not None and type(splitter).__name__ == "TimeSeriesSplit":  # it cuts through ties
        folds = [(train[times[train] < times[test].min()], test) for train, test in folds]
    return [(np.sort(train), np.sort(test)) for train, test in folds]


def _with_idle_rows(folds: list[Fold], scheme: FoldScheme) -> list[Fold]:
    """Folds of the trainable rows, widened to all rows.

    Each idle row goes wherever a trainable twin does: one of its group, or the latest before it.
    """
    trained = np.flatnonzero(scheme.weights > 0)
    if len(trained) == len(scheme.weights):
        return folds
    key = scheme.groups if scheme.times is None else scheme.times
    key = np.arange(len(scheme.weights)) if key is None else key
    order = key[trained].argsort(kind="stable")
    twins = order[(key[trained][order].searchsorted(key, "right") - 1).clip(0)]
    if scheme.times is None:
        alone = key[trained[twins]] != key
        twins[alone] = np.unique(key[alone], return_inverse=True)[1] % len(trained)
    twins[trained] = np.arange(len(trained))
    return [
        (np.flatnonzero(np.isin(twins, train)), np.flatnonzero(np.isin(twins, test)))
        for train, test in folds
    ]


def _warn_of_leaks(folds: list[Fold], scheme: FoldScheme) -> None:
    groups, times = scheme.groups, scheme.times
    if groups is not None and any(np.isin(groups[b], groups[a]).any() for a, b in folds):
        warn(
            "cv puts rows of one group on both sides of a fold. A number for cv keeps groups whole."
        )
    if times is not None and any(times[a].max(initial=0) > times[b].min() for a, b in folds):
        warn("cv trains on rows that come after those it tests. A number for cv keeps time_order.")


def make_folds(cv: Any, data: Data, *, quiet: bool = False) -> list[Fold]:
    """The folds that `cv` gives on `data`. Rows that cannot be trained on get a fold too."""
    usable = data.trainable()
    is_number = isinstance(cv, Integral) and int(cv) > 1
    if cv is None or is_number or (isinstance(cv, str) and cv in ("auto", "loo")):
        return _with_idle_rows(_numbered_folds(cv, usable, quiet), data.scheme)
    if isinstance(cv, str) or not (is_given(cv) or hasattr(cv, "split")):
        raise ValueError(f"cv must be {_CV_FORMS}, not {cv!r}.")
    if is_given(cv):
        folds = _given_folds(cv, len(data))
    else:
        folds = _with_idle_rows(_splitter_folds(cv, usable), data.scheme)
    for k, (train, _) in enumerate(folds):
        if not data.weights[train].any():
            raise ValueError(f"Fold {k} of cv has no training row with an outcome and a weight.")
    if not quiet:
        _warn_of_leaks(folds, data.scheme)
    return folds


def folds_within(cv: Any, data: Data, rows: np.ndarray) -> list[Fold]:
    """The folds that `cv` gives on some of the rows, as positions among all of them."""
    if is_given(cv):
        inside = np.zeros(len(data), bool)
        inside[rows] = data.weights[rows] > 0
        cut = [(a[inside[a]], b[inside[b]]) for a, b in _given_folds(cv, len(data))]
        if usable := [(train, test) for train, test in cut if len(train) and len(test)]:
            return usable
        cv = DEFAULT_FOLDS
    rows = data.trained_among(rows)
    return [(rows[a], rows[b]) for a, b in make_folds(cv, data.restrict(rows), quiet=True)]


def is_partition(folds: list[Fold], n_rows: int) -> bool:
    """Whether each row is tested once, by a fit on all the others."""
    tested = np.bincount(np.concatenate([test for _, test in folds]), minlength=n_rows)
    return bool((tested == 1).all()) and all(len(a) + len(b) == n_rows for a, b in folds)


def with_implied_order(data: Data, folds: list[Fold]) -> Data:
    """`data`, in time order if the folds all train on earlier rows than they test.

    A time-series splitter then reaches the learners' own tuning, as `time_order` does.
    """
    runs_forward = len(folds) > 1 and all(train.max() < test.min() for train, test in folds)
    if data.scheme.times is not None or not runs_forward:
        return data
    return replace(data, scheme=replace(data.scheme, times=np.arange(len(data))))
