"""Estimators from other packages as entries: what they are given, and how they may fail."""

from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    RandomForestRegressor,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import ensemblage as en

random = np.random.default_rng(2)
numbers = pd.DataFrame(random.normal(size=(60, 2)), columns=["a", "b"])
X = numbers.assign(b=numbers.b.mask(numbers.index < 5), site=["x", "y", "x", "z"] * 15)
y = 2 * numbers.a + (X.site == "y") + random.normal(size=60) / 2
weights, groups = random.uniform(0.1, 3, 60), np.arange(60) % 10


class Spy(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.seen_ = X
        return self

    def predict(self, X):
        return np.zeros(len(X))


class Faulty(LinearRegression):
    FAULTS: ClassVar = {
        "raises": lambda values: 1 / 0,
        "nan": lambda values: values * np.nan,
        "wide": lambda values: np.column_stack([values, values]),
        "short": lambda values: values[1:],
        "none": lambda values: None,
    }

    def predict(self, X):
        return self.FAULTS[self.fault](super().predict(X))


class Vandal(RegressorMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        y[:] = sample_weight[:] = 0
        self.predict(X)
        return self

    def predict(self, X):
        getattr(X, "iloc", X)[:, 0] = 0.0
        return np.zeros(len(X))


def fit(entry, X=X, y=y, kind=en.SuperLearnerRegressor, **rows):
    stack = kind({"e": entry}, cv=3, random_state=0).fit(X, y, **rows)
    return stack, stack.learners_["e"]


def test_an_outside_learner_gets_numbers_with_fills_dummies_and_flags():
    expected = pd.DataFrame(
        {
            "a": X.a,
            "b": X.b.fillna(X.b.median()),
            "site=y": X.site == "y",
            "site=z": X.site == "z",
            "b is missing": X.b.isna(),
        }
    )
    pd.testing.assert_frame_equal(fit(Spy())[1].seen_, expected.astype(float))


@pytest.mark.parametrize("table", [X, pl.from_pandas(X)], ids=["pandas", "polars"])
def test_encode_false_hands_over_the_columns_as_they_are(table):
    seen = fit(en.Learner(Spy(), encode=False, columns=["site", "b"]), table)[1].seen_
    pd.testing.assert_frame_equal(seen, X[["site", "b"]])


def test_encode_false_with_a_formula_hands_over_its_terms():
    seen = fit(en.Learner(Spy(), encode=False, formula="site + I(a^2)"))[1].seen_
    assert seen.to_dict("list") == {"site": list(X.site), "I(a ** 2)": list(X.a**2)}


@pytest.mark.parametrize("table", [X, pl.from_pandas(X)], ids=["pandas", "polars"])
def test_a_pipeline_that_starts_with_a_column_transformer_is_fitted_as_it_would_be_alone(table):
    columns = make_column_transformer((OneHotEncoder(), ["site"]), (SimpleImputer(), ["a", "b"]))
    pipeline = make_pipeline(columns, Ridge())
    stack, _ = fit(pipeline, table)
    assert stack.predict(table[["site", "b", "a"]]) == pytest.approx(pipeline.fit(X, y).predict(X))


def test_an_imputer_gets_the_missing_values():
    _, pipeline = fit(make_pipeline(SimpleImputer(strategy="constant", fill_value=-9), Spy()))
    assert (pipeline[-1].seen_[:5, 1] == -9).all()


def test_a_learner_that_accepts_nan_gets_the_missing_values():
    class Tolerant(Spy):
        def __sklearn_tags__(self):
            return HistGradientBoostingRegressor().__sklearn_tags__()

    assert fit(Tolerant())[1].seen_.b.isna().sum() == 5


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "entry",
    [
        LinearRegression(),
        make_pipeline(StandardScaler(), LinearRegression()),
        make_pipeline(StandardScaler(), make_pipeline(LinearRegression())),
        make_pipeline(StandardScaler(), en.learners.GLMRegressor()),
        make_pipeline(StandardScaler(), GridSearchCV(LinearRegression(), {}, cv=2)),
        GridSearchCV(make_pipeline(StandardScaler(), LinearRegression()), {}, cv=2),
        TransformedTargetRegressor(LinearRegression(), transformer=StandardScaler()),
        VotingRegressor([("a", LinearRegression()), ("b", LinearRegression())]),
    ],
)
@pytest.mark.filterwarnings("ignore:The scoring .* does not support sample_weight")
def test_weights_reach_the_step_that_predicts(entry, routing):
    expected = LinearRegression().fit(numbers, y, weights).predict(numbers)
    with config_context(enable_metadata_routing=routing):
        stack, _ = fit(entry, numbers, sample_weight=weights)
        assert stack.predict(numbers) == pytest.approx(expected)


@pytest.mark.parametrize(
    "entry", [KNeighborsRegressor(), VotingRegressor([("knn", KNeighborsRegressor())])]
)
def test_a_learner_without_weights_is_fitted_without_them_and_judged_with_them(entry):
    with pytest.warns(UserWarning, match="'e' cannot take sample_weight"):
        stack, _ = fit(entry, numbers, sample_weight=weights)
    errors = (stack.cv_predictions_[:, 0] - y) ** 2
    assert stack.cv_risk_[0] == pytest.approx(np.average(errors, weights=weights))
    assert stack.predict(numbers) == pytest.approx(entry.fit(numbers, y).predict(numbers))


@pytest.mark.parametrize(
    ("entry", "tuner"),
    [
        (LassoCV(alphas=3), lambda model: model),
        (make_pipeline(StandardScaler(), make_pipeline(LassoCV(alphas=3))), lambda m: m[1][0]),
        (GridSearchCV(Ridge(), {"alpha": [1]}, cv=2), lambda model: model),
        (GridSearchCV(Ridge(), {"alpha": [1]}, cv=GroupKFold(2)), lambda model: model),
        (StackingRegressor([("r", Ridge())], cv=2), lambda model: model),
        (TransformedTargetRegressor(LassoCV(alphas=3)), lambda model: model.regressor_),
    ],
)
def test_an_outside_learners_own_folds_keep_groups_whole(entry, tuner):
    folds = tuner(fit(entry, groups=groups)[1]).cv
    assert len(folds) >= 2
    assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)


