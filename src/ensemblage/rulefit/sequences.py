"""Ways to select terms besides the plain penalised path. Each is followed as a path is."""

import numpy as np

from ensemblage.kernels.families import GAUSSIAN, differentiate
from ensemblage.kernels.terms import products
from ensemblage.learners.booster import max_step
from ensemblage.learners.newton import weighted_gram
from ensemblage.learners.paths import NewtonPath
from ensemblage.rulefit.bits import term_values
from ensemblage.rulefit.problem import Problem

Steps = tuple[np.ndarray, np.ndarray]  # solutions, and the test rows' scores

RELAXATION = 0.25  # the share of the penalty that the relaxed lasso keeps
_STAGEWISE_RATE, _STAGEWISE_MOVES, _SETTLING_STEPS = 0.1, 10, 2


def nearly_free(problem: Problem) -> float:
    """The share of the largest penalty that a stepwise refit keeps, against separation."""
    return 1e-5 if problem.data.outcome.family == GAUSSIAN else 1e-3


def refit(
    path: NewtonPath, problem: Problem, allowed: np.ndarray, penalty: float, tolerance: float
) -> Steps:
    """The one solution at `penalty` that uses only the `allowed` terms, and the unpenalised."""
    path.allow(problem.factors, allowed | problem.unpenalised)
    return path.follow(np.array([penalty]), 0, 1, tolerance)


class _Sequence:
    """Models that are found one after another."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._refits = problem, problem.path()
        self._largest = self._refits.largest_penalty() or 1.0

    def largest_penalty(self) -> float:
        return self._largest

    def _next(self, penalties: np.ndarray, step: int, tolerance: float) -> Steps:
        raise NotImplementedError

    def follow(self, penalties: np.ndarray, first: int, stop: int, tolerance: float) -> Steps:
        solutions, scores = zip(
            *(self._next(penalties, step, tolerance) for step in range(first, stop)), strict=True
        )
        return np.concatenate(solutions), np.concatenate(scores)


class Relaxed(_Sequence):
    """The lasso chooses the terms, and a lighter penalty their coefficients (Meinshausen, 2007)."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._lasso = problem.path()

    def _next(self, penalties: np.ndarray, step: int, tolerance: float) -> Steps:
        solutions, _ = self._lasso.follow(penalties, step, step + 1, tolerance)
        chosen = np.abs(solutions[0, :, :-1]).sum(axis=0) > 0
        return refit(self._refits, self._problem, chosen, RELAXATION * penalties[step], tolerance)


class Stepwise(_Sequence):
    """Step k refits the first k terms that enter the lasso's path."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._lasso, self._grid = problem.path(), self._largest * 0.95 ** np.arange(1, 180)
        self._reached, self._order = 0, list(np.flatnonzero(problem.unpenalised))
        self._n_free = len(self._order)

    def _extend_order(self, tolerance: float) -> bool:
        """Find further terms; False if there can be none."""
        if self._reached == len(self._grid):
            return False
        solution = self._lasso.follow(self._grid, self._reached, self._reached + 1, tolerance)[0][0]
        sizes = np.abs(solution[:, :-1]).sum(axis=0) * self._problem.factors[0]
        sizes[self._order] = 0
        self._order += list((-sizes).argsort(kind="stable")[: np.count_nonzero(sizes)])
        self._reached += 1
        return True

    def _next(self, penalties: np.ndarray, step: int, tolerance: float) -> Steps:
        while len(self._order) < self._n_free + step and self._extend_order(tolerance):
            pass
        allowed = np.isin(np.arange(len(self._problem.numbers)), self._order[: self._n_free + step])
        return refit(
            self._refits,
            self._problem,
            allowed,
            nearly_free(self._problem) * self._largest,
            tolerance,
        )


def _products(problem: Problem, vector: np.ndarray) -> np.ndarray:
    out = np.empty(len(problem.numbers))
    products(problem.terms, np.arange(len(out)), vector, out)
    return out


def _centred(problem: Problem, term: int, weights: np.ndarray) -> np.ndarray:
    values = term_values(problem.terms, np.array([term]), np.ones(1))
    return values - values @ weights


def _variances(problem: Problem, weights: np.ndarray) -> np.ndarray:
    shares = _products(problem, weights)[: len(problem.terms.bits)]
    dense = range(len(shares), len(problem.numbers))
    return np.append(
        shares * (1 - shares), [np.square(_centred(problem, j, weights)) @ weights for j in dense]
    )


class Forward(Stepwise):
    """Each step adds the term that most lowers the loss, given the terms already in."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._variances = _variances(problem, self._refits.response.weights)
        self._left = (
            self._variances.copy()
        )  # of each variance, what the chosen terms do not explain
        self._basis = np.empty((0, len(self._left)))
        for term in self._order:
            self._project_out(int(term))

    def _project_out(self, term: int) -> None:
        if self._left[term] > 1e-9 * self._variances[term]:
            weights = self._refits.response.weights
            covariances = _products(self._problem, weights * _centred(self._problem, term, weights))
            row = (covariances - self._basis[:, term] @ self._basis) / np.sqrt(self._left[term])
            self._basis, self._left = np.vstack([self._basis, row]), self._left - row**2

    def _extend_order(self, tolerance: float) -> bool:
        is_new = self._left > 1e-6 * self._variances + 1e-300
        gains = np.square(self._refits.gradients).sum(axis=0) / np.where(is_new, self._left, np.inf)
        if not gains.any():
            return False
        self._order.append(gains.argmax())
        self._project_out(int(gains.argmax()))
        return True


