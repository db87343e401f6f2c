"""`predict` reads new rows as the training file was read."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from sklearn.linear_model import Ridge

import ensemblage as en
from ensemblage.files.data import delimited


@pytest.fixture
def predict(command):
    def predict(table, options="", status=0):
        table.to_csv("new.csv", index=False)
        return command(f"predict model.ens new.csv {options}", status)

    return predict


def test_codes_that_look_like_numbers_keep_their_training_type(fit, predict, study):
    fit(study)
    new = study[study.code != "X"]
    expected = en.load("model.ens").predict(new)
    np.testing.assert_array_equal(predict(new.iloc[:, ::-1]).table().prediction, expected)
    without_zeros = new.assign(code=new.code.astype(int))
    np.testing.assert_array_equal(predict(without_zeros).table().prediction, expected)


def test_identifiers_are_copied_as_typed_and_formulas_stay_text(fit, predict, study):
    classes = np.where(study.y > 4, "=1+1", "<b>")
    fit(study.assign(key=np.arange(120) * 17 % 121, y=classes), "--id key")
    keys = ["00123", "9007199254740993", "1.50", "NA", "-7", "=2+2"]
    table = predict(study[:6].assign(key=keys)).table(dtype=str, keep_default_na=False)
    assert list(table) == ["key", "prediction", "probability_=1+1"]
    assert table.key.tolist() == [*keys[:-1], "'=2+2"]
    assert set(table.prediction) == {"'=1+1", "<b>"}


def test_the_probability_is_that_of_the_positive_class(fit, predict, study):
    fit(study.assign(y=np.where(study.y > 4, "case", "control")), "--positive-class case")
    model, table = en.load("model.ens"), predict(study).table()
    np.testing.assert_array_equal(table.probability_case, model.predict_proba(study)[:, 0])
    np.testing.assert_array_equal(table.prediction, model.predict(study))


def test_the_date_order_and_missing_codes_of_training_carry_over(fit, predict, study):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(study.age * 3, "D")
    table = study.drop(columns="age").assign(seen=days.dt.strftime("%d/%m/%Y"))
    fit(table, "--missing bmi=999")
    meant = table[:1].assign(seen=pd.Timestamp("2024-05-04"), bmi=np.nan)
    found = predict(table[:1].assign(seen="04/05/2024", bmi=999)).table().prediction
    np.testing.assert_array_equal(found, en.load("model.ens").predict(meant))
    assert "--dates month-first" in predict(table[:1].assign(seen="05/14/2024"), status=1).err


def test_a_model_of_a_labelled_file_takes_codes_or_labels(command, predict, study):
    labels, coded = {1: "one", 2: "two", 3: "other"}, {"01": 1, "02": 2, "X": 3}
    table = study.assign(code=study.code.map(coded))
    pyreadstat.write_sav(table, "study.sav", variable_value_labels={"code": labels})
    command("fit study.sav --target y --learners glm --folds 3 --out model.ens")
    expected = command("predict model.ens study.sav")
    assert predict(table) == predict(table.assign(code=table.code.map(labels))) == expected


def test_counts_are_the_rate_times_the_exposure(fit, predict, study):
    table = study.assign(y=study.y.abs().round(), years=study.bmi / 10)
    fit(table, "--exposure years")
    expected = en.load("model.ens").predict(table, exposure=table.years)
    np.testing.assert_allclose(predict(table).table().prediction, expected)
    rates = predict(table.drop(columns="years")).table()
    np.testing.assert_allclose(rates.rate * table.years, expected)


def test_many_batches_keep_their_order_and_share_one_warning(fit, predict, study, monkeypatch):
    fit(study, "--model rulefit")
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1)
    new = pd.concat([study] * 10).replace({"code": {"X": "Z"}}).assign(id=np.arange(1200)[::-1])
    ran = predict(new)
    with pytest.warns(UserWarning, match="not seen"):
        np.testing.assert_array_equal(ran.table().prediction, en.load("model.ens").predict(new))
    assert ran.table().id.tolist() == new.id.tolist()
    assert ran.err.count("Warning") == 1 and f"{(new.code == 'Z').sum()} rows" in ran.err


def test_without_identifiers_an_empty_row_keeps_its_place(fit, predict, study):
    fit(study)
    new = study.reindex([0, -1, 1])
    np.testing.assert_allclose(predict(new).table().prediction, en.load("model.ens").predict(new))


def test_a_late_fault_names_its_row_and_leaves_the_earlier_output(fit, predict, study, monkeypatch):
    fit(study)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1)
    Path("out.csv").write_text("earlier")
    new = pd.concat([*[study] * 10, study[:1].assign(age="old")])
    assert "'old' in row 1,202" in predict(new, "--out out.csv", status=1).err
    assert Path("out.csv").read_text() == "earlier"


def test_mistakes_are_named(fit, predict, study):
    fit(study)
    assert "Did you mean 'agee'?" in predict(study.rename(columns={"age": "agee"}), status=1).err
    for name in ("new.csv", "model.ens"):
        assert "overwrite" in predict(study, f"--out {name}", status=1).err


@pytest.mark.parametrize(
    ("name", "read"),
    [("p.xlsx", partial(pd.read_excel, engine="openpyxl")), ("p.parquet", pd.read_parquet)],
)
def test_other_formats_hold_the_same_predictions(fit, predict, study, name, read):
    fit(study)
    predict(study, f"--out {name}")
    pd.testing.assert_frame_equal(read(name), predict(study).table())


def test_a_dash_is_standard_output(fit, predict, study):
    fit(study)
    assert predict(study, "--out -") == predict(study)


def test_a_model_from_python_predicts_and_its_pickles_need_trust(predict, study):
    stack = en.SuperLearnerRegressor([Ridge()], cv=2).fit(study.drop(columns="y"), study.y)
    en.save(stack, "model.ens")
    assert "--trusted" in predict(study, status=1).err
    np.testing.assert_allclose(predict(study, "--trusted").table().prediction, stack.predict(study))


def test_a_rule_model_without_terms_needs_no_column(predict, study):
    model = en.RuleFitRegressor(alpha=1e6, selection="lasso").fit(study[["bmi"]], study.y)
    en.save(model, "model.ens")
    np.testing.assert_allclose(predict(study[["age"]]).table().prediction, [study.y.mean()] * 120)


def test_a_model_of_an_array_takes_the_columns_in_order(predict, study):
    X = study[["bmi", "age"]]
    en.save(model := en.learners.GLMRegressor().fit(X.to_numpy(), study.y), "model.ens")
    np.testing.assert_allclose(predict(X).table().prediction, model.predict(X.to_numpy()))


def test_levels_in_another_letter_case_are_the_same_levels(fit, predict, study):
    table = study.assign(code=study.code.map({"01": "None", "02": "Mild", "X": "Very bad"}))
    fit(table)
    assert predict(table.assign(code=table.code.str.upper())) == predict(table)


@pytest.mark.parametrize(
    ("trained", "new"), [("{}%", "{}"), ("{}", "{}%"), ("1:{}", "0.{}"), ("{}", "1:{}")]
)
def test_numbers_in_another_notation_than_in_training_are_refused(
    fit, predict, study, trained, new
):
    ages = study.age.clip(upper=59)
    fit(table := study.assign(age=ages.map(trained.format)))
    assert len(predict(table).table()) == 120
    assert "in training" in predict(study.assign(age=ages.map(new.format)), status=1).err
