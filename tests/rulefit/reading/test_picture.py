import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from ensemblage import RuleFitRegressor


def labels(ax):
    return [" ".join(label.get_text().split()) for label in ax.get_yticklabels()]


def test_the_picture_has_a_row_for_each_term_with_its_effect(binary):
    rules, ax = binary.model.rules()[:6], binary.model.plot(top=6)
    assert labels(ax) == rules.term.tolist()
    effects = rules.coefficient.where(
        rules.kind == "rule", np.sign(rules.coefficient) * rules.importance
    )
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], effects)
    assert "log odds of died" in ax.get_xlabel()


@pytest.mark.parametrize("by", ["terms", "columns"])
def test_the_waterfall_runs_from_the_baseline_to_the_rows_score(binary, by):
    ax = binary.model.explain(binary.X, row=4, by=by, plot=True, top=2)
    baseline = np.average(binary.link(binary.X)[:, 0], weights=binary.weights)
    first, last = ax.patches[0], ax.patches[-1]
    assert first.get_x() == pytest.approx(baseline)
    assert last.get_x() + last.get_width() == pytest.approx(binary.link(binary.X)[4, 0])
    with pytest.raises(ValueError, match="as in row=0"):
        binary.model.explain(binary.X, plot=True)


def test_a_curve_is_exact_between_its_points(continuous):
    model, X, _, _ = continuous
    ages, means = model.partial_dependence(X, "age", plot=True).lines[0].get_data()
    table = model.partial_dependence(X, "age", grid=np.arange(21, 88, 0.37))
    np.testing.assert_allclose(np.interp(table.age, ages, means), table.dependence)


@pytest.mark.parametrize(
    "features", ["ldl", "site", ["seen", "ldl"], ["site", "age"], ["smokes", "worry"]], ids=str
)
def test_a_dependence_plot_names_its_columns_and_its_missing_values(continuous, features):
    ax = pyplot.subplots()[1]
    assert continuous.model.partial_dependence(continuous.X, features, ax=ax) is ax
    texts = {text.get_text().strip("()") for text in ax.findobj(pyplot.Text)}
    assert set(np.atleast_1d(features)) <= texts
    assert ("missing" in texts) == continuous.X[features].isna().to_numpy().any()


def test_three_classes_are_three_curves_but_no_map(multiclass):
    model, X, _, _ = multiclass
    legend = model.partial_dependence(X, "age", plot=True).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["0", "10", "20"]
    assert labels(model.plot())[0].startswith(f"{model.rules()['class'][0]}: ")
    with pytest.raises(ValueError, match="positive_class=0"):
        model.partial_dependence(X, ["age", "ldl"], plot=True)


def test_the_bars_are_the_tables(continuous):
    model, X, y, _ = continuous
    for tool, column, factor in [
        (model.importance, "relative", 1),
        (lambda **o: model.interactions(X, y, n_null=2, **o), "strength", 1),
        (lambda **o: model.stability(X, y, of="terms", n_resamples=2, **o), "frequency", 100),
    ]:
        bars = tool(plot=True, top=3).containers[0]
        np.testing.assert_allclose(bars.datavalues, factor * tool()[column][:3])


def test_an_empty_model_says_so(empty):
    model, X, _, _ = empty
    for ax in (
        model.plot(),
        model.interactions(X, plot=True),
        model.importance(of="terms", plot=True),
    ):
        assert "has no" in ax.texts[0].get_text()
    assert labels(model.explain(X[:1], plot=True)) == ["baseline", "this row"]


def test_dollar_signs_are_not_mathematics():
    X = pd.DataFrame({r"$\bad$": [r"$\worse$", "b"] * 20})
    model = RuleFitRegressor(max_rules=10, cv=2).fit(X, [1, 0] * 20)
    for ax in (model.plot(), model.partial_dependence(X, 0, plot=True)):
        ax.figure.draw_without_rendering()  # unknown mathematics would raise
        assert r"\$" in "".join(labels(ax))


def test_a_column_of_zeros_and_ones_gives_two_curves_and_many_levels_are_counted():
    X = pd.DataFrame({"age": range(300), "treated": [0, 1] * 150, "code": list(range(30)) * 10})
    X = X.astype({"code": "category"})
    model = RuleFitRegressor(max_rules=20, cv=2, random_state=0).fit(X, X.age * X.treated)
    legend = model.partial_dependence(X, ["age", "treated"], plot=True).get_legend()
    assert [float(text.get_text()) for text in legend.get_texts()] == [0, 1]
    assert model.partial_dependence(X, "code", plot=True).get_ylabel() == "code (25 of 30 levels)"
