"""SQL run on a frame, in real SQLite and DuckDB."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd

DIALECTS = ("sqlite", "duckdb")


def selected(expression, X, dialect):
    """The value of an expression in each row."""
    query = f"SELECT {expression} FROM patients"
    if dialect == "duckdb":
        with duckdb.connect(config={"threads": 1}) as database:
            database.register("patients", X)
            return np.array([row[0] for row in database.execute(query).fetchall()])
    with closing(sqlite3.connect(":memory:")) as database:
        dates = {
            name: X[name].map(str, na_action="ignore") for name in X if X[name].dtype.kind == "M"
        }
        pd.DataFrame(dict(X) | dates).to_sql("patients", database, index=False)
        return np.array([row[0] for row in database.execute(query)])


def assert_same_in_sql(model, X, dialect):
    """The SQL gives `predict` and, for a classifier, each column of `predict_proba`."""
    predicted = selected(model.to_sql(dialect, output="prediction"), X, dialect)
    if not hasattr(model, "classes_"):
        np.testing.assert_allclose(predicted, model.predict(X), rtol=1e-12, atol=1e-9)
        return
    probabilities = model.predict_proba(X)
    costs = np.sort(probabilities * model.costs_, axis=1)
    is_clear = costs[:, -1] - costs[:, -2] > 1e-9  # a tie is settled by the last bit
    assert predicted[is_clear].tolist() == model.predict(X)[is_clear].tolist()
    for name, expected in zip(model.classes_, probabilities.T, strict=True):
        found = selected(model.to_sql(dialect, positive_class=name), X, dialect)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)
