"""Discrimination and calibration of a survival model's risk by its horizon."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import ensemblage as en

METRICS = ["auc", "calibration_slope", "calibration_intercept"]

random = np.random.default_rng(0)
X, weights = random.normal(size=(300, 2)), random.uniform(0.5, 2, 300)
site, families = np.arange(300) % 2, np.arange(300) // 3
onset = np.ceil(10 * random.exponential(np.exp(-0.6 * X[:, 0]))) / 10  # tied, also at the horizon
leaving = np.ceil(10 * random.exponential(1 + 3 * site)) / 10
y = np.column_stack([np.minimum(onset, leaving), onset <= leaving])


def stack(**options):
    return en.SuperLearnerSurvival(["glm"], horizon=1, cv=3, random_state=0, **options)


def own(table, columns="estimate"):
    return table.query("name == 'glm'").set_index("metric").loc[METRICS, columns]


def known_statuses(y, weights):
    """Who had the event by time 1, and each one's weight over the chance of knowing that."""
    time, event = y[:, 0], y[:, 1] == 1

    def uncensored_before(moment):
        chance = 1
        for t in np.unique(time[~event & (time < moment)]):
            leavers = weights[~event & (time == t)].sum()
            chance *= 1 - leavers / (leavers + weights[time > t].sum())
        return chance

    is_case = event & (time <= 1)
    chances = [uncensored_before(min(t, 1)) for t in time]
    return is_case, weights * (is_case | (time >= 1)) / chances


def naive(risks, y, weights):
    is_case, w = known_statuses(y, weights)
    wins = (1 + np.sign(risks[is_case, None] - risks[~is_case])) / 2
    area = np.average(wins, weights=np.outer(w[is_case], w[~is_case]))
    line = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10)
    slope = line.fit(logit(risks)[:, None], is_case, w).coef_.item()
    return [area, slope, brentq(lambda a: w @ (is_case - expit(a + logit(risks))), -5, 5)]


@pytest.fixture(scope="module")
def result():
    return en.evaluate(stack(), X, y, sample_weight=weights, groups=families)


def test_held_out_metrics_are_those_of_a_naive_twin_overall_and_by_site(result):
    risks = 1 - (1 - result.predictions).prod(axis=1)
    assert_allclose(own(result.metrics()), naive(risks, y, weights), atol=1e-6)
    for code, table in result.metrics(by=site).groupby("by"):
        rows = site == code
        assert_allclose(own(table), naive(risks[rows], y[rows], weights[rows]), atol=1e-6)


def test_without_censoring_they_are_the_binary_metrics_with_their_intervals():
    timed = stack(periods=1).fit(X[:150], (onset[:150], np.ones(150)))
    binary = en.SuperLearnerClassifier(["glm"], cv=3).fit(X[:150], onset[:150] <= 1)
    found, expected = (
        own(en.validate(model, X, outcome, weights, families), ["estimate", "se", "low", "high"])
        for model, outcome in ((timed, (onset, np.ones(300))), (binary, onset <= 1))
    )
    assert_allclose(found, expected, atol=1e-5)


def test_copies_within_a_group_narrow_no_interval(result):
    rows, columns = np.arange(300).repeat(2), ["estimate", "low", "high"]
    twice = en.validate(result, X[rows], y[rows], groups=rows)
    assert_allclose(own(twice, columns), own(en.validate(result, X, y), columns), atol=1e-6)


def test_the_curves_are_weighted_for_censoring(result):
    risks = 1 - (1 - result.predictions).prod(axis=1)
    false, true = result.plot("roc").lines[0].get_data()
    assert np.diff(false) @ (true[1:] + true[:-1]) / 2 == pytest.approx(naive(risks, y, weights)[0])
    is_case, w = known_statuses(y, weights)
    ax = result.plot("net_benefit")
    threshold, benefit = ax.lines[0].get_xydata()[80]
    gains = np.where(is_case, 1, -threshold / (1 - threshold))
    assert benefit == pytest.approx(w @ (gains * (risks >= threshold)) / weights.sum())
    assert ax.get_xlabel() == "Threshold probability of the event by time 1"
    observed = result.plot("fitted").lines[0].get_ydata()
    assert observed.mean() == pytest.approx(np.average(is_case, weights=w), abs=0.01)
