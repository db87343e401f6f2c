"""Backward elimination, against refitting without each term in turn."""

import numpy as np
import pytest

from ensemblage.kernels.elimination import eliminate


@pytest.mark.parametrize(("n_terms", "n_targets"), [(1, 1), (6, 1), (19, 1), (11, 3)])
def test_each_step_drops_the_term_that_costs_least_for_what_it_saves(n_terms, n_targets):
    random = np.random.default_rng(n_terms)
    X = random.normal(size=(60, n_terms)) + random.normal(size=(60, 1))
    y, savings = random.normal(size=(60, n_targets)), random.uniform(1, 3, n_terms)
    savings[1:2] = 0

    def loss(terms):
        return np.square(y - X[:, terms] @ np.linalg.pinv(X[:, terms]) @ y).sum()

    table = np.vstack([np.linalg.inv(X.T @ X), (np.linalg.pinv(X) @ y).T])
    order, costs, left = np.arange(n_terms), np.empty(n_terms), list(range(n_terms))
    eliminate(table, savings, order, costs)
    for place in range(n_terms - 1, -1, -1):
        rises = {j: loss([i for i in left if i != j]) - loss(left) for j in left if savings[j]}
        weakest = min(rises, key=lambda j: rises[j] / savings[j], default=left[0])
        assert (order[place], costs[place]) == (weakest, pytest.approx(rises.get(weakest, np.inf)))
        left.remove(weakest)
