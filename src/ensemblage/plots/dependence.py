"""Partial dependence as curves, dots or a map, with marks where the data lie."""

from typing import Any

import numpy as np
import pandas as pd

from ensemblage.plots.numbers import percent
from ensemblage.plots.style import (
    BLUE,
    COLOURS,
    DASHES,
    GREY,
    INK,
    axes,
    literal,
    margin_column,
    named_rows,
)

_GAP = 0.1  # from the largest value to the place of a missing one, as a share of the range


def _is_discrete(values: pd.Series) -> bool:
    return values.dtype.kind not in "fM"


def _texts(values: pd.Series) -> list[str]:
    return ["(missing)" if pd.isna(value) else str(value) for value in values]


def _numbers(values: pd.Series) -> np.ndarray:
    from matplotlib.dates import date2num

    return date2num(values.to_numpy()) if values.dtype.kind == "M" else values.to_numpy(float)


class Scale:
    """Places a column's values along an axis: levels in turn, and a missing value past the end."""

    def __init__(self, values: pd.Series) -> None:
        self.name, self.points = values.name, values.drop_duplicates()
        self.is_discrete = _is_discrete(values)
        known = np.zeros(0) if self.is_discrete else _numbers(self.points.dropna())
        self.low, self.high = float(min(known, default=0)), float(max(known, default=0))
        self.gap = _GAP * (self.high - self.low or 1)

    @property
    def label(self) -> str:
        """The column's name, and whether levels are left off."""
        levels, n_shown = getattr(self.points.dtype, "categories", ()), self.points.count()
        return literal(self.name) + f" ({n_shown} of {len(levels)} levels)" * int(
            n_shown < len(levels)
        )

    def places(self, values: pd.Series) -> np.ndarray:
        """NaN for a value that is off the grid."""
        if self.is_discrete:
            index = {text: j for j, text in enumerate(_texts(self.points))}
            return np.array([index.get(text, np.nan) for text in _texts(values)], float)
        numbers = _numbers(values)
        places = np.where((numbers >= self.low) & (numbers <= self.high), numbers, np.nan)
        return np.where(values.isna() & self.points.hasnans, self.high + self.gap, places)

    def edges(self) -> np.ndarray:
        """Of the cells around the points."""
        if self.is_discrete or len(self.points) == 1:
            return np.arange(len(self.points) + 1) - 0.5 + self.places(self.points)[0]
        known = self.places(self.points.dropna())
        middles = known[:-1] / 2 + known[1:] / 2
        last = self.high + self.gap * (np.array([0.5, 1.5]) if self.points.hasnans else np.zeros(1))
        return np.concatenate([known[:1], middles, last])

    def dress(self, axis: Any) -> None:
        """Give a matplotlib axis its label and ticks."""
        from matplotlib import dates, ticker

        axis.set_label_text(self.label)
        if self.is_discrete:
            labels = [literal(text, 20) for text in _texts(self.points)]
            is_crowded = axis.axis_name == "x" and sum(map(len, labels)) > 45
            slant = {"rotation": 40, "ha": "right"} if is_crowded else {}
            axis.set_ticks(range(len(labels)), labels, **slant)
            return
        if self.points.dtype.kind == "M":
            axis.set_major_locator(dates.AutoDateLocator(minticks=3, maxticks=7))
            axis.set_major_formatter(dates.ConciseDateFormatter(axis.get_major_locator()))
        elif self.points.count() <= 3:  # codes, such as 0 and 1
            axis.set_ticks(self.points.dropna())
        if self.points.hasnans:
            near = self.high + self.gap / 4
            ticks = [x for x in axis.get_majorticklocs() if self.low - self.gap / 2 <= x <= near]
            labels = axis.get_major_formatter().format_ticks(ticks)
            if isinstance(axis.get_major_formatter(), ticker.ScalarFormatter):
                labels = [f"{x + 0.0:.10g}" for x in ticks]  # a shared offset would be lost
            axis.set_ticks([*ticks, self.high + self.gap], [*labels, "missing"])


