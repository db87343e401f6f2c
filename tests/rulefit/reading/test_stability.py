import numpy as np
import pandas as pd
import pytest

from ensemblage import RuleFitRegressor
from ensemblage.rulefit.reading.stability import Matcher
from ensemblage.rulefit.terms import Condition, Line, Rule


def test_a_real_rule_comes_back_and_noise_does_not():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.random((300, 6)), columns=list("abcdef"))
    y = 5.0 * ((X.a > 0.4) & (X.b > 0.4)) + random.normal(0, 0.5, 300)
    model = RuleFitRegressor(max_terms=2, max_rules=200, cv=3, random_state=0).fit(X, y)
    table = model.stability(X, y, n_resamples=10)
    rule, columns = table.iloc[0], table[table.kind == "column"].set_index("name")
    assert rule.frequency >= 0.9
    assert rule.importance_low < rule.importance < 1.1 * rule.importance_high
    assert columns.frequency[["a", "b"]].tolist() == [1, 1]
    assert columns.frequency[list("cdef")].mean() < 0.3


def test_every_outcome_is_resampled_alike_whatever_the_threads(fitted):
    model, X, y, weights = fitted
    before, options = str(model), {"sample_weight": weights, "groups": np.arange(240) // 2}
    one, two = (model.stability(X, y, n_resamples=2, n_jobs=n, **options) for n in (1, 2))
    pd.testing.assert_frame_equal(one, two)
    assert set(one.name) == {*model.rules().term, *X}
    assert one.set_index("name").frequency["unused"] == 0
    assert str(model) == before


def test_an_empty_model_has_only_its_columns(empty):
    table = empty.model.stability(empty.X, empty.y, n_resamples=2, method="half")
    assert table.frequency.tolist() == [0] * 7


def rule(*conditions):
    return Rule(conditions)


def hinge(knot, direction):
    return Line("x", *((knot, 99) if direction > 0 else (0, knot)), 50, knot, direction, "hinge")


IN_A, OVER = Condition("g", levels=(0,)), Condition("x", low=50)


@pytest.mark.parametrize(
    ("first", "second", "direction"),
    [
        (rule(OVER), rule(Condition("x", low=60)), 1),
        (rule(OVER), rule(Condition("x", low=80)), 0),
        (rule(OVER), rule(Condition("x", high=55)), -1),
        (rule(OVER, IN_A), rule(IN_A, Condition("x", low=45)), 1),
        (rule(OVER, IN_A), rule(IN_A, Condition("x", high=50)), 0),
        (rule(IN_A), rule(Condition("g", levels=(1,))), 0),
        (rule(Condition("x", low=96)), rule(Condition("x", high=3)), 0),
        (hinge(50, 1), hinge(60, 1), 1),
        (hinge(50, 1), hinge(50, -1), 0),
        (hinge(90, -1), Line("x", 0, 99, 50), -1),
        (hinge(50, 1), rule(OVER), 0),
    ],
)
def test_terms_match_on_the_same_side_of_nearby_cuts(first, second, direction):
    X = pd.DataFrame({"x": np.arange(100.0), "g": list("ab" + "c" * 18) * 5})
    matcher = Matcher(RuleFitRegressor()._read(X, X.x), 0.15)
    assert matcher.direction(first, second) == matcher.direction(second, first) == direction
