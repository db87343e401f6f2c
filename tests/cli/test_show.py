"""`show` prints a saved model, and says what its file holds."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsRegressor

import ensemblage as en


def test_the_weights_come_as_text_csv_and_json(command, fit, study):
    fit(study, "--learners mean")
    model = en.load("model.ens")
    weights = dict(zip(model.learner_names_, model.weights_, strict=True))
    text = command("show model.ens").out
    assert all(part in text for part in [str(model), "Target: 'y'", "no row-level", "R²"])
    assert command("show model.ens --format csv").table(index_col=0).weight.to_dict() == weights
    rows = json.loads(command("show model.ens --format json").out)["weights"]
    assert {row["learner"]: row["weight"] for row in rows} == weights
    assert "--model rulefit" in command("show model.ens --format sql", status=1).err


def test_the_rules_come_as_csv_json_and_sql_that_predicts(command, fit, study):
    fit(study, "--model rulefit")
    model = en.load("model.ens")
    coefficients = command("show model.ens --format csv").table().coefficient.tolist()
    assert coefficients == [*model.rules().coefficient, model.intercept_]
    shown = json.loads(command("show model.ens --format json").out)
    assert [rule["term"] for rule in shown["rules"]] == model.rules().term.tolist()
    sql = command("show model.ens --format sql --dialect sqlite").out
    with closing(sqlite3.connect(":memory:")) as database:
        study.to_sql("study", database)
        found = pd.read_sql(f"SELECT {sql} AS p FROM study", database).p
    np.testing.assert_allclose(found, model.predict(study))


def test_a_file_with_code_is_described_without_being_loaded(command, study):
    stack = en.SuperLearnerRegressor([KNeighborsRegressor()], cv=2).fit(study[["age"]], study.y)
    en.save(stack, "model.ens")
    ran = command("show model.ens")
    assert "rows of their own" in ran.out and "--trusted" in ran.err and "weight" not in ran.out
    assert str(stack) in command("show model.ens --trusted").out


def test_a_saved_evaluation_shows_its_score(command, study):
    result = en.evaluate(en.SuperLearnerRegressor(["glm"]), study[["age"]], study.y, cv=3)
    en.save(result, "result.ens")
    assert str(result) in command("show result.ens").out


def test_a_level_cannot_command_the_terminal(command, fit, study):
    fit(study.assign(y=np.where(study.y > 4, "\x1b[2J", "b")))
    assert "\x1b" not in command("show model.ens").out


def test_a_file_that_is_no_model_gets_one_line(command, study):
    for name in ("study.csv", "absent.ens"):
        assert command(f"show {name}", status=1).err.count("\n") == 1
