"""What the reading tools share: which classes they show, the rows they read, and their weights."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ensemblage.core.frames import new_table
from ensemblage.core.inputs import read_scheme
from ensemblage.core.outcomes import Binary, Classes, Outcome
from ensemblage.core.table import Table
from ensemblage.rulefit.model import RuleModel

_SCALES = {  # by kind of outcome: the link's name, and that of the mean
    "continuous": ("prediction", "prediction"),
    "count": ("log rate", "rate"),
    "fraction": ("log odds", "prediction"),
    "binary": ("log odds", "probability"),
    "multiclass": ("score", "probability"),
}


@dataclass(frozen=True, eq=False)
class View:
    """The scores that a tool shows: a model's only one, one class's, or every class's."""

    outcome: Outcome
    chosen: list[int]  # positions among the scores
    sign: int = 1  # -1 for the log odds of the first of two classes
    classes: np.ndarray | None = None  # the label of each chosen score

    @classmethod
    def of(cls, estimator: Any, positive_class: Any = None) -> Self:
        check_is_fitted(estimator)
        outcome = estimator.outcome_
        if outcome.kind not in _SCALES:
            raise ValueError(
                f"A {outcome.kind} model predicts a curve for each row, and no single mean. "
                "Set the column in X, and average those curves."
            )
        if not isinstance(outcome, Classes):
            if positive_class is not None:
                raise ValueError(
                    f"positive_class={positive_class!r} is for a classifier. Leave it out."
                )
            return cls(outcome, [0])
        if positive_class is not None:
            chosen = [outcome.position(positive_class)]
        elif isinstance(outcome, Binary):
            chosen = [int(getattr(estimator, "sign_", 1) > 0)]
        else:
            chosen = list(range(len(outcome.classes)))
        if isinstance(outcome, Binary):
            return cls(outcome, [0], 1 if chosen[0] else -1, outcome.classes[chosen])
        return cls(outcome, chosen, 1, outcome.classes[chosen])

    @property
    def is_several(self) -> bool:
        return len(self.chosen) > 1

    def require_one(self, purpose: str) -> None:
        """Raise if several classes are shown."""
        if self.classes is not None and self.is_several:
            raise ValueError(
                f"{purpose} needs one class. Name it, as in "
                f"positive_class={self.classes.tolist()[0]!r}."
            )

    def unit(self, scale: str = "link") -> str:
        """`log odds`, or on the response scale `probability`."""
        return _SCALES[self.outcome.kind][scale == "response"]

    def label(self, scale: str = "link") -> str:
        """`log odds of died`."""
        named = "" if self.classes is None or self.is_several else f" of {self.classes[0]}"
        return self.unit(scale) + named

    def oriented(self, estimator: Any) -> RuleModel:
        """An estimator's rule model with all its scores, and for two classes this view's sign."""
        model = estimator.model_
        return model if self.sign == estimator.sign_ else replace(model, solution=-model.solution)

    def shown(self, estimator: Any) -> RuleModel:
        """The oriented model, cut down to the chosen scores and the terms that they use."""
        model = self.oriented(estimator)
        return model.with_solution(model.solution[self.chosen])

    def response(self, scores: np.ndarray) -> np.ndarray:
        """The chosen means or probabilities, for all the scores (K, ...) of the oriented model."""
        return self.outcome.inverse_link(scores)[self.chosen]

    def class_column(self, rows_each: int) -> pd.Categorical:
        """The labels of a table that has a block of rows for each class."""
        codes = np.arange(len(self.chosen), dtype=np.int16).repeat(rows_each)
        return pd.Categorical.from_codes(codes, pd.Index(self.classes))


def read_rows(estimator: Any, X: Any, also: tuple[str, ...] = ()) -> Table:
    """The columns of `X` that a rule model uses, and `also` some others that it was given."""
    wanted = {*estimator.model_.schema.names, *also}
    schema = estimator.schema_.select(name for name in estimator.schema_.names if name in wanted)
    return new_table(X, schema, type(estimator).__name__)


def row_shares(table: Table, sample_weight: Any) -> np.ndarray:
    """Each row's share of the total weight."""
    if not len(table):
        raise ValueError("X has no rows.")
    weights = read_scheme(table.source, sample_weight, None, None).weights
    return weights / weights.sum()


def column_split(model: RuleModel) -> np.ndarray:
    """(columns of the model, terms): each term shared equally among the columns that it uses."""
    index = {name: j for j, name in enumerate(model.schema.names)}
    split = np.zeros((len(index), len(model.terms)))
    for j, term in enumerate(model.terms):
        split[[index[factor.column] for factor in term.factors], j] = 1 / len(term.factors)
    return split


def unreserved(names: list[str], reserved: list[str]) -> list[str]:
    """Users' names as a result's columns: in backticks, if the result has such a column itself."""
    return [f"`{name}`" if name in reserved else name for name in names]
