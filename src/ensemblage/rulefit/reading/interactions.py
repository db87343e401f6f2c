"""The table of interactions, and their reference from models refitted to additive outcomes."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ensemblage.core.checks import check_number
from ensemblage.core.data import Data
from ensemblage.core.runner import run
from ensemblage.core.seeds import derive
from ensemblage.core.table import Table
from ensemblage.rulefit.reading.h_statistic import Columns, Decomposition, sharing_sets
from ensemblage.rulefit.reading.refits import refitted, simulated
from ensemblage.rulefit.reading.view import View
from ensemblage.rulefit.settings import TERM_KINDS

_MOST_LISTED = 20_000
_LEVEL = 0.05
# The best additive fit, whatever keeps the user's model small: stumps, lines and hinges.
_ADDITIVE = {
    "tree_size": 2,
    "max_depth": 1,
    "head_start": 0,
    "linear_scale": 0.4,  # dearer lines, so that a step is not smoothed into them
    "terms": TERM_KINDS,
    "max_terms": None,
    "alpha": None,
    "l1_ratio": 1.0,
    "choose": "min",
}
# The draws take turns: stepwise keeps a strong step sharp, and the lasso keeps many weak effects.
_SELECTIONS = ("stepwise", "relaxed")

Found = dict[Columns, tuple[float, float]]  # H and strength


@dataclass(frozen=True, eq=False)
class Question:
    """Which sets of columns are asked about: those of `order` that fit `features`."""

    view: View
    names: Columns
    order: int
    features: frozenset[str]

    @classmethod
    def of(cls, estimator: Any, view: View, order: int, features: Any) -> "Question":
        check_number("order", order, 1, 3, whole=True)
        schema = estimator.schema_
        chosen = [] if features is None else schema.resolve(features, "features")
        return cls(view, schema.input_names, order, frozenset(chosen))

    def _includes(self, columns: Columns) -> bool:
        return self.features.issuperset(columns) or self.features.issubset(columns)

    def listing(self) -> list[Columns]:
        """Every set that is asked about, or none if they are too many to list."""
        fixed = tuple(self.features) if len(self.features) < self.order else ()
        pool = self.features if len(self.features) >= self.order else set(self.names) - set(fixed)
        size, places = self.order - len(fixed), {name: j for j, name in enumerate(self.names)}
        if size > 1 and math.comb(len(pool), size) > _MOST_LISTED:
            return []
        free = combinations(sorted(pool, key=places.__getitem__), size)
        return [tuple(sorted(fixed + own, key=places.__getitem__)) for own in free]

    def answer(self, estimator: Any, table: Table, shares: np.ndarray) -> Found:
        """The statistics of the sets that share a rule. All others have none."""
        model = self.view.shown(estimator)
        sets = list(filter(self._includes, sharing_sets(model, self.order, self.names)))
        h, strength = Decomposition(model, table, shares).statistics(sets).tolist()
        return dict(zip(sets, zip(h, strength, strict=True), strict=True))


def _null_draw(
    estimator: Any, question: Question, data: Data, means: np.ndarray, seed: int
) -> Found:
    other = refitted(estimator, simulated(data, means, np.random.default_rng(seed)), seed)
    return question.answer(other, data.table, data.weights / data.weights.sum())


def null_draws(
    estimator: Any, question: Question, data: Data, n_null: int, n_jobs: int | None, verbose: bool
) -> list[Found]:
    """The statistics of models fitted to outcomes in which nothing interacts."""
    fit = partial(refitted, estimator, data, derive(data.seed, "additive"), n_jobs=n_jobs)
    means = [data.outcome.held_out(fit(selection=own, **_ADDITIVE), data) for own in _SELECTIONS]
    once = partial(_null_draw, estimator, question, data)
    tasks = [(means[k % len(means)], derive(data.seed, "null", k)) for k in range(n_null)]
    return run(once, tasks, n_null, n_jobs=n_jobs, title="Drawing the null", verbose=verbose)


def band(largest: np.ndarray) -> float:
    """What the largest strength of one more null draw exceeds one time in twenty."""
    n_draws, rank = len(largest), int(_LEVEL * (len(largest) + 1))
    if rank:
        return float(np.sort(largest)[-rank])
    # Under 19 draws no rank is rare enough, so Student's prediction limit extends them.
    reach = stdtrit(n_draws - 1, 1 - _LEVEL) * np.sqrt(1 + 1 / n_draws)
    return float(max(largest.max(), largest.mean() + reach * largest.std(ddof=1)))


def interactions_table(question: Question, found: Found, draws: list[Found]) -> pd.DataFrame:
    """The table of `Readable.interactions`."""
    sets = question.listing() or list(found)

    def values(own: Found) -> np.ndarray:
        return np.array([own.get(columns, (0.0, 0.0)) for columns in sets]).reshape(-1, 2).T

    h, strength = values(found)
    table = pd.DataFrame({"features": pd.Series(sets, dtype=object), "h": h, "strength": strength})
    if draws:
        largest = np.array([max((s for _, s in own.values()), default=0.0) for own in draws])
        table["null_h"], table["null_strength"] = np.mean([values(own) for own in draws], axis=0)
        table["band"] = band(largest)
        table["p_value"] = (1 + (largest >= strength[:, None]).sum(axis=1)) / (1 + len(draws))
        table["above_band"] = table["strength"] > table["band"]
    return table.sort_values("strength", ascending=False, kind="stable", ignore_index=True)
