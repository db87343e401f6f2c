"""Our models with their defaults, each as a function from a split to a measurement."""

from typing import Any

import ensemblage as en
from benchmarks.peers import Measurement, measure, timed
from benchmarks.tables import Split


def model(name: str, split: Split, **settings: Any) -> Any:
    """A learner by name, or the Super Learner with the "default" or the "broad" library."""
    settings = {"random_state": 0} | settings
    if name in ("default", "broad"):
        kind = en.SuperLearnerClassifier if split.binary else en.SuperLearnerRegressor
        return kind(None if name == "default" else name, **settings)
    if name == "rulefit":
        return (en.RuleFitClassifier if split.binary else en.RuleFitRegressor)(**settings)
    return en.learners.BY_NAME[name][split.binary](**settings)


def conditions(rules: Any) -> float:
    return float(rules.rules()["n_conditions"].sum())


def measured(name: str, split: Split) -> Measurement:
    """`name` is as for `model`, or "evaluate" for the default ensemble's nested run."""
    if name == "evaluate":
        return Measurement(timed(lambda: en.evaluate(model("default", split), split.X, split.y))[0])
    return measure(model(name, split), split, size=conditions if name == "rulefit" else None)


def warm_up(split: Split) -> None:
    """Compile and import everything, so that no timing pays for it."""
    for name in ("broad", "rulefit"):
        model(name, split).fit(split.X, split.y).predict(split.X)
