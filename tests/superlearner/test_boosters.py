"""XGBoost, LightGBM and CatBoost as entries."""

import importlib

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ensemblage as en

pytestmark = pytest.mark.integration

PREFIXES = {"xgboost": "XGB", "lightgbm": "LGBM", "catboost": "CatBoost"}
THREADS = {"xgboost": "n_jobs", "lightgbm": "n_jobs", "catboost": "thread_count"}

random = np.random.default_rng(3)
signal = random.normal(size=240)
X = pd.DataFrame(
    {
        'dose [mg] <"a,b">': np.where(random.random(240) < 0.05, np.nan, signal),
        "site: {x}": pd.Categorical(random.choice(["a b", "a_b", "c"], 240)),
    }
)
y = signal + random.normal(size=240) / 4


@pytest.fixture(params=PREFIXES)
def package(request):
    return request.param


def booster(package, kind="Regressor", **options):
    make = getattr(importlib.import_module(package), PREFIXES[package] + kind)
    return make(n_estimators=15, learning_rate=0.3, **options)


def stack_of(entry, kind="Regressor", **options):
    stack = getattr(en, f"SuperLearner{kind}")
    return stack({"e": entry, "mean": "mean"}, cv=2, random_state=0, **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cuts", [None, [0], [-0.5, 0.5]], ids=["number", "binary", "multiclass"])
def test_a_booster_learns_in_silence_on_one_thread(package, cuts, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    kind = "Regressor" if cuts is None else "Classifier"
    outcome = y if cuts is None else np.array(["low", "high", "top"])[np.digitize(y, cuts)]
    stack = stack_of(booster(package, kind), kind)
    stack.fit(pl.from_pandas(X), outcome, sample_weight=np.linspace(1, 2, 240))
    assert stack.cv_risk_[0] < 0.75 * stack.cv_risk_[1]
    assert stack.score(X, outcome) > 0.7
    assert stack.learners_["e"].get_params()[THREADS[package]] == 1
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("error")
def test_a_wrapped_booster_is_silent_too(package, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    library = {
        "piped": make_pipeline(StandardScaler(), booster(package)),
        "tuned": GridSearchCV(booster(package), {"max_depth": [2]}, cv=2),
    }
    en.SuperLearnerRegressor(library, cv=2).fit(signal[:, None], y).predict_entries([[0.0]])
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


def test_threads_that_the_user_set_are_kept(package):
    stack = stack_of(booster(package, **{THREADS[package]: 2})).fit(X, y)
    assert stack.learners_["e"].get_params()[THREADS[package]] == 2


def test_one_seed_gives_one_result_whatever_n_jobs(package):
    entry = booster(package, subsample=0.5)
    one, two = (stack_of(entry, n_jobs=n).fit(X, y).cv_predictions_ for n in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_a_boosters_parameters_can_be_tuned_by_name_and_by_grid(package):
    stack = stack_of(en.Learner(booster(package), grid={"reg_lambda": [1, 100]}))
    learners = stack.set_params(e__max_depth=2).fit(X, y).learners_
    found = learners["e(reg_lambda=100)"].get_params()
    assert (found["max_depth"], found["reg_lambda"]) == (2, 100)


def test_a_booster_can_take_categories_as_they_are(package):
    options = {"xgboost": {"enable_categorical": True}, "catboost": {"cat_features": ["site"]}}
    entry = en.Learner(booster(package, **options.get(package, {})), encode=False)
    stack = stack_of(entry).fit(pl.from_pandas(X.set_axis(["dose", "site"], axis=1)), y)
    assert stack.cv_risk_[0] < stack.cv_risk_[1] / 2
