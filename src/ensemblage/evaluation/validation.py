"""`validate`: a fitted model's metrics on a new cohort."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ensemblage.core import inputs, outcomes
from ensemblage.core.checks import check_choice, warn
from ensemblage.core.data import Data
from ensemblage.core.estimator import Estimator
from ensemblage.core.frames import as_source
from ensemblage.core.plan import checked
from ensemblage.core.table import Schema, Table
from ensemblage.evaluation import pictures
from ensemblage.evaluation.held_out import HeldOut
from ensemblage.evaluation.metrics import metrics_table, subgroups
from ensemblage.evaluation.result import Evaluation
from ensemblage.superlearner.foreign import classifies_rows
from ensemblage.superlearner.library import DISCRETE, ENSEMBLE, algorithm_name
from ensemblage.superlearner.stack import SuperLearner


def _predict_foreign(model: Any, X: Any, y: Any, **metadata: Any) -> tuple[Data, np.ndarray]:
    """The user fitted this model on input of their own making, so it gets `X` as it is."""
    is_classifier = classifies_rows(model)
    if is_classifier and not hasattr(model, "predict_proba"):
        raise ValueError(f"{type(model).__name__} has no predict_proba, which the metrics need.")

    def read_outcome(y: Any, vector: inputs.Vector, _: np.ndarray) -> tuple[Any, np.ndarray]:
        if is_classifier:
            classes = np.asarray(model.classes_)
            return outcomes.of_classes(classes), inputs.known_classes(vector("y", y), classes)
        is_count = metadata["exposure"] is not None or metadata["offset"] is not None
        outcome = outcomes.of_numbers("poisson" if is_count else None)
        return outcome, inputs.read_numbers(outcome, vector("y", y), type(model).__name__)

    no_columns = Table(Schema.of([], [], False), np.empty((0, len(as_source(X)))))
    data = inputs.read_data(X, y, read_outcome, 0, table=no_columns, **metadata)
    values = np.asarray(model.predict_proba(X) if is_classifier else model.predict(X), float)
    if values.ndim == 2 and values.shape[1] == 1 + is_classifier:
        values = values[:, -1]
    return data, values if data.exposure is None else values * data.exposure


def _checked(prediction: np.ndarray, data: Data) -> np.ndarray:
    """A prediction, if it has a finite value for each row that needs one."""
    needed = prediction[data.outcome.is_predicted(data.y)]
    checked(needed, (len(needed), *data.outcome.shape))
    return prediction


def predict_cohort(fitted: Any, X: Any, y: Any, **metadata: Any) -> tuple[Data, np.ndarray]:
    """Rows with their outcomes as any fitted model reads them, and what is scored for it."""
    check_is_fitted(fitted, msg="This %(name)s is not fitted. Fit it first, or use evaluate.")
    if isinstance(fitted, Estimator):
        data = fitted._read_new(X, y, **metadata)
        data = replace(data, outcome=data.outcome.scored_by(None, data.y, data.weights))
        prediction = data.outcome.held_out(fitted, data)
    else:
        data, prediction = _predict_foreign(fitted, X, y, **metadata)
    try:
        return data, _checked(prediction, data)
    except ValueError as error:
        raise ValueError(f"{type(fitted).__name__} cannot be scored: {error}.") from None


def _entry_records(stack: SuperLearner, data: Data) -> dict[str, np.ndarray]:
    """The discrete choice and the entries, ranked in training. NaN for one that cannot predict."""
    shape, records = (len(data), *data.outcome.shape), {}
    for name in stack.summary().index:
        records[name] = np.full(shape, np.nan)
        if name in stack.members_:
            try:
                records[name] = _checked(data.outcome.held_out(stack.members_[name], data), data)
            except Exception as error:
                warn(f"Learner {name!r} cannot predict these rows, so it has no metrics: {error}")
    return {DISCRETE: next(iter(records.values()))} | records


def validate(
    fitted: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    by: Any = None,
    positive_class: Any = None,
    exposure: Any = None,
    offset: Any = None,
    plot: bool | str = False,
    ax: Any = None,
    names: Any = None,
) -> Any:
    """Score a fitted model on a new cohort. Nothing is refitted.

    Parameters
    ----------
    fitted : estimator or Evaluation
        One of ours, any fitted scikit-learn estimator, or a result, whose `model` is scored. A
        Super Learner's discrete choice and entries are scored beside it.
    X, y, sample_weight, groups, exposure, offset
        The cohort, as for `fit`. On rows that the model was fitted to, the metrics flatter it.
    by, positive_class : optional
        As for `Evaluation.metrics`.
    plot : bool, "fitted", "roc" or "net_benefit", default False
        Draw this, as `Evaluation.plot` does, in place of the table. True means "fitted".
    ax, names : optional
        As for `Evaluation.plot`.

    Returns
    -------
    DataFrame or Axes
        The table that `Evaluation.metrics` describes or, with `plot` or `ax`, the Axes.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from ensemblage.learners import GLMRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> table = validate(GLMRegressor().fit(X[:300], y[:300]), X[300:], y[300:])
    >>> table.set_index("metric").loc[["r2", "mae"], "estimate"].round(1).tolist()
    [0.5, 41.2]
    """
    check_choice("plot", plot, (False, True, *pictures.OF_ROWS))
    is_drawn = bool(plot) or ax is not None
    if is_drawn and by is not None:
        raise ValueError("by is for the table. To plot one subgroup, pass its rows alone.")
    if not is_drawn and names is not None:
        raise ValueError("names is for a plot. The table has every name, in its column 'name'.")
    fitted = fitted.model if isinstance(fitted, Evaluation) else fitted
    levels = subgroups(as_source(X), by)
    data, prediction = predict_cohort(
        fitted, X, y, sample_weight=sample_weight, groups=groups, exposure=exposure, offset=offset
    )
    if isinstance(fitted, SuperLearner):
        records = {ENSEMBLE: prediction} | _entry_records(fitted, data)
    else:
        records = {algorithm_name(fitted): prediction}
    folds = [(np.empty(0, np.intp), np.arange(len(data)))]
    cohort = HeldOut(
        folds, records, data.outcome, data.y, data.scheme, data.table.schema, exposure=data.exposure
    )
    if not is_drawn:
        return metrics_table(cohort, records, levels, positive_class)
    kind = plot if isinstance(plot, str) else "fitted"
    return pictures.plot_rows(cohort, list(records), kind, ax, positive_class, names)
