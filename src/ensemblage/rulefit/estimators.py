"""RuleFit for numbers and for classes."""

from typing import Any

import numpy as np

from ensemblage.core.checks import check_choice
from ensemblage.core.data import Data
from ensemblage.core.estimator import Classifier, Regressor, parameters
from ensemblage.rulefit.reading.methods import Readable
from ensemblage.rulefit.validation import class_costs


@parameters
class RuleFitRegressor(Readable, Regressor):
    """A short list of rules and lines that predicts like a boosted ensemble.

    Small trees propose rules, and a penalised regression selects among them and among linear terms
    and hinges of each column. The rules are grown again inside each tuning fold, so the penalty is
    chosen on rows that shaped no rule.

    Parameters
    ----------
    max_terms : int, optional
        The most terms in the model. It is never exceeded.
    terms : "rules", "linear", "hinges" or a list of those, default all three
        The kinds of candidate. "linear" includes a dummy for each level.
    exclude : list of columns, optional
        Columns to leave out.
    keep : list of columns, optional
        Columns whose linear term or dummies are never penalised: confirmatory terms.
    clip : float, default 0.005
        Lines and hinges hold a column between about this quantile and its opposite.
    max_rules : int, default 1500
        The most candidate rules.
    learning_rate : float or "auto", default "auto"
        How much of each tree is added to the fit. 0 is bagging. "auto" is 0.06, and rises from an
        effective 5,000 rows to at most three times that.
    head_start : float, default 0.8
        The trees start from this share of an additive fit, and so spend their rules on what lines
        cannot do. 0 starts them from a constant.
    subsample : float, "auto" or "friedman", default "auto"
        The share of rows for each tree. For an effective sample size n, "friedman" is
        (11 sqrt(n) + 1) / n, and "auto" is (30 sqrt(n) + 1) / n but at most 0.75.
    bootstrap : bool, default False
        Draw those rows with replacement.
    max_features : float, int, "sqrt" or None, default 0.6
        The columns tried at each split: a share, a count, or all.
    tree_size : float or None, default 6
        Friedman's mean number of leaves; sizes are random. 2 gives an additive model. None grows
        every tree in full to `max_depth`.
    max_depth : int or None, default 3
        The most conditions in a rule.
    min_samples_leaf : int, default 3
        The fewest drawn rows in a leaf.
    interaction_suppression : float, default 1.0
        Multiplies the gain of a split on a column that its rule already uses.
    splitter : {"cart", "unbiased"}, default "cart"
        "unbiased" picks the column by a test, and so does not favour columns with many values.
    selection : str, default "projection"
        "projection" tunes a lasso and averages it with the folds' own, then drops terms one by one
        while fitting the rest to that average. "adaptive" runs a second lasso over the survivors of
        the first. "lasso" is one penalised fit, and "relaxed" refits its terms at a quarter of the
        penalty. "stepwise" adds terms in the lasso's order, "forward" adds the best next one, and
        "stagewise" moves in small steps.
    alpha : float, optional
        Fixes the penalty, which is otherwise tuned. For "projection" it is the price of one
        condition, and for "adaptive" the second lasso's penalty.
    l1_ratio : float, default 1.0
        1 is the lasso, 0 is ridge (with `selection="lasso"`), and between lies the elastic net.
    length_penalty : float, default 0.5
        A rule pays its number of conditions to this power. 0 is Friedman's equal price.
    standardize : float, default 0.6
        A rule also pays its standard deviation to this power, so that a rare one pays less. 0 is
        Friedman's price, which ignores support, and 1 scales all rules alike.
    linear_scale : float, default 1.3
        The standard deviation that a linear term is scaled to. Larger makes lines cheaper.
    cv : int, "auto" or "holdout", default "auto"
        The tuning folds. "auto" takes five, and runs fewer of them on a large table.
    n_repeats : int or "auto", default "auto"
        How often the folds or the hold-out are drawn. "auto" draws more for fewer rows.
    holdout_share : float, default 0.2
        The share of rows in each hold-out.
    scoring : str or function, optional
        What tuning minimises: a loss as for the Super Learner, or "auc". By default the outcome's.
    choose : "auto", "min", "1se" or float, default "auto"
        "auto" trades loss against length, and expects to give up at most one standard error. A
        number takes the simplest model within so many standard errors of the lowest loss.
    loss : {"squared_error", "huber", "poisson", "log_loss"}, default "squared_error"
        "huber" resists outliers, "poisson" is for counts, and "log_loss" is for fractions.
    n_jobs : int, optional
        Threads; -1 uses every core. It never changes the result.
    random_state : int, optional
        The seed of the folds and the trees.

    Attributes
    ----------
    intercept_, alpha_ : float
        The model's constant, and the penalty used (NaN for a stepwise selection).
    feature_importances_ : ndarray
        Each column's share of the terms' importance.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": range(20, 80), "smokes": ["yes", "no"] * 30})
    >>> y = 5.0 * ((X.age > 49) & (X.smokes == "yes"))
    >>> model = RuleFitRegressor(max_terms=1, random_state=0).fit(X, y)
    >>> model.rules()[["kind", "n_conditions"]]
       kind  n_conditions
    0  rule             2
    """

    loss: str = "squared_error"

    def _check_parameters(self) -> None:
        check_choice("loss", self.loss, ("squared_error", "huber", "poisson", "log_loss"))
        super()._check_parameters()


@parameters
class RuleFitClassifier(Readable, Classifier):
    """RuleFit for two classes or more, with true probabilities.

    It has the parameters of `RuleFitRegressor`, without `loss`, and these two.

    Parameters
    ----------
    positive_class : label, optional
        For two classes, the one whose log odds the rules show. By default `classes_[1]`.
    costs : dict or sequence, optional
        The cost of missing each class, by label or in the order of `classes_`. `predict` then gives
        the class of least expected cost. The probabilities stay as they are.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = RuleFitClassifier(max_terms=5, random_state=0).fit(X, y)
    >>> len(model.rules()) <= 5, model.score(X, y) > 0.95
    (True, True)
    """

    positive_class: Any = None
    costs: Any = None

    def _fit(self, data: Data) -> None:
        self.costs_ = class_costs(self.outcome_, self.costs)
        super()._fit(data)

    def predict(self, X: Any) -> np.ndarray:
        """The class of least expected cost: with equal costs, the most probable."""
        cheapest = (self.predict_proba(X) * self.costs_).argmax(axis=1)
        return self.classes_[cheapest]
