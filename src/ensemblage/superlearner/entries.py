"""Turns the library's learners into trainers, each of which yields one entry or several."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from ensemblage.core.checks import listed, suggestion, warn
from ensemblage.core.data import Data
from ensemblage.core.estimator import Estimator
from ensemblage.core.folds import own_folds
from ensemblage.core.losses import Loss
from ensemblage.core.outcomes import Classes, Outcome
from ensemblage.core.seeds import derive
from ensemblage.learners import MeanClassifier
from ensemblage.superlearner.foreign import (
    Adapted,
    AdaptedClassifier,
    AdaptedRegressor,
    classifies_rows,
    weight_argument,
)
from ensemblage.superlearner.learner import Learner, as_learner, built_in
from ensemblage.superlearner.library import RESERVED, unused_name
from ensemblage.superlearner.members import Member, with_present_classes

_TUNING_FOLDS = 5


@dataclass(frozen=True, eq=False)
class SharedFit:
    """Entries that one fit yields: `prototype` at each of `settings`."""

    names: list[str]
    learner_name: str  # before expansion; it seeds the fit
    prototype: Estimator
    settings: list[dict[str, Any]]
    columns: list[str] | None

    def train(self, data: Data) -> list[Member]:
        narrow, present = with_present_classes(data)
        if self.columns is not None:
            narrow = narrow.with_table(narrow.table.select(self.columns))
        model = self.prototype._with()
        if getattr(model, "random_state", 0) is None:
            model = model._with(random_state=derive(data.seed, self.learner_name))
        if present is not None and len(present) == 1:
            models = [MeanClassifier()._fit_data(narrow)] * len(self.names)
        elif self.settings == [{}]:
            models = [model._fit_data(narrow)]
        else:
            models = model._fit_many(narrow, self.settings)
        return [Member(fitted, data.outcome, self.columns, present) for fitted in models]


@dataclass(frozen=True, eq=False)
class TunedFit:
    """One entry: whichever of `candidates` is best on the training set's own folds."""

    names: list[str]
    candidates: list[SharedFit]
    loss: Loss

    def train(self, data: Data) -> list[Member]:
        folds = [(data.restrict(a), b, data.take(b)) for a, b in own_folds(data, _TUNING_FOLDS)]
        risks: dict[tuple[SharedFit, int], float] = {}
        errors = []
        for candidate in self.candidates:
            try:
                totals = np.zeros(len(candidate.names))
                for train, rows, test in folds:
                    for j, member in enumerate(candidate.train(train)):
                        prediction = data.outcome.held_out(member, test)
                        totals[j] += test.weights @ data.row_losses(self.loss, rows, prediction)
                risks |= {
                    (candidate, j): risk for j, risk in enumerate(totals) if np.isfinite(risk)
                }
            except Exception as error:  # a failing combination costs only itself
                errors.append(error)
        if not risks:
            raise errors[0] if errors else ValueError("it predicted NaN or infinity")
        best, j = min(risks, key=risks.__getitem__)
        return replace(best, names=self.names, settings=[best.settings[j]]).train(data)


def estimator_for(name: str, learner: Learner, outcome: Outcome) -> Any:
    """The unfitted estimator that a Learner means for this outcome, with its `params` set."""
    given, has_classes = learner.learner, isinstance(outcome, Classes)
    if isinstance(given, str):
        kind = built_in(given)[has_classes]
        given = kind() if has_classes else kind(loss=outcome.loss().name)
    if isinstance(given, type) or not (hasattr(given, "fit") and hasattr(given, "get_params")):
        raise ValueError(
            f"Learner {name!r} must be a built-in name or an estimator instance, not {given!r}."
        )
    classifies = classifies_rows(given)
    if classifies and not has_classes:
        raise ValueError(
            f"Learner {name!r} is a classifier, but y is {outcome.kind}. Use its regressor."
        )
    if not classifies and outcome.shape:
        raise ValueError(
            f"Learner {name!r} is a regressor, but y has several classes. Use its classifier."
        )
    estimator = _changed(name, given, learner.params or {})
    if classifies and not hasattr(estimator, "predict_proba"):
        raise ValueError(
            f"Learner {name!r} gives no probabilities. Wrap it in CalibratedClassifierCV."
        )
    return estimator


