"""A rule model as a table, and in print."""

from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.checks import counted
from ensemblage.core.text import figure, table_text
from ensemblage.rulefit.model import RuleModel
from ensemblage.rulefit.terms import Line
from ensemblage.rulefit.wording import fill_texts, name_text, term_texts, value_text

_WIDTH = 100


def by_importance(model: RuleModel) -> np.ndarray:
    """The positions of the terms, most important first."""
    return (-model.importances.sum(axis=0)).argsort(kind="stable")


def rules_table(model: RuleModel, classes: np.ndarray | None) -> pd.DataFrame:
    """One row a term or, if `classes` have a score each, one for each class that uses it."""
    scores, terms = np.nonzero(model.coefficients)
    order = (-model.importances[scores, terms]).argsort(kind="stable")
    scores, terms, texts = scores[order], terms[order], term_texts(model)
    table = pd.DataFrame(
        {
            "term": pd.Series([texts[j] for j in terms], dtype=str),
            "kind": pd.Series([model.terms[j].kind for j in terms], dtype=str),
            "coefficient": model.coefficients[scores, terms],
            "support": model.supports[terms],
            "importance": model.importances[scores, terms],
            "n_conditions": np.array([model.terms[j].size for j in terms], np.int64),
        }
    )
    return table if classes is None else table.assign(**{"class": classes[scores]})


def _listing(opening: str, items: list[str], separator: str) -> list[str]:
    return [opening, *(item + separator for item in items[:-1]), f"{items[-1]}."]


def _notes(model: RuleModel) -> list[list[str]]:
    """Each note in pieces that must stay on one line."""
    columns, found = model.schema.columns, []
    if any(isinstance(term, Line) for term in model.terms):
        found.append(["A value beyond a limit where its column is clipped counts as that limit."])
    if fills := fill_texts(model):
        found.append(_listing("A missing value counts as:", fills, ";"))
    conditions = [c for term in model.terms if not isinstance(term, Line) for c in term.conditions]
    if any(condition.column not in model.fills for condition in conditions):
        start = "In other columns, a" if fills else "A"
        found.append([f"{start} missing value meets a condition only if the condition says so."])
    for column in columns:
        if column.has_levels:
            texts = [value_text(column, level) for level in range(len(column.levels))]
            separator = " <" if column.kind == "ordinal" else ","
            found.append(_listing(f"Levels of {name_text(column)}:", texts, separator))
    if any(column.has_levels for column in columns):
        found.append(["Any other level counts as missing."])
    if any(column.kind == "date" for column in columns):
        found.append(["Dates and times are in UTC."])
    return found


def notes(model: RuleModel) -> list[str]:
    """What a reader needs, besides the table, to work out a prediction by hand."""
    return [" ".join(pieces) for pieces in _notes(model)]


def _wrapped(pieces: list[str]) -> list[str]:
    lines = pieces[:1]
    for piece in pieces[1:]:
        if len(lines[-1]) + len(piece) < _WIDTH:
            lines[-1] += f" {piece}"
        else:
            lines.append(f"  {piece}")
    return lines


def _digits(model: RuleModel) -> int:
    """Six, or more if large numbers, such as a year times its slope, leave a small difference."""
    largest = np.abs(np.append(model.coefficients * model.means, model.intercepts)).max()
    ratio = largest / (model.importances.max(initial=0) or np.inf)
    return min(17, 6 + int(np.log10(max(ratio, 1))))


def _section(table: pd.DataFrame, intercept: float, digits: int) -> str:
    shown = pd.DataFrame(
        {
            "coefficient": [figure(value, digits) for value in (intercept, *table["coefficient"])],
            "support": ["", *(f"{share:.1%}" for share in table["support"])],
            "importance": ["", *(figure(value, 3) for value in table["importance"])],
            "term": ["(intercept)", *table["term"]],
        }
    )
    for name in shown.columns[:-1]:
        shown[name] = shown[name].str.rjust(max(len(name), shown[name].str.len().max()))
    return table_text(shown, index=False)


def model_text(estimator: Any) -> str:
    """The whole fitted model."""
    model, table = estimator.model_, estimator.rules()
    size = counted(sum(term.size for term in model.terms), "condition")
    lines = [f"{type(estimator).__name__}: {counted(len(model.terms), 'term')} with {size}"]
    for k, name in enumerate(estimator.score_names_):
        own = table[table["class"] == estimator.classes_[k]] if "class" in table else table
        formula = "the intercept, plus each coefficient times its term (1 if a rule holds)."
        lines += ["", f"{name[0].upper()}{name[1:]}: {formula}"]
        lines += ["", _section(own, model.intercepts[k], _digits(model))]
    if len(estimator.score_names_) > 1:
        lines += ["", "The probabilities are in proportion to exp(score)."]
    if remarks := _notes(model):
        lines += ["", *(line for pieces in remarks for line in _wrapped(pieces))]
    return "\n".join(lines)
