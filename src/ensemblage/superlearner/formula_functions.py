"""The functions that a formula may call: formulaic's, some made safe for new rows, and R's."""

from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS, C, basis_spline, natural_cubic_spline
from formulaic.utils.stateful_transforms import stateful_transform

from ensemblage.core.checks import counted, listed, warn
from ensemblage.core.table import natural_key


@stateful_transform
def _bs(x: Any, *arguments: Any, _state: Any = None, **options: Any) -> Any:
    """B-splines that stay level beyond the training range, where a cubic would soon run wild."""
    return basis_spline(x, *arguments, _state=_state, **{"extrapolation": "clip"} | options)


@stateful_transform
def _ns(x: Any, df: int = 1, knots: Any = None, _state: Any = None) -> Any:
    """The span of R's natural splines: knots at quantiles, and straight beyond the range."""
    if "inner" not in _state:
        inner = np.unique(np.quantile(x, np.arange(1, df) / df) if knots is None else knots)
        _state["inner"] = inner[(inner > np.min(x)) & (inner < np.max(x))]
    basis = natural_cubic_spline(x, knots=_state["inner"], _state=_state)
    return dict(enumerate(list(basis.values())[1:], 1))  # all of them would sum to the intercept


def _levels_of(values: pd.Series) -> list[Any]:
    if getattr(values.dtype, "ordered", False):
        return values.cat.remove_unused_categories().cat.categories.tolist()
    distinct = values.dropna().unique().tolist()
    if values.dtype.kind == "f":
        return [int(value) if value.is_integer() else value for value in sorted(distinct)]
    return sorted(distinct, key=lambda value: natural_key(str(value)))


@stateful_transform
def _factor(x: Any, contrasts: Any = None, *, levels: Any = None, _state: Any = None) -> Any:
    """Values as levels. One that the training rows lacked counts as the commonest.

    `_state["known"]` may come with the levels of the whole table, which deserve no warning.
    """
    values = pd.Series(x)
    if "levels" not in _state:
        _state["levels"] = _levels_of(values) if levels is None else list(levels)
        _state.setdefault("known", _state["levels"])
    codes = pd.Index(_state["levels"]).get_indexer(values)
    if "commonest" not in _state:
        _state["commonest"] = int(np.bincount(codes[codes >= 0]).argmax())
    if len(unseen := values[~values.isin(_state["known"])]):
        warn(
            f"A formula's factor has a level not seen in training ({listed(unseen.unique())}) in "
            f"{counted(len(unseen), 'row')}, where it counts as missing."
        )
    codes[codes < 0] = _state["commonest"]
    return C(pd.Series(pd.Categorical.from_codes(codes, _state["levels"])), contrasts)


def _ifelse(test: Any, yes: Any, no: Any) -> pd.Series:
    """A Series, which formulaic reads as levels if it holds text."""
    return pd.Series(np.where(test, yes, no))


# `lag` would read other rows, and `Q` would reach a column by a name that is never checked.
FUNCTIONS: dict[str, Any] = {k: v for k, v in TRANSFORMS.items() if k not in ("lag", "Q")} | {
    "bs": _bs,
    "ns": _ns,
    "C": _factor,
    "factor": _factor,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "log1p": np.log1p,
    "pmin": np.minimum,
    "pmax": np.maximum,
    "ifelse": _ifelse,
}
