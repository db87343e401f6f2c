"""Gaps and bin codes, against sorting and searching."""

import numpy as np
import pytest

from ensemblage.kernels.binning import MISSING, assign_bins, find_gaps


def gaps_of(values, max_bins=255):
    gaps = np.empty((2, 255))
    return gaps[:, : find_gaps(np.sort(values), max_bins, np.empty(len(values), np.int64), gaps)]


@pytest.mark.parametrize("n_distinct", [0, 1, 2, 40, 255])
def test_few_values_get_a_bin_each(n_distinct):
    distinct = np.arange(n_distinct) ** 2.0
    values = distinct.repeat(1 + np.arange(n_distinct) % 7)
    np.testing.assert_array_equal(gaps_of(values), [distinct[:-1], distinct[1:]])


@pytest.mark.parametrize("max_bins", [2, 16, 255])
def test_many_values_get_bins_of_equal_size(max_bins):
    values = np.sort(np.random.default_rng(0).exponential(size=5003))
    below, above = gaps_of(values, max_bins)
    ends = values.searchsorted(below, "right")
    np.testing.assert_array_equal(values[ends], above)
    assert np.abs(np.diff([0, *ends, len(values)]) - len(values) / max_bins).max() <= 1


def test_a_very_common_value_takes_one_bin_and_leaves_the_rest():
    values = np.append(np.zeros(20_000), np.random.default_rng(0).normal(size=1000))
    below, above = gaps_of(values)
    assert 0 in below and 0 in above
    assert len(below) > 245


@pytest.mark.parametrize("n_rows", [1, 513, 4200])
def test_a_code_is_the_number_of_edges_below_the_value(n_rows):
    random = np.random.default_rng(n_rows)
    values = random.integers(-5, 300, (3, n_rows)).astype(float)  # many fall on an edge
    values[random.random(values.shape) < 0.1] = np.nan
    sources, missing_bins = np.array([2, 0]), np.array([MISSING, 3], np.uint8)
    edges = np.full((2, 256), np.inf)
    edges[0, :254], edges[1, :5] = np.arange(254), [0, 10, 20.5, 100, 299]
    codes = np.empty((n_rows, 2), np.uint8)
    assign_bins(values, sources, edges, missing_bins, codes)
    for j, column in enumerate(values[sources]):
        below = (edges[j] < column[:, None]).sum(axis=1)
        np.testing.assert_array_equal(
            codes[:, j], np.where(np.isnan(column), missing_bins[j], below)
        )
