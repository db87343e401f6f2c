import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pyarrow
import pytest

from ensemblage import RuleFitClassifier, RuleFitRegressor
from ensemblage.rulefit.reading.dialects import DIALECTS as WRITERS
from tests.databases import DIALECTS, assert_same_in_sql, selected

pytestmark = pytest.mark.filterwarnings("ignore:.*not seen in training")
every_dialect = pytest.mark.parametrize("dialect", DIALECTS)


def small(X, y, **options):
    return RuleFitRegressor(max_rules=100, cv=2, random_state=0, **options).fit(X, y)


@every_dialect
def test_it_equals_the_model_with_missing_values_and_unseen_levels(fitted, dialect):
    X = fitted.X.astype({"smokes": "boolean", "worry": object})
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.2)
    X.loc[::7, ["site", "worry"]] = "new"
    assert_same_in_sql(fitted.model, X.assign(age=X.age * 1.5), dialect)


@every_dialect
def test_the_default_is_the_probability_for_two_classes_and_the_class_for_more(
    binary, multiclass, dialect
):
    found = selected(binary.model.to_sql(dialect), binary.X, dialect)
    np.testing.assert_allclose(found, binary.model.predict_proba(binary.X)[:, 0], atol=1e-9)
    model, X, _, _ = multiclass
    assert selected(model.to_sql(dialect), X, dialect).tolist() == model.predict(X).tolist()
    scores = model.to_sql(dialect, output="score")
    found = [selected(scores[name], X, dialect) for name in (0, 10, 20)]
    np.testing.assert_allclose(np.transpose(found), multiclass.link(X), atol=1e-9)


@every_dialect
def test_quotes_and_semicolons_stay_text(dialect):
    name, levels = "a\"; -- `b` ' {0}", ["O'Neil", "'); SELECT 1; --", "back\\", "%s ? :x\n"]
    X = pd.DataFrame({name: levels * 20, "select": np.arange(80) % 7})
    model = small(X, np.arange(80) % 4 + X["select"])
    assert (model.feature_importances_ > 0).all()
    assert_same_in_sql(model, X, dialect)
    assert_same_in_sql(RuleFitClassifier(max_rules=50, cv=2).fit(X, X[name]), X, dialect)


def test_postgresql_reads_a_backslash_alike_under_any_setting():
    assert WRITERS["postgresql"].text("it's \\") == "E'it''s \\\\'"


@every_dialect
def test_a_missing_column_is_the_databases_error(continuous, dialect):
    with pytest.raises((sqlite3.OperationalError, duckdb.BinderException), match="site"):
        selected(continuous.model.to_sql(dialect), continuous.X.drop(columns="site"), dialect)


@every_dialect
def test_a_level_may_be_stored_as_text_or_as_a_number(dialect):
    X = pd.DataFrame({"code": pd.Categorical([1, 2, 3] * 20)})
    model = small(X, [0, 5, 1] * 20)
    for kind in (int, float, str):
        assert_same_in_sql(model, X.astype(kind), dialect)


@every_dialect
@pytest.mark.parametrize("values", [np.float32([0.1, 0.2]), [-3e-9, -1e-9], [1e15, 1e15 + 4]])
def test_rows_on_and_beside_a_cut_take_the_same_branch(dialect, values):
    model = small(pd.DataFrame({"x": np.tile(values, 20)}), [0, 1] * 20)
    cut = float(model.rules().term[0].split()[2])
    beside = [cut, *np.nextafter(cut, [-np.inf, np.inf]), *values, 0.2]
    assert_same_in_sql(model, pd.DataFrame({"x": beside}), dialect)


def test_sqlite_reads_every_cut_to_the_last_bit():
    cuts = np.random.default_rng(0).integers(1, 10**7, 20_000) / 10**8
    database = sqlite3.connect(":memory:")
    for part in cuts.reshape(20, -1):
        query = "SELECT " + ", ".join(map(WRITERS["sqlite"].cut, part))
        assert list(database.execute(query).fetchone()) == part.tolist()
    database.close()


@every_dialect
@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
def test_instants_keep_their_microseconds_and_their_zone(dialect, zone):
    ticks = np.random.default_rng(0).integers(-(10**7), 10**7, 80) | 1
    X = pd.DataFrame({"at": pd.to_datetime([*ticks, 999_700], unit="us", utc=bool(zone))})
    X["at"] = X["at"].dt.tz_convert(zone) if zone else X["at"]
    assert_same_in_sql(small(X, [*ticks / 1e6, 1]), X, dialect)


def test_not_a_number_is_missing_in_duckdb(continuous):
    model, X, _, _ = continuous
    rows = pyarrow.table(X).drop_columns("ldl").append_column("ldl", [X.ldl.to_numpy()])
    assert rows["ldl"].null_count == 0
    np.testing.assert_allclose(selected(model.to_sql(), rows, "duckdb"), model.predict(X))


@every_dialect
def test_an_empty_model_is_a_constant(empty, dialect):
    assert selected(empty.model.to_sql(dialect), empty.X[:2], dialect).tolist() == [2, 2]


def test_a_thousand_terms_stay_within_the_limit_on_depth():
    x = np.random.default_rng(0).random((400, 6))
    X = pd.DataFrame(x, columns=list("abcdef"))
    options = {"selection": "lasso", "l1_ratio": 0, "alpha": 1, "random_state": 0}
    model = RuleFitRegressor(max_rules=2400, **options).fit(X, np.sin(9 * x).sum(axis=1))
    assert len(model.rules()) > 1000
    assert_same_in_sql(model, X[:5], "sqlite")


def test_what_sql_cannot_say_is_refused(continuous):
    with pytest.raises(ValueError, match="'duckdb', 'sqlite', 'postgresql'"):
        continuous.model.to_sql("mysql")
    with pytest.raises(ValueError, match="output='probability'"):
        continuous.model.to_sql(output="probability")
    with pytest.raises(ValueError, match="differs only in case"):
        small(pd.DataFrame({"x": range(40), "X": 0}), range(40)).to_sql()


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("day", 19000),
        ("day", 1.7e9),
        ("day", "01/03/2024"),
        ("x", "NA"),
        ("x", "1,5"),
        ("b", "TRUE"),
    ],
)
def test_sqlite_refuses_a_value_that_it_would_misread(name, wrong):
    i = np.arange(60)
    X = pd.DataFrame({"day": pd.to_datetime(19000 + i, unit="D"), "x": i % 7 / 2, "b": i % 3 > 0})
    model = small(X, i / 9 + X.x + 3 * X.b)
    with pytest.raises(sqlite3.OperationalError, match=f"Column {name} must hold .*{wrong}"):
        selected(model.to_sql("sqlite"), X.assign(**{name: wrong}), "sqlite")
    as_text = X.astype({"b": int}).astype(str).assign(**{name: ""})
    found = selected(model.to_sql("sqlite"), as_text, "sqlite")
    np.testing.assert_allclose(found, model.predict(X.assign(**{name: None})))
