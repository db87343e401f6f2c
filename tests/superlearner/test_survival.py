"""Discrete-time survival."""

import numpy as np
import pandas as pd
import polars
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import ensemblage as en
from ensemblage.core.checks import EnsemblageWarning
from ensemblage.core.inputs import read_numbers
from ensemblage.core.outcomes import Outcome
from tests.strategies import quickly

# R's survfit at times 0.25, 0.5, 1 and 2, without and with weights.
KAPLAN_MEIER = {
    False: [0.7425836833, 0.6106602188, 0.4522043265, 0.3331391804],
    True: [0.7383590992, 0.6101572318, 0.4452451281, 0.3611125049],
}


@pytest.fixture
def y(trial):
    return trial[["time", "event"]]


def fit(library, X, y, sample_weight=None, **options):
    stack = en.SuperLearnerSurvival(library, **{"cv": 2, "random_state": 0} | options)
    return stack.fit(X, y, sample_weight)


def product_limit(time, leaves, at_risk, weights, until):
    """Kaplan-Meier's product, with `at_risk(t)` for who may leave at t."""
    moments = np.unique(time[leaves & until(time)])
    return np.prod(
        [1 - weights[leaves & (time == t)].sum() / weights[at_risk(t)].sum() for t in moments]
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("periods", [None, 1, 100, [0, 0.5, 1.3]])
def test_the_mean_learner_is_rs_kaplan_meier_whatever_the_periods(X, y, trial, periods, weighted):
    stack = fit(["mean"], X, y, trial["weight"] if weighted else None, periods=periods)
    assert_allclose(stack.predict_survival(X[:1], [0.25, 0.5, 1, 2])[0], KAPLAN_MEIER[weighted])


@quickly(25)
@given(
    st.lists(
        st.tuples(st.integers(0, 8), st.booleans(), st.integers(1, 3)), min_size=1, max_size=15
    ),
    st.sampled_from([None, 2, 5, [1.5, 3], [1, 2, 3]]),
)
@pytest.mark.filterwarnings("ignore:X holds")
def test_it_is_kaplan_meier_under_any_ties(people, periods):
    time, event, weights = map(np.array, zip(*people, (3, True, 1), strict=True))
    stack = fit(["mean"], np.ones((len(time), 1)), (time, event), weights, periods=periods)
    times = np.arange(0, time.max() + 0.1, 0.5)
    expected = [
        product_limit(time, event, lambda t: time >= t, weights, lambda t, end=end: t <= end)
        for end in times
    ]
    assert_allclose(stack.predict_survival([[1]], times)[0], expected, atol=1e-9)


def test_someone_censored_in_a_period_counts_for_the_risk_that_they_passed():
    # The period's risk is 1 - 4/5 * 2/3 = 7/15, of which 1/3 remains at time 2: a weight of 2/7.
    X, y = [[0], [1], [1], [1], [0]], ([1, 2, 3, 4, 4], [1, 0, 1, 0, 0])
    hazards = fit(["glm"], X, y, periods=[4]).predict_hazard([[0], [1]])
    assert_allclose(hazards[:, 0], [1 / 2, 1 / (2 + 2 / 7)], 1e-6)


def test_glm_is_logistic_regression_on_person_periods_and_so_is_a_pipeline(X, trial):
    time, event = np.ceil(2 * trial["time"]).clip(upper=3).astype(int), trial["event"]
    long = X.loc[X.index.repeat(time)]
    long = long.assign(period=long.groupby(level=0).cumcount() + 1)
    encoder = make_column_transformer(
        (OneHotEncoder(drop="first"), ["period"]), remainder="passthrough"
    )
    twin = make_pipeline(encoder, LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10))
    twin.fit(long, (long["period"] == time[long.index]) & (event[long.index] == 1))
    hazards = np.column_stack([twin.predict_proba(X.assign(period=k))[:, 1] for k in (1, 2, 3)])
    for learner in ("glm", twin):
        stack = fit([learner], X, (time, event), periods=[1, 2, 3])
        assert_allclose(stack.predict_hazard(X), hazards, atol=1e-6)
    survival = (1 - hazards).cumprod(axis=1)
    assert_allclose(stack.predict_survival(X), survival, atol=1e-6)
    assert_allclose(stack.predict_risk(X, 2), 1 - survival[:, 1], atol=1e-6)
    assert_allclose(stack.predict(X), 1 - survival[:, 2], atol=1e-6)


