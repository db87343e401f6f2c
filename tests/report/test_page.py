"""What the page says, and what it must never hold."""

import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score

import ensemblage as en
from ensemblage.cli import run
from ensemblage.report import influence, methods, page, quotes, sensitivity
from ensemblage.rulefit import selection
from ensemblage.superlearner.learner import BUILT_IN
from ensemblage.superlearner.meta import METHODS
from tests.pages import Page, number, ward_study

pytestmark = pytest.mark.filterwarnings("ignore::ensemblage.core.checks.EnsemblageWarning")

X, y = ward_study()
DIED = pd.Series(np.where(y > 5, "died", "lived"), name="status")
GRADE = pd.cut(y, [-np.inf, 3, 7, np.inf], labels=["low", "mid", "top"]).astype(str)
QUICK = {"cv": 3, "random_state": 7}


class Broken(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        raise ValueError("cannot read 'Ann Lee' in 'age'\nsecond line")


@pytest.fixture(scope="module")
def result():
    stack = en.SuperLearnerRegressor(["mean", "glm", "cart", ("broken", Broken())], **QUICK)
    with pytest.warns(UserWarning, match="broken"):
        return en.evaluate(stack, X, y, keep_models=True)


def test_the_answer_comes_first_and_the_rest_in_order(report, result):
    read = report(result, X, y)
    order = ["answer", "data", "performance", "influence", "failures", "methods"]
    assert list(read.sections) == order
    answer = read.sections["answer"]
    assert f"explained {r2_score(y, result.predictions):.0%} of the variation in stay" in answer
    assert f"off by {np.abs(y - result.predictions).mean():.3f} on average" in answer
    assert "choosing the single best learner" in answer and "1 learner failed" in answer


def test_the_tables_hold_the_result(report, result):
    tables, summary = report(result).tables, result.summary()
    comparison = tables["comparison"].rename({"broken (failed)": "broken"})
    assert list(comparison.index) == list(summary.index)
    assert np.allclose(comparison["Loss"].map(number), summary["loss"], atol=1e-3, equal_nan=True)
    assert number(tables["weights"].loc["glm", "Weight"]) == round(result.model.weights_[1], 3)


def test_an_error_is_shown_without_the_values_that_it_quotes(report, result):
    read = report(result)
    said = ["left out", "3", "ValueError: cannot read '…' in 'age'"]
    assert read.tables["errors"].loc["broken"].tolist()[:2] == said[:2]
    assert read.tables["errors"].loc["broken", "Error"].startswith(said[2])
    assert "Ann Lee" not in read.source


def test_rows_and_columns_that_were_left_out_are_counted_with_the_reason(report):
    named = X.assign(name=[f"Person {i}" for i in range(300)], age=X["age"].mask(X.index >= 290))
    weights = np.where(X.index < 7, 0, 1 + X.index % 2)
    stack = en.SuperLearnerRegressor(["glm"], **QUICK)
    scored = en.evaluate(stack, named, y.mask(X.index < 3), sample_weight=weights)
    read = report(scored, named, notes=["Decimal commas were read."])
    text = read.sections["data"]
    assert "293 rows and 3 columns. The rows have case weights" in text
    assert "3 rows: the outcome is missing" in text and "4 rows: weight 0" in text
    assert "“name”: its text differs in nearly every row" in text
    assert "Decimal commas were read." in text
    assert read.tables["columns"]["Missing"].tolist() == ["10", "0", "0"]


@pytest.mark.parametrize("positive", [None, "died"])
def test_a_binary_report_names_its_class(drawn, positive):
    scored = en.evaluate(en.SuperLearnerClassifier(["glm"], **QUICK), X[["age"]], DIED)
    read, event = drawn(scored, X, DIED, positive_class=positive), positive or "lived"
    area = roc_auc_score(DIED == "lived", scored.predictions)
    assert f"ranked {area:.0%} of pairs" in read.sections["answer"]
    assert f"status is “{event}”" in read.sections["answer"]
    assert all(f" {event}<" in read.images[name] for name in ("Calibration", "ROC curve", "age"))


def test_a_class_that_only_rows_without_weight_have_is_passed_over(report):
    status, weights = DIED.mask(X.index < 2, "withdrew"), X.index >= 2
    scored = en.evaluate(en.SuperLearnerClassifier(["glm"], **QUICK), X, status, subset=weights)
    assert "fitted on 298 rows" in report(scored, X, status).sections["data"]
    with pytest.raises(ValueError, match="'withdrew'"):
        report(scored.model, X, status)


def test_many_classes_get_their_accuracy_and_each_its_auc(report):
    scored = en.evaluate(en.SuperLearnerClassifier(["glm"], **QUICK), X, GRADE)
    read, classes = report(scored, X), scored.model.classes_
    accuracy = np.mean(classes[scored.predictions.argmax(axis=1)] == GRADE)
    assert f"right class for {accuracy:.0%}" in read.sections["answer"]
    assert f"gives {GRADE.value_counts(normalize=True).max():.0%}" in read.sections["answer"]
    area = roc_auc_score(GRADE == "mid", scored.predictions[:, 1])
    assert read.tables["classes"].loc["mid", "AUC"] == f"{area:.3f}"
    assert "ROC curve" in report(scored, positive_class="mid").images


def test_a_density_is_set_against_one_normal_curve(drawn):
    scored = en.evaluate(en.SuperLearnerDensity(["glm"], **QUICK), X[["ward"]], y)
    normal = (
        np.exp(-0.5 * ((y - y.mean()) / y.std(ddof=0)) ** 2) / y.std(ddof=0) / np.sqrt(2 * np.pi)
    )
    ratio = np.exp(np.log(scored.predictions / normal).mean())
    read = drawn(scored, X)
    assert f"{ratio:.2f} times as likely" in read.sections["answer"] and "ward" in read.images


def test_survival_is_set_against_kaplan_meier(drawn):
    time = np.exp(-y / 3)
    stack = en.SuperLearnerSurvival(["mean", "glm"], periods=3, horizon=0.3, **QUICK)
    scored = en.evaluate(stack, X[["ward"]], (time, np.ones(300)))
    read, share = drawn(scored, X), np.mean(time <= 0.3)
    gain = 1 - scored.summary().loc["super_learner", "loss"] / (share * (1 - share))
    assert f"up to time 0.3, with {gain:.0%} less error" in read.sections["answer"]
    assert "chance of the event by time 0.3" in read.sections["influence"]
    assert "Kaplan-Meier" in read.sections["methods"]
    area = roc_auc_score(time <= 0.3, 1 - (1 - scored.predictions).prod(axis=1))
    assert read.tables["measures"].loc["AUC", "Estimate"] == f"{area:.3f}"
    assert "by time 0.3" in read.images["ROC curve"] and "Net benefit" in read.images


def test_risk_groups_set_held_out_risks_beside_kaplan_meier(drawn):
    onset, leaving = np.exp(-y / 3), np.random.default_rng(0).uniform(0, 2, 300)
    follow_up = pd.DataFrame({"years": np.minimum(onset, leaving), "relapse": onset <= leaving})
    stack = en.SuperLearnerSurvival(["glm"], periods=3, horizon=0.3, **QUICK)
    scored = en.evaluate(stack, X[["age"]], follow_up)
    read, risks = drawn(scored, X, follow_up), 1 - (1 - scored.predictions).prod(axis=1)
    highest = risks >= np.sort(risks)[-60]
    time, event = follow_up[highest].sort_values("years").to_numpy(float).T
    observed = 1 - np.prod(1 - event * (time <= 0.3) / np.arange(len(time), 0, -1))
    expected = [str(len(time)), f"{risks[highest].mean():.1%}", f"{observed:.1%}"]
    assert read.tables["risks"].loc["highest fifth"].tolist()[:3] == expected
    at_risk = np.arange(len(time), 0, -1)[(event == 1) & (time <= 0.3)]
    greenwood = (1 - observed) * np.sqrt(np.sum(1 / (at_risk * (at_risk - 1))))
    ends = [float(end[:-1]) / 100 for end in read.tables["risks"].iloc[-1, -1].split(" to ")]
    width = np.ptp(logit(ends)) * observed * (1 - observed)
    assert width == pytest.approx(2 * 1.96 * greenwood, rel=0.04)
    assert "highest fifth" in read.images["Observed survival by predicted risk"]
    assert "The outcome is the time to “relapse”" in read.sections["data"]


def test_levels_and_codes_come_with_their_shares(report):
    table = pd.DataFrame({"sex": ["f", "m", "m"] * 100, "smokes": [0] * 270 + [1] * 30})
    read = report(en.learners.GLMRegressor().fit(table, y), table)
    shares = ["f (33.3%), m (66.7%)", "0 (90.0%), 1 (10.0%)"]
    assert read.tables["columns"]["Values"].tolist() == shares


def test_rows_in_another_order_are_refused_without_fold_models_too(report):
    with pytest.raises(ValueError, match="another order"):
        report(en.evaluate(en.learners.GLMRegressor(), X, y, cv=2), X[::-1])


def test_a_note_loses_its_advice_on_options():
    note = "Column 'n' is not a predictor: it counts the rows."
    assert quotes.for_a_reader(f"{note} To use it, give --type n=number.") == note


def test_a_model_without_skill_is_called_so(report):
    noise, constant = (en.evaluate(Ridge(), own, y, cv=3) for own in (X[["noise"]], 0 * X[["age"]]))
    assert "not clearly more than none" in report(noise).sections["answer"]
    assert "Ridge model predicted the outcome no better" in report(constant).sections["answer"]


def test_a_bare_model_has_no_score_even_with_rows(report, result):
    read = report(result.model, X, y)
    assert "has no honest score" in read.sections["answer"]
    assert "was not estimated" in read.sections["methods"]
    assert {"weights", "importance"} <= set(read.tables) and "R²" not in read.source


@pytest.mark.parametrize("cv", [3, "loo"])
def test_a_result_loaded_without_its_rows_keeps_its_score(drawn, tmp_path, cv):
    scored = en.evaluate(en.SuperLearnerRegressor(["mean"], cv=cv), X[:18], y[:18])
    en.save(scored, tmp_path / "result.ens")
    read = drawn(en.load(tmp_path / "result.ens"))
    loss = scored.summary().loc["super_learner", "loss"]
    assert f"mean squared error of {loss:#.3g}" in read.sections["answer"]
    assert "saved without its rows" in read.sections["performance"]
    assert ("Loss in each fold" in read.images) == (cv == 3)


def test_fold_models_give_permutation_importance(report, result):
    shown = report(result, X).tables["importance"]["Rise in loss"].map(number)
    expected = result.permutation_importance(X, n_repeats=5).set_index("feature")["importance"]
    assert list(shown.index) == ["ward", "age", "noise"]
    assert shown.tolist() == expected.round(2).tolist()  # four digits of the largest


def test_without_fold_models_importance_is_the_change_in_prediction(report):
    scored = en.evaluate(Ridge(), X, y, cv=3)
    change = report(scored, X).tables["importance"]["Change in prediction"].map(number)
    assert change["age"] == pytest.approx(0.05 * np.sqrt(2) * X["age"].std(), rel=0.15)


def test_a_wide_table_is_read_on_bounded_rows_and_columns(report, monkeypatch):
    monkeypatch.setattr(sensitivity, "MOST_COLUMNS", 25)
    monkeypatch.setattr(influence, "_SHUFFLED_ROWS", 200)
    wide = np.random.default_rng(0).normal(size=(400, 210))
    model = en.learners.GLMRegressor().fit(wide, wide[:, 205] ** 3 + wide[:, 100])
    read = report(model, wide)
    assert list(read.tables["importance"].index[:2]) == ["x205", "x100"]
    assert "in 200 rows" in read.sections["influence"]
    assert [len(read.tables["columns"]), len(read.tables["importance"])] == [200, 20]
    assert len(read.images) == 6


def test_no_identifier_reaches_the_page_or_its_images(drawn):
    people = pd.DataFrame(
        {
            "name": [f"SECRET{i}" for i in range(300)],
            "household": [f"SECRET{i // 3}" for i in range(300)],
            "ward": X["ward"].to_numpy(),
        },
        index=[f"SECRET{i}" for i in range(300)],
    )
    raw = en.Learner(LinearRegression(), encode=False)  # it fails, and quotes the first name
    stack = en.SuperLearnerRegressor({"glm": "glm", "raw": raw}, **QUICK)
    scored = en.evaluate(stack, people, y.to_numpy(), groups=people["household"])
    assert "SECRET" in scored.errors["raw"]
    read = drawn(scored, people)
    assert "SECRET" not in read.everything and "icu" in read.images["ward"]
    assert read.images["Observed against predicted"].count("<use") < 50  # no point for each row


def test_text_stays_text(drawn):
    attack = '<script>alert("x")</script> $a^$ & 体重\x01'
    hostile = X[["ward"]].replace("icu", attack).rename(columns={"ward": attack})
    stack = en.SuperLearnerRegressor({attack: "glm"}, **QUICK)
    scored = en.evaluate(stack, hostile, y)
    read = drawn(scored, hostile, y.rename(attack), notes=attack, title=attack)
    assert read.tags.count("script") == 1 and read.everything.count("<script") == 1
    assert attack in read.tables["comparison"].index and attack in read.tables["columns"].index
    assert "default-src 'none'" in read.source and "http" not in re.sub(
        r"base64,[^\"]*|http-", "", read.source
    )


def test_the_methods_give_the_design_the_versions_and_the_seed(report):
    stack = en.SuperLearnerRegressor(["glm", Ridge()], meta_learner="nnls", **QUICK)
    text = report(en.evaluate(stack, X, y, groups=X.index // 5)).sections["methods"]
    for part in (
        "2 learners, based on generalised linear models and Ridge",
        "non-negative least squares",
        "nested cross-validation over 3 folds",
        "60 groups",
        f"ensemblage {en.__version__} (Python {sys.version.split()[0]}, NumPy {np.__version__}",
        "random seed 7.",
    ):
        assert part in text
    short = report(en.evaluate(stack, X, y, inner_cv="short")).sections
    assert "nested" not in short["methods"] and "flatters" in short["answer"]


def test_every_method_has_its_wording():
    assert set(selection.METHODS) <= set(methods.SELECTIONS)
    assert set(METHODS) <= set(methods.META_LEARNERS) and set(BUILT_IN) <= set(methods.ALGORITHMS)


def test_the_page_is_the_same_whatever_the_style_of_the_caller(drawn, result):
    first = drawn(result).source
    with matplotlib.rc_context({"text.color": "red", "savefig.facecolor": "black"}):
        before = matplotlib.rcParams.copy()
        assert drawn(result).source == first and matplotlib.rcParams == before


def test_drawing_needs_no_display_and_never_imports_pyplot(tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "TkAgg")
    monkeypatch.delenv("DISPLAY", raising=False)
    code = """
import sys, matplotlib, ensemblage as en
X = [[i] for i in range(20)]
en.write_report(en.evaluate(en.learners.GLMRegressor(), X, [i * i for i in range(20)]), "r.html", X)
print("matplotlib.pyplot" in sys.modules, matplotlib.get_backend())
"""
    ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert ran.stdout == "False TkAgg\n", ran.stderr


def test_an_interrupted_report_leaves_the_earlier_one(result, tmp_path, monkeypatch):
    def interrupt(gallery):
        raise KeyboardInterrupt

    monkeypatch.setattr(page, "images", interrupt)
    (path := tmp_path / "report.html").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        en.write_report(result, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": y}, "Give X too"),
        ({"X": X.drop(columns="age")}, "lacks 'age'"),
        ({"X": X[:0]}, "no rows"),
        ({"X": X, "y": y[:5]}, "one value for each"),
        ({"X": X[::-1]}, "another order"),
        ({"positive_class": 1}, "is for classes"),
        ({"stability": X}, "is for a rule model"),
        ({"result": Ridge()}, r"give evaluate\(model, X, y\)"),
        ({"result": en.RuleFitRegressor()}, "is not fitted"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(result, tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        en.write_report(**{"result": result, "path": tmp_path / "report.html"} | options)
    assert not list(tmp_path.iterdir())


@pytest.fixture
def command(report, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    extra = {"w": 1 + 9 * (X["age"] > 60), "patient": [f"SECRET{i}" for i in X.index]}
    extra["chart"] = [f"00{77123 + i // 3}" for i in X.index]  # the reader quotes its first code
    X.assign(status=DIED, **extra).to_csv("study.csv", index=False, sep=";")

    def command(options):
        start = "fit study.csv --target status --id patient --weight w --folds 2 --seed 3"
        assert run(f"{start} --report out.html --positive-class died {options}".split()) == 0
        return Page(Path("out.html").read_text(encoding="utf-8"))

    return command


def test_the_command_reports_how_it_read_the_file(command):
    read = command("--learners glm,mean")
    assert "status is “died”" in read.sections["answer"]
    assert "'patient' is not a predictor: it is an identifier" in read.sections["data"]
    assert "Rise in loss" in read.tables["importance"] and "SECRET" not in read.source
    assert "'chart' is read as text" in read.sections["data"] and "0077123" not in read.source


def test_the_command_passes_on_weights_and_stability(command):
    read = command("--model rulefit --max-terms 3 --stability 2")
    overall = np.average(DIED == "died", weights=1 + 9 * (X["age"] > 60))
    assert (
        f"share of “died” in those rows; in all rows it is {overall:.1%}" in read.sections["rules"]
    )
    assert set(read.tables["terms"]["Came back"]) <= {"0%", "50%", "100%"}
    assert read.tables["importance"].loc["ward", "Came back"] == "100%"
