"""All candidate terms of a fit, and their prices. Rules are grown anew for each set of rows."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ensemblage.core.bins import binned
from ensemblage.core.data import Data
from ensemblage.core.seeds import derive
from ensemblage.core.table import Table
from ensemblage.kernels.terms import Terms, products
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
from ensemblage.rulefit.walking import SLACK

MAX_GROWING_ROWS = 200_000  # trees see at most so many rows; coefficients see them all
_HINGE_SCALE = 0.7  # against a line: there are many hinges, so more of them fit by chance
_PRICE_OF_A_LEVEL = 0.1  # in conditions, for each level past the first that a set names
_PRICE_OF_A_BIT = 0.15  # a dummy pays at least this for each bit that tells its level
_SPREAD_OF_A_RULE = 0.4  # a typical one's, by Friedman's reckoning
_SPREAD_OF_A_QUADRANT = math.sqrt(3) / 4  # one with no cut to choose pays as a dummy does


@dataclass(frozen=True)
class Pricing:
    """What each kind of term pays; see `RuleFitRegressor`. A typical one-condition rule pays 1."""

    l1_ratio: float
    length_penalty: float
    standardize: float
    linear_scale: float
    keep: Collection[str]
    unit: float  # of the scores, which an elastic net needs to weigh its two parts

    def factors(self, prices: np.ndarray) -> np.ndarray:
        """Lasso and ridge factors of terms that enter the penalty divided by `prices`."""
        ridge = (1 - self.l1_ratio) / (self.unit if self.l1_ratio else 1)
        return np.array([self.l1_ratio * prices, ridge * prices**2])

    def of_rules(self, rules: RuleSet, sizes: np.ndarray, supports: np.ndarray) -> np.ndarray:
        lengths = sizes + _PRICE_OF_A_LEVEL * extra_levels(rules)
        spreads = np.sqrt(np.maximum(supports * (1 - supports), 1e-3))
        return lengths**self.length_penalty * (spreads / _SPREAD_OF_A_RULE) ** self.standardize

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
    """Makes each fold's problem. Its terms are the dummies, then its own rules, then the lines.

    Dummies and lines have the same numbers in every fold. The rules of each fold follow in turn.
    """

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
        self._most_rules = generator.max_rules if generator else 0

    def _supports(self, terms: Terms, train: np.ndarray) -> np.ndarray:
        """The weighted share of `train` that each rule covers."""
        shares, supports = np.zeros(terms.columns.shape[1]), np.empty(len(terms.bits))
        shares[train] = self._data.weights[train] / self._data.weights[train].sum()
        products(terms, np.arange(len(supports)), shares, supports)
        return supports[len(self._terms.bits) :]

    def _problem(
        self,
        train: np.ndarray,
        test: np.ndarray,
        rules: RuleSet,
        delta: float,
        n_quadrants: int = 0,
        fold: int = 0,
    ) -> Problem:
        first, sizes, n_effects = len(self._terms.bits), rule_sizes(rules), len(self._effects)
        terms = self._terms._replace(bits=rules.bits(self._data.table, self._terms.bits))
        prices = self._pricing.of_rules(rules, sizes, self._supports(terms, train))
        prices[:n_quadrants] = _SPREAD_OF_A_QUADRANT / self._pricing.linear_scale
        factors = self._pricing.factors(np.insert(self._prices, first, prices))
        numbers = n_effects + fold * self._most_rules + np.arange(len(sizes))
        numbers = np.insert(np.arange(n_effects), first, numbers)
        sizes = np.insert(np.ones(n_effects, np.int64), first, sizes)
        return Problem(self._data, train, test, terms, factors, sizes, numbers, delta)

    def _without_rules(self, train: np.ndarray, test: np.ndarray) -> Problem:
        y, weights, delta = self._data.y[train], self._data.weights[train], np.inf
        if self._huber:
            delta = huber_delta(y - weighted_quantile(y, weights, 0.5), weights)
        return self._problem(train, test, self._no_rules, delta)

    def _additive_scores(self, train: np.ndarray) -> np.ndarray:
        """A rough lasso on the lines and dummies, at a penalty that falls as noise does."""
        problem = self._without_rules(train, NO_ROWS)
        path = replace(problem, factors=np.outer([1, 0], self._prices)).path(SLACK)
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

    def problem(self, train: np.ndarray, test: np.ndarray, fold: int) -> tuple[Problem, RuleSet]:
        """The problem on `train`, and the rules that were grown for it."""
        if self._generator is None:
            return self._without_rules(train, test), self._no_rules
        rules, delta, n_quadrants = self._grow(self._generator, train)
        return self._problem(train, test, rules, delta, n_quadrants, fold), rules

    def describe(self, rules: list[RuleSet], numbers: np.ndarray, table: Table) -> tuple[Term, ...]:
        """The terms of these numbers, given each fold's rules, with cuts that suit `table`."""
        decoder = Decoder(table)

        def term(number: int) -> Term:
            if number < len(self._effects):
                return self._effects[number]
            fold, own = divmod(number - len(self._effects), self._most_rules)
            return decoder.rule(rules[fold], own)

        return tuple(map(term, numbers.tolist()))
