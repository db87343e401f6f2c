"""A rule model's exact partial dependence.

A term is a product of functions of one column each. With some columns set to a point, its mean over
the rows is its factors on those columns at the point, times the mean of its other factors.
"""

from functools import partial
from typing import Any

import numpy as np

from ensemblage.core.table import Column, Table
from ensemblage.rulefit.model import RuleModel
from ensemblage.rulefit.reading.grid import chosen_columns, dependence
from ensemblage.rulefit.reading.view import View, read_rows
from ensemblage.rulefit.terms import Condition

_CELLS_AT_ONCE = 2**21
_MILLISECOND = 1 / 86_400_000  # in days


def _products(model: RuleModel, columns: dict[str, np.ndarray], size: int) -> np.ndarray:
    """The product of each term's factors on the given columns, (terms, size)."""
    products = np.ones((len(model.terms), size))
    for row, term in zip(products, model.terms, strict=True):
        for factor in term.factors:
            if factor.column in columns:
                row *= factor(columns[factor.column])
    return products


def _mean(
    model: RuleModel,
    view: View,
    table: Table,
    names: tuple[str, ...],
    scale: str,
    points: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    at_points = _products(model, dict(zip(names, points, strict=True)), points.shape[1])
    # Many points fall on the same side of every cut. Working each out once keeps flat parts flat.
    at_points, twins = np.unique(at_points, axis=1, return_inverse=True)
    amounts = model.coefficients[:, None, :] * at_points.T  # (K, points, terms)
    is_linear = scale == "link" or view.outcome.kind == "continuous"
    width = len(model.terms) + (1 if is_linear else amounts.shape[0] * amounts.shape[1])
    step, total = max(64, _CELLS_AT_ONCE // width), np.zeros((len(view.chosen), amounts.shape[1]))
    for start in range(0, len(table), step):
        block, own = table.values[:, start : start + step], shares[start : start + step]
        others = {n: v for n, v in zip(table.schema.names, block, strict=True) if n not in names}
        rest = _products(model, others, len(own))
        if is_linear:
            total += (amounts @ (rest @ own) + model.intercepts[:, None] * own.sum())[view.chosen]
        else:
            total += view.response(amounts @ rest + model.intercepts[:, None, None]) @ own
    return total[:, twins.ravel()]


def _bends(model: RuleModel, name: str) -> list[float]:
    """Where the dependence on a column turns, and both sides of where it jumps."""
    bends = []
    # Dates are shown in microseconds, in which neighbouring floats are one instant.
    is_date = Column(name, "date") in model.schema.columns
    for factor in (f for term in model.terms for f in term.factors if f.column == name):
        bounds = [bound for bound in (factor.low, factor.high) if np.isfinite(bound)]
        bends += bounds
        if isinstance(factor, Condition):
            bends += [x + _MILLISECOND if is_date else np.nextafter(x, np.inf) for x in bounds]
    return bends


def partial_dependence(
    estimator: Any, view: View, X: Any, features: Any, *, scale: str, **options: Any
) -> Any:
    """The table or picture of `Readable.partial_dependence`."""
    names, model = chosen_columns(estimator.schema_, features), view.oriented(estimator)
    table, bends = read_rows(estimator, X, names), {name: _bends(model, name) for name in names}
    mean = partial(_mean, model, view, table, names, scale)
    return dependence(mean, view, table, names, scale=scale, bends=bends, **options)
