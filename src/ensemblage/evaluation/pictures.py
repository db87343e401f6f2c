"""From an evaluation's tables and records to its plots. Nothing is refitted."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.checks import listed, suggestion
from ensemblage.core.losses import placements
from ensemblage.core.outcomes import Classes
from ensemblage.core.scheme import distinct
from ensemblage.core.survival import Survival
from ensemblage.core.text import figure
from ensemblage.evaluation import curves
from ensemblage.evaluation.held_out import HeldOut
from ensemblage.evaluation.scored import Scored, event_position
from ensemblage.plots import predictions, stack
from ensemblage.superlearner.library import DISCRETE

OF_FOLDS, OF_ROWS = ("comparison", "weights"), ("fitted", "roc", "net_benefit")
_MOST_CURVES = 6


def plot_folds(result: Any, kind: str, ax: Any) -> Any:
    """One of the plots `OF_FOLDS`, which a result saved without its rows can still draw."""
    table = result.table
    if kind == "comparison":
        has_zero = result.model.outcome_.kind != "density"
        return stack.plot_comparison(
            table, result.fold_losses, result.name, result.loss_label, ax, has_zero=has_zero
        )
    if result.weights.empty:
        raise ValueError(f'plot("weights") is for a Super Learner, and {result.name} is not one.')
    if result.weights.isna().all().all():
        raise ValueError(
            'plot("weights") has nothing to draw: this meta-learner has no weights. '
            'Use plot("comparison").'
        )
    names = [name for name in table.index if name in result.weights]
    return stack.plot_weights(result.weights[names], [name in result.errors for name in names], ax)


def _chosen(held_out: HeldOut, names: Any, usual: list[str]) -> dict[str, Scored]:
    wanted = usual if names is None else [names] if isinstance(names, str) else list(names)
    if not wanted:
        raise ValueError(f"names is empty. Choose from {listed(held_out.records, 12)}.")
    for name in wanted:
        if name not in held_out.records:
            raise ValueError(
                f"names holds {name!r}, which was not scored. " + suggestion(name, held_out.records)
            )
    chosen = {name: Scored.of(held_out, name) for name in wanted}
    for name, scored in chosen.items():
        if not len(scored.rows):
            raise ValueError(f"{name!r} failed in every fold, so it has no predictions to draw.")
    return chosen


def _plot_net_benefit(models: dict[str, Scored], event: str, ax: Any) -> Any:
    first = next(iter(models.values()))
    # Above its highest predictions a model treats nobody, which for a rare event is most of 0 to 1.
    top = min(0.99, max(np.quantile(first.prediction, 0.995), 2 * first.average(first.y)))
    thresholds = np.linspace(0, top, 200)
    benefits = {name: curves.net_benefit(own, thresholds) for name, own in models.items()}
    everyone = curves.net_benefit(replace(first, prediction=np.ones(len(first.y))), thresholds)
    return predictions.plot_net_benefit(pd.DataFrame(benefits, thresholds), everyone, event, ax)


def _plot_classes(kind: str, models: dict[str, Scored], event: str, ax: Any) -> Any:
    if kind == "fitted":
        (own,) = models.values()
        bins = curves.calibration_bins(own)
        return predictions.plot_calibration(bins, own.prediction, own.weights, event, ax)
    if not all(np.ptp(own.y) for own in models.values()):
        raise ValueError(f'plot("{kind}") needs scored rows both with {event} and without.')
    if kind == "net_benefit":
        return _plot_net_benefit(models, event, ax)
    lines = {}
    for name, own in models.items():
        area = own.average(placements(own.y, own.prediction, own.weights))
        lines[f"{name} (AUC {area:.3f})"] = curves.roc_curve(own)
    return predictions.plot_roc(lines, event, ax)


def plot_rows(
    held_out: HeldOut, ranked: list[str], kind: str, ax: Any, positive_class: Any, names: Any
) -> Any:
    """One of the plots `OF_ROWS`. By default, curves show the model and the best of `ranked`."""
    outcome, subject = held_out.outcome, next(iter(held_out.records))
    rivals = [name for name in ranked if name not in (subject, DISCRETE)]
    usual = [subject, *(name for name in rivals if not np.isnan(held_out.records[name]).any())]
    if kind == "fitted" and outcome.kind in ("multiclass", "density"):
        raise ValueError(
            f'plot("fitted") is not defined for a {outcome.kind} outcome, whose prediction is not '
            'one number a row. Use the table of metrics, or an evaluation\'s plot("comparison").'
        )
    position = event_position(outcome, positive_class)
    models = _chosen(held_out, names, usual[: 1 if kind == "fitted" else _MOST_CURVES])
    if kind == "fitted" and len(models) > 1:
        raise ValueError(f'plot("fitted") draws one model, but names holds {listed(models)}.')
    if isinstance(outcome, Classes):
        if position is None:
            raise ValueError(
                f'plot("{kind}") sets one class against the rest. '
                f"Give positive_class, one of {listed(outcome.classes)}."
            )
        label = outcome.classes[position]
        event = label if isinstance(label, str) else f"class {label}"
        events = {name: own.against_rest(position) for name, own in models.items()}
        return _plot_classes(kind, events, event, ax)
    if isinstance(outcome, Survival):
        events = {name: own.at_horizon() for name, own in models.items()}
        event = f"the event by time {figure(outcome.periods.ends[-1])}"
        return _plot_classes(kind, events, event, ax)
    if kind != "fitted":
        raise ValueError(
            f'plot("{kind}") is for classes or survival, but the outcome is {outcome.kind}.'
        )
    ((name, own),) = models.items()
    rows, is_cohort = distinct(own.rows), not len(held_out.folds[0][0])
    label = "Prediction" if is_cohort else "Out-of-fold prediction"
    return predictions.plot_fitted(held_out.predictions(name)[rows], held_out.y[rows], label, ax)
