"""What linear learners share: a standardised design in, coefficients in the user's units out."""

from typing import NamedTuple

import numpy as np

from ensemblage.core.data import Data
from ensemblage.core.design import designed
from ensemblage.core.estimator import Estimator
from ensemblage.core.outcomes import Classes
from ensemblage.core.table import Table


class Standardised(NamedTuple):
    """Terms of weighted mean 0 and variance 1. A constant term is all zeros, with scale 1."""

    matrix: np.ndarray  # (terms, n)
    centres: np.ndarray
    scales: np.ndarray


def standardise(matrix: np.ndarray, weights: np.ndarray) -> Standardised:
    """Standardise the rows of `matrix`."""
    shares = weights / weights.sum()
    centred = matrix - matrix[:, :1]  # exact for a constant term, and kind to dates
    shifts = centred @ shares
    centred -= shifts[:, None]
    scales = np.sqrt(np.einsum("ij,ij,j->i", centred, centred, shares))
    scales[scales == 0] = 1
    centred /= scales[:, None]
    return Standardised(centred, matrix[:, 0] + shifts, scales)


class Linear(Estimator):
    """A linear function of the design, through the outcome's link."""

    def _standardised_design(self, data: Data) -> Standardised:
        self.design_, matrix = designed(data.table)
        return standardise(matrix, data.weights)

    def _set_solution(self, solution: np.ndarray, design: Standardised) -> None:
        """Keep `solution` (K, terms + 1), with its intercept last, in the terms' units."""
        self.slopes_ = solution[:, :-1] / design.scales
        self.constants_ = solution[:, -1] - self.slopes_ @ design.centres

    def _predict(self, table: Table) -> np.ndarray:
        scores = self.slopes_ @ self.design_.matrix(table) + self.constants_[:, None]
        return self.outcome_.from_scores(scores)

    @property
    def term_names_(self) -> list[str]:
        """What `coef_` refers to, in the order of the user's columns."""
        return [self.design_.names[j] for j in self.design_.sources.argsort(kind="stable")]

    @property
    def coef_(self) -> np.ndarray:
        """The coefficient of each of `term_names_`; a classifier has a row for each score."""
        slopes = self.slopes_[:, self.design_.sources.argsort(kind="stable")]
        return slopes if isinstance(self.outcome_, Classes) else slopes[0]

    @property
    def intercept_(self) -> np.ndarray | float:
        """The constant; a classifier has one for each score."""
        return self.constants_ if isinstance(self.outcome_, Classes) else float(self.constants_[0])
