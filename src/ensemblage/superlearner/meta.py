"""The meta-learners: from level-one data to a way of combining the entries."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from ensemblage.core import losses
from ensemblage.core.checks import suggestion, warn
from ensemblage.core.data import Data
from ensemblage.core.frames import training_table
from ensemblage.core.losses import Loss
from ensemblage.core.outcomes import Binary, Fraction, Outcome
from ensemblage.core.table import Table
from ensemblage.superlearner import simplex
from ensemblage.superlearner.entries import estimator_for, make_trainers
from ensemblage.superlearner.learner import BUILT_IN, as_learner
from ensemblage.superlearner.level_one import LevelOne
from ensemblage.superlearner.members import Member


def _logits(predictions: np.ndarray) -> np.ndarray:
    return logit(predictions.clip(0.001, 0.999))


def _as_table(predictions: np.ndarray, exposure: np.ndarray | None) -> Table:
    flat = predictions.reshape(len(predictions), -1)
    return training_table(flat if exposure is None else flat / exposure[:, None], np.empty(0, bool))


@dataclass(frozen=True, eq=False)
class Combination:
    """A fitted meta-learner."""

    weights: np.ndarray  # of every entry; NaN where an estimator has none to report
    used: np.ndarray  # positions of the entries that must predict
    on_logits: bool = False
    member: Member | None = None  # the fitted estimator, if the meta-learner is one

    def combine(self, predictions: np.ndarray, exposure: np.ndarray | None = None) -> np.ndarray:
        """The ensemble's prediction from those of the `used` entries."""
        if self.member is not None:
            combined = self.member._predict(_as_table(predictions, exposure))
            return combined if exposure is None else combined * exposure
        if self.on_logits:
            return expit(simplex.mix(_logits(predictions), self.weights[self.used]))
        return simplex.mix(predictions, self.weights[self.used])


@dataclass(frozen=True, eq=False)
class _Problem:
    predictions: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    loss: Loss
    floor: float


def _convex(problem: _Problem) -> np.ndarray:
    return simplex.convex(
        problem.predictions, problem.y, problem.weights, problem.loss, problem.floor
    )


def _nnls(problem: _Problem) -> np.ndarray:
    target = losses.like(problem.y, problem.predictions[:, 0])
    weights = np.broadcast_to(problem.weights, target.T.shape).T
    return simplex.nonnegative_least_squares(problem.predictions, target, weights)


def _nnloglik(problem: _Problem) -> np.ndarray:
    return simplex.nonnegative_logistic(_logits(problem.predictions), problem.y, problem.weights)


def _auc(problem: _Problem) -> np.ndarray:
    start = _convex(replace(problem, loss=losses.LOG_LOSS))
    return simplex.highest_auc(problem.predictions, problem.y, problem.weights, start)


# Each gives non-negative weights, which are then scaled to sum 1, for the outcomes that it suits.
METHODS: dict[str, tuple[Callable[[_Problem], np.ndarray], type[Outcome]]] = {
    "convex": (_convex, Outcome),
    "nnls": (_nnls, Outcome),
    "nnloglik": (_nnloglik, Fraction),
    "auc": (_auc, Binary),
}


def check_meta_learner(meta_learner: Any, outcome: Outcome) -> None:
    """Raise unless this meta-learner suits the outcome."""
    if not isinstance(meta_learner, str) or meta_learner in BUILT_IN:
        estimator_for("meta_learner", as_learner(meta_learner), outcome)
    elif meta_learner not in METHODS:
        raise ValueError(
            f"meta_learner={meta_learner!r} is not known. " + suggestion(meta_learner, METHODS)
        )
    elif not isinstance(outcome, METHODS[meta_learner][1]):
        raise ValueError(
            f"meta_learner={meta_learner!r} is for a binary outcome, but this one is "
            f'{outcome.kind}. Use "convex".'
        )


def _weighted(weights: np.ndarray, alive: np.ndarray, n_entries: int) -> Combination:
    spread = np.zeros(n_entries)
    spread[alive] = weights
    return Combination(spread, np.flatnonzero(spread))


def choose_best(risks: np.ndarray) -> Combination:
    """All weight on the entry of lowest risk, the first on ties. A failed entry's risk is NaN."""
    return _weighted(np.ones(1), np.array([np.nanargmin(risks)]), len(risks))


def _fit_estimator(
    meta_learner: Any, level_one: LevelOne, alive: np.ndarray, loss: Loss, seed: int
) -> Combination:
    rows, predictions = level_one.scored(alive)
    scheme = level_one.scheme.take(rows)
    if scheme.groups is None and np.bincount(rows).max() > 1:
        scheme = replace(scheme, groups=rows)  # a row's repeats stay together in its own tuning
    exposure = None if level_one.exposure is None else level_one.exposure[rows]
    table = _as_table(predictions, exposure)
    data = Data(table, level_one.outcome, level_one.y[rows], scheme, seed, exposure)
    (member,) = make_trainers({"meta_learner": meta_learner}, data, loss, expand=False)[0].train(
        data
    )
    coefficients = np.ravel(getattr(member.estimator, "coef_", []))
    weights = coefficients if len(coefficients) == len(alive) else np.full(len(alive), np.nan)
    return replace(
        _weighted(weights, alive, level_one.predictions.shape[1]), used=alive, member=member
    )


def fit_meta_learner(
    meta_learner: Any, level_one: LevelOne, alive: np.ndarray, loss: Loss, seed: int
) -> Combination:
    """Combine the entries at positions `alive`."""
    if not isinstance(meta_learner, str) or meta_learner not in METHODS:
        return _fit_estimator(meta_learner, level_one, alive, loss, seed)
    rows, predictions = level_one.scored(alive)
    y, case_weights = level_one.y[rows], level_one.scheme.weights[rows]
    problem = _Problem(predictions, y, case_weights, loss, level_one.outcome.floor)
    weights = METHODS[meta_learner][0](problem)
    if not weights.any():
        warn(f'meta_learner="{meta_learner}" gave every entry weight zero, so "convex" is used.')
        meta_learner, weights = "convex", _convex(problem)
    combination = _weighted(weights / weights.sum(), alive, level_one.predictions.shape[1])
    return replace(combination, on_logits=meta_learner == "nnloglik")