def test_it_recovers_known_curves_under_heavy_censoring():
    random = np.random.default_rng(0)
    x = random.integers(2, size=6000)
    onset, leaving = random.exponential(1 / (0.5 + x)), random.exponential(1.5, len(x))
    stack = fit(["mean", "glm"], x[:, None], (np.minimum(onset, leaving), onset < leaving))
    times = np.array([0.1, 0.33, 1, 2])
    assert_allclose(
        stack.predict_survival([[0], [1]], times), np.exp(-np.outer([0.5, 1.5], times)), atol=0.025
    )


@pytest.mark.parametrize("params", [{}, {"splitter": "random", "bootstrap": False}])
def test_a_forests_risks_are_right_on_average(params):
    random = np.random.default_rng(0)
    X, onset = random.normal(size=(900, 9)), random.exponential(size=400)
    forest = en.Learner("forest", params=params | {"n_estimators": 40})
    stack = fit([forest], X[:400], (onset, np.ones(400)), horizon=0.5)
    assert stack.predict(X[400:]).mean() == pytest.approx(np.mean(onset <= 0.5), abs=0.025)


def test_a_forest_keeps_the_leaf_that_it_is_given():
    X, onset = np.arange(60.0)[:, None], np.random.default_rng(0).exponential(size=60)
    params = {"min_samples_leaf": 1, "min_samples_split": 2, "bootstrap": False, "n_estimators": 1}
    forest = en.Learner("forest", params=params | {"max_features": None})
    stack = fit([forest], X, (onset, np.ones(60)), periods=4, horizon=1)
    assert_allclose(stack.predict(X)[onset <= 1], 1)


@pytest.mark.parametrize("horizon", [None, 1.0])
def test_evaluate_reports_the_censoring_weighted_brier_score(X, y, trial, folds, horizon):
    stack, w = en.SuperLearnerSurvival(["mean", "glm"], horizon=horizon), trial["weight"].to_numpy()
    result = en.evaluate(stack, X, y, folds, sample_weight=w)
    time, event = y["time"].to_numpy(), y["event"].to_numpy() == 1

    def uncensored_before(moment):
        def at_risk(t):
            return (time > t) | ((time == t) & ~event)

        return product_limit(time, ~event, at_risk, w, lambda t: t < moment)

    def brier(survival, end):
        cases = [
            w[i] * survival[i] ** 2 / uncensored_before(time[i])
            for i in np.flatnonzero(event & (time <= end))
        ]
        free = (time > end) | ((time == end) & ~event)
        return (
            sum(cases) + w[free] @ np.square(1 - survival[free]) / uncensored_before(end)
        ) / w.sum()

    curves = (1 - result.predictions).cumprod(axis=1)
    scores = [brier(own, end) for own, end in zip(curves.T, result.model.times_, strict=True)]
    expected = np.mean(scores) if horizon is None else scores[-1]
    assert result.summary().loc["super_learner", "loss"] == pytest.approx(expected)
    assert "censoring-weighted Brier score" in str(result)


def test_kaplan_meier_scores_its_own_variance(X, y):
    survival = KAPLAN_MEIER[False][2]
    assert fit(["mean"], X, y, horizon=1).score(X, y) == pytest.approx(-survival * (1 - survival))


@pytest.mark.parametrize("meta_learner", ["convex", "nnls", "nnloglik", "auc", "glm"])
def test_without_censoring_one_period_is_the_classifier(X, trial, folds, meta_learner):
    library = {name: en.Learner("glm", columns=[name]) for name in "ab"}
    options, event = {"cv": folds, "meta_learner": meta_learner}, trial["binary"]
    stack = fit(library, X, (np.full(120, 2), event), **options)
    twin = en.SuperLearnerClassifier(library, **options).fit(X, event)
    assert_allclose(stack.cv_risk_, twin.cv_risk_)
    assert_allclose(stack.predict_risk(X, 2), twin.predict_proba(X)[:, 1], atol=1e-6)


