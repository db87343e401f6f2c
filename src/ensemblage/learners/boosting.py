"""Gradient-boosted trees, stopped early on held-out rows."""

from typing import Any

import numpy as np

from ensemblage.core.bins import binned
from ensemblage.core.checks import check_choice, check_number
from ensemblage.core.data import Data
from ensemblage.core.estimator import Classifier, Estimator, parameters
from ensemblage.core.folds import is_partition, self_tuning_folds
from ensemblage.core.scheme import Fold
from ensemblage.core.seeds import derive
from ensemblage.core.table import Table
from ensemblage.learners.booster import Booster, learning_rate, max_step
from ensemblage.learners.paths import NO_ROWS
from ensemblage.learners.response import FamilyRegressor, dispersion
from ensemblage.learners.trees import (
    SPLITTERS,
    Trees,
    check_max_features,
    count_columns,
    growth,
    sampling,
    sum_trees,
)
from ensemblage.learners.tuning import Curve

_TREES_AT_ONCE = 10
_LARGE = 20_000  # rows, from which one hold-out finds the number of trees well enough
_FURTHER = 1.2  # an average of models, or a fit on more rows, bears more trees than one fold's


@parameters
class _Boosting(Estimator):
    n_estimators: int = 2000
    learning_rate: Any = "auto"
    max_leaves: Any = "auto"
    max_depth: int | None = None
    min_samples_leaf: int = 5
    subsample: float = 0.6
    max_features: Any = 0.5
    l2_regularization: float = 2.0
    splitter: str = "best"
    cv: int | None = 4
    random_state: Any = None

    def _check_parameters(self) -> None:
        check_number("n_estimators", self.n_estimators, 1, whole=True)
        check_number("learning_rate", self.learning_rate, 0, 1, above=True, also=["auto"])
        check_number("max_leaves", self.max_leaves, 2, whole=True, also=["auto"])
        check_number("max_depth", self.max_depth, 1, whole=True, also=[None])
        check_number("min_samples_leaf", self.min_samples_leaf, 1, whole=True)
        check_number("subsample", self.subsample, 0, 1, above=True)
        check_max_features(self.max_features)
        check_number("l2_regularization", self.l2_regularization, 0)
        check_choice("splitter", self.splitter, SPLITTERS)
        check_number("cv", self.cv, 2, whole=True, also=[None])

    def _booster(self, data: Data, train: np.ndarray, test: np.ndarray) -> Booster:
        bins, codes = binned(data.table)
        y, weights = data.y[train], data.weights[train]
        n_drawn, seed = max(1, round(self.subsample * len(train))), derive(self.seed_, train)
        draws = sampling(n_drawn, seed, rate=self.learning_rate_, max_step=max_step(data.outcome))
        options = growth(
            count_columns(self.max_features, codes.shape[1]),
            split=SPLITTERS[self.splitter],
            best_first=True,
            max_depth=self.max_depth,
            min_split=2 * self.min_samples_leaf,
            min_leaf=self.min_samples_leaf,
            ridge=self.l2_regularization * dispersion(data.outcome, y, weights),
        )
        rows, leaves = np.append(train, test), np.full(self.n_estimators, self.max_leaves_)
        return Booster(codes[rows], bins.nominal, data.outcome, y, weights, draws, options, leaves)

    def _folds(self, data: Data) -> list[Fold]:
        if self.cv is None:
            return []
        is_large = len(data) >= _LARGE
        return self_tuning_folds(data, 10)[-1:] if is_large else self_tuning_folds(data, self.cv)

    def _count_trees(self, data: Data, folds: list[Fold], boosters: list[Booster]) -> int:
        """Grow the folds' trees side by side until their held-out loss has turned."""
        curve = Curve(data, np.concatenate([test for _, test in folds]), data.outcome.loss())
        for n_trees in range(0, self.n_estimators + 1, _TREES_AT_ONCE):
            for booster in boosters:
                booster.grow(n_trees)
            scores = [b.response.scores[:, b.response.n_fitted :] for b in boosters]
            curve.extend(np.concatenate(scores, axis=1)[None])
            patience = 3 + curve.best // 5
            if curve.has_turned(patience, 0) or curve.has_levelled(patience, 2e-3):
                break
        is_cut_short = curve.best == self.n_estimators // _TREES_AT_ONCE
        wanted = (
            self.n_estimators if is_cut_short else round(_FURTHER * _TREES_AT_ONCE * curve.best)
        )
        return min(self.n_estimators, wanted)

    def _fit(self, data: Data) -> None:
        self.learning_rate_ = learning_rate(self.learning_rate, 0.08, len(data))
        automatic = round(8 * float(np.clip(len(data) / 5000, 1, 16)) ** 0.5)
        self.max_leaves_ = automatic if self.max_leaves == "auto" else self.max_leaves
        folds = self._folds(data)
        boosters = [self._booster(data, train, test) for train, test in folds]
        self.n_estimators_ = (
            self._count_trees(data, folds, boosters) if folds else self.n_estimators
        )
        if not folds or not is_partition(folds, len(data)):  # they have not seen all rows alike
            boosters = [self._booster(data, np.arange(len(data)), NO_ROWS)]
        self.ensembles_ = []
        for booster in boosters:
            booster.grow(self.n_estimators_)
            nodes = booster.finish(self.n_estimators_)
            nodes.values[:] *= self.learning_rate_
            self.ensembles_.append(Trees(binned(data.table)[0], nodes, booster.baseline))

    def _predict(self, table: Table) -> np.ndarray:
        codes = self.ensembles_[0].bins.codes(table)
        scores = [trees.baseline + sum_trees(trees.nodes, codes) for trees in self.ensembles_]
        return self.outcome_.from_scores(np.mean(scores, axis=0))


@parameters
class BoostingRegressor(FamilyRegressor, _Boosting):
    """Newton-boosted trees that find their own number.

    One model is grown on each training fold until their held-out loss turns, and their scores are
    averaged. With `time_order`, or from 20,000 rows, the number found is refitted on all rows.

    Parameters
    ----------
    n_estimators : int, default 2000
        The most trees.
    learning_rate : float or "auto", default "auto"
        How much of each tree is added. "auto" is 0.08, and rises from 5,000 rows up to 0.24.
    max_leaves : int or "auto", default "auto"
        The size of each tree, which grows best first. "auto" is 8, and rises likewise to 32.
    max_depth : int, optional
        The most splits on the way to a leaf.
    min_samples_leaf : int, default 5
        The fewest drawn rows in a leaf.
    subsample : float, default 0.6
        The share of rows drawn for each tree.
    max_features : float, int, "sqrt" or None, default 0.5
        The columns tried at each split: a share, a count, or all.
    l2_regularization : float, default 2.0
        Added to a leaf's total curvature, which shrinks small leaves. For counts and fractions it
        is multiplied by their dispersion, so the unit of exposure changes nothing.
    splitter : {"best", "random"}, default "best"
        "random" tries one random cut of each column, which gives smoother fits.
    cv : int or None, default 4
        The number of folds. They respect `groups` and `time_order`. None grows all the trees.
    loss : {"squared_error", "poisson", "log_loss"}, default "squared_error"
        Chooses the family, with its canonical link.
    random_state : int, optional
        The seed.

    Attributes
    ----------
    n_estimators_ : int
        The number of trees used.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(600, random_state=0)
    >>> BoostingRegressor(random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.85
    True
    """


@parameters
class BoostingClassifier(Classifier, _Boosting):
    """Boosted trees for classes, with the parameters of `BoostingRegressor` but `loss`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> BoostingClassifier(random_state=0).fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """
