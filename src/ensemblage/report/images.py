"""Plots as images inside the page. They never meet pyplot, so they need no display or backend."""

import base64
import io
import re
import textwrap
import warnings
from typing import Any, NamedTuple

from ensemblage.plots.style import detached
from ensemblage.report.blocks import Gallery

_STYLE = {
    "svg.fonttype": "none",  # the browser sets the text, and has fonts for every script
    "svg.hashsalt": "ensemblage",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9.5,
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_PANEL, _LABEL, _MOST_POINTS = (3.4, 2.6), 44, 50  # inches; characters; points as vectors
_PIXELS_A_POINT = 96 / 72


class Image(NamedTuple):
    """A data address, and its width in CSS pixels."""

    address: str
    width: int


def _lower_missing_tick(ax: Any) -> None:
    """On a short axis, the word "missing" needs a line of its own."""
    labels = [label.get_text() for label in ax.get_xticklabels()]
    if labels[-1:] == ["missing"]:
        kept = [*range(0, len(labels) - 1, 1 + (len(labels) > 7))]
        ax.set_xticks(ax.get_xticks()[[*kept, -1]], [*(labels[j] for j in kept), "\nmissing"])


def _as_panels(panels: list[Any]) -> None:
    """Make dependence plots small, and give them one scale. Their titles name the columns."""
    # A category's levels run down the side, so what is measured runs along the bottom.
    axes = [(a.xaxis, a.yaxis) if a.yaxis_inverted() else (a.yaxis, a.xaxis) for a in panels]
    ends = [end for measured, _ in axes for end in measured.get_view_interval()]
    for ax, (measured, column) in zip(panels, axes, strict=True):
        (width, height), (wanted, tall) = _PANEL, ax.figure.get_size_inches()
        ax.set(**{f"{measured.axis_name}lim": (min(ends), max(ends))})
        measured.set_label_text(textwrap.fill(measured.get_label_text(), 30))
        column.set_label_text("")
        if column is ax.yaxis:
            width, height = max(width, wanted - 3.3), max(height, tall - 0.8)
        else:
            _lower_missing_tick(ax)
        if legend := ax.get_legend():
            legend.set_bbox_to_anchor((1.22 if column is ax.yaxis else 1, 1))  # past the margin
            width += legend.get_window_extent().width / ax.figure.dpi
        ax.figure.set_size_inches(width, height)


def _narrow(ax: Any, inches: float) -> None:
    """A smaller figure has larger text, once it is fitted to a phone."""
    width, height = ax.figure.get_size_inches()
    ax.figure.set_size_inches(width - inches, height - inches * (not ax.yaxis_inverted()))
    ax.set_ylabel(textwrap.fill(ax.get_ylabel(), _LABEL))


def _image(ax: Any) -> Image:
    for points in ax.collections:
        if len(points.get_offsets()) > _MOST_POINTS and not ax.yaxis_inverted():
            points.set_rasterized(True)  # as vectors, they would list the outcomes in row order
    file = io.StringIO()
    blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    ax.figure.savefig(file, format="svg", dpi=200, bbox_inches="tight", metadata=blank)
    svg = _NOT_XML.sub("\ufffd", file.getvalue())
    width = float(re.findall(r'width="([\d.]+)pt"', svg)[0]) * _PIXELS_A_POINT
    return Image(f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}", int(width))


def images(gallery: Gallery) -> list[Image]:
    """Draw a gallery's plots, in the same style whatever the caller's."""
    from matplotlib import style

    if not gallery.plots:
        return []
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s)Glyph .* missing from|Matplotlib currently does not")
        drawn = [plot.draw(ax=detached()) for plot in gallery.plots]
        if gallery.panels:
            _as_panels(drawn)
        else:
            for ax, plot in zip(drawn, gallery.plots, strict=True):
                _narrow(ax, plot.narrower)
        return list(map(_image, drawn))
