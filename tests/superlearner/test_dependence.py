import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression

from ensemblage import Learner, RuleFitRegressor, SuperLearnerClassifier, SuperLearnerRegressor


class Formula(RegressorMixin, BaseEstimator):
    """Reads the user's own frame, and insists on its types."""

    def fit(self, X, y):
        self.types_ = X.dtypes
        return self

    def predict(self, X):
        assert X.dtypes.equals(self.types_)
        return truth(X)


def truth(X):
    days = (X.seen - pd.Timestamp("2020-01-01", tz="Asia/Tokyo")) / pd.Timedelta(days=1)
    return (X.age * (X.code == 2) + X.ldl.fillna(9) * X.smokes + days + (X.site == "a")).to_numpy()


@pytest.fixture(scope="module")
def X():
    random = np.random.default_rng(0)
    first = pd.Timestamp("2020-01-01", tz="Asia/Tokyo")
    return pd.DataFrame(
        {
            "age": random.integers(20, 80, 60),
            "ldl": pd.Series(random.normal(3, 1, 60), dtype="float32").mask(np.arange(60) < 5),
            "code": pd.Categorical(random.integers(1, 4, 60)),
            "site": random.choice(["a", "b"], 60),
            "smokes": random.random(60) < 0.5,
            "seen": first + pd.to_timedelta(random.integers(0, 30, 60), "D"),
        }
    ).set_axis([7] * 60)


@pytest.mark.parametrize("name", ["age", "ldl", "code", "site", "smokes", "seen"])
def test_a_learner_that_reads_the_raw_frame_sees_each_point_in_the_users_type(X, name):
    stack = SuperLearnerRegressor([Learner(Formula(), encode=False)], cv=2).fit(X, truth(X))
    before, table = X.copy(), stack.partial_dependence(X, name, grid=60)
    values = X[name].drop_duplicates().sort_values()
    expected = [truth(X.assign(**{name: value})).mean() for value in values]
    np.testing.assert_allclose(table.dependence, expected, rtol=1e-6)
    pd.testing.assert_frame_equal(X, before)


def test_a_raw_array_of_integers_takes_a_point_between_them():
    x = np.arange(40).reshape(20, 2) ** 2 % 17
    library = [Learner(LinearRegression(), encode=False)]
    stack = SuperLearnerRegressor(library, cv=2).fit(x, 2 * x[:, 0])
    np.testing.assert_allclose(stack.partial_dependence(x, 0, grid=[0.5, 3]).dependence, [1, 6])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_is_the_weighted_mean_probability_of_the_class(X, n_classes):
    y, weights = pd.qcut(truth(X), n_classes).codes, np.arange(60.0)
    stack = SuperLearnerClassifier(["glmnet", "cart"], cv=2, random_state=0).fit(X, y)
    risks = np.array([stack.predict_proba(X.assign(age=age)) for age in (30, 70)])
    options = {"grid": [30, 70], "sample_weight": weights}
    table = stack.partial_dependence(X, "age", **options)
    expected = np.average(risks, 1, weights).T.ravel()
    np.testing.assert_allclose(table.dependence, expected[-len(table) :])
    first = stack.partial_dependence(X, "age", positive_class=0, **options)
    np.testing.assert_allclose(first.dependence, expected[:2])


def test_the_link_scale_averages_log_odds(X):
    stack = SuperLearnerClassifier(["glmnet"], cv=2, random_state=0).fit(X, X.age > 50)
    table = stack.partial_dependence(X, "age", grid=[49], scale="link")
    expected = logit(stack.predict_proba(X.assign(age=49))[:, 1]).mean()
    assert table.dependence[0] == pytest.approx(expected)


def test_the_grid_and_the_table_are_those_of_a_rule_model(X):
    models = SuperLearnerRegressor(["glm"], cv=2), RuleFitRegressor(max_rules=20, cv=2)
    ours, theirs = (m.fit(X, truth(X)).partial_dependence(X, ["ldl", "site"]) for m in models)
    pd.testing.assert_frame_equal(*(table.drop(columns="dependence") for table in (ours, theirs)))
    assert models[0].partial_dependence(X, "age", plot=True).get_ylabel() == "Mean prediction"
