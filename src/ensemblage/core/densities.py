"""The outcome whose whole conditional distribution is predicted."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ensemblage.core.data import Data
from ensemblage.core.distributions import spread
from ensemblage.core.losses import Loss, Pair
from ensemblage.core.outcomes import Outcome


def _negative_log(_y: np.ndarray, density: np.ndarray, floor: float) -> np.ndarray:
    return -np.log(np.maximum(density, floor))


def _negative_log_derivatives(_y: np.ndarray, density: np.ndarray, floor: float) -> Pair:
    inverse = (density >= floor) / np.maximum(density, floor)
    return -inverse, inverse**2


@dataclass(frozen=True, eq=False)
class Density(Outcome):
    """What is scored for a row is its density at its own `y`. A model's prediction is the mean."""

    kind = "density"
    losses = (Loss("log_loss", "negative log density", _negative_log, _negative_log_derivatives),)

    def on_rows(self, y: np.ndarray, weights: np.ndarray) -> Self:
        # A density has the units of 1 / y, and so must its floor.
        return replace(self, floor=1e-12 / (spread(y, weights) or 1.0))

    def held_out(self, model: Any, data: Data) -> np.ndarray:
        return model._distribution(data.table).density(data.y[:, None])[:, 0]

    def is_predicted(self, y: np.ndarray) -> np.ndarray:
        return ~np.isnan(y)
