"""Rule bits, products and the Gram matrix, against a term matrix that is written out."""

import numpy as np
import pytest

from ensemblage.core.table import Column, Schema, Table
from ensemblage.kernels.gram import MAX_PLANES, UNIT, Metric, extend_gram, set_metric
from ensemblage.kernels.terms import BLOCK, Terms, combine, products
from ensemblage.kernels.tree_layout import aligned_zeros
from ensemblage.learners.paths import n_words, padded
from ensemblage.rulefit.bits import RuleSet, make_tests

pytestmark = pytest.mark.parametrize("n_rows", [5, 64, 1025, 4097, 8800])


def lengthened(values, length):
    longer = aligned_zeros(*values.shape[:-1], length)
    longer[..., : values.shape[-1]] = values
    return longer


def some_terms(n_rows):
    """Six rules, the first always true, and three clipped columns; and their matrix."""
    random = np.random.default_rng(n_rows)
    met = random.random((6, 64 * n_words(n_rows))) < np.linspace(1, 0.2, 6)[:, None]
    columns, sources = random.normal(size=(2, n_rows)), np.array([1, 0, 1])
    bounds = np.array([[-np.inf, np.inf], [-0.5, 1], [0.2, 2]])
    bits = np.packbits(met, axis=1, bitorder="little").view(np.uint64)
    matrix = np.vstack([met[:, :n_rows], columns[sources].clip(bounds[:, :1], bounds[:, 1:])])
    return Terms(bits, lengthened(columns, padded(n_rows)), sources, bounds), matrix


def test_a_rule_holds_where_all_its_literals_do(n_rows):
    random = np.random.default_rng(n_rows)
    values = random.integers(5, size=(2, n_rows)).astype(float)
    values[random.random(values.shape) < 0.2] = np.nan
    x, level = values
    tests = make_tests(
        np.array([0, 0, 1, 1]),
        np.array([[-np.inf, 2], [1, 3], [0, 0], [0, 0]]),
        np.array([False, True, True, False]),
        {2: np.isin(range(5), [0, 3]), 3: np.isin(range(5), [1, 3, 4])},
    )
    answers = [x <= 2, np.isin(x, [2, 3]) | np.isnan(x), ~np.isin(level, [1, 2, 4])]
    answers.append(np.isin(level, [1, 3, 4]))
    literals = random.integers(8, size=(40, 3))
    literals[:10, 1:], literals[:25, 2] = -1, -1
    schema = Schema.of([Column("x", "number"), Column("g", "category", tuple("abcde"))], "xg", True)
    bits = RuleSet(tests, literals).bits(Table(schema, values))
    found = np.unpackbits(bits.view(np.uint8), axis=1, bitorder="little")[:, :n_rows]
    expected = [np.all([answers[i // 2] != i % 2 for i in rule if i >= 0], 0) for rule in literals]
    np.testing.assert_array_equal(found, expected)


def test_products_are_those_of_the_matrix(n_rows):
    terms, matrix = some_terms(n_rows)
    vector, chosen, out = np.sin(np.arange(n_rows)), np.array([8, 1, 6, 4]), np.full(9, 7.0)
    products(terms, chosen, lengthened(vector, padded(n_rows)), out)
    expected = np.where(np.isin(range(9), chosen), matrix @ vector, 7)
    np.testing.assert_allclose(out, expected, atol=1e-10)


def test_a_combination_is_added_to_what_was_there(n_rows):
    terms, matrix = some_terms(n_rows)
    chosen, amounts = np.array([7, 2, 5, 8, 3]), np.array([1.5, -2, 0, 0.25, 3])
    out = np.ones(padded(n_rows))
    combine(terms, chosen, amounts, out)
    np.testing.assert_allclose(out[:n_rows], 1 + amounts @ matrix[chosen], atol=1e-12)


@pytest.mark.parametrize("spread", [0, 0.3, 3])
def test_the_gram_matrix_is_the_covariance_under_the_rounded_weights(n_rows, spread):
    terms, matrix = some_terms(n_rows)
    exact = np.random.default_rng(0).lognormal(0, spread, n_rows) * (np.arange(n_rows) % 5 > 0)
    planes = np.zeros((MAX_PLANES, n_words(n_rows)), np.uint64)
    metric = Metric(aligned_zeros(padded(n_rows)), planes, np.zeros(3))
    set_metric(metric, lengthened(exact, padded(n_rows)), True)
    weights = metric.weights[:n_rows]
    np.testing.assert_array_equal(weights > 0, exact > 0)
    np.testing.assert_allclose(weights, exact, atol=metric.summary[UNIT] if spread else 0)
    assert weights.sum() == pytest.approx(exact.sum(), rel=0.1)

    members, means, gram = np.array([3, 7, 1, 0, 6, 5, 8, 2]), np.empty(8), aligned_zeros(8, 8)
    scratch = np.empty((MAX_PLANES, BLOCK), np.uint64), aligned_zeros(64 * BLOCK)
    for first, stop in [(0, 3), (3, 4), (4, 8)]:
        extend_gram(terms, members[:stop], first, metric, *scratch, means, gram)
    np.testing.assert_allclose(means, np.average(matrix[members], 1, weights), atol=1e-10)
    covariance = np.cov(matrix[members], aweights=weights, bias=True)
    np.testing.assert_allclose(gram / weights.sum(), covariance, atol=1e-10)
    assert gram[3, 3] == 0
