"""The lasso, ridge and elastic net, tuned by their own cross-validation."""

from typing import Any, Self

import numpy as np

from ensemblage.core.checks import check_choice, check_number
from ensemblage.core.data import Data
from ensemblage.core.estimator import Classifier, parameters
from ensemblage.core.folds import self_tuning_folds
from ensemblage.kernels.families import GAUSSIAN
from ensemblage.learners.linear import Linear, Standardised
from ensemblage.learners.newton import weighted_gram
from ensemblage.learners.paths import (
    NO_ROWS,
    GramPath,
    NewtonPath,
    Path,
    WideRidgePath,
    dense_terms,
    padded_response,
)
from ensemblage.learners.response import FamilyRegressor, null_scores, target_means
from ensemblage.learners.tuning import Curve

_MAX_GRAM_TERMS = 500
_STEPS_AT_ONCE = 10
_LEAST_L1_RATIO = 1e-3
_FAINT, _CLEAR = 0.05, 16  # a component's variance; its squared t statistic
_PATH_TOLERANCE, _FINAL_TOLERANCE = 1e-7, 1e-17


class _Problems:
    """The penalised problem on any subset of a training set's rows, standardised on that subset."""

    def __init__(
        self, data: Data, design: Standardised, l1_ratio: float, penalised: np.ndarray
    ) -> None:
        self._data, self._matrix = data, design.matrix
        self._mix = np.outer([l1_ratio, 1 - l1_ratio], penalised)
        self._is_wide_ridge = l1_ratio == 0 and penalised.sum() > len(data)
        is_small = len(penalised) <= _MAX_GRAM_TERMS and not self._is_wide_ridge
        self._by_moments = data.outcome.family == GAUSSIAN and is_small
        if self._by_moments:
            self._centre = float(np.average(data.y, weights=data.weights))
            self._joint = np.vstack([design.matrix, data.y - self._centre, np.ones(len(data))])
            self._moments = weighted_gram(self._joint, data.weights)
        else:
            self._terms = dense_terms(design.matrix)

    def _factors(self, variances: np.ndarray, outcome_variance: float) -> np.ndarray:
        """As in R, least squares scales the ridge part by sd(y), so y's units do not matter."""
        variances = np.where(variances > 1e-10, variances, 1)
        return self._mix * [np.sqrt(variances), variances / (np.sqrt(outcome_variance) or 1)]

    def on(self, train: np.ndarray, test: np.ndarray = NO_ROWS) -> Path:
        """The path on the rows `train`, which also scores the rows `test`."""
        data, weights = self._data, np.zeros(len(self._data))
        weights[train] = data.weights[train]
        if self._by_moments:
            out = np.flatnonzero(weights == 0)
            moments = self._moments - weighted_gram(self._joint[:, out], data.weights[out])
            means = moments[-1, :-1] / moments[-1, -1]
            covariance = moments[:-1, :-1] / moments[-1, -1] - means[:, None] * means
            variances = covariance.diagonal().clip(0)
            constant = np.flatnonzero(variances[:-1] <= 1e-10)
            covariance[constant] = covariance[:, constant] = 0
            means[-1] += self._centre
            factors = self._factors(variances[:-1], variances[-1])
            return GramPath(covariance, means, factors, self._matrix[:, test])
        shares, outcome = weights / weights.sum(), data.outcome
        squares = np.einsum("ij,ij,j->i", self._matrix, self._matrix, shares)
        start = null_scores(outcome, data.y, shares)
        spread = shares @ np.square(data.y - start[0]) if outcome.family == GAUSSIAN else 1
        factors = self._factors(squares - np.square(self._matrix @ shares), spread)
        response = padded_response(
            self._terms, outcome.family, outcome.targets(data.y), shares, start
        )
        if self._is_wide_ridge:
            return WideRidgePath(self._matrix, factors[1], response, test)
        return NewtonPath(self._terms, response, factors, test)


def _has_late_signal(data: Data, matrix: np.ndarray) -> bool:
    """Whether the outcome follows a difference of nearly collinear terms, such as two dates.

    Such terms enter far down the path, after held-out loss has turned once. The test is that of
    least squares on each principal component of small variance.
    """
    shares = data.weights / data.weights.sum()
    size = 1 / (shares @ shares)
    if not 1 < len(matrix) <= min(_MAX_GRAM_TERMS, size - 2):
        return False
    variances, axes = np.linalg.eigh(weighted_gram(matrix, shares))
    axes, variances = axes[:, variances > 1e-9], variances[variances > 1e-9]
    targets = data.outcome.targets(data.y)
    targets = targets - target_means(targets, shares)
    explained = np.square((targets * shares) @ matrix.T @ axes) / variances
    noise = (np.square(targets) @ shares - explained.sum(axis=1)) / (size - len(matrix) - 1)
    return bool((explained[:, variances < _FAINT] > _CLEAR * noise[:, None]).any())


