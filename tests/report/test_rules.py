"""The table of rules, against counts made from `term_matrix`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import ensemblage as en
from tests.pages import Page, number, ward_study
from tests.strategies import quickly, studies

pytestmark = pytest.mark.filterwarnings("ignore::ensemblage.core.checks.EnsemblageWarning")

X, y = ward_study()
WEIGHTS = np.arange(300) % 3
QUICK = {"max_rules": 60, "max_terms": 6, "random_state": 0}


@pytest.fixture(scope="module")
def result():
    return en.evaluate(en.RuleFitRegressor(**QUICK), X, y, cv=2, sample_weight=WEIGHTS)


def check_coverage(table, model, rows, outcome, weights, exposure=1):
    """`outcome` is a vector, or gives one for a line of the table."""
    covers, checked = model.term_matrix(rows) != 0, 0
    for term, line in table.iterrows():
        if "[clipped" in term:
            assert line["Rows"] == line["Observed"] == "–"
            continue
        own, values = covers[term] * weights, outcome(line) if callable(outcome) else outcome
        assert number(line["Rows"]) == np.count_nonzero(own)
        assert number(line["Share"]) == pytest.approx(own.sum() / np.sum(weights), abs=6e-4)
        expected = np.sum(own * values) / np.sum(own * exposure)
        assert number(line["Observed"]) == pytest.approx(expected, rel=2e-3, abs=6e-4)
        checked += 1
    assert checked


@pytest.mark.parametrize("outcome", [None, y])
def test_the_result_supplies_the_outcomes_and_weights_of_its_own_table(report, result, outcome):
    table, rules = report(result, X, outcome).tables["terms"], result.model.rules()
    assert list(table.index) == list(rules["term"])
    assert np.allclose(table["Coefficient"].map(number), rules["coefficient"], rtol=1e-3)
    check_coverage(table, result.model, X, y, WEIGHTS)


def test_other_rows_bring_their_own_outcomes_and_are_called_so(report, result):
    read = report(result, X[:100], -y[:100])
    check_coverage(read.tables["terms"], result.model, X[:100], -y[:100], np.ones(100))
    assert "the 100 rows given for this page" in read.sections["data"]
    assert "Observed" not in report(result, X[:100]).tables["terms"]


def test_rows_in_another_order_are_not_given_the_results_outcomes(report, result):
    with pytest.raises(ValueError, match="in their order"):
        report(result, X.sample(frac=1, random_state=0).reset_index(drop=True))


def test_without_rows_a_rule_has_its_support(report, result):
    read = report(result)
    assert "Support" in read.tables["terms"] and "Rows" not in read.tables["terms"]
    assert read.tables["importance"].index[0] == "ward" and "ward" not in read.images


def test_the_positive_class_turns_the_signs_and_the_shares(report):
    died = np.where(y > 5, "died", "lived")
    model = en.RuleFitClassifier(positive_class="died", **QUICK).fit(X, died)
    own, turned = (report(model, X, died, positive_class=name) for name in (None, "lived"))
    assert "log odds of “died”" in own.sections["rules"]
    assert "log odds of “lived”" in turned.sections["rules"]
    own, turned, expected = (
        own.tables["terms"],
        turned.tables["terms"],
        model.rules()["coefficient"],
    )
    assert np.allclose(turned["Coefficient"].map(number), -expected, rtol=1e-3)
    assert np.allclose(own["Odds ratio"].map(number), np.exp(expected), rtol=6e-3)
    check_coverage(own, model, X, died == "died", np.ones(300))
    check_coverage(turned, model, X, died == "lived", np.ones(300))


def test_each_class_has_its_own_terms_and_shares(drawn):
    grade = pd.cut(y, [-np.inf, 3, 7, np.inf], labels=["low", "mid", "top"]).astype(str)
    model = en.RuleFitClassifier(**QUICK).fit(X, grade)
    table = drawn(model, X, grade).tables["terms"]
    ranked = model.rules().groupby("term")["importance"].sum().sort_values(ascending=False)
    assert list(table.index) == list(ranked.index.repeat(3))
    assert list(table["Class"]) == list(model.classes_) * len(ranked)
    check_coverage(table, model, X, lambda line: grade == line["Class"], np.ones(300))
    table = drawn(model, X, grade, positive_class="top").tables["terms"]
    check_coverage(table, model, X, grade == "top", np.ones(300))


def test_counts_are_observed_as_rates(report):
    years = 1.0 + np.arange(300) % 4
    counts = np.random.default_rng(0).poisson(years * np.exp(y / 4))
    scored = en.evaluate(en.RuleFitRegressor(loss="poisson", **QUICK), X, counts, 2, exposure=years)
    read = report(scored, X)
    assert "Poisson deviance" in read.sections["answer"] and "Rate ratio" in read.tables["terms"]
    check_coverage(read.tables["terms"], scored.model, X, counts, np.ones(300), years)


def test_a_model_without_terms_says_so(report):
    read = report(en.RuleFitRegressor(selection="lasso", alpha=1e9, **QUICK).fit(X, y), X, y)
    assert f"The prediction is {y.mean():.4g} for every row" in read.sections["rules"]
    assert "terms" not in read.tables and "influence" not in read.sections


def test_the_levels_of_a_column_of_households_are_not_listed(report):
    homes = pd.DataFrame({"home": [f"H{i // 6}" for i in range(300)]})
    model = en.RuleFitRegressor(**QUICK).fit(homes, 9.0 * (homes["home"] == "H1"))
    read = report(model, homes)
    assert "The 50 levels of home are not listed" in read.sections["rules"]
    assert "home" not in read.images


def test_the_methods_follow_the_parameters(report):
    options = {"selection": "relaxed", "terms": "rules", "max_depth": 2, "l1_ratio": 0.5}
    text = report(en.RuleFitRegressor(**options, **QUICK).fit(X, y)).sections["methods"]
    assert "were up to 60 rules of at most 2 conditions from boosted trees" in text
    assert "by a relaxed elastic net" in text and "a limit of 6 terms" in text
    text = report(en.RuleFitRegressor(choose="1se", **QUICK).fit(X, y)).sections["methods"]
    assert "fitted to that lasso's predictions" in text and "within one standard error" in text


@quickly(6)
@given(study=studies(outcomes=("continuous", "binary")))
def test_any_table_gets_a_page_with_every_term(tmp_path_factory, study):
    kind = en.RuleFitRegressor if study.outcome == "continuous" else en.RuleFitClassifier
    scored = en.evaluate(kind(**QUICK), study.X, study.y, cv=2, sample_weight=study.weights)
    en.write_report(scored, path := tmp_path_factory.mktemp("page") / "report.html", study.X)
    read = Page(path.read_text(encoding="utf-8"))
    terms = read.tables.get("terms", pd.DataFrame()).index
    assert list(terms) == list(scored.model.rules()["term"])
    assert "nan" not in " ".join(read.sections.values()).replace("%", " ").split()
