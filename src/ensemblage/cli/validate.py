"""`ensemblage validate`."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import ensemblage as en
from ensemblage.cli.arguments import Validate
from ensemblage.cli.inputs import as_arguments, check_role, open_data, role_option
from ensemblage.cli.outputs import check_outputs, print_csv, print_json, records, write_plots
from ensemblage.cli.results import remark, row_plots
from ensemblage.cli.saved import Saved, open_predictor
from ensemblage.cli.target import follow_up_times
from ensemblage.cli.terminal import say, tell
from ensemblage.core.checks import counted, listed
from ensemblage.core.columns import label
from ensemblage.core.outcomes import Classes
from ensemblage.core.table import Column
from ensemblage.core.text import figure, table_text
from ensemblage.files.data.cells import Cells
from ensemblage.files.data.conforming import Conformer
from ensemblage.files.data.inference import typed
from ensemblage.files.data.source import Batch, Source


def _target(request: Validate, saved: Saved) -> Column:
    name = request.target or saved.training.columns.get("target")
    if name is None:
        raise ValueError(
            f"{request.model} does not name its outcome. Name that column with --target."
        )
    if saved.model.outcome_.kind == "survival":
        statuses = tuple(saved.training.statuses)
        return Column(name, "category", statuses) if statuses else Column(name, "boolean")
    if not isinstance(saved.model.outcome_, Classes):
        return Column(name, "number")
    classes = saved.model.classes_.tolist()
    if classes == [False, True] and isinstance(classes[0], bool):
        return Column(name, "boolean")
    return Column(name, "category", tuple(map(label, classes)))


def _observed(reader: Conformer, batch: Batch, target: Column, model: Any) -> Any:
    if not target.has_levels:
        return reader.frame(batch, [target])[target.name]
    values, unseen = reader.levels(batch, target)
    if unseen.any():
        problem = f"but the outcomes in training were {listed(target.levels)}. Code it as there."
        reader.cells(batch, target.name).refuse(unseen, problem)
    if model.outcome_.kind == "survival":  # the first status is the event
        return np.where(values.codes < 0, np.nan, values.codes == 0)
    return np.array([*model.classes_.tolist(), None], object)[values.codes]


def _follow_up(request: Validate, saved: Saved, source: Source) -> list[Column]:
    """A survival model's column of times."""
    if saved.model.outcome_.kind != "survival":
        return []
    name = request.follow_up or saved.training.columns.get("follow-up")
    if name is None:
        raise ValueError(f"{request.model} does not name its times. Name them with --follow-up.")
    source.require(name, "the time of follow-up (--follow-up names another)")
    return [Column(name, "number")]


def _move_horizon(model: Any, horizon: float) -> None:
    """Have a survival model scored at another time. Its predictions stay as they are."""
    if not 0 < horizon <= (longest := model.outcome_.periods.longest):
        raise ValueError(
            f"--horizon must be above 0 and within the follow-up of training, {longest:g}."
        )
    model.set_params(horizon=horizon)


def _role_columns(request: Validate, saved: Saved, source: Source) -> dict[str, str]:
    roles = ("weight", "group", "exposure", "by")
    columns = {
        role: saved.training.column(source, role, role_option(request, role)) for role in roles
    }
    for role in roles:
        if not columns[role] and (name := saved.training.columns.get(role)):
            if role == "exposure":
                source.require(
                    name, "which was the exposure in training (--exposure names another)"
                )
            tell(f"The --{role} column of training, {name!r}, is absent, and none is used.")
        elif columns[role] and role_option(request, role) is None:
            tell(f"Column {columns[role]!r} is the --{role} column, as in training.")
    return {role: name for role, name in columns.items() if name}


def _text(table: pd.DataFrame, n_rows: int, remark: str) -> str:
    interval = [
        f"{figure(low)} to {figure(high)}" for low, high in table[["low", "high"]].to_numpy()
    ]
    shown = table.assign(estimate=table["estimate"].map(figure), **{"95% interval": interval})
    hidden = ["se", "low", "high", "positive_class", *(() if "by" in table else ["n_rows"])]
    title = f"The saved model on {counted(n_rows, 'new row')}. {remark}".strip()
    return f"{title}\n\n{table_text(shown.drop(columns=hidden, errors='ignore'), index=False)}"


def run(request: Validate) -> None:
    check_outputs([request.model, request.data], {}, request.plots)
    saved = open_predictor(request)
    model, source = saved.model, open_data(request.data, request)
    target, positive = _target(request, saved), saved.positive_class(request.positive_class)
    if request.plots and model.outcome_.kind == "multiclass" and positive is None:
        raise ValueError("--plots draws one class against the rest. Name it with --positive-class.")
    if request.plots and not row_plots(model, positive):
        raise ValueError(f"--plots has nothing to draw for a {model.outcome_.kind} model.")
    if request.horizon is not None:
        _move_horizon(model, request.horizon)
    source.require(target.name, "the outcome (--target names another)")
    times = _follow_up(request, saved, source)
    reader = Conformer(source, [*saved.columns(), target, *times], saved.training.conventions)
    columns = _role_columns(request, saved, source)
    batch = Batch.joined(list(source.batches()))
    X, y = reader.frame(batch, saved.columns()), _observed(reader, batch, target, model)
    for time in times:
        values = reader.frame(batch, times)[time.name]
        y = pd.DataFrame(
            {"time": follow_up_times(values, reader.cells(batch, time.name)), "event": y},
            dtype=float,
        )
    reader.warn_of_unseen_levels()
    roles = {}
    for role, name in columns.items():
        cells, kind = Cells(source, batch, name), "text" if role in ("group", "by") else "number"
        values = typed(cells, kind, reader.mark(batch)).values
        roles[role] = values if role == "by" else check_role(role, values, cells)
    for note in source.notes:
        tell(note)

    by = roles.pop("by", None)
    score = partial(en.validate, model, X, y, positive_class=positive, **as_arguments(roles))
    table = score(by=by)
    if request.format == "text":
        is_known = pd.DataFrame(y).notna().all(axis=1).to_numpy()
        n_rows = np.count_nonzero(is_known & (roles.get("weight", 1) > 0))
        say(_text(table, int(n_rows), remark(model, positive)))
    elif request.format == "csv":
        print_csv(table)
    else:
        print_json(records(table))
    if request.plots:
        kinds = row_plots(model, positive)
        write_plots(request.plots, {kind: partial(score, plot=kind) for kind in kinds})
