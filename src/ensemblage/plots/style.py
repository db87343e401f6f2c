"""The look that all plots share."""

import textwrap
from typing import Any

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, ORANGE, SKY, PURPLE = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#56B4E9",
    "#CC79A7",
)
INK, GREY, PALE = "#222222", "#777777", "#DDDDDD"


def axes(ax: Any, width: float = 6.4, height: float = 4.2) -> Any:
    """The caller's Axes, or those of a new figure of this size in inches, without a top or right edge."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def literal(text: object, width: int | None = None) -> str:
    """A user's text as a label that is never read as mathematics, wrapped to `width` characters."""
    wrapped = str(text) if width is None else textwrap.fill(str(text), width)
    return wrapped.replace("$", r"\$")
