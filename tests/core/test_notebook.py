"""Models and results as a notebook shows them."""

import numpy as np
import pytest
from sklearn import config_context

import ensemblage as en
from tests.pages import Page, number, ward_study

NAME = "<script>$a$"
X, y = ward_study(120)
X = X.rename(columns={"ward": NAME})
MODELS = [
    en.SuperLearnerRegressor({NAME: "glm", "mean": "mean"}, cv=2, random_state=0),
    en.RuleFitRegressor(max_rules=40, random_state=0),
]


@pytest.fixture(scope="module", params=MODELS, ids=["stack", "rules"])
def result(request):
    return en.evaluate(request.param, X, y, cv=2)


def test_a_result_shows_its_summary(result):
    page = Page(result._repr_html_())
    assert list(page.tables[0].index) == list(result.summary().index)
    assert np.allclose(page.tables[0]["loss"].map(number), result.summary()["loss"], atol=1e-3)
    assert "script" not in page.tags


def test_a_fitted_model_shows_its_own_table_with_names_as_text(result):
    bundle = result.model._repr_mimebundle_(include=None, exclude=None)
    assert bundle == {"text/plain": str(result.model), "text/html": result.model._repr_html_()}
    page = Page(bundle["text/html"])
    assert any(NAME in name for name in page.tables[0].index) and "script" not in page.tags


def test_scikit_learns_switch_to_text_holds(result):
    with config_context(display="text"):
        assert list(result.model._repr_mimebundle_()) == ["text/plain"]
        assert not hasattr(result.model, "_repr_html_")


@pytest.mark.parametrize("model", MODELS)
def test_an_unfitted_model_keeps_scikit_learns_diagram(model):
    assert "sk-top-container" in model._repr_mimebundle_()["text/html"]


def test_distilled_rules_show_their_fidelity(result):
    html = en.distill(result.model, X, y, cv=2, max_rules=40)._repr_html_()
    assert "Fidelity" in html and Page(html).tables[0].index[0] == "(intercept)"
