"""What all our estimators share: scikit-learn's conventions outside, Data and Tables inside."""

import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from ensemblage.core import inputs, outcomes
from ensemblage.core.data import Data
from ensemblage.core.frames import new_table
from ensemblage.core.outcomes import Classes, Outcome
from ensemblage.core.seeds import base_seed
from ensemblage.core.table import Table


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: Any) -> Any:
    """Give an estimator the keyword-only constructor that its annotated defaults describe."""
    return dataclass(cls, eq=False, repr=False, kw_only=True)


class Estimator(BaseEstimator):
    """A subclass writes `_fit` and `_predict`, and is joined with `Regressor` or `Classifier`.

    The Super Learner calls `_fit_data` and `_predict` directly, so input is read only once.
    """

    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True, "time_order": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    # Parameters whose values `_fit_many` can all serve from a single fit.
    _nested_parameters: ClassVar[frozenset[str]] = frozenset()

    def _check_parameters(self) -> None:
        """Raise if a parameter is wrong."""

    def _read_outcome(
        self, y: Any, vector: inputs.Vector, weighted: np.ndarray
    ) -> tuple[Outcome, np.ndarray]:
        raise NotImplementedError

    def _fit(self, data: Data) -> None:
        """Learn from rows that can all be trained on. Random draws come from `self.seed_`."""
        raise NotImplementedError

    def _predict(self, table: Table) -> np.ndarray:
        """The prediction in its outcome's shape, for a table of this model's schema."""
        raise NotImplementedError

    def _fit_many(self, data: Data, settings: list[dict[str, Any]]) -> list[Self]:
        """One fitted copy for each setting of the `_nested_parameters`."""
        return [self._with(**setting)._fit_data(data) for setting in settings]

    def _with(self, **attributes: Any) -> Self:
        """A shallow copy with some attributes changed."""
        changed = copy.copy(self)
        changed.__dict__.update(attributes)
        return changed

    def _read(self, X: Any, y: Any, **metadata: Any) -> Data:
        self._check_parameters()
        seed = base_seed(getattr(self, "random_state", 0))
        return inputs.read_data(X, y, self._read_outcome, seed, **metadata)

    def _read_new(self, X: Any, y: Any, **metadata: Any) -> Data:
        """Further rows with their outcomes, in this fitted model's columns, levels and classes."""
        table = self._table(X)
        return inputs.read_data(
            table.source, y, self._read_known_outcome, self.seed_, table=table, **metadata
        )

    def _read_known_outcome(
        self, y: Any, vector: inputs.Vector, weighted: np.ndarray
    ) -> tuple[Outcome, np.ndarray]:
        """As `_read_outcome`, but for the outcome that the model was fitted to."""
        return self._read_outcome(y, vector, weighted)

    def _adopt(self, data: Data) -> None:
        """Remember what the training data looked like."""
        self.schema_, self.outcome_ = data.table.schema, data.outcome
        self.n_features_in_ = len(self.schema_.input_names)
        self.__dict__.pop("feature_names_in_", None)
        if self.schema_.named:
            self.feature_names_in_ = np.array(self.schema_.input_names, object)
        if isinstance(data.outcome, Classes):
            self.classes_ = data.outcome.classes

    def _begin(self, data: Data) -> Data:
        """Take the seed and the schema for a fit, and give its data as `_fit` takes them."""
        state = getattr(self, "random_state", None)
        self.seed_ = data.seed if state is None else base_seed(state)
        data = data.as_rates()
        self._adopt(data)
        return data

    def _fit_data(self, data: Data) -> Self:
        """Fit on a training set from `Data.restrict`."""
        self._fit(self._begin(data))
        return self

    def _fit_input(self, X: Any, y: Any, **metadata: Any) -> Self:
        return self._fit_data(self._read(X, y, **metadata).trainable())

    def _table(self, X: Any) -> Table:
        """New rows as this fitted model reads them."""
        check_is_fitted(self)
        return new_table(X, self.schema_, type(self).__name__)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time_order: Any = None
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, or pandas or polars frame
            Numbers, text, categories, booleans and dates, with missing values.
        y : array-like
            The outcome. Rows without one are not trained on.
        sample_weight : array-like, optional
            Case weights. A row of weight zero is as if absent.
        groups : array-like, optional
            Rows of one group stay on one side of every split.
        time_order : array-like, optional
            One sortable value a row. Every split then trains on earlier rows than it tests.
        """
        return self._fit_input(
            X, y, sample_weight=sample_weight, groups=groups, time_order=time_order
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags


class Regressor(RegressorMixin, Estimator):
    """A numeric outcome: counts if `loss` is `"poisson"`, fractions if it is `"log_loss"`."""

    __metadata_request__fit: ClassVar = {"exposure": True, "offset": True}
    __metadata_request__score: ClassVar = {"exposure": True, "offset": True}

    def _own_outcome(self) -> Outcome:
        return outcomes.of_numbers(getattr(self, "loss", None))

    def _read_outcome(
        self, y: Any, vector: inputs.Vector, weighted: np.ndarray
    ) -> tuple[Outcome, np.ndarray]:
        outcome = self._own_outcome()
        return outcome, inputs.read_numbers(outcome, vector("y", y), type(self).__name__)

    def _begin(self, data: Data) -> Data:
        own = self._own_outcome().on_rows(data.y, data.weights)  # an ensemble's may be another
        return super()._begin(replace(data, outcome=own))

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time_order: Any = None,
        *,
        exposure: Any = None,
        offset: Any = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, or pandas or polars frame
            Numbers, text, categories, booleans and dates, with missing values.
        y : array-like
            The outcome. Rows without one are not trained on.
        sample_weight : array-like, optional
            Case weights. A row of weight zero is as if absent.
        groups : array-like, optional
            Rows of one group stay on one side of every split.
        time_order : array-like, optional
            One sortable value a row. Every split then trains on earlier rows than it tests.
        exposure, offset : array-like, optional
            With `loss="poisson"`: each row's time at risk, or else its logarithm.
        """
        rows = {"sample_weight": sample_weight, "groups": groups, "time_order": time_order}
        return self._fit_input(X, y, exposure=exposure, offset=offset, **rows)

    def predict(self, X: Any, *, exposure: Any = None, offset: Any = None) -> np.ndarray:
        """The expected outcome of each row; for counts without an exposure, the rate."""
        table = self._table(X)
        scale = inputs.read_exposure(table.source, self.outcome_, exposure, offset)
        return self._predict(table) if scale is None else self._predict(table) * scale

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None, offset: Any = None
    ) -> float:
        """R², on the rows that have an outcome. Counts need their `exposure` or `offset`."""
        from sklearn.metrics import r2_score

        known, y, weights = inputs.rows_to_score(X, y, sample_weight)
        predicted = self.predict(X, exposure=exposure, offset=offset)[known]
        return float(r2_score(inputs.numbers("y", y), predicted, sample_weight=weights))


class Classifier(ClassifierMixin, Estimator):
    """Two classes or more, with any labels."""

    outcome_: Classes

    def _read_outcome(
        self, y: Any, vector: inputs.Vector, weighted: np.ndarray
    ) -> tuple[Outcome, np.ndarray]:
        return inputs.read_classes(vector("y", y), weighted, type(self).__name__)

    def _read_known_outcome(
        self, y: Any, vector: inputs.Vector, weighted: np.ndarray
    ) -> tuple[Outcome, np.ndarray]:
        return self.outcome_, inputs.known_classes(vector("y", y), self.classes_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probability of each class, in the order of `classes_`."""
        prediction = self._predict(self._table(X))
        return self.outcome_.probabilities(prediction)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of right classes, among the rows that have one."""
        known, y, weights = inputs.rows_to_score(X, y, sample_weight)
        predicted = inputs.class_codes(self.predict(X)[known], self.classes_)
        actual = inputs.class_codes(y, self.classes_)
        if np.isnan(actual).all():  # some labels may be new, but not all
            inputs.known_classes(y, self.classes_)
        return float(np.average(predicted == actual, weights=weights))
