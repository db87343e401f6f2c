"""The table of metrics: which measures suit an outcome, for each model and each subgroup."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core import losses
from ensemblage.core.inputs import labelled_vector
from ensemblage.core.outcomes import Classes
from ensemblage.core.scheme import distinct
from ensemblage.core.uncertainty import Estimate
from ensemblage.evaluation import measures
from ensemblage.evaluation.held_out import HeldOut
from ensemblage.evaluation.measures import calibration, mean_loss
from ensemblage.evaluation.scored import Scored, event_position


def _measured(scored: Scored) -> dict[str, Estimate]:
    """The measures that suit the outcome, by name."""
    outcome = scored.outcome
    if isinstance(outcome, Classes):
        proper = {loss.name: mean_loss(scored, loss) for loss in (losses.BRIER, losses.LOG_LOSS)}
        if outcome.kind == "binary":
            return {"auc": measures.auc([scored])} | proper | calibration(scored)
        area = measures.auc([scored.against_rest(k) for k in range(len(outcome.classes))])
        right = scored.estimate((scored.y == scored.prediction.argmax(axis=1)) * 1.0)
        return {"auc": area} | proper | {"accuracy": measures.share(right)}
    if outcome.kind == "count":
        own = {
            "deviance_explained": measures.deviance_explained(scored),
            "poisson_deviance": mean_loss(scored, losses.POISSON_DEVIANCE),
        }
    elif outcome.kind in ("continuous", "fraction"):
        own = {
            "r2": measures.r_squared(scored, scored.y),
            "rmse": measures.root_mean_square(scored),
        }
        if outcome.kind == "fraction":
            own["log_loss"] = mean_loss(scored, losses.LOG_LOSS)
    else:
        own = {loss.name: mean_loss(scored, loss) for loss in outcome.losses}
        if outcome.kind != "survival":
            return own
        events = scored.at_horizon()
        return {"auc": measures.auc([events])} | own | calibration(events)
    return own | {"mae": mean_loss(scored, losses.ABSOLUTE_ERROR)} | calibration(scored)


def subgroups(source: Any, by: Any) -> pd.Categorical | None:
    """`by`, one value for each row of `source`, in the order of its categories if it has any."""
    return None if by is None else pd.Categorical(labelled_vector(source, "by", by))


def _measured_alone(part: Scored) -> dict[str, Estimate]:
    """A subgroup's measures. If it is all of one group, the question is about that group alone."""
    outcome = part.outcome.in_subgroup(part.y, part.weights)
    if outcome is None:
        return dict.fromkeys(_measured(part), measures.UNDEFINED)
    return _measured(replace(part, outcome=outcome, scheme=part.scheme.for_spread_of(part.rows)))


def metrics_table(
    held_out: HeldOut, names: Iterable[str], by: pd.Categorical | None, positive_class: Any
) -> pd.DataFrame:
    """One row for each subgroup, name and metric. The first of `names` must not have failed."""
    outcome = held_out.outcome
    position = event_position(outcome, positive_class)
    models = {name: Scored.of(held_out, name) for name in names}
    if position is not None:
        models = {name: own.against_rest(position) for name, own in models.items()}
    codes = np.zeros(len(held_out.y), int) if by is None else by.codes
    present = np.unique(codes[next(iter(models.values())).rows])
    measure = _measured if by is None else _measured_alone
    records, metrics = [], dict[str, Estimate]()
    for code in sorted(present, key=lambda code: code < 0):
        chosen = codes == code
        for name, whole in models.items():
            own = whole if by is None else whole.take(chosen[whole.rows])
            metrics = measure(own) if len(own.y) else dict.fromkeys(metrics, measures.UNDEFINED)
            n_rows = len(distinct(own.rows))
            records += [(code, name, metric, *found, n_rows) for metric, found in metrics.items()]
    columns = ["by", "name", "metric", "estimate", "se", "low", "high", "n_rows"]
    table = pd.DataFrame(records, columns=columns)
    if by is None:
        del table["by"]
    else:
        table["by"] = pd.Categorical.from_codes(table["by"], dtype=by.dtype)
    if isinstance(outcome, Classes) and position is not None:
        table["positive_class"] = outcome.classes[position]
    n_records = np.count_nonzero(held_out.scheme.weights[held_out.rows])
    if failed := [name for name, own in models.items() if len(own.rows) < n_records]:
        table["failed"] = table["name"].isin(failed)
    return table
