"""Ordinary regressors as learners of densities: a mean, a scale, and the shape of the residuals."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from ensemblage.core.checks import check_choice
from ensemblage.core.data import Data
from ensemblage.core.distributions import Kernel, Mixture, Normal, spread, weighted_quantiles
from ensemblage.core.folds import own_folds
from ensemblage.core.outcomes import Count, Outcome
from ensemblage.core.plan import checked
from ensemblage.core.table import Table
from ensemblage.superlearner.entries import SharedFit, TunedFit, make_trainers
from ensemblage.superlearner.learner import as_learner, identity
from ensemblage.superlearner.library import RESERVED, algorithm_name, unused_name, with_defaults
from ensemblage.superlearner.members import Member

_FOLDS = 5
_SHAPES: dict[str, type[Kernel | Normal]] = {"kernel": Kernel, "normal": Normal}
_LEAST_SCALE = 0.05  # as a share of the median absolute residual


class DensityLearner(BaseEstimator):
    """A conditional density around any regressor, for the library of `SuperLearnerDensity`.

    It models `y = mean(x) + scale(x) * z`. The scale and the distribution of z are learned from
    held-out residuals, on folds of each training set that respect its groups and time order.

    Parameters
    ----------
    mean : str, regressor or Learner, default "glm"
        The learner of the mean. Each combination of a `Learner`'s grid becomes an entry.
        Entries with the same learner share its fits.
    residuals : {"kernel", "normal"}, default "kernel"
        The distribution of z: a kernel estimate, which may have any shape, or a normal.
    scale : str, regressor or Learner, optional
        The learner of the absolute residuals; a built-in one has a log link. By default the scale
        is constant.

    Examples
    --------
    >>> DensityLearner("glm", residuals="normal").name, DensityLearner("forest", scale="gam").name
    ('glm_normal', 'forest_kernel_scaled')
    """

    def __init__(self, mean: Any = "glm", *, residuals: str = "kernel", scale: Any = None) -> None:
        self.mean = mean
        self.residuals = residuals
        self.scale = scale

    @property
    def name(self) -> str:
        """What it is called in a library that gives it no name."""
        return f"{algorithm_name(self.mean)}_{self.residuals}{'_scaled' * (self.scale is not None)}"


@dataclass(frozen=True, eq=False)
class Scale:
    """A fitted learner of absolute residuals, held within the range that it showed in training."""

    member: Member
    low: float
    high: float

    def of(self, table: Table) -> np.ndarray:
        return self.member._predict(table).clip(self.low, self.high)


@dataclass(frozen=True, eq=False)
class DensityMember:
    """A fitted entry, which gives each row's distribution."""

    mean: Member
    scale: Scale | None
    shape: Normal | Kernel
    outcome: Outcome

    @property
    def estimator(self) -> Any:
        """The fitted learner of the mean."""
        return self.mean.estimator

    def _distribution(self, table: Table) -> Mixture:
        scales = np.ones(len(table)) if self.scale is None else self.scale.of(table)
        parts = (checked(part, (len(table),)) for part in (self.mean._predict(table), scales))
        return Mixture.single(self.shape, *parts)

    def _predict(self, table: Table) -> np.ndarray:
        return self._distribution(table).mean()


class _CrossFit(NamedTuple):
    """A trainer's members on all rows, and their held-out predictions (members, rows) of `rows`."""

    members: list[Member]
    rows: np.ndarray
    predictions: np.ndarray


def _cross_fit(trainer: SharedFit | TunedFit, data: Data) -> _CrossFit:
    folds, parts = own_folds(data, _FOLDS), []
    for train, test in folds:
        members, table = trainer.train(data.restrict(train)), data.table.take(test)
        parts.append([checked(member._predict(table), test.shape) for member in members])
    rows = np.concatenate([test for _, test in folds])
    order = rows.argsort()
    return _CrossFit(trainer.train(data), rows[order], np.hstack(parts)[:, order])


