"""The Super Learner for numbers and for classes."""

from ensemblage.core.estimator import Classifier, Regressor
from ensemblage.superlearner.stack import SuperLearner


class SuperLearnerRegressor(SuperLearner, Regressor):
    """Cross-validated stacking for a numeric outcome.

    Each entry of the library predicts the rows that it did not see. A meta-learner weighs the
    entries on those predictions, and every entry is then refitted on all rows.

    Parameters
    ----------
    base_learners : list, dict or "broad", optional
        Built-in names, scikit-learn estimators, Pipelines or `Learner` objects. A dict's keys name
        them. By default `glm`, `glmnet` and `forest`.
    meta_learner : {"convex", "nnls", "nnloglik", "auc"} or estimator, default "convex"
        "convex" finds the non-negative weights of sum 1 that minimise the loss.
    cv : int, "auto", "loo", splitter or list of (train, test) positions, optional
        By default ten folds, or as many as the groups and the rarest class allow.
    discrete : bool, default False
        Put all weight on the entry of lowest risk.
    expand_search_spaces : bool, default True
        Make each combination of a `Learner`'s grid an entry. If False, the learner is one entry,
        tuned inside every fold.
    ifw : bool, default False
        For classes: weigh each row by the inverse frequency of its class.
    loss : str or function, optional
        "squared_error" (the default), "absolute_error", "poisson" for counts or "log_loss" for
        fractions; or a function of `(y, prediction)` that gives one value a row.
    formula : str, optional
        The formula of every entry that has none of its own; see `Learner`.
    keep : list of columns, optional
        Columns, such as a treatment, that every entry sees and no built-in learner penalises.
    n_jobs : int, optional
        Fits to run at once; -1 uses every core. It never changes the result.
    random_state : int, optional
        The seed of the folds and of every learner that has none of its own.
    verbose : bool, default False
        Always show a progress bar. Otherwise one appears in a terminal on long work.

    Attributes
    ----------
    learner_names_ : list of str
        The entries, in library order.
    weights_, cv_risk_ : ndarray
        Each entry's weight and its cross-validated risk.
    cv_predictions_ : ndarray
        The level-one predictions, rows by entries.
    folds_ : list of (train, test) positions
    learners_, errors_ : dict
        By entry name: the fitted estimator, or the error that dropped it.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> stack = SuperLearnerRegressor(random_state=0).fit(X, y)
    >>> stack.learner_names_, round(float(stack.weights_.sum()), 9)
    (['glm', 'glmnet', 'forest'], 1.0)
    """


class SuperLearnerClassifier(SuperLearner, Classifier):
    """Cross-validated stacking for two classes or more, with any labels.

    The parameters and attributes are those of `SuperLearnerRegressor`. `loss` is "log_loss" (the
    default), "brier", "misclassification" or a function, which gets each row's position in
    `classes_` and its prediction. For two classes a prediction is the probability of `classes_[1]`;
    for more it has one probability a class, and `cv_predictions_` has a third axis.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> stack = SuperLearnerClassifier(["glm", "cart"], random_state=0).fit(X, y)
    >>> stack.cv_predictions_.shape
    (150, 2, 3)
    """
