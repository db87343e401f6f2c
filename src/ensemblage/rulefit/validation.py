"""The held-out rows that tune a rule model, and the score that they are judged by."""

from collections.abc import Mapping
from fractions import Fraction
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.checks import suggestion
from ensemblage.core.data import Data
from ensemblage.core.folds import self_tuning_folds
from ensemblage.core.losses import Loss, placements
from ensemblage.core.outcomes import Binary, Classes
from ensemblage.core.scheme import Fold
from ensemblage.rulefit.generation import effective_size

_PARTS = 20  # a hold-out is made of folds, of which there are at most so many
_ENOUGH_HELD_OUT = 1200  # effective rows
_ENOUGH_GROUPS = 20  # held out: however many their rows, a few groups are little evidence
_FEW = 150  # effective rows, below which the folds are drawn twice


def _hold_out(data: Data, share: float, repeat: int) -> Fold:
    denominator = Fraction(float(share)).limit_denominator(_PARTS).denominator
    folds = self_tuning_folds(data, _PARTS - _PARTS % denominator, repeat)
    trains, tests = zip(*folds[-max(1, round(share * len(folds))) :], strict=True)
    in_all = reduce(lambda a, b: a[np.isin(a, b, kind="table")], trains)
    return in_all, np.sort(np.concatenate(tests))


def tuning_folds(data: Data, cv: Any, n_repeats: Any, holdout_share: float) -> list[Fold]:
    """Folds or hold-outs, more of them the smaller the effective sample."""
    size = effective_size(data.outcome, data.y, data.weights)
    if n_repeats == "auto" and cv == "holdout":
        n_repeats = max(1, round(min(20, 5200 / size - 2)))  # Friedman's count
    elif n_repeats == "auto":
        n_repeats = 2 if cv == "auto" and size < _FEW else 1
    repeats = range(n_repeats if data.scheme.times is None else 1)
    if cv == "holdout":
        return [_hold_out(data, holdout_share, repeat) for repeat in repeats]
    shortfall = max(_ENOUGH_HELD_OUT / size, _ENOUGH_GROUPS / data.scheme.n_units())
    needed = int(np.ceil(5 * shortfall)) if cv == "auto" else cv
    n_folds = 5 if cv == "auto" else cv
    return [fold for r in repeats for fold in self_tuning_folds(data, n_folds, r)[-needed:]]


def class_costs(outcome: Classes, costs: Any) -> np.ndarray:
    """The cost of missing each class, from a mapping by label or a sequence in class order."""
    values = np.ones(len(outcome.classes), object)
    if isinstance(costs, Mapping | pd.Series):
        for label, cost in costs.items():
            values[outcome.position(label, "costs")] = cost
    elif costs is not None:
        values = np.asarray(costs, object)
    if values.shape != outcome.classes.shape or not all(
        isinstance(cost, Real) and 0 < float(cost) < np.inf for cost in values
    ):
        raise ValueError(f"costs must give a positive number for each class, not {costs!r}.")
    return values.astype(float)


def tuning_score(data: Data, rows: np.ndarray, scoring: Any, costs: Any) -> Loss:
    """The loss that `scoring` names, for predictions of `rows` laid one step after another."""
    outcome, weights = data.outcome, data.weights[rows]
    if scoring == "auc" and isinstance(outcome, Binary):

        def by_step(y: np.ndarray, prediction: np.ndarray, _floor: float) -> np.ndarray:
            steps = prediction.reshape(-1, len(rows))
            return np.concatenate([1 - placements(y[: len(rows)], step, weights) for step in steps])

        return Loss("auc", "1 - AUC", by_step)
    if scoring == "misclassification" and isinstance(outcome, Classes):
        prices = class_costs(outcome, costs)

        def costly(y: np.ndarray, prediction: np.ndarray, _floor: float) -> np.ndarray:
            chosen = (outcome.probabilities(prediction) * prices).argmax(axis=1)
            return (y != chosen) * prices[y.astype(int)]

        return Loss(scoring, "misclassification cost", costly)
    known = [loss.name for loss in outcome.losses] + ["auc"] * isinstance(outcome, Binary)
    if isinstance(scoring, str) and scoring not in known:
        raise ValueError(
            f"scoring={scoring!r} does not suit a {outcome.kind} outcome. "
            + suggestion(scoring, known)
        )
    return outcome.loss(scoring)