def _series(table: pd.DataFrame, key: str | None) -> list[tuple[pd.DataFrame, dict[str, Any]]]:
    """The table's rows for each value of `key`, with a style and a label."""
    if key is None:
        return [(table, {"color": BLUE})]
    texts = np.array(_texts(table[key]))
    return [
        (table[texts == text], {"color": COLOURS[j % len(COLOURS)], "label": literal(text, 24)})
        for j, text in enumerate(pd.unique(texts))
    ]


def _key(ax: Any, handles: list[Any], title: str, place: tuple[float, float]) -> None:
    labels = [handle.get_label() for handle in handles]
    style = {"frameon": False, "loc": "upper left", "bbox_to_anchor": place, "fontsize": 9}
    ax.legend(handles, labels, title=literal(title), **style)


def _curves(table: pd.DataFrame, marks: pd.Series, key: str | None, label: str, ax: Any) -> Any:
    ax, scale, handles = axes(ax), Scale(table[marks.name]), []
    for j, (own, style) in enumerate(_series(table, key)):
        places, means = scale.places(own[marks.name]), own["dependence"].to_numpy()
        known, dash = own[marks.name].notna().to_numpy(), DASHES[j // len(COLOURS) % len(DASHES)]
        marker = "o" if known.sum() <= 12 else ""
        handles += ax.plot(places[known], means[known], marker + dash, markersize=4, **style)
        ax.plot(places[~known], means[~known], "D", color=style["color"])
    rug, ticks = scale.places(marks), {"color": INK, "alpha": 0.25, "markersize": 8}
    ax.plot(rug, np.full(len(rug), 0.015), "|", transform=ax.get_xaxis_transform(), **ticks)
    ax.margins(y=0.1)
    scale.dress(ax.xaxis)
    ax.set_ylabel(literal(label))
    if key:
        _key(ax, handles, key, (1, 1))
    return ax


def _dots(table: pd.DataFrame, name: str, key: str | None, label: str, ax: Any) -> Any:
    scale, series, handles = Scale(table[name]), _series(table, key), []
    ax = named_rows(ax, _texts(scale.points))
    for j, (own, style) in enumerate(series):
        shift = 0.5 * ((j + 0.5) / len(series) - 0.5)
        handles += ax.plot(own["dependence"], scale.places(own[name]) + shift, "o", **style)
    counted = series[0][0] if key == "class" else table
    shares = np.bincount(scale.places(counted[name]).astype(int), counted["share"])
    margin_column(ax, "Rows", map(percent, shares))
    ax.set(xlabel=literal(label), ylabel=scale.label)
    if key:
        _key(ax, handles, key, (1.1, 1))
    return ax


def _map(table: pd.DataFrame, marks: pd.DataFrame, label: str, ax: Any) -> Any:
    across, up = (Scale(table[name]) for name in marks)
    ax = axes(ax, 6.8, 5)
    means = table["dependence"].to_numpy().reshape(len(across.points), -1).T
    mesh = ax.pcolormesh(across.edges(), up.edges(), means, cmap="viridis")
    ax.figure.colorbar(mesh, ax=ax, label=literal(label))
    scatter = np.random.default_rng(0).uniform(-0.3, 0.3, (2, len(marks)))
    places = [
        scale.places(marks[scale.name]) + scale.is_discrete * own
        for scale, own in zip((across, up), scatter, strict=True)
    ]
    ax.plot(*places, ".", color="white", markeredgecolor=GREY, markeredgewidth=0.3, markersize=5)
    across.dress(ax.xaxis)
    up.dress(ax.yaxis)
    return ax


def plot_dependence(table: pd.DataFrame, marks: pd.DataFrame, label: str, ax: Any = None) -> Any:
    """Draw a table of `dependence` and `share` on a grid of the one or two columns of `marks`.

    `marks` holds typical rows of the data. A table of one column may have a `class`.
    """
    names, key = list(marks), "class" if "class" in table else None
    if len(names) == 2:
        sizes = {name: table[name].nunique(dropna=False) for name in names}
        few = [n for n in names if _is_discrete(table[n]) or sizes[n] <= 3]
        key = min(few[::-1], key=sizes.__getitem__, default=None)
        if key is None or sizes[key] > len(COLOURS):
            return _map(table, marks, label, ax)
        names.remove(key)
    if _is_discrete(table[names[0]]):
        return _dots(table, names[0], key, label, ax)
    return _curves(table, marks[names[0]], key, label, ax)
