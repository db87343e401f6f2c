"""What every kind of Super Learner promises."""

import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone

import ensemblage as en
from ensemblage.core.checks import EnsemblageWarning
from ensemblage.core.estimator import Classifier, Estimator, Regressor
from ensemblage.core.folds import own_folds

FOREST = en.Learner("forest", params={"n_estimators": 10})
KINDS = {
    "number": en.SuperLearnerRegressor,
    "binary": en.SuperLearnerClassifier,
    "density": en.SuperLearnerDensity,
    "survival": en.SuperLearnerSurvival,
}


class Spy(Estimator):
    """Notes the folds that it would tune itself on. Column `row` tells it each row's origin."""

    seen: ClassVar = []

    def _fit(self, data):
        rows = data.table.column("row").astype(int)
        self.seen.extend((rows[a], rows[b]) for a, b in own_folds(data, 2))

    def _predict(self, table):
        return np.full(len(table), 0.5)


class SpyRegressor(Regressor, Spy):
    pass


class SpyClassifier(Classifier, Spy):
    pass


class Fussy(BaseEstimator):
    """Fails on fewer than `least` distinct rows."""

    def __init__(self, least=1000):
        self.least = least

    def fit(self, X, y, sample_weight=None):
        if X["a"].nunique() < self.least:
            raise RuntimeError("too few rows")
        return self

    def predict(self, X):
        return np.full(len(X), 0.5)


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def y(kind, trial):
    return trial[{"density": "number", "survival": ["time", "event"]}.get(kind, kind)]


@pytest.fixture
def stack(kind):
    library = {"glm": "glm", "forest": FOREST}
    if kind == "density":
        library["forest"] = en.DensityLearner(FOREST, scale="glm", skew="glm")
    return KINDS[kind](library, cv=3, random_state=0)


def outputs(model, X):
    if hasattr(model, "predict_cdf"):
        return model.predict_cdf(X, grid=[2, 4, 6])
    if hasattr(model, "predict_survival"):
        return model.predict_survival(X, [0.2, 0.5, 1])
    return getattr(model, "predict_proba", model.predict)(X)


def test_a_folds_outcomes_do_not_reach_the_model_that_predicts_it(stack, X, y, folds):
    changed, test = y.copy(), folds[0][1]
    changed.iloc[test] = y.iloc[test[0]]
    before, after = (
        outputs(en.evaluate(stack, X, own, folds, keep_models=True).fold_models[0], X)
        for own in (y, changed)
    )
    assert_array_equal(before, after)


@pytest.mark.parametrize("kind", ["number", "binary", "survival"])  # a density draws inner folds
def test_nested_cross_validation_equals_a_fit_on_each_outer_training_set(stack, X, y, folds):
    stack.set_params(base_learners=["mean", "glm"])
    result = en.evaluate(stack, X, y, folds, keep_models=True)
    train = folds[0][0]
    inner = [(np.isin(train, a), np.isin(train, b)) for a, b in folds[1:]]
    twin = clone(stack).set_params(cv=inner).fit(X.iloc[train], y.iloc[train])
    assert_allclose(outputs(result.fold_models[0], X), outputs(twin, X))


def test_an_evaluation_holds_the_plain_fit_and_can_predict_its_rows_again(stack, X, y):
    result = en.evaluate(stack, X, y, keep_models=True)
    assert_allclose(result.cross_predict(X), result.predictions, atol=1e-12)
    assert_array_equal(outputs(result.model, X), outputs(stack.fit(X, y), X))


@pytest.mark.parametrize("structure", ["groups", "time_order"])
def test_groups_and_time_order_reach_a_learners_own_tuning(kind, X, y, structure):
    spy = SpyRegressor() if kind in ("number", "density") else SpyClassifier()
    spy = en.DensityLearner(spy, scale=spy) if kind == "density" else spy
    codes = np.random.default_rng(0).permutation(120) // 3
    Spy.seen.clear()
    en.evaluate(
        KINDS[kind]([spy], cv=2), X.assign(row=range(120)), y, random_state=0, **{structure: codes}
    )
    # The earliest window of a window may hold a single time, which cannot be split by time.
    splits = [(train, test) for train, test in Spy.seen if np.ptp(codes[[*train, *test]])]
    assert len(splits) > 8
    for train, test in splits:
        assert not set(codes[train]) & set(codes[test])
        assert structure == "groups" or codes[train].max() < codes[test].min()


def test_a_learner_of_hazards_tunes_itself_on_whole_people(X, trial):
    Spy.seen.clear()
    stack = en.SuperLearnerSurvival([SpyClassifier()], cv=2)
    stack.fit(X.assign(row=range(120)), trial[["time", "event"]])
    assert max(len(train) + len(test) for train, test in Spy.seen) > 120
    assert not any(set(train) & set(test) for train, test in Spy.seen)


def test_rows_of_weight_zero_are_as_if_absent(stack, X, y, trial):
    weights = trial["weight"].where(np.arange(120) % 5 > 0, 0)
    kept = weights > 0
    absent = clone(stack).fit(X[kept], y[kept], weights[kept])
    stack.fit(X, y, weights)
    assert_allclose(stack.cv_risk_, absent.cv_risk_)
    assert_allclose(outputs(stack, X), outputs(absent, X))


def test_only_the_ratios_of_weights_matter(stack, X, y, trial):
    stack.set_params(base_learners=["mean", "glm"])
    plain, small, large = (
        outputs(stack.fit(X, y, w), X) for w in (None, trial["weight"], 1000 * trial["weight"])
    )
    assert_allclose(small, large, atol=1e-7)
    assert np.abs(small - plain).max() > 0.01


def test_rows_without_an_outcome_are_counted_and_not_trained_on(kind, stack, X, y):
    gappy = y.astype(float)
    gappy.iloc[[1, 7]] = np.nan
    with pytest.warns(EnsemblageWarning, match="missing in 2 rows"):
        result = en.evaluate(stack, X, gappy)
    absent = en.evaluate(stack, X.drop([1, 7]), y.drop([1, 7]))
    pd.testing.assert_frame_equal(result.summary(), absent.summary())
    assert_allclose(np.delete(result.predictions, [1, 7], axis=0), absent.predictions)
    # Only a density needs the row's own y.
    assert np.isnan(result.predictions[[1, 7]]).all() == (kind == "density")


def test_tables_go_in_as_they_are(stack, X, y):
    import polars

    table = X.assign(
        a=X["a"].mask(X["c"] > 1.5),
        b=np.where(X["b"] > 0, "high", "low"),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta((30 * X["c"]).round(), "D"),
    )
    expected = outputs(stack.fit(table, y), table)
    assert stack.errors_ == {}
    assert_allclose(outputs(clone(stack).fit(polars.from_pandas(table), y), table), expected)
    assert_allclose(outputs(stack, table[:1]), expected[:1])
    assert outputs(stack, table[:0]).shape == expected[:0].shape
    with pytest.warns(EnsemblageWarning, match="not seen in training"):
        assert_allclose(outputs(stack, table.assign(b="new")), outputs(stack, table.assign(b=None)))


def test_one_seed_gives_one_result(stack, X, y):
    first = outputs(stack.fit(X, y), X)
    for twin in ({"n_jobs": 2}, {"cv": stack.folds_}):
        assert_array_equal(outputs(clone(stack).set_params(**twin).fit(X, y), X), first)
    assert_allclose(outputs(clone(stack).fit(X[["c", "a", "b"]], y), X), first)
    assert not np.allclose(outputs(stack.set_params(random_state=1).fit(X, y), X), first)


def test_a_grids_entries_come_in_its_order(stack, X, y):
    trees = en.Learner("cart", grid={"max_depth": [1, 2], "min_samples_leaf": [5, 9]})
    names = [f"cart(max_depth={a}, min_samples_leaf={b})" for a in (1, 2) for b in (5, 9)]
    assert stack.set_params(base_learners=[trees]).fit(X, y).learner_names_ == names


def test_an_entry_does_not_depend_on_the_others(stack, X, y):
    alone = clone(stack).set_params(base_learners={"forest": stack.base_learners["forest"]})
    assert_array_equal(alone.fit(X, y).cv_predictions_[:, 0], stack.fit(X, y).cv_predictions_[:, 1])


@pytest.mark.integration
def test_processes_give_the_result_of_threads(stack, X, y):
    expected = outputs(stack.fit(X, y), X)
    with parallel_config("loky"):
        assert_array_equal(outputs(stack.set_params(n_jobs=2).fit(X, y), X), expected)


def test_a_failing_learner_costs_only_itself(stack, X, y):
    expected = outputs(stack.fit(X, y), X)
    stack.set_params(base_learners={"fussy": Fussy()} | stack.base_learners)
    with pytest.warns(EnsemblageWarning, match="'fussy' failed.*too few rows"):
        stack.fit(X, y)
    assert_allclose(outputs(stack, X), expected)
    assert stack.weights_[0] == 0
    assert (
        stack.summary()["error"].iloc[-1] == stack.errors_["fussy"] == "RuntimeError: too few rows"
    )
    with pytest.raises(ValueError, match=r"Every learner failed.*too few rows"):
        stack.set_params(base_learners=[Fussy()]).fit(X, y)


def test_a_learner_that_fails_in_one_outer_fold_is_dropped_there_only(X, trial):
    rows = np.arange(120)
    uneven = [(np.setdiff1d(rows, test), test) for test in np.split(rows, [10, 20])]
    stack = en.SuperLearnerRegressor({"fussy": Fussy(30), "mean": "mean"}, random_state=0)
    with pytest.warns(EnsemblageWarning, match="'fussy' failed in some fits"):
        result = en.evaluate(stack, X, trial["number"], uneven, inner_cv=2)
    assert result.fold_losses["fussy"].isna().tolist() == [False, False, True]
    assert result.summary()["failed"].to_dict() == {
        name: name == "fussy" for name in result.fold_losses
    }


def test_a_model_survives_recombining_pickling_and_saving(stack, X, y, tmp_path):
    expected = outputs(stack.fit(X, y), X)
    en.save(stack, tmp_path / "model.ens")
    again = stack.recombine(discrete=True).recombine("convex")
    for twin in (again, pickle.loads(pickle.dumps(stack)), en.load(tmp_path / "model.ens")):
        assert_array_equal(outputs(twin, X), expected)
        assert str(twin) == str(stack)


def test_short_stacking_predicts_each_fold_by_models_that_did_not_see_it(stack, X, y):
    short = en.evaluate(stack, X, y, inner_cv="short", keep_models=True)
    assert_allclose(short.entry_predictions["forest"], short.model.cv_predictions_[:, 1])
    assert_allclose(short.cross_predict(X), short.predictions, atol=1e-12)
