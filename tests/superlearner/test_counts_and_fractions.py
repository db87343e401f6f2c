"""Counts with an exposure or an offset, and fractions. The numbers are those of R's `glm`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.metrics import mean_poisson_deviance, r2_score
from sklearn.model_selection import cross_val_score

import ensemblage as en

COEFFICIENTS = {
    ("count", False): [-0.3156248464, 0.7373664501, -0.3750154397, 0.1313409272],
    ("count", True): [-0.3189582925, 0.7658634827, -0.3784476348, 0.1618633974],
    ("fraction", False): [0.004295013605, 1.004769426356, -0.553322944724, 0.149741734528],
    ("fraction", True): [0.006250675911, 1.030434598704, -0.540644243261, 0.189693150809],
}
HELD_OUT_DEVIANCE, FIRST_HELD_OUT = 1.258998235, [0.3596003086, 0.4204033796, 7.7972710030]
FAR = pd.DataFrame({"a": [-50, 50], "b": [50, -50], "c": [0, 0]})


@pytest.fixture(params=["exposure", "offset"])
def at_risk(request, trial):
    exposure = trial["exposure"]
    return {request.param: exposure if request.param == "exposure" else np.log(exposure)}


@pytest.mark.parametrize("weighted", [False, True])
def test_poisson_regression_is_that_of_r(X, trial, at_risk, weighted):
    stack = en.SuperLearnerRegressor(["glm"], loss="poisson", cv=2)
    stack.fit(X, trial["count"], trial["weight"] if weighted else None, **at_risk)
    intercept, *slopes = COEFFICIENTS["count", weighted]
    assert_allclose(stack.learners_["glm"].coef_, slopes, atol=1e-6)
    rates = np.exp(intercept + X @ slopes)
    assert_allclose(stack.predict(X), rates, 1e-6)
    assert_allclose(stack.predict(X, **at_risk), rates * trial["exposure"], 1e-6)


@pytest.mark.parametrize("weighted", [False, True])
def test_fractional_regression_is_that_of_r(X, trial, weighted):
    stack = en.SuperLearnerRegressor(["glm"], loss="log_loss", cv=2)
    glm = stack.fit(X, trial["fraction"], trial["weight"] if weighted else None).learners_["glm"]
    assert_allclose([glm.intercept_, *glm.coef_], COEFFICIENTS["fraction", weighted], atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        en.SuperLearnerRegressor(["glm"], loss="poisson"),
        en.SuperLearnerRegressor(
            [PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10)], loss="poisson"
        ),
        en.learners.GLMRegressor(loss="poisson"),
        PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10),
    ],
)
def test_evaluate_scores_counts_and_not_rates(X, trial, folds, at_risk, model):
    result = en.evaluate(model, X, trial["count"], folds, None, True, "poisson", **at_risk)
    assert result.summary().loc[result.name, "loss"] == pytest.approx(HELD_OUT_DEVIANCE)
    assert_allclose(result.predictions[:3], FIRST_HELD_OUT, 1e-6)
    assert_allclose(result.cross_predict(X, **at_risk), result.predictions)


@pytest.mark.parametrize("meta_learner", ["convex", "nnls", "glm"])
def test_the_unit_of_exposure_only_scales_the_rates(X, trial, folds, meta_learner):
    library = ["mean", "glm", "glmnet", "cart", "gam"]
    stack = en.SuperLearnerRegressor(
        library, loss="poisson", meta_learner=meta_learner, cv=folds, random_state=0
    )
    yearly = stack.fit(X, trial["count"], exposure=trial["exposure"]).predict(X)
    daily = stack.fit(X, trial["count"], exposure=365 * trial["exposure"]).predict(X)
    assert_allclose(365 * daily, yearly, 1e-2)


@pytest.mark.parametrize(
    ("outcome", "loss", "most"), [("count", "poisson", np.inf), ("fraction", "log_loss", 1)]
)
@pytest.mark.parametrize("meta_learner", ["convex", LinearRegression()])
def test_predictions_stay_in_range_whatever_the_learner(
    X, trial, outcome, loss, most, meta_learner
):
    stack = en.SuperLearnerRegressor(
        [LinearRegression()], loss=loss, meta_learner=meta_learner, cv=3, random_state=0
    )
    result = en.evaluate(stack, X, trial[outcome])
    for prediction in (result.predictions, result.model.predict(FAR)):
        assert 0 <= prediction.min() <= prediction.max() <= most


@pytest.mark.parametrize(
    ("loss", "change", "options", "message"),
    [
        ("poisson", -1, {}, "a count lies from 0"),
        ("log_loss", 1, {}, "a fraction lies from 0 to 1"),
        (None, 0, {"exposure": np.ones(120)}, 'Set loss="poisson"'),
        ("poisson", 0, {"exposure": np.arange(120)}, "not positive at position 0"),
        ("poisson", 0, {"exposure": np.ones(120), "offset": np.ones(120)}, "not both"),
    ],
)
def test_what_is_no_count_or_fraction_is_refused(X, trial, loss, change, options, message):
    with pytest.raises(ValueError, match=message):
        en.SuperLearnerRegressor(["glm"], loss=loss).fit(X, trial["count"] + change, **options)


def test_counts_that_span_orders_of_magnitude_get_their_true_deviance():
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 1))
    y = random.poisson(np.exp(4 * x[:, 0]))
    result = en.evaluate(en.SuperLearnerRegressor(["glm"], loss="poisson", cv=3), x, y)
    expected = mean_poisson_deviance(y, result.predictions)
    assert result.summary().loc["glm", "loss"] == pytest.approx(expected, abs=1e-3)


def test_score_compares_counts_with_expected_counts(X, trial, at_risk):
    model, y = en.learners.GLMRegressor(loss="poisson"), trial["count"]
    expected = r2_score(y, model.fit(X, y, **at_risk).predict(X) * trial["exposure"])
    assert model.score(X, y, **at_risk) == pytest.approx(expected)
    with config_context(enable_metadata_routing=True):
        every_row = [(np.arange(len(y)),) * 2]
        assert cross_val_score(model, X, y, cv=every_row, params=at_risk) == pytest.approx(expected)
