"""Permutation importances with their intervals."""

from typing import Any

import numpy as np
import pandas as pd

from ensemblage.plots.style import BLUE, GREY, INK, literal, named_rows

_MOST_ROWS = 30


def plot_permutation(table: pd.DataFrame, loss_label: str, ax: Any = None) -> Any:
    """The first rows of a table of `feature`, `importance`, `low` and `high`."""
    shown = table.head(_MOST_ROWS)
    ax, rows = named_rows(ax, shown["feature"]), np.arange(len(shown))
    ax.axvline(0, color=GREY, linewidth=1)
    ax.hlines(rows, shown["low"], shown["high"], color=INK, linewidth=1.2)
    ax.plot(shown["importance"], rows, "o", color=BLUE)
    cut = f"; the top {len(shown)} of {len(table)}" if len(shown) < len(table) else ""
    ax.set_xlabel(f"Rise in held-out {literal(loss_label)} when shuffled\n(95% intervals{cut})")
    return ax
