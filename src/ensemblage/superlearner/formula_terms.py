"""A formula fitted to one training set, which turns any table into the table of its terms."""

import copy
import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ensemblage.core.checks import counted, warn
from ensemblage.core.design import MAX_DUMMIES
from ensemblage.core.levels import common_levels, median_of_sorted, sorted_known
from ensemblage.core.table import Column, Schema, Table
from ensemblage.superlearner.formula import Formula
from ensemblage.superlearner.library import unused_name


class Ingredient(NamedTuple):
    """A column as the formula's expressions get it: complete, and with its rare levels pooled."""

    column: Column  # with the levels that are left
    fill: float
    codes: np.ndarray | None = None  # where each of the table's levels is among those

    def values(self, table: Table) -> Any:
        values = np.nan_to_num(table.column(self.column.name), nan=self.fill)
        if self.column.kind == "boolean":  # whole numbers, so that both `a & b` and `a + b` work
            return values.astype(np.int64)
        return _typed(self.column, values if self.codes is None else self.codes[values.astype(int)])


def _typed(column: Column, values: np.ndarray) -> Any:
    if not column.has_levels:
        return values
    codes = np.nan_to_num(values, nan=-1).astype(np.intp)
    return pd.Categorical.from_codes(codes, column.levels, ordered=column.kind == "ordinal")


