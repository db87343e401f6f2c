"""The data as it was read: its rows, outcome and columns, and what was left out."""

from collections.abc import Sequence

import numpy as np

from ensemblage.core.checks import counted
from ensemblage.core.columns import as_moment
from ensemblage.core.outcomes import Classes
from ensemblage.core.table import Column
from ensemblage.core.text import figure
from ensemblage.report.blocks import (
    Block,
    Bullets,
    Grid,
    Section,
    Text,
    joined,
    numbers,
    percent,
    span,
    words,
)
from ensemblage.report.subject import Subject

_MOST_COLUMNS, _FEW_CODES, _ROWS_A_CODE = 200, 5, 5
_TYPES = {"boolean": "true or false", "ordinal": "ordered category"}
_OUTCOMES = {
    "continuous": "a number",
    "count": "a count",
    "fraction": "a fraction from 0 to 1",
    "density": "a number, whose whole distribution is predicted",
    "survival": "the time to an event",
}


def _quartiles(values: np.ndarray, is_date: bool = False) -> str:
    """Not the extremes, each of which is one row's value."""
    show = (lambda days: as_moment(days).date().isoformat()) if is_date else figure
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
    return f"median {show(median)}, middle half {span(low, high, show)}"


def _fitted_on(subject: Subject) -> str:
    columns, result = counted(len(subject.model.schema_.columns), "column"), subject.result
    if subject.n_rows is None:
        return f"The model was fitted on {columns}."
    groups = f" in {counted(result.n_groups, 'group')}" if result and result.n_groups else ""
    weighted = " The rows have case weights." * subject.is_weighted
    return (
        f"The model was fitted on {counted(subject.n_rows, 'row')}{groups} and {columns}.{weighted}"
    )


def _outcome(subject: Subject) -> str:
    outcome, held_out = subject.model.outcome_, subject.held_out
    start = "The outcome" + (f", {subject.target}," if subject.target else "")
    y = None if held_out is None else held_out.y[held_out.scheme.weights > 0]
    if isinstance(outcome, Classes):
        classes = [f"“{name}”" for name in outcome.classes]
        if y is not None:
            sizes = (f"({counted(n, 'row')}, {percent(n / len(y))})" for n in outcome.counts(y))
            classes = [f"{name} {size}" for name, size in zip(classes, sizes, strict=True)]
        event = "" if subject.positive is None else f" Probabilities are of “{subject.positive}”."
        return f"{start} has the classes {joined(classes)}.{event}"
    what = f"{start} is {_OUTCOMES[outcome.kind]}"
    if outcome.kind == "survival" and subject.target:
        what = f"The outcome is {subject.target}"
    if held_out is None or y is None:
        return f"{what}."
    if outcome.kind == "survival":
        events = counted(int(y[:, 1].sum()), "event")
        return f"{what}, with {events}. Time followed: {_quartiles(y[:, 0])}."
    exposure = " Each row has its own exposure." * (held_out.exposure is not None)
    return f"{what}: {_quartiles(y)}.{exposure}"


def _left_out(subject: Subject) -> list[str]:
    schema, held_out, found = subject.model.schema_, subject.held_out, []
    why = "its text differs in nearly every row, as an identifier's does"
    if held_out is None:  # a model file drops the levels of a column that the model never reads
        why = "it is an identifier, or a category that the model does not use"
    else:
        is_absent = np.isnan(held_out.y).reshape(len(held_out.y), -1).any(axis=1)
        is_used = held_out.scheme.weights > 0
        is_scored = np.isin(np.arange(len(is_used)), held_out.rows)
        reasons = {
            "the outcome is missing": is_absent,
            "weight 0, or outside the chosen subset": ~is_used & ~is_absent,
            "trained on, but never held out, so not part of the score": is_used & ~is_scored,
        }
        found += [
            f"{counted(int(rows.sum()), 'row')}: {reason}."
            for reason, rows in reasons.items()
            if rows.any()
        ]
    kept = set(schema.names)
    found += [f"Column “{name}”: {why}." for name in schema.input_names if name not in kept]
    if subject.is_rules and subject.model.exclude is not None:
        excluded = schema.resolve(subject.model.exclude, "exclude")
        found += [f"Column “{name}”: it was excluded." for name in excluded]
    return found


def _with_shares(names: Sequence[str], counts: np.ndarray) -> list[str]:
    if not counts.any():
        return list(names)
    return [f"{name} ({percent(n / counts.sum())})" for name, n in zip(names, counts, strict=True)]


def _values(subject: Subject, column: Column, values: np.ndarray) -> str:
    known = values[~np.isnan(values)]
    if column.has_levels:
        if not subject.may_list(column):
            return counted(len(column.levels), "level")
        counts = np.bincount(known.astype(int), minlength=len(column.levels))
        return (" < " if column.kind == "ordinal" else ", ").join(
            _with_shares(column.levels, counts)
        )
    if not len(known):
        return ""
    codes, counts = np.unique(known, return_counts=True)
    if column.kind == "number" and len(codes) <= _FEW_CODES and counts.min() >= _ROWS_A_CODE:
        return ", ".join(_with_shares([figure(code) for code in codes], counts))
    if column.kind == "boolean":
        return f"{percent(known.mean())} true"
    return _quartiles(known, column.kind == "date")


def _columns(subject: Subject) -> Grid:
    every, rows = subject.model.schema_.columns, subject.rows
    columns = every[:_MOST_COLUMNS]
    values = np.empty((len(columns), 0)) if rows is None else rows.data.table.values[: len(columns)]
    fields = [
        words("Column", (column.name for column in columns)),
        words("Type", (_TYPES.get(column.kind, column.kind) for column in columns)),
    ]
    texts = [_values(subject, *pair) for pair in zip(columns, values, strict=True)]
    fields += [words("Values", texts)] * any(texts)
    if rows is not None:
        fields.append(numbers("Missing", np.isnan(values).sum(axis=1), "{:,.0f}".format))
    cut = f"The first {len(columns)} of {len(every):,} columns." * (len(columns) < len(every))
    return Grid("columns", "Columns", fields, cut)


def data(subject: Subject, notes: Sequence[str]) -> Section:
    """The second section, with the caller's `notes` on how the data was read."""
    blocks: list[Block] = [Text(f"{_fitted_on(subject)} {_outcome(subject)}")]
    if subject.rows is not None and subject.rows.evaluated is None:
        given = counted(len(subject.rows.data), "row")
        blocks.append(
            Text(
                f"The columns' values, the rows that rules cover and the dependence plots are of "
                f"the {given} given for this page, which need not be those of the fit.",
                "caution",
            )
        )
    blocks += [Bullets("How it was read", notes), Bullets("Left out", _left_out(subject))]
    return Section("data", "The data", [*blocks, _columns(subject)])
