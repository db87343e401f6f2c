"""A ridge for each group of terms, tuned by the marginal likelihood (Fellner and Schall)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ensemblage.core.scheme import Fold
from ensemblage.kernels.families import GAUSSIAN, POISSON, Response, differentiate
from ensemblage.learners.newton import weighted_gram

_ITERATIONS = 12
_LEAST = 1e-8  # penalty, as a share of the information
_POOLING = 0.3  # degrees of freedom that each group borrows from the others of its kind


@dataclass(frozen=True, eq=False)
class Groups:
    """Which terms share a penalty. The last term is the intercept, and is in none."""

    members: np.ndarray  # (terms - 1,): each term's group
    kinds: np.ndarray  # (groups,): groups of one kind are alike a priori
    free: np.ndarray  # (groups,) bool: never penalised


def _inverse(matrix: np.ndarray) -> np.ndarray:
    """The inverse of a positive definite matrix."""
    factor, failed = lapack.dpotrf(matrix, lower=True)
    if failed:
        return np.linalg.pinv(matrix, hermitian=True)
    lower = lapack.dpotri(factor, lower=True)[0]
    return lower + np.tril(lower, -1).T


class _Ridge:
    """Weighted ridge regressions on one basis, solved among its terms or, if fewer, its rows."""

    def __init__(self, basis: np.ndarray, weights: np.ndarray) -> None:
        self._basis, self.weights = basis, weights
        self._gram = weighted_gram(basis, weights) if len(basis) <= 2 * len(weights) else None

    def solve(self, penalties: np.ndarray, pulls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each term's coefficient and degrees of freedom. `pulls` are weights times responses."""
        if self._gram is not None:
            inverse = _inverse(self._gram + np.diag(penalties))
            return inverse @ (self._basis @ pulls), (1 - penalties * inverse.diagonal()).clip(0)
        # (S Sᵀ + I)⁻¹ S = S (Sᵀ S + I)⁻¹, which needs every term to have some penalty.
        roots, spreads = np.sqrt(self.weights), penalties.clip(_LEAST * self.weights.sum()) ** -0.5
        scaled = spreads[:, None] * self._basis * roots
        smoother = np.linalg.solve(scaled.T @ scaled + np.eye(len(roots)), scaled.T).T
        return spreads * (smoother @ (pulls / roots)), (smoother * scaled).sum(axis=1)


def _updated(groups: Groups, squares: np.ndarray, freedoms: np.ndarray) -> np.ndarray:
    """Each group's prior variance, from its terms' squared coefficients and degrees of freedom."""
    n_groups = len(groups.kinds)
    own = [np.bincount(groups.members, v, n_groups) * ~groups.free for v in (squares, freedoms)]
    typical = np.bincount(groups.kinds, own[0]) / (np.bincount(groups.kinds, own[1]) + 1e-9)
    return (own[0] + _POOLING * typical[groups.kinds]) / (own[1] + _POOLING)


def _best_multiplier(
    basis: np.ndarray, response: Response, penalties: np.ndarray, folds: list[Fold]
) -> float:
    """How much more to penalise, by cross-validating the quadratic approximation at the fit.

    The marginal likelihood takes rows as independent, so on clustered rows it smooths too little.
    """
    weights = response.curvatures[0]
    working = response.scores[0] + response.residuals[0] / weights
    working -= np.average(working, weights=weights)
    # A fit that interpolates the clusters has almost no penalty: go on until the least is heavy.
    reach = 16 * weights.sum() / penalties[:-1].min(initial=weights.sum())
    multipliers = 4.0 ** np.arange(max(8, np.log2(reach) / 2 + 1))
    errors = np.zeros(len(multipliers))
    for train, test in folds:
        ridge = _Ridge(basis[:, train], weights[train])
        for j, multiplier in enumerate(multipliers):
            solution, _ = ridge.solve(multiplier * penalties, (weights * working)[train])
            errors[j] += weights[test] @ np.square(working[test] - solution @ basis[:, test])
    return float(multipliers[errors.argmin()])


class _Fit:
    """Penalised Newton steps for one target."""

    def __init__(self, basis: np.ndarray, response: Response) -> None:
        self._basis, self._response = basis, response
        self.solution = np.append(np.zeros(len(basis) - 1), response.scores[0, 0])
        self._ridge = _Ridge(basis, response.curvatures[0].copy())

    def step(self, penalties: np.ndarray, refresh: bool) -> np.ndarray:
        """Take one step, and return the degrees of freedom of each term."""
        basis, response = self._basis, self._response
        if refresh and response.family != GAUSSIAN:
            self._ridge = _Ridge(basis, response.curvatures[0].copy())
        slopes = np.append(self.solution[:-1], 0)  # without the intercept, which may be huge
        pulls = self._ridge.weights * (slopes @ basis) + response.residuals[0]
        goal, freedoms = self._ridge.solve(penalties, pulls)
        step = goal - slopes
        shift = step @ basis
        share = 1.0 if response.family == GAUSSIAN else 5 / max(5, np.abs(shift).max())
        self.solution += share * step
        response.scores[0] += share * shift
        differentiate(response)
        return freedoms


def _dispersion(response: Response, freedom: float) -> float:
    """Pearson's estimate, with Fletcher's correction for counts.

    One event after almost no exposure swells Pearson's sum and the mean of y / mu alike.
    """
    residuals, curvatures = response.residuals[0], response.curvatures[0]
    pearson = float((np.square(residuals) / curvatures).sum()) / max(1.0, freedom)
    if response.family != POISSON:
        return pearson
    return pearson / max(1.0, 1 + float(np.mean(residuals / curvatures)))


def fit_smoothly(
    basis: np.ndarray, response: Response, groups: Groups, has_dispersion: bool, folds: list[Fold]
) -> np.ndarray:
    """Coefficients for `basis` (terms, n), whose last is 1. Weights sum to the sample size."""
    size, information = response.weights.sum(), response.curvatures[0].sum()
    fit, n_terms = _Fit(basis, response), len(basis)
    least = _LEAST * information

    def by_term(ridges: np.ndarray) -> np.ndarray:
        ridges = np.where(groups.free, 0, ridges).clip(least, 1e8 * information)
        return np.append(ridges[groups.members], 0)

    penalties = by_term(np.full(len(groups.kinds), information * min(1, n_terms / size) / 3))
    for iteration in range(_ITERATIONS):
        freedoms = fit.step(penalties, refresh=iteration % 2 == 1)
        dispersion = _dispersion(response, size - freedoms.sum()) if has_dispersion else 1.0
        variances = _updated(groups, np.square(fit.solution[:-1]), freedoms[:-1])
        penalties = by_term(dispersion / np.maximum(variances, 1e-200))
    if folds:
        penalties[:-1] *= np.where(
            groups.free[groups.members], 1, _best_multiplier(basis, response, penalties, folds)
        )
    for _ in range(1 if response.family == GAUSSIAN else 20):
        before = fit.solution.copy()
        fit.step(penalties, refresh=True)
        if np.abs(fit.solution - before).max() < 1e-2:
            break
    return fit.solution