def _ingredient(column: Column, values: np.ndarray, is_factor: bool) -> Ingredient:
    known = sorted_known(values)
    if column.kind == "category":
        counts, common = common_levels(values, len(column.levels), MAX_DUMMIES)
        # The commonest level comes first: it is the reference, as it is for a main effect.
        typical = int(counts.argmax())
        alone = [typical, *common[common != typical]]
        codes = np.where(counts > 0, len(alone), 0)
        codes[alone] = np.arange(len(alone))
        levels = tuple(column.levels[j] for j in alone)
        levels += (unused_name("(rare)", levels),) * bool(codes.max() == len(alone))
        return Ingredient(replace(column, levels=levels), float(typical), codes)
    if len(known) and column.kind == "ordinal":
        return Ingredient(column, float(known[(len(known) - 1) // 2]))
    if len(known) and (is_factor or column.kind == "boolean"):
        distinct, counts = np.unique(known, return_counts=True)
        return Ingredient(column, float(distinct[counts.argmax()]))
    return Ingredient(column, median_of_sorted(known))


@dataclass(frozen=True, eq=False)
class FittedFormula:
    """Plain data, but its expressions are evaluated as Python: a file that holds one holds code.

    A term that is just a column stays that column, so that a tree still splits its levels as sets.
    """

    formula: Formula
    ingredients: list[Ingredient]  # the columns of the other terms
    flagged: list[str]  # those that had missing values, and are in no plain term to show it
    transform_state: dict[str, Any]  # by call: knots, centres, levels
    levels: dict[str, list[Any]] = field(default_factory=dict)  # by categorical factor
    made: dict[str, tuple[str, ...]] = field(default_factory=dict)  # each new column's sources

    def _evaluate(self, table: Table) -> tuple[np.ndarray, Any, list[tuple[str, ...]]]:
        """The terms, (terms, n); formulaic's account of them; and each one's source columns.

        Plain terms have no sources. They take part since they decide an interaction's contrasts.
        """
        import formulaic
        from formulaic.parser.types import Factor, Term

        from ensemblage.superlearner.formula_functions import FUNCTIONS

        formula = self.formula.within([part.column.name for part in self.ingredients])
        terms = {
            Term([Factor(expr, eval_method=method) for expr, method in term.factors]): term
            for term in formula.terms
        }
        spec = formulaic.ModelSpec(
            formulaic.SimpleFormula([Term([Factor("1", eval_method="literal")]), *terms]),
            na_action="ignore",
            output="numpy",
            transform_state=copy.deepcopy(self.transform_state),
            encoder_state={
                expr: (Factor.Kind.CATEGORICAL, {"categories": levels})
                for expr, levels in self.levels.items()
            },
        )
        frame = pd.DataFrame(
            {formula.alias(part.column.name): part.values(table) for part in self.ingredients}
        )
        with np.errstate(all="ignore"):
            matrix = spec.get_model_matrix(frame, context=FUNCTIONS)
        sources = [
            terms[term].columns if term in terms and not terms[term].is_plain else ()
            for term, _, names in matrix.model_spec.structure
            for _ in names
        ]
        values = np.asarray(matrix, float).T[[bool(columns) for columns in sources]]
        return values, matrix.model_spec, sources

    def _joined(self, table: Table, terms: np.ndarray) -> Table:
        """The table's columns that no term replaces, then the terms, then the flags."""
        replaced = {part.column.name for part in self.ingredients} - _plain(self.formula)
        own = [j for j, name in enumerate(table.schema.names) if name not in replaced]
        columns = [table.schema.columns[j] for j in own]
        columns += [Column(name, "number") for name in self.made]
        flags = [np.isnan(table.column(name)) for name in self.flagged]
        values = np.vstack([table.values[own], np.where(np.isinf(terms), np.nan, terms), *flags])
        frame = pd.DataFrame({c.name: _typed(c, v) for c, v in zip(columns, values, strict=True)})
        return Table(Schema.of(columns, frame.columns, True), np.ascontiguousarray(values), frame)

    def table(self, table: Table) -> Table:
        """The terms of new rows. A value that cannot be computed counts as missing."""
        terms = self._evaluate(table)[0]
        if (undefined := ~np.isfinite(terms)).any():
            name = list(self.made)[undefined.any(axis=1).argmax()]
            rows = counted(int(undefined.any(axis=0).sum()), "row")
            warn(f"The term {name!r} is not finite in {rows}, where it counts as missing.")
        return self._joined(table, terms)


def _plain(formula: Formula) -> set[str]:
    return {term.columns[0] for term in formula.terms if term.is_plain}


def fit_formula(
    formula: Formula, table: Table, known: dict[str, Any]
) -> tuple[FittedFormula, Table]:
    """The formula fitted to a training table, and its terms there. `known` is `rehearse`'s."""
    used = {name for term in formula.terms if not term.is_plain for name in term.columns}
    code = " ".join(expr for term in formula.terms for expr, _ in term.factors)
    factors = set(re.findall(r"\b(?:C|factor)\((\w+)[,)]", code))
    ingredients = [
        _ingredient(column, values, formula.alias(column.name) in factors)
        for column, values in zip(table.schema.columns, table.values, strict=True)
        if column.name in used
    ]
    flagged = [n for n in sorted(used - _plain(formula)) if np.isnan(table.column(n)).any()]
    fitted = FittedFormula(formula, ingredients, flagged, known)
    terms, spec, sources = fitted._evaluate(table)
    named = [(formula.spelled(n), s) for n, s in zip(spec.column_names, sources, strict=True) if s]
    made: dict[str, tuple[str, ...]] = {}
    taken = set(table.schema.names)
    for name, columns in [*named, *((f"{name} is missing", (name,)) for name in flagged)]:
        taken.add(name := unused_name(name, taken))
        made[name] = columns
    levels = {
        expr: list(state["categories"])
        for expr, (_, state) in spec.encoder_state.items()
        if "categories" in state
    }
    fitted = replace(fitted, transform_state=spec.transform_state, levels=levels, made=made)
    return fitted, fitted._joined(table, terms)


def rehearse(formula: Formula, table: Table, owner: str) -> dict[str, Any]:
    """Raise now if the formula cannot serve this table. Gives the levels that its factors have.

    No fit learns from those levels: they only tell a new level from one that a fold lacks.
    """
    rows = np.unique(np.linspace(0, len(table) - 1, 3).astype(np.intp))
    try:
        fitted, terms = fit_formula(formula, table, {})
        together = np.array([terms.column(name) for name in fitted.made]).reshape(-1, len(table))
        apart = np.hstack([fitted._evaluate(table.take(row))[0] for row in rows[:, None]])
    except Exception as error:  # the expressions are the user's, and may raise anything
        reason = formula.spelled(str(error))
        raise ValueError(f"{owner}, {formula.text!r}, cannot be computed. {reason}") from error
    for name, values, alone in zip(fitted.made, together, apart, strict=False):  # flags come last
        if n_undefined := int(np.isnan(values).sum()):
            raise ValueError(
                f"{owner} has a term, {name!r}, that is not finite in "
                f"{counted(n_undefined, 'row')}. Change the term, or make those values missing."
            )
        if not np.allclose(values[rows], alone, rtol=1e-7, atol=1e-9 * np.abs(values).max()):
            raise ValueError(
                f"{owner} has a term, {name!r}, that depends on the other rows, and so would "
                "change with each batch. Use center, scale or a fixed number."
            )
    states = fitted.transform_state.items()
    return {call: {"known": state["known"]} for call, state in states if "known" in state}
