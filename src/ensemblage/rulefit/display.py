"""A rule model as a table, and in print."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.checks import counted
from ensemblage.core.table import Column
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


def _notes(model: RuleModel, may_list: Callable[[Column], bool] | None = None) -> list[list[str]]:
    """Each note in pieces that must stay on one line."""
    columns, found = model.schema.columns, []
    if any(isinstance(term, Line) and term.kind == "linear" for term in model.terms):
        found.append(["A value beyond a limit where its column is clipped counts as that limit."])
    if fills := fill_texts(model):
        found.append(_listing("A missing value counts as:", fills, ";"))
    conditions = [c for term in model.terms if not isinstance(term, Line) for c in term.conditions]
    if any(condition.column not in model.fills for condition in conditions):
        start = "In other columns, a" if fills else "A"
        found.append([f"{start} missing value meets a condition only if the condition says so."])
    for column in columns:
        if column.has_levels and may_list and not may_list(column):
            found.append(
                [f"The {len(column.levels):,} levels of {name_text(column)} are not listed."]
            )
        elif column.has_levels:
            texts = [value_text(column, level) for level in range(len(column.levels))]
            separator = " <" if column.kind == "ordinal" else ","
            found.append(_listing(f"Levels of {name_text(column)}:", texts, separator))
    if any(column.has_levels for column in columns):
        found.append(["Any other level counts as missing."])
    if any(column.kind == "date" for column in columns):
        found.append(["Dates and times are in UTC."])
    if units := [f"{name_text(column)} in {column.unit}" for column in columns if column.unit]:
        found.append(_listing("Units:", units, ";"))
    return found


def notes(model: RuleModel, may_list: Callable[[Column], bool] | None = None) -> list[str]:
    """What a reader needs, besides the table, to work out a prediction by hand.

    `may_list` says whose levels are listed: by default every column's.
    """
    return [" ".join(pieces) for pieces in _notes(model, may_list)]


def _wrapped(pieces: list[str]) -> list[str]:
    lines = pieces[:1]
    for piece in pieces[1:]:
        if len(lines[-1]) + len(piece) < _WIDTH:
            lines[-1] += f" {piece}"
        else:
            lines.append(f"  {piece}")
    return lines


def digits(model: RuleModel) -> int:
    """Six, or more if large numbers, such as a year times its slope, leave a small difference."""
    largest = np.abs(np.append(model.coefficients * model.means, model.intercepts)).max()
    ratio = largest / (model.importances.max(initial=0) or np.inf)
    return min(17, 6 + int(np.log10(max(ratio, 1))))


def size_text(model: RuleModel) -> str:
    """`4 terms with 7 conditions`."""
    size = counted(sum(term.size for term in model.terms), "condition")
    return f"{counted(len(model.terms), 'term')} with {size}"


def _section(table: pd.DataFrame, intercept: float, places: int) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "coefficient": [figure(value, places) for value in (intercept, *table["coefficient"])],
            "support": ["", *(f"{share:.1%}" for share in table["support"])],
            "importance": ["", *(figure(value, 3) for value in table["importance"])],
        },
        pd.Index(["(intercept)", *table["term"]], name="term"),
    )


def _sums(estimator: Any) -> list[Any]:
    """A heading, and then each sum as a sentence and a table."""
    model, table = estimator.model_, estimator.rules()
    parts: list[Any] = [f"{type(estimator).__name__}: {size_text(model)}"]
    for k, name in enumerate(estimator.score_names_):
        own = table[table["class"] == estimator.classes_[k]] if "class" in table else table
        formula = "the intercept, plus each coefficient times its term (1 if a rule holds)."
        parts.append(f"{name[0].upper()}{name[1:]}: {formula}")
        parts.append(_section(own, model.intercepts[k], digits(model)))
    if len(estimator.score_names_) > 1:
        parts.append("The probabilities are in proportion to exp(score).")
    return parts


def model_parts(estimator: Any) -> list[Any]:
    """The whole fitted model, as sentences and tables."""
    return [*_sums(estimator), *notes(estimator.model_)]


def _section_text(shown: pd.DataFrame) -> str:
    """The terms go last, as they may be long."""
    widths = {name: max(len(name), texts.str.len().max()) for name, texts in shown.items()}
    aligned = pd.DataFrame({name: shown[name].str.rjust(width) for name, width in widths.items()})
    return table_text(aligned.assign(term=shown.index), index=False)


def model_text(estimator: Any) -> str:
    """The whole fitted model, for a terminal."""
    parts = [p if isinstance(p, str) else _section_text(p) for p in _sums(estimator)]
    if remarks := _notes(estimator.model_):
        parts.append("\n".join(line for pieces in remarks for line in _wrapped(pieces)))
    return "\n\n".join(parts)
