"""The answer in plain words: how well the model predicts new rows, and whether stacking helped."""

from typing import Any

import numpy as np

from ensemblage.core.checks import counted
from ensemblage.core.text import figure
from ensemblage.evaluation.display import SHORT_STACKING, verdict
from ensemblage.evaluation.held_out import HeldOut
from ensemblage.evaluation.measures import mean_loss
from ensemblage.evaluation.scored import Scored
from ensemblage.report.blocks import (
    BLANK,
    Block,
    Section,
    Text,
    Tiles,
    joined,
    percent,
    short,
    span,
)
from ensemblage.report.performance import METRICS, metric_format, metric_label
from ensemblage.report.subject import Subject
from ensemblage.rulefit.display import size_text

_MOST_TILES, _MOST_NAMED = 3, 3


def _whole(share: float) -> str:
    """A percentage that is not rounded to 0% or 100%."""
    if 0 < abs(share) < 0.01:
        return f"{figure(100 * share, 1)}%"
    return f"{np.floor(1000 * share) / 10:.1f}%" if 0.99 < share < 1 else f"{share:.0%}"


def _interval(measure: Any) -> str:
    low, high = measure["low"], measure["high"]
    text = span(low, high, percent if high - low < 0.01 and high < 0.99 else _whole)
    return "" if text == BLANK else f" (95% interval {text})"


def _explained(subject: Subject, own: Any) -> str:
    is_count = "deviance_explained" in own.index
    measure, target = own.loc["deviance_explained" if is_count else "r2"], subject.target
    error = f"Its predictions were off by {short(own.loc['mae', 'estimate'])} on average."
    if not measure["estimate"] > 0:
        return f"predicted {target or 'the outcome'} no better than its average does. {error}"
    what = "variation (Poisson deviance)" if is_count else "variation"
    doubt = ", which is not clearly more than none" if measure["low"] <= 0 else ""
    return (
        f"explained {_whole(measure['estimate'])} of the {what} in {target or 'the outcome'}"
        f"{_interval(measure)}{doubt}. {error}"
    )


def _ranked(subject: Subject, area: Any) -> str:
    event = f"{subject.target or 'the outcome'} is “{subject.positive}”"
    doubt = "" if area["low"] > 0.5 or area["estimate"] == 1 else ", and this is not clearly better"
    return (
        f"ranked {_whole(area['estimate'])} of pairs correctly{_interval(area)}: given one row "
        f"where {event} and one where it is not, that is how often it gave the first the higher "
        f"probability. Guessing gives 50%{doubt}."
    )


def _classified(scored: Scored, accuracy: Any) -> str:
    commonest = np.bincount(scored.y.astype(int), scored.weights).max() / scored.weights.sum()
    return (
        f"chose the right class for {_whole(accuracy['estimate'])} of rows{_interval(accuracy)}. "
        f"Always choosing the commonest class gives {_whole(commonest)}."
    )


def _against_normal(scored: Scored, loss: float) -> str:
    variance = scored.average(np.square(scored.y - scored.average(scored.y)))
    ratio = np.sqrt(2 * np.pi * variance) * np.exp(0.5 - loss)
    return (
        f"found the observed outcomes typically {short(ratio)} times as likely as one normal "
        "curve for all rows does."
    )


def _against_kaplan_meier(held_out: HeldOut, brier: float) -> str:
    outcome: Any = held_out.outcome
    survival = outcome.periods.baseline.at(outcome.periods.ends)
    hazards = 1 - survival / np.append(1, survival[:-1]).clip(1e-12)
    everyone = np.tile(hazards, (len(held_out.rows), 1))
    change = 1 - brier / held_out.mean(held_out.losses(outcome.loss("brier"), everyone))[0]
    return (
        f"predicted who has the event, up to time {figure(outcome.periods.ends[-1])}, with "
        f"{_whole(abs(change))} {'less' if change >= 0 else 'more'} error (Brier score) than one "
        "Kaplan-Meier curve for everyone."
    )


def against_one_curve(result: Any) -> str:
    """A density or survival model beside one that ignores the columns, as the end of a sentence."""
    held_out = result.held_out
    scored = Scored.of(held_out, result.name)
    if held_out.outcome.kind == "density":
        return _against_normal(scored, mean_loss(scored, held_out.outcome.loss("log_loss")).mean)
    return _against_kaplan_meier(held_out, mean_loss(scored, held_out.outcome.loss("brier")).mean)


def _score(subject: Subject, result: Any) -> str:
    """What the model did on held-out rows, as the end of a sentence about it."""
    held_out = subject.held_out
    if held_out is not None and subject.metrics is not None:
        own, scored = subject.metrics.loc[result.name], Scored.of(held_out, result.name)
        if held_out.outcome.kind in ("density", "survival"):
            return against_one_curve(result)
        if "mae" in own.index:
            return _explained(subject, own)
        if "accuracy" in own.index:
            return _classified(scored, own.loc["accuracy"])
        if "auc" in own.index and np.isfinite(own.loc["auc", "estimate"]):
            return _ranked(subject, own.loc["auc"])
    loss, se = result.table.loc[result.name, ["loss", "se"]]
    return (
        f"had a {result.loss_label} of {short(loss)} (standard error {short(se)}). Lower is better."
    )


def _make_up(subject: Subject) -> list[Block]:
    model = subject.model
    if subject.is_rules:
        size = size_text(model.model_)
        empty = "No term was worth keeping, so the model predicts the same for every row."
        return [Text(f"The model has {size}." if model.model_.terms else empty)]
    if not subject.is_stack or model.combination_.member is not None:
        return []
    used = sorted(model.combination_.used, key=lambda j: -model.weights_[j])
    parts = [f"{model.learner_names_[j]} ({_whole(model.weights_[j])})" for j in used]
    if len(parts) > _MOST_NAMED + 1:
        parts[_MOST_NAMED:] = [f"{len(parts) - _MOST_NAMED} others"]
    library = counted(len(model.learner_names_), "learner")
    return [Text(f"Of {library}, the final model uses {joined(parts)}.")]


def _tiles(subject: Subject, name: str) -> list[Block]:
    if subject.metrics is None:
        return []
    own = subject.metrics.loc[name].dropna(subset="estimate")
    items = []
    for metric in [metric for metric in METRICS if metric in own.index][:_MOST_TILES]:
        estimate, low, high = own.loc[metric, ["estimate", "low", "high"]]
        show = metric_format(metric)
        interval = f"95% interval {span(low, high, show)}" if np.isfinite(low) else ""
        items.append((metric_label(subject, metric), show(estimate), interval))
    return [Tiles(items)]


def answer(subject: Subject) -> Section:
    """The first section."""
    blocks: list[Block]
    if (result := subject.result) is None:
        unscored = (
            f"This {subject.noun} has no honest score: it was not tested on rows that it had not "
            "seen, so this page cannot say how well it predicts."
        )
        remedy = "For a score, write the report from the result of evaluate(model, X, y)."
        blocks = [Text(unscored, "lead"), Text(remedy, "caution"), *_make_up(subject)]
    else:
        score = f"On rows that it had not seen, the {subject.noun} {_score(subject, result)}"
        blocks = [Text(score, "lead"), Text(verdict(result), "lead"), *_tiles(subject, result.name)]
        blocks += _make_up(subject)
        blocks += [Text(SHORT_STACKING, "caution")] * result.short_stacking
    if subject.errors:
        failed = counted(len(subject.errors), "learner")
        blocks.append(Text(f"{failed} failed: see “Failed learners” below.", "caution"))
    return Section("answer", "The answer", blocks)
