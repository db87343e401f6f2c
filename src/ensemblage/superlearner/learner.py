"""`Learner`: one member of the library, with its options."""

from typing import Any, Self

from sklearn.base import BaseEstimator, clone

from ensemblage import learners
from ensemblage.core.checks import suggestion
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


class Learner(BaseEstimator):
    """A learner with options, for the `base_learners` of a Super Learner.

    Parameters
    ----------
    learner : str or estimator
        A built-in name, which adapts to the outcome, or any scikit-learn estimator or Pipeline.
    params : dict, optional
        Parameters to set on it.
    grid : dict of lists, or a list of those, optional
        A search space. Each combination becomes an entry of the library.
    columns : list, optional
        The only columns that it sees, by name or position.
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
        encode: bool = True,
    ) -> None:
        self.learner = learner
        self.params = params
        self.grid = grid
        self.columns = columns
        self.encode = encode

    def _inner_params(self) -> dict[str, Any]:
        if isinstance(self.learner, str):
            kinds = BUILT_IN.get(self.learner, ())
            found = {k: v for kind in kinds for k, v in kind().get_params().items()}
        else:
            found = self.learner.get_params() if hasattr(self.learner, "get_params") else {}
        return found | (self.params or {})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options above and, if `deep`, the learner's own parameters."""
        own = super().get_params(deep=deep)
        return self._inner_params() | own if deep else own

    def set_params(self, **params: Any) -> Self:
        """Set the options above, or the learner's own parameters."""
        options = self.get_params(deep=False)
        own = {k: v for k, v in params.items() if k.partition("__")[0] in options}
        if any(key.startswith("learner__") for key in own):
            self.learner = clone(self.learner)
        super().set_params(**own)
        if inner := {k: v for k, v in params.items() if k not in own}:
            known = self._inner_params()
            for key in inner.keys() - known.keys():
                raise ValueError(
                    f"{self.learner!r} has no parameter {key!r}. " + suggestion(key, known)
                )
            self.params = (self.params or {}) | inner
        return self


def as_learner(specification: Any) -> Learner:
    """A name or an estimator as a Learner."""
    return specification if isinstance(specification, Learner) else Learner(specification)
