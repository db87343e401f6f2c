"""Screeners choose columns inside each fold, once for all who share them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.feature_selection import SelectFromModel, SelectKBest, f_regression
from sklearn.linear_model import Lasso
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ensemblage as en
from ensemblage.superlearner.screening import METHODS
from tests.strategies import quickly, studies

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(120, 20)), columns=[f"v{j}" for j in range(20)])
y = 2 * X.v3 - X.v7 + 0.3 * X.v11 + random.normal(size=120)


def fitted(screen, X=X, y=y, kind=en.SuperLearnerRegressor, sample_weight=None, **options):
    stack = kind([en.Learner("glm", screen=screen, **options)], cv=2, random_state=0)
    return stack.fit(X, y, sample_weight=sample_weight)


def chosen(*arguments, **options):
    return fitted(*arguments, **options).learners_["glm"].schema_.names


@pytest.mark.parametrize("level", [0.1, 0.3, 0.6])
def test_correlation_keeps_the_columns_that_pass_pearsons_test(level):
    passing = [name for name in X if stats.pearsonr(X[name], y).pvalue <= level]
    assert chosen(en.Screener(p_value=level)) == passing


@pytest.mark.parametrize("level", [0.1, 0.3, 0.6])
def test_t_test_keeps_the_columns_that_pass_welchs_test(level):
    sick = y > 2
    p = stats.ttest_ind(X[sick], X[~sick], equal_var=False).pvalue
    screen = en.Screener("t_test", p_value=level)
    assert chosen(screen, X, sick, en.SuperLearnerClassifier) == list(X.columns[p <= level])


def test_two_columns_are_kept_even_if_none_passes():
    assert chosen(en.Screener(p_value=0)) == ["v3", "v7"]
    assert len(chosen("lasso", X, np.cos(np.arange(120) * 2.0))) >= 2


def test_top_correlation_keeps_the_ten_strongest():
    assert set(chosen("top_correlation")) == set(X.corrwith(y).abs().nlargest(10).index)


def test_lasso_and_forest_find_what_correlation_cannot():
    noise = X.v0 * 30
    masked = X.assign(v0=noise, v1=noise + X.v1)
    assert {"v0", "v1"} <= set(chosen("lasso", masked, X.v1 + X.v2))
    assert chosen(en.Screener("forest", k=2), X, X.v5**2 + 2 * X.v12.abs()) == ["v5", "v12"]


def test_a_category_is_tested_by_its_levels_and_kept_whole():
    site = np.array(["a", "b", "c"])[np.arange(120) % 3]
    stack = fitted(en.Screener(k=1), X.assign(site=site), y + 20 * (site == "b"))
    assert stack.learners_["glm"].term_names_ == ["site=b", "site=c"]


@pytest.mark.parametrize("method", ["correlation", "lasso", "forest"])
def test_screeners_follow_the_weights(method):
    first = np.arange(120) < 80
    mixed, screen = np.where(first, X.v1, X.v2), en.Screener(method, k=1)
    assert chosen(screen, X, mixed) == ["v1"]
    assert chosen(screen, X, mixed, sample_weight=np.where(first, 1e-3, 1)) == ["v2"]


@pytest.mark.parametrize(
    "selector",
    [
        SelectKBest(f_regression, k=2),
        SelectFromModel(Lasso(0.5)),
        make_pipeline(StandardScaler(), SelectKBest(f_regression, k=2)),
    ],
)
def test_a_scikit_learn_selector_screens_a_table_with_text_and_gaps(selector):
    table = X.assign(site=["a", "b"] * 60, v7=X.v7.mask(X.index < 3))
    assert chosen(selector, table) == ["v3", "v7"]


def test_a_selector_that_ignores_the_weights_is_named_in_a_warning():
    with pytest.warns(UserWarning, match="the screener of glm.* cannot take sample_weight"):
        fitted(SelectKBest(f_regression, k=2), sample_weight=np.arange(1, 121))


@pytest.mark.filterwarnings("ignore:No features were selected")
def test_a_learner_that_is_left_no_column_predicts_the_mean():
    assert fitted(SelectFromModel(Lasso(100))).predict(X[:2]) == pytest.approx([y.mean()] * 2)


def test_kept_columns_of_the_entry_and_the_ensemble_outlive_the_screener():
    entry = en.Learner("glm", screen=en.Screener(k=1), keep="v0", columns=["v3", "v7"])
    stack = en.SuperLearnerRegressor([entry], keep=[19], cv=2).fit(X, y)
    assert set(stack.learners_["glm"].term_names_) == {"v0", "v3", "v19"}
    assert entry.keep == "v0"


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_screener_runs_once_a_training_set_for_all_entries(n_jobs):
    sizes = []

    def score(X, y):
        sizes.append(len(y))
        return f_regression(X, y)

    library = [en.Learner(name, screen=SelectKBest(score, k=3)) for name in ("glm", "cart", "mean")]
    en.SuperLearnerRegressor(library, cv=3, n_jobs=n_jobs).fit(X, y)
    assert sorted(sizes) == [80, 80, 80, 120]


def test_screeners_that_differ_are_not_shared():
    entry = en.Learner("glm", screen=en.Screener(), grid={"screen__k": [1, 3]})
    learners = en.SuperLearnerRegressor([entry], cv=2).fit(X, y).learners_
    sizes = {name: len(model.coef_) for name, model in learners.items()}
    assert sizes == {"glm(screen__k=1)": 1, "glm(screen__k=3)": 3}


@pytest.mark.parametrize("method", METHODS)
def test_a_folds_outcomes_do_not_reach_its_screener(method):
    test = np.arange(40)
    stack = en.SuperLearnerClassifier(
        [en.Learner("glm", screen=en.Screener(method, k=2))],
        cv=[(np.arange(40, 120), test)],
        random_state=0,
    )
    before = stack.fit(X, y > 0).cv_predictions_[test]
    after = stack.fit(X, np.where(X.index < 40, X.v0 > 0, y > 0)).cv_predictions_[test]
    np.testing.assert_array_equal(before, after)


@pytest.mark.parametrize(
    ("screen", "message"),
    [
        ("corelation", "Did you mean 'correlation'"),
        ("t_test", "compares classes, but y is continuous"),
        (en.Screener(k=0), "k must be a whole number"),
        (en.Screener(p_value=5), "p_value must be"),
        (Lasso(), "or a scikit-learn selector"),
        (SelectKBest, "or a scikit-learn selector"),
    ],
)
def test_a_wrong_screener_is_an_error(screen, message):
    with pytest.raises(ValueError, match=message):
        fitted(screen)


@quickly(12)
@given(studies(), st.sampled_from(METHODS))
def test_any_table_is_screened_alike_in_any_order_of_columns(study, method):
    is_numeric = study.outcome == "continuous"
    kind = en.SuperLearnerRegressor if is_numeric else en.SuperLearnerClassifier
    screen = en.Screener("correlation" if is_numeric and method == "t_test" else method, k=1)
    one, other = (
        chosen(screen, table, study.y, kind, study.weights)
        for table in (study.X, study.X.iloc[:, ::-1])
    )
    assert len(one) == 1 and one == other
