"""Sentences and tables as HTML, for a notebook."""

from collections.abc import Iterable
from html import escape
from typing import Any, ClassVar, TypeAlias

import pandas as pd
from sklearn import get_config

from ensemblage.core.text import column_texts, table_text

Part: TypeAlias = str | pd.DataFrame  # a line, or a table whose index names its rows


def _row(tag: str, texts: Iterable[Any], sides: list[str]) -> str:
    cells = (
        f'<{tag} style="text-align: {side}">{escape(str(text))}</{tag}>'
        for text, side in zip(texts, sides, strict=True)
    )
    return f"<tr>{''.join(cells)}</tr>"


def _table(frame: pd.DataFrame) -> str:
    columns = [frame.index.to_series(), *(values for _, values in frame.items())]
    sides = ["right" if values.dtype.kind in "fiu" else "left" for values in columns]
    heading = _row("th", [frame.index.name or "", *frame.columns], sides)
    rows = (_row("td", texts, sides) for texts in zip(*map(column_texts, columns), strict=True))
    return f"<table><thead>{heading}</thead><tbody>{''.join(rows)}</tbody></table>"


def as_html(title: str, *parts: Part) -> str:
    """All text is escaped, and the classes stop a notebook from reading `$` as mathematics."""
    body = (f"<div>{escape(p)}</div>" if isinstance(p, str) else _table(p) for p in parts)
    heading = f"<div><b>{escape(title)}</b></div>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{"".join(body)}</div>'


def as_text(*parts: Part) -> str:
    """The same for a terminal, with a blank line around each table."""
    lines = (part if isinstance(part, str) else f"\n{table_text(part)}\n" for part in parts)
    return "\n".join(lines).rstrip("\n")


class ShownWhenFitted:
    """Puts a fitted estimator's own table in the place of scikit-learn's diagram.

    It goes before the estimator among the bases. `set_config(display="text")` still holds.
    """

    _fitted_attribute: ClassVar[str]  # one that a fit sets last

    def _html(self) -> str:
        raise NotImplementedError

    def _repr_html_inner(self) -> str:
        """What scikit-learn's property `_repr_html_` calls."""
        diagram = super()._repr_html_inner  # type: ignore[misc]
        return self._html() if hasattr(self, self._fitted_attribute) else diagram()

    def _repr_mimebundle_(self, **_options: Any) -> dict[str, str]:
        bundle = {"text/plain": str(self) if hasattr(self, self._fitted_attribute) else repr(self)}
        is_rich = get_config()["display"] == "diagram"
        return bundle | {"text/html": self._repr_html_inner()} if is_rich else bundle
