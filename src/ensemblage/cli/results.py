"""An evaluated model in print and in pictures, as `fit` and `demo` show it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from ensemblage.cli.saved import is_rules
from ensemblage.core.columns import label
from ensemblage.core.text import figure, table_text
from ensemblage.evaluation.display import design
from ensemblage.evaluation.result import Evaluation
from ensemblage.report.answer import against_one_curve

_HEADLINES = {"r2": "R²", "rmse": "RMSE", "deviance_explained": "deviance explained"}
_HEADLINES |= {"auc": "AUC", "brier": "Brier score", "accuracy": "accuracy"}


def remark(model: Any, positive: Any) -> str:
    """What a score refers to: the class that is the event, or the time."""
    if model.outcome_.kind != "survival":
        return "" if positive is None else f"The positive class is {label(positive)!r}."
    if model.horizon is not None:
        return f"The AUC and the Brier score are of the risk by time {model.horizon:g}."
    return (
        f"The Brier score is averaged over follow-up, at most to time {model.times_[-1]:g}, "
        "and the AUC is of the risk by its end."
    )


def score_text(result: Evaluation, positive: Any = None) -> str:
    """The familiar measures, with their intervals."""
    table = result.metrics(positive_class=positive)
    own = table[(table["name"] == result.name) & table["metric"].isin(_HEADLINES)]
    parts = [
        f"{_HEADLINES[row['metric']]} {figure(row['estimate'], 3)} "
        f"({figure(row['low'], 3)} to {figure(row['high'], 3)})"
        for _, row in own.iterrows()
    ]
    lines = [f"On rows that it never saw, with 95% intervals: {', '.join(parts)}."] * bool(parts)
    if result.model.outcome_.kind in ("density", "survival"):
        lines.append(f"The model {against_one_curve(result)}")
    return "\n".join(filter(None, [*lines, remark(result.model, positive)]))


def kept_score(result: Evaluation, score: str) -> str:
    """The score with how it was got, for a model file."""
    return f"{design(result)}.\n{score}"


def _weights_text(result: Evaluation) -> str:
    model, by_fold = result.model, result.weights
    table = pd.DataFrame(
        {"weight": model.weights_, "lowest": by_fold.min(), "highest": by_fold.max()},
        index=model.learner_names_,
    )
    shown = table.sort_values("weight", ascending=False, kind="stable").map("{:7.3f}".format)
    title = "Weights in the final model, with their lowest and highest over the outer folds:"
    return f"{title}\n\n{table_text(shown.rename(columns='{:>7}'.format))}"


def paragraphs(result: Evaluation, score: str) -> list[Any]:
    """The honest score beside the rules or the weights."""
    if is_rules(result.model):
        return [result.model, result, score]
    return [result, _weights_text(result), score]


def row_plots(model: Any, positive: Any) -> list[str]:
    """The plots of predictions against outcomes that suit a model."""
    one_class = [] if positive is None else ["roc"]
    of_risks = ["fitted", "roc"]
    kinds = {"binary": of_risks, "survival": of_risks, "multiclass": one_class, "density": []}
    return kinds.get(model.outcome_.kind, ["fitted"])


def drawings(result: Evaluation, positive: Any = None) -> dict[str, Callable[[], Any]]:
    """The plots that suit the model and its outcome, by name."""
    model = result.model
    kinds = ["comparison"] if is_rules(model) else ["comparison", "weights"]
    plots: dict[str, Callable[[], Any]] = {name: partial(result.plot, name) for name in kinds}
    for name in row_plots(model, positive):
        plots[name] = partial(result.plot, name, positive_class=positive)
    if is_rules(model):
        plots |= {"rules": model.plot, "importance": partial(model.importance, plot=True)}
    return plots
