"""RuleFit's parameters and their checks. `RuleFitRegressor` documents them."""

from dataclasses import fields
from typing import Any

from ensemblage.core.checks import check_choice, check_number
from ensemblage.core.estimator import Estimator, parameters
from ensemblage.learners.trees import check_max_features
from ensemblage.rulefit.generation import Generator
from ensemblage.rulefit.selection import METHODS, STEPWISE

TERM_KINDS = ("rules", "linear", "hinges")


@parameters
class Settings(Estimator):
    """The parameters that the regressor and the classifier share."""

    max_terms: int | None = None
    terms: Any = TERM_KINDS
    exclude: Any = None
    keep: Any = None
    clip: float = 0.005

    max_rules: int = 1500
    learning_rate: Any = "auto"
    head_start: float = 0.8
    subsample: Any = "auto"
    bootstrap: bool = False
    max_features: Any = 0.6
    tree_size: float | None = 6
    max_depth: int | None = 3
    min_samples_leaf: int = 3
    interaction_suppression: float = 1.0
    splitter: str = "cart"

    selection: str = "projection"
    alpha: float | None = None
    l1_ratio: float = 1.0
    length_penalty: float = 0.5
    standardize: float = 0.6
    linear_scale: float = 1.3

    cv: Any = "auto"
    n_repeats: Any = "auto"
    holdout_share: float = 0.2
    scoring: Any = None
    choose: Any = "auto"

    n_jobs: int | None = None
    random_state: Any = None

    def _term_kinds(self) -> tuple[str, ...]:
        return tuple(self.terms) if isinstance(self.terms, list | tuple | set) else (self.terms,)

    def _generator(self) -> Generator | None:
        if "rules" not in self._term_kinds():
            return None
        return Generator(**{field.name: getattr(self, field.name) for field in fields(Generator)})

    def _check_parameters(self) -> None:
        check_number("max_terms", self.max_terms, 1, whole=True, also=[None])
        for kind in self._term_kinds() or [self.terms]:
            check_choice("terms", kind, TERM_KINDS)
        check_number("clip", self.clip, 0, 0.25)

        check_number("max_rules", self.max_rules, 1, whole=True)
        check_number("learning_rate", self.learning_rate, 0, 1, also=["auto"])
        check_number("head_start", self.head_start, 0, 1)
        check_number("subsample", self.subsample, 0, 1, above=True, also=["auto", "friedman"])
        check_max_features(self.max_features)
        check_number("tree_size", self.tree_size, 2, also=[None])
        check_number("max_depth", self.max_depth, 1, whole=True, also=[None])
        if self.tree_size is None and self.max_depth is None:
            raise ValueError("tree_size and max_depth cannot both be None: a tree needs a limit.")
        check_number("min_samples_leaf", self.min_samples_leaf, 1, whole=True)
        check_number("interaction_suppression", self.interaction_suppression, 0, above=True)
        check_choice("splitter", self.splitter, ("cart", "unbiased"))

        check_choice("selection", self.selection, METHODS)
        check_number("alpha", self.alpha, 0, also=[None])
        check_number("l1_ratio", self.l1_ratio, 0, 1)
        check_number("length_penalty", self.length_penalty, 0)
        check_number("standardize", self.standardize, 0, 1)
        check_number("linear_scale", self.linear_scale, 0, above=True)
        if self.selection in STEPWISE and (self.alpha is not None or self.l1_ratio < 1):
            raise ValueError(
                f"selection={self.selection!r} has no penalty for alpha or l1_ratio to set. "
                "Limit it with max_terms."
            )

        check_number("cv", self.cv, 2, whole=True, also=["auto", "holdout"])
        check_number("n_repeats", self.n_repeats, 1, whole=True, also=["auto"])
        check_number("holdout_share", self.holdout_share, 0.05, 0.5)
        check_number("choose", self.choose, 0, also=["auto", "min", "1se"])