class Stagewise(_Sequence):
    """Small moves, each of the one coefficient whose gradient is largest for its penalty."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        nothing = np.zeros(len(problem.numbers), bool)
        self._solution = refit(self._refits, problem, nothing, self._largest, 1e-9)[0][0]
        self._response = self._refits.response
        scales = problem.factors[0] + np.sqrt(problem.factors[1])
        self._scales = np.where(scales > 0, scales, np.inf)
        self._free = np.flatnonzero(problem.unpenalised)
        columns = [term_values(problem.terms, term, np.ones(1)) for term in self._free[:, None]]
        self._free_values = np.array([*columns, np.ones(problem.terms.columns.shape[1])])

    def _settle_free_terms(self) -> None:
        """Newton steps on the intercept and unpenalised terms, which small moves would shrink."""
        response, values = self._response, self._free_values
        for k in list(range(len(response.scores))) * _SETTLING_STEPS:
            gram = weighted_gram(values, response.curvatures[k])
            units = np.sqrt(gram.diagonal()) + 1e-150
            pulls = values @ response.residuals[k] / units
            step = np.linalg.lstsq(gram / np.outer(units, units), pulls, rcond=1e-10)[0] / units
            shift = step @ values
            share = min(1.0, max_step(self._problem.data.outcome) / (np.abs(shift).max() or 1))
            self._solution[k, [*self._free, -1]] += share * step
            response.scores[k] += share * shift
            differentiate(response)

    def _move(self) -> None:
        problem, response = self._problem, self._response
        residuals, curvatures = response.residuals, response.curvatures
        offsets = residuals.sum(axis=1) / curvatures.sum(axis=1)
        pulls = np.array([_products(problem, r) for r in residuals - offsets[:, None] * curvatures])
        k, term = np.unravel_index((np.abs(pulls) / self._scales).argmax(), pulls.shape)
        values = term_values(problem.terms, np.array([term]), np.ones(1))
        mean = values @ curvatures[k] / curvatures[k].sum()
        bend = np.square(values - mean) @ curvatures[k] + 1e-12 * self._scales[term] ** 2
        amount = _STAGEWISE_RATE * pulls[k, term] / bend
        self._solution[k, [term, -1]] += amount, offsets[k] - amount * mean
        response.scores[k] += amount * (values - mean) + offsets[k]
        differentiate(response)

    def _next(self, penalties: np.ndarray, step: int, tolerance: float) -> Steps:
        for _ in range(min(step, _STAGEWISE_MOVES) if len(self._scales) else 0):
            self._move()
        if len(self._free):
            self._settle_free_terms()
        return self._solution[None].copy(), self._response.scores[None, :, self._problem.test]
