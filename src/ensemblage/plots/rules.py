"""The picture of a rule model: one row a term, with its conditions, effect and support."""

from typing import Any

import numpy as np
import pandas as pd

from ensemblage.plots.numbers import of_all, percent, rounded
from ensemblage.plots.style import BLUE, GREY, INK, PALE, VERMILION, axes, literal, nothing_to_draw

_WRAP, _LINE, _COLUMN = 52, 0.165, 62  # characters; inches a line; points a column


def _label(lines: list[str], name: Any) -> str:
    """Conditions share a line while they fit, and a long one is wrapped."""
    packed = [lines[0] if name is None else f"{name}: {lines[0]}"]
    for line in lines[1:]:
        if len(packed[-1]) + len(line) < _WRAP:
            packed[-1] += f" {line}"
        else:
            packed.append(line)
    if len(lines) == 1 and len(packed[0]) > _WRAP and packed[0].endswith("]"):
        formula, bracket, limits = packed[0].rpartition(" [")
        packed = [formula, bracket[1:] + limits]
    return "\n".join(literal(line, _WRAP + 8) for line in packed)


def ratio_text(coefficient: float) -> str:
    """exp(coefficient), with digits enough to show how it differs from 1."""
    return rounded(np.exp(coefficient), int(np.clip(2 - np.log10(abs(coefficient)) // 1, 3, 7)))


def _columns(ax: Any, columns: dict[str, list[str]], places: np.ndarray) -> None:
    for j, (heading, texts) in enumerate(columns.items(), 1):
        style = {
            "xytext": (_COLUMN * j, 0),
            "textcoords": "offset points",
            "ha": "right",
            "fontsize": 9,
        }
        ax.annotate(heading, (1, 1), xycoords="axes fraction", va="bottom", color=GREY, **style)
        for place, text in zip(places, texts, strict=True):
            ax.annotate(text, (1, place), xycoords=("axes fraction", "data"), va="center", **style)


def plot_rules(
    table: pd.DataFrame, unit: str, ratio: str | None, top: int | None, ax: Any = None
) -> Any:
    """Draw terms that have `lines` of text, `is_line`, `coefficient`, `effect` and `support`.

    `ratio` names exp(coefficient), if that has a meaning.
    """
    shown = table.iloc[:top]
    if shown.empty:
        return nothing_to_draw("The model has no terms.", ax)
    labels = list(map(_label, shown["lines"], shown.get("class", [None] * len(shown))))
    heights = np.array([label.count("\n") + 1.9 for label in labels])
    places, longest = heights.cumsum() - heights / 2, max(map(len, "\n".join(labels).split("\n")))
    columns = {"Coefficient": [rounded(value, 3) for value in shown["coefficient"]]}
    if ratio:
        columns[ratio] = list(map(ratio_text, shown["coefficient"].clip(-300, 300)))
    columns["Support"] = list(map(percent, shown["support"]))

    width = 3.4 + 0.07 * longest + len(columns) * _COLUMN / 72
    ax = axes(ax, width, 1.1 + _LINE * heights.sum())
    colours = np.where(shown["effect"] > 0, VERMILION, BLUE)
    fills = np.where(shown["is_line"], "white", colours)
    ax.barh(places, shown["effect"], height=1.0, color=fills, edgecolor=colours, linewidth=1.2)
    ax.axvline(0, color=INK, linewidth=0.8)
    for edge in heights.cumsum()[:-1]:
        ax.axhline(edge, color=PALE, linewidth=0.6, zorder=0)
    ax.set_yticks(places, labels, fontsize=9)
    ax.set_ylim(heights.sum(), 0)
    ax.use_sticky_edges = False
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    _columns(ax, columns, places)
    key = "\nOpen bars: for one standard deviation of the term" if shown["is_line"].any() else ""
    ax.set_xlabel(literal(f"Effect on {unit}{of_all(len(shown), len(table))}{key}"), fontsize=9)
    return ax
