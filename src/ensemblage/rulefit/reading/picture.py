"""From a rule model, or one explained row, to the plain tables that their pictures draw."""

from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.table import Column
from ensemblage.core.text import figure
from ensemblage.rulefit.reading.explanation import explain
from ensemblage.rulefit.reading.view import View, read_rows
from ensemblage.rulefit.terms import Line
from ensemblage.rulefit.wording import term_lines, term_texts, value_text


def picture(estimator: Any, view: View, top: int | None, ax: Any) -> Any:
    """The Axes of `Readable.plot`."""
    from ensemblage.plots.rules import plot_rules

    model = view.shown(estimator)
    scores, terms = np.nonzero(model.coefficients)
    is_line = np.array([isinstance(model.terms[j], Line) for j in terms], bool)
    coefficients = model.coefficients[scores, terms]
    table = pd.DataFrame(
        {
            "lines": pd.Series([term_lines(model.terms[j], model) for j in terms], dtype=object),
            "is_line": is_line,
            "coefficient": coefficients,
            # A slope has its column's units, so only its effect over some span is comparable.
            "effect": coefficients * np.where(is_line, model.spreads[terms], 1),
            "support": model.supports[terms],
        }
    )
    if view.classes is not None and view.is_several:
        table["class"] = view.classes[scores]
    table = table.take((-model.importances[scores, terms]).argsort(kind="stable"))
    ratio = {"log odds": "Odds ratio", "log rate": "Rate ratio"}.get(view.unit())
    return plot_rules(table, view.label(), ratio, top, ax=ax)


def waterfall(estimator: Any, view: View, row: Any, by: str, top: int | None, ax: Any) -> Any:
    """The Axes of `Readable.explain`, for a table of one row."""
    from ensemblage.plots.waterfall import plot_waterfall

    view.require_one("A waterfall")
    model, explained = estimator.model_, explain(estimator, view, row, by).iloc[0]
    if by == "terms":
        values = model.term_matrix(read_rows(estimator, row))[:, 0]
        explained = explained.rename(
            {
                text: f"not met: {text}"
                for text, term, value in zip(term_texts(model), model.terms, values, strict=True)
                if not value and not isinstance(term, Line)
            }
        )
    else:
        table = read_rows(estimator, row)
        given = zip(table.schema.columns, table.values[:, 0], strict=True)
        explained = explained.rename(
            {c.name: f"{c.name} = {'missing' if np.isnan(x) else _short(c, x)}" for c, x in given}
        )
    return plot_waterfall(explained, view.label(), view.unit("response"), top, ax=ax)


def _short(column: Column, value: float) -> str:
    return figure(value, 6) if column.kind == "number" else value_text(column, value)
