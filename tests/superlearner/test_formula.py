"""Formulas: R's results, learned inside each fold, with no row dropped."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from sklearn.linear_model import LinearRegression

import ensemblage as en
from ensemblage.files.inspection import describe
from tests.strategies import quickly, studies

i = np.arange(1, 41)
X = pd.DataFrame({"x": i * 7 % 41 / 4, "z": np.sin(i), "g": np.array(["a", "b", "c"])[i % 3]})
y = np.cos(X.x) + X.z * (X.g == "b") + np.cos(5 * i) / 3
NEW = pd.DataFrame({"x": [1.1, 4.6, 9.3], "z": [-0.5, 0.2, 0.9], "g": ["a", "b", "c"]})

# From R 4.5: predict(lm(formula), NEW), with library(splines).
FROM_R = {
    "y ~ z * g + bs(x, df=5)": [0.36451079, 0.02890674, -1.12213717],
    "y ~ ns(x, df=3) + g:z": [0.29419789, -0.26803486, -0.57801765],
    "y ~ poly(x, 3) + I(z^2)": [0.19636145, -0.25067100, -0.56192271],
    "y ~ (x + z + g)^2 - x:z": [0.70543962, -0.19390189, -0.64416830],
    "y ~ g / log(x)": [0.67168471, -0.21495039, -0.75823516],
    "y ~ factor(x > 5) * sqrt(x)": [0.27413441, -0.80111916, -0.59124991],
}


def fit(formula, X=X, y=y, learner="glm", cv=2, **options):
    entry = en.Learner(learner, formula=formula, **options)
    return en.SuperLearnerRegressor({"e": entry}, cv=cv, random_state=0).fit(X, y)


def terms(*arguments, **options):
    return fit(*arguments, **options).learners_["e"].term_names_


@pytest.mark.parametrize("learner", ["glm", LinearRegression()])
@pytest.mark.parametrize("formula", FROM_R)
def test_predictions_are_those_of_lm(formula, learner):
    assert fit(formula, learner=learner).predict(NEW) == pytest.approx(FROM_R[formula], abs=1e-6)


def test_beyond_the_knots_ns_is_straight_as_in_r_and_bs_is_level():
    beyond, ends = pd.DataFrame({"x": [-5, 30]}), pd.DataFrame({"x": [0.25, 10]})
    natural, basis = fit("ns(x, df=3)", X[["x"]]), fit("bs(x, df=5)", X[["x"]])
    assert natural.predict(beyond) == pytest.approx([6.092474615, -22.305552496])
    assert basis.predict(beyond) == pytest.approx(basis.predict(ends))


@pytest.mark.parametrize("formula", ["bs(x, df=5) + g:scale(z)", "ns(x, 4) * C(g)"])
def test_each_fold_is_as_a_fit_on_its_training_rows_alone(formula):
    gaps = X.assign(x=X.x.mask(i % 9 == 0), g=X.g.mask(i % 11 == 0))
    stack = fit(formula, gaps)
    for train, test in stack.folds_:
        alone = fit(formula, gaps.iloc[train], y.iloc[train]).predict(gaps.iloc[test])
        assert stack.cv_predictions_[test, 0] == pytest.approx(alone)


def test_a_missing_value_counts_as_the_median_or_the_commonest_level():
    table = X.assign(dose=np.where(i % 5 < 2, 1, i % 5))
    stack = fit("bs(x, df=4) + z * g + C(dose)", table)
    typical = NEW.assign(x=X.x.median(), g="b", dose=1)
    missing = NEW.assign(x=np.nan, g=None, dose=np.nan)
    assert stack.predict(missing) == pytest.approx(stack.predict(typical))


def test_rows_with_missing_values_are_trained_on_with_a_flag():
    gaps = X.assign(x=X.x.mask(i <= 6))
    by_hand = np.column_stack([np.log(gaps.x.fillna(gaps.x.median())), gaps.x.isna()])
    expected = LinearRegression().fit(by_hand, y).predict(by_hand)
    assert fit("log(x)", gaps).predict(gaps) == pytest.approx(expected)


@pytest.mark.parametrize(("formula", "unseen"), [("z * g", "new"), ("z * C(g)", 7)])
def test_an_unseen_level_counts_as_missing_with_a_warning(formula, unseen):
    table = X if unseen == "new" else X.assign(g=i % 3)
    stack = fit(formula, table)
    with pytest.warns(UserWarning, match="not seen in training .* in 3 rows"):
        prediction = stack.predict(NEW.assign(g=unseen))
    assert prediction == pytest.approx(stack.predict(NEW.assign(g=table.g.mode()[0])))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("formula", ["z * g", "z * C(g)", "z * C(code)"])
def test_a_level_that_one_fold_lacks_is_no_failure(formula):
    table = X.assign(g=X.g.mask(i == 1, "alone"), code=(i % 3) * 1.0 + 9 * (i == 1))
    assert np.isfinite(fit(formula, table).cv_predictions_).all()


def test_rare_levels_are_pooled_in_an_interaction():
    codes = [f"p{j}" for j in range(22)] + ["north"] * 10 + ["south"] * 8
    interactions = [name for name in terms("z * g", X.assign(g=codes)) if ":" in name]
    assert interactions == ["z:g[T.south]", "z:g[T.(rare)]"]


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("a <= b & c", "`a <= b & c`"),
        ("it's (~x^2)", "`it's (~x^2)`"),
        ("1/0", "`1/0`"),
        ("Sepal.Length", "Sepal.Length"),
        ("class", "class"),
        ("log", "log"),
        ("größe", "größe"),
        ("_column_0", "_column_0"),
    ],
)
def test_any_column_name_can_be_used(name, written):
    renamed = X.rename(columns={"x": name})
    stack = fit(f"{written} * g + log({written})", renamed)
    assert stack.predict(renamed) == pytest.approx(fit("x * g + log(x)").predict(X))
    assert f"log({name})" in stack.learners_["e"].term_names_


def test_a_dot_is_every_column_but_the_outcome():
    assert terms("y ~ . - g", X.assign(y=y)) == ["x", "z"]
    assert terms("~ .^2", columns=["x", "z"]) == ["x", "z", "x:z"]


def test_a_formula_of_plain_columns_leaves_a_tree_its_categories():
    by_formula, by_columns = (
        fit(formula, learner="cart", columns=["g", "z"]) for formula in ("g + z", None)
    )
    np.testing.assert_array_equal(by_formula.predict(X), by_columns.predict(X))


def test_an_intercept_alone_is_the_mean():
    assert fit("y ~ 1").predict(NEW) == pytest.approx([y.mean()] * 3)


def test_arrays_and_polars_frames_take_formulas():
    expected = fit("x * z").predict(X)
    array, frame = X[["x", "z"]].to_numpy(), pl.from_pandas(X)
    assert fit("x0 * x1", array).predict(array) == pytest.approx(expected)
    assert fit("x * z", frame).predict(frame) == pytest.approx(expected)


def test_booleans_add_up_and_ordered_categories_compare():
    order = pd.Categorical(X.g, ["c", "a", "b"], ordered=True)
    table = X.assign(p=X.z > 0, q=X.x > 4, g=order)
    truth = 1.0 * table.p + table.q + 3 * (X.g != "c")
    assert fit("I(p + q) + I(g >= 'a')", table, truth).predict(table) == pytest.approx(truth)


def test_the_ensembles_formula_is_the_default_of_each_entry():
    library = {"a": "glm", "b": en.Learner("glm", formula="z")}
    learners = en.SuperLearnerRegressor(library, formula="y ~ x * z", cv=2).fit(X, y).learners_
    assert [model.term_names_ for model in learners.values()] == [["x", "z", "x:z"], ["z"]]


def test_a_formula_loses_the_terms_of_columns_that_are_screened_out():
    found = terms("log(x) + z * g + x:z", X, y + 9 * X.x, screen=en.Screener(k=1), keep="g")
    assert found == ["g=a", "g=c", "log(x)"]


def test_a_kept_column_joins_a_formula_that_lacks_it():
    assert terms("log(x)", keep=["z"]) == ["z", "log(x)"]


def test_the_terms_of_a_kept_column_alone_are_not_penalised():
    lasso = fit("bs(x, df=4) * z + g", learner="glmnet", params={"alpha": 1e3}, keep=["x"])
    assert lasso.predict(X) == pytest.approx(fit("bs(x, df=4)").predict(X), abs=1e-4)


def test_a_new_value_outside_a_functions_domain_counts_as_missing_with_a_warning():
    with pytest.warns(UserWarning, match=r"'log\(x\)' is not finite in 3 rows"):
        prediction = fit("log(x)").predict(NEW.assign(x=[0, -1, -2]))
    assert prediction == pytest.approx(fit("log(x)").predict(NEW.assign(x=np.nan)), abs=1e-3)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [("0 + x", {}, "removes the intercept"), ("x + z", {"columns": ["x"]}, "its terms in 'z'")],
)
def test_what_a_formula_cannot_have_gets_a_warning(formula, options, message):
    with pytest.warns(UserWarning, match=message):
        assert terms(formula, **options) == ["x"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("bs(xx, df=4)", "names 'xx', which is not a column. Did you mean 'x'"),
        (". - `Z`", "Did you mean 'z'"),
        ("lg(x)", "Did you mean 'log'"),
        ("x +", "cannot be read"),
        ("x + (1 | g)", "cannot be read"),
        ("log(y) ~ x", "Transform y itself"),
        ("x + offset(z)", "offset= or exposure="),
        ("bs(g)", r"cannot be computed.*bs\(g\)"),
        ("log(z)", r"'log\(z\)', that is not finite in 19 rows"),
        ("I(x - x.mean())", "depends on the other rows"),
        (["x"], "must be text"),
    ],
)
def test_a_wrong_formula_is_an_error_before_any_fit(formula, message):
    class Unreached(LinearRegression):
        def fit(self, X, y):
            pytest.fail("a learner was fitted")

    library = [Unreached(), en.Learner("glm", formula=formula), Unreached()]
    with pytest.raises(ValueError, match=message):
        en.SuperLearnerRegressor(library).fit(X, y)


def test_a_saved_formula_needs_trust_but_no_pickle(tmp_path):
    stack = fit("bs(x, df=4) + C(g, contr.sum):poly(z, 2) + ns(z, 2) + ifelse(x > 5, 'a', 'b')")
    en.save(stack, path := tmp_path / "model.ens")
    with pytest.raises(ValueError, match="trusted=True"):
        en.load(path)
    assert not describe(path).pickles
    np.testing.assert_array_equal(en.load(path, trusted=True).predict(NEW), stack.predict(NEW))


@quickly(8)
@given(studies())
def test_any_table_gives_one_prediction_alone_in_a_batch_and_in_any_order_of_columns(study):
    is_numeric = study.outcome == "continuous"
    kind = en.SuperLearnerRegressor if is_numeric else en.SuperLearnerClassifier
    one, other = (
        kind(["cart"], formula=".^2", cv=2, random_state=0).fit(table, study.y, study.weights)
        for table in (study.X, study.X.iloc[:, ::-1])
    )
    predict = "predict" if is_numeric else "predict_proba"
    together = getattr(one, predict)(study.X)
    assert np.isfinite(one.cv_predictions_).all()
    np.testing.assert_allclose(getattr(other, predict)(study.X[-1:]), together[-1:])


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("x > 3 & flag", lambda X: (X.x > 3) & X.flag),
        ("x < 2 | !flag && z > 0", lambda X: (X.x < 2) | (~X.flag & (X.z > 0))),
        ("(x > 3) + (z > 0)", lambda X: (X.x > 3) * 1 + (X.z > 0)),
        ("-(x > 3) * z", lambda X: -X.z * (X.x > 3)),
        ("arm == 1", lambda X: X.arm == 1),
        ("arm %in% c(0, 2)", lambda X: X.arm.isin([0, 2])),
        ("day >= '1970-01-21'", lambda X: i >= 20),
    ],
)
def test_logic_and_comparisons_mean_what_they_do_in_r(term, expected):
    more = X.assign(flag=i % 2 > 0, arm=pd.Categorical(i % 4), day=pd.to_datetime(i, unit="D"))
    truth = np.asarray(expected(more), float)
    model = fit(f"I({term})", more, truth)
    assert model.predict(more) == pytest.approx(truth, abs=1e-6)
    assert model.learners_["e"].coef_ == pytest.approx([1])


@pytest.mark.parametrize(("term", "hint"), [("g == 'B'", "mean 'b'"), ("x == '1'", "numbers")])
def test_a_comparison_that_can_never_hold_is_an_error(term, hint):
    with pytest.raises(ValueError, match=f"not one of its values.*{hint}"):
        fit(f"I({term})")
