"""Each meta-learner, against a general optimiser or a search."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.special import expit, logit, xlogy
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score

import ensemblage as en
from ensemblage.core.checks import EnsemblageWarning

LIBRARY = {name: en.Learner("glm", columns=[name]) for name in "abc"}
CRITERIA = {
    ("number", "squared_error"): lambda y, p: np.square(y - p),
    ("number", "absolute_error"): lambda y, p: np.abs(y - p),
    ("count", "poisson"): lambda y, p: 2 * (xlogy(y, y / p) - y + p),
    ("fraction", "log_loss"): lambda y, p: -y * np.log(p) - (1 - y) * np.log(1 - p),
    ("binary", "log_loss"): lambda y, p: -np.log(np.where(y, p, 1 - p)),
    ("binary", "brier"): lambda y, p: np.square(y - p),
    ("grade", "log_loss"): lambda y, p: -np.log(p[np.arange(len(y)), y]),
    ("grade", "brier"): lambda y, p: np.square(p - np.eye(3)[y]).sum(axis=1),
}


@pytest.fixture
def fit(X, trial, folds):
    def fitted(outcome, **options):
        y = trial.assign(grade=np.digitize(trial["fraction"], [0.3, 0.6]))[outcome].to_numpy()
        has_classes, w = outcome in ("binary", "grade"), trial["weight"].to_numpy()
        kind = en.SuperLearnerClassifier if has_classes else en.SuperLearnerRegressor
        stack = kind(LIBRARY, cv=folds, **options).fit(X, y, w)
        return stack, stack.cv_predictions_, y, w

    return fitted


@pytest.mark.parametrize(("outcome", "loss"), CRITERIA)
def test_convex_minimises_the_weighted_loss_on_the_simplex(fit, outcome, loss):
    stack, Z, y, w = fit(outcome, loss=loss)

    def risk(weights):
        return np.average(CRITERIA[outcome, loss](y, np.moveaxis(Z, 1, -1) @ weights), weights=w)

    total = optimize.LinearConstraint(np.ones(3), 1, 1)
    best = optimize.minimize(
        risk, np.ones(3) / 3, bounds=[(0, 1)] * 3, constraints=total, tol=1e-13
    )
    assert_allclose(stack.cv_risk_, [risk(unit) for unit in np.eye(3)])
    assert risk(stack.weights_) <= best.fun + 1e-9
    assert_allclose(stack.weights_, best.x, atol=1e-4)
    assert (stack.weights_[best.x < 1e-8] == 0).all()


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_convex_weights_do_not_depend_on_the_units_of_y(fit, X, scale):
    stack, _, y, w = fit("number")
    before = stack.weights_
    assert_allclose(stack.fit(X, scale * (y + 1000), w).weights_, before, atol=1e-8)


def test_nnls_of_three_classes_fits_the_indicators(fit):
    stack, Z, y, w = fit("grade", meta_learner="nnls")
    roots = np.sqrt(w).repeat(3)
    matrix = Z.swapaxes(1, 2).reshape(-1, 3) * roots[:, None]
    weights = optimize.nnls(matrix, np.eye(3)[y].ravel() * roots)[0]
    assert_allclose(stack.weights_, weights / weights.sum())


def test_nnls_that_is_all_zero_gives_way_to_convex(X, trial, folds):
    stack = en.SuperLearnerRegressor(["mean"], meta_learner="nnls", cv=folds)
    with pytest.warns(EnsemblageWarning, match="every entry weight zero"):
        stack.fit(X, trial["number"] - trial["number"].mean())
    assert stack.weights_ == [1]


def test_nnloglik_is_non_negative_logistic_regression_on_logits(fit, X):
    stack, Z, y, w = fit("binary", meta_learner="nnloglik")
    best = optimize.minimize(
        lambda b: w @ (np.logaddexp(0, logit(Z) @ b) - y * (logit(Z) @ b)),
        np.ones(3),
        bounds=[(0, None)] * 3,
        tol=1e-14,
    ).x
    assert_allclose(stack.weights_, best / best.sum(), atol=1e-5)
    expected = expit(logit(stack.predict_entries(X)) @ stack.weights_)
    assert_allclose(stack.predict_proba(X)[:, 1], expected)


def test_auc_does_as_well_as_a_search(fit):
    stack, Z, y, w = fit("binary", meta_learner="auc")
    tries = [*np.eye(3), *np.random.default_rng(0).dirichlet(np.ones(3), 100)]
    best = max(roc_auc_score(y, Z @ weights, sample_weight=w) for weights in tries)
    assert roc_auc_score(y, Z @ stack.weights_, sample_weight=w) >= best - 0.003


def test_an_estimator_is_fitted_on_the_level_one_data_and_reports_its_coefficients(fit, X):
    stack, Z, y, w = fit("number", meta_learner=LinearRegression())
    twin = LinearRegression().fit(Z, y, w)
    assert_allclose(stack.weights_, twin.coef_)
    assert_allclose(stack.predict(X), twin.predict(stack.predict_entries(X).to_numpy()))


def test_an_estimator_without_a_coefficient_for_each_entry_reports_no_weights(fit, X):
    stack, Z, y, w = fit("grade", meta_learner=LogisticRegression(tol=1e-10))
    twin = LogisticRegression(tol=1e-10).fit(Z.reshape(120, -1), y, w)
    expected = twin.predict_proba(np.hstack(list(stack.predict_entries(X).values())))
    assert np.isnan(stack.weights_).all()
    assert_allclose(stack.predict_proba(X), expected, atol=1e-6)
