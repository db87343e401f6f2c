"""Each row's prediction as a baseline plus one share for each term or column."""

from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.checks import check_choice
from ensemblage.core.frames import as_source, new_table
from ensemblage.rulefit.display import by_importance
from ensemblage.rulefit.model import RuleModel
from ensemblage.rulefit.reading.view import View, column_split, unreserved
from ensemblage.rulefit.wording import term_texts

_ROWS_AT_ONCE = 2**14


def _column(model: RuleModel, source: Any, owner: str, name: str) -> np.ndarray:
    """The input is read a column at a time, as all of it may be larger than the result."""
    return new_table(source, model.schema.select([name]), owner).values[0]


def _multiply(products: np.ndarray, factors: list[tuple[int, Any]], values: np.ndarray) -> None:
    """Multiply rows of `products` by their factors of one column, in blocks that stay in cache."""
    for start in range(0, len(values), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        for row, factor in factors:
            products[row, block] *= factor(values[block])


def _share_by_term(model: RuleModel, source: Any, owner: str, out: np.ndarray) -> list[str]:
    """Fill `out` (terms, K, n), most important first."""
    order = by_importance(model)
    out[:, 0] = 1
    for name in model.schema.names:
        own = [
            (k, f) for k, j in enumerate(order) for f in model.terms[j].factors if f.column == name
        ]
        _multiply(out[:, 0], own, _column(model, source, owner, name))
    for shares, j in zip(out, order, strict=True):
        shares[0] -= model.means[j]
        np.multiply(model.coefficients[1:, j, None], shares[0], out=shares[1:])
        shares[0] *= model.coefficients[0, j]
    texts = term_texts(model)
    return [texts[j] for j in order]


def _share_by_column(model: RuleModel, source: Any, owner: str, out: np.ndarray) -> list[str]:
    """Fill `out` (columns, K, n), most important first.

    A rule that holds is owed to all its columns alike. One that fails is owed to those that fail:
    a condition that is met cannot be why it does not hold.
    """
    order = (-column_split(model) @ model.importances.sum(axis=0)).argsort(kind="stable")
    places = {model.schema.names[j]: place for place, j in enumerate(order)}
    for name, place in places.items():  # each column waits where its shares will go
        out[place, 0] = _column(model, source, owner, name)
    for start in range(0, len(source), _ROWS_AT_ONCE):
        block = out[:, :, start : start + _ROWS_AT_ONCE]
        columns, block[:] = block[:, 0].copy(), 0
        for j, term in enumerate(model.terms):
            values = np.array([f(columns[places[f.column]]) for f in term.factors])
            value = values.prod(axis=0)
            owed = values == value
            shares = model.coefficients[:, j, None] * ((value - model.means[j]) / owed.sum(axis=0))
            block[[places[f.column] for f in term.factors]] += shares * owed[:, None]
    return list(places)


def explain(estimator: Any, view: View, X: Any, by: str) -> pd.DataFrame:
    """The table of `Readable.explain`. It is filled in place, and never copied."""
    check_choice("by", by, ("terms", "columns"))
    source, owner = as_source(X), type(estimator).__name__
    model, n_scores = view.oriented(estimator), len(estimator.model_.solution)
    n_parts = len(model.terms if by == "terms" else model.schema.columns)
    cells = np.empty((n_parts + 3, n_scores, len(source)))
    cells[0] = (model.intercepts + model.coefficients @ model.means)[:, None]
    names = (_share_by_term if by == "terms" else _share_by_column)(
        model, source, owner, cells[1:-2]
    )
    cells[:-2].sum(axis=0, out=cells[-2])
    cells[-1] = view.outcome.inverse_link(cells[-2])
    if n_scores > 1 and not view.is_several:
        cells = cells[:, view.chosen]

    last = "prediction" if view.classes is None else "probability"
    names = unreserved(names, ["class", "baseline", "total", last])
    index = getattr(source, "index", pd.RangeIndex(len(source)))
    result = pd.DataFrame(
        cells.reshape(len(cells), -1).T,
        index.append([index] * (n_scores - 1)) if view.is_several else index,
        ["baseline", *names, "total", last],
        copy=False,
    )
    if view.is_several:
        result.insert(0, "class", view.class_column(len(source)))
    result.attrs["scale"] = view.label()
    return result


def one_row(X: Any, row: int | None) -> Any:
    """The row of `X` at a position; without one, its only row."""
    source = as_source(X)
    if row is None and len(source) == 1:
        return source
    if not isinstance(row, int | np.integer) or not 0 <= row < len(source):
        raise ValueError(
            f"row must be the position of one of the {len(source):,} rows of X, as in row=0, "
            f"not {row!r}."
        )
    return source.take([row], axis=0)
