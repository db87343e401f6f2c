"""Predictions against outcomes: scatter, calibration, ROC and net benefit."""

from itertools import cycle, product
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.plots.style import (
    BLUE,
    COLOURS,
    DASHES,
    GREY,
    INK,
    PALE,
    axes,
    legend_below,
    literal,
)

_MOST_POINTS = 5_000  # more would hide each other, and bloat a vector file


def _diagonal(ax: Any, low: float, high: float) -> None:
    """Equal scales, and the line on which the two are equal."""
    margin = 0.03 * ((high - low) or abs(high) or 1.0)
    ax.axline((low, low), slope=1, color=GREY, linewidth=1, linestyle="--", zorder=2)
    ax.set(xlim=(low - margin, high + margin), ylim=(low - margin, high + margin), aspect="equal")


def plot_fitted(predicted: np.ndarray, observed: np.ndarray, label: str, ax: Any = None) -> Any:
    """Each row's outcome against its prediction; for many rows, their density."""
    ax = axes(ax, 5.6, 5.0)
    low, high = min(predicted.min(), observed.min()), max(predicted.max(), observed.max())
    if len(observed) <= _MOST_POINTS or low == high:
        faint = float(np.clip(12 / np.sqrt(len(observed)), 0.2, 0.8))
        ax.scatter(predicted, observed, s=14, color=BLUE, alpha=faint, linewidths=0)
    else:
        from matplotlib.colors import LinearSegmentedColormap

        shades = LinearSegmentedColormap.from_list("rows", ["#BBDDF1", BLUE, "#00243A"])
        grid = {"gridsize": 60, "extent": (low, high, low, high), "linewidths": 0.1}
        cells = ax.hexbin(predicted, observed, bins="log", mincnt=1, cmap=shades, **grid)
        ax.figure.colorbar(cells, ax=ax, label="Rows", shrink=0.7)
    _diagonal(ax, low, high)
    ax.set(xlabel=label, ylabel="Observed outcome")
    return ax


def plot_calibration(
    bins: pd.DataFrame, predicted: np.ndarray, weights: np.ndarray, event: str, ax: Any = None
) -> Any:
    """Bins' `observed` shares, from `low` to `high`, against `predicted`, over a histogram."""
    ax = axes(ax, 5.2, 5.4)
    top = min(
        1.0, 1.05 * max(bins[["predicted", "high"]].max().max(), np.quantile(predicted, 0.99))
    )
    top = top or 1.0
    heights, edges = np.histogram(predicted, 50, (0, top), weights=weights)
    heights = heights * 0.12 * top / heights.max()
    ax.stairs(heights, edges, fill=True, color=PALE, label="predictions")
    ax.vlines(bins["predicted"], bins["low"], bins["high"], color=BLUE, linewidth=1.2)
    style = {"color": BLUE, "markersize": 5, "linewidth": 0.8}
    ax.plot(bins["predicted"], bins["observed"], "o-", label="bin, with 95% interval", **style)
    _diagonal(ax, 0, top)
    ax.set_xlabel(f"Predicted probability of {literal(event)}")
    ax.set_ylabel(f"Observed share of {literal(event)}")
    legend_below(ax)
    return ax


def _lines(ax: Any, curves: dict[str, tuple[np.ndarray, np.ndarray]]) -> list[Any]:
    """The first curve heavy and on top; the others told apart by colour and then by dashes."""
    others = cycle(product(DASHES, COLOURS[1:]))
    lines: list[Any] = []
    for name, (x, y) in curves.items():
        dashes, colour = next(others) if lines else ("-", BLUE)
        style = {"linewidth": 1.1, "zorder": 2} if lines else {"linewidth": 2, "zorder": 3}
        lines += ax.plot(x, y, dashes, color=colour, label=literal(name, 60), **style)
    return lines


def _n_columns(names: Any) -> int:
    return 2 if max(map(len, names)) <= 28 else 1


def plot_roc(curves: dict[str, tuple[np.ndarray, np.ndarray]], event: str, ax: Any = None) -> Any:
    """Curves of (false positive rate, true positive rate), by label."""
    ax = axes(ax, 5.4, 5.2 + 0.2 * len(curves) / _n_columns(curves))
    lines = _lines(ax, curves)
    _diagonal(ax, 0, 1)
    ax.set(xlabel="1 − specificity", ylabel=f"Sensitivity for {literal(event)}")
    legend_below(ax, _n_columns(curves), lines)
    return ax


def plot_net_benefit(
    benefits: pd.DataFrame, treat_all: np.ndarray, event: str, ax: Any = None
) -> Any:
    """Decision curves, from thresholds by models, beside treating all and treating none."""
    thresholds, n_columns = benefits.index.to_numpy(), _n_columns(benefits.columns)
    ax = axes(ax, 6.0, 4.4 + 0.2 * benefits.shape[1] / n_columns)
    lines = _lines(ax, {name: (thresholds, own.to_numpy()) for name, own in benefits.items()})
    lines += ax.plot(thresholds, treat_all, "--", color=GREY, linewidth=1, label="treat all")
    lines.append(ax.axhline(0, color=INK, linewidth=0.8, label="treat none"))
    top = max(benefits.max().max(), treat_all.max(), 0) or 0.1
    ax.set(xlim=(thresholds[0], thresholds[-1]), ylim=(-0.15 * top, 1.08 * top))
    ax.set(xlabel=f"Threshold probability of {literal(event)}", ylabel="Net benefit")
    legend_below(ax, n_columns, lines)
    return ax
