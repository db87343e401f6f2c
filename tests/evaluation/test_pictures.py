"""An evaluation's plots draw its own numbers."""

import numpy as np
import pytest
from matplotlib import pyplot
from scipy.stats import binomtest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_curve
from sklearn.tree import DecisionTreeRegressor

import ensemblage as en

random = np.random.default_rng(0)
X = random.normal(size=(200, 2))
y = X[:, 0] + random.normal(size=200)
labels, weights = np.where(y > 0.5, "ill", "well"), random.uniform(0.5, 2, 200)
LIBRARY = {"base_learners": ["mean", "glm", "cart"], "cv": 4, "random_state": 0}


@pytest.fixture(scope="module")
def numbers():
    return en.evaluate(en.SuperLearnerRegressor(**LIBRARY), X, y)


@pytest.fixture(scope="module")
def classes():
    return en.evaluate(en.SuperLearnerClassifier(**LIBRARY), X, labels, sample_weight=weights)


def drawn(ax, label):
    return next(a for a in [*ax.lines, *ax.collections] if a.get_label().startswith(label))


def test_the_comparison_has_bars_points_ranges_and_folds_ranked_as_the_summary(numbers):
    ax, summary = numbers.plot(), numbers.summary()
    mean, sd = summary["fold_mean"].to_numpy(), summary["sd"].to_numpy()
    assert [label.get_text() for label in ax.get_yticklabels()] == summary.index.tolist()
    assert ax.yaxis_inverted()
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(mean)
    assert drawn(ax, "mean").get_xdata() == pytest.approx(mean)
    ranges = np.array(drawn(ax, "± 1 SD").get_segments())[:, :, 0]
    assert ranges == pytest.approx(np.column_stack([mean - sd, mean + sd]))
    for loss, height in drawn(ax, "one fold").get_offsets():
        assert loss in numbers.fold_losses[summary.index[round(height)]].tolist()
    assert len(drawn(ax, "one fold").get_offsets()) == 20


def test_weights_shows_each_entry_in_each_fold(numbers):
    ax = numbers.plot("weights")
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == [name for name in numbers.summary().index if name in ("mean", "glm", "cart")]
    circles = drawn(ax, "one fold").get_offsets()[:, 0]
    assert circles.tolist() == numbers.weights[names].to_numpy().ravel().tolist()


def test_fitted_sets_outcomes_against_out_of_fold_predictions(numbers):
    points = numbers.plot("fitted").collections[0].get_offsets()
    assert points.tolist() == np.column_stack([numbers.predictions, y]).tolist()


def test_calibration_shows_deciles_of_the_named_class_with_wilson_s_intervals():
    result = en.evaluate(en.learners.GLMClassifier(), X, labels, cv=3)
    ax = result.plot("fitted", positive_class="ill")
    deciles = (1 - result.predictions).argsort().reshape(10, 20)
    observed = (labels == "ill")[deciles]
    expected = np.column_stack(
        [1 - result.predictions[deciles].mean(axis=1), observed.mean(axis=1)]
    )
    assert drawn(ax, "bin").get_xydata() == pytest.approx(expected)
    wilson = [binomtest(k, 20).proportion_ci(method="wilson") for k in observed.sum(axis=1)]
    intervals = np.array(ax.collections[0].get_segments())[:, :, 1]
    assert intervals == pytest.approx(np.array(wilson), abs=0.01)
    assert ax.get_xlabel() == "Predicted probability of ill"


def test_the_roc_curve_is_scikit_learn_s(classes):
    p = classes.entry_predictions["cart"]
    expected = roc_curve(labels == "well", p, sample_weight=weights, drop_intermediate=False)
    assert (
        pytest.approx(np.array(expected[:2])) == drawn(classes.plot("roc"), "cart").get_xydata().T
    )


def test_net_benefit_follows_its_formula(classes):
    ax = classes.plot("net_benefit", positive_class="ill", names="super_learner")
    for name, p in (("super_learner", 1 - classes.predictions), ("treat all", np.ones(200))):
        for threshold, benefit in drawn(ax, name).get_xydata():
            gains = np.where(labels == "ill", 1, -threshold / (1 - threshold)) * (p >= threshold)
            assert benefit == pytest.approx(np.average(gains, weights=weights))


@pytest.mark.parametrize("kind", ["comparison", "weights", "fitted", "roc", "net_benefit"])
def test_every_plot_draws_on_the_given_axes(classes, kind):
    figure, ax = pyplot.subplots()
    assert classes.plot(kind, ax=ax) is ax
    assert pyplot.get_fignums() == [figure.number]
    figure.canvas.draw()


def test_three_classes_have_no_fitted_plot_and_need_a_class_for_a_curve():
    result = en.evaluate(en.learners.GLMClassifier(), X, np.digitize(y, [-1, 1]), cv=3)
    with pytest.raises(ValueError, match="not defined for a multiclass outcome"):
        result.plot("fitted")
    with pytest.raises(ValueError, match="Give positive_class, one of 0, 1, 2"):
        result.plot("roc")
    assert result.plot("roc", positive_class=2).get_ylabel() == "Sensitivity for class 2"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "compare"}, "Choose from 'comparison'"),
        ({"kind": "roc"}, "is for classes or survival, but the outcome is continuous"),
        ({"kind": "fitted", "positive_class": 1}, "positive_class=1 is for classes"),
        ({"kind": "fitted", "names": "gml"}, "Did you mean 'glm'"),
        ({"kind": "fitted", "names": ["glm", "cart"]}, "draws one model"),
    ],
)
def test_a_wrong_argument_is_named_before_a_figure_opens(numbers, options, message):
    with pytest.raises(ValueError, match=message):
        numbers.plot(**options)
    assert not pyplot.get_fignums()


def test_a_model_without_weights_says_so():
    tree = en.SuperLearnerRegressor(**LIBRARY, meta_learner=DecisionTreeRegressor(max_depth=2))
    for model, message in ((Ridge(), "is for a Super Learner"), (tree, "has no weights")):
        with pytest.raises(ValueError, match=message):
            en.evaluate(model, X, y, cv=3).plot("weights")
