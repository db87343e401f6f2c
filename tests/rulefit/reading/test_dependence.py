import numpy as np
import pandas as pd
import pytest

from ensemblage import RuleFitRegressor


def brute_force(predict, X, points, weights=None):
    """The mean of `predict` with the columns set to each point, (scores, points) flattened."""
    rows = X.take(np.tile(np.arange(len(X)), len(points))).reset_index(drop=True)
    for name in points:
        rows[name] = points[name].repeat(len(X)).reset_index(drop=True)
    return np.average(predict(rows).reshape(len(points), len(X), -1), 1, weights).T.ravel()


@pytest.mark.parametrize(
    "features",
    [["ldl"], ["site"], ["seen"], ["age", "smokes"], ["site", "ldl"], ["worry", "unused"]],
    ids=str,
)
def test_it_equals_the_brute_force_mean(fitted, features):
    model, X, _, weights = fitted
    table = model.partial_dependence(X, features, grid=8, sample_weight=weights)
    points = table[features].drop_duplicates()
    expected = brute_force(fitted.link, X, points, weights)
    np.testing.assert_allclose(table.dependence, expected, rtol=0, atol=1e-9)
    assert table.share[: len(points)].sum() == pytest.approx(1)


def test_the_response_scale_averages_predictions(fitted):
    model, X, _, _ = fitted
    table = model.partial_dependence(X, ["age", "site"], grid=5, scale="response")
    predict = getattr(model, "predict_proba", model.predict)
    expected = brute_force(predict, X, table[["age", "site"]].drop_duplicates())
    np.testing.assert_allclose(table.dependence, expected[: len(table)], rtol=0, atol=1e-9)


def test_missing_is_a_value_of_its_own_and_shares_say_where_the_rows_lie(continuous):
    model, X, _, _ = continuous
    table = model.partial_dependence(X, "site")
    assert table.site[:4].tolist() == list("abcd")
    assert pd.isna(table.site[4])
    np.testing.assert_allclose(table.share, X.site.value_counts(True, dropna=False).sort_index())
    curve = model.partial_dependence(X, "ldl")
    assert len(curve) <= 51
    assert curve.ldl[:-1].isin(X.ldl).all()
    assert curve.share.iloc[-1] == pytest.approx(X.ldl.isna().mean())


def test_a_grid_is_given_in_the_columns_own_values(continuous):
    model, X, _, _ = continuous
    grid = {"seen": ["2021-03-04"], "worry": ["always", "never", None]}
    table = model.partial_dependence(X, ["seen", "worry"], grid=grid)
    assert table.seen.tolist() == [pd.Timestamp("2021-03-04")] * 3
    expected = brute_force(continuous.link, X, table[["seen", "worry"]])
    np.testing.assert_allclose(table.dependence, expected)


def test_an_unused_column_and_an_empty_model_are_flat(continuous, empty):
    assert continuous.model.partial_dependence(continuous.X, "unused").dependence.nunique() == 1
    np.testing.assert_allclose(empty.model.partial_dependence(empty.X, "age").dependence, 2)


@pytest.mark.parametrize(
    ("features", "options", "message"),
    [
        ("agee", {}, "Did you mean 'age'"),
        (["age", "ldl", "site"], {}, "one column or two"),
        ("site", {"grid": ["e"]}, "not a level of 'site'"),
        (["age", "ldl"], {"grid": [1, 2]}, "give grid by name"),
        ("age", {"grid": {"ldl": 5}}, "not among the features"),
        ("age", {"scale": "logit"}, "scale="),
        ("age", {"positive_class": 1}, "for a classifier"),
    ],
)
def test_a_wrong_argument_is_named(continuous, features, options, message):
    with pytest.raises(ValueError, match=message):
        continuous.model.partial_dependence(continuous.X, features, **options)


def test_a_map_shows_both_sides_of_a_cut_in_a_date():
    i = np.arange(60)
    X = pd.DataFrame({"day": pd.to_datetime(19000 + i, unit="D"), "x": i % 7})
    model = RuleFitRegressor(terms="rules", max_terms=1, random_state=0).fit(X, 5.0 * (i > 30))
    cells = model.partial_dependence(X, ["day", "x"], plot=True).collections[0].get_array()
    np.testing.assert_allclose(np.unique(cells), np.unique(model.predict(X)))
