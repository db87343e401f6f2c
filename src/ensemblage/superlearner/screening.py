"""Screeners, which choose a learner's columns from one training set."""

from typing import Any

import numpy as np
from scipy.special import stdtr
from sklearn.base import BaseEstimator

from ensemblage.core.checks import check_number, suggestion
from ensemblage.core.data import Data
from ensemblage.core.design import designed
from ensemblage.core.outcomes import Classes, Outcome
from ensemblage.core.seeds import derive
from ensemblage.kernels.tree_layout import COLUMN, LEFT, SIZE
from ensemblage.learners.linear import standardise
from ensemblage.superlearner.foreign import Adapted, adapt, final_step
from ensemblage.superlearner.learner import built_in_for, identity

METHODS = ("correlation", "top_correlation", "t_test", "lasso", "forest")
_FEWEST, _TOP = 2, 10


class Screener(BaseEstimator):
    """Chooses a learner's columns afresh in each training set, for `Learner(screen=...)`.

    A category is kept or dropped whole. Every method uses the case weights.

    Parameters
    ----------
    method : str, default "correlation"
        - "correlation": columns whose correlation with y has p at most `p_value`; two at least.
        - "top_correlation": the ten of lowest p in that test.
        - "t_test", for classes: as "correlation", by Welch's test of each class against the rest.
        - "lasso": columns with a non-zero coefficient in `glmnet`; two at least.
        - "forest": the ten whose splits lower a random forest's impurity most.
    k : int, optional
        Keep the best `k` columns by the method's measure, in place of its own rule.
    p_value : float, default 0.1
        A column with several levels, or tested against several classes, has its lowest p
        multiplied by the number of tests.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from ensemblage import Learner, SuperLearnerRegressor
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> few = Learner("glm", screen=Screener("correlation", k=2), keep=["sex"])
    >>> SuperLearnerRegressor([few]).fit(X, y).learners_["glm"].term_names_
    ['sex', 'bmi', 's5']
    """

    def __init__(
        self, method: str = "correlation", *, k: int | None = None, p_value: float = 0.1
    ) -> None:
        self.method = method
        self.k = k
        self.p_value = p_value

    def _choose(self, data: Data, keep: list[str], seed: int) -> np.ndarray:
        """The positions of the chosen columns."""
        p, strength = _tests(data, _welch if self.method == "t_test" else _pearson)
        merit, n_chosen = np.zeros(len(p)), _TOP
        if self.method == "forest":
            merit = _forest_gains(data, seed)
        elif self.method == "lasso":
            merit = _lasso_sizes(data, keep, seed)
            n_chosen = max(_FEWEST, int(np.count_nonzero(merit)))
        elif self.method != "top_correlation":
            n_chosen = max(_FEWEST, int((p <= self.p_value).sum()))
        # Ties fall to the test, to its statistic where p underflows, and last to the names.
        by_name = np.argsort(data.table.schema.order)
        return np.lexsort([by_name, -strength, p, -merit])[: self.k or n_chosen]


