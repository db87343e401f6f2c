"""Folds are even, and respect classes, groups, time order and rows without weight."""

import numpy as np
import pandas as pd
import polars
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, TimeSeriesSplit

from ensemblage.core.folds import is_partition, make_folds
from ensemblage.core.inputs import read_classes, read_data
from ensemblage.rulefit.validation import tuning_folds
from tests.strategies import quickly


def data_of(y, **scheme):
    return read_data(
        np.zeros((len(y), 1)), y, lambda y, _, used: read_classes(y, used, ""), 0, **scheme
    )


def test_each_fold_has_its_share_of_each_class():
    y = np.random.default_rng(0).choice(3, 203, p=[0.1, 0.3, 0.6])
    folds = make_folds(7, data_of(y))
    counts = np.array([np.bincount(y[test]) for _, test in folds])
    assert is_partition(folds, 203)
    assert np.ptp(counts, axis=0).max() <= 1 and np.ptp(counts.sum(axis=1)) <= 1


@pytest.mark.parametrize(("n_rows", "n_folds"), [(100, 20), (600, 10), (6000, 5), (12_000, 2)])
def test_auto_takes_fewer_folds_for_more_rows(n_rows, n_folds):
    assert len(make_folds("auto", data_of(np.arange(n_rows) % 2))) == n_folds


@quickly(60)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(1, 0), (0, 1), (1, 1)]),
    st.integers(2, 8),
    st.booleans(),
)
def test_no_fold_shares_a_group_or_trains_on_the_future(seed, structure, n_folds, has_idle_rows):
    random = np.random.default_rng(seed)
    groups, times = (
        random.integers(random.integers(5, 40), size=90) if on else None for on in structure
    )
    weights = 1.0 * (random.random(90) > 0.3 * has_idle_rows)
    data = data_of(np.arange(90) % 2, groups=groups, time_order=times, sample_weight=weights)
    folds, used = make_folds(n_folds, data, quiet=True), np.flatnonzero(weights)
    assert times is not None or is_partition(folds, 90)
    hold_outs = tuning_folds(data.trainable(), "holdout", 2, 0.3)
    for train, test in [*folds, *((used[a], used[b]) for a, b in hold_outs)]:
        train, test = train[weights[train] > 0], test[weights[test] > 0]
        assert len(train) and len(test)
        assert groups is None or not set(groups[train]) & set(groups[test])
        assert times is None or times[train].max() < times[test].min()


def test_a_time_series_splitter_follows_time_order_and_keeps_ties_together():
    times = np.random.default_rng(0).integers(12, size=60)
    for train, test in make_folds(TimeSeriesSplit(3), data_of(np.arange(60) % 2, time_order=times)):
        assert times[train].max() < times[test].min()


@pytest.mark.parametrize(
    ("structure", "message"), [("groups", "both sides"), ("time_order", "come after")]
)
def test_a_splitter_that_leaks_is_warned_of(structure, message):
    with pytest.warns(UserWarning, match=message):
        make_folds(KFold(3), data_of(np.arange(30) % 2, **{structure: np.arange(30) % 7}))


@pytest.mark.parametrize(
    "cv", [1, "ten", 2.5, [], [0, 1, 0, 1], [([0, 1], [1, 2])], [([0], [4])]], ids=str
)
def test_what_gives_no_folds_is_refused(cv):
    with pytest.raises(ValueError, match="cv"):
        make_folds(cv, data_of(np.arange(4) % 2))


@pytest.mark.parametrize(
    "times",
    [
        ["10", "8", "9.5"],
        ["wave 10", "wave 2", "wave 9"],
        ["2021Q1", "2020Q3", "2020Q4"],
        pd.Categorical(["2020-10-01 00:00Z", "2020-01-05 23:00+02:00", "2020-01-05 22:00Z"]),
        pd.Categorical([10, 8, 9], [10, 9, 8]),
        pd.Categorical(["Apr", "Jan", "Feb"], ["Jan", "Feb", "Apr"], ordered=True),
        polars.Series(["Apr", "Jan", "Feb"], dtype=polars.Enum(["Jan", "Feb", "Apr"])),
    ],
)
def test_times_are_ranked_by_what_they_mean(times):
    assert data_of(np.arange(3), time_order=times).scheme.times.tolist() == [2, 0, 1]


@pytest.mark.parametrize("times", [["12/1/2019", "1/5/2020"], ["Jan", "Feb"]])
def test_text_without_a_plain_order_is_no_time_order(times):
    with pytest.raises(ValueError, match="order is not plain"):
        data_of(np.arange(2), time_order=times)


def test_a_columns_name_is_not_taken_for_its_values():
    with pytest.raises(ValueError, match=r"groups=data\['site'\]"):
        data_of(np.arange(2), groups="site")
