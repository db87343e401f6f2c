"""`score` reads its rows as `fit` does."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from ensemblage.learners import GLMClassifier, GLMRegressor

random = np.random.default_rng(0)
X = pd.DataFrame({"x": random.normal(size=60)})
y, weights = X["x"] + random.normal(size=60), random.uniform(1, 3, 60)


def test_r_squared_skips_rows_without_an_outcome():
    model = GLMRegressor().fit(X, y)
    expected = r2_score(y[5:], model.predict(X[5:]), sample_weight=weights[5:])
    assert model.score(X, y.where(y.index >= 5), weights) == pytest.approx(expected)


@pytest.mark.parametrize("labels", [y > 0, (y > 0).map({True: "a", False: "b"}), pd.cut(y, 3)])
def test_accuracy_takes_any_labels_and_skips_missing_ones(labels):
    model = GLMClassifier().fit(X, labels)
    expected = np.average(model.predict(X[5:]) == labels[5:].to_numpy(), weights=weights[5:])
    assert model.score(X, labels.where(y.index >= 5), weights) == pytest.approx(expected)


def test_labels_of_another_kind_are_an_error():
    with pytest.raises(ValueError, match="but the classes are"):
        GLMClassifier().fit(X, y > 0).score(X, np.where(y > 0, "yes", "no"))


def test_an_outcome_in_another_order_is_not_paired_by_position():
    with pytest.raises(ValueError, match="different orders"):
        GLMRegressor().fit(X, y).score(X.sort_values("x"), y)
