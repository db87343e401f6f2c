"""A density from regressions: the mean, then the scale, skew and shape of held-out residuals."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from ensemblage.core.data import Data
from ensemblage.core.distributions import Kernel, Mixture, Normal, spread, weighted_quantiles
from ensemblage.core.folds import self_tuning_folds
from ensemblage.core.outcomes import Count, Outcome
from ensemblage.core.plan import checked
from ensemblage.core.table import Table
from ensemblage.core.uncertainty import weighted_mean
from ensemblage.superlearner.entries import SharedFit, TunedFit
from ensemblage.superlearner.members import Member

SHAPES: dict[str, type[Kernel | Normal]] = {"kernel": Kernel, "normal": Normal}
_FOLDS = 5
_FEWEST_RESIDUALS = 20  # from which a scale or a skew is learned
_LEAST_SCALE = 0.05  # as a share of the median absolute residual
_ROWS_A_SHAPE, _MOST_SHAPES = 400, 5


@dataclass(frozen=True, eq=False)
class Scale:
    """A fitted learner of absolute residuals, held within the range that it showed in training."""

    member: Member
    low: float
    high: float

    def of(self, table: Table) -> np.ndarray:
        return checked(self.member._predict(table), (len(table),)).clip(self.low, self.high)


@dataclass(frozen=True, eq=False)
class Skew:
    """A fitted learner of the residuals' lean. Each of its `anchors` has a shape of its own."""

    member: Member
    anchors: np.ndarray

    def nearness(self, lean: np.ndarray) -> np.ndarray:
        """Each row's weight, (anchors, rows), shared between the anchors on its two sides."""
        return np.array([np.interp(lean, self.anchors, own) for own in np.eye(len(self.anchors))])

    def of(self, table: Table) -> np.ndarray:
        return self.nearness(checked(self.member._predict(table), (len(table),)))


@dataclass(frozen=True, eq=False)
class DensityMember:
    """A fitted entry, which gives each row's distribution."""

    mean: Member
    scale: Scale | None
    skew: Skew | None
    shapes: list[Normal | Kernel]
    outcome: Outcome

    @property
    def estimator(self) -> Any:
        """The fitted learner of the mean."""
        return self.mean.estimator

    def _distribution(self, table: Table) -> Mixture:
        locations = checked(self.mean._predict(table), (len(table),))
        scales = np.ones(1) if self.scale is None else self.scale.of(table)
        weights = np.ones((1, 1)) if self.skew is None else self.skew.of(table)
        return Mixture.around(locations, scales, self.shapes, weights)

    def _predict(self, table: Table) -> np.ndarray:
        return self._distribution(table).mean()


class _CrossFit(NamedTuple):
    """A trainer's members on all rows, and their held-out predictions (members, rows) of `rows`."""

    members: list[Member]
    rows: np.ndarray
    predictions: np.ndarray


def _cross_fit(trainer: SharedFit | TunedFit, data: Data) -> _CrossFit:
    folds, parts = self_tuning_folds(data, _FOLDS), []
    # In time order the first window is so short that its errors say little about the final fit.
    most = max(len(train) for train, _ in folds)
    folds = [(train, test) for train, test in folds if len(train) >= min(most, max(2, most / 3))]
    for train, test in folds:
        members, table = trainer.train(data.restrict(train)), data.table.take(test)
        parts.append([checked(member._predict(table), test.shape) for member in members])
    rows = np.concatenate([test for _, test in folds])
    order = rows.argsort()
    return _CrossFit(trainer.train(data), rows[order], np.hstack(parts)[:, order])


def _fit_scale(trainer: SharedFit | TunedFit, residuals: Data) -> tuple[Scale, Data]:
    """The scale of the residuals, and those that it held out, divided by it."""
    sizes, weights = np.abs(residuals.y), residuals.weights
    median, most = weighted_quantiles(sizes, [0.5, 0.99], weights)
    unit = median or sizes.max()  # so that no learner's settings depend on the units of y
    sizes = sizes.clip(max=max(most, unit)) / unit  # one outlier must not make the scale
    sized = replace(residuals, y=sizes, outcome=Count().on_rows(sizes, weights))
    (member,), rows, (scales,) = _cross_fit(trainer, sized)
    low, high = weighted_quantiles(scales, [0.005, 0.995], weights[rows]).clip(_LEAST_SCALE)
    held_out = residuals.restrict(rows)
    scaled = replace(held_out, y=held_out.y / scales.clip(low, high))
    return Scale(member, float(low), float(high)), scaled


def _lean(z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's evidence of skew: the third Hermite polynomial of its normal score."""
    position = np.unique(z, return_inverse=True)[1]
    masses = np.bincount(position, weights) / weights.sum()
    scores = ndtri((masses.cumsum() - masses / 2).clip(0.02, 0.98))[position]
    return scores**3 - 3 * scores


def _fit_skew(trainer: SharedFit | TunedFit, residuals: Data) -> tuple[Skew, np.ndarray] | None:
    """The skew, if it predicts held-out rows, and each row's weight in each of its shapes."""
    lean = _lean(residuals.y, residuals.weights)
    (member,), rows, (predicted,) = _cross_fit(trainer, replace(residuals, y=lean))
    weights = residuals.weights[rows]
    products = lean[rows] * (predicted - np.average(predicted, weights=weights))
    if not weighted_mean(products, rows, residuals.scheme).low > 0:
        return None
    n_shapes = np.clip(len(rows) // _ROWS_A_SHAPE, 2, _MOST_SHAPES)
    shares = (np.arange(n_shapes) + 0.5) / n_shapes
    skew = Skew(member, np.unique(weighted_quantiles(predicted, shares, weights)))
    by_shape = np.zeros((len(skew.anchors), len(residuals)))
    by_shape[:, rows] = weights * skew.nearness(predicted)
    return skew, by_shape


@dataclass(frozen=True, eq=False)
class DensityFit:
    """The entries that one fit of a mean yields, each with its own scale, skew and shapes."""

    names: list[str]
    siblings: list[str]  # all of the learner's entries, in the order of its grid
    mean: SharedFit | TunedFit
    mean_key: Any  # equal for trainers that fit the same mean
    scale: SharedFit | TunedFit | None
    skew: SharedFit | TunedFit | None
    residuals: str

    def train(self, data: Data) -> list[DensityMember]:
        numbers = replace(data, outcome=Outcome())
        key = ("mean", data.seed, self.mean_key)
        means = data.table.shared.get(key, lambda: _cross_fit(self.mean, numbers))
        held_out = numbers.restrict(means.rows)
        # Residuals this small are rounding, as of a constant outcome or an exact fit.
        least = max(1e-9 * spread(data.y, data.weights), 1e-12 * np.median(np.abs(data.y))) or 1e-12
        return [
            DensityMember(
                member, *self._describe(replace(held_out, y=held_out.y - own), least), data.outcome
            )
            for member, own in zip(means.members, means.predictions, strict=True)
        ]

    def _describe(self, residuals: Data, least: Any) -> tuple[Scale | None, Skew | None, list[Any]]:
        scale, found = None, None
        is_learnable = len(residuals) >= _FEWEST_RESIDUALS and np.abs(residuals.y).max() > least
        if self.scale is not None and is_learnable:
            scale, residuals = _fit_scale(self.scale, residuals)
        if self.skew is not None and is_learnable:
            found = _fit_skew(self.skew, residuals)
        skew, by_shape = found or (None, residuals.weights[None])
        shape = SHAPES[self.residuals]
        return (
            scale,
            skew,
            [shape.fit(residuals.y[w > 0], w[w > 0], float(least)) for w in by_shape],
        )
