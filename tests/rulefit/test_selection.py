"""Each way to select terms, against R, its optimality conditions or a naive twin."""

import numpy as np
import pytest

from ensemblage.core.inputs import read_data
from ensemblage.core.outcomes import of_classes
from ensemblage.learners.paths import NO_ROWS
from ensemblage.rulefit.bits import TermSet
from ensemblage.rulefit.problem import Problem
from ensemblage.rulefit.selection import METHODS, STEPWISE
from ensemblage.rulefit.terms import Condition, Line, Rule
from tests.r_glmnet import PENALTIES, RULE_CASES, RULES, Case, answer, sample
from tests.rulefit.samples import KINDS, assert_same_model, means, patients, rulefit

LINES = {"terms": "linear", "clip": 0, "linear_scale": 1}
OF_FAMILY = {
    "gaussian": "continuous",
    "poisson": "count",
    "binomial": "binary",
    "multinomial": "multiclass",
}


@pytest.mark.parametrize("case", RULE_CASES, ids=str)
def test_on_one_term_matrix_coefficients_agree_with_r(case):
    X, y, weights = sample(case)
    model = rulefit(OF_FAMILY[case.family])
    outcome = of_classes(np.unique(y)) if "nomial" in case.family else model._own_outcome()
    data = read_data(X, y, lambda y, *_: (outcome, y), 0, sample_weight=weights)
    rules = [Rule(tuple(Condition(f"x{j}", *bounds) for j, *bounds in rule)) for rule in RULES]
    terms = TermSet.of([*rules, Line("x0", -1.0, 1.0, 0.3)], data.table.schema)
    factors, ones = np.outer([1, 0], np.ones(6)), np.ones(6, int)
    rows, engine = np.arange(len(X)), terms.on(data.table)
    path = Problem(data, rows, NO_ROWS, engine, factors, ones, np.arange(6), np.inf).path()
    found = np.roll(
        terms.convert(path.follow(np.array(PENALTIES), 0, 2, 1e-14)[0], to_engine=False), 1, 2
    )
    if case.family == "multinomial":
        found[..., 0] -= found[..., 0].mean(axis=1, keepdims=True)
    np.testing.assert_allclose(found, answer(case), atol=1e-4)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
def test_a_lasso_of_unclipped_lines_is_r_s_lasso(family):
    X, y, _ = sample(Case(family, "plain"))
    model = rulefit(OF_FAMILY[family], selection="lasso", alpha=PENALTIES[1], **LINES).fit(X, y)
    expected = answer(Case(family, "plain"))[1, 0]
    np.testing.assert_allclose(
        model.model_.coefficients[0], expected[1:][expected[1:] != 0], atol=1e-4
    )
    assert model.intercept_ == pytest.approx(expected[0], abs=1e-4)


@pytest.mark.parametrize(("n_rows", "l1_ratio"), [(300, 1), (300, 0.4), (300, 0), (4300, 1)])
@pytest.mark.parametrize("kind", ["continuous", "count", "binary", "multiclass"])
def test_the_fitted_terms_meet_the_optimality_conditions(kind, n_rows, l1_ratio):
    X, y, _ = patients(kind, n_rows)
    weights = np.random.default_rng(0).uniform(0.2, 3, n_rows)
    model = rulefit(kind, selection="lasso", alpha=0.01, l1_ratio=l1_ratio).fit(X, y, weights)
    targets = y[:, None] == model.classes_ if hasattr(model, "classes_") else y
    slopes, (lasso, ridge) = model.model_.coefficients, 0.01 * model.model_.factors
    residuals = (
        np.atleast_2d((targets - means(model, X)).T)[-len(slopes) :] * weights / weights.sum()
    )
    pulls = residuals @ model.model_.term_matrix(model._table(X)).T - ridge * slopes
    assert slopes.any()
    np.testing.assert_allclose(residuals.sum(axis=1), 0, atol=1e-5)
    excess = np.where(slopes != 0, np.abs(pulls - lasso * np.sign(slopes)), np.abs(pulls) - lasso)
    assert (excess / model.model_.spreads).max() < 1e-4


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("selection", METHODS)
def test_every_selection_learns_every_kind_of_outcome(selection, kind):
    (X, y, _), (new, _, truth) = patients(kind), patients(kind, seed=1)
    model = rulefit(kind, selection=selection, cv=3).fit(X, y)
    assert np.square(means(model, new) - truth).mean() < 0.3 * truth.var(axis=0).mean()
    assert np.isnan(model.alpha_) == (selection in STEPWISE)
    assert model.path().query("chosen").n_terms.item() == model.rules().term.nunique()
    assert model.prune(1).rules().term.nunique() == 1


@pytest.mark.parametrize("kind", ["continuous", "huber", "binary"])
@pytest.mark.parametrize("selection", [name for name in METHODS if name not in STEPWISE])
def test_the_chosen_penalty_reproduces_the_model(selection, kind):
    X, y, _ = patients(kind)
    model = rulefit(kind, selection=selection, cv=3).fit(X, y)
    fixed = rulefit(kind, selection=selection, cv=3, alpha=model.alpha_).fit(X, y)
    assert_same_model(model, fixed, X, 1e-4)
    assert fixed.alpha_ == model.alpha_


def test_the_relaxed_lasso_refits_the_lasso_s_terms_at_a_quarter_of_the_penalty():
    X, y, _ = sample(Case("gaussian", "plain"))
    relaxed = rulefit(selection="relaxed", alpha=0.3, **LINES).fit(X, y)
    chosen = [
        int(term.column[1:])
        for term in rulefit(selection="lasso", alpha=0.3, **LINES).fit(X, y).model_.terms
    ]
    twin = rulefit(selection="lasso", alpha=0.075, **LINES).fit(X[:, chosen], y)
    assert 0 < len(chosen) < 5
    np.testing.assert_allclose(relaxed.predict(X), twin.predict(X[:, chosen]), atol=1e-4)


def test_forward_selection_adds_the_column_that_lowers_the_loss_most():
    X, y, _ = sample(Case("gaussian", "wide"))
    model = rulefit(selection="forward", choose="min", **LINES).fit(X, y)
    found, chosen = {int(term.column[1:]) for term in model.model_.terms}, []

    def loss(j):
        return np.linalg.lstsq(np.column_stack([np.ones(40), X[:, [*chosen, j]]]), y)[1].item()

    while len(chosen) < len(found):
        chosen.append(min(set(range(60)) - set(chosen), key=loss))
    assert len(found) > 1 and found == set(chosen)


@pytest.mark.parametrize("kind", ["continuous", "count", "binary", "multiclass"])
def test_pure_noise_gives_an_empty_or_nearly_empty_model(kind):
    X, y, _ = patients(kind)
    shuffles = [np.random.default_rng(seed).permutation(y) for seed in range(15)]
    sizes = [
        rulefit(kind, max_rules=2000).fit(X, noise).rules().term.nunique() for noise in shuffles
    ]
    assert np.median(sizes) == 0 and np.mean(sizes) <= 1


@pytest.mark.parametrize("selection", ["projection", "lasso"])
@pytest.mark.parametrize("seed", range(6))
def test_the_path_goes_on_until_a_pure_interaction_has_entered(selection, seed):
    X = np.random.default_rng(seed).normal(size=(1200, 3))
    y = 2 * X[:, 2] + X[:, 0] * X[:, 1]  # a model without the product has a loss of 1
    model = rulefit(selection=selection, max_rules=1500).fit(X[:200], y[:200])
    assert np.mean((model.predict(X[200:]) - y[200:]) ** 2) < 0.5