def _fit_scale(
    trainer: SharedFit | TunedFit, data: Data, residuals: np.ndarray
) -> tuple[Scale, np.ndarray, np.ndarray]:
    """The scale of the rows' residuals; the rows that it held out, and its value for those."""
    sizes, weights = np.abs(residuals), data.weights
    median, most = weighted_quantiles(sizes, [0.5, 0.99], weights)
    unit = median or sizes.max()  # so that no learner's settings depend on the units of y
    sizes = sizes.clip(max=max(most, unit)) / unit  # one outlier must not make the scale
    sized = replace(data, y=sizes, outcome=Count().on_rows(sizes, weights))
    (member,), rows, (scales,) = _cross_fit(trainer, sized)
    low, high = weighted_quantiles(scales, [0.005, 0.995], weights[rows]).clip(_LEAST_SCALE)
    return Scale(member, float(low), float(high)), rows, scales.clip(low, high)


@dataclass(frozen=True, eq=False)
class DensityFit:
    """The entries that one fit of a mean yields, each with its own scale and shape."""

    names: list[str]
    mean: SharedFit | TunedFit
    mean_key: Any  # equal for trainers that fit the same mean
    scale: SharedFit | TunedFit | None
    residuals: str

    def train(self, data: Data) -> list[DensityMember]:
        numbers = replace(data, outcome=Outcome())
        key = ("mean", data.seed, self.mean_key)
        means = data.table.shared.get(key, lambda: _cross_fit(self.mean, numbers))
        held_out = data.restrict(means.rows)
        # Residuals this small are rounding, as of a constant outcome or an exact fit.
        least = max(1e-9 * spread(data.y, data.weights), 1e-12 * np.median(np.abs(data.y))) or 1e-12
        return [
            self._member(member, held_out, held_out.y - prediction, least)
            for member, prediction in zip(means.members, means.predictions, strict=True)
        ]

    def _member(self, mean: Member, data: Data, z: np.ndarray, least: float) -> DensityMember:
        scale, weights = None, data.weights
        if self.scale is not None and np.abs(z).max() > least:
            scale, rows, scales = _fit_scale(self.scale, data, z)
            z, weights = z[rows] / scales, weights[rows]
        shape = _SHAPES[self.residuals].fit(z, weights, float(least))
        return DensityMember(mean, scale, shape, data.outcome)


def as_density_learner(name: str, specification: Any) -> DensityLearner:
    """A library's member as a DensityLearner: a plain regressor gets a kernel estimate."""
    if isinstance(specification, DensityLearner):
        check_choice(f"Learner {name!r}: residuals", specification.residuals, _SHAPES)
        return specification
    if isinstance(as_learner(specification).learner, DensityLearner):
        raise ValueError(
            f"Learner {name!r} wraps a DensityLearner. Put it inside: DensityLearner(Learner(...))."
        )
    return DensityLearner(specification)


def density_trainers(
    members: dict[str, Any], data: Data, *, formula: str | None, keep: Any, expand: bool
) -> list[DensityFit]:
    """The trainers of a library, in its order."""

    def ordinary(specification: Any, outcome: Outcome, expand: bool) -> list[SharedFit | TunedFit]:
        # The algorithm's name seeds it, and not the entry's, so that entries can share its fits.
        own = with_defaults({algorithm_name(specification): specification}, formula, keep)
        return make_trainers(own, replace(data, outcome=outcome), outcome.loss(), expand=expand)

    trainers, taken = [], {*RESERVED, *members}
    for name, specification in members.items():
        learner = as_density_learner(name, specification)
        scale = None if learner.scale is None else ordinary(learner.scale, Count(), False)[0]
        for number, mean in enumerate(ordinary(learner.mean, Outcome(), expand)):
            settings = (own.removeprefix(algorithm_name(learner.mean)) for own in mean.names)
            names = [unused_name(name + shown, taken) if shown else name for shown in settings]
            taken.update(names)
            key = identity(as_learner(learner.mean)), number
            trainers.append(DensityFit(names, mean, key, scale, learner.residuals))
    return trainers
