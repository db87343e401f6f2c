"""Which columns the model leans on, and how its prediction depends on each."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from ensemblage.core.text import figure
from ensemblage.report.blocks import (
    Block,
    Gallery,
    Grid,
    Plot,
    Section,
    Text,
    numbers,
    short,
    spans,
    words,
)
from ensemblage.report.rules import came_back
from ensemblage.report.sensitivity import Summarised, sample, sensitivity
from ensemblage.report.subject import Rows, Subject
from ensemblage.superlearner.dependence import partial_dependence

_LISTED, _DRAWN, _MOST_CLASSES = 20, 6, 12  # columns, columns, and curves in one plot
_SHUFFLED_ROWS, _AVERAGED_ROWS, _RULE_ROWS, _POINTS = 1000, 300, 5000, 20
_PREDICTIONS, _MOST_REPEATS = 200_000, 5  # the most rows that fold models predict, in all


def _decimals_of(values: pd.Series) -> Callable[[float], str]:
    """Four digits for the largest value, and as many decimals for the rest."""
    largest = values.abs().max()
    if not 1e-5 <= largest < 1e12:
        return short
    return f"{{:z.{max(0, 3 - math.floor(math.log10(largest)))}f}}".format


def _grid(values: pd.Series, heading: str, legend: str, more: list[Any], n_columns: int) -> Grid:
    shown = numbers(heading, values, _decimals_of(values), values.max())
    fields = [words("Column", values.index), shown, *more]
    cut = f" The first {len(values)} of {n_columns:,} columns." * (len(values) < n_columns)
    return Grid("importance", "Importance", fields, legend + cut)


def _of_rules(subject: Subject, stability: Any) -> tuple[pd.Series, Grid]:
    table = subject.model.importance(positive_class=subject.positive).set_index("feature")
    used = table.loc[table["importance"] > 0, "importance"]
    values = used.head(_LISTED)
    legend = "A column has its own terms' importance, and an equal share of each rule that uses it."
    stable = came_back(stability, values.index, columns=True)
    return values, _grid(values, "Importance", legend, stable, len(used))


def _by_shuffling(subject: Subject, rows: Rows) -> tuple[pd.Series, Grid]:
    """Held-out permutation importance if the fold models are there, and the table is not huge."""
    result, n_columns = subject.result, len(subject.model.schema_.columns)
    shuffled = sample(rows.data, _SHUFFLED_ROWS)
    values = sensitivity(Summarised.of(subject.model), shuffled).head(_LISTED)
    if result is not None and result.kept_models is not None and rows.evaluated is not None:
        affordable = _PREDICTIONS // (len(result.rows().rows) * max(1, len(values)))
        if len(values) and (n_repeats := min(_MOST_REPEATS, affordable)):
            table = result.permutation_importance(rows.evaluated, list(values.index), n_repeats)
            values = table.set_index("feature")["importance"]
            legend = (
                f"Permutation importance: the rise in held-out {result.loss_label} when a column "
                "is shuffled. Columns that go together share their importance."
            )
            interval = spans("95% interval", table["low"], table["high"], _decimals_of(values))
            return values, _grid(values, "Rise in loss", legend, [interval], n_columns)
    legend = (
        f"The root mean square change in the final model's prediction when a column is shuffled, "
        f"in {len(shuffled):,} rows. It shows what the model uses, not whether that helps."
    )
    return values, _grid(values, "Change in prediction", legend, [], n_columns)


def _predicted(subject: Subject) -> str:
    outcome = subject.model.outcome_
    if outcome.kind == "survival":
        return f"chance of the event by time {figure(outcome.periods.ends[-1])}"
    if subject.positive is not None:
        return f"probability of “{subject.positive}”"
    names = {"multiclass": "probability of each class", "count": "rate"}
    return names.get(outcome.kind, "prediction")


def _dependence(subject: Subject, rows: Rows, importance: pd.Series) -> list[Block]:
    model = subject.model
    if subject.positive is None and len(getattr(model, "classes_", ())) > _MOST_CLASSES:
        return [Text("There are too many classes to draw. Name one as positive_class.", "small")]
    columns = model.schema_.select(importance.index[importance > 0]).columns
    names = [column.name for column in columns if subject.may_list(column)][:_DRAWN]
    data = sample(rows.data, _RULE_ROWS if subject.is_rules else _AVERAGED_ROWS)
    draw = (
        partial(model.partial_dependence, data.table.raw(), scale="response")
        if subject.is_rules
        else partial(partial_dependence, Summarised.of(model), data.table, grid=_POINTS)
    )
    options = {"sample_weight": data.weights, "positive_class": subject.positive}
    plots = [Plot(name, partial(draw, name, **options)) for name in names]
    meaning = (
        f"Each plot sets one column to each of its values, and averages the {_predicted(subject)} "
        f"over {len(data):,} rows. All have the same scale. Marks along the bottom show where the "
        "data lie. The plots describe the model, not what changing a column would cause."
    )
    return [Gallery(plots, panels=True, heading="Partial dependence", legend=meaning)]


def influence(subject: Subject, stability: pd.DataFrame | None) -> Section:
    """Importance and dependence. Without rows, only a rule model has the first."""
    rows, blocks = subject.rows, list[Block]()
    if subject.is_rules:
        values, grid = _of_rules(subject, stability)
    elif rows is not None:
        values, grid = _by_shuffling(subject, rows)
    if (subject.is_rules or rows is not None) and len(values):
        blocks = [grid, *(() if rows is None else _dependence(subject, rows, values))]
    return Section("influence", "Importance and dependence", blocks)
