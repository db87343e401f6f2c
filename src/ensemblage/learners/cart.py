"""A single classification or regression tree."""

from ensemblage.core.checks import check_number
from ensemblage.core.data import Data
from ensemblage.core.estimator import Classifier, parameters
from ensemblage.kernels.growing import Sampling
from ensemblage.kernels.tree_layout import Growth
from ensemblage.learners.averaging import AveragedTrees
from ensemblage.learners.response import FamilyRegressor
from ensemblage.learners.trees import growth, sampling


@parameters
class _CART(AveragedTrees):
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.02
    min_gain: float = 0.005

    _nested_parameters = frozenset({"max_depth", "min_samples_split"})

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0, 0.5)
        check_number("min_gain", self.min_gain, 0, 1)

    def _options(self, data: Data) -> tuple[Sampling, Growth]:
        return sampling(len(data), seed=0), growth(
            len(data.table.schema.columns),
            max_depth=self.max_depth,
            min_split=self.min_samples_split_,
            min_leaf=self.min_samples_leaf,
            min_leaf_weight=self.min_weight_fraction_leaf * len(data),
            min_gain=self.min_gain,
            level_penalty=0,
        )


@parameters
class CARTRegressor(FamilyRegressor, _CART):
    """One regression tree.

    Parameters
    ----------
    max_depth : int, optional
        The most splits on the way to a leaf.
    min_samples_split, min_samples_leaf : int, default 2 and 1
        The fewest rows in a node that is split, and in a leaf.
    min_weight_fraction_leaf : float, default 0.02
        The least share of the total weight in a leaf.
    min_gain : float, default 0.005
        The least share of the outcome's variation that a split must explain.
    loss : {"squared_error", "poisson", "log_loss"}, default "squared_error"
        Whether the outcome is any number, a count, or a fraction.

    Examples
    --------
    >>> CARTRegressor().fit([[1], [2], [3], [4]], [0, 0, 8, 8]).predict([[0], [9]])
    array([0., 8.])
    """


@parameters
class CARTClassifier(Classifier, _CART):
    """One classification tree. Its parameters are those of `CARTRegressor`, without `loss`.

    Examples
    --------
    >>> CARTClassifier().fit([[1], [2], [3], [4]], [0, 0, 1, 1]).predict([[0], [9]])
    array([0, 1])
    """
