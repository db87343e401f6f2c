"""A library, one row an entry: risks, held-out losses and weights."""

from typing import Any

import numpy as np
import pandas as pd

from ensemblage.plots.style import (
    BLUE,
    GREY,
    INK,
    VERMILION,
    legend_below,
    literal,
    margin_column,
    named_rows,
)

_WILD = 4  # a loss this many typical losses above the typical one is off the scale
_CROWD = 30  # more folds than this are drawn small and faint


def _ceiling(centres: np.ndarray, spreads: np.ndarray) -> float:
    """The loss beyond which one wild entry would squeeze all the others into a line."""
    known = np.isfinite(centres)
    typical = np.quantile(centres[known], 0.5, method="lower")
    spread = np.quantile(np.nan_to_num(spreads[known]), 0.5, method="lower")
    return float(typical + (_WILD * max(abs(typical), 2 * spread) or np.inf))


def _fit_scale(ax: Any, values: np.ndarray, ceiling: float) -> list[Any]:
    """Show `values`, (k, rows), up to `ceiling`, and mark the rows that go beyond it."""
    shown = values[values <= ceiling]
    is_cut = (values > ceiling).any(axis=0)
    low, high = shown.min(), shown.max()
    span = (high - low) or abs(high) or 1.0
    right = high + span * (0.15 if is_cut.any() else 0.04)
    ax.set_xlim(low - 0.04 * span if low else 0, right)
    if not is_cut.any():
        return []
    rows = np.flatnonzero(is_cut)
    style = {"color": VERMILION, "clip_on": False, "zorder": 5, "label": "off the scale"}
    return ax.plot(np.full(len(rows), right), rows, ">", **style)


def _fold_circles(ax: Any, by_fold: np.ndarray) -> Any:
    """An open circle for each of (folds, rows), set off from the row's line in fold order."""
    n_folds, n_rows = by_fold.shape
    heights = np.arange(n_rows) + np.linspace(-0.24, 0.24, n_folds + 2)[1:-1, None]
    known, is_crowd = np.isfinite(by_fold), n_folds > _CROWD
    return ax.scatter(
        by_fold[known],
        heights[known],
        s=7 if is_crowd else 18,
        facecolors="none",
        edgecolors=GREY,
        linewidths=0.4 if is_crowd else 0.8,
        zorder=2,
        rasterized=n_folds > 10 * _CROWD,
        label="one fold",
    )


def _marked(names: pd.Index, failed: Any) -> list[str]:
    return [f"{name} (failed)" if bad else name for name, bad in zip(names, failed, strict=True)]


def _text(value: float, pattern: str = "#.4g") -> str:
    if not np.isfinite(value):
        return "–"
    return format(value, ".0f" if 999.9 < abs(value) < 1e8 else pattern)


def plot_entries(summary: pd.DataFrame, loss_label: str, ax: Any = None) -> Any:
    """Each entry's `risk` with its `se`, and its `weight` in the margin."""
    risk, se, weight = (summary[name].to_numpy(float) for name in ("risk", "se", "weight"))
    ax, rows = named_rows(ax, _marked(summary.index, np.isnan(risk))), np.arange(len(risk))
    ax.hlines(rows, risk - se, risk + se, color=INK, linewidth=1.2)
    handles = []
    for chosen, face, label in ((weight != 0, BLUE, "used"), (weight == 0, "white", "weight 0")):
        if (chosen := chosen & np.isfinite(risk)).any():
            handles += ax.plot(risk[chosen], rows[chosen], "o", color=BLUE, mfc=face, label=label)
    ceiling = _ceiling(risk, se)
    ends = np.where(risk > ceiling, np.nan, [risk - se, risk + se])
    handles += _fit_scale(ax, np.vstack([risk, ends]), ceiling)
    for row in np.flatnonzero(risk > ceiling):
        place = {"xycoords": ("axes fraction", "data"), "ha": "right", "va": "center"}
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        ax.annotate(_text(risk[row]), (0.97, row), fontsize=9, bbox=box, **place)
    if np.isfinite(weight).any():
        margin_column(ax, "weight", (_text(value, ".3f") for value in weight))
    ax.set_xlabel(f"Cross-validated {literal(loss_label)} ± 1 SE")
    if len(handles) > 1:
        legend_below(ax, handles=handles)
    return ax


def plot_comparison(
    summary: pd.DataFrame,
    fold_losses: pd.DataFrame,
    subject: str,
    loss_label: str,
    ax: Any = None,
    *,
    has_zero: bool = True,
) -> Any:
    """The loss in each outer fold, with its mean and standard deviation, in the summary's order.

    `subject` names the row of the evaluated model, which stands out. A loss without a natural
    zero, as a log density shifts with the outcome's units, gets an axis that spans only its values.
    """
    mean, sd = summary["fold_mean"].to_numpy(float), summary["sd"].to_numpy(float)
    by_fold, rows = fold_losses[summary.index].to_numpy(float), np.arange(len(summary))
    labels = [
        f"{name} (failed in {len(by_fold) - count} of {len(by_fold)} folds)" if failed else name
        for name, count, failed in zip(
            summary.index,
            summary["n_folds"],
            summary.get("failed", np.zeros(len(rows), bool)),
            strict=True,
        )
    ]
    ax, is_subject = named_rows(ax, labels), summary.index == subject
    ax.get_yticklabels()[is_subject.argmax()].set(fontweight="bold", color=BLUE)
    handles = [
        *ax.plot(mean, rows, "o", color=INK, markersize=5.5, zorder=4, label="mean"),
        ax.hlines(rows, mean - sd, mean + sd, color=INK, linewidth=1.3, zorder=3, label="± 1 SD"),
        _fold_circles(ax, by_fold),
    ]
    ceiling = _ceiling(mean, sd)
    ends = np.where(mean + sd > ceiling, np.nan, [mean - sd, mean + sd])
    if has_zero and not (by_fold < 0).any():
        ends = ends.clip(0)
    zeros = np.zeros((int(has_zero), len(rows)))
    handles += _fit_scale(ax, np.vstack([zeros, mean, ends, by_fold]), ceiling)
    start = 0 if has_zero else ax.get_xlim()[0]
    ax.barh(rows, mean - start, 0.72, start, color=np.where(is_subject, "#A6D2EC", "#E4E4E4"))
    margin_column(ax, "mean", map(_text, mean))
    ax.set_xlabel(f"Held-out {literal(loss_label)}")
    legend_below(ax, 4, handles)
    return ax


def plot_weights(weights: pd.DataFrame, failed: Any, ax: Any = None) -> Any:
    """Each entry's weight in each outer fold, from folds by entries, and its mean."""
    mean, rows = weights.mean().to_numpy(float), np.arange(weights.shape[1])
    ax = named_rows(ax, _marked(weights.columns, failed))
    ax.barh(rows, mean, 0.72, color="#A6D2EC")
    handles = [
        *ax.plot(mean, rows, "o", color=INK, markersize=5.5, zorder=4, label="mean"),
        _fold_circles(ax, weights.to_numpy(float)),
    ]
    low, high = min(0, weights.min().min()), max(1, weights.max().max())
    ax.set_xlim(low - 0.02 * (high - low), high + 0.02 * (high - low))
    margin_column(ax, "mean", (_text(value, ".3f") for value in mean))
    ax.set_xlabel("Weight in the ensemble")
    legend_below(ax, handles=handles)
    return ax
