"""The broad library, for each kind of outcome and each size of table."""

import numpy as np
import pytest
from scipy.stats import norm

import ensemblage as en
from ensemblage.superlearner.broad import broad_library
from tests.learners.test_flexible import LOSSES, bent, means


@pytest.mark.parametrize("kind", [*LOSSES, "binary", "multiclass"])
def test_the_broad_library_finds_a_bent_truth(kind):
    (X, y, _), (new, _, truth) = bent(kind, 400, 0), bent(kind, 500, 1)
    model = (
        en.SuperLearnerRegressor(loss=LOSSES[kind])
        if kind in LOSSES
        else en.SuperLearnerClassifier()
    )
    model.set_params(base_learners="broad", cv=3, random_state=0).fit(X, y)
    assert all(name in str(model) for name in broad_library(*X.shape))
    assert np.square(means(model, new) - truth).mean() < 0.15 * truth.var(axis=0).mean()


@pytest.mark.parametrize("size", [(5000, 10), (50_000, 10), (100, 1000), (50_000, 1000)])
def test_the_libraries_for_long_and_wide_tables_fit(size):
    X, y, truth = bent("continuous", 300, 0)
    model = en.SuperLearnerRegressor(broad_library(*size), cv=2, random_state=0).fit(X, y)
    assert np.square(model.predict(X) - truth).mean() < 0.15 * truth.var()


def test_the_broad_library_gives_a_density_near_the_true_one():
    (X, y, _), (new, outcomes, truth) = bent("continuous", 400, 0), bent("continuous", 500, 1)
    model = en.SuperLearnerDensity("broad", cv=3, random_state=0).fit(X, y)
    assert model.score(new, outcomes) > norm.logpdf(outcomes, truth).mean() - 0.1


def test_the_broad_library_gives_risks_near_the_true_ones():
    (X, _, signal), (new, _, truth) = bent("continuous", 400, 0), bent("continuous", 500, 1)
    time = np.random.default_rng(2).exponential(np.exp(-signal))
    model = en.SuperLearnerSurvival("broad", periods=[0.3, 1], cv=3, random_state=0)
    model.fit(X, (time.clip(max=2), time < 2))
    risks = 1 - np.exp(-np.exp(truth))
    assert np.square(model.predict(new) - risks).mean() < 0.15 * risks.var()
