"""Checks that loaded parts fit together. Kernels check no bounds, so this comes before any runs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core import limits
from ensemblage.core.bins import Bins
from ensemblage.core.design import Design
from ensemblage.core.estimator import Estimator
from ensemblage.core.outcomes import Binary, Classes, Outcome
from ensemblage.core.table import Column, Schema, Table
from ensemblage.evaluation.held_out import HeldOut
from ensemblage.evaluation.result import Evaluation
from ensemblage.files.model.archive import require
from ensemblage.files.model.classes import fitted_state, is_ours, parts_within
from ensemblage.kernels.tree_layout import COLUMN, CUT, LEFT, MISSING_LEFT, Nodes
from ensemblage.learners.trees import Trees
from ensemblage.rulefit.model import RuleModel
from ensemblage.rulefit.pruning import Ladder
from ensemblage.rulefit.terms import Condition, Rule
from ensemblage.superlearner import hazards
from ensemblage.superlearner.hazards import HazardCombination, HazardMember
from ensemblage.superlearner.level_one import LevelOne
from ensemblage.superlearner.members import Member
from ensemblage.superlearner.residuals import DensityMember
from ensemblage.superlearner.stack import SuperLearner


def _laid_out(name: str, array: np.ndarray, dtype: Any, *shape: int | None) -> None:
    """Raise unless an array has this type and shape, where None is any length."""
    fits = array.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    )
    require(fits and array.dtype == dtype, f"{name} have the wrong type or shape")


def _for_kernel(name: str, array: np.ndarray, dtype: Any, *shape: int | None) -> None:
    """As `_laid_out`, and in the one layout that the kernels are compiled for."""
    _laid_out(name, array, dtype, *shape)
    require(array.flags.carray, f"{name} have the wrong layout")


def _within(name: str, positions: Any, stop: int, start: int = 0) -> None:
    positions = np.asarray(positions)
    is_inside = not positions.size or (
        positions.dtype.kind in "iu" and start <= positions.min() and positions.max() < stop
    )
    require(is_inside, f"{name} are out of range")


def _check_schema(schema: Schema) -> None:
    names, given = schema.names, set(schema.input_names)
    require(len(given) == len(schema.input_names) <= limits.MAX_COLUMNS, "input names repeat")
    require(len(set(names)) == len(names) and given >= set(names), "columns are misnamed")
    require(sorted(schema.order) == list(range(len(names))), "the columns' order is broken")


def _check_classes(outcome: Classes) -> None:
    count = len(outcome.classes)
    is_right = count == 2 if isinstance(outcome, Binary) else 0 < count <= limits.MAX_CLASSES
    require(is_right and outcome.classes.ndim == 1, "the number of classes is wrong")


def _check_bins(bins: Bins) -> None:
    _for_kernel("bin sources", bins.sources, np.int64, None)
    n_columns = len(bins.sources)
    _within("bin sources", bins.sources, limits.MAX_COLUMNS)
    _for_kernel("bin edges", bins.edges, np.float64, n_columns, 256)
    _for_kernel("missing bins", bins.missing_bins, np.uint8, n_columns)
    _for_kernel("nominal flags", bins.nominal, np.bool_, n_columns)
    _within("binned categories", list(bins.level_bins), n_columns)
    for lookup in bins.level_bins.values():
        _laid_out("level bins", lookup, np.uint8, None)


def _check_nodes(nodes: Nodes) -> None:
    """A leaf's column and cut are read too, since routing does not branch."""
    links, values, level_sets, starts = nodes
    _for_kernel("tree links", links, np.int32, None, 4)
    _for_kernel("node values", values, np.float64, len(links), None)
    _for_kernel("level sets", level_sets, np.uint64, None, 4)
    _for_kernel("tree starts", starts, np.int64, None)
    _within("tree starts", starts, len(links) + 1)
    sizes = np.diff(starts)
    is_tiled = len(starts) and starts[0] == 0 and starts[-1] == len(links) and (sizes > 0).all()
    require(is_tiled, "the trees do not follow one another")
    require(np.isfinite(values).all(), "node values are not finite")
    _within("cuts", links[:, CUT], 2 * MISSING_LEFT, -len(level_sets))
    for start, size in zip(starts.tolist(), sizes.tolist(), strict=False):
        left = links[start : start + size, LEFT]
        is_forward = (left == 0) | ((left > np.arange(size)) & (left < size - 1))
        require(is_forward.all(), "a node's children do not follow it in its tree")


def _check_trees(trees: Trees) -> None:
    _within("split columns", trees.nodes.links[:, COLUMN], max(1, len(trees.bins.sources)))
    _laid_out("baselines", trees.baseline, np.float64, trees.nodes.values.shape[1], 1)


def _check_rule_model(model: RuleModel) -> None:
    n_terms, columns = len(model.terms), {c.name: c for c in model.schema.columns}
    is_rule = [isinstance(term, Rule) for term in model.terms]
    require(is_rule == sorted(is_rule, reverse=True), "the rules do not come first")
    _laid_out("coefficients", model.solution, np.float64, None, n_terms + 1)
    _laid_out("penalty factors", model.factors, np.float64, 2, n_terms)
    for statistics in (model.means, model.spreads, model.supports):
        _laid_out("term statistics", statistics, np.float64, n_terms)
    require(np.isfinite(model.solution).all(), "coefficients are not finite")
    require((model.factors >= 0).all(), "penalty factors are negative")
    for term in model.terms:
        require(0 < len(term.factors) <= len(columns), "a rule has too few or too many conditions")
        for factor in term.factors:
            require(factor.column in columns, "a term uses an unknown column")
            if isinstance(factor, Condition) and factor.levels is not None:
                require(columns[factor.column].has_levels, "a rule asks for levels of a number")
                _within("a rule's levels", factor.levels, len(columns[factor.column].levels))


