"""The long model that pools the folds' lassos, and how far others stray from it."""

import numpy as np
import pytest
from scipy.special import rel_entr

from ensemblage.learners.paths import NO_ROWS
from ensemblage.rulefit.pooling import pooled
from ensemblage.rulefit.validation import tuning_folds
from tests.rulefit.samples import patients, rulefit

PENALTY = 0.01


def lassos(kind="continuous", cv=5, **settings):
    """The candidates, each fold's rules, and the lassos of all rows and of each fold."""
    model = rulefit(kind, **settings)
    data = model._begin(model._read(*patients(kind)[:2]).trainable())
    candidates = model._candidates(data, data)
    splits = [(np.arange(len(data)), NO_ROWS), *tuning_folds(data, cv, 1, 0.2)]
    problems, rules = zip(*(candidates.problem(*s, k) for k, s in enumerate(splits)), strict=True)
    penalties = np.geomspace(1, PENALTY, 10)
    fits = [own.narrowed(own.path().follow(penalties, 0, 10, 1e-9)[0][-1]) for own in problems]
    return candidates, list(rules), fits


def fitted(problem, solution):
    return problem.scores(solution)[0, : len(problem.data)]


def test_the_pooled_model_is_closer_to_the_mean_of_the_lassos_than_any_of_them():
    fits = lassos()[2]
    each = np.array([fitted(*fit) for fit in fits])
    mean = np.average(each, axis=0, weights=[300, *[240] * 5])
    pool = fitted(*pooled(fits, PENALTY))
    assert np.var(pool - mean) < 0.2 * np.var(each - mean, axis=1).min()
    assert pool.mean() == pytest.approx(fits[0][0].data.y.mean())


def test_pooled_terms_differ_and_are_described_by_the_fold_that_grew_them():
    candidates, rules, fits = lassos()
    problem, solution = pooled(fits, PENALTY)
    assert len(set(problem.numbers) - set(fits[0][0].numbers)) > 10
    table = problem.data.table
    terms = candidates.describe(rules, problem.numbers, table)
    matrix = np.array(
        [np.prod([f(table.column(f.column)) for f in term.factors], axis=0) for term in terms]
    )
    assert len(np.unique(matrix, axis=0)) == len(terms)
    signs = np.array([getattr(term, "direction", 1) for term in terms])
    assert np.ptp((solution[0, :-1] * signs) @ matrix - fitted(problem, solution)) < 1e-9


@pytest.mark.parametrize("settings", [{"cv": 2}, {"l1_ratio": 0.5}])
def test_half_samples_and_elastic_nets_are_not_pooled(settings):
    fits = lassos(**settings)[2]
    assert pooled(fits, PENALTY) is fits[0]


@pytest.mark.parametrize(
    ("kind", "added_loss"),
    [
        ("continuous", lambda truth, guess: (truth - guess) ** 2),
        ("count", lambda truth, guess: 2 * (rel_entr(truth, guess) - truth + guess)),
        ("binary", lambda truth, guess: rel_entr(truth, guess) + rel_entr(1 - truth, 1 - guess)),
        ("multiclass", rel_entr),
    ],
)
def test_the_divergence_of_two_models_is_in_units_of_the_default_loss(kind, added_loss):
    fits = lassos(kind)[2]
    problem, (one, other) = fits[0][0], (own.scores(solution) for own, solution in fits[:2])
    a, b = (problem.data.outcome.inverse_link(own[:, :300]) for own in (one, other))
    expected = (added_loss(a, b) + added_loss(b, a)).sum(axis=0).mean() / 2
    assert problem.divergence(one, other) == pytest.approx(expected)
