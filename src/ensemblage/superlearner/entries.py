"""Turns the library's learners into trainers, each of which yields one entry or several."""

import copy
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone

from ensemblage.core.checks import listed, suggestion, warn
from ensemblage.core.data import Data
from ensemblage.core.estimator import Estimator
from ensemblage.core.folds import self_tuning_folds
from ensemblage.core.losses import Loss
from ensemblage.core.outcomes import Classes, Outcome
from ensemblage.core.seeds import derive
from ensemblage.superlearner.foreign import (
    Adapted,
    adapt,
    classifies_rows,
    fresh,
    weight_argument,
)
from ensemblage.superlearner.learner import (
    Learner,
    as_learner,
    built_in_for,
    identity,
    parameters_of,
)
from ensemblage.superlearner.library import RESERVED, unused_name
from ensemblage.superlearner.members import Member, with_present_classes
from ensemblage.superlearner.screening import Screener
from ensemblage.superlearner.views import View

_TUNING_FOLDS = 5
_VIEW_OPTIONS = ("columns", "formula", "screen", "keep")


@dataclass(frozen=True, eq=False)
class SharedFit:
    """Entries that one fit yields: `prototype` at each of `settings`."""

    names: list[str]
    learner_name: str  # before expansion; it seeds the fit
    prototype: Estimator
    settings: list[dict[str, Any]]
    view: View
    siblings: list[str]  # all of the learner's entries, in the order of its grid

    def train(self, data: Data) -> list[Member]:
        narrow, present = with_present_classes(data)
        if present is not None and len(present) == 1:
            return self._means(narrow, data, present)
        seen = self.view.fit(narrow)
        if not seen.table.schema.columns and seen.columns is not None:
            return self._means(narrow, data, present)
        narrow, model = narrow.with_table(seen.table), self.prototype._with()
        if hasattr(model, "keep") and self.view.keep:
            model = model._with(keep=seen.keep)
        if getattr(model, "random_state", 0) is None:
            model = model._with(random_state=derive(data.seed, self.learner_name))
        if self.settings == [{}]:
            models = [model._fit_data(narrow)]
        else:
            models = model._fit_many(narrow, self.settings)
        return [Member(m, data.outcome, seen.columns, present, seen.formula) for m in models]

    def _means(self, narrow: Data, data: Data, present: np.ndarray | None) -> list[Member]:
        """With a single class, or without a column, every learner is the mean."""
        model = built_in_for("mean", narrow.outcome)._fit_data(narrow)
        return [Member(model, data.outcome, None, present)] * len(self.names)


@dataclass(frozen=True, eq=False)
class TunedFit:
    """One entry: whichever of `candidates` is best on the training set's own folds."""

    names: list[str]
    candidates: list[SharedFit]
    loss: Loss

    def train(self, data: Data) -> list[Member]:
        folds = [
            (data.restrict(a), b, data.take(b)) for a, b in self_tuning_folds(data, _TUNING_FOLDS)
        ]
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
        given = built_in_for(given, outcome)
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
    changed = fresh(estimator)
    changed.set_params(**{key: clone(value, safe=False) for key, value in setting.items()})
    if isinstance(changed, Estimator):
        changed._check_parameters()
    return changed


def as_ours(estimator: Any, outcome: Outcome, encode: bool = True) -> Estimator:
    """One of our estimators as it is, and another package's in its adapter."""
    return estimator if isinstance(estimator, Estimator) else adapt(estimator, outcome, encode)


def _combinations(name: str, grid: Any) -> list[dict[str, Any]]:
    try:
        return list(sklearn.model_selection.ParameterGrid(grid or {}))
    except (TypeError, ValueError) as error:
        raise ValueError(f"The grid of learner {name!r} must hold lists. {error}") from None


def _shared_fits(name: str, learner: Learner, data: Data, taken: set[str]) -> list[SharedFit]:
    """A learner's search space, gathered into as few fits as the learner allows."""
    estimator = estimator_for(name, learner, data.outcome)
    nested: frozenset[str] = getattr(estimator, "_nested_parameters", frozenset())
    groups: dict[Any, list[tuple[str, dict[str, Any]]]] = defaultdict(list)
    names: list[str] = []
    for number, setting in enumerate(_combinations(name, learner.grid)):
        shown = ", ".join(f"{key}={' '.join(str(value).split())}" for key, value in setting.items())
        names.append(unused_name(f"{name}({shown})", {*names, *taken}) if setting else name)
        fixed = identity([(key, value) for key, value in setting.items() if key not in nested])
        groups[fixed if nested else number].append((names[-1], setting))
    fits, views, own = [], {}, parameters_of(estimator)
    for entries in groups.values():
        fixed = {key: value for key, value in entries[0][1].items() if key not in nested}
        options = {
            key: fixed.pop(key)
            for key in fixed.keys() - own.keys()
            if key.partition("__")[0] in _VIEW_OPTIONS
        }
        prototype = as_ours(_changed(name, estimator, fixed), data.outcome, learner.encode)
        settings = [{key: given[key] for key in given.keys() & nested} for _, given in entries]
        for setting in filter(None, settings):
            _changed(name, prototype, setting)  # a wrong value is an error now, not after long work
        own_keep = getattr(prototype, "keep", None)
        if (key := identity([sorted(options.items()), own_keep])) not in views:
            varied = copy.copy(learner).set_params(**options)._under(None, learner.keep)
            views[key] = View.of(name, varied, own_keep, data)
        fits.append(
            SharedFit([entry for entry, _ in entries], name, prototype, settings, views[key], names)
        )
    return fits


def entry_names(trainers: Iterable[Any]) -> list[str]:
    """The entries in library order, and in grid order however a grid is gathered into fits."""
    names = (name for trainer in trainers for name in getattr(trainer, "siblings", trainer.names))
    return list(dict.fromkeys(names))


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
        prototype, screener = fits[0].prototype, fits[0].view.screener
        if isinstance(prototype, Adapted) and not weight_argument(prototype.estimator):
            unweighted.append(name)
        elif not isinstance(screener, Screener | None) and not weight_argument(screener):
            unweighted.append(f"the screener of {name}")
    if unweighted and (weighted or np.ptp(data.trainable().as_rates().weights)):
        warn(
            f"{listed(unweighted)} cannot take sample_weight: fitted without weights, "
            "but still judged by the weighted loss."
        )
    return trainers
