"""The tables and plots of the score, the ensemble's weights, and the learners that failed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ensemblage.core.text import figure
from ensemblage.evaluation import measures
from ensemblage.evaluation.display import design
from ensemblage.evaluation.scored import Scored
from ensemblage.report.blocks import (
    Block,
    Cell,
    Field,
    Gallery,
    Grid,
    Plot,
    Section,
    Text,
    interval,
    numbers,
    short,
    spans,
    words,
)
from ensemblage.report.quotes import without_values
from ensemblage.report.risks import risk_groups
from ensemblage.report.subject import Subject

METRICS = {  # each one's label and meaning, the most familiar first
    "r2": ("R²", "Variance explained: 1 is perfect, and the average gives 0."),
    "deviance_explained": ("Deviance explained", "1 is perfect, and a constant rate gives 0."),
    "accuracy": ("Accuracy", "The share of rows whose most probable class is the right one."),
    "auc": ("AUC", "How well it ranks rows: 1 is perfect, and guessing gives 0.5."),
    "rmse": ("Root mean squared error", "In the outcome's units. Lower is better."),
    "mae": ("Mean absolute error", "In the outcome's units. Lower is better."),
    "poisson_deviance": ("Poisson deviance", "Lower is better."),
    "brier": ("Brier score", "The mean squared error of the probabilities. Lower is better."),
    "calibration_slope": ("Calibration slope", "1 is ideal. Below it, predictions are too bold."),
    "log_loss": ("Log loss", "Lower is better. A confident mistake costs the most."),
    "calibration_intercept": ("Calibration intercept", "0 is ideal. Above it, they run too low."),
}
_ROW_PLOT = 1.6  # inches that a plot of named rows can spare
_share = "{:z.3f}".format


def metric_label(subject: Subject, metric: str) -> str:
    """A metric's name for a reader."""
    is_density = subject.model.outcome_.kind == "density"
    return "Negative log density" if is_density else METRICS[metric][0]


def metric_format(metric: str) -> Callable[[float], str]:
    """Shares get three decimals, and what has units three digits."""
    return _share if metric in ("r2", "deviance_explained", "accuracy", "auc") else short


def _marked(subject: Subject, names: Any) -> list[str]:
    return [f"{name} (failed)" if name in subject.errors else name for name in names]


def _measures(subject: Subject, own: Any) -> Grid:
    own = own.dropna(subset="estimate")
    shows = [metric_format(metric) for metric in own.index]
    estimates = [Cell(show(x), x) for show, x in zip(shows, own["estimate"], strict=True)]
    intervals = zip(own["low"], own["high"], shows, strict=True)
    fields = [
        words("Measure", (metric_label(subject, metric) for metric in own.index)),
        Field("Estimate", estimates, is_numeric=True),
        Field("95% interval", [interval(*ends) for ends in intervals], is_numeric=True),
        words("How to read it", (METRICS[metric][1] for metric in own.index)),
    ]
    legend = ""
    if subject.model.outcome_.kind == "survival":
        legend = (
            f"The AUC and calibration are of the risk by time {figure(subject.model.times_[-1])}, "
            "weighted for censoring."
        )
    return Grid("measures", f"The {subject.noun} on held-out rows", fields, legend)


def _by_class(scored: Scored, classes: np.ndarray) -> Grid:
    areas, _, lows, highs = zip(
        *(measures.auc([scored.against_rest(k)]) for k in range(len(classes))), strict=True
    )
    fields = [
        words("Class", classes),
        numbers("AUC", areas, _share, full=1),
        spans("95% interval", lows, highs, _share),
    ]
    return Grid("classes", "Each class against the rest", fields)


def _comparison(subject: Subject, result: Any) -> Grid:
    table, is_own = result.table, result.table.index == result.name
    rivals = table.mask(np.broadcast_to(is_own[:, None], table.shape))
    fields = [
        words("Model", _marked(subject, table.index)),
        numbers("Loss", table["loss"]),
        numbers("Standard error", table["se"], short),
        numbers("Difference", rivals["difference"], short),
        spans("95% interval", rivals["difference_low"], rivals["difference_high"]),
    ]
    if subject.metrics is not None:
        estimates = subject.metrics["estimate"].unstack().loc[table.index]
        familiar = [name for name in ("r2", "deviance_explained", "auc") if name in estimates]
        fields += [numbers(METRICS[name][0], estimates[name], _share) for name in familiar]
    legend = (
        f"The loss is the {result.loss_label}, and lower is better. The difference is a model's "
        f"loss minus that of {result.name} on the same rows. "
    )
    legend += (
        "“discrete” picks the single best learner, without seeing the held-out rows."
        if subject.is_stack
        else "“mean” predicts the same for every row."
    )
    return Grid("comparison", "Models compared", fields, legend, marked=int(is_own.argmax()))


