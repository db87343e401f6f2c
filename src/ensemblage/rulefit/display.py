"""A rule model as a table, and in print."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.checks import counted
from ensemblage.core.text import figure, table_text
from ensemblage.rulefit.model import RuleModel
from ensemblage.rulefit.wording import fill_texts, term_texts


def by_importance(model: RuleModel) -> np.ndarray:
    """The positions of the terms, most important first."""
    return (-model.importances.sum(axis=0)).argsort(kind="stable")


def rules_table(model: RuleModel, classes: np.ndarray | None) -> pd.DataFrame:
    """One row a term or, if there are `classes` with a score each, one for each class that uses it."""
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


def notes(model: RuleModel) -> list[str]:
    """What a reader needs, besides the table, to work out a prediction by hand."""
    lines = []
    if any(term.kind != "rule" and term.factors[0] is term for term in model.terms):
        lines.append(
            "In a linear or hinge term, the column is first held within the limits in brackets."
        )
    if fills := fill_texts(model):
        lines.append(
            f"A missing value, or a level not seen in training, counts as: {'; '.join(fills)}."
        )
    return lines


def _section(table: pd.DataFrame, intercept: float) -> str:
    shown = pd.DataFrame(
        {
            "coefficient": [
                figure(intercept, 6),
                *(figure(value, 6) for value in table["coefficient"]),
            ],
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
        lines += [
            "",
            f"{name[0].upper()}{name[1:]}: the intercept, plus each coefficient times its term (1 if a rule holds).",
        ]
        lines += ["", _section(own, model.intercepts[k])]
    if len(estimator.score_names_) > 1:
        lines += ["", "The probabilities are in proportion to exp(score)."]
    if remarks := notes(model):
        lines += ["", *(textwrap.fill(remark, 100) for remark in remarks)]
    return "\n".join(lines)
