"""Terms as the engines take them: rules as bits, and lines as clipped columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ensemblage.core.table import Schema, Table
from ensemblage.kernels.rules import WORDS, Tests, rule_bits
from ensemblage.kernels.terms import Terms, combine
from ensemblage.kernels.tree_layout import aligned_zeros
from ensemblage.learners.paths import n_words, padded
from ensemblage.rulefit.terms import Line, Rule, Term


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Rules as rows of literals over shared tests; see `rule_bits`."""

    tests: Tests
    literals: np.ndarray  # (rules, longest) int64

    @classmethod
    def of(cls, rules: Sequence[Rule], schema: Schema) -> Self:
        index = {name: j for j, name in enumerate(schema.names)}
        conditions = list(dict.fromkeys(c for rule in rules for c in rule.conditions))
        numbers = {condition: j for j, condition in enumerate(conditions)}
        literals = np.full((len(rules), max((len(r.conditions) for r in rules), default=1)), -1)
        for row, rule in zip(literals, rules, strict=True):
            row[: len(rule.conditions)] = [2 * numbers[c] for c in rule.conditions]
        members: list[np.ndarray | None] = []
        for condition in conditions:
            flags = np.zeros(len(schema.columns[index[condition.column]].levels), bool)
            flags[list(condition.levels or ())] = True
            members.append(None if condition.levels is None else flags)
        tests = make_tests(
            np.array([index[c.column] for c in conditions], np.int64),
            np.array([(c.low, c.high) for c in conditions], float).reshape(-1, 2),
            np.array([c.missing for c in conditions], bool),
            {j: flags for j, flags in enumerate(members) if flags is not None},
        )
        return cls(tests, literals)

    def bits(self, table: Table, after: np.ndarray | None = None) -> np.ndarray:
        """Which rows meet each rule, (rules, words), following the bits of any others."""
        first = 0 if after is None else len(after)
        bits = np.empty((first + len(self.literals), n_words(len(table))), np.uint64)
        if after is not None:
            bits[:first] = after
        flags = np.zeros(64 * WORDS, np.uint8)
        answers = np.empty((len(self.tests.sources), WORDS), np.uint64)
        rule_bits(table.values, self.tests, self.literals, flags, answers, bits[first:])
        return bits


def make_tests(
    sources: np.ndarray, bounds: np.ndarray, missing: np.ndarray, members: dict[int, np.ndarray]
) -> Tests:
    """Tests, of which those in `members` ask for a level whose flag is set."""
    offsets = np.full(len(sources), -1)
    offsets[list(members)] = np.cumsum([0, *map(len, members.values())])[:-1]
    flags = np.concatenate([np.zeros(0, bool), *members.values()]).view(np.uint8)
    return Tests(sources, bounds, missing, offsets, flags)


@dataclass(frozen=True, eq=False)
class LineSet:
    """Lines as arrays. The engine's term is the line times `signs`, plus `shifts`."""

    columns: np.ndarray  # the table's columns that have a line
    fills: np.ndarray  # by column; taken off it too, so that large values lose no digits
    sources: np.ndarray  # by line, as are the rest: its place in `columns`
    bounds: np.ndarray
    signs: np.ndarray
    shifts: np.ndarray

    @classmethod
    def of(cls, lines: Sequence[Line], schema: Schema) -> Self:
        index = {name: j for j, name in enumerate(schema.names)}
        first = {line.column: line for line in lines}
        places = {name: j for j, name in enumerate(first)}
        sources = np.array([places[line.column] for line in lines], np.int64)
        fills = np.array([line.fill for line in first.values()])
        fields = [(line.low, line.high, line.origin, line.direction) for line in lines]
        numbers = np.array(fields, float).reshape(-1, 4)
        centres = fills[sources]
        columns = np.array([index[name] for name in first], np.int64)
        bounds = numbers[:, :2] - centres[:, None]
        return cls(columns, fills, sources, bounds, numbers[:, 3], numbers[:, 2] - centres)

    def terms(self, table: Table, bits: np.ndarray) -> Terms:
        """The engine's terms on a table: the rules of `bits`, then these lines."""
        columns = aligned_zeros(len(self.columns), padded(len(table)))
        for column, source, fill in zip(
            columns[:, : len(table)], self.columns, self.fills, strict=True
        ):
            np.subtract(table.values[source], fill, out=column)
        np.copyto(columns, 0, where=np.isnan(columns))
        return Terms(bits, columns, self.sources, self.bounds)


@dataclass(frozen=True, eq=False)
class TermSet:
    """Terms, rules first, ready to be evaluated on any table of one schema."""

    rules: RuleSet
    lines: LineSet

    @classmethod
    def of(cls, terms: Sequence[Term], schema: Schema) -> Self:
        rules = [t for t in terms if isinstance(t, Rule)]
        lines = [t for t in terms if isinstance(t, Line)]
        return cls(RuleSet.of(rules, schema), LineSet.of(lines, schema))

    def on(self, table: Table) -> Terms:
        return self.lines.terms(table, self.rules.bits(table))

    def convert(self, solution: np.ndarray, *, to_engine: bool) -> np.ndarray:
        """Solutions (..., terms + 1), intercept last, to or from the engine's terms."""
        converted, dense = solution.copy(), slice(len(self.rules.literals), -1)
        converted[..., dense] *= self.lines.signs
        shift = (converted if to_engine else solution)[..., dense] @ self.lines.shifts
        converted[..., -1] += -shift if to_engine else shift
        return converted


def term_values(
    terms: Terms, chosen: np.ndarray, amounts: np.ndarray, constant: float = 0.0
) -> np.ndarray:
    """A constant plus so much of each chosen term, on every row and the padding."""
    total = np.full(terms.columns.shape[1], constant)
    combine(terms, chosen, np.array(amounts, float), total)
    return total


def some_terms(terms: Terms, chosen: np.ndarray) -> Terms:
    """The terms at sorted positions."""
    dense = chosen[chosen >= len(terms.bits)] - len(terms.bits)
    bits = terms.bits[chosen[: len(chosen) - len(dense)]]
    return Terms(bits, terms.columns, terms.sources[dense], terms.bounds[dense])
