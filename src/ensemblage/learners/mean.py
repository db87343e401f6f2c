"""The learner that ignores the columns."""

import numpy as np

from ensemblage.core.data import Data
from ensemblage.core.estimator import Classifier, Estimator, parameters
from ensemblage.core.table import Table
from ensemblage.learners.response import FamilyRegressor, target_means


class _Mean(Estimator):
    def _fit(self, data: Data) -> None:
        self.means_ = target_means(data.outcome.targets(data.y), data.weights)

    def _predict(self, table: Table) -> np.ndarray:
        return self.outcome_.from_means(self.means_.repeat(len(table), axis=1))


@parameters
class MeanRegressor(FamilyRegressor, _Mean):
    """Predicts the weighted mean: the baseline that a model must beat.

    Examples
    --------
    >>> MeanRegressor().fit([[1], [2]], [10, 20], sample_weight=[3, 1]).predict([[5]])
    array([12.5])
    """

    def __sklearn_tags__(self) -> object:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags


@parameters
class MeanClassifier(Classifier, _Mean):
    """Predicts each class's weighted share.

    Examples
    --------
    >>> MeanClassifier().fit([[1], [2], [3], [4]], ["a", "a", "a", "b"]).predict_proba([[5]])
    array([[0.75, 0.25]])
    """

    def __sklearn_tags__(self) -> object:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
