"""Predicted densities and survival curves. Each comes as a table of labels by positions."""

from typing import Any

import numpy as np
import pandas as pd

from ensemblage.plots.style import BLUE, COLOURS, GREY, axes, literal

_MOST_NAMED, _MOST_DRAWN = 2 * len(COLOURS), 200


def _draw(curves: pd.DataFrame, ax: Any, **options: Any) -> list[Any]:
    """Draw the curves, and give those that a legend should name. Many are drawn alike, faintly."""
    positions = curves.columns.to_numpy(float)
    if len(curves) > _MOST_NAMED:
        shown = curves.iloc[:: -(-len(curves) // _MOST_DRAWN)]
        ax.plot(positions, shown.to_numpy().T, color=BLUE, alpha=0.25, linewidth=0.7, **options)
        return []
    lines = []
    for j, (label, values) in enumerate(curves.iterrows()):
        look = {"color": COLOURS[j % len(COLOURS)], "linestyle": "-" if j < len(COLOURS) else "-."}
        lines += ax.plot(positions, values.to_numpy(), label=literal(label, 30), **look, **options)
    return lines


def _finish(ax: Any, lines: list[Any], curves: pd.DataFrame) -> Any:
    if lines:
        title = None if curves.index.name is None else literal(curves.index.name)
        ax.legend(lines, [line.get_label() for line in lines], title=title, frameon=False)
    ax.margins(x=0)
    return ax


def plot_densities(curves: pd.DataFrame, ax: Any = None) -> Any:
    """One density for each row of `curves`, whose columns are values of the outcome."""
    ax = axes(ax)
    lines = _draw(curves, ax)
    ax.set(xlabel="Outcome", ylabel="Density", ylim=(0, None))
    return _finish(ax, lines, curves)


def plot_survival(curves: pd.DataFrame, overall: np.ndarray, ax: Any = None) -> Any:
    """A curve for each row of `curves`, whose columns are times, and the `overall` one."""
    ax = axes(ax)
    lines = _draw(curves, ax, drawstyle="steps-post")
    times = curves.columns.to_numpy(float)
    lines += ax.step(times, overall, ":", where="post", color=GREY, label="all, Kaplan-Meier")
    ax.set(xlabel="Time", ylabel="Chance of being free of the event", ylim=(0, 1.02))
    return _finish(ax, lines, curves)