def _changed(name: str, estimator: Any, setting: dict[str, Any]) -> Any:
    """A fresh copy with some parameters set."""
    if isinstance(estimator, Estimator):
        known = estimator.get_params() if setting else {}
        for key in setting.keys() - known.keys():
            raise ValueError(
                f"Learner {name!r} has no parameter {key!r}. " + suggestion(key, known)
            )
    changed = clone(estimator)
    changed.set_params(**{key: clone(value, safe=False) for key, value in setting.items()})
    if isinstance(changed, Estimator):
        changed._check_parameters()
    return changed


def as_ours(estimator: Any, outcome: Outcome, encode: bool = True) -> Estimator:
    """One of our estimators as it is, and another package's in its adapter."""
    if isinstance(estimator, Estimator):
        return estimator
    if isinstance(outcome, Classes):
        return AdaptedClassifier(estimator=estimator, encode=encode)
    return AdaptedRegressor(estimator=estimator, encode=encode, loss=outcome.loss().name)


def _shared_fits(name: str, learner: Learner, data: Data, taken: set[str]) -> list[SharedFit]:
    """A learner's search space, gathered into as few fits as the learner allows."""
    estimator = estimator_for(name, learner, data.outcome)
    schema = data.table.schema
    columns = (
        None if learner.columns is None else schema.resolve(learner.columns, f"Learner {name!r}")
    )
    nested: frozenset[str] = getattr(estimator, "_nested_parameters", frozenset())
    groups: dict[Any, list[tuple[str, dict[str, Any]]]] = defaultdict(list)
    names: set[str] = set()
    for number, setting in enumerate(ParameterGrid(learner.grid or {})):
        shown = ", ".join(f"{key}={' '.join(str(value).split())}" for key, value in setting.items())
        entry = unused_name(f"{name}({shown})", names | taken) if setting else name
        names.add(entry)
        _changed(name, estimator, setting)  # a wrong value is an error now, not after long work
        fixed = repr([(key, value) for key, value in setting.items() if key not in nested])
        groups[fixed if nested else number].append((entry, setting))
    fits = []
    for entries in groups.values():
        fixed_setting = {key: value for key, value in entries[0][1].items() if key not in nested}
        prototype = as_ours(_changed(name, estimator, fixed_setting), data.outcome, learner.encode)
        settings = [
            {key: setting[key] for key in setting.keys() & nested} for _, setting in entries
        ]
        fits.append(SharedFit([entry for entry, _ in entries], name, prototype, settings, columns))
    return fits


def make_trainers(
    members: dict[str, Any], data: Data, loss: Loss, *, expand: bool = True, weighted: bool = False
) -> list[SharedFit | TunedFit]:
    """The trainers of a library, in its order. `weighted` says that class weights will be added."""
    trainers: list[SharedFit | TunedFit] = []
    taken, unweighted = {*RESERVED, *members}, []
    for name, specification in members.items():
        fits = _shared_fits(name, as_learner(specification), data, taken)
        taken.update(entry for fit in fits for entry in fit.names)
        is_tuned = not expand and (len(fits) > 1 or len(fits[0].names) > 1)
        trainers += [TunedFit([name], fits, loss)] if is_tuned else fits
        prototype = fits[0].prototype
        if isinstance(prototype, Adapted) and not weight_argument(prototype.estimator):
            unweighted.append(name)
    if unweighted and (weighted or np.ptp(data.trainable().as_rates().weights)):
        warn(
            f"{listed(unweighted)} cannot take sample_weight: fitted without weights, "
            "but still judged by the weighted loss."
        )
    return trainers
