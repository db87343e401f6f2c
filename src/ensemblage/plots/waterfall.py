"""One row's prediction, as steps from the baseline."""

from typing import Any

import numpy as np
import pandas as pd

from ensemblage.plots.numbers import rounded
from ensemblage.plots.style import BLUE, GREY, INK, VERMILION, literal, margin_column, named_rows


def plot_waterfall(
    row: pd.Series, unit: str, mean_name: str, top: int | None, ax: Any = None
) -> Any:
    """Draw a row that holds a baseline, named shares, their total, and the mean that it gives."""
    baseline, total, mean = row.iloc[[0, -2, -1]]
    shares = row.iloc[1:-2].sort_values(key=np.abs, ascending=False, kind="stable")
    shares = shares[shares != 0]
    names, steps = list(shares.index), shares.to_numpy()
    if top is not None and len(steps) > top + 1:
        names = [*names[:top], f"{len(steps) - top} others"]
        steps = np.append(steps[:top], steps[top:].sum())
    last = "this row" if mean == total else f"this row: {mean_name} {rounded(mean, 3)}"
    ax, rows = named_rows(ax, ["baseline", *names, last]), np.arange(len(steps) + 2)

    levels = baseline + np.append(0, steps.cumsum())
    colours = np.where(steps > 0, VERMILION, BLUE)
    ax.use_sticky_edges = False
    ax.barh(rows[1:-1], steps, left=levels[:-1], height=0.65, color=colours)
    ax.vlines(levels, rows[:-1], rows[1:], color=GREY, linewidth=0.7)
    ax.plot([baseline, total], rows[[0, -1]], "o", color=INK)
    signed = [("+" if step > 0 else "") + rounded(step, 3) for step in steps]
    margin_column(ax, "Share", [rounded(baseline), *signed, rounded(total)])
    ax.set_xlabel(literal(unit[0].upper() + unit[1:]))
    return ax
