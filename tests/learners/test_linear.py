"""glm and glmnet, against R and the optimality conditions."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from ensemblage.learners import GLMClassifier, GLMNetClassifier, GLMNetRegressor, GLMRegressor
from tests.r_glmnet import FAMILIES, GLM_CASES, GLMNET_CASES, PENALTIES, Case, answer, sample


def learner(family, kinds=(GLMNetRegressor, GLMNetClassifier), **settings):
    if family in ("binomial", "multinomial"):
        return kinds[1](**settings)
    return kinds[0](loss="poisson" if family == "poisson" else "squared_error", **settings)


def solution(model):
    return np.column_stack([np.atleast_1d(model.intercept_), np.atleast_2d(model.coef_)])


@pytest.mark.parametrize("case", GLMNET_CASES, ids=str)
def test_glmnet_agrees_with_r_at_equal_penalties(case):
    X, y, weights = sample(case)
    keep = [0] if case.design == "kept" else None
    for alpha, expected in zip(PENALTIES, answer(case), strict=True):
        model = learner(case.family, alpha=alpha, l1_ratio=case.l1_ratio, keep=keep)
        found = solution(model.fit(X, y, sample_weight=weights))
        if case.family == "multinomial":  # a constant added to every intercept changes nothing
            found[:, 0] -= found[:, 0].mean()
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("case", GLM_CASES, ids=str)
def test_glm_agrees_with_r(case):
    X, y, weights = sample(case)
    model = learner(case.family, (GLMRegressor, GLMClassifier))
    found = solution(model.fit(X, y, sample_weight=weights))
    expected = answer(case)[0]
    if case.family == "multinomial":  # only the contrasts between classes are determined
        found, expected = found - found[0], expected - expected[0]
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(4200, 8), (50, 520)], ids=str)
@pytest.mark.parametrize("l1_ratio", [1, 0.3, 0])
@pytest.mark.parametrize("family", FAMILIES)
def test_glmnet_meets_the_optimality_conditions(family, l1_ratio, shape):
    random, alpha = np.random.default_rng(0), 0.03
    X, weights = random.normal(size=shape), random.random(shape[0])
    X[:, :6] += random.normal(size=(len(X), 1))
    y = np.digitize(
        X[:, 0] - X[:, 1] + random.normal(size=len(X)), [0, 1][: 1 + (family != "binomial")]
    )
    model = learner(family, alpha=alpha, l1_ratio=l1_ratio).fit(X, y, sample_weight=weights)

    shares, found = weights / weights.sum(), solution(model)
    scores = found[:, :1] + found[:, 1:] @ X.T
    if family == "multinomial":
        residuals = np.eye(3)[:, y] - softmax(scores, axis=0)
    else:
        residuals = y - {"gaussian": np.array, "binomial": expit, "poisson": np.exp}[family](scores)
    scales = np.sqrt(shares @ np.square(X - shares @ X))
    unit = np.sqrt(shares @ np.square(y - shares @ y)) if family == "gaussian" else 1
    slopes = found[:, 1:] * scales
    pulls = (residuals * shares) @ X / scales - alpha * (1 - l1_ratio) * slopes / unit
    assert slopes.any()
    np.testing.assert_allclose(residuals @ shares, 0, atol=1e-6)
    np.testing.assert_allclose(
        pulls[slopes != 0], alpha * l1_ratio * np.sign(slopes[slopes != 0]), atol=1e-5
    )
    assert np.abs(pulls).max() <= alpha * l1_ratio + 1e-5


@pytest.mark.parametrize("family", FAMILIES)
def test_glmnet_tunes_from_the_empty_model_to_the_lowest_loss(family):
    X, y, _ = sample(Case(family, "plain"))
    best, simple = (learner(family, choose=c, random_state=0).fit(X, y) for c in ("min", "1se"))
    assert best.alpha_ == best.alphas_[best.cv_losses_.argmin()] < simple.alpha_
    first, second, again = (
        learner(family, alpha=alpha).fit(X, y) for alpha in (*best.alphas_[:2], best.alpha_)
    )
    assert not first.coef_.any() and second.coef_.any()
    np.testing.assert_allclose(again.coef_, best.coef_, atol=1e-6)


def test_leave_one_out_losses_are_those_of_fits_without_each_row():
    X, y, weights = (part[:20] for part in sample(Case("gaussian", "weighted")))
    model = GLMNetRegressor(cv=20, l1_ratio=0.5).fit(X, y, sample_weight=weights)
    fixed, errors = GLMNetRegressor(alpha=model.alpha_, l1_ratio=0.5), []
    for out in np.eye(20, dtype=bool):
        errors += [
            *fixed.fit(X[~out], y[~out], sample_weight=weights[~out]).predict(X[out]) - y[out]
        ]
    assert model.cv_losses_.min() == pytest.approx(
        np.average(np.square(errors), weights=weights), 2e-3
    )


def test_glm_predicts_alike_with_a_copied_and_a_constant_column():
    X, y, _ = sample(Case("gaussian", "plain"))
    padded = np.column_stack([X, X[:, 0], np.ones(len(X))])
    expected = GLMRegressor().fit(X, y).predict(X)
    np.testing.assert_allclose(GLMRegressor().fit(padded, y).predict(padded), expected, atol=1e-6)


def test_glm_with_exposure_finds_each_group_s_events_over_its_time():
    X, events, years = [[0], [0], [1], [1]], [1, 5, 0, 9], [2, 10, 1, 2]
    model = GLMRegressor(loss="poisson").fit(X, events, exposure=years)
    np.testing.assert_allclose(np.exp(solution(model)[0].cumsum()), [6 / 12, 9 / 3], rtol=1e-6)
