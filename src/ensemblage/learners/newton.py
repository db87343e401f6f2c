"""Unpenalised maximum likelihood by Newton's method, for any family."""

import numpy as np

from ensemblage.kernels.families import HUBER, MULTINOMIAL, Response, differentiate

_MAX_ITERATIONS = 30


def weighted_gram(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`matrix @ diag(weights) @ matrix.T` for non-negative weights, in blocks of bounded memory."""
    gram, roots = np.zeros((len(matrix), len(matrix))), np.sqrt(weights)
    for start in range(0, len(weights), 8192):
        block = matrix[:, start : start + 8192] * roots[start : start + 8192]
        gram += block @ block.T
    return gram


def _hessian(basis: np.ndarray, response: Response) -> np.ndarray:
    """The curvature in all coefficients. With several classes, the last one's stay fixed."""
    if response.family != MULTINOMIAL:
        return weighted_gram(basis, response.curvatures[0])
    shares = (response.targets - response.residuals / response.weights).clip(0)
    n_free, size = len(shares) - 1, len(basis)
    blocks = np.empty((n_free, size, n_free, size))
    for k in range(n_free):
        blocks[k, :, k] = weighted_gram(basis, response.curvatures[k])
        for other in range(k):
            cross = weighted_gram(basis, response.weights * shares[k] * shares[other])
            blocks[k, :, other] = blocks[other, :, k] = -cross
    return blocks.reshape(n_free * size, -1)


def maximise_likelihood(matrix: np.ndarray, response: Response) -> np.ndarray:
    """The change from the response's scores to the best ones: (K, terms + 1), intercept last.

    `matrix` (terms, n) is standardised, and the weights are positive and sum to 1. Collinear terms
    share their effect, as in the shortest solution. Separated classes stop at a large, finite one.
    """
    if len(matrix) > matrix.shape[1]:  # the shortest solution lies in the span of the rows
        span, reduced = np.linalg.qr(matrix)
        solution = maximise_likelihood(reduced, response)
        return np.hstack([solution[:, :-1] @ span.T, solution[:, -1:]])
    variances, axes = np.linalg.eigh(weighted_gram(matrix, response.weights))
    kept = variances > 1e-13 * len(matrix) * variances.max(initial=0)
    whitener = np.zeros((kept.sum() + 1, len(matrix) + 1))
    whitener[:-1, :-1], whitener[-1, -1] = (axes[:, kept] / np.sqrt(variances[kept])).T, 1
    basis = np.vstack([matrix, np.ones(matrix.shape[1])])
    n_free = len(response.scores) - (response.family == MULTINOMIAL)
    solution, first_gain = np.zeros((len(response.scores), len(basis))), 0.0
    whiten_all = np.kron(np.eye(n_free), whitener)
    for _ in range(_MAX_ITERATIONS):
        step = gradient = whiten_all @ (response.residuals[:n_free] @ basis.T).ravel()
        if response.family > HUBER:  # otherwise the whitened curvature is the identity
            hessian = whiten_all @ _hessian(basis, response) @ whiten_all.T
            step = np.linalg.solve(hessian + 1e-13 * np.eye(len(hessian)), gradient)
        gain, change = float(step @ gradient), step.reshape(n_free, -1) @ whitener
        shift, share, before = change @ basis, 1.0, response.scores[:n_free].copy()
        while True:
            response.scores[:n_free] = before + share * shift
            differentiate(response)
            if np.vdot(response.residuals[:n_free], shift) >= -0.7 * gain or share < 1e-6:
                break
            share /= 2
        solution[:n_free] += share * change
        first_gain = max(first_gain, gain)
        if gain <= 1e-9 * first_gain:
            break
    return solution