def _effective_size(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def _pearson(terms: np.ndarray, target: np.ndarray, weights: np.ndarray) -> tuple[Any, Any]:
    """Each standardised term's t statistic, and its degrees of freedom."""
    r = terms @ (standardise(target[None], weights).matrix[0] * weights) / weights.sum()
    freedom = max(_effective_size(weights) - 2, 1)
    return r * np.sqrt(freedom / np.maximum(1 - r**2, 1e-16)), freedom


def _welch(terms: np.ndarray, target: np.ndarray, weights: np.ndarray) -> tuple[Any, Any]:
    """The same, for the difference between the rows of a class and the rest."""
    if min(target.sum(), (1 - target).sum()) < 2:  # one side has no variance of its own
        return _pearson(terms, target, weights)
    means, errors, spread = [], [], 0
    for own in (weights * target, weights * (1 - target)):
        shares, freedom = own / own.sum(), max(_effective_size(own) - 1, 1)
        means.append(terms @ shares)
        errors.append((np.square(terms - means[-1][:, None]) @ shares).clip(1e-16) / freedom)
        spread += errors[-1] ** 2 / freedom
    return (means[0] - means[1]) / np.sqrt(sum(errors)), sum(errors) ** 2 / spread


def _tests(data: Data, test: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each column's Bonferroni p over its terms and the classes, and its largest |t|."""
    design, matrix = designed(data.table)
    terms, targets = standardise(matrix, data.weights).matrix, data.outcome.targets(data.y)
    n_columns = len(data.table.schema.columns)
    p, strength = np.ones(n_columns), np.zeros(n_columns)
    for target in targets:
        t, freedom = test(terms, target, data.weights)
        np.minimum.at(p, design.sources, 2 * stdtr(freedom, -np.abs(t)))
        np.maximum.at(strength, design.sources, np.abs(t))
    n_tests = np.bincount(design.sources, minlength=n_columns).clip(1) * len(targets)
    return np.minimum(p * n_tests, 1), strength


def _lasso_sizes(data: Data, keep: list[str], seed: int) -> np.ndarray:
    """The sum of each column's absolute standardised coefficients."""
    lasso = built_in_for("glmnet", data.outcome)._with(keep=keep, random_state=seed)._fit_data(data)
    design, matrix = designed(data.table)
    sizes = np.abs(lasso.slopes_).sum(axis=0) * standardise(matrix, data.weights).scales
    return np.bincount(design.sources, sizes, len(data.table.schema.columns))


def _forest_gains(data: Data, seed: int) -> np.ndarray:
    """How far each column's splits lower the squared error, summed over a forest's nodes."""
    forest = built_in_for("forest", data.outcome)._with(random_state=seed)._fit_data(data)
    links, values, _, starts = forest.trees_.nodes
    parents = np.flatnonzero(links[:, LEFT])
    left = links[parents, LEFT] + starts[starts.searchsorted(parents, "right") - 1]
    gains = sum(
        links[child, SIZE] * np.square(values[child] - values[parents]).sum(axis=1)
        for child in (left, left + 1)
    )
    sources = forest.trees_.bins.sources
    return np.bincount(sources[links[parents, COLUMN]], gains, len(sources))


def _selected(selector: Any, data: Data, seed: int) -> np.ndarray:
    """The columns of which a scikit-learn selector keeps some term."""
    fitted: Adapted = adapt(selector, data.outcome)._with(random_state=seed)._fit_data(data)
    support = final_step(fitted.estimator_)[1].get_support()
    if fitted.design_ is None or len(support) != len(fitted.design_.sources):
        raise ValueError("the steps before its selector must leave the columns as they are")
    return fitted.design_.sources[support]


def as_screener(screen: Any, outcome: Outcome, owner: str) -> Any:
    """What a `screen=` means, checked: a Screener, or a scikit-learn selector."""
    screener = Screener(screen) if isinstance(screen, str) else screen
    if not isinstance(screener, Screener):
        if isinstance(screen, type) or not hasattr(final_step(screen)[1], "get_support"):
            raise ValueError(
                f"{owner} has screen={screen!r}. Give a name, a Screener or a scikit-learn "
                "selector such as SelectKBest()."
            )
        return screener
    if screener.method not in METHODS:
        raise ValueError(
            f"{owner} has an unknown screener, {screener.method!r}. "
            + suggestion(screener.method, METHODS)
        )
    if screener.method == "t_test" and not isinstance(outcome, Classes):
        raise ValueError(
            f'{owner} screens by "t_test", which compares classes, but y is {outcome.kind}. '
            'Use "correlation".'
        )
    check_number("k", screener.k, 1, whole=True, also=[None])
    check_number("p_value", screener.p_value, 0, 1)
    return screener


def screened(screener: Any, data: Data, keep: list[str]) -> list[str]:
    """The columns that a screener chooses, and those of `keep`. It runs once a training set."""
    table, rates, seed = data.table, data.as_rates(), derive(data.seed, "screen")
    unpenalised = sorted(keep) if getattr(screener, "method", None) == "lasso" else []

    def choose() -> set[int]:
        if isinstance(screener, Screener):
            return set(screener._choose(rates, unpenalised, seed))
        return set(_selected(screener, rates, seed))

    # One table may serve several outcomes, such as y and then the size of its residuals.
    outcome = derive(seed, *(np.asarray(a, float).view(np.int64) for a in (rates.y, rates.weights)))
    chosen = table.shared.get(("screen", identity(screener), outcome, *unpenalised), choose)
    return [name for j, name in enumerate(table.schema.names) if j in chosen or name in keep]
