"""All candidate terms of a fit, and their prices. Rules are grown anew for each set of rows."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ensemblage.core.bins import binned
from ensemblage.core.data import Data
from ensemblage.core.seeds import derive
from ensemblage.core.table import Table
from ensemblage.learners.booster import huber_delta, weighted_quantile
from ensemblage.learners.paths import NO_ROWS
from ensemblage.rulefit.bits import RuleSet, TermSet
from ensemblage.rulefit.crossovers import crossovers
from ensemblage.rulefit.decoding import Decoder
from ensemblage.rulefit.generation import (
    Generator,
    distinct_rules,
    extra_levels,
    node_rules,
    rule_sizes,
    with_quadrants,
)
from ensemblage.rulefit.main_effects import MainEffect
from ensemblage.rulefit.problem import Problem
from ensemblage.rulefit.terms import Rule, Term

MAX_GROWING_ROWS = 200_000  # trees see at most so many rows; coefficients see them all
_HINGE_SCALE = 0.7  # against a line: there are many hinges, so more of them fit by chance
_PRICE_OF_A_LEVEL = 0.1  # in conditions, for each level past the first that a set names
_PRICE_OF_A_BIT = 0.15  # a dummy pays at least this for each bit that tells its level
_SPREAD_OF_A_QUADRANT = math.sqrt(3) / 4  # one with no cut to choose pays as a dummy does


@dataclass(frozen=True)
class Pricing:
    """What each kind of term pays; see `RuleFitRegressor`. A rule of one condition pays 1."""

    l1_ratio: float
    length_penalty: float
    linear_scale: float
    keep: Collection[str]
    unit: float  # of the scores, which an elastic net needs to weigh its two parts

    def factors(self, prices: np.ndarray) -> np.ndarray:
        """Lasso and ridge factors of terms that enter the penalty divided by `prices`."""
        ridge = (1 - self.l1_ratio) / (self.unit if self.l1_ratio else 1)
        return np.array([self.l1_ratio * prices, ridge * prices**2])

    def of_rules(self, rules: RuleSet, sizes: np.ndarray) -> np.ndarray:
        return (sizes + _PRICE_OF_A_LEVEL * extra_levels(rules)) ** self.length_penalty

    def of_main_effect(self, effect: MainEffect) -> float:
        term, price = effect.term, effect.spread / self.linear_scale
        if term.kind == "hinge":
            return price / _HINGE_SCALE
        if term.factors[0].column in self.keep:
            return 0.0
        if isinstance(term, Rule):
            return max(price, min(1.0, _PRICE_OF_A_BIT * math.log2(effect.n_levels)))
        return price


class Candidates:
    """Makes each fold's problem. Its terms are the dummies, then its own rules, then the lines."""

    def __init__(
        self,
        data: Data,
        effects: list[MainEffect],
        generator: Generator | None,
        pricing: Pricing,
        huber: bool,
        seed: int,
    ) -> None:
        self._data, self._generator, self._pricing = data, generator, pricing
        self._huber, self._seed = huber, seed
        effects = sorted(effects, key=lambda effect: not isinstance(effect.term, Rule))
        self._effects = [effect.term for effect in effects]
        self._prices = np.array([pricing.of_main_effect(effect) for effect in effects])
        self._shared = TermSet.of(self._effects, data.table.schema)
        self._terms = self._shared.on(data.table)
        self._no_rules = RuleSet.of([], data.table.schema)

    def _problem(
        self,
        train: np.ndarray,
        test: np.ndarray,
        rules: RuleSet,
        delta: float,
        n_quadrants: int = 0,
    ) -> Problem:
        first, sizes = len(self._terms.bits), rule_sizes(rules)
        terms = self._terms._replace(bits=rules.bits(self._data.table, self._terms.bits))
        prices = np.insert(self._prices, first, self._pricing.of_rules(rules, sizes))
        prices[first : first + n_quadrants] = _SPREAD_OF_A_QUADRANT / self._pricing.linear_scale
        sizes = np.insert(np.ones(len(self._prices), np.int64), first, sizes)
        factors, numbers = self._pricing.factors(prices), np.arange(len(prices))
        return Problem(self._data, train, test, terms, factors, sizes, numbers, delta)

    def _without_rules(self, train: np.ndarray, test: np.ndarray) -> Problem:
        y, weights, delta = self._data.y[train], self._data.weights[train], np.inf
        if self._huber:
            delta = huber_delta(y - weighted_quantile(y, weights, 0.5), weights)
        return self._problem(train, test, self._no_rules, delta)

    def _additive_scores(self, train: np.ndarray) -> np.ndarray:
        """A rough lasso on the lines and dummies, at a penalty that falls as noise does."""
        problem = self._without_rules(train, NO_ROWS)
        path = replace(problem, factors=np.outer([1, 0], self._prices)).path(slack=0.15)
        depth = np.clip(1 / math.sqrt(len(train)), 0.003, 1)
        path.follow((path.largest_penalty() or 1) * np.geomspace(1, depth, 8), 0, 8, 1e-5)
        return path.response.scores

    def _grow(self, generator: Generator, train: np.ndarray) -> tuple[RuleSet, float, int]:
        """The distinct rules for `train`, Huber's bend, and how many exact quadrants lead them."""
        seed = derive(self._seed, train)
        if len(train) > MAX_GROWING_ROWS:
            train = np.sort(np.random.default_rng(seed).choice(train, MAX_GROWING_ROWS, False))
        additive = self._additive_scores(train) if generator.head_start and self._effects else None
        bins, codes = binned(self._data.table)
        nodes, delta = generator.grow(self._data, train, bins, codes, seed, self._huber, additive)
        rules, table = node_rules(nodes, bins), self._data.table.take(train)
        n_exact = 0
        if generator.seeks_crossovers:
            columns, cuts, n_exact = crossovers(self._data, train, codes, bins.nominal)
            rules = with_quadrants(rules, columns, cuts, nodes, bins)
        n_dummies, bits = len(self._terms.bits), rules.bits(table, self._shared.rules.bits(table))
        simplest_first = np.append(np.zeros(n_dummies), rule_sizes(rules)).argsort(kind="stable")
        kept = distinct_rules(bits, len(table), simplest_first) - n_dummies
        kept = kept[kept >= 0][: generator.max_rules]
        n_quadrants = int((kept < 4 * n_exact).sum())
        return RuleSet(rules.tests, rules.literals[kept]), delta, n_quadrants

    def problem(self, train: np.ndarray, test: np.ndarray) -> tuple[Problem, RuleSet]:
        """The problem on `train`, and the rules that were grown for it."""
        if self._generator is None:
            return self._without_rules(train, test), self._no_rules
        rules, delta, n_quadrants = self._grow(self._generator, train)
        return self._problem(train, test, rules, delta, n_quadrants), rules

    def describe(self, rules: RuleSet, numbers: np.ndarray, table: Table) -> tuple[Term, ...]:
        """Some terms of the problem that has these rules, with cuts that suit `table`."""
        first, n_rules = len(self._terms.bits), len(rules.literals)
        decoder = Decoder(table)
        return tuple(
            decoder.rule(rules, j - first)
            if first <= j < first + n_rules
            else self._effects[j if j < first else j - n_rules]
            for j in numbers.tolist()
        )
