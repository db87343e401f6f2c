"""A rule model's terms, with the rows that each covers and the outcome observed in them."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.data import Data
from ensemblage.core.outcomes import Classes
from ensemblage.core.text import figure
from ensemblage.plots.rules import ratio_text
from ensemblage.report.blocks import (
    Block,
    Bullets,
    Field,
    Grid,
    Section,
    Text,
    joined,
    numbers,
    percent,
    short,
    words,
)
from ensemblage.report.subject import Rows, Subject
from ensemblage.rulefit import display
from ensemblage.rulefit.model import RuleModel
from ensemblage.rulefit.reading.view import View
from ensemblage.rulefit.terms import Line
from ensemblage.rulefit.wording import term_texts

_ROWS_AT_ONCE = 2**13
_RATIOS = {"log odds": "Odds ratio", "log rate": "Rate ratio"}


def came_back(stability: pd.DataFrame | None, names: Any, *, columns: bool) -> list[Field]:
    """How often each of some terms or columns came back in resamples, if the table has those."""
    if stability is None or (own := stability[(stability["kind"] == "column") == columns]).empty:
        return []
    frequencies = dict(zip(own["name"], own["frequency"], strict=True))
    return [numbers("Came back", [frequencies.get(n, np.nan) for n in names], "{:.0%}".format)]


def _amounts(data: Data, view: View) -> np.ndarray:
    """What is totalled over rows: 1, the weight, the weighted exposure, and each outcome shown."""
    outcome, weights = data.outcome, data.weights
    targets = [data.y]
    if isinstance(outcome, Classes) and view.classes is not None:
        targets = [data.y == outcome.position(name) for name in view.classes]
    at_risk = weights if data.exposure is None else weights * data.exposure
    return np.column_stack([np.ones(len(data)), weights, at_risk, *(weights * t for t in targets)])


def _covered(model: RuleModel, data: Data, amounts: np.ndarray) -> np.ndarray:
    """The totals of `amounts` over the rows where each term is not zero."""
    totals = np.zeros((len(model.terms), amounts.shape[1]))
    for block in np.array_split(np.arange(len(data)), 1 + len(data) // _ROWS_AT_ONCE):
        totals += (model.term_matrix(data.table.take(block)) != 0) @ amounts[block]
    return totals


def _coverage(
    rows: Rows, view: View, model: RuleModel, table: pd.DataFrame
) -> tuple[list[Field], str]:
    """The fields that need rows, and the sentences that explain them."""
    data, amounts = rows.data, _amounts(rows.data, view)
    whole, totals = amounts.sum(axis=0), _covered(model, data, amounts)[table["position"]]
    totals[table["is_slope"]] = np.nan
    fields = [
        numbers("Rows", totals[:, 0], "{:,.0f}".format),
        numbers("Share", totals[:, 1] / whole[1], percent),
    ]
    legend = f"Rows and share count where a term is not 0, among {len(data):,} rows. "
    legend += "Shares and outcomes are weighted. " * bool(np.ptp(data.weights))
    if not rows.has_outcome:
        return fields, legend
    outcomes = totals[np.arange(len(table)), 3 + table["class"].to_numpy()]
    observed = outcomes / np.where(totals[:, 2] > 0, totals[:, 2], np.nan)
    if view.classes is None:
        what = "mean outcome" if data.exposure is None else "count for each unit of exposure"
        overall = figure(whole[3] / whole[2])
    else:
        what = "share of that class" if view.is_several else f"share of “{view.classes[0]}”"
        pairs = zip(view.classes, whole[3:] / whole[2], strict=True)
        overall = joined(
            percent(share) + f" for “{name}”" * view.is_several for name, share in pairs
        )
    legend += (
        f"Observed is the {what} in those rows; in all rows it is {overall}. In the rows that "
        "chose the rules, contrasts look stronger than they will in new ones. "
    )
    show = None if view.classes is None else percent
    return [*fields, numbers("Observed", observed, show)], legend


def _terms(subject: Subject, view: View, model: RuleModel, stability: Any) -> Grid:
    table = display.rules_table(model, np.arange(len(view.chosen)))
    if view.is_several:  # a term's classes stay together
        totals = table.groupby("term")["importance"].transform("sum")
        table = table.assign(total=-totals).sort_values(["total", "term", "class"])
    table["position"] = table["term"].map({text: j for j, text in enumerate(term_texts(model))})
    slopes = [isinstance(term, Line) and term.kind == "linear" for term in model.terms]
    table["is_slope"] = np.array(slopes)[table["position"]]
    fields = [words("Term", table["term"])]
    if view.classes is not None and view.is_several:
        fields.append(words("Class", view.classes[table["class"]]))
    coefficients, digits = table["coefficient"], display.digits(model) - 2
    fields.append(numbers("Coefficient", coefficients, partial(figure, digits=digits)))
    if ratio := _RATIOS.get(view.unit()):
        fields.append(numbers(ratio, coefficients.clip(-300, 300), ratio_text))
    fields.append(numbers("Importance", table["importance"], short, table["importance"].max()))
    legend = "Importance is the standard deviation of a term's part in the sum. "
    if subject.rows is None:
        fields.append(numbers("Support", table["support"].mask(table["is_slope"]), percent))
        legend += "Support is the share of training rows where a term is not 0. "
    else:
        more, explained = _coverage(subject.rows, view, model, table)
        fields, legend = fields + more, legend + explained
    if stable := came_back(stability, table["term"], columns=False):
        legend += "“Came back” is the share of refits on resampled rows that had a like term."
    return Grid("terms", "Terms, most important first", fields + stable, legend)


def _formula(view: View, model: RuleModel) -> str:
    values = [figure(value, display.digits(model) - 2) for value in model.intercepts]
    if view.classes is not None and view.is_several:
        pairs = (f"{value} for “{name}”" for value, name in zip(values, view.classes, strict=True))
        start = f"Each class's score is its intercept ({joined(pairs)})"
    else:
        named = "" if view.classes is None else f" of “{view.classes[0]}”"
        start = f"The {view.unit()}{named} is {values[0]}"
    if not model.terms:
        return f"{start} for every row: the model has no terms."
    softmax = " The probabilities are in proportion to exp(score)." * bool(view.outcome.shape)
    return (
        f"{start} plus each coefficient times its term. A rule is 1 where it holds and 0 "
        f"elsewhere, and a row may meet several.{softmax} "
        "A coefficient is an association, not a cause."
    )


def rules(subject: Subject, stability: pd.DataFrame | None) -> Section:
    """The whole rule model, and nothing for another model."""
    blocks: list[Block] = []
    if subject.is_rules:
        view = View.of(subject.model, subject.positive)
        model = view.shown(subject.model)
        blocks.append(Text(_formula(view, model)))
        if model.terms:
            notes = display.notes(model, subject.may_list)
            blocks += [_terms(subject, view, model, stability), Bullets("Reading a term", notes)]
    return Section("rules", "The rules", blocks)
