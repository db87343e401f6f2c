"""All candidate terms of a fit. Rules are grown anew for each set of training rows."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ensemblage.core.bins import binned
from ensemblage.core.data import Data
from ensemblage.core.seeds import derive
from ensemblage.learners.booster import huber_delta, weighted_quantile
from ensemblage.rulefit.bits import RuleSet, TermSet
from ensemblage.rulefit.decoding import Decoder
from ensemblage.rulefit.generation import K, Generator, distinct_rules, node_rules, rule_sizes
from ensemblage.rulefit.main_effects import MainEffect
from ensemblage.rulefit.problem import Problem
from ensemblage.rulefit.terms import Rule, Term

MAX_GROWING_ROWS = 100_000  # trees see at most so many rows; coefficients see them all
K.update(hinge=0.75, dummy=1.0)


@dataclass(frozen=True)
class Pricing:
    """What each kind of term pays; see `RuleFitRegressor`."""

    l1_ratio: float
    length_penalty: float
    linear_scale: float
    keep: Collection[str]

    def factors(self, scales: np.ndarray) -> np.ndarray:
        """Lasso and ridge factors of terms that enter the penalty divided by `scales`."""
        return np.array([self.l1_ratio * scales, (1 - self.l1_ratio) * scales**2])

    def of_main_effect(self, effect: MainEffect) -> float:
        term = effect.term
        if term.kind == "hinge":
            return effect.spread / (K["hinge"] * self.linear_scale)
        if isinstance(term, Rule) and term.factors[0].column not in self.keep:
            return max(effect.spread, 0.1) / self.linear_scale / K["dummy"]
        return 0.0 if term.factors[0].column in self.keep else effect.spread / self.linear_scale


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
        self._data, self._generator, self._pricing, self._huber, self._seed = (
            data,
            generator,
            pricing,
            huber,
            seed,
        )
        effects = sorted(effects, key=lambda effect: not isinstance(effect.term, Rule))
        self._effects = [effect.term for effect in effects]
        self._scales = np.array([pricing.of_main_effect(effect) for effect in effects])
        self._shared = TermSet.of(self._effects, data.table.schema)
        self._terms = self._shared.on(data.table)

    def _grow(
        self, generator: Generator, train: np.ndarray, seed: int
    ) -> tuple[RuleSet, np.ndarray, float]:
        """The distinct rules of trees on `train`, their sizes, and the bend of Huber's loss."""
        if len(train) > MAX_GROWING_ROWS:
            train = np.sort(
                np.random.default_rng(seed).choice(train, MAX_GROWING_ROWS, replace=False)
            )
        bins, codes = binned(self._data.table, K["bins"])
        nodes, delta = generator.grow(self._data, train, bins, codes, seed, self._huber)
        rules, table = node_rules(nodes, bins), self._data.table.take(train)
        sizes, n_dummies = rule_sizes(rules), len(self._terms.bits)
        bits = rules.bits(table, after=self._shared.rules.bits(table))
        simplest_first = np.append(np.zeros(n_dummies), sizes).argsort(kind="stable")
        kept = distinct_rules(bits, len(table), simplest_first) - n_dummies
        kept = kept[kept >= 0][: generator.max_rules * (1 + K["alone"] + K["pairs"])]
        return RuleSet(rules.tests, rules.literals[kept]), sizes[kept], delta

    def problem(self, train: np.ndarray, test: np.ndarray) -> tuple[Problem, RuleSet]:
        """The problem on `train`, and the rules that were grown for it."""
        data, n_dummies = self._data, len(self._terms.bits)
        rules, sizes, delta = RuleSet.of([], data.table.schema), np.empty(0), np.inf
        if self._generator is not None:
            rules, sizes, delta = self._grow(self._generator, train, derive(self._seed, train))
        elif self._huber:
            y, weights = data.y[train], data.weights[train]
            delta = huber_delta(y - weighted_quantile(y, weights, 0.5), weights)
        terms = self._terms._replace(bits=rules.bits(data.table, after=self._terms.bits))
        scales = np.insert(
            self._scales, n_dummies, sizes.astype(float) ** self._pricing.length_penalty
        )
        factors = self._pricing.factors(scales)
        return Problem(data, train, test, terms, factors, np.arange(len(scales)), delta), rules

    def describe(self, rules: RuleSet, numbers: np.ndarray) -> tuple[Term, ...]:
        """Some terms of the problem that has these rules."""
        first, n_rules, decoder = (
            len(self._terms.bits),
            len(rules.literals),
            Decoder(self._data.table),
        )
        return tuple(
            decoder.rule(rules, j - first)
            if first <= j < first + n_rules
            else self._effects[j if j < first else j - n_rules]
            for j in numbers.tolist()
        )
