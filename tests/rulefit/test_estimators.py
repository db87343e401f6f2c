"""The settings of terms, outcomes, tuning and size do what their docstring says."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import ensemblage as en
from ensemblage.rulefit.selection import METHODS
from ensemblage.rulefit.validation import tuning_folds
from tests.rulefit.samples import assert_same_model, columns_used, means, patients, rulefit
from tests.rulefit.test_generation import as_data
from tests.strategies import quickly, studies


@pytest.mark.parametrize(
    ("terms", "kinds"),
    [
        ("rules", {"rule"}),
        ("linear", {"linear"}),
        ("hinges", {"hinge"}),
        (["rules", "linear"], {"rule", "linear"}),
    ],
)
def test_terms_sets_the_kinds_of_term(terms, kinds):
    assert set(rulefit(terms=terms).fit(*patients()[:2]).rules().kind) == kinds


def test_excluded_columns_are_as_good_as_absent():
    X, y, _ = patients()
    rest = X.drop(columns=["age", "dose"])
    assert_same_model(rulefit(exclude=["age", 1]).fit(X, y), rulefit().fit(rest, y), rest)


@pytest.mark.parametrize("kind", ["continuous", "binary"])
@pytest.mark.parametrize("selection", METHODS)
def test_kept_columns_are_never_penalised(selection, kind):
    X, y, _ = patients(kind)
    model = rulefit(kind, keep=["noise", "site"], selection=selection, cv=3).fit(X, y)
    kept = model.prune(4)
    assert columns_used(kept) == {"noise", "site"}
    residuals = (
        y - model.predict(X) if kind == "continuous" else (y == "mild") - means(model, X)[:, 1]
    )
    np.testing.assert_allclose(residuals @ kept.term_matrix(X) / len(X), 0, atol=1e-3)
    with pytest.raises(ValueError, match="max_terms=3 leaves no room for the 4 terms"):
        model.prune(3)


def test_a_kept_column_keeps_its_missing_values_apart():
    X = pd.DataFrame({"arm": ["a", "a", "a", "b", "b", None] * 20})
    y = np.tile([0, 0, 0, 1, 1, 5], 20)
    np.testing.assert_allclose(rulefit(keep="arm").fit(X, y).predict(X), y, atol=0.1)


@pytest.mark.parametrize("clip", [0, 0.02, 0.2])
def test_clip_holds_a_line_near_its_quantiles(clip):
    x = np.random.default_rng(0).normal(size=(1000, 1))
    line = rulefit(terms="linear", clip=clip).fit(x, x[:, 0]).model_.terms[0]
    assert [(x < line.low).mean(), (x > line.high).mean()] == pytest.approx([clip] * 2, 0.55)


@pytest.mark.parametrize("standardize", [0, 0.6, 1])
def test_prices_follow_length_penalty_standardize_and_linear_scale(standardize):
    X, y, _ = patients()
    X = X[["age", "dose"]]
    settings = {"length_penalty": 0.7, "linear_scale": 2, "terms": ["rules", "linear"]}
    model = rulefit(selection="lasso", alpha=0.005, standardize=standardize, **settings)
    model = model.fit(X, y).model_
    prices = [
        term.size**0.7 * (spread / 0.4) ** standardize if term.kind == "rule" else spread / 2
        for term, spread in zip(model.terms, model.spreads, strict=True)
    ]
    np.testing.assert_allclose(model.factors[0], prices)


@pytest.mark.parametrize("outlier", [300, 1e9])
def test_huber_s_loss_resists_outliers(outlier):
    X, y, truth = patients()
    y[::25] += outlier
    errors = [
        np.square(rulefit(k).fit(X, y).predict(X) - truth).mean() for k in ("huber", "continuous")
    ]
    assert errors[0] < 0.3 * truth.var() < errors[1]


def test_counts_with_exposure_give_rates():
    X, _, rates = patients("count")
    years = np.where(X.noise > 0, 20.0, 2.0)
    model = rulefit("count").fit(X, np.random.default_rng(0).poisson(rates * years), exposure=years)
    assert np.square(model.predict(X) - rates).mean() < 0.05 * rates.var()


def test_weights_decide_whose_outcome_is_fitted():
    X, y, truth = patients()
    weights = np.repeat([1, 0.001], 300)
    model = rulefit().fit(pd.concat([X, X]), np.append(y, -y), sample_weight=weights)
    assert np.square(model.predict(X) - truth).mean() < 0.1 * truth.var()


@pytest.mark.parametrize("structure", ["groups", "time_order"])
def test_tuning_keeps_copies_of_a_row_together(structure):
    random, person = np.random.default_rng(0), np.arange(60).repeat(6)
    X, y = random.normal(size=(60, 5))[person], random.normal(size=60)[person]
    assert (
        len(rulefit().fit(X, y, **{structure: person}).rules())
        <= 2
        < len(rulefit().fit(X, y).rules())
    )


def test_the_positive_class_turns_the_signs_and_nothing_else():
    X, y, _ = patients("binary")
    usual, turned = (rulefit("binary", positive_class=c).fit(X, y) for c in (None, "ill"))
    assert turned.score_names_ == ["log odds of ill"]
    np.testing.assert_allclose(turned.rules().coefficient, -usual.rules().coefficient)
    for change in (lambda m: m, lambda m: m.prune(1), lambda m: m.drop(0, X, y)):
        assert_same_model(change(usual), change(turned), X)


@pytest.mark.parametrize("costs", [{"ill": 5}, [5, 1], pd.Series({"mild": 1, "ill": 5})])
def test_costs_move_the_decision_and_not_the_probabilities(costs):
    X, y, _ = patients("binary")
    model = rulefit("binary", costs=costs).fit(X, y)
    assert_same_model(model, rulefit("binary").fit(X, y), X)
    np.testing.assert_array_equal(model.predict(X) == "ill", means(model, X)[:, 0] > 1 / 6)


@pytest.mark.parametrize(
    ("n_rows", "cv", "n_repeats", "share", "n_folds", "n_tested"),
    [
        (100, "auto", "auto", 0.2, 10, 20),
        (600, "auto", "auto", 0.2, 5, 120),
        (600, 3, 2, 0.2, 6, 200),
        (600, "holdout", 1, 0.3, 1, 180),
        (600, "holdout", 1, 1 / 3, 1, 200),
        (600, "holdout", "auto", 0.2, 7, 120),
        (5000, "holdout", "auto", 0.2, 1, 1000),
        (20_000, "auto", "auto", 0.2, 1, 4000),
    ],
)
def test_tuning_folds_follow_the_settings_and_the_size(
    n_rows, cv, n_repeats, share, n_folds, n_tested
):
    folds = tuning_folds(as_data(*patients(n_rows=n_rows)[:2]), cv, n_repeats, share)
    assert len({test.tobytes() for _, test in folds}) == len(folds) == n_folds
    for train, test in folds:
        assert len(test) == pytest.approx(n_tested, rel=0.015)
        np.testing.assert_array_equal(np.sort(np.append(train, test)), np.arange(n_rows))


@pytest.mark.parametrize(("choose", "errors"), [("min", 0), ("1se", 1), (2.5, 2.5)])
def test_choose_takes_the_simplest_model_within_so_many_errors(choose, errors):
    path = rulefit(choose=choose, selection="lasso", cv="holdout").fit(*patients()[:2]).path()
    assert path.chosen.argmax() == (path.loss <= path.loss.min() + errors * path.se.max()).argmax()


@pytest.mark.parametrize(
    ("kind", "scoring", "of_no_terms"),
    [
        ("continuous", "absolute_error", lambda y: np.abs(y - y.mean()).mean()),
        (
            "continuous",
            lambda y, p: np.abs(y - p) ** 3,
            lambda y: np.mean(np.abs(y - y.mean()) ** 3),
        ),
        ("binary", "auc", lambda y: 0.5),
        ("binary", "brier", lambda y: np.var(y == "ill")),
        ("binary", "misclassification", lambda y: np.mean(y != "ill")),
    ],
)
def test_scoring_is_what_the_path_shows(kind, scoring, of_no_terms):
    X, y, _ = patients(kind)
    losses = rulefit(kind, scoring=scoring).fit(X, y).path().loss
    assert losses[0] == pytest.approx(of_no_terms(y), rel=0.04)
    assert losses.min() < 0.8 * losses[0]


@pytest.mark.parametrize("kind", ["continuous", "multiclass"])
def test_pruning_is_fitting_with_that_cap(kind):
    X, y, _ = patients(kind)
    whole = rulefit(kind, selection="lasso").fit(X, y)
    printed, n_terms = str(whole), whole.rules().term.nunique()
    assert all(0 < whole.prune(cap).rules().term.nunique() <= cap for cap in range(1, n_terms + 2))
    for cap in (1, 4):
        capped = rulefit(kind, selection="lasso", max_terms=cap).fit(X, y)
        assert_same_model(whole.prune(cap), capped, X, 0)
    assert str(whole) == printed


def test_a_cap_above_twenty_is_used_in_full():
    model = rulefit(selection="lasso", l1_ratio=0, alpha=0.1).fit(*patients()[:2])
    assert [len(model.prune(cap).rules()) for cap in (20, 24, 39)] == [20, 24, 39]


def test_dropping_a_term_refits_the_others():
    X, y, _ = patients()
    model = rulefit(selection="forward", choose="min").fit(X, y)
    printed, terms = str(model), model.rules().term.tolist()
    smaller = model.drop(terms[0], X, y)
    assert_same_model(smaller, model.drop([0], X, y), X)
    rest = model.term_matrix(X)[terms[1:]].assign(constant=1)
    np.testing.assert_allclose(smaller.predict(X), rest @ np.linalg.lstsq(rest, y)[0], atol=0.05)
    np.testing.assert_allclose(model.drop(terms, X, y).predict(X), y.mean())
    assert str(model) == printed
    with pytest.raises(ValueError, match="'height' is not a term"):
        model.drop("height", X, y)


@quickly(12)
@given(studies())
def test_threads_column_order_and_weightless_rows_change_nothing(study):
    X, y, weights, kind = study
    rows = np.append(np.arange(len(X)), np.arange(5))
    other = rulefit(kind, n_jobs=2).fit(
        X.iloc[rows, ::-1], np.append(y, y[-5:]), np.append(weights, np.zeros(5))
    )
    assert_same_model(rulefit(kind).fit(X, y, weights), other, X, 0)


@pytest.mark.parametrize("kind", ["continuous", "binary"])
def test_terms_chosen_on_a_sample_are_refitted_on_every_row(kind, monkeypatch):
    monkeypatch.setattr("ensemblage.rulefit.fitting._ENOUGH_TO_SELECT", 500)
    X, y, truth = patients(kind, 4300)
    model = rulefit(kind).fit(X, y)
    residuals = (
        y - model.predict(X) if kind == "continuous" else (y == "mild") - means(model, X)[:, 1]
    )
    terms = model.term_matrix(X)
    np.testing.assert_allclose(residuals @ (terms / terms.std()) / len(X), 0, atol=3e-3)
    assert np.square(means(model, X) - truth).mean() < 0.1 * truth.var(axis=0).mean()


def test_evaluate_scores_a_rule_model_and_leaves_it_as_it_was():
    X, y, _ = patients()
    model = rulefit().fit(X, y)
    printed = str(model)
    result = en.evaluate(model, X[:200], y[:200], cv=3)
    assert str(model) == printed
    assert 0.8 < np.square(result.predictions - y[:200]).mean() < 0.45 * y.var()


@pytest.mark.parametrize("kind", ["continuous", "count", "binary", "multiclass"])
def test_rulefit_is_an_entry_whose_caps_share_a_fit(kind):
    X, y, _ = patients(kind)
    stack = (
        en.SuperLearnerClassifier()
        if y.dtype.kind == "U"
        else en.SuperLearnerRegressor(loss=rulefit(kind).loss)
    )
    entry = en.Learner("rulefit", params={"max_rules": 300}, grid={"max_terms": [1, 5]})
    stack.set_params(base_learners=["mean", entry], cv=2, random_state=0).fit(X, y)
    assert np.argmax(stack.weights_) == 2


@pytest.mark.parametrize(
    "setting",
    [
        {"max_terms": 0},
        {"terms": "splines"},
        {"terms": []},
        {"exclude": ["height"]},
        {"keep": ["height"]},
        {"keep": ["age"], "exclude": ["age"]},
        {"subsample": 2},
        {"tree_size": None, "max_depth": None},
        {"selection": "best"},
        {"alpha": 0.1, "selection": "forward"},
        {"cv": 1},
        {"scoring": "poisson"},
        {"scoring": "poisson", "selection": "lasso", "alpha": 0.1},
        {"choose": "best"},
        {"positive_class": "dead"},
        {"costs": {"dead": 2}},
        {"costs": [1, 0]},
        {"costs": "high"},
        {"costs": {"ill": "high"}},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        rulefit("binary", **setting).fit(*patients("binary", 40)[:2])


def test_a_model_is_found_when_one_group_alone_is_held_out():
    X, y, truth = patients()
    result = en.evaluate(rulefit(), X, y, groups=np.arange(len(y)) % 2)
    assert np.square(result.predictions - truth).mean() < 0.2 * truth.var()
