"""Plots of a library stay legible whatever it holds."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from ensemblage.plots.numbers import rounded
from ensemblage.plots.predictions import plot_fitted
from ensemblage.plots.stack import plot_comparison, plot_entries


def comparison(losses, **options):
    folds = pd.DataFrame(losses, dtype=float)
    summary = folds.agg(["mean", "std", "count"]).T.set_axis(["fold_mean", "sd", "n_folds"], axis=1)
    return plot_comparison(summary, folds, folds.columns[0], "loss", **options)


def test_forty_long_names_neither_overlap_nor_leave_the_figure():
    names = [f"forest(max_features=0.{k}, min_samples_split=40, cost=$\\bad{{$)" for k in range(40)]
    ax = comparison({name: [1 + k / 40, 2] for k, name in enumerate(names)})
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert all(upper.y0 >= lower.y1 for upper, lower in pairwise(boxes))
    assert min(box.x0 for box in boxes) >= 0
    assert ax.get_window_extent().width > 4 * ax.figure.dpi


@pytest.mark.parametrize("wild", [[1e9, 2e9], [1.1, 1e9]])
def test_a_wild_entry_is_marked_and_does_not_set_the_scale(wild):
    ax = comparison({"a": [1, 1.2], "b": [1.3, 1.4], "wild": wild})
    assert 1.4 < ax.get_xlim()[1] < 2
    assert ax.lines[-1].get_label() == "off the scale"
    assert ax.lines[-1].get_ydata().tolist() == [2]


@pytest.mark.parametrize("losses", [[-2, -1], [0, 0], [3]])
def test_negative_zero_and_single_losses_are_in_view(losses):
    low, high = comparison({"a": losses, "b": losses}).get_xlim()
    assert low <= min(*losses, 0) <= max(*losses, 0) < high


def test_entries_show_risk_weight_and_failure():
    summary = pd.DataFrame(
        {"risk": [1, 2, 1e6, np.nan], "se": [0.1, 0.2, 1e5, np.nan], "weight": [0.75, 0.25, 0, 0]},
        ["a", "b", "wild", "dead"],
    )
    ax = plot_entries(summary, "log loss")
    assert ax.lines[0].get_xdata().tolist() == [1, 2]
    assert ax.get_xlim()[1] < 3
    assert ax.get_yticklabels()[-1].get_text() == "dead (failed)"
    assert {"0.750", "1000000"} <= {text.get_text() for text in ax.texts}


def test_many_rows_are_counted_in_cells():
    predicted, noise = np.random.default_rng(0).normal(size=(2, 100_000))
    cells = plot_fitted(predicted, predicted + noise, "Prediction").collections[0].get_array()
    assert cells.sum() == 100_000
    assert len(cells) < 4_000


def test_a_long_name_is_broken_before_its_settings():
    name = "regression_tree_on_all_baseline_columns(max_depth=4, min_samples_leaf=10)"
    (label,) = comparison({name: [1, 2]}).get_yticklabels()
    assert label.get_text() == name.replace("(", "\n(")


def test_a_loss_without_a_natural_zero_fills_the_axis():
    low, high = comparison({"a": [3.40, 3.42], "b": [3.44, 3.46]}, has_zero=False).get_xlim()
    assert 3.38 < low < 3.40 and 3.46 < high < 3.48


def test_numbers_keep_their_significant_zeros():
    texts = [rounded(value, 3) for value in (2, 0.07, 0, 120, 12345)]
    assert texts == ["2.00", "0.0700", "0", "120", "12300"]
