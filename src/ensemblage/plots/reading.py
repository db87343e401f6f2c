"""Ranked rows that read a rule model: importance, interactions and stability."""

from typing import Any

import numpy as np
import pandas as pd

from ensemblage.plots.numbers import of_all, rounded
from ensemblage.plots.style import (
    BLUE,
    GREY,
    INK,
    PALE,
    VERMILION,
    legend_below,
    literal,
    margin_column,
    named_rows,
    nothing_to_draw,
)


def plot_relative_importance(table: pd.DataFrame, top: int | None, ax: Any = None) -> Any:
    """A bar for each name in the first column, as long as its `relative` importance."""
    shown = table.iloc[:top]
    if shown.empty:
        return nothing_to_draw("The model has no terms.", ax)
    ax = named_rows(ax, shown.iloc[:, 0])
    ax.barh(range(len(shown)), shown["relative"], height=0.65, color=BLUE)
    ax.set_xlim(0, 102)
    ax.set_xlabel("Relative importance" + of_all(len(shown), len(table)))
    return ax


def plot_interactions(table: pd.DataFrame, unit: str, top: int | None, ax: Any = None) -> Any:
    """A bar for each set's `strength` with its `h` beside it, and any `band` from a null."""
    present = table[table["strength"] > 0]
    shown = present.iloc[:top]
    if shown.empty:
        return nothing_to_draw("The model has no such interaction.", ax)
    ax, rows = named_rows(ax, map(" × ".join, shown["features"])), range(len(shown))
    colours = np.where(shown["above_band"], BLUE, GREY) if "band" in shown else BLUE
    ax.barh(rows, shown["strength"], height=0.65, color=colours)
    margin_column(ax, "H", [f"{h:.2f}" for h in shown["h"]])
    ax.set_xlabel(literal(f"Strength, in {unit}" + of_all(len(shown), len(present))))
    if "band" in shown:
        ax.axvspan(0, shown["band"].iloc[0], color=PALE, alpha=0.6, zorder=0, linewidth=0)
        ax.axvline(shown["band"].iloc[0], color=VERMILION, label="95% band without interactions")
        ax.plot(shown["null_strength"], rows, "|", color=INK, markersize=9, label="its mean")
        legend_below(ax)
    ax.set_xlim(left=0)
    return ax


def plot_stability(table: pd.DataFrame, top: int | None, ax: Any = None) -> Any:
    """A bar for each term's and column's `frequency`, and the spread of its importance."""
    is_column = table["kind"] == "column"
    parts = [table[~is_column].iloc[:top], table[is_column].iloc[:top]]
    shown = pd.concat(parts)
    if shown.empty:
        return nothing_to_draw("The model has no terms.", ax)
    ax, first = named_rows(ax, shown["name"]), 0
    for part, colour, name in zip(parts, (BLUE, GREY), ("terms", "columns"), strict=True):
        if len(part):
            rows = first + np.arange(len(part))
            ax.barh(rows, 100 * part["frequency"], height=0.65, color=colour, label=name)
            first += len(part)
    spreads = shown[["importance_median", "importance_low", "importance_high"]].to_numpy()
    texts = ["{} ({} to {})".format(*(rounded(x, 2) for x in own)) for own in spreads]
    margin_column(ax, "Importance (5% to 95%)", texts)
    ax.set_xlim(0, 100)
    ax.set_xlabel("Resamples in which it comes back, %")
    if all(map(len, parts)):
        legend_below(ax)
    return ax
