"""A rule model as one SQL expression."""

import re
from collections import Counter
from numbers import Real
from typing import Any

import numpy as np

from ensemblage.core.checks import check_choice, listed
from ensemblage.core.outcomes import Classes, Count, Fraction
from ensemblage.core.table import Column
from ensemblage.rulefit.display import by_importance
from ensemblage.rulefit.model import RuleModel
from ensemblage.rulefit.reading.dialects import DIALECTS, Dialect
from ensemblage.rulefit.reading.view import View
from ensemblage.rulefit.terms import Condition, Line

_TERMS_IN_A_SUM = 50  # a longer chain of additions nears the databases' limits on depth
_TRUTHS = {"True": ["true", "1"], "False": ["false", "0"]}


def _spellings(level: str, column: Column) -> list[str]:
    """A level as a database may write it: the level 1 may be stored as the number 1.0."""
    others = _TRUTHS[level] if set(column.levels) <= _TRUTHS.keys() else []
    if re.fullmatch(r"0|-?[1-9][0-9]*", level) and f"{level}.0" not in column.levels:
        others = [f"{level}.0"]
    return [level, *others]


class Writer:
    """Writes one model's sums in one dialect."""

    def __init__(self, model: RuleModel, dialect: Dialect) -> None:
        self._model, self._sql = model, dialect
        self._columns = {column.name: column for column in model.schema.columns}

    def _tests(self, condition: Condition, column: Column, value: str) -> list[str]:
        """What a known value must meet, or for levels, what any but NULL must."""
        if not column.has_levels:
            bounds = [(">", condition.low), ("<=", condition.high)]
            tests = [f"{value} {op} {self._sql.cut(x)}" for op, x in bounds if np.isfinite(x)]
            return ["1 = 0"] if condition.only_missing else tests or [f"{value} IS NOT NULL"]
        # An unseen level goes with the missing values, so the list is of the other side.
        met = condition(np.arange(len(column.levels), dtype=float))
        named = [column.levels[j] for j in np.flatnonzero(met != condition.missing)]
        texts = ", ".join(self._sql.text(t) for level in named for t in _spellings(level, column))
        if not named:
            return [f"1 = {condition.missing:d}"]
        return [f"{value} {'NOT IN' if condition.missing else 'IN'} ({texts})"]

    def _condition(self, condition: Condition) -> str:
        column = self._columns[condition.column]
        value = self._sql.value(column)
        tests = " AND ".join(self._tests(condition, column, value))
        return f"({value} IS NULL OR {tests})" if condition.missing else tests

    def _held(self, value: str, low: float, high: float) -> str:
        sql = self._sql
        return f"{sql.least}({sql.greatest}({value}, {sql.number(low)}), {sql.number(high)})"

    def _term(self, j: int, coefficient: float) -> str:
        term, number = self._model.terms[j], self._sql.number
        if not isinstance(term, Line):
            conditions = " AND ".join(map(self._condition, term.conditions))
            return f"CASE WHEN {conditions} THEN {number(coefficient)} ELSE 0 END"
        filled = f"COALESCE({self._sql.value(self._columns[term.column])}, {number(term.fill)})"
        held = self._held(filled, term.low, term.high)
        shifted = f"({held} - {number(term.origin)})" if term.origin else held
        return f"{number(coefficient * term.direction)} * {shifted}"

    def score(self, solution: np.ndarray) -> str:
        """The intercept, which is last in `solution`, plus each coefficient times its term."""
        parts = [f"CAST({self._sql.number(solution[-1])} AS DOUBLE PRECISION)"]
        parts += [self._term(j, solution[j]) for j in by_importance(self._model) if solution[j]]
        parts += [guard for own in self._columns.values() for guard in self._sql.guards(own)]
        while True:
            starts = range(0, len(parts), _TERMS_IN_A_SUM)
            parts = ["(" + "\n  + ".join(parts[j : j + _TERMS_IN_A_SUM]) + ")" for j in starts]
            if len(parts) == 1:
                return parts[0]

    def exponential(self, solution: np.ndarray) -> str:
        """PostgreSQL raises where exp() would overflow or underflow, so it is kept from both."""
        return f"EXP({self._held(self.score(solution), -300, 300)})"

    def probability(self, solutions: np.ndarray, chosen: int) -> str:
        """One class's softmax, for a solution for each class."""
        gaps = np.delete(solutions - solutions[chosen], chosen, axis=0)
        return f"(1 / (1 + {' + '.join(map(self.exponential, gaps))}))"

    def _label(self, label: Any) -> str:
        if isinstance(label, bool):
            return f"(1 = {label:d})"
        return repr(label) if isinstance(label, Real) else self._sql.text(str(label))

    def best_class(self, solutions: np.ndarray, classes: np.ndarray, costs: np.ndarray) -> str:
        """The class of least expected cost, and the first of them on a tie."""
        solutions = solutions.copy()
        solutions[:, -1] += np.log(costs)
        labels = [self._label(x.item() if isinstance(x, np.generic) else x) for x in classes]
        if len(classes) == 2:
            gap = self.score(solutions[1] - solutions[0])
            return f"CASE WHEN {gap} > 0 THEN {labels[1]} ELSE {labels[0]} END"
        scores = list(map(self.score, solutions))
        cases = "".join(f"\nWHEN {s} THEN {x}" for s, x in zip(scores, labels, strict=True))
        return f"CASE {self._sql.greatest}({', '.join(scores)}){cases}\nEND"


def _check_names(model: RuleModel, dialect: str) -> None:
    counts = Counter(name.lower() for name in model.schema.input_names)
    twins = [name for name in model.schema.names if counts[name.lower()] > 1]
    if twins and DIALECTS[dialect].ignores_case:
        raise ValueError(
            f"{dialect} cannot tell {listed(twins)} from a column whose name differs only in case. "
            "Rename one of them and refit."
        )


def to_sql(estimator: Any, view: View, dialect: str, output: str) -> Any:
    """The expression of `Readable.to_sql`."""
    check_choice("dialect", dialect, DIALECTS)
    outcome, model = view.outcome, estimator.model_
    outputs = ["auto", "prediction", "score"] + ["probability"] * isinstance(outcome, Classes)
    check_choice("output", output, outputs)
    _check_names(model, dialect)
    writer, solution = Writer(model, DIALECTS[dialect]), view.oriented(estimator).solution
    if output == "auto":
        output = "prediction" if view.classes is None or view.is_several else "probability"

    # A single log odds is that of a second class over a first, whose own score is 0.
    first = len(solution) == 1
    by_class = np.vstack([np.zeros_like(solution), solution]) if first else solution
    if output == "prediction" and isinstance(outcome, Classes):
        return writer.best_class(view.sign * by_class, outcome.classes, estimator.costs_)
    if output != "score" and isinstance(outcome, Classes | Fraction):
        texts = [writer.probability(by_class, k + first) for k in view.chosen]
    elif output != "score" and isinstance(outcome, Count):
        texts = [writer.exponential(solution[0])]
    else:
        texts = [writer.score(solution[k]) for k in view.chosen]
    if view.classes is None or not view.is_several:
        return texts[0]
    return dict(zip(view.classes.tolist(), texts, strict=True))
