"""One table of every kind of column, and a small model of it for each kind of outcome."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from ensemblage import RuleFitClassifier, RuleFitRegressor

N = 240
QUICK = {"max_rules": 300, "cv": 3, "n_repeats": 1, "random_state": 0, "exclude": ["unused"]}


class Fitted(NamedTuple):
    model: Any
    X: pd.DataFrame
    y: np.ndarray
    weights: np.ndarray

    def link(self, X):
        """The model's sums (rows, scores), by way of its predictions alone."""
        model = self.model
        if isinstance(model, RuleFitRegressor):
            return (np.log if model.loss == "poisson" else np.array)(model.predict(X))[:, None]
        if len(model.classes_) == 2:
            return logit(model.predict_proba(X)[:, :1])  # its positive class is the first
        table = model.rules().pivot(index="term", columns="class", values="coefficient")
        terms = model.term_matrix(X)
        table = table.reindex(index=terms.columns, columns=model.classes_).fillna(0)
        return terms.to_numpy() @ table.to_numpy() + model.intercept_


@cache
def fit(kind):
    random = np.random.default_rng(1)
    X = pd.DataFrame(
        {
            "age": random.integers(20, 90, N).astype(float),
            "ldl": pd.Series(random.normal(3, 1, N).round(2)).mask(random.random(N) < 0.15),
            "site": pd.Series(random.choice(list("abcd"), N)).mask(random.random(N) < 0.1),
            "worry": pd.Categorical.from_codes(
                random.integers(0, 3, N), ["never", "often", "always"], ordered=True
            ),
            "smokes": random.random(N) < 0.5,
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 999, N), "D"),
            "unused": random.normal(size=N),
        }
    )
    signal = (
        4 * ((X.age > 45) & X.smokes & (X.worry >= "often"))
        + 3 * (X.site.isin(["a", "b"]) & ~(X.ldl < 3))
        + (X.seen - X.seen.min()).dt.days / 400
        + X.age / 40
    ).to_numpy(float)
    noisy, weights = signal + random.normal(0, 0.3, N), random.uniform(0.5, 2, N)
    model, y = {
        "continuous": (RuleFitRegressor(**QUICK), noisy),
        "count": (RuleFitRegressor(loss="poisson", **QUICK), random.poisson(np.exp(signal / 3))),
        "binary": (
            RuleFitClassifier(positive_class="died", costs=[2, 1], **QUICK),
            np.where(random.random(N) < expit(2 * (signal - 4)), "died", "lived"),
        ),
        "multiclass": (RuleFitClassifier(**QUICK), np.digitize(noisy, [3, 5.5]) * 10),
    }[kind]
    return Fitted(model.fit(X, y, sample_weight=weights), X, y, weights)


@pytest.fixture(params=["continuous", "count", "binary", "multiclass"])
def fitted(request):
    return fit(request.param)


@pytest.fixture
def continuous():
    return fit("continuous")


@pytest.fixture
def binary():
    return fit("binary")


@pytest.fixture
def multiclass():
    return fit("multiclass")


@pytest.fixture
def empty(continuous):
    model = RuleFitRegressor(**QUICK).fit(continuous.X, np.full(N, 2.0))
    assert model.rules().empty
    return continuous._replace(model=model, y=np.full(N, 2.0))
