"""The Super Learner's method, against R's SuperLearner 2.0 and against naive twins."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    PredefinedSplit,
    RepeatedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)

import ensemblage as en

LIBRARY = {
    "mean": "mean",
    "a": en.Learner("glm", columns=["a"]),
    "bc": en.Learner("glm", columns=["b", "c"]),
    "ac": en.Learner("glm", columns=["a", "c"]),
}
NEW = pd.DataFrame({"a": [-1, 0.5], "b": [1, 0], "c": [0, 2]})
# By outcome and by whether obsWeights were given: Z[1, ], colMeans(Z^2), coef, SL.predict, cvRisk.
FROM_R = {
    ("number", False): (
        [4.571831017, 2.633137250, 4.004670558, 2.635967909],
        [19.85962020, 22.69413422, 21.56926054, 22.80741693],
        [0, 0.3193833374, 0.2639108944, 0.4167057682],
        [3.350226474, 5.593391604],
        [6.915715718, 4.035798538, 5.830193976, 3.998453429],
    ),
    ("number", True): (
        [4.587856168, 2.685347199, 3.932067213, 2.675368452],
        [19.33190373, 22.58125124, 21.51932587, 22.64124290],
        [0, 0.1083386225, 0.3144649776, 0.5771963999],
        [3.264704801, 5.546776736],
        [8.529054890, 5.011481470, 6.787821203, 4.951919102],
    ),
    ("binary", False): (
        [0.4, 0.2588745660, 0.2049453094, 0.2509443454],
        [0.1541666667, 0.1743983246, 0.2175313036, 0.1764413357],
        [0, 0.2723927715, 0.7276072285, 0],
        [0.2148834415, 0.5378364263],
        [0.2436111111, 0.2232933083, 0.1810494550, 0.2236915538],
    ),
    ("binary", True): (
        [0.3938091802, 0.2613143008, 0.1924922201, 0.2469229422],
        [0.1388426426, 0.1519905172, 0.1966292965, 0.1538202198],
        [0, 0.2041925351, 0.7958074649, 0],
        [0.1949533358, 0.4680137269],
        [0.2970029291, 0.2812577896, 0.2300096767, 0.2916515621],
    ),
}


@pytest.fixture
def stack(X, trial, folds):
    return en.SuperLearnerRegressor(LIBRARY, cv=folds).fit(X, trial["number"])


@pytest.mark.parametrize(("outcome", "weighted"), FROM_R)
def test_level_one_data_weights_and_predictions_are_those_of_r(X, trial, folds, outcome, weighted):
    first_row, mean_squares, weights, predictions, risks = FROM_R[outcome, weighted]
    w = trial["weight"] if weighted else np.ones(120)
    if outcome == "number":
        stack = en.SuperLearnerRegressor(LIBRARY, meta_learner="nnls", cv=folds)
        ours = stack.fit(X, trial[outcome], w).predict(NEW)
    else:
        stack = en.SuperLearnerClassifier(LIBRARY, meta_learner="nnls", cv=folds, loss="brier")
        ours = stack.fit(X, trial[outcome], w).predict_proba(NEW)[:, 1]
    assert_allclose(stack.cv_predictions_[0], first_row, 0, 1e-6)
    assert_allclose(np.square(stack.cv_predictions_).mean(axis=0), mean_squares, 0, 1e-6)
    assert_allclose(stack.weights_, weights, 0, 1e-6)
    assert_allclose(ours, predictions, 0, 1e-6)
    assert_allclose(stack.cv_risk_ * w.mean(), risks, 0, 1e-6)  # R divides by n, not by sum(w)


def test_a_prediction_is_the_weighted_sum_of_the_refitted_entries(stack, X, trial):
    entries = stack.predict_entries(NEW)
    alone = LinearRegression().fit(X[["b", "c"]], trial["number"])
    assert_allclose(entries["bc"], alone.predict(NEW[["b", "c"]]))
    assert_allclose(stack.learners_["bc"].coef_, alone.coef_)
    assert_allclose(stack.predict(NEW), entries @ stack.weights_)


def test_the_standard_error_counts_groups_and_not_rows(X, trial):
    y, groups = trial["number"], np.arange(120) // 6
    stack = en.SuperLearnerRegressor(["glm"], cv=4, random_state=0).fit(X, y, groups=groups)
    by_group = np.square(y - stack.cv_predictions_[:, 0]).groupby(groups).mean()
    assert stack.cv_risk_se_[0] == pytest.approx(by_group.sem())


def test_discrete_takes_the_lowest_risk_and_the_first_on_ties(X, trial, folds):
    stack = en.SuperLearnerRegressor(["mean", "glm", "glm"], cv=folds, discrete=True)
    assert_array_equal(stack.fit(X, trial["number"]).weights_, [0, 1, 0])


def test_ifw_weighs_classes_by_each_fits_own_counts_and_multiplies_case_weights(X, trial, folds):
    y, w = (trial["number"] > 6.5).to_numpy() * 1, trial["weight"].to_numpy()

    def balanced(rows):
        return w[rows] * np.bincount(y[rows]).max() / np.bincount(y[rows])[y[rows]]

    stack = en.SuperLearnerClassifier(["mean"], cv=folds, ifw=True).fit(X, y, w)
    p = stack.cv_predictions_[:, 0]
    for train, test in folds:
        assert_allclose(p[test], np.average(y[train], weights=balanced(train)))
    losses = -np.log(np.where(y, p, 1 - p))
    assert stack.cv_risk_[0] == pytest.approx(np.average(losses, weights=balanced(np.arange(120))))


def test_a_loss_function_decides_the_risks_and_the_weights(X, trial, folds):
    def too_low(y, prediction):
        return np.square(y - prediction) * np.where(prediction < y, 9, 1)

    y = trial["number"].to_numpy()
    stack = en.SuperLearnerRegressor(LIBRARY, cv=folds, loss=too_low).fit(X, y)
    Z = stack.cv_predictions_
    assert_allclose(stack.cv_risk_, too_low(y[:, None], Z).mean(axis=0))
    rivals = Z @ np.random.default_rng(0).dirichlet(np.full(4, 0.5), 2000).T
    assert too_low(y, Z @ stack.weights_).mean() <= too_low(y[:, None], rivals).mean(axis=0).min()
    assert "Risk: too_low" in str(stack)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "brier"}, "not a loss for a continuous"),
        ({"loss": lambda y, p: np.mean(y - p)}, "one number for each row"),
        ({"meta_learner": "nnsl"}, "Did you mean 'nnls'"),
        ({"meta_learner": "auc"}, "for a binary outcome"),
        ({"ifw": True}, "needs a classifier"),
        ({"discrete": "yes"}, "discrete='yes'"),
        ({"cv": 1}, "cv must be"),
        ({"cv": [(np.arange(80), np.arange(70, 120))]}, "tests on rows that it trains on"),
    ],
)
def test_a_wrong_option_is_named(X, trial, options, message):
    with pytest.raises(ValueError, match=message):
        en.SuperLearnerRegressor(["glm"], **options).fit(X, trial["number"])


@pytest.mark.parametrize("change", [{"meta_learner": "nnls"}, {"discrete": True}])
def test_recombining_equals_a_new_fit_and_refits_nothing(stack, X, trial, change):
    before, changed = stack.predict(NEW), stack.recombine(**change)
    fresh = clone(stack).set_params(**change).fit(X, trial["number"])
    assert_allclose(changed.predict(NEW), fresh.predict(NEW))
    assert changed.learners_["a"] is stack.learners_["a"]
    assert_array_equal(stack.predict(NEW), before)


@pytest.mark.parametrize(
    ("cv", "n_folds"),
    [
        (None, 10),
        (3, 3),
        ("auto", 20),
        ("loo", 120),
        (KFold(4, shuffle=True), 4),
        (PredefinedSplit(np.arange(120) % 5), 5),
        ([(np.arange(120) % 2 == k, np.arange(120) % 2 != k) for k in (0, 1)], 2),
    ],
)
def test_every_form_of_cv_gives_held_out_predictions(X, trial, cv, n_folds):
    X, y = X.to_numpy(), trial["number"].to_numpy()
    stack = en.SuperLearnerRegressor(["glm"], cv=cv, random_state=0).fit(X, y)
    assert len(stack.folds_) == n_folds
    expected = cross_val_predict(LinearRegression(), X, y, cv=stack.folds_)
    assert_allclose(stack.cv_predictions_[:, 0], expected)


def test_with_repeated_folds_every_held_out_prediction_counts(X, trial):
    y, cv = trial["number"].to_numpy(), RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    stack = en.SuperLearnerRegressor(["glm"], cv=cv).fit(X, y)
    halves = stack.folds_[:3], stack.folds_[3:]
    repeats = np.array([cross_val_predict(LinearRegression(), X, y, cv=half) for half in halves])
    assert_allclose(stack.cv_predictions_[:, 0], repeats.mean(axis=0))
    assert stack.cv_risk_[0] == pytest.approx(np.square(repeats - y).mean())


def test_rows_that_are_never_held_out_have_no_prediction_and_no_say(X, trial):
    y = trial["number"].to_numpy()
    stack = en.SuperLearnerRegressor(["glm"], cv=TimeSeriesSplit(3)).fit(X, y)
    held_out = stack.cv_predictions_[:, 0]
    assert_array_equal(np.isnan(held_out), np.arange(120) < 30)
    assert stack.cv_risk_[0] == pytest.approx(np.square(held_out - y)[30:].mean())


@pytest.mark.parametrize(("cv", "n_folds"), [("loo", 8), (GroupKFold(4), 4)])
def test_groups_reach_loo_and_splitters(X, trial, cv, n_folds):
    groups = np.arange(120) % 8
    stack = en.SuperLearnerRegressor(["glm"], cv=cv).fit(X, trial["number"], groups=groups)
    assert [len(set(groups[test])) for _, test in stack.folds_] == [8 // n_folds] * n_folds


def test_the_summary_and_the_print_list_entries_by_risk(stack):
    summary = stack.summary()
    assert list(summary.index) == ["ac", "a", "bc", "mean"]
    assert list(summary.columns) == ["risk", "se", "weight", "seconds"]
    lines = str(stack).splitlines()
    assert lines[:3] == [
        "SuperLearnerRegressor: continuous outcome, 120 rows",
        "Meta-learner: convex",
        "Risk: mean squared error over 4 folds",
    ]
    assert lines[5].split()[:2] == ["ac", "3.998"]


def test_an_unfitted_model_prints_its_plan_and_predicts_nothing():
    stack = en.SuperLearnerClassifier(discrete=True)
    assert "not yet fitted\nLibrary:\n  glm\n  glmnet\n  forest\n" in str(stack)
    assert str(stack).endswith("(discrete)\nFolds: 10")
    for use in (stack.summary, stack.recombine, lambda: stack.predict(NEW)):
        with pytest.raises(NotFittedError):
            use()


def test_a_pickled_model_predicts_the_same(stack):
    assert_array_equal(pickle.loads(pickle.dumps(stack)).predict(NEW), stack.predict(NEW))
