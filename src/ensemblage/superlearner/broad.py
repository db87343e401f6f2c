"""The library that `base_learners="broad"` means, for a table of a given size."""

from typing import Any

from ensemblage.superlearner.learner import Learner
from ensemblage.superlearner.screening import Screener

_FEW_ROWS, _MANY_ROWS, _MANY_COLUMNS = 1000, 20_000, 300


def broad_library(n_rows: int = 1000, n_columns: int = 10) -> dict[str, Any]:
    """Learners that err in different ways: linear, additive, averaged, boosted and sparse.

    A short table gets a second forest, and any other a rule model, whose rules need rows.
    A long table gets larger trees and fewer of them. On a wide one, splits try fewer columns, and
    the additive model, whose cost grows with the cube of the width, sees only the most promising.
    """
    is_long, is_wide = n_rows >= _MANY_ROWS, n_columns >= _MANY_COLUMNS
    is_short = n_rows < _FEW_ROWS
    share = 0.1 if is_wide else 0.5
    extra_trees = {
        "splitter": "random",
        "bootstrap": False,
        "max_features": share,
        "n_estimators": 50 if is_long else 200 if is_short else 100,
        "min_samples_split": max(4, n_rows // 2000),
    }
    boosting = {"max_features": share, "learning_rate": "auto" if is_short or is_long else 0.11}
    smooth_boosting = {
        "splitter": "random",
        "max_leaves": 48 if is_long else 24,
        "learning_rate": 0.2 if is_long else 0.1 if is_short else 0.13,
        "min_samples_leaf": 2,
        "max_features": 0.6 * share,
    }
    library: dict[str, Any] = {
        "glmnet": "glmnet",
        "gam": Learner("gam", screen=Screener("top_correlation", k=100)) if is_wide else "gam",
        "extra_trees": Learner("forest", params=extra_trees),
        "boosting": Learner("boosting", params=boosting),
        "smooth_boosting": Learner("boosting", params=smooth_boosting),
    }
    if is_short:
        return library | {"forest": "forest"}
    rules = {"max_rules": 600, "learning_rate": 0.1, "choose": "min", "max_features": share}
    return library | ({} if is_wide else {"rulefit": Learner("rulefit", params=rules)})
