"""Conditional densities."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import ensemblage as en

Density = en.DensityLearner
KINDS = [
    Density(residuals="normal"),
    Density(),
    Density(scale="glm"),
    Density(scale="gam", skew="gam"),
]


def fit(library, X, y, sample_weight=None, **options):
    stack = en.SuperLearnerDensity(library, **{"cv": 2, "random_state": 0} | options)
    return stack.fit(X, y, sample_weight)


def draw(noise, n=2000):
    random = np.random.default_rng(0)
    x = random.uniform(size=n)
    return x[:, None], 3 * x + noise(x, random)


def turning_skew(x, random):
    return (1 + x) * np.sign(x - 0.5) * (random.gamma(2, size=len(x)) - 2)


class Counted(LinearRegression):
    fits: ClassVar = []

    def fit(self, X, y):
        self.fits.append(len(y))
        return super().fit(X, y)


@pytest.mark.parametrize("library", [*KINDS, KINDS])
def test_the_density_integrates_to_one_and_gives_the_cdf_the_mean_and_the_quantiles(library):
    stack, rows = fit(library, *draw(turning_skew, 1200)), np.array([[0.1], [0.55], [0.9]])
    grid = np.sinh(np.linspace(-10, 10, 40_001))
    density = stack.predict_density(rows, grid=grid)
    cdf = integrate.cumulative_trapezoid(density, grid, initial=0)
    assert_allclose(cdf[:, -1], 1, atol=1e-5)
    assert_allclose(stack.predict_cdf(rows, grid=grid), cdf, atol=1e-5)
    assert_allclose(stack.predict(rows), np.trapezoid(density * grid, grid), atol=1e-4)
    bounds = [np.interp([0.1, 0.9], own, grid) for own in cdf]
    assert_allclose(stack.predict_interval(rows, 0.8), bounds, atol=1e-3)


def test_the_normal_learner_is_a_normal_around_the_regression():
    X, y = draw(lambda x, random: random.normal(0, 2, len(x)))
    weights = 1 + X[:, 0]
    stack, twin = (
        fit(Density(residuals="normal"), X, y, weights),
        LinearRegression().fit(X, y, weights),
    )
    mean, sd = twin.predict(X), np.sqrt(np.average(np.square(y - twin.predict(X)), weights=weights))
    assert_allclose(stack.predict(X), mean)
    assert_allclose(stack.predict_cdf(X, y), stats.norm.cdf(y, mean, sd), atol=2e-3)
    expected = np.average(stats.norm.logpdf(y, mean, sd), weights=weights)
    assert stack.score(X, y, weights) == pytest.approx(expected, abs=1e-4)


def test_the_kernel_learner_finds_two_modes():
    X, y = draw(lambda x, random: random.choice([-2, 2], len(x)) + random.normal(0, 0.5, len(x)))
    grid = np.linspace(-4, 7, 500)
    truth = (stats.norm.pdf(grid, -0.5, 0.5) + stats.norm.pdf(grid, 3.5, 0.5)) / 2
    found = fit(["glm"], X, y).predict_density([[0.5]], grid=grid)[0]
    assert np.trapezoid(np.abs(found - truth), grid) < 0.15


@pytest.mark.parametrize("scale", ["glm", KNeighborsRegressor(200)])
def test_a_modelled_scale_follows_the_spread(scale):
    X, y = draw(lambda x, random: random.normal(0, np.exp(2 * x)))
    widths = np.diff(fit(Density(scale=scale), X, y).predict_interval([[0.2], [0.8]]))[:, 0]
    assert_allclose(widths, 2 * 1.645 * np.exp([0.4, 1.6]), 0.12)


def test_a_modelled_skew_leans_each_way():
    stack = fit(KINDS[-1], *draw(turning_skew))
    low, median, high = stack.predict_quantiles([[0.15], [0.85]]).T
    left, right = (high - median) / (median - low)
    assert left < 0.6 < 1 / 0.6 < right  # the truth is 0.43 and 2.3


def test_a_skew_that_predicts_nothing_is_not_used():
    X, y = draw(lambda x, random: random.normal(size=len(x)), 600)
    held_out = fit([Density(), Density(skew="glm")], X, y).cv_predictions_
    assert_allclose(held_out[:, 0], held_out[:, 1])


def test_residuals_are_held_out_so_a_learner_that_memorises_still_covers():
    X, y = draw(lambda x, random: random.normal(size=len(x)))
    low, high = fit([KNeighborsRegressor(1)], X[:1000], y[:1000]).predict_interval(X[1000:]).T
    assert np.mean((low < y[1000:]) & (y[1000:] < high)) == pytest.approx(0.9, abs=0.03)


def test_the_weights_maximise_the_held_out_likelihood():
    X, y = draw(lambda x, random: random.laplace(0, 1 + x), 150)
    stack = fit([KINDS[0], KINDS[2]], X, y)
    Z = stack.cv_predictions_
    best = optimize.minimize_scalar(lambda a: -np.log(Z @ [a, 1 - a]).sum(), bounds=(0, 1))
    assert 0.01 < best.x < 0.99
    assert stack.weights_[0] == pytest.approx(best.x, abs=1e-4)
    assert_allclose(stack.cv_risk_, -np.log(Z).mean(axis=0))


def test_an_outlier_costs_a_finite_loss_and_leaves_the_intervals_alone():
    X, y = draw(lambda x, random: random.normal(size=len(x)), 600)
    y[0] = 1e9
    stack = fit([KINDS[0], Density(KNeighborsRegressor(15), scale="glm")], X, y)
    assert np.isfinite([*stack.cv_risk_, stack.score(X[:1], [-1e150])]).all()
    assert np.median(np.diff(stack.recombine(discrete=True).predict_interval(X, 0.5))) < 2


@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_the_units_of_y_change_nothing(X, trial, unit):
    plain, scaled = (fit(KINDS, X, trial["number"] * factor) for factor in (1, unit))
    assert_allclose(scaled.cv_risk_, plain.cv_risk_ + np.log(unit), atol=1e-6)
    assert_allclose(scaled.predict_quantiles(X) / unit, plain.predict_quantiles(X), atol=1e-5)


@pytest.mark.parametrize("slope", [0, 2])
def test_an_outcome_without_noise_gets_narrow_intervals(X, slope):
    y = 5 + slope * X["a"]
    stack = fit(KINDS, X, y)
    assert stack.errors_ == {}
    assert_allclose(stack.predict_interval(X), np.column_stack([y, y]), atol=1e-6)


def test_entries_share_the_fits_of_their_mean(X, trial):
    Counted.fits.clear()
    fit(
        [Density(Counted(), residuals="normal"), Counted(), Density(Counted(), scale="glm")],
        X,
        trial["number"],
    )
    assert len(Counted.fits) == (2 + 1) * (5 + 1)


def test_a_saved_model_does_not_grow_with_its_rows(tmp_path):
    sizes = []
    for n in (500, 5000):
        en.save(fit(KINDS[:3], *draw(turning_skew, n)), tmp_path / f"{n}.ens")
        sizes.append((tmp_path / f"{n}.ens").stat().st_size)
    assert sizes[1] < 1.2 * sizes[0]


def test_entries_are_named_expanded_and_tunable(X, trial):
    trees = en.Learner("cart", grid={"max_depth": [1, 2]})
    stack = fit(["glm", Density(), Density(), Density(trees, scale="glm")], X, trial["number"])
    assert stack.learner_names_ == [
        *("glm", "glm_kernel", "glm_kernel_2"),
        *("cart_kernel_scaled(max_depth=1)", "cart_kernel_scaled(max_depth=2)"),
    ]
    changed = clone(stack).set_params(glm_kernel__residuals="normal", expand_search_spaces=False)
    changed.fit(X, trial["number"])
    assert changed.learner_names_[3:] == ["cart_kernel_scaled"]
    assert changed.cv_risk_[1] == fit(KINDS[0], X, trial["number"]).cv_risk_[0]


def test_the_ensembles_formula_reaches_the_mean_and_the_scale(X, trial):
    through_formula = fit(KINDS[2], X, trial["number"], formula="a * b")
    by_hand = fit(KINDS[2], X[["a", "b"]].assign(ab=X["a"] * X["b"]), trial["number"])
    assert_allclose(through_formula.cv_predictions_, by_hand.cv_predictions_, 1e-6)


def test_the_default_library_beats_its_normal_entry():
    stack = fit(None, *draw(turning_skew, 400))
    assert stack.errors_ == {}
    assert stack.cv_risk_.min() < stack.summary().loc["glm_normal", "risk"] - 0.03


def test_the_short_first_windows_of_a_time_order_fail_no_entry(X, trial):
    stack = en.SuperLearnerDensity([Density("gam", scale="gam", skew="gam")], random_state=0)
    assert stack.fit(X[:60], trial["number"][:60], time_order=np.arange(60)).errors_ == {}


def test_evaluate_scores_the_log_density_and_has_no_fitted_plot(X, trial):
    result = en.evaluate(en.SuperLearnerDensity(KINDS[:2], cv=3), X, trial["number"])
    assert result.summary().loc["super_learner", "loss"] == pytest.approx(
        -np.log(result.predictions).mean()
    )
    assert "negative log density" in result.plot("comparison").get_xlabel().lower()
    assert result.plot("weights").has_data()
    with pytest.raises(ValueError, match="density"):
        result.plot("fitted")


def test_the_plot_averages_the_rows_of_each_label(X, trial):
    stack, side = fit(KINDS[0], X, trial["number"]), pd.Series(np.where(X["a"] > 0, "up", "down"))
    down, _ = stack.plot_density(X, labels=side).lines
    expected = stack.predict_density(X[side == "down"], grid=down.get_xdata()).mean(axis=0)
    assert down.get_label() == "down"
    assert_allclose(down.get_ydata(), expected)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda s, X: s.predict_density(X), "either y"),
        (lambda s, X: s.predict_cdf(X, [1, 2]), "one value for each of the 120 rows"),
        (lambda s, X: s.predict_quantiles(X, [5, 95]), "between 0 and 1"),
        (lambda s, X: s.predict_interval(X, 90), "coverage must be"),
        (lambda s, X: s.recombine("nnls"), "does not give a density"),
        (lambda s, X: fit(Density(residuals="t"), X, X["a"]), "residuals='t'"),
        (lambda s, X: fit(Density(scale="gamm"), X, X["a"]), "Did you mean 'gam'"),
        (lambda s, X: fit(Density(residuals="normal", skew="glm"), X, X["a"]), "has a skew"),
        (lambda s, X: fit([en.Learner(Density())], X, X["a"]), "Put it inside"),
    ],
)
def test_a_wrong_request_is_explained(X, trial, use, message):
    with pytest.raises(ValueError, match=message):
        use(fit(KINDS[0], X, trial["number"]), X)


@parametrize_with_checks(
    [en.SuperLearnerDensity([KINDS[2]], cv=2)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "it resamples rows"
    },
)
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_a_pipeline_whose_parameters_hold_a_type_can_be_the_mean():
    X = np.arange(40)[:, None] % 4
    mean = make_pipeline(OneHotEncoder(dtype=np.float64), Ridge(1e-9))
    stack = en.SuperLearnerDensity([mean], cv=2, random_state=0).fit(X, X[:, 0] ** 2)
    assert stack.predict(X[:4]) == pytest.approx([0, 1, 4, 9], abs=1e-3)
