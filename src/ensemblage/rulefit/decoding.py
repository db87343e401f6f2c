"""From a tree's splits to a rule that people can read, and that covers the same training rows."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ensemblage.core.levels import median_of_sorted, sorted_known
from ensemblage.core.table import Table
from ensemblage.rulefit.bits import RuleSet
from ensemblage.rulefit.decimals import readable_cut
from ensemblage.rulefit.terms import Condition, Rule


class Decoder:
    """Writes rules in the terms of one training table."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._sorted: dict[int, np.ndarray] = {}

    def _known(self, source: int) -> np.ndarray:
        if source not in self._sorted:
            self._sorted[source] = sorted_known(self._table.values[source])
        return self._sorted[source]

    def _cut(self, source: int, edge: float) -> float:
        return readable_cut(self._known(source), edge) if np.isfinite(edge) else float(edge)

    def _condition(self, rules: RuleSet, source: int, literals: list[int]) -> Condition:
        """All of a rule's literals on one column, merged."""
        tests, column = rules.tests, self._table.schema.columns[source]
        missing = all(tests.missing[literal >> 1] != literal & 1 for literal in literals)
        if column.kind == "category":
            starts = [(tests.offsets[literal >> 1], literal & 1) for literal in literals]
            met = [
                tests.members[start : start + len(column.levels)] != fails
                for start, fails in starts
            ]
            return Condition(
                column.name,
                levels=tuple(np.flatnonzero(np.all(met, axis=0)).tolist()),
                missing=missing,
            )
        edges = [[tests.bounds[x >> 1, 1] for x in literals if x & 1 == side] for side in (0, 1)]
        low, high = max(edges[1], default=-np.inf), min(edges[0], default=np.inf)
        if low >= high:
            return Condition(column.name, np.inf, np.inf, missing=missing)
        condition = Condition(
            column.name, self._cut(source, low), self._cut(source, high), missing=missing
        )
        if len(self._known(source)) < len(self._table):
            return condition
        # The median may lie in the gap that holds the cut, so ask again of the printed one.
        return replace(
            condition,
            missing=condition.low < median_of_sorted(self._known(source)) <= condition.high,
        )

    def rule(self, rules: RuleSet, number: int) -> Rule:
        """One of `rules`, with its columns in the order that its tree met them."""
        by_source: dict[int, list[int]] = defaultdict(list)
        for literal in rules.literals[number][::-1].tolist():
            if literal >= 0:
                by_source[int(rules.tests.sources[literal >> 1])].append(literal)
        return Rule(tuple(self._condition(rules, *item) for item in by_source.items()))
