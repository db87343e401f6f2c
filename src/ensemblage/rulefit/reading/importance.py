"""Friedman's importance of terms and columns: overall, at one row, or in a region."""

from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.checks import check_choice, check_number
from ensemblage.core.inputs import vector
from ensemblage.core.table import Table
from ensemblage.rulefit.model import RuleModel
from ensemblage.rulefit.reading.view import View, column_split, read_rows, row_shares
from ensemblage.rulefit.wording import term_texts

_ROWS_AT_ONCE = 2**13


def by_column(model: RuleModel, importances: np.ndarray, names: Any) -> np.ndarray:
    """For each of `names`, its own terms' importances plus an equal share of each rule's."""
    used = dict(zip(model.schema.names, column_split(model) @ importances, strict=True))
    return np.array([used.get(name, 0.0) for name in names])


def _extreme(predictions: np.ndarray, shares: np.ndarray, share: float) -> np.ndarray:
    """The rows with the highest predictions. Ties stay together, so row order changes nothing."""
    least = -np.quantile(-predictions, share, weights=shares, method="inverted_cdf")
    return predictions >= least


def _inside(table: Table, region: Any) -> np.ndarray:
    """Which rows a mask, or some positions, pick."""
    given = np.atleast_1d(region)
    if given.dtype.kind in "iuf" and len(given) == len(table) > 2 and np.isin(given, [0, 1]).all():
        return vector(table.source, "region", region) == 1  # an indicator, and not rows 0 and 1
    if not given.size or given.dtype.kind in "iu":
        if given.size and not 0 <= given.min() <= given.max() < len(table):
            raise ValueError(f"region must hold row positions from 0 to {len(table) - 1}.")
        return np.isin(np.arange(len(table)), given)
    mask = pd.Series(vector(table.source, "region", region))
    if pd.api.types.infer_dtype(mask) != "boolean":
        raise ValueError(
            'region must be "highest", "lowest", row positions, or True or False for each row, '
            f"but holds {mask.iloc[:1].tolist()[0]!r}."
        )
    return mask.astype("boolean").to_numpy(bool, na_value=False)


def _region_shares(
    estimator: Any, view: View, table: Table, region: Any, share: float, sample_weight: Any
) -> np.ndarray:
    shares = row_shares(table, sample_weight)
    if isinstance(region, str):
        check_choice("region", region, ("highest", "lowest"))
        check_number("share", share, 0, 1, above=True)
        view.require_one(f"region={region!r}")
        predictions = view.response(view.oriented(estimator).scores(table))[0]
        shares *= _extreme(predictions if region == "highest" else -predictions, shares, share)
    elif region is not None:
        shares *= _inside(table, region)
    if not shares.any():
        raise ValueError("region holds no row of X that has a weight. Widen it.")
    return shares / shares.sum()


def _local(model: RuleModel, table: Table, shares: np.ndarray) -> np.ndarray:
    """The mean distance of each term's share from its training mean, totalled over the scores."""
    distances, rows = np.zeros(len(model.terms)), np.flatnonzero(shares)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        block = rows[start : start + _ROWS_AT_ONCE]
        centred = model.term_matrix(table.take(block)) - model.means[:, None]
        distances += np.abs(centred) @ shares[block]
    return np.abs(model.coefficients).sum(axis=0) * distances


def importance(
    estimator: Any, view: View, X: Any, of: str, region: Any, share: float, sample_weight: Any
) -> pd.DataFrame:
    """The table of `Readable.importance`."""
    check_choice("of", of, ("columns", "terms"))
    model = view.shown(estimator)
    if X is not None:
        table = read_rows(estimator, X)
        shares = _region_shares(estimator, view, table, region, share, sample_weight)
        values = _local(model, table, shares)
    elif region is None and sample_weight is None:
        values = model.importances.sum(axis=0)
    else:
        raise ValueError("region and sample_weight speak of the rows of X. Give X too.")
    names = term_texts(model) if of == "terms" else list(estimator.schema_.input_names)
    values = values if of == "terms" else by_column(model, values, names)
    result = pd.DataFrame(
        {
            "term" if of == "terms" else "feature": pd.Series(names, dtype=str),
            "importance": values,
            "relative": 100 * (values / (values.max(initial=0) or 1)),
        }
    )
    return result.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
