"""`evaluate` is nested cross-validation, at the promised price and without leaks."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, RepeatedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

import ensemblage as en
from ensemblage.core.checks import EnsemblageWarning


def study(n=60, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"a": random.normal(size=n), "b": random.normal(size=n), "row": range(n)})
    return X, (X.a + np.abs(X.b) + random.normal(size=n) / 2).to_numpy(copy=True)


@pytest.fixture
def spy():
    """A learner that notes the rows of each of its fits, and each (trained, predicted) pair."""

    class Spy(RegressorMixin, BaseEstimator):
        fits, uses = [], []

        def fit(self, X, y):
            self.rows_, self.mean_ = X["row"].to_numpy(int), y.mean()
            self.fits.append(self.rows_)
            return self

        def predict(self, X):
            self.uses.append((self.rows_, X["row"].to_numpy(int)))
            return np.full(len(X), self.mean_)

    return Spy()


def stack(learners=("mean", "glm"), **options):
    learners = learners if isinstance(learners, dict) else list(learners)
    return en.SuperLearnerRegressor(learners, **{"random_state": 0} | options)


def test_ten_folds_take_56_fits_with_the_final_model(spy):
    en.evaluate(stack([spy]), *study())
    assert sorted(map(len, spy.fits)) == [48] * 45 + [54] * 10 + [60]


def test_inner_cv_gives_the_classic_scheme(spy):
    en.evaluate(stack([spy]), *study(), cv=4, inner_cv=3)
    assert sorted(map(len, spy.fits)) == [30] * 12 + [40] * 3 + [45] * 4 + [60]


def test_leaving_one_out_takes_ten_inner_folds(spy):
    result = en.evaluate(stack([spy]), *study(31), cv="loo")
    assert [len(test) for _, test in result.folds] == [1] * 31
    assert sorted(map(len, spy.fits))[-33:] == [27] + [30] * 31 + [31]
    assert len(spy.fits) <= 31 * 11 + 1


def test_it_equals_a_naive_nested_loop():
    X, y = (np.asarray(part, float) for part in study())
    X, library = X[:, :2], {"line": LinearRegression(), "knn": KNeighborsRegressor(4)}
    folds = list(KFold(5, shuffle=True, random_state=0).split(X))
    result = en.evaluate(stack(library), X, y, cv=folds)

    def predict(train, test):
        return np.array(
            [clone(m).fit(X[train], y[train]).predict(X[test]) for m in library.values()]
        )

    for k, (train, test) in enumerate(folds):
        inner = [rows for j, (_, rows) in enumerate(folds) if j != k]
        line, knn = np.hstack([predict(np.setdiff1d(train, rows), rows) for rows in inner])
        truth = y[np.concatenate(inner)]
        share = np.clip((truth - knn) @ (line - knn) / ((line - knn) @ (line - knn)), 0, 1)
        entries = predict(train, test)
        best = np.argmin([np.mean((truth - own) ** 2) for own in (line, knn)])
        assert result.weights.loc[k].tolist() == pytest.approx([share, 1 - share], abs=1e-7)
        assert result.predictions[test] == pytest.approx([share, 1 - share] @ entries, abs=1e-7)
        assert result.entry_predictions["knn"][test] == pytest.approx(entries[1])
        discrete = np.mean((y[test] - entries[best]) ** 2)
        assert result.fold_losses.loc[k, "discrete"] == pytest.approx(discrete)


def test_the_final_model_is_that_of_a_plain_fit_and_the_given_one_stays_unfitted():
    X, y = study()
    model = stack(["glm", "cart"], cv=4)
    result = en.evaluate(model, X, y)
    assert not hasattr(model, "weights_")
    assert result.model.predict(X) == pytest.approx(model.fit(X, y).predict(X))


@pytest.mark.parametrize("inner_cv", [None, 3])
def test_no_fit_predicts_a_group_that_it_trained_on(spy, inner_cv):
    site = np.arange(60) % 6
    result = en.evaluate(stack([spy]), *study(), groups=site, inner_cv=inner_cv)
    assert len(result.folds) == 6
    assert spy.uses
    assert not any(set(site[train]) & set(site[test]) for train, test in spy.uses)


def test_in_time_order_every_fit_predicts_later_rows_only(spy):
    time = np.random.default_rng(0).permutation(60) // 2
    result = en.evaluate(stack([spy], cv=3), *study(), time_order=time)
    assert len(spy.uses) > 3
    assert all(time[train].max() < time[test].min() for train, test in spy.uses)
    assert np.flatnonzero(np.isnan(result.predictions)).tolist() == result.folds[0][0].tolist()


def test_repeated_folds_average_the_predictions_and_count_every_loss():
    X, y = study()
    result = en.evaluate(Ridge(), X, y, cv=RepeatedKFold(n_splits=3, n_repeats=2, random_state=0))
    repeats = np.array(
        [cross_val_predict(Ridge(), X, y, cv=result.folds[k : k + 3]) for k in (0, 3)]
    )
    by_row = ((repeats - y) ** 2).mean(axis=0)
    assert result.predictions == pytest.approx(repeats.mean(axis=0))
    assert result.summary().loc[result.name, ["loss", "se", "n_folds"]].tolist() == pytest.approx(
        [by_row.mean(), by_row.std(ddof=1) / np.sqrt(60), 6]
    )


def test_its_own_folds_reproduce_a_result_on_any_number_of_threads():
    X, y = study()
    library = ["glmnet", en.Learner("forest", params={"n_estimators": 10})]
    first = en.evaluate(stack(library), X, y, cv=3)
    again = en.evaluate(stack(library, n_jobs=2), X, y, cv=first.folds)
    pd.testing.assert_frame_equal(first.summary(), again.summary(), check_exact=True)


@pytest.mark.parametrize("inner_cv", [None, 3])
def test_corrupting_a_fold_leaves_its_own_predictions_alone(inner_cv):
    X, y = study()
    model = stack(["glmnet", "cart", en.Learner("forest", params={"n_estimators": 10})])
    folds = list(KFold(3).split(X))
    train, test = folds[1]
    clean = en.evaluate(model, X, y, cv=folds, inner_cv=inner_cv)
    y[test] = 1000 - 50 * y[test]
    corrupt = en.evaluate(model, X, y, cv=folds, inner_cv=inner_cv)
    assert (corrupt.predictions[test] == clean.predictions[test]).all()
    assert (corrupt.predictions[train] != clean.predictions[train]).all()


def test_rows_without_an_outcome_are_predicted_and_not_scored():
    X, y = study()
    y[[1, 7]] = np.nan
    with pytest.warns(EnsemblageWarning, match="y is missing in 2 rows"):
        result = en.evaluate(stack(), X, y, cv=3)
    assert np.isfinite(result.predictions).all()
    expected = np.nanmean((y - result.predictions) ** 2)
    assert result.summary().loc["super_learner", "loss"] == pytest.approx(expected)


class NeedsTheFirstRows(LinearRegression):
    def fit(self, X, y):
        if X["row"].min() > 0 and len(X) < 40:
            raise RuntimeError("too little")
        return super().fit(X, y)


def test_a_learner_that_fails_costs_only_the_folds_that_it_affects():
    X, y = study()
    folds = list(KFold(4).split(X))
    model = stack({"fussy": NeedsTheFirstRows(), "mean": "mean"})
    # The inner fits train on even rows, so only those of the first outer fold lack row 0.
    inner = [(np.arange(0, 60, 2), np.arange(1, 60, 2))]
    with pytest.warns(EnsemblageWarning, match="'fussy' failed in some fits.*too little"):
        result = en.evaluate(model, X, y, cv=folds, inner_cv=inner)
    summary = result.summary()
    assert result.fold_losses["fussy"].isna().tolist() == [True, False, False, False]
    assert result.weights.loc[0].tolist() == [0, 1]
    assert summary.loc["fussy", "loss"] < summary.loc["mean", "loss"]
    assert summary.index[summary["failed"]].tolist() == [summary.index[-1]] == ["fussy"]
    assert "fussy failed: RuntimeError: too little" in repr(result)
    assert "fussy (failed in 1 of 4 folds)" in [
        t.get_text() for t in result.plot().get_yticklabels()
    ]
    assert result.metrics().query("failed")["n_rows"].unique().tolist() == [45]


def test_if_every_learner_fails_the_error_shows_the_cause():
    with pytest.raises(ValueError, match=r"Every learner failed.*too little"):
        en.evaluate(stack([NeedsTheFirstRows()]), *study(), cv=3)


def test_another_classifier_is_scored_beside_the_mean():
    X, y = study()
    labels, model = np.where(y > 1, "ill", "well"), LogisticRegression()
    result = en.evaluate(model, X, labels, cv=3)
    expected = cross_val_predict(model, X, labels, cv=result.folds, method="predict_proba")
    assert result.predictions == pytest.approx(expected[:, 1], abs=1e-6)
    assert result.summary().index.tolist() == [result.name, "mean"]
    assert not hasattr(model, "coef_")


def test_a_fitted_rule_model_is_refitted_in_copies():
    X, y = study()
    rules = en.RuleFitRegressor(max_rules=20, random_state=0).fit(X, -y)
    before = rules.predict(X)
    result = en.evaluate(rules, X, y, cv=2)
    assert (rules.predict(X) == before).all()
    assert np.corrcoef(result.predictions, y)[0, 1] > 0.5


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (Ridge(), {"inner_cv": 3}, "inner_cv is for a Super Learner"),
        (Ridge, {}, "needs an estimator instance"),
        (stack(), {"loss": "brier"}, "not a loss for a continuous outcome"),
    ],
)
def test_a_wrong_argument_is_named(model, options, message):
    with pytest.raises(ValueError, match=message):
        en.evaluate(model, *study(), **options)
