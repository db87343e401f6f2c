"""Friedman's H, exactly and from the terms alone.

A term is a product of one-column factors, so its partial dependence on some columns is the product
of its factors on them, times the mean product of its others. In the alternating sum that is H's
numerator, every term that lacks one of the columns cancels. Only columns that share a rule can
interact, and each set of them costs only the rules that they share.
"""

from functools import reduce
from itertools import combinations

import numpy as np

from ensemblage.core.table import Table
from ensemblage.rulefit.model import RuleModel
from ensemblage.rulefit.terms import Condition, Line

Columns = tuple[str, ...]
_ROUNDING = 1e-12  # of the model's own spread


def _subsets(columns: Columns) -> list[Columns]:
    """Those that are not empty."""
    return [part for size in range(len(columns)) for part in combinations(columns, size + 1)]


class Decomposition:
    """A model's scores on some rows, as centred effects of single columns, pairs and triples."""

    def __init__(self, model: RuleModel, table: Table, shares: np.ndarray) -> None:
        self._model, self._shares = model, shares
        self._table = model.own_columns(table)
        self._values = dict(zip(model.schema.names, self._table.values, strict=True))
        self._factors = [{f.column: f for f in term.factors} for term in model.terms]
        self._users: dict[str, set[int]] = {name: set() for name in self._values}
        for j, factors in enumerate(self._factors):
            for name in factors:
                self._users[name].add(j)
        self._met: dict[Condition, np.ndarray] = {}
        self._rests: dict[tuple[int, Columns], float] = {}
        self._mains: dict[Columns, np.ndarray] = {}

    def _at_rows(self, factor: Condition | Line) -> np.ndarray:
        if isinstance(factor, Line):
            return factor(self._values[factor.column])
        if factor not in self._met:
            self._met[factor] = factor(self._values[factor.column])
        return self._met[factor]

    def _product(self, term: int, columns: Columns) -> np.ndarray:
        return reduce(np.multiply, (self._at_rows(self._factors[term][name]) for name in columns))

    def _others(self, term: int, columns: Columns) -> Columns:
        return tuple(name for name in self._factors[term] if name not in columns)

    def _rest(self, term: int, columns: Columns) -> float:
        """The mean product of a term's factors on all but these columns."""
        if (term, columns) not in self._rests:
            others = self._others(term, columns)
            mean = self._product(term, others) @ self._shares if others else 1.0
            self._rests[term, columns] = float(mean)
        return self._rests[term, columns]

    def _total(self, parts: list[tuple[int, Columns, int]]) -> np.ndarray:
        """The centred sum (K, n) of partial dependences, each of a term on columns, with a sign."""
        total = np.zeros((len(self._model.solution), len(self._shares)))
        for term, columns, sign in parts:
            amounts = sign * self._rest(term, columns) * self._model.coefficients[:, term, None]
            total += amounts * self._product(term, columns)
        return total - (total @ self._shares)[:, None]

    def _effect(self, columns: Columns) -> np.ndarray:
        """What these columns do together, and no fewer of them do."""
        if columns in self._mains:
            return self._mains[columns]
        shared = sorted(set.intersection(*(self._users[name] for name in columns)))
        signed = [(part, (-1) ** (len(columns) - len(part))) for part in _subsets(columns)]
        effect = self._total([(term, part, sign) for term in shared for part, sign in signed])
        if len(columns) == 1:
            self._mains[columns] = effect
        return effect

    def _with_any_other(self, name: str) -> np.ndarray:
        """F - F_j - F_-j."""
        parts = []
        for term in sorted(self._users[name]):
            if others := self._others(term, (name,)):
                parts += [(term, (name, *others), 1), (term, (name,), -1), (term, others, -1)]
        return self._total(parts)

    def _size(self, effect: np.ndarray) -> float:
        return float(np.sqrt((np.square(effect) @ self._shares).sum()))

    def statistics(self, sets: list[Columns]) -> np.ndarray:
        """H and its numerator's root mean square, (2, sets), for some of `sharing_sets`."""
        scores = self._model.scores(self._table)
        whole = self._size(scores - (scores @ self._shares)[:, None])
        noise = _ROUNDING * self._model.importances.sum()
        result = np.zeros((2, len(sets)))
        for j, columns in enumerate(sets):
            if len(columns) == 1:
                strength, joint = self._size(self._with_any_other(columns[0])), whole
            else:
                effects = [self._effect(part) for part in _subsets(columns)]
                strength, joint = self._size(effects[-1]), self._size(reduce(np.add, effects))
            if min(strength, joint) > noise:
                result[:, j] = strength / joint, strength
        return result


def sharing_sets(model: RuleModel, order: int, names: Columns) -> list[Columns]:
    """The sets of columns that meet in a rule of two or more, each in the order of `names`."""
    places = {name: j for j, name in enumerate(names)}
    rules = [sorted(places[f.column] for f in t.factors) for t in model.terms if t.factors[1:]]
    found = sorted({chosen for rule in rules for chosen in combinations(rule, order)})
    return [tuple(names[j] for j in chosen) for chosen in found]
