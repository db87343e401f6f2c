"""Kinds of input on which similar packages have gone wrong."""

import numpy as np
import pandas as pd
import polars
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

import ensemblage as en
from ensemblage.core.checks import EnsemblageWarning

FOREST = en.Learner("forest", params={"n_estimators": 10})


def regressor(*library, **options):
    return en.SuperLearnerRegressor(
        list(library or ["glm", FOREST]), **{"cv": 3, "random_state": 0} | options
    )


class Timid(LinearRegression):
    """Gives NaN far from its training rows."""

    def predict(self, X):
        return np.where(np.abs(X).max(axis=1) > 100, np.nan, super().predict(X))


def test_a_missing_outcome_leaves_given_folds_at_their_input_positions():
    folds = [([0, 1, 2], [3, 4, 5]), ([3, 4, 5], [0, 1, 2])]
    with pytest.warns(EnsemblageWarning, match="missing in 1 row"):
        stack = regressor("mean", cv=folds).fit(np.eye(6), [1, np.nan, 3, 4, 5, 6])
    assert_allclose(stack.cv_predictions_[:, 0], [5, 5, 5, 2, 2, 2])
    assert_array_equal(stack.folds_, folds)


def test_an_outcome_in_another_order_than_the_table_is_refused(X, trial):
    with pytest.raises(ValueError, match="same index labels in different orders"):
        regressor().fit(X.sort_values("a"), trial["number"])


def test_columns_are_matched_by_name(X, trial):
    stack = regressor().fit(X, trial["number"])
    assert_array_equal(stack.predict(trial.iloc[:, ::-1]), stack.predict(X))


def test_a_text_outcome_is_sent_to_the_classifier(X):
    with pytest.raises(ValueError, match="use SuperLearnerClassifier"):
        regressor().fit(X, ["yes", "no"] * 60)


def test_an_identifier_is_left_out(X, trial):
    with pytest.warns(EnsemblageWarning, match="'id' is left out"):
        stack = regressor().fit(X.assign(id=[f"p{i}" for i in range(120)]), trial["number"])
    assert_array_equal(stack.predict(X), regressor().fit(X, trial["number"]).predict(X))


@pytest.mark.parametrize("learner", ["glm", "cart"])
def test_of_300_postcodes_none_aliases_and_the_rare_are_pooled(learner):
    codes = np.append(np.arange(300).repeat(2), np.repeat([3, 259], 100))  # 259 is 3 in a byte
    X = pd.DataFrame({"postcode": [f"p{code:03}" for code in codes]})
    y = np.select([codes == 3, codes == 259], [10, -10], codes % 2)
    prediction = pd.Series(regressor(learner).fit(X, y).predict(X), codes)
    assert_allclose(prediction[3], 10)
    assert_allclose(prediction[259], -10)
    assert_allclose(prediction.drop([3, 259]), 148 / 298)


def test_a_level_is_the_same_as_a_whole_number_a_float_or_text():
    X = pd.DataFrame({"arm": pd.Categorical([1, 2] * 10)})
    stack = regressor("glm").fit(X, [5, 7] * 10)
    for levels in ([1, 2], [1.0, 2.0], ["1", "2"]):
        assert_allclose(stack.predict(pd.DataFrame({"arm": levels})), [5, 7])


def test_an_instant_is_one_value_in_any_unit_and_nat_is_missing():
    days = pd.Series(pd.date_range("2020-01-01", periods=21))
    stack = regressor("glm").fit(days.to_frame("day"), np.arange(21))
    for unit in ("s", "ms", "ns"):
        new = pd.Series([days[3], pd.NaT]).dt.as_unit(unit).to_frame("day")
        for frame in (new, polars.from_pandas(new)):
            assert_allclose(stack.predict(frame), [3, 10])


@pytest.mark.parametrize(("n_zeros", "rare"), [(98, np.ones(2)), (9950, np.arange(1.0, 51))])
def test_rare_values_among_zeros_are_still_told_apart(n_zeros, rare):
    x = np.append(np.zeros(n_zeros), rare)
    tree = en.Learner(
        "forest", params={"n_estimators": 1, "bootstrap": False, "min_samples_split": 2}
    )
    entries = regressor("glm", tree).fit(x[:, None], x).predict_entries(x[:, None])
    assert_allclose(entries, np.column_stack([x, x]), atol=1e-4)


