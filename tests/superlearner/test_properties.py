"""Properties of the Super Learner on any table of mixed types with missing values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import ensemblage as en
from tests.strategies import quickly, studies

pytestmark = pytest.mark.filterwarnings("ignore:.*not seen in training")
LIBRARY = ["glm", "glmnet", "cart", en.Learner("forest", params={"n_estimators": 8})]


def fit(study, rows=slice(None), **options):
    kind = en.SuperLearnerRegressor if study.outcome == "continuous" else en.SuperLearnerClassifier
    stack = kind(LIBRARY, **{"cv": 2, "random_state": 0} | options)
    stack.fit(study.X[rows], study.y[rows], study.weights[rows])
    assert stack.errors_ == {}
    return stack


def predict(stack, X):
    return getattr(stack, "predict_proba", stack.predict)(X)


@quickly(6)
@given(studies(), st.data())
def test_the_order_of_columns_does_not_matter(study, data):
    shuffled = study._replace(X=study.X[data.draw(st.permutations(list(study.X)))])
    assert_array_equal(predict(fit(shuffled), study.X), predict(fit(study), study.X))


@quickly(6)
@given(studies(), st.integers(3, 7))
def test_a_weight_of_zero_equals_an_absent_row(study, step):
    kept = np.arange(len(study.y)) % step > 0
    idle, absent = fit(study._replace(weights=study.weights * kept)), fit(study, kept)
    assert_allclose(idle.cv_predictions_[kept], absent.cv_predictions_, atol=1e-12)
    assert_allclose(predict(idle, study.X), predict(absent, study.X), atol=1e-9)


@quickly(6)
@given(studies())
def test_held_out_predictions_ignore_their_own_outcomes(study):
    before = fit(study)
    y, (_, test) = study.y.copy(), before.folds_[0]
    y[test] = y[test[0]]
    after = fit(study._replace(y=y), cv=before.folds_)
    assert_array_equal(after.cv_predictions_[test], before.cv_predictions_[test])


@quickly(8)
@given(studies())
@pytest.mark.filterwarnings("ignore:.*every entry weight zero")
def test_weights_are_non_negative_and_sum_to_one(study):
    stack = fit(study)
    for name in ["convex", "nnls", *(["nnloglik", "auc"] if study.outcome == "binary" else [])]:
        weights = stack.recombine(name).weights_
        assert weights.min() >= 0
        assert weights.sum() == pytest.approx(1)


@quickly(6)
@given(studies())
def test_n_jobs_changes_nothing(study):
    assert_array_equal(predict(fit(study, n_jobs=2), study.X), predict(fit(study), study.X))


@quickly(6)
@given(studies(outcomes=("continuous",)))
def test_densities_and_survival_curves_are_proper(study):
    library = ["glm", en.DensityLearner("cart", scale="glm", skew="gam")]
    stack = en.SuperLearnerDensity(library, cv=2, random_state=0).fit(
        study.X, study.y, study.weights
    )
    quantiles = stack.predict_quantiles(study.X, [0.01, 0.6])
    assert_allclose(stack.predict_cdf(study.X, quantiles[:, 1]), 0.6)
    assert (stack.predict_density(study.X, quantiles[:, 0]) > 0).all()

    follow_up = np.exp(study.y).round(1), study.weights < 1.6
    curves = en.SuperLearnerSurvival(["mean", "glm", "cart"], cv=2, random_state=0)
    survival = curves.fit(study.X, follow_up).predict_survival(study.X, np.sort(follow_up[0]))
    assert (np.diff(survival, prepend=1, append=0) <= 0).all()
    assert stack.errors_ == curves.errors_ == {}
