"""The generalised linear model: main effects, unpenalised."""

from ensemblage.core.data import Data
from ensemblage.core.estimator import Classifier, parameters
from ensemblage.learners.linear import Linear
from ensemblage.learners.newton import maximise_likelihood
from ensemblage.learners.response import FamilyRegressor, null_scores, start_response


class _GLM(Linear):
    def _fit(self, data: Data) -> None:
        design, outcome = self._standardised_design(data), data.outcome
        weights = data.weights / data.weights.sum()
        start = null_scores(outcome, data.y, weights)
        response = start_response(outcome.family, outcome.targets(data.y), weights, start)
        solution = maximise_likelihood(design.matrix, response)
        solution[:, -1:] += start
        self._set_solution(solution, design)


@parameters
class GLMRegressor(FamilyRegressor, _GLM):
    """Linear, Poisson or fractional logistic regression on all columns.

    Parameters
    ----------
    loss : {"squared_error", "poisson", "log_loss"}, default "squared_error"
        Chooses the family, with its canonical link.

    Examples
    --------
    >>> model = GLMRegressor().fit([[0], [1], [2]], [1, 3, 5])
    >>> model.coef_.round(6), round(model.intercept_, 6)
    (array([2.]), 1.0)
    """


@parameters
class GLMClassifier(Classifier, _GLM):
    """Logistic regression on all columns, multinomial for three classes or more.

    Examples
    --------
    >>> X, y = [[0], [0], [0], [0], [1], [1]], [0, 0, 0, 1, 0, 1]
    >>> GLMClassifier().fit(X, y).predict_proba([[0], [1]])[:, 1].round(6)
    array([0.25, 0.5 ])
    """
