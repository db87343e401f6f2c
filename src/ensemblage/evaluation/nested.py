"""`evaluate`: outer cross-validation of a Super Learner, or of any other model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.columns import describe
from ensemblage.core.data import Data
from ensemblage.core.estimator import Estimator
from ensemblage.core.folds import (
    folds_within,
    is_given,
    is_partition,
    make_folds,
    with_implied_order,
)
from ensemblage.core.frames import as_source
from ensemblage.core.inputs import read_scheme, vector
from ensemblage.core.outcomes import Outcome
from ensemblage.core.plan import Plan
from ensemblage.core.scheme import Fold, distinct
from ensemblage.core.table import Schema
from ensemblage.evaluation.held_out import HeldOut, index_digests
from ensemblage.evaluation.result import Evaluation
from ensemblage.superlearner.entries import make_trainers
from ensemblage.superlearner.foreign import AdaptedClassifier, AdaptedRegressor, classifies_rows
from ensemblage.superlearner.level_one import Request, gather
from ensemblage.superlearner.library import DISCRETE, ENSEMBLE, algorithm_name, unused_name
from ensemblage.superlearner.meta import choose_best
from ensemblage.superlearner.stack import SuperLearner, warn_of_failures

_MAX_SHARED_FOLDS = 11  # leaving out one at a time, more than these get ten inner folds each


@dataclass(frozen=True, eq=False)
class _Run:
    """What the fits of an evaluation gave."""

    records: dict[str, np.ndarray]
    model: Any
    fold_models: list[Any]
    weights: pd.DataFrame
    errors: dict[str, str]


def _is_short(inner_cv: Any) -> bool:
    return isinstance(inner_cv, str) and inner_cv == "short"


def _other_folds(outer: list[Fold], i: int) -> list[Fold]:
    """The other outer folds, as folds of the training rows of fold `i`.

    The fit without folds i and j then serves both (outer i, inner j) and (outer j, inner i).
    """
    train, tests = outer[i][0], [test for j, (_, test) in enumerate(outer) if j != i]
    return [(np.setdiff1d(train, test, assume_unique=True), test) for test in tests]


def _inner_folds(
    stack: SuperLearner, data: Data, outer: list[Fold], inner_cv: Any, cv: Any
) -> list[list[Fold]]:
    """The folds inside each outer training set, and last those of the final model."""
    if _is_short(inner_cv):
        return [outer] * (len(outer) + 1)
    if inner_cv is None and len(outer) >= 3 and is_partition(outer, len(data)):
        if len(outer) > _MAX_SHARED_FOLDS and len(outer) >= data.trainable().scheme.n_units():
            return [*(folds_within(None, data, train) for train, _ in outer), outer]
        return [*(_other_folds(outer, i) for i in range(len(outer))), outer]
    scheme = stack.cv if inner_cv is None else inner_cv
    final = outer if scheme is cv else make_folds(scheme, data, quiet=inner_cv is None)
    if is_given(scheme):
        scheme = final
    return [*(folds_within(scheme, data, train) for train, _ in outer), final]


def _fold_records(
    fitted: SuperLearner, request: Request, test: np.ndarray, names: list[str], data: Data
) -> list[np.ndarray]:
    """The predictions of an outer fold by the ensemble, the discrete choice and each entry."""
    entries = gather(request.refit, test, names, fitted.outcome_)
    entries[:, [name in fitted.errors_ for name in names]] = np.nan
    exposure = None if data.exposure is None else data.exposure[test]
    ways = (fitted.combination_, choose_best(fitted.cv_risk_))
    combined = [way.combine(entries[:, way.used], exposure) for way in ways]
    parts = [*combined, *entries.swapaxes(0, 1)]
    return [data.outcome.restated(part, fitted.outcome_) for part in parts]


def _run_stack(
    stack: SuperLearner, data: Data, outer: list[Fold], inner_cv: Any, cv: Any, keep: bool
) -> _Run:
    *inner, final = _inner_folds(stack, data, outer, inner_cv, cv)
    trainers, plan = stack._trainers(data), Plan(data)
    requests = [
        Request.add(plan, train, folds, test, keep)
        for (train, test), folds in zip(outer, inner, strict=True)
    ]
    last = Request.add(plan, np.arange(len(data)), final, test=None, keep=True)
    plan.run(trainers, balance=stack.ifw, n_jobs=stack.n_jobs, verbose=stack.verbose)

    model = stack._with()._assemble(data, last, trainers)
    names, errors = model.learner_names_, dict(model.errors_)
    fold_models, parts = [], []
    for (_, test), request in zip(outer, requests, strict=True):
        if _is_short(inner_cv):
            members = {name: request.refit.outputs[name].model for name in model.members_}
            fitted = model._with(members_=members)
        else:
            fitted = stack._with()._assemble(data, request, trainers)
        parts.append(_fold_records(fitted, request, test, names, data))
        fold_models.append(fitted)
        errors = fitted.errors_ | errors
    warn_of_failures(errors, " in some fits")
    joined = map(np.concatenate, zip(*parts, strict=True))
    records = dict(zip([ENSEMBLE, DISCRETE, *names], joined, strict=True))
    weights = pd.DataFrame([fitted.weights_ for fitted in fold_models], columns=names)
    return _Run(records, model, fold_models, weights.rename_axis("fold"), errors)


def _run_other(model: Any, data: Data, outer: list[Fold], keep: bool, n_jobs: int | None) -> _Run:
    name = unused_name(algorithm_name(model), ["mean"])
    plan = Plan(data)
    fits = [plan.add(train, test, keep=keep) for train, test in outer]
    last = plan.add(np.arange(len(data)), keep=True)
    plan.run(make_trainers({name: model, "mean": "mean"}, data, data.outcome.loss()), n_jobs=n_jobs)
    for fit in [last, *fits]:
        if error := fit.outputs[name].error:
            raise ValueError(f"{name} could not be fitted. {error}")
    parts = [
        gather(fit, test, [name, "mean"], data.outcome)
        for fit, (_, test) in zip(fits, outer, strict=True)
    ]
    records = dict(zip([name, "mean"], np.concatenate(parts).swapaxes(0, 1), strict=True))
    fold_models = [fit.outputs[name].model for fit in fits]
    weights = pd.DataFrame(index=pd.RangeIndex(len(outer), name="fold"))
    return _Run(records, last.outputs[name].model.model, fold_models, weights, {})


def _reader(model: Any, loss: Any, random_state: Any) -> Estimator:
    """An estimator of ours that reads input as `model` should get it."""
    if not hasattr(model, "fit") or isinstance(model, type):
        raise ValueError(f"evaluate needs an estimator instance, not {model!r}.")
    if not isinstance(model, Estimator):
        seed = getattr(model, "random_state", None)
        model = AdaptedClassifier() if classifies_rows(model) else AdaptedRegressor(loss=loss)
        model = model._with(random_state=0 if seed is None else seed)
    return model if random_state is None else model._with(random_state=random_state)


def _subset_weights(source: Any, sample_weight: Any, subset: Any) -> Any:
    if subset is None:
        return sample_weight
    chosen = vector(source, "subset", subset)
    if pd.isna(chosen).any() or not np.isin(chosen, [0, 1]).all() or not chosen.any():
        raise ValueError("subset must be True or False for each row, and True for some.")
    return read_scheme(source, sample_weight, None, None).weights * chosen.astype(float)


def _scoring(data: Data, outer: list[Fold], loss: Any) -> Outcome:
    """The outcome as it scores the rows that are held out, which may be only the later ones."""
    rows = data.trained_among(distinct(np.concatenate([test for _, test in outer])))
    if not len(rows):
        raise ValueError("No row that cv holds out has both an outcome and a weight.")
    outcome = data.outcome.scored_by(loss, data.y, data.weights)
    if (scoring := outcome.in_subgroup(data.y[rows], data.weights[rows])) is None:
        raise ValueError(
            f"The rows that cv holds out are followed only until {data.y[rows, 0].max():g}, "
            "which is before the last period ends. Set horizon to that or less."
        )
    return scoring


def _whole_schema(data: Data) -> Schema:
    """The schema with the levels of the rows that are not trained on, too."""
    schema = data.table.schema
    if data.weights.all():
        return schema
    frame = pd.DataFrame(data.table.source).set_axis(schema.input_names, axis=1)
    every_row = np.ones(len(data), bool)
    columns = (
        describe(c.name, frame[c.name], every_row)[0] if c.has_levels else c for c in schema.columns
    )
    return replace(schema, columns=tuple(columns))


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    cv: Any = None,
    inner_cv: Any = None,
    keep_models: bool = False,
    loss: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    time_order: Any = None,
    *,
    subset: Any = None,
    exposure: Any = None,
    offset: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> Evaluation:
    """Estimate how well a model predicts new rows, by cross-validating all that it learns.

    For a Super Learner this is nested cross-validation: the ensemble, the discrete choice and each
    entry are scored on the same outer folds. Any other model is scored beside the mean. Copies are
    fitted, so `model` stays as it is.

    Parameters
    ----------
    model : estimator
        One of ours, or any scikit-learn estimator or Pipeline.
    X, y, sample_weight, groups, time_order, exposure, offset
        As for `fit`.
    cv : int, "auto", "loo", splitter or list of (train, test) positions, optional
        The outer folds. By default a Super Learner's own, and otherwise ten.
    inner_cv : as `cv`, or "short", optional
        By default the inner folds are the other outer folds, so that ten folds take 56 fits of each
        learner. "short" is short stacking: one set of weights from the outer predictions, with no
        inner folds. It suits cross-fitting, but flatters the ensemble's loss a little.
    keep_models : bool, default False
        Keep each outer fold's model, for `cross_predict` and `permutation_importance`.
    loss : str or function, optional
        The loss to report. By default the model's own, or else the outcome's.
    subset : array of bool, optional
        Train and score on these rows only, the treated say. Every row is still predicted.
    n_jobs, random_state : optional
        By default the model's own.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from ensemblage import SuperLearnerRegressor
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = evaluate(SuperLearnerRegressor(["mean", "glm"], random_state=0), X, y)
    >>> result.summary().index[-1], result.weights.shape
    ('mean', (10, 2))
    """
    reader, source = _reader(model, loss, random_state), as_source(X)
    weights = _subset_weights(source, sample_weight, subset)
    data = reader._read(
        source,
        y,
        sample_weight=weights,
        groups=groups,
        time_order=time_order,
        exposure=exposure,
        offset=offset,
    )
    is_stack = isinstance(reader, SuperLearner)
    if inner_cv is not None and not is_stack:
        raise ValueError("inner_cv is for a Super Learner. Other models do their own tuning.")
    if is_stack:
        cv, loss = (reader.cv if cv is None else cv), (reader.loss if loss is None else loss)
    outer = make_folds(cv, data)
    scoring = _scoring(data, outer, loss)
    chosen = scoring.loss(loss)
    data = with_implied_order(data, outer)
    n_jobs = getattr(reader, "n_jobs", None) if n_jobs is None else n_jobs
    if isinstance(reader, SuperLearner):
        run = _run_stack(reader._with(n_jobs=n_jobs), data, outer, inner_cv, cv, keep_models)
    else:
        run = _run_other(model, data, outer, keep_models, n_jobs)
    schema, index = _whole_schema(data), index_digests(X)
    held_out = HeldOut(
        outer, run.records, scoring, data.y, data.scheme, schema, data.exposure, index
    )
    summary, fold_losses = held_out.tables(chosen)
    return Evaluation(
        name=next(iter(run.records)),
        model=run.model,
        table=summary,
        fold_losses=fold_losses,
        weights=run.weights,
        errors=run.errors,
        loss=chosen.name if loss is None else loss,
        loss_label=chosen.label,
        loss_inferred=loss is None,
        short_stacking=_is_short(inner_cv),
        n_rows=int(np.count_nonzero(data.weights)),
        n_groups=None if groups is None else data.trainable().scheme.n_units(),
        time_ordered=data.scheme.times is not None,
        seed=data.seed,
        held_out=held_out,
        kept_models=run.fold_models if keep_models else None,
    )
