"""A survival model's held-out risks beside what was observed, in groups from low risk to high."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.periods import FollowUp
from ensemblage.core.scheme import distinct
from ensemblage.core.survival import risks
from ensemblage.core.text import figure
from ensemblage.core.uncertainty import Estimate
from ensemblage.evaluation import measures
from ensemblage.evaluation.scored import Scored
from ensemblage.plots.curves import plot_survival
from ensemblage.plots.style import legend_below
from ensemblage.report.blocks import Grid, Plot, numbers, percent, spans, words

_THIRDS = ("lowest third", "middle third", "highest third")
_FIFTHS = ("lowest fifth", "second fifth", "middle fifth", "fourth fifth", "highest fifth")
_EVENTS_FOR_FIFTHS, _STEPS = 100, 100


def _risks(scored: Scored) -> np.ndarray:
    return risks(scored.prediction)[:, -1]


def _groups(scored: Scored) -> dict[str, Scored]:
    """Groups of equal weight, which keep tied risks together."""
    names = _FIFTHS if scored.y[:, 1].sum() >= _EVENTS_FOR_FIFTHS else _THIRDS
    return {names[k]: part for k, part in scored.in_bins(_risks(scored), len(names)).items()}


def _survival(part: Scored, times: np.ndarray) -> np.ndarray:
    """Kaplan-Meier, which is unknown once the last person has been censored."""
    values = FollowUp.of(part.y, part.weights).survival.at(times)
    return np.where((times > part.y[:, 0].max()) & (values > 0), np.nan, values)


def _observed(part: Scored, horizon: float) -> Estimate:
    """Kaplan-Meier's risk. For plain rows, the influence of each gives Greenwood's error."""
    survival = _survival(part, np.array([horizon]))[0]
    if not survival > 0:
        return measures.UNDEFINED._replace(mean=1 - survival)
    time, weights = part.y[:, 0], part.weights / part.weights.sum()
    has_event, position = part.y[:, 1] * (time <= horizon), np.unique(time, return_inverse=True)[1]
    events = np.bincount(position, weights * has_event)
    at_risk = np.bincount(position, weights)[::-1].cumsum()[::-1]
    remaining = at_risk - events
    influence = has_event / remaining[position] - (events / at_risk / remaining).cumsum()[position]
    return measures.share(part.estimate(1 - survival + survival * influence))


def _draw(curves: pd.DataFrame, overall: np.ndarray, ax: Any) -> Any:
    legend_below(ax := plot_survival(curves, overall, ax))
    return ax


def risk_groups(scored: Scored) -> tuple[Grid, Plot]:
    """The table of calibration at the end of the last period, and each group's curve until then."""
    outcome: Any = scored.outcome
    horizon, groups = outcome.periods.ends[-1], _groups(scored)
    observed, _, lows, highs = zip(
        *(_observed(part, horizon) for part in groups.values()), strict=True
    )
    fields = [
        words("Predicted risk", groups),
        numbers("Rows", [len(distinct(part.rows)) for part in groups.values()], "{:,.0f}".format),
        numbers("Predicted", [part.average(_risks(part)) for part in groups.values()], percent),
        numbers("Observed", observed, percent),
        spans("95% interval", lows, highs, percent),
    ]
    legend = (
        "Rows are grouped by their held-out risk, and the observed risk is Kaplan-Meier's. Risks "
        "that can be believed are close to those observed."
    )
    times = np.linspace(0, horizon, _STEPS + 1)
    curves = pd.DataFrame([_survival(part, times) for part in groups.values()], [*groups], times)
    draw = partial(_draw, curves, _survival(scored, times))
    caption = "Kaplan-Meier curves. Better models pull them further apart."
    return (
        Grid("risks", f"Risk of the event by time {figure(horizon)}", fields, legend),
        Plot("Observed survival by predicted risk", draw, caption, narrower=1.4),
    )