def test_an_outside_learners_own_folds_keep_the_time_order():
    times = random.permutation(60)
    folds = fit(LassoCV(alphas=3), time_order=times)[1].cv
    assert len(folds) == 5 and all(times[a].max() < times[b].min() for a, b in folds)


def test_our_learner_in_a_pipeline_tunes_itself_on_groups():
    pipeline = make_pipeline(StandardScaler(), en.learners.GLMNetRegressor(random_state=0))
    alone = en.learners.GLMNetRegressor(random_state=0)
    alone.fit(StandardScaler().fit_transform(numbers), y, groups=groups)
    assert fit(pipeline, numbers, groups=groups)[1][-1].cv_losses_ == pytest.approx(
        alone.cv_losses_
    )


def test_routing_sends_weights_and_groups_through_a_pipeline_to_the_ensemble():
    stack = en.SuperLearnerRegressor([LinearRegression()], cv=3, random_state=0)
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = make_pipeline(scaler, stack).fit(
            numbers, y, sample_weight=weights, groups=groups
        )
    expected = LinearRegression().fit(numbers, y, weights).predict(numbers)
    assert pipeline.predict(numbers) == pytest.approx(expected)
    assert not any(set(groups[train]) & set(groups[test]) for train, test in stack.folds_)


@pytest.mark.parametrize(
    "entry",
    [
        make_pipeline(StandardScaler(), RandomForestRegressor(3)),
        LassoCV(alphas=30, cv=KFold(2, shuffle=True)),
    ],
)
def test_the_ensembles_seed_fixes_an_outside_learner(entry):
    np.testing.assert_array_equal(fit(entry)[0].cv_predictions_, fit(entry)[0].cv_predictions_)


def test_probabilities_follow_the_ensembles_classes():
    labels = np.array(["low", "mid", "high"])[np.digitize(y, [-1, 1])]
    stack, _ = fit(LogisticRegression(), numbers, labels, en.SuperLearnerClassifier)
    expected = LogisticRegression().fit(numbers, labels).predict_proba(numbers)
    np.testing.assert_allclose(stack.predict_proba(numbers), expected, atol=1e-8)


def test_a_classifier_without_probabilities_is_told_to_be_calibrated():
    with pytest.raises(ValueError, match="CalibratedClassifierCV"):
        fit(LinearSVC(), X, y > 0, en.SuperLearnerClassifier)
    calibrated = CalibratedClassifierCV(LinearSVC(), cv=2)
    assert fit(calibrated, X, y > 0, en.SuperLearnerClassifier, groups=groups)[0].cv_risk_ < 0.6


@pytest.mark.parametrize("fault", Faulty.FAULTS)
def test_a_faulty_learner_costs_only_itself(fault):
    faulty = type("Faulty", (Faulty,), {"fault": fault})()
    stack = en.SuperLearnerRegressor({"bad": faulty, "e": "glm"}, cv=3, random_state=0)
    with pytest.warns(UserWarning, match="'bad' failed"):
        stack.fit(X, y)
    assert list(stack.errors_) == ["bad"] and list(stack.weights_) == [0, 1]
    np.testing.assert_array_equal(stack.predict(X), fit("glm")[0].predict(X))


@pytest.mark.parametrize("encode", [True, False])
@pytest.mark.parametrize("table", [numbers.copy(), numbers.to_numpy().copy()])
def test_a_learner_that_changes_its_input_harms_no_other(table, encode):
    vandal = en.Learner(Vandal(), encode=encode)
    library = [vandal, "glm", en.Learner(LinearRegression(), encode=encode), vandal]
    stack = en.SuperLearnerRegressor(library, cv=3, random_state=0).fit(table, y, weights)
    expected = fit("glm", numbers, sample_weight=weights)[0].cv_predictions_
    assert not stack.errors_
    np.testing.assert_allclose(stack.cv_predictions_[:, 1:3], expected.repeat(2, axis=1))
    np.testing.assert_array_equal(table, numbers)
