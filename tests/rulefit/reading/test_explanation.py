import tracemalloc

import numpy as np
import pandas as pd
import pytest

from ensemblage import RuleFitRegressor


@pytest.mark.parametrize("by", ["terms", "columns"])
def test_the_shares_add_up_to_the_prediction(fitted, by):
    model, X = fitted.model, fitted.X.set_axis(fitted.X.index + 100)
    table = model.explain(X, by=by)
    parts = table.loc[:, "baseline":"total"].iloc[:, :-1]
    np.testing.assert_allclose(parts.sum(axis=1), fitted.link(X).T.ravel(), atol=1e-9)
    np.testing.assert_allclose(table.total, parts.sum(axis=1), atol=1e-12)
    if "prediction" in table:
        np.testing.assert_allclose(table.prediction, model.predict(X))
    else:
        np.testing.assert_allclose(
            table.probability, model.predict_proba(X).T.ravel()[: len(table)]
        )
    assert table.index[: len(X)].equals(X.index)


def test_a_share_is_the_coefficient_times_the_terms_distance_from_its_mean(continuous):
    model, X, _, weights = continuous
    terms, table = model.term_matrix(X), model.explain(X)
    centred = terms - np.average(terms, axis=0, weights=weights)
    expected = centred * model.rules().coefficient.to_numpy()
    pd.testing.assert_frame_equal(table.iloc[:, 1:-2], expected)
    assert table.baseline[0] == pytest.approx(np.average(model.predict(X), weights=weights))


def test_a_rule_that_fails_is_owed_to_the_columns_that_fail_it():
    X = pd.DataFrame({"total": [0, 0, 1, 1] * 25, "b": [0, 1, 0, 1] * 25})
    model = RuleFitRegressor(max_terms=1, random_state=0).fit(X, 8.0 * X.total * X.b)
    table = model.explain(X[:4], by="columns")
    np.testing.assert_allclose(table[["`total`", "b"]], [[-1, -1], [-2, 0], [0, -2], [3, 3]], 0.1)


def test_another_class_can_be_explained(binary, multiclass):
    lived = binary.model.explain(binary.X, positive_class="lived")
    np.testing.assert_allclose(lived.total, -binary.link(binary.X)[:, 0])
    assert lived.attrs["scale"] == "log odds of lived"
    one = multiclass.model.explain(multiclass.X, row=5, positive_class=20)
    assert one.probability[5] == pytest.approx(multiclass.model.predict_proba(multiclass.X)[5, 2])


def test_an_empty_model_is_its_baseline(empty):
    assert empty.model.explain(empty.X[:1], by="columns").to_dict("list") == {
        "baseline": [2],
        "total": [2],
        "prediction": [2],
    }


@pytest.mark.parametrize("by", ["terms", "columns"])
def test_it_needs_at_most_twice_the_memory_of_its_result(continuous, by):
    X = continuous.X.take(np.arange(100_000) % 240).reset_index(drop=True)
    tracemalloc.start()
    table = continuous.model.prune(4).explain(X, by=by)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= 2 * table.memory_usage().sum()