def _weights(subject: Subject) -> Grid:
    model, result = subject.model, subject.result
    table = model.summary().sort_values("weight", ascending=False, kind="stable")
    fields = [words("Learner", _marked(subject, table.index))]
    if table["weight"].notna().any():
        fields.append(numbers("Weight", table["weight"], _share, max(1, table["weight"].max())))
        if result is not None:
            by_fold = result.weights[table.index]
            fields.append(spans("Range over folds", by_fold.min(), by_fold.max(), _share))
    fields += [numbers("Risk", table["risk"]), numbers("Standard error", table["se"], short)]
    legend = (
        f"The risk is each learner's {model.loss_label_} on the folds that chose the weights. "
        "A weight is not a learner's merit: similar learners stand in for each other."
    )
    return Grid("weights", "The final ensemble", fields, legend)


def _fold_plots(result: Any) -> list[Plot]:
    plots = []
    if result.fold_losses.notna().any(axis=None):  # a file without rows drops those of tiny folds
        caption = "Shorter bars are better."
        plots.append(
            Plot("Loss in each fold", partial(result.plot, "comparison"), caption, _ROW_PLOT)
        )
    if result.weights.notna().any(axis=None):
        caption = "Circles that lie far apart mean that the mix is not settled."
        plots.append(
            Plot("Weights in each fold", partial(result.plot, "weights"), caption, _ROW_PLOT)
        )
    return plots


def _row_plots(subject: Subject, result: Any, own: Any) -> list[Plot]:
    def plot(title: str, kind: str, caption: str) -> Plot:
        return Plot(title, partial(result.plot, kind, positive_class=subject.positive), caption)

    if "mae" in own.index:
        return [
            plot("Observed against predicted", "fitted", "Perfect predictions lie on the line.")
        ]
    has_event = subject.positive is not None or subject.model.outcome_.kind == "survival"
    if not has_event or np.isnan(own.loc["auc", "estimate"]):
        return []
    plots = [
        plot("ROC curve", "roc", "Better models bend further towards the top left."),
        plot("Net benefit", "net_benefit", "A model is of use where it lies above both defaults."),
    ]
    calibration = plot(
        "Calibration", "fitted", "Probabilities that can be believed lie on the line."
    )
    return [calibration, *plots] if subject.model.outcome_.kind == "binary" else plots


def performance(subject: Subject) -> Section:
    """The score in full. A Super Learner that has none still has its learners' risks."""
    result, held_out = subject.result, subject.held_out
    if result is None:
        blocks: list[Block] = []
        if subject.is_stack:
            plot = Plot("Risk of each learner", subject.model.plot, narrower=_ROW_PLOT)
            blocks += [_weights(subject), Gallery([plot])]
        return Section("learners", "The learners", blocks)
    blocks = [Text(f"{design(result)}. Each row was predicted by a model fitted without it.")]
    plots = _fold_plots(result)
    if held_out is None or subject.metrics is None:
        absent = "This result was saved without its rows, so measures and plots of them are absent."
        blocks.append(Text(absent, "caution"))
    else:
        own = subject.metrics.loc[result.name]
        blocks.append(_measures(subject, own))
        plots += _row_plots(subject, result, own)
        if "accuracy" in own.index:
            blocks.append(_by_class(Scored.of(held_out, result.name), subject.model.classes_))
        if held_out.outcome.kind == "survival":
            grid, curves = risk_groups(Scored.of(held_out, result.name))
            blocks, plots = [*blocks, grid], [curves, *plots]
    blocks.append(_comparison(subject, result))
    if subject.is_stack:
        blocks.append(_weights(subject))
    return Section("performance", "How well it predicts", [*blocks, Gallery(plots)])


def failures(subject: Subject) -> Section:
    """Each learner that failed, where, and why."""
    model, errors, result = subject.model, subject.errors, subject.result
    blocks: list[Block] = []
    if errors:
        parameters = (key.rpartition("__")[2] for key in model.get_params())
        names = {*model.schema_.input_names, *parameters}
        fields = [
            words("Learner", errors),
            words("Final model", ("left out" if n in model.errors_ else "fitted" for n in errors)),
        ]
        if result is not None:
            missed = len(result.fold_losses) - result.table.loc[list(errors), "n_folds"]
            fields.append(numbers("Folds missed", missed, "{:.0f}".format))
        fields.append(words("Error", (without_values(text, names) for text in errors.values())))
        effect = (
            "Where a learner failed, the weights were solved without it. Values that an error "
            "quotes are withheld, as they may come from a row."
        )
        blocks.append(Grid("errors", "Errors", fields, effect))
    return Section("failures", "Failed learners", blocks)