def test_a_meta_learner_of_person_periods_combines_every_period_alike(X, y):
    stack = fit(["mean", "glm"], X, y).recombine("glm")
    entries = np.stack(list(stack.predict_entries(X).values()), axis=-1)
    hazards = stack.predict_hazard(X)
    assert np.ptp(np.log(hazards / (1 - hazards)) - entries @ stack.weights_) < 1e-9


@pytest.mark.parametrize("loss", ["log_loss", "brier"])
def test_the_weights_minimise_the_loss(X, y, folds, loss):
    library = {name: en.Learner("glm", columns=[name]) for name in "ab"}
    stack = fit(library, X, y, cv=folds, loss=loss)
    outcome, Z = stack.level_one_.outcome, stack.cv_predictions_.swapaxes(1, 2)
    risks = [
        outcome.loss(loss)
        .values(y.to_numpy(), Z @ (stack.weights_ + np.array([step, -step])), outcome.floor)
        .mean()
        for step in (-0.005, 0, 0.005)
    ]
    assert np.argmin(risks) == 1


def test_periods_hold_equal_numbers_of_events_and_stop_at_the_horizon(X, y):
    ends = fit(["mean"], X, y, periods=4, horizon=1.5).times_
    counts = np.histogram(y["time"][y["event"] == 1], [0, *ends + 1e-9])[0]
    assert ends[-1] == 1.5
    assert len(counts) == 4
    assert np.ptp(counts) <= 3  # times are tied
    assert_array_equal(fit(["mean"], X, y, periods=[0.5, 1, 2], horizon=1.5).times_, [0.5, 1, 1.5])
    with pytest.warns(EnsemblageWarning, match="cut at the longest follow-up, 2.93"):
        assert_array_equal(fit(["mean"], X, y, periods=[1, 3, 5]).times_, [1, 2.93])


def test_every_form_of_y_is_the_same_outcome(X, y):
    time, event = y["time"], y["event"] == 1
    expected = fit(["glm"], X, y).predict_hazard(X)
    for form in (
        (time, event),
        (pd.to_timedelta(time, "D"), event),
        y.to_numpy(),
        y.to_numpy().tolist(),
        y.assign(event=event.astype("boolean")),
        polars.from_pandas(y),
        np.rec.fromarrays([event, time], names="status,years"),
    ):
        assert_allclose(fit(["glm"], X, form).predict_hazard(X), expected)


def test_columns_formulas_and_screeners_keep_the_period(X, y):
    library = {
        "columns": en.Learner("glm", columns=["a"]),
        "formula": en.Learner("glm", formula="a"),
        "screen": en.Learner("glm", columns=["a"], screen="correlation"),
        "varying": en.Learner("glm", formula="a * period"),
    }
    entries, expected = (
        fit(library, X, y).predict_entries(X),
        fit(["glm"], X[["a"]], y).predict_hazard(X),
    )
    for name in ("columns", "formula", "screen"):
        assert_allclose(entries[name], expected)
    odds = np.log(entries["varying"] / (1 - entries["varying"]))
    assert np.ptp(odds[0] - odds[1]) > 0.1


def test_a_column_of_the_users_may_be_called_period(X, y):
    renamed = X.rename(columns={"a": "period"})
    assert_allclose(
        fit(["glm"], renamed, y).predict_hazard(renamed), fit(["glm"], X, y).predict_hazard(X)
    )


def test_folds_share_out_the_events_and_a_search_can_tune_it(X, y):
    assert np.ptp([y["event"][test].sum() for _, test in fit(["mean"], X, y, cv=4).folds_]) <= 1
    stack = en.SuperLearnerSurvival(cv=2, horizon=1, random_state=0)
    search = GridSearchCV(stack, {"base_learners": [["mean"], ["glm"]]}, cv=2).fit(X, y)
    assert search.best_params_ == {"base_learners": ["glm"]}


