"""Cross-fitting for causal inference: subsets, short stacking and counterfactual predictions."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import ensemblage as en

random = np.random.default_rng(4)
age = random.normal(size=120)
treated = random.random(120) < 1 / (1 + np.exp(-age))
X = pd.DataFrame({"age": age, "treated": treated * 1})
y = age + treated * (2 + age) + random.normal(size=120)
STACK = en.SuperLearnerRegressor(["glm"], cv=4, random_state=0)


@pytest.mark.parametrize("inner_cv", [None, "short", 3])
def test_a_subset_is_trained_on_and_scored_while_every_row_is_predicted(inner_cv):
    result = en.evaluate(STACK, X[["age"]], y, subset=treated, inner_cv=inner_cv)
    expected = np.full(120, np.nan)
    for train, test in result.folds:
        rows = train[treated[train]]
        expected[test] = np.polyval(np.polyfit(age[rows], y[rows], 1), age[test])
    assert result.predictions == pytest.approx(expected)
    loss = result.summary().loc["super_learner", "loss"]
    assert loss == pytest.approx(np.mean((y - expected)[treated] ** 2))


def test_outcomes_outside_the_subset_change_nothing():
    stack = en.SuperLearnerRegressor(["glmnet", "cart"], cv=3, random_state=0)
    one, other = (
        en.evaluate(stack, X, outcome, subset=treated, inner_cv="short").predictions
        for outcome in (y, np.where(treated, y, 1e6 * age))
    )
    np.testing.assert_array_equal(one, other)


def test_a_subset_multiplies_the_weights():
    weights = np.linspace(0.1, 3, 120)
    one = en.evaluate(STACK, X, y, subset=treated, sample_weight=weights)
    other = en.evaluate(STACK, X, y, sample_weight=weights * treated)
    np.testing.assert_array_equal(one.predictions, other.predictions)


def test_folds_keep_clusters_whole_outside_the_subset_too():
    clinic = np.where(treated, np.arange(120) % 8, np.arange(120) % 12)
    result = en.evaluate(STACK, X, y, subset=treated, groups=clinic)
    assert np.isfinite(result.predictions).all()
    assert not any(set(clinic[train]) & set(clinic[test]) for train, test in result.folds)


@pytest.mark.parametrize("subset", [np.zeros(120, bool), np.arange(120), treated[:5]])
def test_a_wrong_subset_is_an_error(subset):
    with pytest.raises(ValueError, match="subset must"):
        en.evaluate(STACK, X, y, subset=subset)


def test_short_stacking_solves_one_set_of_weights_and_fits_once_a_fold():
    sizes = []

    class Counted(LinearRegression):
        def fit(self, X, y):
            sizes.append(len(y))
            return super().fit(X, y)

    library = {"a": en.Learner(Counted(), columns="age"), "b": en.Learner("glm", columns="treated")}
    result = en.evaluate(en.SuperLearnerRegressor(library, cv=4), X, y, inner_cv="short")
    a, b = result.entry_predictions.values()
    share = (y - b) @ (a - b) / ((a - b) @ (a - b))
    assert sorted(sizes) == [90, 90, 90, 90, 120]
    np.testing.assert_allclose(result.weights, [[share, 1 - share]] * 4)
    assert result.predictions == pytest.approx(share * a + (1 - share) * b)


@pytest.mark.parametrize("inner_cv", [None, "short"])
def test_cross_predict_uses_the_model_that_never_saw_the_row(inner_cv):
    stack = en.SuperLearnerRegressor(["glm"], formula="age * treated", cv=4, random_state=0)
    result = en.evaluate(stack, X, y, inner_cv=inner_cv, keep_models=True)
    assert result.cross_predict(X) == pytest.approx(result.predictions)
    for arm in (0, 1):  # a full interaction is a line for each arm
        by_arm = en.evaluate(STACK, X[["age"]], y, cv=result.folds, subset=treated == arm)
        assert result.cross_predict(X.assign(treated=arm)) == pytest.approx(by_arm.predictions)


def test_keep_saves_the_treatment_effect_from_screening_and_shrinkage():
    entry = en.Learner("glmnet", params={"alpha": 1e3}, screen=en.Screener(k=1))
    stack = en.SuperLearnerRegressor([entry], keep="treated", cv=4, random_state=0)
    result = en.evaluate(stack, X, y, inner_cv="short", keep_models=True)
    effect = result.cross_predict(X.assign(treated=1)) - result.cross_predict(X.assign(treated=0))
    for train, test in result.folds:
        crude = y[train][treated[train]].mean() - y[train][~treated[train]].mean()
        assert effect[test] == pytest.approx(crude)


def test_cross_predict_refuses_what_would_give_a_wrong_effect():
    table = X.assign(treated=np.where(treated, "yes", "no"))
    result = en.evaluate(STACK, table, y, inner_cv="short", keep_models=True)
    with pytest.raises(ValueError, match="Its levels are 'no', 'yes'"):
        result.cross_predict(table.assign(treated=1))
    with pytest.raises(ValueError, match="the 120 evaluated rows"):
        result.cross_predict(table[:10])
    with pytest.raises(ValueError, match="keep_models=True"):
        en.evaluate(STACK, table, y).cross_predict(table)


def test_the_evaluated_rows_in_another_order_are_refused():
    X = pd.DataFrame({"x": np.arange(12.0) % 5}, index=list("abcdefghijkl"))
    result = en.evaluate(LinearRegression(), X, np.arange(12), cv=2, keep_models=True)
    with pytest.raises(ValueError, match="X has the index labels"):
        result.cross_predict(X.sort_values("x"))
    with pytest.raises(ValueError, match="by has the index labels"):
        result.metrics(by=X.x.sort_values() > 2)
    assert result.cross_predict(X.reset_index()) == pytest.approx(result.predictions)
    assert set(en.validate(result, X, np.arange(12)).name) == {"LinearRegression"}
