from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from ensemblage import RuleFitRegressor
from ensemblage.rulefit.reading.interactions import band


@pytest.mark.parametrize("order", [1, 2, 3])
def test_h_is_friedmans_formula_on_brute_force_dependence(fitted, order):
    X, weights, names = fitted.X[:30], fitted.weights[:30], ["age", "worry", "smokes", "ldl"]
    others = X.take(np.tile(np.arange(30), 30)).reset_index(drop=True)
    own = X.take(np.arange(30).repeat(30)).reset_index(drop=True)

    @cache
    def dependence(*columns):
        scores = fitted.link(others.assign(**own[list(columns)])).reshape(30, 30, -1)
        means = np.average(scores, 1, weights)
        return means - np.average(means, 0, weights)

    def size(values):
        return np.sqrt(np.average(values**2, 0, weights).sum())

    table = fitted.model.interactions(X, order=order, features=names, sample_weight=weights)
    assert len(table) == len(list(combinations(names, order)))
    for features, h, strength in table.itertuples(index=False):
        whole = dependence(*(X if order == 1 else features))
        singles = sum(dependence(name) for name in features)
        pairs = sum(dependence(*pair) for pair in combinations(features, 2))
        if order == 1:
            numerator = whole - singles - dependence(*X.columns.drop(list(features)))
        else:
            numerator = whole - singles if order == 2 else whole - pairs + singles
        assert strength == pytest.approx(size(numerator), abs=1e-9)
        assert h * size(whole) == pytest.approx(size(numerator), abs=1e-9)


def test_the_planted_interactions_rank_first(continuous):
    model, X, _, _ = continuous
    assert model.interactions(X, order=3).features[0] == ("age", "worry", "smokes")
    assert model.interactions(X, features="ldl").features[0] == ("ldl", "site")


@pytest.mark.parametrize("order", [1, 2, 3])
def test_an_unused_column_an_empty_model_and_one_row_have_zeros(continuous, empty, order):
    for table in (
        continuous.model.interactions(continuous.X, order=order, features="unused"),
        continuous.model.interactions(continuous.X[:1], order=order),
        empty.model.interactions(empty.X, order=order),
    ):
        assert len(table)
        assert (table[["h", "strength"]] == 0).all(axis=None)


def test_friedmans_known_truth_is_found():
    random = np.random.default_rng(0)
    x = random.integers(0, 10, (3000, 20)) / 10
    signal = (
        9 * np.exp(-3 * (1 - x[:, :3]) ** 2).prod(axis=1)
        - 0.8 * np.exp(-2 * (x[:, 3] - x[:, 4]))
        + 2 * np.sin(np.pi * x[:, 5]) ** 2
        - 2.5 * (x[:, 6] - x[:, 7])
    )
    X = pd.DataFrame(x).rename(columns=lambda j: f"x{j + 1}")
    y = signal + random.normal(0, signal.std() / 2, len(x))
    model = RuleFitRegressor(random_state=0).fit(X, y)
    assert set(model.importance().feature[:8]) == set(X.columns[:8])
    pairs = {*combinations(["x1", "x2", "x3"], 2), ("x4", "x5")}
    assert set(model.interactions(X).features[:4]) == pairs
    assert model.interactions(X, order=3).features[0] == ("x1", "x2", "x3")


def test_a_real_interaction_lies_above_the_band_whatever_the_threads(continuous):
    model, X, y, weights = continuous
    before = str(model)
    table = model.interactions(X, y, n_null=19, sample_weight=weights)
    assert (table.above_band[0], table.p_value[0]) == (True, 1 / 20)
    assert not table.above_band[["unused" in features for features in table.features]].any()
    assert (table.above_band == (table.p_value <= 0.05)).all()
    assert str(model) == before
    one, two = (model.interactions(X, y, n_null=2, n_jobs=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one, two)


def test_every_outcome_has_a_null(fitted):
    table = fitted.model.interactions(fitted.X, fitted.y, 1, 2, groups=np.arange(240) // 4)
    assert np.isfinite(table.drop(columns="features").astype(float)).all(axis=None)
    assert (table.band >= table.null_strength).all()


@pytest.mark.parametrize("n_draws", [5, 19, 59])
def test_one_draw_in_twenty_passes_the_band(n_draws):
    draws = np.random.default_rng(0).normal(size=(3000, n_draws + 1))
    assert np.mean([own[0] > band(own[1:]) for own in draws]) == pytest.approx(0.05, abs=0.012)


def test_a_wrong_argument_is_named(continuous):
    for options, message in [
        ({"n_null": 19}, "needs y"),
        ({"n_null": 1, "y": continuous.y}, "n_null must be"),
        ({"order": 4}, "order must be"),
        ({"features": ["smoke"]}, "Did you mean 'smokes'"),
    ]:
        with pytest.raises(ValueError, match=message):
            continuous.model.interactions(continuous.X, **options)
    with pytest.raises(TypeError, match="no argument 'nnull'"):
        continuous.model.interactions(continuous.X, nnull=19)
