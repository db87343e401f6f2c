"""Metrics equal scikit-learn's, and their errors equal the jackknife's."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

import ensemblage as en
from ensemblage.core.checks import EnsemblageWarning
from ensemblage.learners import GLMClassifier, GLMRegressor
from tests.strategies import quickly

N = 600
random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(N, 2)), columns=["a", "b"])
weights, site, years = random.uniform(0.5, 2, N), np.arange(N) % 60, random.uniform(0.2, 5, N)
signal = X.a.to_numpy() + random.normal(size=60)[site] / 2
numbers, counts = signal + random.normal(size=N), random.poisson(years * np.exp(signal / 2))
events = random.random(N) < expit(signal - 0.5)
labels, grades = np.where(events, "ill", "well"), np.digitize(numbers, [-0.7, 0.7])
fractions = expit(numbers)


def found(table, name="super_learner", column="estimate"):
    return table[table["name"] == name].set_index("metric")[column].to_dict()


def evaluated(kind, y, loss=None, **options):
    stack = kind(["mean", "glm"], cv=3, loss=loss, random_state=0)
    return en.evaluate(stack, X, y, sample_weight=weights, **options)


def test_numbers_get_r2_errors_and_calibration():
    result = evaluated(en.SuperLearnerRegressor, numbers)
    p, weighted = result.predictions, {"sample_weight": weights}
    assert found(result.metrics()) == pytest.approx(
        {
            "r2": metrics.r2_score(numbers, p, **weighted),
            "rmse": metrics.root_mean_squared_error(numbers, p, **weighted),
            "mae": metrics.mean_absolute_error(numbers, p, **weighted),
            "calibration_slope": np.polyfit(p, numbers, 1, w=weights**0.5)[0],
            "calibration_intercept": np.average(numbers - p, weights=weights),
        }
    )
    assert result.metrics()["name"].unique().tolist() == result.summary().index.tolist()


def test_two_classes_get_auc_brier_and_calibration_of_the_named_class():
    result = evaluated(en.SuperLearnerClassifier, labels)
    p, weighted = 1 - result.predictions, {"sample_weight": weights}
    line = LogisticRegression(C=np.inf, tol=1e-10).fit(logit(p)[:, None], events, **weighted)
    table = result.metrics(positive_class="ill")
    assert found(table) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(events, p, **weighted),
            "brier": metrics.brier_score_loss(events, p, **weighted),
            "log_loss": metrics.log_loss(events, p, **weighted),
            "calibration_slope": line.coef_.item(),
            "calibration_intercept": brentq(
                lambda a: weights @ (events - expit(a + logit(p))), -1, 1
            ),
        },
        abs=1e-6,
    )
    assert set(table["positive_class"]) == {"ill"}
    assert set(result.metrics()["positive_class"]) == {"well"}
    assert found(table, column="se")["log_loss"] == pytest.approx(result.summary().se.super_learner)


def test_many_classes_get_the_mean_auc_or_one_class_against_the_rest():
    result = evaluated(en.SuperLearnerClassifier, grades)
    p, weighted = result.predictions, {"sample_weight": weights}
    assert found(result.metrics()) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(grades, p, multi_class="ovr", **weighted),
            "brier": np.average(np.square(p - np.eye(3)[grades]).sum(axis=1), weights=weights),
            "log_loss": metrics.log_loss(grades, p, **weighted),
            "accuracy": metrics.accuracy_score(grades, p.argmax(axis=1), **weighted),
        }
    )
    expected = metrics.roc_auc_score(grades == 2, p[:, 2], **weighted)
    assert found(result.metrics(positive_class=2))["auc"] == pytest.approx(expected)


def test_counts_are_calibrated_as_rates_so_that_exposure_earns_no_credit():
    result = evaluated(en.SuperLearnerRegressor, counts, "poisson", exposure=years)
    p, own = result.predictions, found(result.metrics())
    line = PoissonRegressor(alpha=0, tol=1e-10)
    line.fit(np.log(p / years)[:, None], counts / years, sample_weight=weights * years)
    as_rates = {"sample_weight": weights * years, "power": 1}
    assert own["calibration_slope"] == pytest.approx(line.coef_.item(), abs=1e-6)
    assert own["calibration_intercept"] == pytest.approx(np.log(weights @ counts / (weights @ p)))
    assert own["deviance_explained"] == pytest.approx(
        metrics.d2_tweedie_score(counts / years, p / years, **as_rates)
    )


@pytest.mark.parametrize(
    ("model", "y", "extra"),
    [
        (GLMRegressor(), numbers, {}),
        (GLMRegressor(loss="log_loss"), fractions, {}),
        (GLMRegressor(loss="poisson"), counts, {"exposure": years}),
        (GLMClassifier(), labels, {}),
        (GLMClassifier(), grades, {}),
    ],
)
def test_standard_errors_agree_with_leaving_out_one_group_at_a_time(model, y, extra):
    model.fit(X[:40], y[:40], **{name: values[:40] for name, values in extra.items()})
    table = en.validate(model, X, y, weights, site, **extra)
    left_out = [
        en.validate(model, X, y, weights * (site != k), **extra).estimate for k in range(60)
    ]
    assert table["se"].to_numpy() == pytest.approx(np.std(left_out, axis=0) * 59**0.5, rel=0.1)
    assert ((table["low"] < table["estimate"]) & (table["estimate"] < table["high"])).all()


def test_repeating_the_same_folds_adds_no_evidence():
    once = en.evaluate(GLMClassifier(), X, labels, cv=3)
    twice = en.evaluate(GLMClassifier(), X, labels, cv=once.folds * 2)
    pd.testing.assert_frame_equal(once.metrics(), twice.metrics(), atol=1e-6)


def test_by_scores_each_subgroup_alone_in_the_order_of_its_categories():
    model = GLMRegressor().fit(X, numbers)
    band = pd.Series(pd.Categorical.from_codes(site % 3 - 1, ["young", "old"]))
    table = en.validate(model, X, numbers, weights, site, by=band)
    old = (band == "old").to_numpy()
    alone = en.validate(model, X[old], numbers[old], weights[old], site[old])
    assert table["by"].cat.codes.unique().tolist() == [0, 1, -1]
    pd.testing.assert_frame_equal(table[5:10].drop(columns="by").reset_index(drop=True), alone)


def test_within_one_group_the_rows_are_the_units():
    model = GLMRegressor().fit(X, numbers)
    pd.testing.assert_frame_equal(
        en.validate(model, X, numbers, groups=site % 3, by=site % 3),
        en.validate(model, X, numbers, by=site % 3),
    )


@pytest.mark.filterwarnings("error")
def test_what_the_rows_cannot_tell_is_nan():
    model = GLMClassifier().fit(X, events)
    no_events = en.validate(model, X[~events], events[~events]).set_index("metric").estimate
    assert no_events.dropna().index.tolist() == ["brier", "log_loss"]
    separated = en.validate(model, X, model.predict(X)).set_index("metric")
    assert separated.estimate["auc"] == pytest.approx(1)
    assert np.isnan([separated.estimate["calibration_slope"], separated.low["auc"]]).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@quickly(40)
@given(st.lists(st.tuples(st.integers(-9, 9), st.booleans(), st.integers(1, 3)), min_size=1))
def test_a_whole_weight_is_a_repeated_row(records):
    x, y, times = (np.array(part) for part in zip(*records, strict=True))
    for model in (LogisticRegression(), LinearRegression()):
        model.fit([[-1], [0], [1], [2]], [False, True, False, True])
        weighted = en.validate(model, x[:, None], y, times, np.arange(len(x)))
        rows = np.arange(len(x)).repeat(times)
        repeated = en.validate(model, x[rows, None], y[rows], groups=rows)
        columns = ["estimate", "se"]
        pd.testing.assert_frame_equal(weighted[columns], repeated[columns], atol=1e-6)


class Counting(RegressorMixin, BaseEstimator):
    """It cannot predict large values."""

    n_fits = 0

    def fit(self, X, y):
        Counting.n_fits += 1
        self.mean_ = y.mean() + 100
        return self

    def predict(self, X):
        return np.where(X["a"] > 50, np.nan, self.mean_)


def test_validate_refits_nothing_and_outlives_an_unused_entry_that_cannot_predict():
    stack = en.SuperLearnerRegressor({"odd": Counting(), "glm": "glm"}, cv=3, discrete=True)
    stack.fit(X, numbers)
    n_fits, cohort = Counting.n_fits, X.assign(a=X.a.where(X.index > 0, 60))[["b", "a"]]
    with pytest.warns(EnsemblageWarning, match="'odd' cannot predict"):
        table = en.validate(stack, cohort, numbers)
    assert Counting.n_fits == n_fits
    assert table["name"].unique().tolist() == ["super_learner", "discrete", "glm", "odd"]
    assert found(table)["r2"] == pytest.approx(metrics.r2_score(numbers, stack.predict(cohort)))
    assert table.query("failed")["estimate"].isna().tolist() == [True] * 5


def test_validate_takes_another_package_s_model():
    model = LogisticRegression().fit(X, labels)
    expected = metrics.roc_auc_score(labels, model.predict_proba(X)[:, 1])
    assert en.validate(model, X, labels).estimate[0] == pytest.approx(expected)
    assert en.validate(model, X, labels, plot=True).get_ylabel() == "Observed share of well"


def test_densities_and_survival_get_their_own_losses():
    times = np.column_stack([years, events])
    for model, y in (
        (en.SuperLearnerDensity(["glm"], cv=3), numbers),
        (en.SuperLearnerSurvival(["glm"], cv=3), times),
    ):
        result = en.evaluate(model, X[:150], y[:150], random_state=0)
        own = found(result.metrics())
        assert own[result.loss] == pytest.approx(result.summary().loss.super_learner)
        new = found(en.validate(result, X[150:], y[150:]))
        for loss in result.model.outcome_.losses:
            assert new[loss.name] == pytest.approx(own[loss.name], rel=0.3)
        assert len(result.plot("weights").patches) == 1
        if y is numbers:
            with pytest.raises(ValueError, match="not defined for a density outcome"):
                result.plot("fitted")


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (labels, {"by": site[:5]}, "by must have one value for each of the 600 rows"),
        (labels, {"positive_class": "Ill"}, "Did you mean 'ill'"),
        (labels, {"plot": "comparison"}, "plot='comparison' is not known"),
        (labels, {"plot": "roc", "by": site}, "by is for the table"),
        (events, {}, "but the classes are 'ill', 'well'"),
    ],
)
def test_validate_names_a_wrong_argument(y, options, message):
    with pytest.raises(ValueError, match=message):
        en.validate(GLMClassifier().fit(X, labels), X, y, **options)


def test_validate_needs_a_fitted_model():
    with pytest.raises(ValueError, match="Fit it first"):
        en.validate(GLMClassifier(), X, labels)
