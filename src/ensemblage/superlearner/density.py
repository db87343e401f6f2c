"""The Super Learner for the whole distribution of a numeric outcome."""

from typing import Any

import numpy as np
from sklearn.base import DensityMixin

from ensemblage.core.checks import check_number
from ensemblage.core.data import Data
from ensemblage.core.densities import Density
from ensemblage.core.distributions import Mixture
from ensemblage.core.inputs import Vector, numbers, read_numbers, vector
from ensemblage.core.losses import Loss
from ensemblage.core.outcomes import Outcome
from ensemblage.core.plan import Trainer
from ensemblage.core.table import Table
from ensemblage.superlearner.curves import mean_curves
from ensemblage.superlearner.density_learners import DensityLearner, density_trainers
from ensemblage.superlearner.learner import Learner
from ensemblage.superlearner.library import named_learners, unused_name
from ensemblage.superlearner.stack import SuperLearner, blamed_on


def _default_library() -> list[DensityLearner]:
    forest = Learner("forest", params={"n_estimators": 100, "max_features": 0.5})
    boosting = Learner("boosting", params={"learning_rate": 0.15, "cv": 2})
    return [
        DensityLearner("glm", residuals="normal"),
        DensityLearner("glm", scale="glm"),
        DensityLearner("gam"),
        *(DensityLearner(mean, scale="gam", skew="gam") for mean in ("gam", forest, boosting)),
    ]


def _values(argument: str, given: Any) -> np.ndarray:
    """One number or a list of them, as a vector."""
    values = numbers(argument, np.atleast_1d(given))
    if values.ndim != 1:
        raise ValueError(f"{argument} must be a list of numbers, but has shape {values.shape}.")
    return values


class SuperLearnerDensity(DensityMixin, SuperLearner):
    """Cross-validated stacking of conditional densities, for quantiles and prediction intervals.

    The ensemble is the mixture of its entries that has the lowest held-out negative log density.

    Parameters
    ----------
    base_learners : list, dict or "broad", optional
        `DensityLearner` objects. A plain regressor, name or `Learner` gets a kernel estimate of its
        residuals. By default six entries around `glm`, `gam`, `forest` and `boosting`, most with
        a modelled scale and skew.
    meta_learner : "convex"
        Nothing else gives a density. `discrete=True` takes the single best entry.
    loss : "log_loss" or function, optional
        A function gets `y`, and each row's density there.
    cv, discrete, expand_search_spaces, formula, keep, n_jobs, random_state, verbose
        As for `SuperLearnerRegressor`. `formula` and `keep` reach every inner learner.

    Attributes
    ----------
    cv_predictions_ : ndarray
        Each row's held-out density at its own `y`, rows by entries.
    learners_ : dict
        Each entry's fitted learner of the mean.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> X = random.uniform(1, 5, (500, 1))
    >>> y = X[:, 0] * random.normal(10, 1, 500)
    >>> stack = SuperLearnerDensity([DensityLearner("glm", scale="glm")], random_state=0).fit(X, y)
    >>> stack.predict_interval([[2], [4]], coverage=0.9).round()
    array([[17., 23.],
           [34., 46.]])
    """

    def _library(self, data: Data | None = None) -> dict[str, Any]:
        given = _default_library() if self.base_learners is None else self.base_learners
        given = [given] if isinstance(given, DensityLearner) else given
        if not isinstance(given, list | tuple):
            return named_learners(given, data)
        items, names = [], set[str]()
        for item in given:
            if isinstance(item, DensityLearner):
                item = unused_name(item.name, names), item
                names.add(item[0])
            items.append(item)
        return named_learners(items)

    def _read_outcome(
        self, y: Any, vector: Vector, weighted: np.ndarray
    ) -> tuple[Outcome, np.ndarray]:
        return Density(), read_numbers(Density(), vector("y", y), type(self).__name__)

    def _make_trainers(self, data: Data, loss: Loss) -> list[Trainer]:
        options = {"formula": self.formula, "keep": self.keep, "expand": self.expand_search_spaces}
        return [*density_trainers(self._library(data), data, **options)]

    def _check_meta_learner(self, meta_learner: Any, outcome: Outcome) -> None:
        if meta_learner != "convex":
            raise ValueError(
                f'meta_learner={meta_learner!r} does not give a density. Use "convex", '
                "or discrete=True."
            )

    def _distribution(self, table: Table) -> Mixture:
        used, parts = self.combination_.used, []
        for j in used:
            with blamed_on(name := self.learner_names_[j]):
                parts.append(self.members_[name]._distribution(table))
        return Mixture.of(parts, self.weights_[used])

    def _at(self, method: str, X: Any, y: Any, grid: Any) -> np.ndarray:
        if (y is None) == (grid is None):
            raise ValueError("Give either y, one value for each row, or grid, values for all rows.")
        table = self._table(X)
        function = getattr(self._distribution(table), method)
        if grid is not None:
            return function(_values("grid", grid))
        own = vector(table.source, "y", y) if np.ndim(y) else np.full(len(table), y)
        return function(numbers("y", own)[:, None])[:, 0]

    def predict_density(self, X: Any, y: Any = None, *, grid: Any = None) -> np.ndarray:
        """Each row's density at its own `y`, (rows,); or at all of `grid`, (rows, values)."""
        return self._at("density", X, y, grid)

    def predict_cdf(self, X: Any, y: Any = None, *, grid: Any = None) -> np.ndarray:
        """The chance of an outcome at or below `y` or `grid`, shaped as by `predict_density`."""
        return self._at("cdf", X, y, grid)

    def predict_quantiles(self, X: Any, quantiles: Any = (0.05, 0.5, 0.95)) -> np.ndarray:
        """Each row's quantiles, (rows, quantiles); for a single number, (rows,)."""
        shares = _values("quantiles", quantiles)
        if not ((shares > 0) & (shares < 1)).all():
            raise ValueError(f"quantiles must lie between 0 and 1, such as 0.9, not {quantiles!r}.")
        values = self._distribution(self._table(X)).quantiles(shares)
        return values if np.ndim(quantiles) else values[:, 0]

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """The bounds, (rows, 2), that hold a new outcome with this chance, and equal tails."""
        check_number("coverage", coverage, 0, 0.999999, above=True)
        return self.predict_quantiles(X, [(1 - coverage) / 2, (1 + coverage) / 2])

    def predict(self, X: Any) -> np.ndarray:
        """The mean of each row's distribution."""
        return self._predict(self._table(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The mean log density of `y`. Higher is better."""
        return -self._risk_on(X, y, sample_weight, "log_loss")

    def plot_density(self, X: Any, labels: Any = None, ax: Any = None) -> Any:
        """Each row's density. Returns the Axes.

        `labels` name the rows; by default a frame's index does. Rows of one label are averaged, so
        `labels=X["sex"]` gives one curve a sex.
        """
        from ensemblage.plots.curves import plot_densities

        table = self._table(X)
        distribution = self._distribution(table)
        ends = distribution.quantiles(np.array([0.005, 0.995]))
        low, high = np.quantile(ends[:, 0], 0.05), np.quantile(ends[:, 1], 0.95)
        grid = np.linspace(low - (high - low) / 10, high + (high - low) / 10, 300)
        return plot_densities(
            mean_curves(table.source, distribution.density(grid), grid, labels), ax
        )
