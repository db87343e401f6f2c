"""What cart, forest, boosting and gam learn, for each kind of outcome."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy.special import expit, softmax
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensemblage.learners import (
    BY_NAME,
    BoostingRegressor,
    CARTClassifier,
    CARTRegressor,
    ForestRegressor,
    GAMRegressor,
)
from tests.strategies import quickly, studies

FLEXIBLE = ("cart", "forest", "boosting", "gam")
LOSSES = {"continuous": "squared_error", "count": "poisson", "fraction": "log_loss"}


def learner(name, kind="continuous"):
    model = BY_NAME[name][0]() if kind in LOSSES else BY_NAME[name][1]()
    settings = {
        "loss": LOSSES.get(kind),
        "random_state": 0,
        "n_estimators": 60 if name == "forest" else 2000,
    }
    return model.set_params(**{k: v for k, v in settings.items() if k in model.get_params()})


def means(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


def bent(kind, n_rows, seed):
    """A table, an outcome that no line can follow, and its true means."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"x": random.uniform(-2, 2, n_rows), "site": random.choice(list("abcd"), n_rows)}
    )
    signal = (X.x**2 + X.site.isin(["a", "c"]) - 2).to_numpy()
    if kind == "continuous":
        return X, random.normal(signal), signal
    if kind == "count":
        return X, random.poisson(np.exp(signal / 2 + 1)), np.exp(signal / 2 + 1)
    if kind == "fraction":
        return X, random.binomial(5, expit(signal)) / 5, expit(signal)
    shares = softmax(np.outer(signal, [-1, 1] if kind == "binary" else [-1.5, 0, 1.5]), axis=1)
    return X, random.multinomial(1, shares).argmax(axis=1), shares


@pytest.mark.parametrize("kind", [*LOSSES, "binary", "multiclass"])
@pytest.mark.parametrize("name", FLEXIBLE)
def test_a_flexible_learner_finds_most_of_a_bent_truth(name, kind):
    (X, y, _), (new, _, truth) = bent(kind, 800, 0), bent(kind, 500, 1)
    error = np.square(means(learner(name, kind).fit(X, y), new) - truth).mean()
    assert error < (0.1 if name in ("gam", "boosting") else 0.25) * truth.var(axis=0).mean()


@quickly(8)
@given(studies())
@pytest.mark.parametrize("name", BY_NAME)
def test_column_order_weightless_rows_and_the_scale_of_weights_change_nothing(name, study):
    X, y, weights, kind = study
    expected = means(learner(name, kind).fit(X, y, sample_weight=weights), X)
    rows = np.append(np.arange(len(X)), np.arange(5))
    other = learner(name, kind).fit(
        X.iloc[rows, ::-1], np.append(y, y[-5:]), sample_weight=np.append(8 * weights, np.zeros(5))
    )
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(means(other, X), expected, atol=1e-6)


@pytest.mark.parametrize("name", BY_NAME)
def test_the_outcome_s_units_and_origin_change_nothing(name):
    X, y, _ = bent("continuous", 150, 0)
    expected = learner(name).fit(X, y).predict(X)
    for scale, origin in [(2.0**-40, 0), (2.0**40, 0), (1, 1e7)]:
        found = learner(name).fit(X, scale * y + origin).predict(X)
        np.testing.assert_allclose((found - origin) / scale, expected, atol=1e-3)


@pytest.mark.parametrize("name", BY_NAME)
def test_with_nothing_to_learn_a_learner_gives_the_mean(name):
    X, y, _ = bent("continuous", 40, 0)
    np.testing.assert_allclose(learner(name).fit(X, 0 * y + 0.1).predict(X), 0.1)
    blank = X.assign(x=np.nan, site="a")
    np.testing.assert_allclose(
        learner(name).fit(blank, y).predict(X[:1].assign(site="a")), y.mean(), atol=0.1
    )


@pytest.mark.parametrize("kind", ["continuous", "multiclass"])
def test_cart_grows_the_tree_that_scikit_learn_does(kind):
    X, y, _ = bent(kind, 240, 2)
    random = np.random.default_rng(0)
    X, weights = X.assign(site=random.normal(size=240)), random.uniform(0.5, 2, 240)
    ours, theirs = (
        (CARTRegressor, DecisionTreeRegressor)
        if kind in LOSSES
        else (CARTClassifier, DecisionTreeClassifier)
    )
    limits = {"max_depth": 4, "min_samples_leaf": 6, "min_weight_fraction_leaf": 0.04}
    found = means(ours(min_gain=0, **limits).fit(X, y, sample_weight=weights), X)
    np.testing.assert_allclose(found, means(theirs(**limits).fit(X, y, weights), X), atol=1e-9)


def test_cart_splits_on_whether_a_value_is_missing():
    x = np.where(np.arange(60) % 3, np.arange(60), np.nan)[:, None]
    model = CARTRegressor(max_depth=1).fit(x, np.isnan(x[:, 0]))
    np.testing.assert_allclose(model.predict([[np.nan], [-5], [1000]]), [1, 0, 0], atol=1e-12)


@pytest.mark.parametrize(
    "limit", [{"n_estimators": 7}, {"max_depth": 3}, {"min_samples_split": 30}], ids=str
)
def test_a_large_forest_cut_back_is_the_small_forest(limit):
    X, y, _ = bent("continuous", 200, 0)
    large = ForestRegressor(n_estimators=20, random_state=0).fit(X, y)
    small = ForestRegressor(**large.get_params() | limit).fit(X, y)
    cut = large._with(**limit, min_samples_split_=small.min_samples_split_)
    np.testing.assert_allclose(cut.predict(X), small.predict(X), atol=1e-12)


def test_boosting_stops_early_on_noise_and_obeys_a_fixed_number():
    X, y, _ = bent("continuous", 300, 0)
    noise = np.random.default_rng(1).normal(size=300)
    counts = [learner("boosting").fit(X, np.roll(noise, shift)).n_estimators_ for shift in range(5)]
    assert np.median(counts) < learner("boosting").fit(X, y).n_estimators_ / 3
    assert BoostingRegressor(cv=None, n_estimators=33).fit(X, noise).n_estimators_ == 33
    assert BoostingRegressor(n_estimators=7).fit(X, y).n_estimators_ == 7


@pytest.mark.parametrize("structure", ["groups", "time_order"])
@pytest.mark.parametrize("name", ["boosting", "gam", "glmnet"])
def test_a_learner_tunes_on_the_caller_s_folds(name, structure):
    """Copies of a row on both sides of a fold would make noise look worth learning."""
    random, person = np.random.default_rng(0), np.arange(60).repeat(6)
    X, y = random.normal(size=(60, 12))[person], random.normal(size=60)[person]
    fooled = learner(name).fit(X, y).predict(X)
    assert learner(name).fit(X, y, **{structure: person}).predict(X).var() < 0.4 * fooled.var()


def test_gam_bends_only_where_the_truth_does_and_is_flat_beyond_the_data():
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (600, 3))
    model = GAMRegressor().fit(X, np.sin(2 * X[:, 0]) + X[:, 1] + random.normal(0, 0.3, 600))
    grid = np.linspace(-1.9, 1.9, 30)
    for axis, truth in zip(np.eye(3), [np.sin(2 * grid), grid, 0], strict=True):
        assert np.std(model.predict(np.outer(grid, axis)) - truth) < 0.06
    assert model.predict([[1000, 1000, 1000]]) == pytest.approx(model.predict([X.max(axis=0)]))
