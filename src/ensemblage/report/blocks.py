"""What a section of the page is made of. All text in these is plain: the template escapes it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from ensemblage.core.text import column_texts, figure

BLANK = "–"


class Cell(NamedTuple):
    """Its text, the number that it sorts by, and the length of its bar from 0 to 1."""

    text: str
    key: float | None = None
    bar: float | None = None


class Field(NamedTuple):
    """One column of a table."""

    heading: str
    cells: list[Cell]
    is_numeric: bool = False


@dataclass(frozen=True, eq=False)
class Grid:
    """A sortable table. Its first field names the rows, and the row `marked` stands out."""

    name: str
    caption: str
    fields: list[Field]
    legend: str = ""
    marked: int | None = None

    kind: ClassVar = "grid"


@dataclass(frozen=True, eq=False)
class Plot:
    """`draw(ax=...)` on a figure that is `narrower` by so many inches than it asks to be."""

    title: str
    draw: Callable[..., Any]
    caption: str = ""
    narrower: float = 0.8


@dataclass(frozen=True, eq=False)
class Gallery:
    """Plots side by side. `panels` are small, and have one scale for what they measure."""

    plots: list[Plot]
    panels: bool = False
    heading: str = ""
    legend: str = ""

    kind: ClassVar = "gallery"


@dataclass(frozen=True, eq=False)
class Text:
    """A paragraph of `style` "plain", "lead", "caution", "quote" or "small"."""

    text: str
    style: str = "plain"

    kind: ClassVar = "text"


@dataclass(frozen=True, eq=False)
class Bullets:
    """A list of sentences."""

    heading: str
    items: Sequence[str]

    kind: ClassVar = "bullets"


@dataclass(frozen=True, eq=False)
class Tiles:
    """Headline figures, each as its label, its value and a line of small print."""

    items: list[tuple[str, str, str]]

    kind: ClassVar = "tiles"


Block = Grid | Gallery | Text | Bullets | Tiles


@dataclass(frozen=True, eq=False)
class Section:
    """`name` is its anchor. One without blocks is left off the page."""

    name: str
    heading: str
    blocks: Sequence[Block]


def short(value: float) -> str:
    """Three significant digits, with their trailing zeros."""
    text = f"{value + 0.0:#.3g}".rstrip(".")
    return text if np.isfinite(value) and value and "e" not in text else figure(value, 3)


def percent(share: float) -> str:
    """To one decimal, or to two digits if that would hide a small share."""
    return f"{figure(100 * share, 2)}%" if 0 < share < 0.001 else f"{share:.1%}"


def span(low: float, high: float, show: Callable[[float], str] = short) -> str:
    """`1.20 to 3.40`."""
    return f"{show(low)} to {show(high)}" if np.isfinite([low, high]).all() else BLANK


def joined(items: Iterable[object]) -> str:
    """`a, b and c`."""
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def words(heading: str, texts: Iterable[object]) -> Field:
    """A field of text."""
    return Field(heading, [Cell(str(text)) for text in texts])


def numbers(
    heading: str, values: Any, show: Callable[[float], str] | None = None, full: float = 0
) -> Field:
    """A field of numbers, by default to the same decimals; with bars, if `full` is a whole one."""
    values = pd.Series(np.asarray(values, float))
    texts = column_texts(values) if show is None else values.map(show, na_action="ignore")
    cells = [
        Cell(text, value, min(1, max(0, value / full)) if full > 0 else None)
        if np.isfinite(value)
        else Cell(BLANK)
        for text, value in zip(texts, values, strict=True)
    ]
    return Field(heading, cells, is_numeric=True)


def interval(low: float, high: float, show: Callable[[float], str] = short) -> Cell:
    """A cell that sorts by its lower end."""
    return Cell(span(low, high, show), low if np.isfinite(low) else None)


def spans(heading: str, lows: Any, highs: Any, show: Callable[[float], str] = short) -> Field:
    """A field of intervals."""
    cells = [interval(low, high, show) for low, high in zip(lows, highs, strict=True)]
    return Field(heading, cells, is_numeric=True)
