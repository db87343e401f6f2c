import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy.special import expit, softmax

from ensemblage import RuleFitClassifier, RuleFitRegressor
from ensemblage.core.table import Column
from ensemblage.rulefit.terms import Condition
from ensemblage.rulefit.wording import condition_text
from tests.databases import DIALECTS, assert_same_in_sql
from tests.printed_model import scores_from_print, scores_from_rules
from tests.strategies import quickly, studies

pytestmark = pytest.mark.filterwarnings("ignore:.*not seen in training")
# A small fixed penalty keeps many terms, of every kind.
GENEROUS = {"selection": "lasso", "alpha": 0.003, "max_rules": 60, "random_state": 0}


def with_surprises(X):
    """The rows, and again with missing values and a new level in every column."""
    other = X.astype({name: object for name in X if X[name].dtype == "category"})
    other = other.mask(np.random.default_rng(0).random(X.shape) < 0.3)
    for name in X:
        if isinstance(next(iter(X[name].dropna()), None), str):
            other.loc[::5, name] = "unheard of"
    return pd.concat([X, other], ignore_index=True)


def assert_reads_as_it_predicts(model, X):
    for twin, tolerance in ((scores_from_rules, 1e-9), (scores_from_print, 1e-4)):
        scores = twin(model, X)
        if isinstance(model, RuleFitRegressor):
            found, expected = scores[0], model.predict(X)
        elif len(scores) == 1:
            found, expected = expit(scores[0]), model.predict_proba(X)[:, 1]
        else:
            found, expected = softmax(scores, axis=0).T, model.predict_proba(X)
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


@quickly(15)
@given(studies())
def test_the_printed_rules_and_the_sql_both_equal_predict(study):
    kind = RuleFitRegressor if study.outcome == "continuous" else RuleFitClassifier
    model = kind(**GENEROUS).fit(study.X, study.y, sample_weight=study.weights)
    X = with_surprises(study.X[:20])
    assert_reads_as_it_predicts(model, X)
    for dialect in DIALECTS:
        assert_same_in_sql(model, X, dialect)


def test_awkward_names_levels_and_numbers_read_back():
    random = np.random.default_rng(0)
    levels = ["Missing", "a, b", 'say "no"', "x or y", "two\nlines", "two\\nlines", " ", "1"]
    X = pd.DataFrame(
        {
            "a <= b & c": random.normal(0, 1e-9, 160),
            "3": -random.random(160),
            "x - `y`": random.integers(-5, 5, 160),
            "is missing": levels * 20,
            "serial": 1e5 + random.random(160),
        }
    )
    signal = np.abs(X.iloc[:, 0] * 1e9) + 3 * X["3"] + X.iloc[:, 2].abs() + 5 * (X.serial - 1e5)
    model = RuleFitRegressor(**GENEROUS).fit(X, signal + np.arange(160) % 8)
    assert (model.feature_importances_ > 0).all()
    assert model.rules().term.is_unique
    assert_reads_as_it_predicts(model, with_surprises(X[:24]))


@pytest.mark.parametrize("codes", [(0, 1), (0, 3), (1, 4), (0, 5)])
def test_a_median_between_ordered_levels_is_printed_as_one_that_acts_like_it(codes):
    X = pd.DataFrame({"stage": pd.Categorical.from_codes(codes * 20, list("abcdef"), ordered=True)})
    model = RuleFitRegressor(**GENEROUS).fit(X, [0, 1] * 20)
    assert_reads_as_it_predicts(model, pd.DataFrame({"stage": [*"abcdef", None]}))


AGE, SEEN = Column("age", "number"), Column("seen", "date")
COLOUR = Column("colour", "category", ("blue", "green", "red", "Missing"))
WORRY = Column("worry", "ordinal", ("never", "rarely", "often", "always"))


@pytest.mark.parametrize(
    ("column", "asked", "text"),
    [
        (AGE, {"low": 50, "missing": True}, "age > 50 or missing"),
        (AGE, {"low": 3, "high": 5}, "3 < age <= 5"),
        (AGE, {"low": np.inf, "missing": True}, "age is missing"),
        (AGE, {}, "age is not missing"),
        (SEEN, {"high": 18262}, "seen <= 2020-01-01"),
        (WORRY, {"low": 1.5}, "worry >= often"),
        (WORRY, {"low": 0.5, "high": 1.5}, "worry is rarely"),
        (COLOUR, {"levels": (3,)}, 'colour is "Missing"'),
        (COLOUR, {"levels": (0, 1, 3)}, "colour is not red"),
        (COLOUR, {"levels": (0, 1, 3), "missing": True}, "colour not in {red} or missing"),
    ],
)
def test_a_condition_reads_as_a_clinician_would_write_it(column, asked, text):
    assert condition_text(Condition(column.name, **asked), column, True) == text


def test_a_hinge_says_how_far_it_goes():
    calls = np.tile(np.arange(9.0), 30)
    model = RuleFitRegressor(terms="hinges", max_terms=1, random_state=0)
    model.fit(pd.DataFrame({"calls": np.append(calls, np.nan)}), [*np.minimum(calls, 3), 3])
    assert model.rules().term.tolist() == ["max(0, 3 - calls) [at most 3, missing calls as 4]"]


def test_limits_from_few_rows_have_few_digits():
    x = np.linspace(-np.pi, np.e, 30)
    model = RuleFitRegressor(terms="linear", random_state=0).fit(x[:, None], x)
    assert model.rules().term.tolist() == ["x0 [clipped: -3.14 to 2.72]"]


def test_the_units_of_durations_and_times_of_day_are_stated_and_enforced():
    hours, days = np.arange(96) % 24, np.arange(96) // 24
    X = pd.DataFrame({"at": map(datetime.time, hours), "stay": pd.to_timedelta(days, unit="D")})
    model = RuleFitRegressor(random_state=0).fit(X, (hours > 13) + days)
    assert "Units: at in hours since midnight; stay in days." in str(model)
    with pytest.raises(ValueError, match="'at' was counted in hours since midnight"):
        model.predict(X.assign(at=pd.to_timedelta(hours, unit="h")))
