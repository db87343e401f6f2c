"""Residuals and curvatures, against the numerical derivatives of each loss."""

import numpy as np
import pytest
from scipy.special import huber, logsumexp

from ensemblage.kernels.families import BINOMIAL, GAUSSIAN, HUBER, MULTINOMIAL, POISSON
from ensemblage.learners.response import start_response

LOSSES = {
    GAUSSIAN: lambda y, score: (y - score)[0] ** 2 / 2,
    HUBER: lambda y, score: huber(0.7, (y - score)[0]),
    POISSON: lambda y, score: (np.exp(score) - y * score)[0],
    BINOMIAL: lambda y, score: (np.logaddexp(0, score) - y * score)[0],
    MULTINOMIAL: lambda y, score: logsumexp(score, axis=0) - (y * score).sum(axis=0),
}


@pytest.mark.parametrize("family", LOSSES)
def test_residuals_and_curvatures_are_the_derivatives_of_the_loss(family):
    random, n_scores = np.random.default_rng(family), 3 if family == MULTINOMIAL else 1
    y = np.eye(3)[:n_scores, random.integers(3, size=4101)]
    scores, weights = random.normal(0, 1.5, y.shape), random.uniform(0, 2, 4101)
    response = start_response(family, y, weights, scores, delta=0.7 if family == HUBER else np.inf)
    for k, step in enumerate(1e-3 * np.eye(n_scores)[:, :, None]):
        down, here, up = (weights * LOSSES[family](y, scores + i * step) for i in (-1, 0, 1))
        slack = 1e-3 if family == HUBER else 1e-6  # a step may cross the bend
        np.testing.assert_allclose(response.residuals[k], (down - up) / 2e-3, 1e-6, slack)
        curvature = weights if family == HUBER else (down - 2 * here + up) / 1e-6
        np.testing.assert_allclose(response.curvatures[k], curvature, 1e-5, 1e-6)


def test_the_exponential_is_right_to_twelve_digits():
    scores = np.linspace(-290, 290, 5001)[None]
    response = start_response(POISSON, 0 * scores, np.ones(5001), scores)
    np.testing.assert_allclose(-response.residuals, np.exp(scores), rtol=1e-12)


@pytest.mark.parametrize("family", [POISSON, BINOMIAL, MULTINOMIAL])
def test_extreme_scores_leave_finite_residuals_and_positive_curvatures(family):
    scores = np.array([[-1e6, 1e6, 800], [-1e6, 0, 800]])[: 1 + (family == MULTINOMIAL)]
    response = start_response(family, np.eye(3)[: len(scores)], np.ones(3), scores)
    assert np.isfinite(response.residuals).all()
    assert (response.curvatures > 0).all()
