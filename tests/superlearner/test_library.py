"""The library: names, grids, and entries as parameters."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import ensemblage as en
from ensemblage.learners import CARTRegressor

random = np.random.default_rng(1)
X = pd.DataFrame(random.normal(size=(90, 4)), columns=list("abcd"))
y = 2 * X.a + np.abs(X.b) + random.normal(size=90) / 2


def fit(library, **options):
    return en.SuperLearnerRegressor(library, cv=3, random_state=0, **options).fit(X, y)


@pytest.mark.parametrize(
    ("library", "names"),
    [
        ("glm", ["glm"]),
        (["glm", "glm", en.Learner("glm")], ["glm", "glm_2", "glm_3"]),
        ([Ridge(), make_pipeline(StandardScaler(), Ridge())], ["Ridge", "Ridge_2"]),
        ((CARTRegressor(), "cart"), ["cart", "cart_2"]),
        ({"z": "glm", "a": "mean"}, ["z", "a"]),
        ([("z", "glm"), "mean"], ["z", "mean"]),
        ([en.Learner(Ridge(), grid={"alpha": [1, 1]})], ["Ridge(alpha=1)", "Ridge(alpha=1)_2"]),
        (
            {"r": en.Learner(Ridge(), grid={"alpha": [1]}), "r(alpha=1)": "mean"},
            ["r(alpha=1)_2", "r(alpha=1)"],
        ),
    ],
)
def test_every_entry_has_a_name_of_its_own(library, names):
    stack = fit(library)
    assert stack.learner_names_ == list(stack.learners_) == names


@pytest.mark.parametrize(
    ("library", "message"),
    [
        ([], "is empty"),
        (["glmnett"], "Did you mean 'glmnet'"),
        ({"discrete": "glm"}, "reserved"),
        ({"a__b": "glm"}, "double underscore"),
        ([("a", "glm"), ("a", "mean")], "distinct"),
        ([Ridge], "an estimator instance"),
        ([en.Learner("cart", params={"max_dept": 2})], "Did you mean 'max_depth'"),
        ([en.Learner("cart", grid={"max_depth": [2, -1]})], "max_depth must be"),
        ([en.Learner("cart", grid={"max_depth": 2})], "grid of learner 'cart' must hold lists"),
        ([en.Learner("glm", columns=["aa"])], "Did you mean 'a'"),
        ([en.Learner("glm", keep=["bb"])], "Did you mean 'b'"),
        ([en.Learner("glmnet", params={"keep": ["bb"]})], "Did you mean 'b'"),
        ([en.learners.GLMClassifier()], "is a classifier"),
    ],
)
def test_a_wrong_library_is_an_error(library, message):
    with pytest.raises(ValueError, match=message):
        fit(library)


@pytest.mark.parametrize(
    ("name", "grid"),
    [
        ("forest", {"n_estimators": [5, 12], "min_samples_split": [4, 20], "max_depth": [2, None]}),
        ("forest", {"max_depth": [2, 4], "n_estimators": [8], "splitter": ["best", "random"]}),
        ("cart", [{"max_depth": [1, 3]}, {"min_samples_leaf": [9]}, {"min_samples_split": [30]}]),
        ("glmnet", {"alpha": [0.01, None, 0.5], "l1_ratio": [0.5, 1.0]}),
        ("glm", {"formula": ["a", "a * b"], "keep": [None, ["d"]]}),
    ],
)
def test_a_grid_equals_its_separate_fits_in_grid_order(name, grid):
    together = fit([en.Learner(name, grid=grid)])
    apart = [fit([en.Learner(name).set_params(**setting)]) for setting in ParameterGrid(grid)]
    np.testing.assert_allclose(
        together.cv_predictions_, np.hstack([s.cv_predictions_ for s in apart]), atol=1e-6
    )
    np.testing.assert_allclose(
        together.predict_entries(X), np.column_stack([s.predict(X) for s in apart]), atol=1e-6
    )


def test_an_unexpanded_search_space_is_one_entry_with_the_best_setting():
    entry = en.Learner(Ridge(), grid={"alpha": [1e5, 0.1, 1e3, -1]})
    stack = fit([entry, "mean"], expand_search_spaces=False)
    assert stack.learner_names_ == ["Ridge", "mean"] and not stack.errors_
    assert stack.predict_entries(X).Ridge.to_numpy() == pytest.approx(
        Ridge(0.1).fit(X, y).predict(X)
    )


def test_an_unexpanded_search_space_is_tuned_without_the_held_out_rows():
    entry, test = en.Learner("glm", grid={"formula": ["a", "d"]}), np.arange(30)
    stack = en.SuperLearnerRegressor(
        [entry], cv=[(np.arange(30, 90), test)], expand_search_spaces=False, random_state=0
    )
    before = stack.fit(X, y).cv_predictions_[test]
    stack.fit(X, y.mask(X.index < 30, 100 * X.d))
    np.testing.assert_array_equal(stack.cv_predictions_[test], before)
    assert stack.learners_["glm"].term_names_ == ["d"]


@pytest.mark.parametrize(
    ("entry", "parameter", "values", "best"),
    [
        (Ridge(), "e__alpha", [1e5, 1], 1),
        (en.Learner(Ridge()), "e__alpha", [1e5, 1], 1),
        ("cart", "e__max_depth", [1, 4], 4),
        ("glm", "e__formula", ["c", "a + abs(b)"], "a + abs(b)"),
        ("glm", "e", ["mean", "glm"], "glm"),
        ("glm", "formula", ["c", "a"], "a"),
        (en.Learner("glm", screen=en.Screener()), "e__screen__k", [1], 1),
        (
            en.Learner(Pipeline([("screen", SelectKBest(f_regression)), ("r", Ridge())])),
            "e__screen__k",
            [1],
            1,
        ),
    ],
)
def test_grid_search_tunes_an_entry_by_its_name(entry, parameter, values, best):
    stack = en.SuperLearnerRegressor({"e": entry}, cv=2, random_state=0)
    before = repr(stack)
    search = GridSearchCV(stack, {parameter: values}, cv=2, error_score="raise").fit(X, y)
    assert search.best_estimator_.get_params()[parameter] == best
    assert repr(stack) == before


def test_grid_search_tunes_discrete_and_ifw():
    stack, rare = en.SuperLearnerClassifier(["mean", "glm"], cv=3, random_state=0), X.c + X.a > 1.3
    grid = {"discrete": [False, True], "ifw": [False, True]}
    search = GridSearchCV(stack, grid, cv=KFold(2), scoring="neg_log_loss", error_score="raise")
    search.fit(X.drop(columns="c"), rare)
    scores = pd.DataFrame(search.cv_results_).groupby("param_ifw").mean_test_score
    assert search.best_params_["ifw"] is False  # class weights shift the probabilities
    assert scores.nunique().max() == 2


def test_setting_an_entrys_parameter_leaves_the_given_objects_as_they_were():
    ridge, screener = Ridge(), en.Screener()
    library = {"r": ridge, "s": en.Learner(ridge, screen=screener)}
    stack = en.SuperLearnerRegressor(library).set_params(r__alpha=5, s__alpha=6, s__screen__k=1)
    found = clone(stack).get_params()
    assert [found[key] for key in ("r__alpha", "s__alpha", "s__screen__k")] == [5, 6, 1]
    assert (ridge.alpha, screener.k, library["r"]) == (1, None, ridge)


def test_a_misspelt_parameter_of_an_entry_gets_the_nearest():
    with pytest.raises(ValueError, match="Did you mean 'max_depth'"):
        en.SuperLearnerRegressor(["cart"]).set_params(cart__maxdepth=2)


@pytest.mark.parametrize(
    ("entry", "keep"),
    [
        (en.Learner("glmnet", params={"alpha": 1e3}), ["b"]),
        (en.Learner("glmnet", params={"alpha": 1e3}, keep=1, columns=["a"]), None),
        (en.Learner(en.learners.GLMNetRegressor(alpha=1e3, keep=["b"]), screen="lasso"), None),
    ],
)
def test_a_kept_column_is_not_penalised(entry, keep):
    line = np.polyval(np.polyfit(X.b, y, 1), X.b)
    assert fit([entry], keep=keep).predict(X) == pytest.approx(line, abs=1e-5)


def test_a_super_learner_can_be_an_entry():
    stack = fit({"inner": en.SuperLearnerRegressor(["glm"], cv=2)}, formula="a * b", keep=["d"])
    assert stack.predict(X) == pytest.approx(fit(["glm"], formula="a * b + d").predict(X))
