"""The generalised additive model: a line and a penalised spline for each numeric column."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ensemblage.core.checks import check_number
from ensemblage.core.data import Data
from ensemblage.core.design import designed
from ensemblage.core.estimator import Classifier, Estimator, parameters
from ensemblage.core.folds import self_tuning_folds
from ensemblage.core.outcomes import Classes, Fraction
from ensemblage.core.table import Table
from ensemblage.learners.linear import standardise
from ensemblage.learners.response import FamilyRegressor, start_response, target_means
from ensemblage.learners.smoothing import Groups, fit_smoothly

_MAX_SPLINE_TERMS = 600
_LINE, _DUMMY, _SPLINE = range(3)


@cache
def _smooth_shapes(n_coefficients: int) -> np.ndarray:
    """Patterns of B-spline coefficients on which a plain ridge penalises their differences.

    Second differences are penalised most and first ones a little, so that a curve shrinks to flat.
    """
    first, second = (np.diff(np.eye(n_coefficients), order, axis=0) for order in (1, 2))
    roughness, shapes = np.linalg.eigh(second.T @ second + 0.2 * first.T @ first)
    return shapes[:, 1:] / np.sqrt(roughness[1:] / roughness[1] * np.square(shapes[:, 1]).mean())


@dataclass(frozen=True, eq=False)
class Spline:
    """Quadratic B-splines of one term of the design, with knots at its quantiles."""

    term: int
    knots: np.ndarray
    coefficients: np.ndarray  # (B-splines, curves)

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        """Each curve at each row, (curves, n)."""
        from scipy.interpolate import BSpline

        knots = np.concatenate([self.knots[[0, 0]], self.knots, self.knots[[-1, -1]]])
        return BSpline(knots, self.coefficients, 2)(matrix[self.term]).T


@parameters
class _GAM(Estimator):
    n_knots: int = 8
    keep: Any = None
    random_state: Any = None

    def _check_parameters(self) -> None:
        check_number("n_knots", self.n_knots, 3, 100, whole=True)

    def _splines(self, matrix: np.ndarray, relevance: np.ndarray) -> list[Spline]:
        """A spline for each number of three values or more; if many, for the most relevant."""
        splines = []
        for term in (-relevance[: len(self.design_.fills)]).argsort(kind="stable").tolist():
            ordered = np.sort(matrix[term])
            places = np.linspace(0, 1, self.n_knots)
            knots = np.unique(ordered[np.rint(places * (len(ordered) - 1)).astype(np.intp)])
            if 2 * len(knots) <= self.n_knots:  # ties took the quantiles: use the distinct values'
                distinct = np.unique(ordered)
                positions = np.rint(places[::2] / places[::2][-1] * (len(distinct) - 1))
                knots = np.unique(distinct[positions.astype(np.intp)])
            if len(knots) > 2:
                splines.append(Spline(term, knots, _smooth_shapes(len(knots) + 1)))
            if (len(splines) + 1) * self.n_knots > _MAX_SPLINE_TERMS:
                break
        return splines

    def _groups(self, data: Data, splines: list[Spline]) -> Groups:
        schema, sources = data.table.schema, self.design_.sources
        kept = schema.kept(self.keep)
        is_dummy = np.arange(len(sources)) >= len(self.design_.fills)
        keys, members = np.unique(2 * sources + is_dummy, return_inverse=True)
        curves = np.repeat(np.arange(len(splines)), [len(spline.knots) for spline in splines])
        return Groups(
            np.append(members, len(keys) + curves),
            np.append(np.where(keys % 2, _DUMMY, _LINE), np.full(len(splines), _SPLINE)),
            np.array(
                [schema.columns[key // 2].name in kept for key in keys] + [False] * len(splines),
                bool,
            ),
        )

    def _fit(self, data: Data) -> None:
        self.design_, matrix = designed(data.table)
        self.bounds_ = np.array([matrix.min(axis=1), matrix.max(axis=1)])[:, :, None]
        weights = data.weights * data.weights.sum() / (data.weights @ data.weights)
        lines, targets = standardise(matrix, weights), data.outcome.targets(data.y)
        lines.scales[len(self.design_.fills) :] = 0.5  # rare levels shrink more
        n_lines = len(matrix)
        splines = self._splines(matrix, np.square(lines.matrix @ (targets * weights).T).sum(axis=1))
        scaled = (matrix - lines.centres[:, None]) / lines.scales[:, None]
        basis = np.vstack([scaled, *(spline(matrix) for spline in splines), np.ones(len(data))])

        # Three classes or more are fitted as each against the rest.
        outcome = Fraction() if isinstance(data.outcome, Classes) else data.outcome
        is_structured = data.scheme.groups is not None or data.scheme.times is not None
        folds = self_tuning_folds(data, 5) if is_structured else []
        groups, solutions = self._groups(data, splines), []
        for target in targets[:, None]:
            response = start_response(
                outcome.family, target, weights, outcome.link(target_means(target, weights))
            )
            solutions.append(fit_smoothly(basis, response, groups, outcome is data.outcome, folds))
        solution = np.array(solutions)

        self.slopes_ = solution[:, :n_lines] / lines.scales
        self.constants_ = solution[:, -1] - self.slopes_ @ lines.centres
        starts = np.cumsum([n_lines, *(len(spline.knots) for spline in splines)])
        self.splines_ = [
            Spline(
                spline.term,
                spline.knots,
                spline.coefficients @ solution[:, start : start + len(spline.knots)].T,
            )
            for spline, start in zip(splines, starts, strict=False)
        ]

    def _predict(self, table: Table) -> np.ndarray:
        matrix = self.design_.matrix(table).clip(*self.bounds_)
        scores = self.slopes_ @ matrix + self.constants_[:, None]
        for spline in self.splines_:
            scores += spline(matrix)
        if self.outcome_.shape:
            scores = -np.logaddexp(0, -scores)  # log odds against the rest, to log probabilities
        return self.outcome_.from_scores(scores)


@parameters
class GAMRegressor(FamilyRegressor, _GAM):
    """An additive model whose every column has its own tuned smoothness.

    Each line, spline and set of dummies has a penalty, chosen by the marginal likelihood. With
    `groups` or `time_order`, folds that respect them then decide how much further to smooth.
    Beyond the training range a column's effect stays flat.

    Parameters
    ----------
    n_knots : int, default 8
        The knots of each spline, at the column's quantiles.
    keep : list of columns, optional
        Columns whose line or dummies are never penalised.
    loss : {"squared_error", "poisson", "log_loss"}, default "squared_error"
        Chooses the family, with its canonical link.
    random_state : int, optional
        The seed of those folds.

    Examples
    --------
    >>> x = np.linspace(0, 6, 200)[:, None]
    >>> GAMRegressor().fit(x, np.sin(x[:, 0])).predict([[1.57], [4.71]]).round(1)
    array([ 1., -1.])
    """


@parameters
class GAMClassifier(Classifier, _GAM):
    """An additive logistic model, with the parameters of `GAMRegressor` but `loss`.

    Three classes or more are fitted as each against the rest.

    Examples
    --------
    >>> x = np.linspace(-3, 3, 200)[:, None]
    >>> GAMClassifier().fit(x, np.abs(x[:, 0]) < 1).predict([[-2], [0], [2]])
    array([False,  True, False])
    """