def _check_ladder(ladder: Ladder) -> None:
    _laid_out(
        "pruned coefficients", ladder.solutions, np.float64, None, *ladder.whole.solution.shape
    )
    is_proper = len(ladder.solutions) and np.isfinite(ladder.solutions).all()
    require(is_proper and ladder.penalty >= 0 and ladder.delta > 0, "the pruning path is broken")


def _check_rows(records: LevelOne | HeldOut) -> None:
    n_rows, scheme = len(records.y), records.scheme
    _within("held-out rows", records.rows, n_rows)
    _laid_out("weights", scheme.weights, np.float64, n_rows)
    for codes in (scheme.groups, scheme.times):
        if codes is not None:
            require(codes.shape == (n_rows,), "groups or times have the wrong shape")
            _within("groups or times", codes, 2**31)  # a nested model's are its caller's


def _check_reads(part: Any, schema: Schema) -> None:
    """Raise unless a part of an estimator can read the tables that the estimator is given."""
    columns = schema.columns
    if isinstance(part, Bins | Design):
        _within("encoded columns", part.sources, len(columns))
    if isinstance(part, Bins):  # ensembles of trees share their codes, so all are as wide
        require(len(part.sources) == len(columns), "the bins are of another table")
        for j, lookup in part.level_bins.items():
            _laid_out("level bins", lookup, np.uint8, len(columns[part.sources[j]].levels) + 1)
    if isinstance(part, RuleModel):
        is_known = schema.select(part.schema.names).columns == part.schema.columns
        require(is_known, "the rules' columns are not the model's")


def _check_estimator(estimator: Estimator) -> None:
    fitted = fitted_state(estimator)
    if not fitted:
        return
    schema, outcome = estimator.schema_, estimator.outcome_
    require(isinstance(schema, Schema) and isinstance(outcome, Outcome), "a model lacks its schema")
    if isinstance(outcome, Classes):
        require(np.array_equal(estimator.classes_, outcome.classes), "the classes disagree")
    for part in parts_within(fitted, set()):
        _check_reads(part, schema)


def _missing_row(schema: Schema) -> Table:
    source = pd.DataFrame(np.nan, range(1), list(schema.input_names))
    return Table(schema, np.full((len(schema.columns), 1), np.nan), source)


def _check_member(member: Any, schema: Schema) -> None:
    """A member's model must get the columns, with the levels, that it was fitted on."""
    if isinstance(member, DensityMember):
        for inner in (member.mean, *(part.member for part in (member.scale, member.skew) if part)):
            _check_member(inner, schema)
    elif isinstance(member, HazardMember):
        first = np.zeros(1, np.intp)
        expanded = hazards.with_period(_missing_row(schema), first, first, *member.outcome.shape)
        _check_member(member.classifier, expanded.schema)
    else:
        is_member = isinstance(member, Member) and isinstance(member.model, Estimator)
        require(is_member, "an entry is not a fitted model")
        seen = schema if member.columns is None else schema.select(member.columns)
        # A formula's terms are known only by running it, and its file is trusted.
        is_right = member.formula is not None or member.model.schema_.columns == seen.columns
        require(is_right, "an entry's columns are not the model's")


def _check_stack(stack: SuperLearner) -> None:
    if not hasattr(stack, "schema_"):
        return
    names, combination = stack.learner_names_, stack.combination_
    require(set(names) == stack.members_.keys() | stack.errors_.keys(), "entries are misnamed")
    for numbers in (stack.weights_, stack.cv_risk_, stack.cv_risk_se_, combination.weights):
        _laid_out("weights or risks", numbers, np.float64, len(names))
    _within("the entries in use", combination.used, len(names))
    for member in stack.members_.values():
        _check_member(member, stack.schema_)
    if combination.member is not None:
        each = () if isinstance(combination, HazardCombination) else stack.outcome_.shape
        width = len(combination.used) * int(np.prod(each))
        inputs = [f"x{j}" for j in range(width)]
        numbered = Schema.of([Column(name, "number") for name in inputs], inputs, named=False)
        _check_member(combination.member, numbered)


def _check_result(result: Evaluation) -> None:
    require(isinstance(result.model, Estimator), "the evaluated model is missing")
    schema = result.model.schema_
    for model in result.kept_models or []:
        _check_member(model if isinstance(model, Member) else Member(model, Outcome()), schema)


_CHECKS: tuple[tuple[Any, Callable[[Any], None]], ...] = (
    (Schema, _check_schema),
    (Classes, _check_classes),
    (Bins, _check_bins),
    (Nodes, _check_nodes),
    (Trees, _check_trees),
    (RuleModel, _check_rule_model),
    (Ladder, _check_ladder),
    (LevelOne | HeldOut, _check_rows),
    (Estimator, _check_estimator),
    (SuperLearner, _check_stack),
    (Evaluation, _check_result),
)


def check_part(part: Any) -> None:
    """Raise unless an object is sound, given that those which it holds are."""
    if is_ours(type(part)):
        for kind, check in _CHECKS:
            if isinstance(part, kind):
                check(part)


def try_out(parts: list[Any], model: Any) -> None:
    """Raise unless a model, and each checked estimator among its parts, predicts a row of NaN."""
    with np.errstate(all="ignore"):
        for part in parts:
            # PeriodMean never meets a missing value. It is tried out within its ensemble.
            is_tried = isinstance(part, Estimator) and not isinstance(part, hazards.PeriodMean)
            if is_tried and hasattr(part, "schema_"):
                shape = part._predict(_missing_row(part.schema_)).shape
                require(shape == (1, *part.outcome_.shape), "a model predicts the wrong shape")
        model.predict(_missing_row(model.schema_).source)