def test_the_plot_shows_each_row_over_kaplan_meier(X, y):
    stack = fit(["glm"], X, y)
    first, _, overall = stack.plot_survival(X[:2]).lines
    assert_allclose(first.get_ydata(), stack.predict_survival(X[:1], first.get_xdata())[0])
    at_one = overall.get_ydata()[overall.get_xdata() <= 1][-1]
    assert at_one == pytest.approx(KAPLAN_MEIER[False][2])


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda X, y: fit(["mean"], X, y["time"]), "two columns"),
        (lambda X, y: fit(["mean"], X, y + np.array([0, 1])), "status == 2"),
        (lambda X, y: fit(["mean"], X, y - np.array([1, 0])), "negative at position"),
        (lambda X, y: fit(["mean"], X, y.assign(event="dead")), "holds 'dead'"),
        (lambda X, y: fit(["mean"], X, y.assign(time=pd.Timestamp("2020"))), "time since entry"),
        (lambda X, y: fit(["mean"], X, y.assign(event=0)), "no event"),
        (lambda X, y: fit(["mean"], X, y.sort_values("time")), "different orders"),
        (lambda X, y: fit(["mean"], X, y, periods=[2, 1]), "rising order"),
        (lambda X, y: fit(["mean"], X, y, periods=0.5), "periods must be a whole number"),
        (lambda X, y: fit(["mean"], X, y, horizon=9), "beyond the longest follow-up"),
        (lambda X, y: fit(["mean"], X, y).predict_risk(X, 9), "nobody was followed beyond 2.93"),
    ],
)
def test_a_wrong_request_is_explained(X, y, use, message):
    with pytest.raises(ValueError, match=message):
        use(X, y)


class EveryoneHasTheEvent(en.SuperLearnerSurvival):
    """scikit-learn's checks give one column, which is taken as the time."""

    def _read_survival(self, y, vector, weighted, periods):
        time = read_numbers(Outcome(), vector("y", y), "a regressor")
        return super()._read_survival(
            (abs(time) + 2, np.ones(len(time))), vector, weighted, periods
        )


@parametrize_with_checks([EveryoneHasTheEvent(["glm"], cv=2)])
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.fixture
def two_sites():
    """Nobody is censored at site 0, and many are at site 1."""
    random, site = np.random.default_rng(0), np.arange(400) % 2
    X, time = random.normal(size=(400, 1)), random.exponential(size=400)
    ends = np.where(site, random.exponential(size=400), np.inf)
    return X, np.column_stack([np.minimum(time, ends), time <= ends]), site


def test_each_site_is_scored_with_its_own_censoring(two_sites):
    X, y, site = two_sites
    model = fit(["glm"], X, y, horizon=1)
    found = en.validate(model, X, y, by=site).query("name == 'glm' and metric == 'brier'").estimate
    plain = np.mean(np.square((y[:, 0] <= 1) - model.predict(X))[site == 0])
    assert_allclose(found, [plain, -model.score(X[site == 1], y[site == 1])])
    cut_short = (y[:, 0] < 0.5) & (y[:, 1] == 0)
    assert en.validate(model, X, y, by=cut_short).query("by == True").estimate.isna().all()


def test_censoring_is_that_of_the_rows_that_are_held_out(two_sites):
    X, y, site = two_sites
    stack = en.SuperLearnerSurvival(["glm"], horizon=1, cv=2, random_state=0)
    result = en.evaluate(stack, X, y, cv=[(site == 1, site == 0)])
    risks = 1 - (1 - result.predictions).prod(axis=1)
    plain = np.mean(np.square((y[:, 0] <= 1) - risks)[site == 0])
    assert result.summary().loc["glm", "loss"] == pytest.approx(plain)
    cut_short = (y[:, 0] < 0.5) & (y[:, 1] == 0)
    with pytest.raises(ValueError, match="Set horizon"):
        en.evaluate(stack, X, y, cv=[(~cut_short, cut_short)])


def test_the_outcome_among_the_columns_gets_a_warning(X, y):
    with pytest.warns(EnsemblageWarning, match="X holds 'time', 'event'"):
        fit(["mean"], X.join(y), y)
