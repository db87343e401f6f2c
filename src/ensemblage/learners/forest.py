"""The random forest."""

from typing import Any

from ensemblage.core.checks import check_choice, check_number
from ensemblage.core.data import Data
from ensemblage.core.estimator import Classifier, parameters
from ensemblage.core.outcomes import Classes, Count
from ensemblage.kernels.growing import Sampling
from ensemblage.kernels.tree_layout import Growth
from ensemblage.learners.averaging import AveragedTrees
from ensemblage.learners.response import FamilyRegressor
from ensemblage.learners.trees import SPLITTERS, check_max_features, count_columns, growth, sampling

# Of a leaf, in average rows. A leaf's weights cancel in its mean, so a row of almost no weight that
# has one to itself would speak as loudly as any; and an event just after entry has a huge rate.
_LEAST_WEIGHT, _LEAST_EXPOSURE = 0.05, 0.999

# An event ends a person's rows. So a leaf of one person's periods has a hazard of 1 / their number,
# and the mean of such ratios is far too high. The bias falls as one over the people in a leaf.
_PEOPLE_IN_LEAF = 8


@parameters
class _Forest(AveragedTrees):
    n_estimators: int = 500
    max_features: Any = "sqrt"
    max_depth: int | None = None
    min_samples_split: Any = "auto"
    min_samples_leaf: Any = "auto"
    bootstrap: bool = True
    max_samples: float = 1.0
    splitter: str = "best"
    random_state: Any = None

    _nested_parameters = frozenset({"n_estimators", "max_depth", "min_samples_split"})
    _leaf_rules = ("auto",)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("n_estimators", self.n_estimators, 1, whole=True)
        check_max_features(self.max_features)
        check_number("max_samples", self.max_samples, 0, 1, above=True)
        check_choice("splitter", self.splitter, SPLITTERS)

    def _n_trees(self) -> int:
        return self.n_estimators

    def _min_split(self, data: Data) -> int:
        if self.min_samples_split != "auto":
            return self.min_samples_split
        return max(11 if isinstance(data.outcome, Classes) else 6, len(data) // 5000)

    def _min_leaf(self, data: Data) -> int:
        if self.min_samples_leaf != "auto":
            return self.min_samples_leaf
        return round(1 + _PEOPLE_IN_LEAF * (data.rows_a_person - 1))

    def _options(self, data: Data) -> tuple[Sampling, Growth]:
        n_drawn = max(1, round(self.max_samples * len(data)))
        return sampling(n_drawn, self.seed_, replace=self.bootstrap), growth(
            count_columns(self.max_features, len(data.table.schema.columns)),
            split=SPLITTERS[self.splitter],
            max_depth=self.max_depth,
            min_split=self.min_samples_split_,
            min_leaf=self._min_leaf(data),
            min_leaf_weight=_LEAST_EXPOSURE if isinstance(data.outcome, Count) else _LEAST_WEIGHT,
        )


@parameters
class ForestRegressor(FamilyRegressor, _Forest):
    """A random forest, with ranger's defaults.

    Categories are split into sets of levels, and missing values go to whichever side fits best.
    A leaf holds at least a twentieth of an average row's weight or, for counts, a whole one's.

    Parameters
    ----------
    n_estimators : int, default 500
        The number of trees.
    max_features : "sqrt", int, float or None, default "sqrt"
        The columns tried at each split: a count, a share, or all.
    max_depth : int, optional
        The most splits on the way to a leaf.
    min_samples_split : int or "auto", default "auto"
        The fewest drawn rows in a node that is split. "auto" is 6, or 11 for classes; on a large
        table it rises to one row in 5,000, which bounds the forest's size.
    min_samples_leaf : int or "auto", default "auto"
        The fewest drawn rows in a leaf. "auto" is 1 or, for the hazards of a survival model, about
        as many as eight people have.
    bootstrap : bool, default True
        Whether each tree's rows are drawn with replacement.
    max_samples : float, default 1.0
        The number of rows drawn for each tree, as a share of all.
    splitter : {"best", "random"}, default "best"
        "random" tries one random cut of each column: extremely randomised trees.
    loss : {"squared_error", "poisson", "log_loss"}, default "squared_error"
        Whether the outcome is any number, a count, or a fraction.
    random_state : int, optional
        The seed.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(600, random_state=0)
    >>> ForestRegressor(random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.7
    True
    """


@parameters
class ForestClassifier(Classifier, _Forest):
    """A probability forest. Its parameters are those of `ForestRegressor`, without `loss`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ForestClassifier(random_state=0).fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """
