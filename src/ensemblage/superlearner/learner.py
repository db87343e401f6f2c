"""`Learner`: one member of the library, with its options."""

import copy
import inspect
from numbers import Integral
from typing import Any, Self

from sklearn.base import BaseEstimator, clone

from ensemblage import learners
from ensemblage.core.checks import suggestion
from ensemblage.core.outcomes import Classes, Outcome
from ensemblage.rulefit.estimators import RuleFitClassifier, RuleFitRegressor

# Learners by name: those of `ensemblage.learners`, and those that are built on them.
BUILT_IN: dict[str, tuple[type, type]] = learners.BY_NAME | {
    "rulefit": (RuleFitRegressor, RuleFitClassifier)
}


def built_in(name: str) -> tuple[type, type]:
    """The regressor and the classifier that a name stands for."""
    if name not in BUILT_IN:
        raise ValueError(f"{name!r} is not a built-in learner. " + suggestion(name, BUILT_IN))
    return BUILT_IN[name]


def built_in_for(name: str, outcome: Outcome) -> Any:
    """The unfitted built-in learner of this name that suits the outcome."""
    regressor, classifier = built_in(name)
    return classifier() if isinstance(outcome, Classes) else regressor(loss=outcome.loss().name)


def parameters_of(estimator: Any) -> dict[str, Any]:
    """All that can be set on an estimator. CatBoost's `get_params` lists only what has been set."""
    if not hasattr(estimator, "get_params") or isinstance(estimator, type):
        return {}
    arguments = inspect.signature(type(estimator)).parameters.values()
    return {
        a.name: a.default for a in arguments if a.default is not a.empty
    } | estimator.get_params()


def identity(value: Any) -> Any:
    """A key that is equal for values that are set up alike. A `repr` may be cut short."""
    if isinstance(value, type):
        return value
    if hasattr(value, "get_params"):
        return type(value), identity(list(value.get_params(deep=False).items()))
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
        return tuple(map(identity, value))
    return repr(value)


class Learner(BaseEstimator):
    """A learner with options, for the `base_learners` of a Super Learner.

    Parameters
    ----------
    learner : str or estimator
        A built-in name, which adapts to the outcome, or any scikit-learn estimator or Pipeline.
    params : dict, optional
        Parameters to set on it.
    grid : dict of lists, or a list of those, optional
        A search space. Each combination becomes an entry of the library. Besides the learner's
        parameters it may vary `formula`, `screen` (or `screen__k`, say), `columns` and `keep`.
    columns : list, optional
        The only columns that it sees, by name or position. If the columns are labelled by numbers,
        a number is a label.
    formula : str, optional
        The terms that it sees, as in R: `"age * sex + bs(bmi, df=4)"`. Knots, levels and the fills
        of missing values are learned in each training set. A formula is evaluated as Python.
    screen : str, Screener or scikit-learn selector, optional
        Chooses among its columns in each training set. A formula loses the terms of the others.
    keep : list, optional
        Columns that it sees whatever `columns`, `formula` and `screen` say. A built-in learner
        penalises neither them nor the terms that a formula makes of them alone.
    encode : bool, default True
        False hands another package's learner the columns as they were given, with their text and
        missing values. A Pipeline that starts with a ColumnTransformer always gets those.

    Examples
    --------
    >>> Learner("forest", grid={"min_samples_split": [10, 40]}).set_params(n_estimators=100).params
    {'n_estimators': 100}
    """

    def __init__(
        self,
        learner: Any,
        *,
        params: dict[str, Any] | None = None,
        grid: Any = None,
        columns: Any = None,
        formula: str | None = None,
        screen: Any = None,
        keep: Any = None,
        encode: bool = True,
    ) -> None:
        self.learner = learner
        self.params = params
        self.grid = grid
        self.columns = columns
        self.formula = formula
        self.screen = screen
        self.keep = keep
        self.encode = encode

    def _under(self, formula: str | None, keep: Any) -> Self:
        """A copy with an ensemble's formula, unless it has its own, and with its kept columns."""
        changed = copy.copy(self)
        changed.formula = formula if self.formula is None else self.formula
        if keep is not None:
            changed.keep = [*_as_list(keep), *_as_list(self.keep)]
        return changed

    def _is_option(self, key: str) -> bool:
        """Whether a parameter is this object's. `screen__k` may be that of a Pipeline's step."""
        root, nested, _ = key.partition("__")
        options = self.get_params(deep=False)
        return root in options and (not nested or hasattr(options[root], "get_params"))

    def _inner_params(self) -> dict[str, Any]:
        if isinstance(self.learner, str):
            kinds = BUILT_IN.get(self.learner, ())
            found = {k: v for kind in kinds for k, v in kind().get_params().items()}
        else:
            found = parameters_of(self.learner)
        return found | (self.params or {})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options above and, if `deep`, the learner's own parameters."""
        own = super().get_params(deep=deep)
        return self._inner_params() | own if deep else own

    def set_params(self, **params: Any) -> Self:
        """Set the options above, or the learner's own parameters."""
        own = {k: v for k, v in params.items() if "__" not in k and self._is_option(k)}
        super().set_params(**own)
        nested = {k: v for k, v in params.items() if "__" in k and self._is_option(k)}
        for root in {key.partition("__")[0] for key in nested}:  # others may hold the same object
            setattr(self, root, clone(getattr(self, root)))
        super().set_params(**nested)
        if inner := {k: v for k, v in params.items() if k not in own | nested}:
            known = self._inner_params()
            for key in inner.keys() - known.keys():
                raise ValueError(
                    f"{self.learner!r} has no parameter {key!r}. " + suggestion(key, known)
                )
            self.params = (self.params or {}) | inner
        return self


def _as_list(columns: Any) -> list[Any]:
    return (
        [] if columns is None else [columns] if isinstance(columns, str | Integral) else [*columns]
    )


def as_learner(specification: Any) -> Learner:
    """A name or an estimator as a Learner."""
    return specification if isinstance(specification, Learner) else Learner(specification)
