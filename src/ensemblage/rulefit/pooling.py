"""One long model from the lassos of all rows and of the tuning folds.

Each grew its own rules, so they err in different ways, and their mean predicts better than any one.
"""

from dataclasses import replace

import numpy as np

from ensemblage.learners.paths import NewtonPath
from ensemblage.rulefit.bits import some_terms
from ensemblage.rulefit.generation import distinct_rules
from ensemblage.rulefit.problem import Problem
from ensemblage.rulefit.projection import LIGHT
from ensemblage.rulefit.sequences import refit
from ensemblage.rulefit.walking import SLACK, TUNING_TOLERANCE

Fit = tuple[Problem, np.ndarray]  # with its solution

_LEAST_ROWS = 2 / 3  # as a share of all: a fold that trains on fewer, or older, rows is too weak
_THINNING, _THINNING_STEPS = 0.15, 8  # this share of the penalty leaves about as many terms as one


def _union(problems: list[Problem]) -> Problem:
    """The first problem with the terms of all, but one rule only for each set of rows."""
    first, terms = problems[0], [problem.terms for problem in problems]
    is_rule = np.concatenate([np.arange(len(p.numbers)) < len(p.terms.bits) for p in problems])
    rules_first = np.argsort(~is_rule, kind="stable")
    factors, sizes, numbers = (
        np.concatenate([getattr(problem, name) for problem in problems], axis=-1)[..., rules_first]
        for name in ("factors", "sizes", "numbers")
    )
    every = first.terms._replace(
        bits=np.concatenate([own.bits for own in terms]),
        sources=np.concatenate([own.sources for own in terms]),
        bounds=np.concatenate([own.bounds for own in terms]),
    )
    once = np.unique(numbers, return_index=True)[1]  # lines and dummies come first in number
    rules, lines = once[once < len(every.bits)], once[once >= len(every.bits)]
    rules = distinct_rules(every.bits, len(first.data), rules[sizes[rules].argsort(kind="stable")])
    kept = np.union1d(np.append(rules, lines), once[factors[0, once] == 0])
    return replace(
        first,
        terms=some_terms(every, kept),
        factors=factors[:, kept],
        sizes=sizes[kept],
        numbers=numbers[kept],
    )


def _settled(problem: Problem, scores: np.ndarray) -> np.ndarray:
    """`scores` once the intercept and the unpenalised terms are fitted again, to all rows."""
    path = NewtonPath(problem.terms, problem.response(scores), problem.factors)
    refit(path, problem, problem.unpenalised, 1.0, 1e-12)
    return path.response.scores


def pooled(lassos: list[Fit], penalty: float) -> Fit:
    """A model on all rows, made of the terms of `lassos`, that imitates their mean.

    The first of them is that of all rows. An elastic net keeps too many terms to be pooled.
    """
    data = lassos[0][0].data
    strong = [fit for fit in lassos if len(fit[0].train) >= _LEAST_ROWS * len(data)]
    if len(strong) == 1 or any(problem.factors[1].any() for problem, _ in strong):
        return lassos[0]
    n_rows = [len(problem.train) for problem, _ in strong]
    scores = np.average([problem.scores(own) for problem, own in strong], 0, n_rows)
    union = _union([problem for problem, _ in strong])
    union = union.imitating(_settled(union, scores))
    path, least = union.path(SLACK), _THINNING * penalty
    penalties = np.geomspace(max(path.largest_penalty(), least), least, _THINNING_STEPS)
    thinned, _ = union.narrowed(path.follow(penalties, 0, len(penalties), TUNING_TOLERANCE)[0][-1])
    every = np.ones(len(thinned.numbers), bool)
    return thinned, refit(thinned.path(), thinned, every, LIGHT * penalty, TUNING_TOLERANCE)[0][0]
