"""How often a model's terms and columns come back when it is fitted on resamples."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.checks import check_choice, check_number
from ensemblage.core.data import Data
from ensemblage.core.runner import run
from ensemblage.core.seeds import derive
from ensemblage.rulefit.model import RuleModel
from ensemblage.rulefit.reading.importance import by_column
from ensemblage.rulefit.reading.refits import refitted, resampled
from ensemblage.rulefit.reading.view import View
from ensemblage.rulefit.terms import Condition, Line, Term
from ensemblage.rulefit.wording import term_texts


class Matcher:
    """Tells whether two terms say nearly the same of some rows."""

    def __init__(self, data: Data, tolerance: float) -> None:
        self._table, self._tolerance = data.table, tolerance
        self._shares = data.weights / data.weights.sum()

    def _reach(self, factor: Condition | Line) -> np.ndarray:
        """The rows that meet a condition, or where a line slopes."""
        values = factor(self._table.column(factor.column))
        is_straight = isinstance(factor, Line) and factor.kind == "linear"
        return np.ones(len(values), bool) if is_straight else values > 0

    def _are_near(self, first: np.ndarray, second: np.ndarray, overlapping: bool = True) -> bool:
        shares = self._shares
        # Any two rare levels differ in few rows, so conditions must go together as well.
        together = shares @ (first & second) > (shares @ first) * (shares @ second)
        return bool(shares @ (first != second) <= self._tolerance and (together or not overlapping))

    def direction(self, first: Term, second: Term) -> int:
        """For terms on the same columns: 1 if they are alike, -1 if opposite, and otherwise 0."""
        partners = {factor.column: factor for factor in second.factors}
        pairs = [(self._reach(f), self._reach(partners[f.column])) for f in first.factors]
        if isinstance(first, Line) and isinstance(second, Line):
            return first.direction * second.direction * self._are_near(*pairs[0], False)
        if isinstance(first, Line) or isinstance(second, Line):
            return 0
        if all(self._are_near(*pair) for pair in pairs):
            return 1
        return -int(len(pairs) == 1 and self._are_near(pairs[0][0], ~pairs[0][1]))

    def importances(self, model: RuleModel, other: RuleModel) -> np.ndarray:
        """For each term of `model`, the importance in `other` of the terms that act like it."""
        by_columns: dict[frozenset[str], list[int]] = {}
        for k, term in enumerate(other.terms):
            by_columns.setdefault(frozenset(f.column for f in term.factors), []).append(k)
        found, theirs = np.zeros(len(model.terms)), other.importances.sum(axis=0)
        for j, term in enumerate(model.terms):
            for k in by_columns.get(frozenset(f.column for f in term.factors), []):
                agreement = model.coefficients[:, j] @ other.coefficients[:, k]
                found[j] += theirs[k] * (agreement * self.direction(term, other.terms[k]) > 0)
        return found


def _once(
    estimator: Any, view: View, data: Data, method: str, tolerance: float, seed: int
) -> np.ndarray:
    """The importances, in one resample's model, of the estimator's terms and then its columns."""
    sample = resampled(data, method, np.random.default_rng(seed))
    other = view.shown(refitted(estimator, sample, seed))
    terms = Matcher(data, tolerance).importances(view.shown(estimator), other)
    columns = by_column(other, other.importances.sum(axis=0), estimator.schema_.input_names)
    return np.append(terms, columns)


def stability(
    estimator: Any,
    view: View,
    data: Data,
    *,
    of: str,
    n_resamples: int,
    method: str,
    tolerance: float,
    n_jobs: int | None,
    verbose: bool,
) -> pd.DataFrame:
    """The table of `Readable.stability`."""
    check_choice("of", of, ("both", "terms", "columns"))
    check_number("n_resamples", n_resamples, 1, whole=True)
    check_choice("method", method, ("bootstrap", "half"))
    check_number("tolerance", tolerance, 0, 0.5)
    once = partial(_once, estimator, view, data, method, tolerance)
    seeds = [(derive(data.seed, "resample", number),) for number in range(n_resamples)]
    draws = np.array(
        run(once, seeds, n_resamples, n_jobs=n_jobs, title="Resampling", verbose=verbose)
    )

    model, names = view.shown(estimator), list(estimator.schema_.input_names)
    own = model.importances.sum(axis=0)
    # Terms that are alike within the model match the same ones, so they share what comes back.
    draws[:, : len(own)] *= own / np.maximum(
        own, Matcher(data, tolerance).importances(model, model)
    )
    low, median, high = np.quantile(draws, [0.05, 0.5, 0.95], axis=0)
    table = pd.DataFrame(
        {
            "name": [*term_texts(model), *names],
            "kind": [*(term.kind for term in model.terms), *["column"] * len(names)],
            "frequency": (draws > 0).mean(axis=0),
            "importance": np.append(own, by_column(model, own, names)),
            "importance_low": low,
            "importance_median": median,
            "importance_high": high,
        }
    ).sort_values(["importance", "frequency"], ascending=False, kind="stable")
    parts = {"terms": table[table["kind"] != "column"], "columns": table[table["kind"] == "column"]}
    return pd.concat(parts.values() if of == "both" else [parts[of]], ignore_index=True)
