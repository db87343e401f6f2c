"""Tables that are degenerate, or on awkward scales, give a sound rule model."""

import numpy as np
import pandas as pd
import pytest

import ensemblage as en
from ensemblage.rulefit.selection import METHODS
from tests.rulefit.samples import KINDS, assert_same_model, means, patients, rulefit

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("selection", METHODS)
@pytest.mark.parametrize(
    ("kind", "value"),
    [("continuous", 0.1), ("huber", 0), ("count", 0), ("count", 3), ("fraction", 1)],
)
def test_a_constant_outcome_gives_no_terms(kind, value, selection):
    X = patients(n_rows=50)[0]
    model = rulefit(kind, selection=selection, cv=2).fit(X, np.full(50, value))
    assert model.rules().empty
    np.testing.assert_allclose(model.predict(X), value, atol=1e-5)


@pytest.mark.parametrize("selection", METHODS)
@pytest.mark.parametrize("kind", ["continuous", "multiclass"])
@pytest.mark.parametrize("exclude", [None, ["one", "none", "text"]])
def test_without_a_usable_column_the_model_is_the_mean(exclude, kind, selection):
    y = patients(kind, 50)[1]
    X = pd.DataFrame({"one": np.ones(50), "none": np.nan, "text": "a"})
    model = rulefit(kind, selection=selection, exclude=exclude, cv=2).fit(X, y)
    expected = y.mean() if kind == "continuous" else np.unique(y, return_counts=True)[1] / 50
    assert model.rules().empty and "(intercept)" in str(model)
    np.testing.assert_allclose(means(model, X)[0], expected)


@pytest.mark.parametrize("cv", ["auto", "holdout"])
@pytest.mark.parametrize("kind", KINDS)
def test_three_rows_are_enough(kind, cv):
    X, y = patients(n_rows=3)[0], [0, 1, 2 if kind == "multiclass" else 1]
    assert np.isfinite(means(rulefit(kind, cv=cv).fit(X, y), X)).all()


@pytest.mark.parametrize("scale", [1e-30, 1e-9, 1e9, 1e30])
@pytest.mark.parametrize("selection", METHODS)
def test_the_units_of_columns_and_outcome_change_nothing(selection, scale):
    X, y, _ = patients(n_rows=150)
    model, scaled = rulefit(selection=selection, cv=2), X.assign(dose=X.dose * scale)
    expected = model.fit(X, y).predict(X)
    np.testing.assert_allclose(model.fit(scaled, y).predict(scaled), expected, atol=0.02)
    np.testing.assert_allclose(model.fit(X, y * scale).predict(X) / scale, expected, atol=0.02)


@pytest.mark.parametrize("kind", ["continuous", "huber"])
@pytest.mark.parametrize("scale", [1e-6, 1e6])
@pytest.mark.parametrize("l1_ratio", [0.5, 0])
def test_an_elastic_net_is_the_same_in_any_unit_of_the_outcome(l1_ratio, scale, kind):
    X, y, _ = patients(n_rows=150)
    model = rulefit(kind, selection="lasso", l1_ratio=l1_ratio, cv=2)
    expected = model.fit(X, y).predict(X)
    np.testing.assert_allclose(model.fit(X, y * scale).predict(X) / scale, expected, atol=0.02)


def test_a_far_origin_loses_no_accuracy():
    X, y, truth = patients()
    X = X.assign(dose=X.dose + 1e9)
    assert np.square(rulefit().fit(X, y + 1e9).predict(X) - 1e9 - truth).mean() < 0.1 * truth.var()


def test_a_0_1_column_is_one_term():
    X = patients()[0].assign(treated=np.arange(300) % 2)
    y = 3 * X.treated + np.random.default_rng(1).normal(0, 0.1, 300)
    assert len(rulefit().fit(X, y).rules()) == 1
    assert (
        len(rulefit(selection="lasso", l1_ratio=0, alpha=0.1).fit(X[["treated"]], y).rules()) == 1
    )


def test_float32_in_training_and_float64_later_take_the_same_branch():
    values = np.tile([0.1, 0.2, 0.3], 30)[:, None]
    model = rulefit().fit(values.astype(np.float32), 1.0 * (values[:, 0] == 0.2))
    np.testing.assert_allclose(model.predict(values[:3]), [0, 1, 0], atol=0.05)


@pytest.mark.parametrize(("unit", "cut"), [(1e-9, 2.5e-9), (-1, -2.5)])
def test_a_cut_is_exact_whatever_its_size_or_its_column_s_name(unit, cut):
    X = pd.DataFrame({"a <= b & c": unit * np.tile(np.arange(6), 20)})
    model = rulefit().fit(X, np.tile([0, 0, 0, 1, 1, 1], 20))
    ((condition,),) = [term.conditions for term in model.model_.terms]
    assert cut in (condition.low, condition.high)


def test_a_date_is_cut_at_a_date():
    X = pd.DataFrame({"seen": pd.date_range("2020-01-01", periods=100, freq="2D")})
    model = rulefit(max_terms=1).fit(X, 1.0 * (X.seen > "2020-03-01"))
    assert model.rules().term.item().endswith(" 2020-03-02")


@pytest.mark.parametrize("effects", [(0, 1, 0), (0, 1, 1), (0, 0, 1)], ids=["out", "in", "only"])
def test_one_rule_may_exclude_or_include_missing_values_or_hold_only_them(effects):
    x = np.tile([1, 2, 3, 4, np.nan], 40)[:, None]
    y = np.array(effects)[np.tile([0, 0, 1, 1, 2], 40)]
    model = rulefit().fit(x, y)
    assert model.rules().n_conditions.tolist() == [1]
    np.testing.assert_allclose(model.predict(x), y, atol=0.05)


def test_constant_and_empty_columns_are_never_needed():
    X, y, _ = patients()
    padded = rulefit(max_features=None).fit(X.assign(one=1, none=np.nan), y)
    assert_same_model(padded, rulefit(max_features=None).fit(X, y), X)


@pytest.mark.parametrize("selection", METHODS)
def test_separated_classes_and_a_class_of_one_row_stay_finite(selection):
    x, y = np.arange(61.0)[:, None], np.append(np.repeat([0, 1], 30), 2)
    model = rulefit("multiclass", selection=selection, cv=3).fit(x, y)
    assert np.isfinite(model.rules().coefficient).all()
    assert model.score(x, y) > 0.95


@pytest.mark.parametrize("n_rows", [200, 2000])
def test_an_effect_that_reverses_between_two_groups_is_found(n_rows):
    random = np.random.default_rng(1)
    X = pd.DataFrame(random.normal(size=(n_rows, 8)), columns=list("abcdefgh"))
    X["sex"], X["treated"] = np.tile(["f", "m"], n_rows // 2), np.arange(n_rows) % 4 < 2
    truth = 3.0 * ((X["sex"] == "f") ^ X["treated"])
    model = en.RuleFitRegressor(random_state=0).fit(X, truth + random.normal(size=n_rows))
    assert model.score(X, truth) > 0.95
    assert model.rules()["n_conditions"].sum() <= 6


def test_many_rows_from_few_sites_are_tuned_on_every_site():
    random = np.random.default_rng(0)
    X = random.normal(size=(6500, 2))
    y = X[:, 0] + random.normal(size=6500)
    model = en.RuleFitRegressor(terms="linear", random_state=0)
    assert model.fit(X, y, groups=np.arange(6500) % 4).score(X, y) > 0.45