@pytest.mark.parametrize("library", [["glm"], ["glm", "glm"]])
def test_a_constant_column_twins_and_a_library_of_one_all_fit(X, trial, library):
    padded, y = X.assign(constant=7), trial["number"]
    expected = LinearRegression().fit(X, y).predict(X)
    assert_allclose(regressor(*library).fit(padded, y).predict(padded), expected)


def test_a_class_that_one_site_holds_keeps_its_column(X):
    sites = np.arange(120) // 40
    y = np.where((sites == 0) & (X["b"] > 0), "b", np.where(X["a"] > 0, "c", "a"))
    stack = en.SuperLearnerClassifier(["glm", FOREST], cv=3, random_state=0).fit(X, y, groups=sites)
    unseen = stack.cv_predictions_[sites == 0]
    assert (unseen[:, :, 1] == 0).all()
    assert ((unseen[:, 0, 2] > 0.5) == (X["a"][sites == 0] > 0)).mean() > 0.9
    assert np.isfinite(stack.cv_risk_).all()


def test_six_sites_give_six_folds_at_every_level(X, trial):
    with pytest.warns(EnsemblageWarning, match="cv=10 is cut to 6 folds"):
        result = en.evaluate(
            regressor("glmnet", cv=10),
            X,
            trial["number"],
            keep_models=True,
            groups=np.arange(120) % 6,
        )
    assert [len(model.folds_) for model in result.fold_models] == [5] * 6
    assert result.errors == {}


def test_five_events_give_five_folds_and_not_leave_one_out():
    X, y = np.random.default_rng(0).normal(size=(5000, 2)), np.arange(5000) < 5
    stack = en.SuperLearnerClassifier(["glm", "glmnet"], cv="auto", random_state=0).fit(X, y)
    assert [y[test].sum() for _, test in stack.folds_] == [1] * 5
    assert stack.errors_ == {}


def test_a_rule_model_stays_bounded_far_outside_its_training_rows():
    x = np.linspace(0, 16, 80)[:, None]
    stack = regressor("rulefit", cv=2).fit(x, np.maximum(x[:, 0] - 8, 0))
    assert stack.predict([[1000]]) == pytest.approx(stack.predict([[16]]))


def test_an_entry_that_gives_nan_matters_only_if_it_has_weight(X, trial):
    far, y = X[:1] + 1000, trial["number"]
    idle = regressor("glm", en.Learner(Timid(), columns=["c"]), discrete=True).fit(X, y)
    assert_allclose(idle.predict(far), LinearRegression().fit(X, y).predict(far))
    with pytest.raises(ValueError, match=r"'Timid' cannot predict.*NaN"):
        regressor("mean", Timid()).fit(X, y).predict(far)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_one_row_is_predicted_as_in_a_batch(X, trial, n_classes):
    stack = en.SuperLearnerClassifier(["glm", FOREST], cv=2).fit(X, trial["count"] % n_classes)
    assert_allclose(stack.predict_proba(X[:1]), stack.predict_proba(X)[:1], strict=True)
    assert_array_equal(stack.predict(X[:1]), stack.predict(X)[:1], strict=True)


def test_cross_predict_refuses_a_level_that_the_table_lacks(X, trial):
    X = X.assign(treated=["yes", "no"] * 60)
    result = en.evaluate(regressor("glm"), X, trial["number"], keep_models=True)
    with pytest.raises(ValueError, match="'treated' holds '1'"):
        result.cross_predict(X.assign(treated=1))


def test_a_number_means_the_column_that_has_it_as_its_label():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=[1, 2, 2020])
    stack = en.SuperLearnerRegressor([en.Learner("glm", columns=[1, 2020])], cv=2)
    assert stack.fit(X, X[1] + X[2020]).cv_risk_ == pytest.approx([0], abs=1e-9)


def test_true_and_one_are_the_same_class():
    X, y = np.arange(20.0)[:, None], np.arange(20) % 10 > 3
    for trained, given in ((y, y * 1), (y * 1.0, y)):
        model = en.learners.GLMClassifier().fit(X, trained)
        assert model.score(X, given) == np.mean(model.predict(X) == y)
