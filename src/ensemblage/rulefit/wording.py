"""Terms in words, in the columns' own names, levels and units. No rule is read back from these."""

import re
from decimal import Decimal

import numpy as np

from ensemblage.core.columns import as_moment
from ensemblage.core.table import Column
from ensemblage.rulefit.model import RuleModel
from ensemblage.rulefit.terms import Condition, Line, Term

_PLAIN = re.compile(r"[\w.+\-/%]+( [\w.+\-/%]+)*")
_KEYWORDS = {"and", "or", "not", "is", "in", "missing", "+", "-", "/"}


def quoted(text: str, mark: str) -> str:
    """A name or level as it is, unless it could be mistaken for part of the rule."""
    if _PLAIN.fullmatch(text) and _KEYWORDS.isdisjoint(text.lower().split()):
        return text
    return _enclosed(text, mark)


def _enclosed(text: str, mark: str) -> str:
    printable = "".join(c if c.isprintable() and c != "\\" else repr(c)[1:-1] for c in text)
    return mark + printable.replace(mark, 2 * mark) + mark


def name_text(column: Column) -> str:
    """A column's name. One that starts like a number is always in backticks."""
    is_like_number = column.name[:1] in "0123456789+-."
    return (_enclosed if is_like_number else quoted)(column.name, "`")


def _number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def value_text(column: Column, value: float) -> str:
    """One of a column's values, exactly."""
    if column.has_levels:
        return quoted(column.levels[int(value)], '"')
    if column.kind == "date":
        return as_moment(value).isoformat(" ").removesuffix(" 00:00:00")
    if column.kind == "boolean":
        return "true" if value > 0.5 else "false"
    return _number_text(value)


def _levels_text(name: str, column: Column, levels: tuple[int, ...], or_missing: bool) -> str:
    """The levels that are in, or those that are out if they are fewer."""
    others = sorted(set(range(len(column.levels))) - set(levels))
    negation, shown = ("not ", others) if len(others) < len(levels) else ("", list(levels))
    texts = [value_text(column, level) for level in shown]
    # "is not red or missing" would be read as "is neither".
    if len(texts) == 1 and not (negation and or_missing):
        return f"{name} is {negation}{texts[0]}"
    return f"{name} {negation}in {{{', '.join(texts)}}}"


def _range_text(name: str, column: Column, low: float, high: float) -> str:
    if column.kind == "boolean":
        return f"{name} is {'true' if low > 0 else 'false'}"
    above, below = ">", "<"
    if column.kind == "ordinal":
        above, below, low = ">=", "<=", np.floor(low) + 1
    if np.isinf(low):
        return f"{name} <= {value_text(column, high)}"
    if np.isinf(high):
        return f"{name} {above} {value_text(column, low)}"
    if column.kind == "ordinal" and low == np.floor(high):
        return f"{name} is {value_text(column, low)}"
    return f"{value_text(column, low)} {below} {name} <= {value_text(column, high)}"


def condition_text(condition: Condition, column: Column, says_missing: bool) -> str:
    """`age > 50 or missing`. A column that was complete has its fill stated once, elsewhere."""
    name, levels = name_text(column), condition.levels
    or_missing = condition.missing and says_missing
    if condition.only_missing:
        return f"{name} is missing"
    is_unbounded = np.isinf(condition.low) and np.isinf(condition.high)
    if is_unbounded if levels is None else len(levels) == len(column.levels):
        return f"{name} is not missing"
    text = (
        _range_text(name, column, condition.low, condition.high)
        if levels is None
        else _levels_text(name, column, levels, or_missing)
    )
    return f"{text} or missing" if or_missing else text


def _line_text(line: Line, column: Column, says_missing: bool) -> str:
    """The formula, and in brackets its limits and what a missing value counts as."""
    name = name_text(column)
    low, high, origin = (value_text(column, value) for value in (line.low, line.high, line.origin))
    is_formula = column.kind == "date" or line.kind == "hinge"
    missing = f", missing {name} as " if is_formula else ", missing as "
    fill = missing + value_text(column, line.fill) if says_missing else ""
    if not is_formula:
        return f"{name} [clipped: {low} to {high}{fill}]"
    # In decimals, since 0.3 - 0.1 is not 0.2 in floats.
    most = float(Decimal(repr(float(line.high))) - Decimal(repr(float(line.low))))
    if column.kind == "date":
        start, end = (origin, name) if line.direction > 0 else (name, origin)
        formula = f"max(0, days from {start} to {end})"
    elif line.direction < 0:
        formula = f"max(0, {origin} - {name})"
    else:
        shift = f"+ {origin[1:]}" if line.origin < 0 else f"- {origin}"
        formula = f"max(0, {name} {shift})"
    return f"{formula} [at most {_number_text(most)}{fill}]"


def term_parts(term: Term, model: RuleModel) -> list[str]:
    """A rule's conditions in words, or a line as a single part."""
    columns = {column.name: column for column in model.schema.columns}
    if isinstance(term, Line):
        return [_line_text(term, columns[term.column], term.column not in model.fills)]
    return [
        condition_text(c, columns[c.column], c.column not in model.fills) for c in term.conditions
    ]


def term_lines(term: Term, model: RuleModel) -> list[str]:
    """A term in words, with a line for each condition."""
    parts = term_parts(term, model)
    if len(parts) > 1:
        parts = [f"({part})" if part.endswith(" or missing") else part for part in parts]
    return [parts[0], *(f"and {part}" for part in parts[1:])]


def term_texts(model: RuleModel) -> list[str]:
    """Each of a model's terms in words."""
    return [" ".join(term_lines(term, model)) for term in model.terms]


def _level_like(model: RuleModel, column: Column, median: float) -> float:
    """For a median between two ordered levels, the one that every condition treats as it."""
    lower = np.floor([median])
    own = [f for term in model.terms for f in term.factors if f.column == column.name]
    is_lower = all(factor(lower) == factor(np.array([np.nan])) for factor in own)
    return float(lower[0] if is_lower else np.ceil(median))


def fill_texts(model: RuleModel) -> list[str]:
    """What a missing value counts as, in each column that had none in training."""
    texts = []
    for column in model.schema.columns:
        if (fill := model.fills.get(column.name)) is not None:
            fill = _level_like(model, column, fill) if column.kind == "ordinal" else fill
            texts.append(f"{name_text(column)} = {value_text(column, fill)}")
    return texts
