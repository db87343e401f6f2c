import re

import numpy as np
import pandas as pd
import pytest


def naive_local(fitted, rows, weights=None):
    """Friedman's |coefficient| times |term - its training mean|, averaged over some rows."""
    model = fitted.model
    means = np.average(model.term_matrix(fitted.X), axis=0, weights=fitted.weights)
    distances = (model.term_matrix(rows) - means).abs()
    sizes = model.rules().coefficient.abs().groupby(model.rules().term).sum()
    return sizes * pd.Series(np.average(distances, axis=0, weights=weights), distances.columns)


def by_term(model, *rows, **options):
    return model.importance(*rows, of="terms", **options).set_index("term").importance.sort_index()


def test_a_terms_importance_is_the_standard_deviation_of_its_share(fitted):
    terms, rules = fitted.model.term_matrix(fitted.X), fitted.model.rules()
    spreads = np.sqrt(np.cov(terms.T, aweights=fitted.weights, ddof=0).diagonal())
    expected = rules.coefficient.abs().groupby(rules.term).sum() * pd.Series(spreads, terms.columns)
    np.testing.assert_allclose(by_term(fitted.model), expected.sort_index())


def test_a_column_has_an_equal_share_of_each_term_that_names_it(fitted):
    expected = pd.Series(0.0, fitted.X.columns)
    for term, importance in by_term(fitted.model).items():
        named = [name for name in fitted.X if re.search(rf"\b{name}\b", term)]
        expected[named] += importance / len(named)
    table = fitted.model.importance()
    np.testing.assert_allclose(table.set_index("feature").importance[expected.index], expected)
    np.testing.assert_allclose(fitted.model.feature_importances_, expected / expected.sum())
    assert table.relative[0] == 100
    assert table.relative.is_monotonic_decreasing
    assert expected["unused"] == 0


def test_a_region_is_the_weighted_mean_over_its_rows(fitted):
    old = (fitted.X.age > 70).to_numpy()
    expected = naive_local(fitted, fitted.X[old], fitted.weights[old]).sort_index()
    for region in (old, np.flatnonzero(old)):
        found = by_term(fitted.model, fitted.X, region=region, sample_weight=fitted.weights)
        np.testing.assert_allclose(found, expected)
    expected = naive_local(fitted, fitted.X[3:4]).sort_index()
    np.testing.assert_allclose(by_term(fitted.model, fitted.X, region=3), expected)


@pytest.mark.parametrize(("region", "sign"), [("highest", 1), ("lowest", -1)])
def test_the_highest_predictions_are_those_of_the_positive_class(binary, region, sign):
    risks = sign * binary.model.predict_proba(binary.X)[:, 0]
    expected = naive_local(binary, binary.X[risks >= np.sort(risks)[-25]]).sort_index()
    found = by_term(binary.model, binary.X, region=region, share=0.102)  # 24.5 of 240 rows
    np.testing.assert_allclose(found, expected)


def test_the_classes_add_up_to_the_whole(multiclass):
    tables = [multiclass.model.importance(positive_class=name) for name in (0, 10, 20, None)]
    *parts, whole = (table.set_index("feature").importance.sort_index() for table in tables)
    np.testing.assert_allclose(sum(parts), whole)


def test_an_empty_model_has_zeros(empty):
    assert (empty.model.importance(empty.X)[["importance", "relative"]] == 0).all(axis=None)
    assert empty.model.feature_importances_.tolist() == [0] * 7


def test_an_unclear_region_is_refused(multiclass):
    model, X = multiclass.model, multiclass.X
    for region, message in [
        (X.age > 200, "holds no row"),
        ([], "holds no row"),
        ([999], "from 0 to 239"),
        (X.age, "True or False"),
        ((X.age > 50).sort_values(), "different orders"),
        ("highest", "positive_class=0"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.importance(X, region=region)
    with pytest.raises(ValueError, match="Give X"):
        model.importance(region="highest")


def test_a_column_of_zeros_and_ones_marks_a_region(continuous):
    model, X, _, _ = continuous
    found = model.importance(X, region=X.smokes * 1)
    pd.testing.assert_frame_equal(found, model.importance(X[X.smokes]))
