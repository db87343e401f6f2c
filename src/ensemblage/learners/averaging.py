"""What CART and the forest share: trees of the targets' means, averaged."""

from typing import Any, ClassVar, Self

import numpy as np

from ensemblage.core.bins import binned
from ensemblage.core.checks import check_number
from ensemblage.core.data import Data
from ensemblage.core.estimator import Estimator
from ensemblage.core.table import Table
from ensemblage.kernels.families import GAUSSIAN
from ensemblage.kernels.growing import Sampling
from ensemblage.kernels.tree_layout import Growth
from ensemblage.learners.response import start_response, target_means
from ensemblage.learners.trees import UNLIMITED, Grower, Trees, sum_trees


class AveragedTrees(Estimator):
    """Splits lower the squared error of the targets, which for classes is Gini's impurity."""

    max_depth: int | None
    min_samples_split: Any
    min_samples_leaf: Any

    _leaf_rules: ClassVar[tuple[str, ...]] = ()  # what min_samples_leaf may be, beside a number

    def _check_parameters(self) -> None:
        check_number("max_depth", self.max_depth, 1, whole=True, also=[None])
        check_number("min_samples_split", self.min_samples_split, 2, whole=True, also=["auto"])
        check_number(
            "min_samples_leaf", self.min_samples_leaf, 1, whole=True, also=self._leaf_rules
        )

    def _n_trees(self) -> int:
        return 1

    def _min_split(self, data: Data) -> int:
        return 2 if self.min_samples_split == "auto" else self.min_samples_split

    def _options(self, data: Data) -> tuple[Sampling, Growth]:
        raise NotImplementedError

    def _fit(self, data: Data) -> None:
        bins, codes = binned(data.table)
        targets, weights = data.outcome.targets(data.y), data.weights / data.weights.mean()
        baseline = target_means(targets, weights)
        response = start_response(GAUSSIAN, targets, weights, baseline)
        self.min_samples_split_ = self._min_split(data)
        max_leaves = np.full(self._n_trees(), UNLIMITED)
        grower = Grower(codes, bins.nominal, response, *self._options(data), max_leaves)
        grower.grow(self._n_trees())
        self.trees_ = Trees(bins, grower.finish(), baseline)

    def _fit_many(self, data: Data, settings: list[dict[str, Any]]) -> list[Self]:
        """Grow the largest trees that any setting needs. The others cut them back to predict."""
        models = [self._with(**setting) for setting in settings]
        largest = self._with(
            max_depth=max(model.max_depth or UNLIMITED for model in models),
            min_samples_split=min(model._min_split(data) for model in models),
        )
        if "n_estimators" in self._nested_parameters:
            largest = largest._with(n_estimators=max(model._n_trees() for model in models))
        fitted = {k: v for k, v in vars(largest._fit_data(data)).items() if k.endswith("_")}
        return [
            model._with(**fitted | {"min_samples_split_": model._min_split(data)})
            for model in models
        ]

    def _predict(self, table: Table) -> np.ndarray:
        trees, n_trees = self.trees_, self._n_trees()
        codes = trees.bins.codes(table)
        total = sum_trees(trees.nodes, codes, n_trees, self.max_depth, self.min_samples_split_)
        return self.outcome_.from_means(
            trees.baseline + total / min(n_trees, len(trees.nodes.starts) - 1)
        )
