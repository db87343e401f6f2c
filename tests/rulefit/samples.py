"""A table with a known rule model behind it, and quick estimators for each kind of outcome."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from ensemblage import RuleFitClassifier, RuleFitRegressor

LOSSES = {
    "continuous": "squared_error",
    "huber": "huber",
    "count": "poisson",
    "fraction": "log_loss",
}
KINDS = (*LOSSES, "binary", "multiclass")


def rulefit(kind="continuous", **settings):
    settings = {"max_rules": 300, "random_state": 0} | settings
    if kind in LOSSES:
        return RuleFitRegressor(loss=LOSSES[kind], **settings)
    return RuleFitClassifier(**settings)


def patients(kind="continuous", n_rows=300, seed=0):
    """A table, an outcome of one interaction and one line, and its true means."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.integers(20, 80, n_rows),
            "dose": random.normal(size=n_rows),
            "site": random.choice(list("abcd"), n_rows),
            "noise": random.normal(size=n_rows),
        }
    )
    signal = (4 * ((X.age > 49) & X.site.isin(["a", "c"])) + X.dose - 1).to_numpy()
    if kind in ("continuous", "huber"):
        return X, random.normal(signal), signal
    if kind == "count":
        return X, random.poisson(np.exp(signal / 3 + 1)), np.exp(signal / 3 + 1)
    if kind == "fraction":
        return X, random.binomial(5, expit(signal)) / 5, expit(signal)
    shares = softmax(np.outer(signal, [0, 1] if kind == "binary" else [-1, 0, 1]), axis=1)
    return (
        X,
        np.array(["ill", "mild", "well"])[random.multinomial(1, shares).argmax(axis=1)],
        shares,
    )


def means(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


def columns_used(model):
    return {factor.column for term in model.model_.terms for factor in term.factors}


def assert_same_model(one, other, X, tolerance=1e-9):
    assert set(one.rules().term) == set(other.rules().term)
    np.testing.assert_allclose(means(one, X), means(other, X), atol=tolerance)
