"""The classes that a model file may hold, under the names that the format gives them."""

import dataclasses
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

from sklearn.base import BaseEstimator

from ensemblage.core import outcomes
from ensemblage.core.bins import Bins
from ensemblage.core.densities import Density
from ensemblage.core.design import Design
from ensemblage.core.distributions import Kernel, Normal
from ensemblage.core.periods import FollowUp, Periods, Steps
from ensemblage.core.scheme import FoldScheme
from ensemblage.core.survival import Survival
from ensemblage.core.table import Column, Schema
from ensemblage.evaluation.held_out import HeldOut
from ensemblage.evaluation.result import Evaluation
from ensemblage.kernels.tree_layout import Nodes
from ensemblage.learners.trees import Trees
from ensemblage.rulefit.model import RuleModel
from ensemblage.rulefit.pruning import Ladder
from ensemblage.rulefit.terms import Condition, Line, Rule
from ensemblage.superlearner.density import SuperLearnerDensity
from ensemblage.superlearner.density_learners import DensityLearner
from ensemblage.superlearner.estimators import SuperLearnerClassifier, SuperLearnerRegressor
from ensemblage.superlearner.foreign import AdaptedClassifier, AdaptedRegressor
from ensemblage.superlearner.formula import Formula, Term
from ensemblage.superlearner.formula_terms import FittedFormula, Ingredient
from ensemblage.superlearner.hazards import HazardCombination, HazardMember, PeriodMean
from ensemblage.superlearner.learner import BUILT_IN, Learner
from ensemblage.superlearner.level_one import LevelOne
from ensemblage.superlearner.members import Member
from ensemblage.superlearner.meta import Combination
from ensemblage.superlearner.residuals import DensityMember, Scale, Skew
from ensemblage.superlearner.screening import Screener
from ensemblage.superlearner.survival import SuperLearnerSurvival

# Built-in learners, and the records in their own modules, are found without being listed here.
_DECLARED: tuple[type, ...] = (
    *(SuperLearnerRegressor, SuperLearnerClassifier, Learner, AdaptedRegressor, AdaptedClassifier),
    *(Evaluation, HeldOut, LevelOne, FoldScheme, Member, Combination),
    *(outcomes.Outcome, outcomes.Count, outcomes.Fraction, outcomes.Binary, outcomes.Multiclass),
    *(Schema, Column, Design, Bins, Trees, Nodes),
    *(Ladder, RuleModel, Rule, Condition, Line),
    *(Screener, FittedFormula, Formula, Term, Ingredient),
    *(SuperLearnerDensity, DensityLearner, Density, DensityMember, Scale, Skew, Kernel, Normal),
    *(SuperLearnerSurvival, Survival, Periods, Steps, FollowUp),
    *(HazardMember, HazardCombination, PeriodMean),
)

# A class goes by its bare name, so it may move. Here are those whose name in files is another.
_NAMES_IN_FILES: dict[type, str] = {Term: "FormulaTerm"}


def _is_record(kind: Any) -> bool:
    is_frozen = dataclasses.is_dataclass(kind) and kind.__dataclass_params__.frozen  # type: ignore[union-attr]
    return isinstance(kind, type) and (is_frozen or hasattr(kind, "_fields"))


def is_ours(kind: type) -> bool:
    """Whether this package defines a class."""
    return kind.__module__.partition(".")[0] == "ensemblage"


def format_name(kind: type) -> str:
    """What model files call a class."""
    return _NAMES_IN_FILES.get(kind, kind.__name__)


def allowed_classes() -> dict[str, type]:
    """Every class that loading may construct, by its name in files."""
    learners = [kind for kinds in BUILT_IN.values() for kind in kinds if is_ours(kind)]
    records = [
        kind
        for module in {learner.__module__ for learner in learners}
        for kind in vars(sys.modules[module]).values()
        if _is_record(kind) and kind.__module__ == module
    ]
    return {format_name(kind): kind for kind in (*records, *learners, *_DECLARED)}


@cache
def defaults(kind: type) -> dict[str, Any]:
    """The arguments of a class's constructor, each with its default."""
    return {name: p.default for name, p in inspect.signature(kind).parameters.items()}


def is_fitted_attribute(kind: type, name: str) -> bool:
    """Whether an estimator may hold this besides its parameters. None can hide a method."""
    return name.endswith("_") and not name.startswith("_") and not hasattr(kind, name)


def fitted_state(estimator: BaseEstimator) -> dict[str, Any]:
    """What an estimator has learned."""
    return {k: v for k, v in vars(estimator).items() if is_fitted_attribute(type(estimator), k)}


def state_of(value: Any) -> dict[str, Any]:
    """A record's fields, or an estimator's parameters and fitted attributes. Caches are left."""
    kind: type = type(value)
    state = {name: getattr(value, name) for name in defaults(kind)}
    return state | fitted_state(value) if isinstance(value, BaseEstimator) else state


def parts_within(value: Any, seen: set[int]) -> Iterator[Any]:
    """The records and estimators in a value, but not those within an estimator or a schema."""
    if isinstance(value, str) or id(value) in seen:
        return
    seen.add(id(value))
    if is_ours(type(value)):
        yield value
        if isinstance(value, BaseEstimator | Schema):
            return
        value = state_of(value)
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts_within(item, seen)
