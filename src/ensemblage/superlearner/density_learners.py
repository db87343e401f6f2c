"""`DensityLearner`: ordinary regressors as learners of densities, and their trainers."""

from dataclasses import replace
from typing import Any

from sklearn.base import BaseEstimator

from ensemblage.core.checks import check_choice
from ensemblage.core.data import Data
from ensemblage.core.outcomes import Count, Outcome
from ensemblage.superlearner.entries import SharedFit, TunedFit, entry_names, make_trainers
from ensemblage.superlearner.learner import as_learner, identity
from ensemblage.superlearner.library import RESERVED, algorithm_name, unused_name, with_defaults
from ensemblage.superlearner.residuals import SHAPES, DensityFit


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
        The learner of the absolute residuals; a built-in one has a log link. By default, and
        below 20 rows, the scale is constant.
    skew : str, regressor or Learner, optional
        The learner of which way z leans. Rows that lean alike then share a kernel estimate. If it
        predicts nothing on held-out rows, all share one, as they do by default.

    Examples
    --------
    >>> DensityLearner("glm", residuals="normal").name, DensityLearner("forest", scale="gam").name
    ('glm_normal', 'forest_kernel_scaled')
    """

    def __init__(
        self, mean: Any = "glm", *, residuals: str = "kernel", scale: Any = None, skew: Any = None
    ) -> None:
        self.mean = mean
        self.residuals = residuals
        self.scale = scale
        self.skew = skew

    @property
    def name(self) -> str:
        """What it is called in a library that gives it no name."""
        extras = "_scaled" * (self.scale is not None) + "_skewed" * (self.skew is not None)
        return f"{algorithm_name(self.mean)}_{self.residuals}{extras}"


def as_density_learner(name: str, specification: Any) -> DensityLearner:
    """A library's member as a DensityLearner: a plain regressor gets a kernel estimate."""
    if isinstance(specification, DensityLearner):
        check_choice(f"Learner {name!r}: residuals", specification.residuals, SHAPES)
        if specification.skew is not None and specification.residuals != "kernel":
            raise ValueError(f'Learner {name!r} has a skew, which needs residuals="kernel".')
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
        skew = None if learner.skew is None else ordinary(learner.skew, Outcome(), False)[0]
        means, renamed = ordinary(learner.mean, Outcome(), expand), {}
        for own in entry_names(means):
            setting = own.removeprefix(algorithm_name(learner.mean))
            renamed[own] = unused_name(name + setting, taken) if setting else name
            taken.add(renamed[own])
        for number, mean in enumerate(means):
            names, siblings = [renamed[own] for own in mean.names], list(renamed.values())
            key = identity(as_learner(learner.mean)), number
            trainers.append(DensityFit(names, siblings, mean, key, scale, skew, learner.residuals))
    return trainers
