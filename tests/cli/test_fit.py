"""`fit` and `demo`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensemblage as en


def test_fit_prints_and_saves_what_python_gives(command, study):
    ran = command("fit study.csv --target y --learners glm,mean --folds 4 --seed 3 --out m.ens")
    X, stack = study.drop(columns="y"), en.SuperLearnerRegressor(["glm", "mean"], random_state=3)
    result = en.evaluate(stack, X, study.y, cv=4)
    assert ran.out.startswith(str(result))
    assert f"{result.model.weights_[0]:.3f}" in ran.out.split("Weights")[1]
    assert "inferred to be continuous" in ran.err
    np.testing.assert_array_equal(en.load("m.ens").predict(X), result.model.predict(X))


def test_a_european_export_gives_the_same_model(command, study):
    text = study.to_csv(sep=";", decimal=",", lineterminator="\r\n")
    Path("EXPORT.CSV").write_bytes(f"Studie 2024\r\n\r\n{text};;;;\r\n".encode("utf-8-sig"))
    options = "--target y --learners glm --folds 3"
    assert command(f"fit EXPORT.CSV {options}").out == command(f"fit study.csv {options}").out


def test_weights_groups_and_time_reach_the_evaluation(fit, study):
    rows = {"w": np.arange(120) % 3 + 0.5, "clinic": np.arange(120) // 6}
    X, stack = study.drop(columns="y"), en.SuperLearnerRegressor(["glm"], random_state=0)
    grouped = en.evaluate(stack, X, study.y, cv=3, sample_weight=rows["w"], groups=rows["clinic"])
    assert str(grouped) in fit(study.assign(**rows), "--weight w --group clinic").out
    ordered = en.evaluate(stack, X, study.y, cv=3, time_order=rows["clinic"])
    assert str(ordered) in fit(study.assign(**rows), "--time-order clinic --exclude w").out


@pytest.mark.parametrize(
    ("outcome", "options", "kind"),
    [
        (lambda y: np.where(y > 4, "None", "Mild"), "", "binary"),
        (lambda y: (y > 4).astype(float).mask(y.index == 0), "", "binary"),
        (lambda y: pd.qcut(y, 3, labels=False), "", "multiclass"),
        (lambda y: pd.qcut(y, 3, labels=False), "--outcome continuous", "continuous"),
        (lambda y: y.abs().round(), "--outcome count", "count"),
        (lambda y: y.abs().round(), "--exposure bmi", "count"),
        (lambda y: y.rank() / 121, "--outcome fraction", "fraction"),
    ],
)
def test_the_outcome_is_inferred_and_said_or_overruled(fit, study, outcome, options, kind):
    ran = fit(study.assign(y=outcome(study.y)), options)
    assert en.load("model.ens").outcome_.kind == kind
    assert kind in next(line for line in ran.err.splitlines() if line.startswith("The target"))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("", np.arange(120)),
        ("X", np.arange(1, 121)),
        ("n", np.delete(np.arange(125), [3, 50, 51, 70, 99])),
        ("patient_id", np.arange(120) * 7919 % 1009),
    ],
)
def test_a_counter_in_a_file_sorted_by_outcome_does_not_predict(fit, study, name, values):
    table = study.sort_values("y")
    table.insert(0, name, values)
    assert f"{name or 'column_1'!r} is not a predictor" in fit(table).err
    assert en.load("model.ens").schema_.names == ["age", "bmi", "code"]


def test_a_year_predicts_and_so_does_a_counter_that_is_given_a_type(fit, study):
    fit(study.assign(year=np.arange(1900, 2020), t=np.arange(120)), "--type t=number")
    assert en.load("model.ens").schema_.names[-2:] == ["year", "t"]


def test_a_column_that_is_left_out_is_not_checked(fit, study):
    fit(study.assign(notes=["oops", *range(119)]), "--exclude notes,bmi --type 'code=X<02<01'")
    columns = en.load("model.ens").schema_.columns
    assert [(c.name, c.levels) for c in columns] == [("age", ()), ("code", ("X", "02", "01"))]


def test_the_options_for_rules_shape_the_printed_model(fit, study):
    options = "--max-terms 3 --max-conditions 1 --rules-only --unbiased --stability 2"
    table = study.assign(y=np.where(study.y > 4, "ill", "well"))
    ran = fit(table, f"--model rulefit --positive-class ill {options}")
    model = en.load("model.ens")
    rules = model.rules()
    assert 1 <= len(rules) <= 3 and set(rules.kind) == {"rule"} and set(rules.n_conditions) == {1}
    assert (model.splitter, model.positive_class) == ("unbiased", "ill")
    assert all(part in ran.out for part in [str(model), "Cross-validation", "Stability"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target bmii", "Did you mean 'bmi'?"),
        ("--target y --exclude agee", "Did you mean 'age'?"),
        ("--target y --weight y", "both --target and --weight"),
        ("--target age --weight y", "in row"),
        ("--target y --learners forrest", "Did you mean 'forest'?"),
        ("--target y --max-terms 3", "--model rulefit"),
        ("--target y --folds 1", "--folds"),
        ("--target y --outcome count", "cannot be negative"),
        ("--target y --outcome binary", "--outcome"),
        ("--target y --time-order code", "--time-order needs numbers or dates"),
        ("--target y --exclude age,bmi,code", "no column to predict"),
        ("--target y --positive-class 1", "for two classes"),
        ("--target y --out study.csv", "would overwrite"),
        ("--target y --out other.xlsx", "name of a data file"),
        ("--target y --out same --report same", "would overwrite"),
        ("--target y --report nowhere/report.html", "does not exist"),
        ("--target y --out .", "folder"),
        ("--target y --plots study.csv", "not a folder"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(command, study, options, message):
    before = Path("study.csv").read_bytes()
    ran = command(f"fit study.csv {options}", status=1)
    assert not ran.out
    assert ran.err.splitlines()[-1].startswith("Error: ") and message in ran.err.splitlines()[-1]
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_a_link_to_the_input_is_not_overwritten(command, study):
    Path("model.ens").symlink_to("study.csv")
    assert "overwrite" in command("fit study.csv --target y --out model.ens", status=1).err


def test_the_demo_scores_both_models_credits_its_data_and_plots(command):
    ran = command("demo --plots demo")
    assert all(part in ran.out for part in ["Efron", "super_learner", "Weights", "(intercept)"])
    plots = {path.stem: path.read_bytes()[:4] for path in Path("demo").iterdir()}
    names = ["comparison", "weights", "fitted", "rules", "importance"]
    assert plots == dict.fromkeys(names, b"\x89PNG")


def test_spellings_of_a_class_are_one_class_and_na_is_none(fit, study):
    status = pd.Series(np.where(study.y > 4, "Dead", "Alive"))
    expected = fit(study.assign(y=status.mask(study.index < 5))).out
    typed = status.mask(study.index % 9 == 0, status.str.lower()).mask(study.index < 5, "NA")
    assert fit(study.assign(y=typed)).out == expected
    fit(study.assign(y=status.map({"Dead": "NA", "Alive": "EU"})))
    assert en.load("model.ens").classes_.tolist() == ["EU", "NA"]
