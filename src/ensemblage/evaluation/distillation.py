"""`distill`: a short rule model that imitates a fitted ensemble."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.checks import counted, listed
from ensemblage.core.data import Data
from ensemblage.core.frames import as_source
from ensemblage.core.notebook import as_html
from ensemblage.core.outcomes import Classes, Outcome
from ensemblage.core.runner import run
from ensemblage.core.table import Schema, source_names
from ensemblage.core.text import figure
from ensemblage.evaluation import measures
from ensemblage.evaluation.nested import evaluate
from ensemblage.evaluation.result import Evaluation
from ensemblage.evaluation.scored import Scored
from ensemblage.evaluation.validation import predict_cohort
from ensemblage.plots.predictions import plot_fitted
from ensemblage.plots.style import literal
from ensemblage.rulefit.estimators import RuleFitClassifier, RuleFitRegressor

_RULE_LOSSES = {"continuous": "squared_error", "count": "poisson", "fraction": "log_loss"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Distillation:
    """A rule model that imitates a teacher, and how well it does on rows that neither saw.

    Attributes
    ----------
    model : RuleFitRegressor or RuleFitClassifier
        The rules, fitted to the teacher's predictions on all rows.
    predictions, teacher_predictions : ndarray
        Out of fold and in row order, as `Evaluation.predictions`.
    """

    model: Any
    table: pd.DataFrame
    predictions: np.ndarray
    teacher_predictions: np.ndarray
    loss_label: str
    n_folds: int

    def summary(self) -> pd.DataFrame:
        """Held-out measures by name, with `estimate`, `se` and a 95% interval, `low` to `high`.

        `fidelity` is the R² of the rules for the teacher's predictions; for classes, `agreement`
        is how often both find the same class the most probable. `rules_loss` and `teacher_loss`
        are against the true outcome, and `loss_given_up` is their paired difference.
        """
        return self.table.copy()

    @property
    def fidelity(self) -> float:
        """The share of the variance of the teacher's held-out predictions that rules explain."""
        return float(self.table.loc["fidelity", "estimate"])

    @property
    def loss_given_up(self) -> float:
        """The rules' held-out loss minus the teacher's."""
        return float(self.table.loc["loss_given_up", "estimate"])

    def plot(self, ax: Any = None) -> Any:
        """The teacher's out-of-fold predictions against those of the rules. Returns the Axes."""
        pair, outcome = np.stack([self.predictions, self.teacher_predictions]), self.model.outcome_
        what = "probability of each class" if outcome.shape else "prediction"
        if outcome.kind == "binary":
            position = outcome.position(self.model.positive_class)
            pair = pair if position else 1 - pair
            what = f"probability of {literal(outcome.classes[position])}"
        rules, teacher = pair[:, ~np.isnan(pair[0])]
        ax = plot_fitted(rules, teacher, f"Rules: out-of-fold {what}", ax)
        ax.set_ylabel(f"Teacher: out-of-fold {what}")
        return ax

    def _scores(self) -> list[str]:
        labels = {
            "fidelity": "Fidelity (R² for the teacher's predictions)",
            "agreement": "Agreement on the most probable class",
            "rules_loss": f"The rules' {self.loss_label}",
            "teacher_loss": f"The teacher's {self.loss_label}",
            "loss_given_up": "Loss given up",
        }
        lines = [
            f"  {labels[name]}: {figure(mean)} ({figure(low)} to {figure(high)})"
            for name, mean, _, low, high in self.table.itertuples()
        ]
        heading = f"Held out over {counted(self.n_folds, 'fold')}, with 95% intervals:"
        return [heading, *lines]

    def __repr__(self) -> str:
        return "\n".join([str(self.model), "", *self._scores()])

    def _repr_html_(self) -> str:
        return self.model._html() + as_html(*self._scores())


def _student(outcome: Outcome, X: Any, **options: Any) -> Any:
    """An unfitted rule model that suits the outcome, with its options checked."""
    student: Any
    if isinstance(outcome, Classes):
        student = RuleFitClassifier().set_params(**options)
        outcome.position(student.positive_class)
    elif outcome.kind in _RULE_LOSSES:
        student = RuleFitRegressor(loss=_RULE_LOSSES[outcome.kind]).set_params(**options)
    else:
        raise ValueError(
            f"distill is for numbers and classes: no rule model predicts a {outcome.kind} outcome."
        )
    student._check_parameters()
    columns = Schema.of([], *source_names(as_source(X)))
    for argument in ("keep", "exclude"):
        if options.get(argument) is not None:
            columns.resolve(options[argument], argument)
    return student


def _imitate(student: Any, data: Data, targets: np.ndarray) -> Any:
    """A copy of `student`, fitted to a teacher's predictions of some rows."""
    outcome = data.outcome
    if not isinstance(outcome, Classes):
        return student._with()._fit_data(replace(data, y=targets).trainable())
    # A row counts once for each class, weighted by its probability: that is the log loss against
    # the probabilities themselves. Its copies are one group, so tuning never splits them.
    shares = outcome.probabilities(targets).clip(outcome.floor)
    rows, codes = np.indices(shares.shape).reshape(2, -1)
    copies = data.take(rows)
    groups = rows if copies.scheme.groups is None else copies.scheme.groups
    scheme = replace(copies.scheme, weights=copies.weights * shares.ravel(), groups=groups)
    return student._with()._fit_data(replace(copies, y=codes * 1.0, scheme=scheme).trainable())


