"""An evaluation in words and in print."""

from typing import Any

import numpy as np

from ensemblage.core.checks import counted
from ensemblage.core.text import figure
from ensemblage.superlearner.library import DISCRETE, ENSEMBLE

SHORT_STACKING = "The weights were chosen on these folds, which flatters the ensemble a little."


def design(result: Any) -> str:
    """How the model was scored."""
    kind = "Nested cross-validation" if result.name == ENSEMBLE else "Cross-validation"
    kind = "Short stacking" if result.short_stacking else kind
    groups = "" if result.n_groups is None else f" in {counted(result.n_groups, 'group')}"
    folds = counted(len(result.fold_losses), "time-ordered fold" if result.time_ordered else "fold")
    return f"{kind}: {counted(result.n_rows, 'row')}{groups}, {folds}"


def _by(change: float, low: float, high: float) -> str:
    return f"by {figure(change, 3)} (95% interval {figure(low, 3)} to {figure(high, 3)})"


def verdict(result: Any) -> str:
    """Whether stacking beat the discrete choice, or another model beat the mean."""
    if result.name == ENSEMBLE and result.model.discrete:
        return "The model is the discrete choice, so nothing was stacked."
    subject, rival, row = (
        ("Stacking", "choosing the single best learner", result.table.loc[DISCRETE])
        if result.name == ENSEMBLE
        else ("The model", "predicting the mean", result.table.loc["mean"])
    )
    change, low, high = row["difference"], row["difference_low"], row["difference_high"]
    if low == high == 0:
        return f"{subject} came to the same as {rival}."
    if low > 0:
        return f"{subject} did better than {rival}: it lowered the loss {_by(change, low, high)}."
    if high < 0:
        return f"{subject} did worse than {rival}: it raised the loss {_by(-change, -high, -low)}."
    if np.isnan(low):
        return "Too few rows or groups were held out to give an interval."
    return (
        f"{subject} was not clearly better or worse than {rival}: the 95% interval of the "
        f"difference, {figure(low, 3)} to {figure(high, 3)}, spans 0."
    )


def result_parts(result: Any) -> list[Any]:
    """The summary, under the design and the loss, and over the verdict."""
    origin = (
        f"inferred from the {result.model.outcome_.kind} outcome"
        if result.loss_inferred
        else "as given"
    )
    return [
        design(result),
        f"Loss: {result.loss_label} ({origin})",
        result.table,
        verdict(result),
        *[SHORT_STACKING] * result.short_stacking,
        *(f"{name} failed: {error}" for name, error in result.errors.items()),
    ]
