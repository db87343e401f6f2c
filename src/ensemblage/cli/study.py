"""A data file as `fit` takes it: the outcome and its kind, the predictors, and the other roles."""

import re
import shlex
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ensemblage.cli.arguments import Fit
from ensemblage.cli.inputs import check_role, named_columns, open_data, role_option
from ensemblage.cli.target import CLASS_KINDS, Target, read_target
from ensemblage.core.checks import counted, listed
from ensemblage.files.data.conforming import Conventions
from ensemblage.files.data.identifiers import has_identifying_name
from ensemblage.files.data.source import Source
from ensemblage.files.reading import Reading, read_table

_FOLLOW_UP = re.compile(
    r"(?i)(d|r|fu|surv(ival)?|os|pfs)?[-_. ]?time|(fu|surv(ival)?|os|pfs)[-_. ]?(days|months|years)"
    r"|.*follow[-_. ]?up.*"
)


@dataclass(frozen=True)
class Study:
    """What is fitted. `notes` says in sentences how the file was read."""

    X: pd.DataFrame
    target: Target
    columns: dict[str, str]  # the target's and each other role's
    roles: dict[str, Any]  # the values of the weight, group, time order and exposure
    ids: list[str]
    conventions: Conventions
    notes: list[str]


def _role_columns(request: Fit, source: Source) -> dict[str, str]:
    roles = ("target", "follow-up", "weight", "group", "time-order", "exposure")
    columns = {
        role: source.require(name, f"which --{role} names")
        for role in roles
        if (name := role_option(request, role)) is not None
    }
    if twice := [role for role in roles[1:] if columns.get(role) == columns["target"]]:
        raise ValueError(f"Column {columns['target']!r} cannot be both --target and --{twice[0]}.")
    return columns


def _described(X: pd.DataFrame) -> str:
    words = {"b": "true or false", "M": "dates", "O": "categories"}
    by_kind: dict[str, list[str]] = {}
    for name, dtype in X.dtypes.items():
        is_ordered = getattr(dtype, "ordered", False)
        word = "ordered categories" if is_ordered else words.get(dtype.kind, "numbers")
        by_kind.setdefault(word, []).append(str(name))
    parts = (f"{word} ({listed(names, 8)})" for word, names in by_kind.items())
    return f"{counted(X.shape[1], 'predictor')}: {'; '.join(parts)}."


def _doubts(X: pd.DataFrame, kind: str) -> list[str]:
    """Predictors whose names suggest another role, in which they would flatter the score."""
    doubts = []
    for name in X:
        if has_identifying_name(name) and X[name].nunique() > 20:
            role = "it marks rows that belong together, use --group"
        elif kind in CLASS_KINDS and _FOLLOW_UP.fullmatch(name) and X[name].nunique() > 20:
            role = f"it is the time to the event or censoring, use --follow-up {shlex.quote(name)}"
        else:
            continue
        doubts.append(f"Column {name!r} is a predictor. If {role}.")
    return doubts


def _roles(reading: Reading, columns: dict[str, str]) -> dict[str, Any]:
    roles = {
        role: check_role(role, reading.frame[name], reading.cells(name))
        for role, name in columns.items()
        if role not in ("target", "follow-up")
    }
    if hasattr(roles.get("group"), "cat"):  # numbered groups then get the folds that Python gives
        roles["group"] = roles["group"].cat.codes
    time = roles.get("time-order")
    if time is not None and time.dtype.kind == "O" and not getattr(time.dtype, "ordered", False):
        raise ValueError(
            f"--time-order needs numbers or dates, and column {time.name!r} holds "
            f"{listed(time.unique(), 3)}. Give their order, as in "
            f"--type '{time.name}=first<second'."
        )
    return roles


def read_study(request: Fit) -> Study:
    """Read the file, and give each of its columns a part."""
    source = open_data(request.data, request, request.types or ())
    columns = _role_columns(request, source)
    ids = named_columns(source, request.ids, "--id")
    excluded = named_columns(source, request.exclude, "--exclude")
    if (target := columns["target"]) in (*ids, *excluded):
        raise ValueError(f"Column {target!r} is the target, so it cannot be left out.")
    defaults = {columns[role]: "number" for role in ("weight", "exposure") if role in columns}
    if columns.get("group") not in (None, columns.get("time-order")):
        defaults[columns["group"]] = "category"
    if request.outcome not in (None, *CLASS_KINDS):
        defaults[target] = "number"
    reading = read_table(source, {*ids, *excluded} - set(columns.values()), defaults)
    if empty := [name for name in columns.values() if name not in reading.frame]:
        raise ValueError(f"Column {empty[0]!r} of {source.path} holds no values.")
    outcome = read_target(request, reading, columns)

    parts = {name: f"it is the --{role} column" for role, name in columns.items()}
    parts |= dict.fromkeys(ids, "it is an identifier") | dict.fromkeys(excluded, "it is excluded")
    found = {name: why for name, why in reading.identifiers().items() if name not in parts}
    for name, why in found.items():
        is_number = reading.frame[name].dtype.kind in "iuf"
        parts[name] = (
            f"{why}. To use it, give {source.options.ask_type(name, 'number')}"
            if is_number
            else why
        )
    X = reading.frame.drop(columns=list(parts), errors="ignore")
    left_out = [
        f"Column {name!r} is not a predictor: {why}."
        for name, why in parts.items()
        if name != target
    ]
    if X.empty:
        raise ValueError(
            " ".join([f"{source.path} has no column to predict {target!r} from.", *left_out])
        )
    size = f"Read {counted(len(X), 'row')} of {source.path.name}."
    unused = tuple(f"Column {name!r} " for name in found)
    remarks = [note for note in source.notes if not note.startswith(unused)]
    notes = [size, *remarks, outcome.sentence, _described(X), *left_out, *_doubts(X, outcome.kind)]
    # The labels of other columns could name people, and a model file may be shared.
    labels = {
        name: own for name, own in reading.conventions.labels.items() if name in X or name == target
    }
    conventions = replace(reading.conventions, labels=labels)
    roles = _roles(reading, columns)
    return Study(X, outcome, columns, roles, [*ids, *found], conventions, notes)