def _imitate_fold(
    student: Any, data: Data, teacher: Any, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """What rules that imitate one fold's teacher predict for the rows that both were denied."""
    seen = data.restrict(train)
    rules = _imitate(student, seen, data.outcome.held_out(teacher, seen))
    return data.outcome.held_out(rules, data.take(test))


def _with_fold_models(result: Evaluation, n_jobs: int | None, X: Any, y: Any) -> Evaluation:
    """`result`, evaluated again on the same folds if it did not keep their models."""
    if result.kept_models is not None:
        return result
    held_out, scheme = result.rows(), result.rows().scheme
    return evaluate(
        result.model,
        X,
        y,
        cv=held_out.folds,
        inner_cv="short" if result.short_stacking else None,
        keep_models=True,
        loss=result.loss,
        sample_weight=scheme.weights,
        groups=scheme.groups,
        time_order=scheme.times,
        exposure=held_out.exposure,
        n_jobs=n_jobs,
        random_state=result.seed,
    )


def _measure(result: Evaluation, records: np.ndarray) -> pd.DataFrame:
    """The summary of the rules' held-out `records` beside the teacher's."""
    held_out, loss = result.rows(), result.rows().outcome.loss(result.loss)
    teacher = Scored.of(held_out, result.name)
    rules = Scored.of(replace(held_out, records={"rules": records}), "rules")
    found = {"fidelity": measures.r_squared(rules, teacher.prediction)}
    if isinstance(outcome := held_out.outcome, Classes):
        ours, theirs = (
            outcome.probabilities(m.prediction).argmax(axis=1) for m in (rules, teacher)
        )
        found["agreement"] = measures.share(rules.estimate((ours == theirs) * 1.0))
    own, taught = (loss.values(m.y, m.prediction, m.outcome.floor) for m in (rules, teacher))
    losses = {"rules_loss": own, "teacher_loss": taught, "loss_given_up": own - taught}
    found |= {name: rules.estimate(values) for name, values in losses.items()}
    table = pd.DataFrame(list(found.values()), pd.Index(list(found), name="metric"))
    return table.rename(columns={"mean": "estimate"})


def _check_outcome(result: Evaluation, cohort: Data) -> None:
    """Raise unless the teacher's reading of `y` is that of the evaluation."""
    held_out = result.rows()
    ours, theirs = (list(getattr(own.outcome, "classes", [])) for own in (held_out, cohort))
    if ours != theirs:
        raise ValueError(f"y holds {listed(ours)}, but the teacher's classes are {listed(theirs)}.")
    known = held_out.scheme.weights > 0
    if not np.array_equal(cohort.y[known], held_out.y[known]):
        raise ValueError(
            "y differs from the evaluated outcome. Give the same rows, in their order."
        )


def distill(
    teacher: Any,
    X: Any,
    y: Any,
    max_terms: int | None = 10,
    *,
    cv: Any = None,
    loss: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    time_order: Any = None,
    exposure: Any = None,
    offset: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    **options: Any,
) -> Distillation:
    """Fit a short rule model to a teacher's predictions, and measure what that gives up.

    A teacher fitted on all rows has seen every outcome, so rules that imitate it cannot be scored
    on any of them. Each fold therefore has its own teacher and its own rules, and both are scored
    on the rows that neither saw. That costs an `evaluate`, unless `teacher` is a result with
    `keep_models=True`.

    Parameters
    ----------
    teacher : estimator or Evaluation
        A model fitted to `X` and `y`, or the result of evaluating one on them.
    X, y
        As for `fit`.
    max_terms : int or None, default 10
        The most terms in the rule model.
    cv, loss, sample_weight, groups, time_order, exposure, offset : optional
        As for `evaluate`. A result brings its own.
    n_jobs, random_state : optional
        By default the teacher's own.
    **options
        Further parameters of the rule model, such as `positive_class` or `exclude`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from ensemblage import SuperLearnerRegressor
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> stack = SuperLearnerRegressor(["glm", "cart"], cv=3, random_state=0).fit(X, y)
    >>> short = distill(stack, X, y, max_terms=5)
    >>> len(short.model.rules()) <= 5, short.fidelity > 0.8
    (True, True)
    """
    rows = {"sample_weight": sample_weight, "groups": groups, "time_order": time_order}
    rows |= {"exposure": exposure, "offset": offset}
    given = teacher if isinstance(teacher, Evaluation) else None
    if given is not None:
        for argument, value in (rows | {"cv": cv, "loss": loss}).items():
            if value is not None:
                raise ValueError(f"A result brings its own {argument}. Give it to evaluate.")
        given._read(X)
        teacher = given.model
        rows |= {"sample_weight": given.rows().scheme.weights, "exposure": given.rows().exposure}
    n_jobs = getattr(teacher, "n_jobs", None) if n_jobs is None else n_jobs
    cohort, targets = predict_cohort(teacher, X, y, **rows)
    student = _student(cohort.outcome, X, max_terms=max_terms, n_jobs=n_jobs, **options)
    if given is None:
        settings = {"cv": cv, "loss": loss, "n_jobs": n_jobs, "random_state": random_state}
        given = evaluate(teacher, X, y, keep_models=True, **settings, **rows)
    _check_outcome(given, cohort)
    result = _with_fold_models(given, n_jobs, X, y)

    data, held_out = result._data(X, random_state), result.rows()
    student.set_params(random_state=data.seed)
    pairs = zip(result._kept(), result.folds, strict=True)
    tasks = [(student, data, own, *fold) for own, fold in pairs]
    parts = run(_imitate_fold, tasks, len(tasks), n_jobs=n_jobs, title="Distilling")
    records = np.concatenate(parts)
    return Distillation(
        model=_imitate(student, data, targets),
        table=_measure(result, records),
        predictions=replace(held_out, records={"rules": records}).predictions("rules"),
        teacher_predictions=result.predictions,
        loss_label=result.loss_label,
        n_folds=len(result.folds),
    )
