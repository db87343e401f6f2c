"""Candidate terms of one column each: lines, hinges and dummies."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ensemblage.core.design import MAX_DUMMIES
from ensemblage.core.levels import common_levels, median_of_sorted, sorted_known
from ensemblage.core.table import Column, Table
from ensemblage.rulefit.decimals import readable_cut, shortest_between
from ensemblage.rulefit.terms import Condition, Line, Rule, Term

KNOTS = np.arange(1, 12) / 12
_SKETCH = 512  # quantiles that stand for a column in its terms' standard deviations


def _median(known: np.ndarray) -> float:
    """The median, without the last digits that averaging two values can add."""
    return float(f"{median_of_sorted(known):.15g}")


def typical_value(table: Table, source: int) -> float:
    """The median, or the commonest level: what a missing value counts as."""
    column, known = table.schema.columns[source], sorted_known(table.values[source])
    if column.kind == "category":
        return float(np.bincount(known.astype(np.intp), minlength=1).argmax())
    return _median(known)


@dataclass(frozen=True)
class MainEffect:
    """A candidate, and its standard deviation."""

    term: Term
    spread: float
    n_levels: int = 2  # of a dummy's column


def _round_quantiles(known: np.ndarray, shares: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """For each share, the shortest decimal that lies within `slack` of that quantile."""
    last = len(known) - 1
    low = known[np.rint((shares - slack) * last).astype(np.intp)]
    high = known[np.rint((shares + slack) * last).astype(np.intp)]
    # A rank of few rows is one value, whose digits past the third or so say nothing.
    spread = known[3 * last // 4] - known[last // 4] or known[-1] - known[0]
    noise = 2e-3 * np.minimum(np.abs(low), spread)
    return shortest_between(low - noise, high + noise)


def _lines(
    column: Column, known: np.ndarray, clip: float, hinges: bool, line: bool
) -> list[MainEffect]:
    slack = np.array([clip / 2, clip / 2, *np.full(len(KNOTS), 0.02)])
    low, high, *knots = _round_quantiles(known, np.array([clip, 1 - clip, *KNOTS]), slack).tolist()
    if low >= high or clip == 0:  # nearly constant: clipping would leave nothing
        low, high = float(known[0]), float(known[-1])
    name, fill = column.name, _median(known)
    terms = [Line(name, low, high, fill, low if column.kind == "date" else 0.0)] if line else []
    for knot in sorted({knot for knot in knots if low < knot < high}) if hinges else []:
        terms += [
            Line(name, knot, high, fill, knot, 1, "hinge"),
            Line(name, low, knot, fill, knot, -1, "hinge"),
        ]
    sketch = (
        known
        if len(known) <= _SKETCH
        else known[np.arange(_SKETCH) * (len(known) - 1) // (_SKETCH - 1)]
    )
    bounds = np.array([(term.low, term.high) for term in terms]).reshape(-1, 2)
    spreads = sketch.clip(bounds[:, :1], bounds[:, 1:]).std(axis=1).tolist()
    return [
        MainEffect(term, spread) for term, spread in zip(terms, spreads, strict=True) if spread > 0
    ]


def _dummies(
    table: Table, source: int, known: np.ndarray, is_kept: bool
) -> list[tuple[Condition, float]]:
    """Conditions for a category's levels, or for the higher of two values, with their shares."""
    column, name = table.schema.columns[source], table.schema.columns[source].name
    typical = typical_value(table, source)
    if column.kind == "category":
        counts, common = common_levels(known, len(column.levels), MAX_DUMMIES)
        common = common[common != typical] if is_kept or len(common) == 2 else common
        is_complete = len(known) == len(table)
        return [
            (
                Condition(name, levels=(level,), missing=is_complete and level == typical),
                counts[level] / len(table),
            )
            for level in common.tolist()
        ]
    cuts = [readable_cut(known, value) for value in np.unique(known)[:-1][:MAX_DUMMIES]]
    return [
        (Condition(name, low=cut, missing=typical > cut), float((known > cut).mean()))
        for cut in cuts
    ]


def main_effects(
    table: Table, kinds: Collection[str], clip: float, keep: Collection[str]
) -> list[MainEffect]:
    """The lines, hinges and dummies that `kinds` asks for, and those of the columns in `keep`."""
    effects: list[MainEffect] = []
    for source in table.schema.order:
        column, known = table.schema.columns[source], sorted_known(table.values[source])
        if not len(known) or known[0] == known[-1]:
            continue
        is_kept = column.name in keep
        has_line = is_kept or "linear" in kinds
        has_two_values = known[known.searchsorted(known[0], "right")] == known[-1]
        if column.has_levels or column.kind == "boolean" or (has_two_values and "rules" in kinds):
            for condition, share in _dummies(table, source, known, is_kept) if has_line else []:
                rule = Rule((condition,), "rule" if "rules" in kinds else "linear")
                spread = float(np.sqrt(share * (1 - share)))
                effects.append(MainEffect(rule, spread, max(2, len(column.levels))))
        else:
            has_hinges = "hinges" in kinds and not has_two_values
            effects += _lines(column, known, clip, has_hinges, has_line)
    return effects
