"""Permutation importance is the rise in held-out loss."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import ensemblage as en
from ensemblage.learners import GLMRegressor

N = 300
random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(N, 3)), random.permutation(N), ["a", "b", "unused"])
X["arm"] = random.choice(["x", "y"], N)
y = (2 * X.a + X.b + 3 * (X.arm == "y")).to_numpy()


def kept(model, X=X, y=y, **options):
    return en.evaluate(model, X, y, keep_models=True, **{"cv": 3, "random_state": 0} | options)


def importances(result, X=X, **options):
    return result.permutation_importance(X, **options).set_index("feature")["importance"]


@pytest.fixture(scope="module")
def result():
    return kept(en.SuperLearnerRegressor([en.Learner("glm", columns=["a", "b", "arm"])]))


def test_for_an_exact_line_it_is_twice_the_variance_of_each_part(result):
    table = result.permutation_importance(X, n_repeats=40).set_index("feature")
    parts = [2 * X.a, 3.0 * (X.arm == "y"), X.b]
    assert table.index.tolist() == ["a", "arm", "b", "unused"]
    assert table["importance"][:3].tolist() == pytest.approx([2 * p.var() for p in parts], rel=0.04)
    assert table.loc["unused"].tolist() == [0, 0, 0, 0]


def test_its_error_is_that_of_the_variance_which_it_estimates(result):
    se = result.permutation_importance(X, "a", n_repeats=100)["se"].item()
    assert se == pytest.approx((8 * (X.a - X.a.mean()) ** 2).sem(), rel=0.08)


def test_a_set_of_columns_takes_all_its_values_from_one_row():
    twins = pd.DataFrame({"a": X.a, "b": X.a + X.b / 10})
    result = kept(GLMRegressor(), twins, twins.a - twins.b)
    found = importances(result, twins, columns={"both": ["a", "b"], "one": "a"}, n_repeats=40)
    assert found["both"] == pytest.approx(2 * X.b.var() / 100, rel=0.05)
    assert found["one"] == pytest.approx(2 * X.a.var(), rel=0.05)


def test_a_learner_that_reads_the_raw_frame_sees_the_shuffle(result):
    columns = make_column_transformer((OneHotEncoder(), ["arm"]), ("passthrough", ["a", "b"]))
    before = X.copy()
    raw = kept(en.SuperLearnerRegressor([make_pipeline(columns, LinearRegression())]))
    pd.testing.assert_series_equal(importances(raw), importances(result))
    pd.testing.assert_frame_equal(X, before)


def test_a_learner_that_reads_the_raw_array_sees_the_shuffle():
    array = X[["a", "b"]].to_numpy()
    raw, encoded = (
        kept(en.SuperLearnerRegressor([en.Learner(LinearRegression(), encode=encode)]), array)
        for encode in (False, True)
    )
    pd.testing.assert_series_equal(importances(raw, array), importances(encoded, array))


def test_a_column_that_is_constant_in_each_fold_is_still_shuffled():
    site = np.arange(N) % 6
    table = X[["a"]].assign(altitude=site)
    result = kept(GLMRegressor(), table, site * 1.0, groups=site, cv="loo")
    assert importances(result, table)["altitude"] == pytest.approx(2 * site.var(), rel=0.1)


def test_rows_give_and_take_values_by_their_weight():
    weights = np.select([X.a > 1, X.a > 0], [0, 10], 1)
    expected = 8 * np.cov(X.a, aweights=weights, ddof=0)
    found = importances(kept(GLMRegressor(), sample_weight=weights), columns="a", n_repeats=60)
    assert found["a"] == pytest.approx(expected, rel=0.05)


def test_one_seed_gives_one_result_whatever_the_threads_or_the_other_columns(result):
    assert importances(result)["b"] == importances(result, columns=["b"], n_jobs=2)["b"]
    assert importances(result)["b"] != importances(result, random_state=1)["b"]


def test_the_plot_ranks_as_the_table(result):
    ax = result.permutation_importance(X, loss="absolute_error", plot=True)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "arm", "b", "unused"]
    assert "mean absolute error" in ax.get_xlabel()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (X.sort_index(), {}, "rows in the same order"),
        (X, {"columns": ["arms"]}, "Did you mean 'arm'"),
        (X, {"columns": {"labs": []}}, "at least one column"),
        (X, {"n_repeats": 0}, "n_repeats must be a whole number"),
    ],
)
def test_wrong_input_is_named(result, table, options, message):
    with pytest.raises(ValueError, match=message):
        result.permutation_importance(table, **options)
