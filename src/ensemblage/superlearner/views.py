"""What an entry sees: its columns, then those that are screened in, then its formula's terms."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from ensemblage.core.data import Data
from ensemblage.core.table import Table
from ensemblage.superlearner.formula import Formula, parse
from ensemblage.superlearner.formula_terms import FittedFormula, fit_formula, rehearse
from ensemblage.superlearner.learner import Learner
from ensemblage.superlearner.screening import as_screener, screened


class Seen(NamedTuple):
    """A view of one training set."""

    table: Table
    columns: list[str] | None  # of the ensemble's table
    formula: FittedFormula | None
    keep: list[str]  # the columns of `table` that are made of kept columns alone


@dataclass(frozen=True, eq=False)
class View:
    """A Learner's `columns`, `screen`, `formula` and `keep`, checked against the table."""

    columns: list[str] | None
    keep: list[str]
    screener: Any = None
    formula: Formula | None = None
    known_levels: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, learner: Learner, own_keep: Any, data: Data) -> Self:
        """`own_keep` is the parameter of that name of a built-in learner."""
        schema, owner = data.table.schema, f"Learner {name!r}"
        keep = [
            column
            for given in (learner.keep, own_keep)
            for column in schema.kept(given, f"keep of {owner}")
        ]
        columns = None
        if learner.columns is not None:
            columns = list(dict.fromkeys([*schema.resolve(learner.columns, owner), *keep]))
        screener = None
        if learner.screen is not None:
            screener = as_screener(learner.screen, data.outcome, owner)
        if learner.formula is None:
            return cls(columns, keep, screener)
        owner = f"The formula of {name!r}"
        formula = parse(
            learner.formula, schema, schema.names if columns is None else columns, owner
        )
        columns = _in_order(data.table, [*formula.columns, *keep])
        if _is_plain(formula):
            return cls(columns, keep, screener)
        known = rehearse(formula, data.trainable().table.select(columns), owner)
        return cls(columns, keep, screener, formula, known)

    def fit(self, data: Data) -> Seen:
        """Screen one training set, and fit the formula to it. Like entries share both."""
        columns, formula = self.columns, self.formula
        table = data.table if columns is None else data.table.select(columns)
        if self.screener is not None and table.schema.columns:
            columns = screened(self.screener, data.with_table(table), self.keep)
            if formula is not None:
                formula = formula.within(columns)
                columns = _in_order(table, [*formula.columns, *self.keep])
            table = data.table.select(columns)
        if formula is None or _is_plain(formula):
            return Seen(table, columns, None, self.keep)
        fitted, terms = table.shared.get(
            ("formula", formula.terms), lambda: fit_formula(formula, table, self.known_levels)
        )
        kept = set(self.keep)
        keep = [n for n in terms.schema.names if kept.issuperset(fitted.made.get(n, [n]))]
        return Seen(terms, columns, fitted, keep)


def _is_plain(formula: Formula) -> bool:
    return all(term.is_plain for term in formula.terms)


def _in_order(table: Table, names: list[str]) -> list[str]:
    """Some columns in the table's order, so that entries with the same ones share encodings."""
    wanted = set(names)
    return [name for name in table.schema.names if name in wanted]
