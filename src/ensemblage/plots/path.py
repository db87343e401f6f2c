"""A path of models: held-out loss against penalty and size."""

from typing import Any

import numpy as np
import pandas as pd

from ensemblage.plots.style import BLUE, INK, VERMILION, axes, legend_below, literal

_SIZE_TICKS = 9


def _sizes_on_top(ax: Any, alpha: np.ndarray, n_terms: np.ndarray) -> None:
    targets = np.geomspace(alpha.max(), alpha.min(), _SIZE_TICKS)
    steps = np.unique(np.abs(np.log(alpha / targets[:, None])).argmin(axis=1))
    top = ax.secondary_xaxis("top")
    top.set_xticks(alpha[steps], [str(size) for size in n_terms[steps]])
    top.minorticks_off()
    top.set_xlabel("Number of terms")


def plot_path(path: pd.DataFrame, loss_label: str, ax: Any = None) -> Any:
    """The table of `RuleFit.path`, with the simplest model on the left.

    Without penalties the x axis is the size; without losses the y axis is.
    """
    from matplotlib.ticker import MaxNLocator

    alpha, loss, se = (path[name].to_numpy(float) for name in ("alpha", "loss", "se"))
    n_terms, chosen = path["n_terms"].to_numpy(), path["chosen"].to_numpy().argmax()
    is_penalised, is_tuned = bool((alpha > 0).all()), bool(np.isfinite(loss).any())
    x, y = alpha if is_penalised else n_terms, loss if is_tuned else n_terms
    if not is_penalised and not is_tuned:
        x = np.arange(len(path))

    ax = axes(ax)
    ax.plot(x, y, ".-", color=BLUE, markersize=4, linewidth=1.2)
    if is_tuned:
        best = np.nanargmin(loss)
        ax.errorbar(x[best], y[best], se[best], fmt="s", ms=4, color=INK, label="lowest ± 1 SE")
    else:
        ax.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    label = f"chosen: {n_terms[chosen]} term{'' if n_terms[chosen] == 1 else 's'}"
    ax.plot(x[chosen], y[chosen], "o", ms=10, mfc="none", mew=1.6, color=VERMILION, label=label)
    ax.set_ylabel(f"Held-out {literal(loss_label)}" if is_tuned else "Number of terms")
    if is_penalised:
        ax.set_xscale("log")
        ax.xaxis.set_inverted(True)
        ax.set_xlabel("Penalty (alpha)")
        if is_tuned:
            _sizes_on_top(ax, alpha, n_terms)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.set_xlabel("Number of terms" if is_tuned else "Step")
    legend_below(ax)
    return ax
