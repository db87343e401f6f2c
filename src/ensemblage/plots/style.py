"""The look that all plots share."""

import textwrap
from collections.abc import Iterable
from typing import Any

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#56B4E9", "#CC79A7")
BLUE, VERMILION = COLOURS[:2]
INK, GREY, PALE = "#222222", "#777777", "#DDDDDD"
DASHES = ("-", "--", "-.", ":")
_DETACHED = "detached"


def detached() -> Any:
    """Axes that pyplot never hears of, whose figure takes the size that its plot asks for."""
    from matplotlib.figure import Figure

    return Figure(layout="constrained").add_subplot(gid=_DETACHED)


def axes(ax: Any, width: float = 6.4, height: float = 4.2) -> Any:
    """The caller's Axes, or a new figure's of this size in inches, without a top or right edge."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    elif ax.get_gid() == _DETACHED:
        ax.figure.set_size_inches(width, height)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def literal(text: object, width: int | None = None) -> str:
    """A user's text as a label that is never read as mathematics, wrapped to `width` characters."""
    lines = [str(text)]
    if width is not None:
        lines = textwrap.wrap(lines[0], width)
        # An entry's name runs into its settings without a space, and is best broken there.
        name, bracket, settings = str(text).partition("(")
        if len(lines) > 1 and name.isidentifier() and len(name) <= width:
            lines = [name, *textwrap.wrap(bracket + settings, width)]
    return "\n".join(lines).replace("$", r"\$")


def named_rows(ax: Any, names: Iterable[object], width: float = 4.8) -> Any:
    """Axes with a labelled row for each name, from the top. A new figure grows to hold them."""
    texts = [str(name) for name in names]
    wrap = min(64, max(40, max(map(len, texts)) // 2 + 8))  # two lines, unless a name is huge
    labels = [literal(text, wrap) for text in texts]
    lines = [label.split("\n") for label in labels]
    longest, tallest = max(len(line) for own in lines for line in own), max(map(len, lines))
    row = max(0.17 * tallest + 0.05, 0.36 if len(labels) <= 12 else 0.24)
    ax = axes(ax, width + 0.9 + 0.075 * longest, 1.3 + row * len(labels))
    ax.set_yticks(range(len(labels)), labels, fontsize=9)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", color=PALE, linewidth=0.6)
    return ax


def margin_column(ax: Any, heading: str, texts: Iterable[str]) -> None:
    """A column of text to the right of `named_rows`."""
    beside = {"xytext": (8, 0), "textcoords": "offset points", "fontsize": 9}
    ax.annotate(heading, (1, 1), xycoords="axes fraction", va="bottom", color=GREY, **beside)
    for row, text in enumerate(texts):
        ax.annotate(text, (1, row), xycoords=("axes fraction", "data"), va="center", **beside)


def legend_below(ax: Any, n_columns: int = 3, handles: list[Any] | None = None) -> None:
    """A key under the label of the x axis, where it hides no data and leaves room for a title."""
    from matplotlib.transforms import offset_copy

    anchor = offset_copy(ax.transAxes, ax.figure, y=-32, units="points")
    handles = ax.get_legend_handles_labels()[0] if handles is None else handles
    ax.legend(
        handles,
        [handle.get_label() for handle in handles],
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=anchor,
        ncols=n_columns,
        frameon=False,
        fontsize=9,
        handletextpad=0.5,
        columnspacing=1.2,
    )


def nothing_to_draw(message: str, ax: Any) -> Any:
    """Axes that say why they are empty."""
    ax = axes(ax, 5, 1.5)
    ax.text(0.5, 0.5, message, ha="center", va="center", color=GREY, transform=ax.transAxes)
    ax.set_axis_off()
    return ax
