"""Drives the path solver: an object for each problem, which walks down the penalties."""

from typing import Protocol

import numpy as np

from ensemblage.kernels import path as solver
from ensemblage.kernels.descent import GUESS, LASSO, RIDGE, SLOPE, quadratic_path
from ensemblage.kernels.families import HUBER, Response
from ensemblage.kernels.gram import MAX_PLANES
from ensemblage.kernels.terms import BLOCK, Terms, products
from ensemblage.kernels.tree_layout import aligned_zeros
from ensemblage.learners.response import start_response

NO_ROWS = np.empty(0, np.int64)
_WORK_AT_ONCE = 10**9  # cells of the term matrix for each call, so that Ctrl-C is soon heard


def padded(n_rows: int) -> int:
    """The length of a term's column."""
    return -(-n_rows // 64) * 64


def n_words(n_rows: int) -> int:
    """The length of a rule's bits."""
    return -(-n_rows // 512) * 8


def dense_terms(matrix: np.ndarray) -> Terms:
    """The rows of `matrix` as terms."""
    columns = aligned_zeros(len(matrix), padded(matrix.shape[1]))
    columns[:, : matrix.shape[1]] = matrix
    bounds = np.tile([-np.inf, np.inf], (len(matrix), 1))
    return Terms(np.empty((0, 0), np.uint64), columns, np.arange(len(matrix)), bounds)


def padded_response(
    terms: Terms,
    family: int,
    targets: np.ndarray,
    weights: np.ndarray,
    start: np.ndarray,
    delta: float = np.inf,
) -> Response:
    """A response as long as the terms, with weights that sum to 1. Later rows are only scored."""
    shares = np.zeros(padded(len(weights)))
    shares[: len(weights)] = weights / weights.sum()
    return start_response(
        family, targets, shares, start, delta=delta, length=terms.columns.shape[1]
    )


class Path(Protocol):
    """A penalised problem whose solution is followed from the largest penalty down."""

    def largest_penalty(self) -> float:
        """The least penalty at which the lasso keeps no penalised term."""

    def follow(
        self, penalties: np.ndarray, first: int, stop: int, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Solutions (steps, K, terms + 1) at `penalties[first:stop]`, and the watched rows' scores.

        The intercept is last. `tolerance` is relative to the null model's loss.
        """


class NewtonPath:
    """Any family, on rules and dense terms."""

    def __init__(
        self,
        terms: Terms,
        response: Response,
        factors: np.ndarray,
        watched: np.ndarray = NO_ROWS,
        slack: float = 0.0,
    ) -> None:
        """`factors` (2, terms) multiply the penalty's lasso and ridge parts for each term."""
        self.terms, self.response, self._watched, self._slack = terms, response, watched, slack
        n_classes, n_terms, n_fitted = len(response.scores), factors.shape[1], response.n_fitted
        room = min(-(-n_terms // 8) * 8, 136)
        n_planes = MAX_PLANES if len(terms.bits) else 0
        self._state = state = solver.State(
            factors=np.array(factors, float, order="C"),
            gradients=np.empty((n_classes, n_terms)),
            order=np.arange(n_terms)[None].repeat(n_classes, axis=0),
            counters=np.zeros((n_classes, 3), np.int64),
            intercepts=response.scores[:, 0].copy(),
            tables=aligned_zeros(n_classes, solver.N_ROWS, room),
            grams=aligned_zeros(n_classes, room, room),
            metric_weights=aligned_zeros(n_classes, n_fitted),
            metric_planes=np.zeros((n_classes, n_planes, n_words(n_fitted)), np.uint64),
            metric_summaries=np.zeros((n_classes, 3)),
            shift=aligned_zeros(response.scores.shape[1]),
            urgency=np.empty(n_terms),
            kept=np.empty(n_terms, np.int64),
            masked=np.empty((MAX_PLANES, BLOCK), np.uint64),
            vector=aligned_zeros(min(64 * BLOCK, n_fitted)),
        )
        for k in range(n_classes):
            products(terms, state.order[k], response.residuals[k, :n_fitted], state.gradients[k])
        pearson = np.square(response.residuals) / np.maximum(response.curvatures, 1e-300)
        self._null_loss = max(float(pearson.sum()), 1e-300)

    def largest_penalty(self) -> float:
        lasso = self._state.factors[0]
        if not lasso.all() or self.response.family == HUBER:  # fit what is unpenalised first
            slack, self._slack = self._slack, 0.0
            self.follow(np.array([1e100]), 0, 1, 1e-12)
            self._slack = slack
        pulls = np.abs(self._state.gradients[:, lasso > 0]) / lasso[lasso > 0]
        return float(pulls.max(initial=0))

    def follow(
        self, penalties: np.ndarray, first: int, stop: int, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        n_classes, n_terms = self._state.gradients.shape
        solutions = np.zeros((stop - first, n_classes, n_terms + 1))
        scores = np.empty((stop - first, n_classes, len(self._watched)))
        step = first
        at_once = 1 + _WORK_AT_ONCE // (1 + n_classes**2 * n_terms * self.response.n_fitted)
        while step < stop:
            goal = min(stop, step + at_once)
            step = solver.follow_path(
                *(self.terms, self.response, self._state, penalties, step, goal),
                *(tolerance * self._null_loss, self._slack, self._watched),
                *(solutions[step - first :], scores[step - first :]),
            )
            if step < goal:
                self._make_room()
        return solutions, scores

    def allow(self, factors: np.ndarray, allowed: np.ndarray) -> None:
        """From now on use these factors, and hold every term at zero that is not `allowed`."""
        state = self._state
        state.factors[:] = factors
        state.factors[0, ~allowed] = np.inf
        members = state.order[:, : state.tables.shape[2]]
        for row, own in zip((LASSO, RIDGE), state.factors, strict=True):
            state.tables[:, row, : members.shape[1]] = own[members]

    @property
    def gradients(self) -> np.ndarray:
        """Minus the loss's derivative in each coefficient, (K, terms)."""
        return self._state.gradients

    def _make_room(self) -> None:
        old = self._state
        n_classes, size, _ = old.grams.shape
        # Never a power of two, at which the processor's caches alias.
        room = min(2 * size - 8, -(-old.order.shape[1] // 8) * 8)
        tables = aligned_zeros(n_classes, solver.N_ROWS, room)
        grams = aligned_zeros(n_classes, room, room)
        tables[:, :, :size], grams[:, :size, :size] = old.tables, old.grams
        self._state = old._replace(tables=tables, grams=grams)


class WideRidgePath:
    """A ridge on more terms than rows, solved on their principal components, which are fewer."""

    def __init__(
        self, matrix: np.ndarray, ridges: np.ndarray, response: Response, watched: np.ndarray
    ) -> None:
        """`matrix` is (terms, n), and `ridges` has each term's factor: 0 leaves a term as it is."""
        self._free, self._penalised = np.flatnonzero(ridges == 0), np.flatnonzero(ridges)
        shares, roots = response.weights[: matrix.shape[1]], np.sqrt(ridges[self._penalised, None])
        scaled = matrix[self._penalised] / roots
        centred = (scaled - (scaled @ shares)[:, None]) * np.sqrt(shares)
        self._loadings = np.linalg.svd(centred[:, shares > 0], full_matrices=False)[0] / roots
        terms = np.vstack([matrix[self._free], self._loadings.T @ matrix[self._penalised]])
        factors = np.outer([0, 1], np.arange(len(terms)) >= len(self._free))
        self._path = NewtonPath(dense_terms(terms), response, factors, watched)

    def largest_penalty(self) -> float:
        return np.inf

    def follow(
        self, penalties: np.ndarray, first: int, stop: int, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        rotated, scores = self._path.follow(penalties, first, stop, tolerance)
        n_free = len(self._free)
        solutions = np.empty((*rotated.shape[:2], n_free + len(self._penalised) + 1))
        solutions[..., [*self._free, -1]] = rotated[..., [*range(n_free), -1]]
        solutions[..., self._penalised] = rotated[..., n_free:-1] @ self._loadings.T
        return solutions, scores


class GramPath:
    """Least squares on a few hundred dense terms, which needs their moments and no rows."""

    def __init__(
        self, covariance: np.ndarray, means: np.ndarray, factors: np.ndarray, watched: np.ndarray
    ) -> None:
        """The moments are those of the terms and then the outcome. `watched` is (terms, rows)."""
        self._gram, self._means, self._watched = covariance[:-1, :-1].copy(), means, watched
        self._null_loss = max(float(covariance[-1, -1]), 1e-300)
        self._table = np.zeros((GUESS + 1, len(self._gram)))
        self._table[SLOPE], self._table[LASSO : RIDGE + 1] = covariance[-1, :-1], factors
        self._path = np.empty((0, len(self._gram)))

    def largest_penalty(self) -> float:
        lasso = self._table[LASSO]
        if not lasso.all():
            self.follow(np.array([1e100]), 0, 1, 1e-14)
        return float((np.abs(self._table[SLOPE, lasso > 0]) / lasso[lasso > 0]).max(initial=0))

    def follow(
        self, penalties: np.ndarray, first: int, stop: int, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        if len(self._path) != len(penalties):
            self._path = np.zeros((len(penalties), len(self._gram)))
        tolerance *= self._null_loss
        quadratic_path(self._gram, self._table, penalties, first, stop, tolerance, self._path)
        slopes = self._path[first:stop]
        intercepts = (self._means[-1] - slopes @ self._means[:-1])[:, None]
        solutions = np.concatenate([slopes, intercepts], axis=1)
        return solutions[:, None], (slopes @ self._watched + intercepts)[:, None]