@parameters
class _GLMNet(Linear):
    alpha: float | None = None
    l1_ratio: float = 1.0
    n_alphas: int = 100
    cv: int = 10
    choose: str = "min"
    keep: Any = None
    random_state: Any = None

    _nested_parameters = frozenset({"alpha", "choose"})

    def _check_parameters(self) -> None:
        check_number("alpha", self.alpha, 0, also=[None])
        check_number("l1_ratio", self.l1_ratio, 0, 1)
        check_number("n_alphas", self.n_alphas, 2, whole=True)
        check_number("cv", self.cv, 2, whole=True)
        check_choice("choose", self.choose, ("min", "1se"))

    def _fit(self, data: Data) -> None:
        self._fit_path(data, [self])

    def _fit_many(self, data: Data, settings: list[dict[str, Any]]) -> list[Self]:
        data = self._begin(data)
        models = [self._with(**setting) for setting in settings]
        self._fit_path(data, models)
        return models

    def _fit_path(self, data: Data, models: list[Self]) -> None:
        """Walk one path, and stop at the penalty of each of `models`."""
        design, schema = self._standardised_design(data), data.table.schema
        kept = schema.kept(self.keep)
        is_penalised = np.array([name not in kept for name in schema.names], bool)
        penalised = is_penalised[self.design_.sources]
        problems = _Problems(data, design, self.l1_ratio, penalised)
        path = problems.on(np.arange(len(data)))
        grid = self._grid(data, design, penalised, path)
        is_tuned = any(model.alpha is None for model in models)
        curve = self._cross_validate(data, design, problems, grid) if is_tuned else None
        for model in models:
            model.design_, model.alpha_ = self.design_, model.alpha
            if curve is not None and model.alpha is None:
                model.alphas_, model.cv_losses_ = grid[: len(curve.losses)], curve.losses
                model.alpha_ = float(grid[curve.choose(model.choose == "1se")])
        self._solve(models, path, grid, design)

    def _grid(
        self, data: Data, design: Standardised, penalised: np.ndarray, path: Path
    ) -> np.ndarray:
        """The penalties to try, falling from the least that leaves the model empty."""
        if self.l1_ratio < _LEAST_L1_RATIO:  # no penalty empties a ridge, so start as R does
            path = _Problems(data, design, _LEAST_L1_RATIO, penalised).on(np.arange(len(data)))
        depth = 1e-4 if len(data) > len(penalised) else 1e-2
        return path.largest_penalty() * (1 + 1e-9) * depth ** np.linspace(0, 1, self.n_alphas)

    def _solve(
        self, models: list[Self], path: Path, grid: np.ndarray, design: Standardised
    ) -> None:
        """Go roughly down the grid, and solve exactly at each model's `alpha_`."""
        penalties = np.unique([*grid[::3], *(model.alpha_ for model in models)])[::-1].copy()
        reached = 0
        for model in sorted(models, key=lambda model: -model.alpha_):
            step = int((penalties > model.alpha_).sum())
            path.follow(penalties, min(reached, step), step, _PATH_TOLERANCE)
            solutions, _ = path.follow(penalties, step, step + 1, _FINAL_TOLERANCE)
            model._set_solution(solutions[0], design)
            reached = step + 1

    def _cross_validate(
        self, data: Data, design: Standardised, problems: _Problems, grid: np.ndarray
    ) -> Curve:
        folds = self_tuning_folds(data, self.cv)
        paths = [problems.on(train, test) for train, test in folds]
        curve = Curve(data, np.concatenate([test for _, test in folds]), data.outcome.loss())
        at_once = _STEPS_AT_ONCE * (2 if isinstance(paths[0], GramPath) else 1)
        may_stop = not _has_late_signal(data, design.matrix)
        for first in range(0, len(grid), at_once):
            stop = min(first + at_once, len(grid))
            scores = [path.follow(grid, first, stop, _PATH_TOLERANCE)[1] for path in paths]
            curve.extend(np.concatenate(scores, axis=2))
            tenth = max(2, len(grid) // 10)
            if may_stop and (curve.has_turned(tenth, 0.01) or curve.has_levelled(tenth, 2e-4)):
                break
        return curve


@parameters
class GLMNetRegressor(FamilyRegressor, _GLMNet):
    """The lasso, ridge or elastic net on standardised columns, as in R's glmnet.

    Parameters
    ----------
    alpha : float, optional
        The penalty, R's `lambda`. By default it is chosen by cross-validation.
    l1_ratio : float, default 1.0
        R's `alpha`: 1 is the lasso, and 0 is ridge.
    n_alphas : int, default 100
        The number of penalties tried. The search ends once held-out loss has turned or levelled,
        unless the outcome follows a difference of nearly collinear columns.
    cv : int, default 10
        The number of folds. They respect `groups` and `time_order`.
    choose : {"min", "1se"}, default "min"
        The penalty of lowest loss, or the largest within one standard error of it.
    keep : list of columns, optional
        Columns that are never penalised.
    loss : {"squared_error", "poisson", "log_loss"}, default "squared_error"
        Chooses the family, with its canonical link.
    random_state : int, optional
        The seed of the folds.

    Attributes
    ----------
    alpha_ : float
        The penalty used.
    alphas_, cv_losses_ : ndarray
        The penalties tried, and the held-out loss of each.
    term_names_, coef_, intercept_
        The fitted model, in the columns' own units.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> X, y = make_regression(200, 8, n_informative=2, noise=1, shuffle=False, random_state=0)
    >>> GLMNetRegressor(choose="1se", random_state=0).fit(X, y).coef_.nonzero()[0]
    array([0, 1])
    """


@parameters
class GLMNetClassifier(Classifier, _GLMNet):
    """Penalised logistic or multinomial regression, with the parameters of `GLMNetRegressor`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> GLMNetClassifier(random_state=0).fit(X, y).coef_.shape
    (3, 13)
    """
