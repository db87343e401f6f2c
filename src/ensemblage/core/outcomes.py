"""Kinds of outcome. Each owns its losses, its strata, its link and how a fit is scored.

Inside the package `y` is float, with classes as codes. A prediction is `(n,)`, which for two
classes is the probability of the second, or `(n, K)` for more classes. Densities and survival
have files of their own.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy.special import expit, logit, softmax

from ensemblage.core import losses
from ensemblage.core.checks import suggestion
from ensemblage.core.losses import Loss
from ensemblage.kernels import families

if TYPE_CHECKING:
    from ensemblage.core.data import Data

_TINY = 1e-10


@dataclass(frozen=True, eq=False)
class Outcome:
    """A continuous outcome, and the defaults for the other kinds."""

    floor: float = 1e-3  # the least probability or rate that a loss believes

    kind: ClassVar[str] = "continuous"
    family: ClassVar[int] = families.GAUSSIAN
    bounds: ClassVar[tuple[float, float]] = (-np.inf, np.inf)  # of a prediction
    losses: ClassVar[tuple[Loss, ...]] = (losses.SQUARED_ERROR, losses.ABSOLUTE_ERROR)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one row's prediction."""
        return ()

    def loss(self, choice: Any = None) -> Loss:
        """The loss that a user's `loss=` means. The first of `losses` is the default."""
        if choice is None:
            return self.losses[0]
        if callable(choice):
            return losses.from_function(choice)
        known = {loss.name: loss for loss in self.losses}
        if not isinstance(choice, str) or choice not in known:
            raise ValueError(
                f"loss={choice!r} is not a loss for a {self.kind} outcome. "
                + suggestion(choice, known)
            )
        return known[choice]

    def scored_by(self, choice: Any, y: np.ndarray, weights: np.ndarray) -> "Outcome":
        """This outcome, unless the loss says that its plain numbers are counts or fractions."""
        if type(self) is not Outcome:
            return self
        return of_numbers(choice).on_rows(y[weights > 0], weights[weights > 0])

    def on_rows(self, y: np.ndarray, weights: np.ndarray) -> Self:
        """This outcome with whatever it learns from data learned from these rows alone."""
        return self

    def in_subgroup(self, y: np.ndarray, weights: np.ndarray) -> "Outcome | None":
        """This outcome as it scores some of its rows alone, or None if they cannot be."""
        return self

    def strata(self, y: np.ndarray) -> np.ndarray:
        """Codes that folds should share out evenly, the most important to spread first."""
        deciles = np.sort(y)[len(y) * np.arange(1, 10) // 10]
        return 9 - deciles.searchsorted(y)

    def labels(self, y: np.ndarray) -> np.ndarray:
        """What a scikit-learn splitter is given as `y`."""
        return y

    def rarest(self, y: np.ndarray) -> int:
        """The number of rows of the rarest kind, which bounds the number of folds."""
        return len(y)

    def targets(self, y: np.ndarray) -> np.ndarray:
        """What the engines fit, (K, n)."""
        return y[None, :]

    def from_means(self, means: np.ndarray) -> np.ndarray:
        """The prediction for estimated means of the targets, (K, n)."""
        return means[0].clip(*self.bounds)

    def link(self, means: np.ndarray) -> np.ndarray:
        """Scores, (K, n), for means of the targets."""
        return means

    def inverse_link(self, scores: np.ndarray) -> np.ndarray:
        """Means of the targets, (K, n), for scores."""
        return scores

    def from_scores(self, scores: np.ndarray) -> np.ndarray:
        """The prediction for scores, (K, n)."""
        return self.from_means(self.inverse_link(scores))

    def held_out(self, model: Any, data: "Data") -> np.ndarray:
        """What is scored for a fitted model on some rows."""
        prediction = model._predict(data.table)
        return prediction if data.exposure is None else prediction * data.exposure

    def is_predicted(self, y: np.ndarray) -> np.ndarray:
        """The rows for which `held_out` must give a number."""
        return np.ones(len(y), bool)

    def restated(self, prediction: np.ndarray, source: "Outcome") -> np.ndarray:
        """A prediction in the terms of `source`, which other rows shaped, in this outcome's."""
        return prediction


@dataclass(frozen=True, eq=False)
class Count(Outcome):
    """Counts, or rates once they are divided by an exposure."""

    kind = "count"
    family = families.POISSON
    bounds = (0.0, np.inf)
    losses = (losses.POISSON_DEVIANCE, *Outcome.losses)

    def on_rows(self, y: np.ndarray, weights: np.ndarray) -> Self:
        # Where counts span orders of magnitude, true means lie far below the overall one.
        unit = y.min(where=y > 0, initial=y @ weights / weights.sum())
        return replace(self, floor=max(_TINY, float(unit) / 1000))

    def link(self, means: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(means, _TINY))

    def inverse_link(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(scores, 300))


@dataclass(frozen=True, eq=False)
class Fraction(Outcome):
    """Numbers from 0 to 1."""

    kind = "fraction"
    family = families.BINOMIAL
    bounds = (0.0, 1.0)
    losses: ClassVar[tuple[Loss, ...]] = (losses.LOG_LOSS, *Outcome.losses)

    def on_rows(self, y: np.ndarray, weights: np.ndarray) -> Self:
        mean = float(y @ weights / weights.sum())
        return replace(self, floor=float(np.clip(min(mean, 1 - mean) / 100, _TINY, 1e-3)))

    def link(self, means: np.ndarray) -> np.ndarray:
        return logit(means.clip(_TINY, 1 - _TINY))

    def inverse_link(self, scores: np.ndarray) -> np.ndarray:
        return expit(scores)


@dataclass(frozen=True, eq=False, kw_only=True)
class Classes(Outcome):
    """What binary and multiclass outcomes share."""

    classes: np.ndarray

    bounds = (0.0, 1.0)
    losses: ClassVar[tuple[Loss, ...]] = (losses.LOG_LOSS, losses.BRIER, losses.MISCLASSIFICATION)

    def counts(self, y: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The number, or weight, of rows in each class."""
        return np.bincount(y.astype(np.intp), weights, minlength=len(self.classes))

    def on_rows(self, y: np.ndarray, weights: np.ndarray) -> Self:
        counts = self.counts(y)
        return replace(self, floor=min(1e-3, float(counts[counts > 0].min()) / len(y) / 100))

    def strata(self, y: np.ndarray) -> np.ndarray:
        return self.counts(y).argsort(kind="stable").argsort()[y.astype(np.intp)]

    def rarest(self, y: np.ndarray) -> int:
        counts = self.counts(y)
        return int(counts[counts > 0].min())

    def probabilities(self, prediction: np.ndarray) -> np.ndarray:
        """A prediction with a column for each class."""
        return np.column_stack([1 - prediction, prediction]) if prediction.ndim == 1 else prediction

    def position(self, positive_class: Any = None, argument: str = "positive_class") -> int:
        """Where a class is in `classes`; by default the second."""
        if positive_class is None:
            return 1
        texts = [str(name) for name in self.classes]
        for j, name in enumerate(self.classes.tolist()):
            if name == positive_class or texts[j] == str(positive_class):
                return j
        raise ValueError(
            f"{argument} names {positive_class!r}, which is not a class. "
            + suggestion(positive_class, texts)
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Binary(Classes, Fraction):
    """Two classes."""

    kind = "binary"
    family = families.BINOMIAL


@dataclass(frozen=True, eq=False, kw_only=True)
class Multiclass(Classes):
    """Three classes or more."""

    kind = "multiclass"
    family = families.MULTINOMIAL

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.classes),)

    def targets(self, y: np.ndarray) -> np.ndarray:
        return (np.arange(len(self.classes))[:, None] == y) * 1.0

    def from_means(self, means: np.ndarray) -> np.ndarray:
        shares = means.clip(0, None)
        return (shares / shares.sum(axis=0)).T

    def link(self, means: np.ndarray) -> np.ndarray:
        logs = np.log(np.maximum(means, _TINY))
        return logs - logs.mean(axis=0)

    def inverse_link(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores, axis=0)


def of_classes(classes: np.ndarray) -> Classes:
    """The outcome that has these classes."""
    return (Binary if len(classes) == 2 else Multiclass)(classes=classes)


def of_numbers(loss: Any) -> Outcome:
    """The numeric outcome that a regressor's `loss=` implies."""
    kinds = {"poisson": Count, "log_loss": Fraction}
    return kinds.get(loss, Outcome)() if isinstance(loss, str) else Outcome()
