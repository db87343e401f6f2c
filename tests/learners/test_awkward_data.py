"""Built-in learners on wide tables, person-time, tiny weights and rows that allow no folds."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import ensemblage as en
from ensemblage.learners import (
    BoostingRegressor,
    ForestRegressor,
    GAMRegressor,
    GLMNetClassifier,
    GLMNetRegressor,
    GLMRegressor,
)
from ensemblage.learners.smoothing import _Ridge


def correlated(n_rows, n_columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 1)) + random.normal(size=(n_rows, n_columns)) / 3
    return X, X[:, :10].sum(axis=1) + random.normal(0, 0.3, n_rows)


def follow_up():
    """Events and person-time under a known rate, for at most one year."""
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 3))
    rate = np.exp(X[:, 0] / 2 + np.abs(X[:, 1]) / 2)
    time = random.exponential(1 / rate)
    time[0] = 1e-5  # an event just after entry
    return X, (time < 1).astype(float), time.clip(max=1), rate


def test_a_wide_glm_is_the_shortest_solution():
    X, y = correlated(20, 90)
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = np.linalg.pinv(standard, rcond=1e-10) @ (y - y.mean()) / X.std(axis=0)
    np.testing.assert_allclose(GLMRegressor().fit(X, y).coef_, expected, atol=1e-8)


@pytest.mark.parametrize("n_rows", [10, 60])
def test_a_smoother_is_the_same_among_rows_as_among_terms(n_rows):
    random = np.random.default_rng(0)
    basis, weights = random.normal(size=(40, n_rows)), random.uniform(0.5, 2, n_rows)
    penalties, y = random.uniform(0.1, 9, 40), random.normal(size=n_rows)
    gram = basis * weights @ basis.T
    inverse = np.linalg.inv(gram + np.diag(penalties))
    solution, freedoms = _Ridge(basis, weights).solve(penalties, weights * y)
    np.testing.assert_allclose(solution, inverse @ basis @ (weights * y), atol=1e-10)
    np.testing.assert_allclose(freedoms, np.diag(inverse @ gram), atol=1e-10)


def test_a_wide_ridge_with_weights_and_a_kept_column_solves_its_equations():
    X, y = correlated(30, 80)
    shares = (1 + np.arange(30) % 3) / 60
    model = GLMNetRegressor(l1_ratio=0, alpha=5, keep=[3]).fit(X, y, sample_weight=shares)
    X, y = X - shares @ X, y - shares @ y
    ridges = 5 * (shares @ X**2) / np.sqrt(shares @ y**2) * (np.arange(80) != 3)
    expected = np.linalg.solve(X.T * shares @ X + np.diag(ridges), X.T @ (shares * y))
    np.testing.assert_allclose(model.coef_, expected, atol=1e-6)


@pytest.mark.parametrize(("n_rows", "l1_ratio"), [(60, 0), (200, 0), (60, 1e-6)])
def test_a_heavy_ridge_is_tuned_on_converged_fits(n_rows, l1_ratio):
    X, y = correlated(n_rows, 120)
    y, rows = y > 0, np.arange(n_rows)
    model = GLMNetClassifier(l1_ratio=l1_ratio, cv=2).fit(X, y, groups=rows % 2)
    assert model.alpha_ < model.alphas_[0] / 50
    for step in (10, 30):
        held_out = np.empty(n_rows)
        for train in (rows % 2 == 0, rows % 2 == 1):
            Z = (X - X[train].mean(axis=0)) / X[train].std(axis=0)
            twin = LogisticRegression(C=1 / (model.alphas_[step] * train.sum()), tol=1e-10)
            held_out[~train] = twin.fit(Z[train], y[train]).predict_proba(Z[~train])[:, 1]
        assert model.cv_losses_[step] == pytest.approx(log_loss(y, held_out), rel=0.01)


def test_the_unit_of_exposure_changes_nothing_in_boosting():
    X, events, years, _ = follow_up()
    model = BoostingRegressor(loss="poisson", random_state=0)
    yearly = model.fit(X, events, exposure=years).predict(X)
    daily = model.fit(X, events, exposure=365 * years).predict(X)
    np.testing.assert_allclose(365 * daily, yearly, rtol=1e-6)


def test_an_event_just_after_entry_does_not_make_a_forest_s_rates_huge():
    X, events, years, rate = follow_up()
    model = ForestRegressor(loss="poisson", n_estimators=50, random_state=0)
    assert model.fit(X, events, exposure=years).predict(X).max() < 3 * rate.max()


def test_an_event_just_after_entry_does_not_flatten_a_gam():
    X, events, years, rate = follow_up()
    found = GAMRegressor(loss="poisson").fit(X, events, exposure=years).predict(X)
    assert np.mean(np.log(found / rate) ** 2) < np.log(rate).var() / 8


def test_rows_of_almost_no_weight_have_almost_no_say_in_a_forest():
    X, y = correlated(200, 3)
    is_real = np.arange(200) % 2 == 0
    model = ForestRegressor(n_estimators=50, random_state=0)
    model.fit(X, np.where(is_real, y, 1000), sample_weight=np.where(is_real, 1, 1e-9))
    assert model.predict(X).max() <= y.max()


TUNED = [GLMNetRegressor, BoostingRegressor, GAMRegressor, en.RuleFitRegressor]


@pytest.mark.parametrize("kind", TUNED)
def test_a_learner_that_tunes_itself_fits_a_single_row(kind):
    assert kind().fit([[1.0]], [3.0]).predict([[0.0], [5.0]]) == pytest.approx(3)


@pytest.mark.parametrize("kind", TUNED[:3])
@pytest.mark.parametrize("first_site", [[0], [-1], [0, -1]])
def test_tuning_keeps_the_time_order_alone_where_groups_leave_it_no_folds(kind, first_site):
    X, y = correlated(120, 3)
    sites = np.ones(120)
    sites[first_site] = 0
    model = kind(random_state=0).fit(X, y, groups=sites, time_order=np.arange(120))
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("kind", [GLMNetRegressor, GLMNetClassifier])
def test_a_lasso_finds_the_difference_of_two_nearly_collinear_columns(kind):
    random = np.random.default_rng(0)
    admitted, stay = random.uniform(0, 400, 200), random.normal(10, 4, 200)
    X = np.column_stack([admitted, admitted + stay, random.normal(size=(200, 12))])
    y = stay + random.normal(size=200)
    y = y > 10 if kind is GLMNetClassifier else y
    assert kind(random_state=0).fit(X, y).score(X, y) > 0.88
