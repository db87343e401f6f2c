"""A time with an event, and prediction intervals, through every command."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import ensemblage as en


@pytest.fixture
def cohort(study):
    """Everyone is followed for two years at least, so until then a Brier score needs no weights."""
    random = np.random.default_rng(1)
    onset = random.exponential(4 * np.exp(-0.04 * (study.age - 50)))
    leaving = random.uniform(2, 6, len(study))
    status = np.where(onset <= leaving, "died", "survived")
    return study.assign(years=np.minimum(onset, leaving).round(3), y=status)


SURVIVAL = "--follow-up years --positive-class died --horizon 2"


def test_survival_is_fitted_shown_and_predicted_as_in_python(command, fit, cohort):
    ran = fit(cohort, f"{SURVIVAL} --report report.html --plots plots")
    X, y = cohort[["age", "bmi", "code"]], (cohort.years, cohort.y == "died")
    stack = en.SuperLearnerSurvival(["glm"], horizon=2.0, random_state=0)
    result = en.evaluate(stack, X, y, cv=3)
    assert ran.out.startswith(str(result)) and f"event is died ({y[1].sum()} rows)" in ran.err
    assert "Kaplan-Meier" in Path("report.html").read_text(encoding="utf-8")
    assert "The event: 'died'" in command("show model.ens").out
    usual = command("predict model.ens train.csv").table()
    np.testing.assert_allclose(usual.risk_by_2, result.model.predict(X))
    asked = command("predict model.ens train.csv --horizon 0.5,3").table()
    assert list(asked) == ["risk_by_0.5", "risk_by_3"]
    np.testing.assert_allclose(asked, result.model.predict_risk(X, [0.5, 3]))


@pytest.mark.parametrize(("option", "time"), [("", 2), ("--horizon 1", 1)])
def test_a_cohort_gets_the_brier_score_at_the_horizon(command, fit, cohort, option, time):
    fit(cohort[:80], SURVIVAL)
    (new := cohort[80:]).to_csv("new.csv", index=False)
    found = command(f"validate model.ens new.csv --format csv {option}").table()
    risks = en.load("model.ens").predict_risk(new, time)
    errors = risks - (new.years <= time)
    brier = found.query("name == 'super_learner' and metric == 'brier'").estimate.item()
    assert brier == pytest.approx(np.mean(errors**2))
    area = found.query("name == 'super_learner' and metric == 'auc'").estimate.item()
    assert area == pytest.approx(roc_auc_score(new.years <= time, risks))


def test_an_unknown_status_is_not_taken_for_censoring(command, fit, cohort):
    fit(cohort, SURVIVAL)
    cohort.assign(y=cohort.y.mask(cohort.index == 3, "dead")).to_csv("new.csv", index=False)
    assert "'dead' in row 5" in command("validate model.ens new.csv", status=1).err


@pytest.mark.parametrize("statuses", [(1, 0), (True, False), ("Yes", "No")])
def test_a_plain_status_needs_no_option(command, fit, cohort, statuses):
    expected = fit(cohort, SURVIVAL).out, command("validate model.ens train.csv").out
    plain = cohort.assign(y=np.where(cohort.y == "died", *statuses))
    found = fit(plain, "--follow-up years --horizon 2").out
    assert (found, command("validate model.ens train.csv").out) == expected


def test_a_survival_model_from_python_is_validated_by_named_columns(command, cohort):
    table = cohort.assign(y=cohort.y == "died")
    table.to_csv("new.csv", index=False)
    X, y = table[["age"]], table[["years", "y"]]
    en.save(model := en.SuperLearnerSurvival(["glm"], cv=2).fit(X, y), "model.ens")
    assert "--follow-up" in command("validate model.ens new.csv --target y", status=1).err
    found = command("validate model.ens new.csv --target y --follow-up years --format csv").table()
    np.testing.assert_allclose(found.estimate, en.validate(model, X, y).estimate)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target y --follow-up years", "Say which is the event"),
        ("--target one_two --follow-up years", "Say which is the event"),
        ("--target censored --follow-up years", "Say which is the event"),
        ("--target years --follow-up censored", "Give the status as --target"),
        ("--target y --follow-up seen --positive-class died", "holds dates"),
        ("--target y --follow-up early --positive-class died", "cannot be negative"),
        ("--target y --time years", "--follow-up for the time to an event"),
        ("--target y --horizon 2", "--follow-up"),
        ("--target y --follow-up years --model rulefit", "no rule model"),
        (f"--target y {SURVIVAL}0", "--horizon 20 is beyond the longest follow-up"),
    ],
)
def test_a_doubtful_survival_outcome_is_refused(command, cohort, options, message):
    alive = (cohort.y == "survived") * 1
    more = {"one_two": alive + 1, "censored": alive, "early": cohort.years - 1}
    cohort.assign(**more, seen=pd.Timestamp("2024-01-31")).to_csv("study.csv", index=False)
    assert message in command(f"fit study.csv {options}", status=1).err.splitlines()[-1]


def test_a_time_of_follow_up_among_the_predictors_is_pointed_out(fit, cohort):
    assert "--follow-up futime" in fit(cohort.rename(columns={"years": "futime"})).err


def test_a_density_gives_prediction_intervals(command, fit, study):
    fit(study, "--outcome density")
    model, table = en.load("model.ens"), command("predict model.ens train.csv").table()
    np.testing.assert_allclose(table.prediction, model.predict(study))
    np.testing.assert_allclose(table[["low_90", "high_90"]], model.predict_interval(study))
    half = command("predict model.ens train.csv --coverage 0.5").table()
    assert study.y.between(half.low_50, half.high_50).mean() == pytest.approx(0.5, abs=0.12)
    assert "log_loss" in command("validate model.ens train.csv").out
    assert "such as 0.95" in command("predict model.ens train.csv --coverage 95", status=1).err
    assert "survival" in command("predict model.ens train.csv --horizon 5", status=1).err
