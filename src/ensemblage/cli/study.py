"""A data file as `fit` takes it: the outcome and its kind, the predictors, and the other roles."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.cli.arguments import Fit
from ensemblage.cli.inputs import check_role, named_columns, open_data
from ensemblage.core.checks import counted, listed
from ensemblage.core.columns import label
from ensemblage.core.limits import MAX_CLASSES
from ensemblage.files.data.conforming import Conventions
from ensemblage.files.data.identifiers import has_identifying_name
from ensemblage.files.data.source import Source
from ensemblage.files.reading import Reading, read_table

CLASS_KINDS = ("binary", "multiclass")
_BOUNDS = {"count": (0, np.inf, "cannot be negative"), "fraction": (0, 1, "lies from 0 to 1")}
_FEW_CODES, _ROWS_A_CODE = 5, 10


@dataclass(frozen=True)
class Study:
    """What is fitted. `notes` says in sentences how the file was read."""

    X: pd.DataFrame
    y: pd.Series
    kind: str
    columns: dict[str, str]  # the target's and each other role's
    roles: dict[str, Any]  # the values of the weight, group, time and exposure
    ids: list[str]
    conventions: Conventions
    notes: list[str]


def _role_columns(request: Fit, source: Source) -> dict[str, str]:
    roles = ("target", "weight", "group", "time", "exposure")
    columns = {
        role: source.require(name, f"which --{role} names")
        for role in roles
        if (name := getattr(request, role)) is not None
    }
    if twice := [role for role in roles[1:] if columns.get(role) == columns["target"]]:
        raise ValueError(f"Column {columns['target']!r} cannot be both --target and --{twice[0]}.")
    return columns


def _inferred_kind(y: pd.Series, has_exposure: bool) -> tuple[str, str]:
    """The kind, and another that may have been meant."""
    counts = y.value_counts()
    counts = counts[counts > 0]
    if y.dtype.kind not in "iuf":
        return "binary" if len(counts) <= 2 else "multiclass", "continuous"
    values = counts.index.to_numpy()
    if has_exposure:
        return "count", ""
    if (values % 1 != 0).any():
        return "continuous", "fraction" if values.min() >= 0 and values.max() <= 1 else ""
    if len(counts) == 2:
        return "binary", "continuous"
    if len(counts) <= _FEW_CODES and counts.min() >= _ROWS_A_CODE:
        return "multiclass", "continuous"
    return "continuous", "multiclass" if len(counts) <= 10 else "count" if values.min() >= 0 else ""


def _outcome(request: Fit, reading: Reading, name: str) -> tuple[pd.Series, str, str]:
    """The target, its kind, and a sentence that says so."""
    y = reading.frame[name]
    if y.dtype.kind == "M":
        raise ValueError(f"The target {name!r} holds dates. Predict a duration or a class instead.")
    distinct = y.dropna().unique()
    if len(distinct) == 1:
        raise ValueError(
            f"The target {name!r} is {label(distinct[0])!r} in every row: nothing to predict."
        )
    inferred, other = _inferred_kind(y, request.exposure is not None)
    kind = request.outcome or inferred
    if request.exposure is not None and kind != "count":
        raise ValueError(f"--exposure is for counts, and the target {name!r} is {kind}.")
    if kind in _BOUNDS:
        low, high, rule = _BOUNDS[kind]
        if (outside := ((y < low) | (y > high)).to_numpy()).any():
            reading.cells(name).refuse(outside, f"but a {kind} {rule}. Choose another --outcome.")
    described = kind if kind not in _BOUNDS else f"a {kind}"
    if kind in CLASS_KINDS:
        if len(distinct) > (
            most := 2 if kind == "binary" else min(MAX_CLASSES, max(3, y.count() // 2))
        ):
            raise ValueError(
                f"The target {name!r} has {len(distinct):,} values ({listed(distinct, 4)}), and a "
                f"{kind} outcome of these rows can have {most}. Check --target and --outcome."
            )
        if y.dtype.kind == "f":
            y = (
                y.astype("Int64").astype(object)
                if (distinct % 1 == 0).all()
                else y.map(label, "ignore")
            )
        kind = "binary" if len(distinct) == 2 else kind
        counts = sorted((k, n) for k, n in y.value_counts().items() if n)
        shown = [f"{label(value)} ({counted(n, 'row')})" for value, n in counts]
        described = f"{kind}: {', '.join(shown[:8])}{', ...' * (len(shown) > 8)}"
    if request.outcome:
        return y, kind, f"The target {name!r} is {described}, as given."
    could_be_other = other and (y.dtype.kind in "iuf" or name in reading.source.labels)
    hint = (
        f"To overrule that, use --outcome {other}."
        if could_be_other
        else "--outcome overrules that."
    )
    return y, kind, f"The target {name!r} is inferred to be {described}. {hint}"


def _described(X: pd.DataFrame) -> str:
    words = {"b": "true or false", "M": "dates", "O": "categories"}
    by_kind: dict[str, list[str]] = {}
    for name, dtype in X.dtypes.items():
        is_ordered = getattr(dtype, "ordered", False)
        word = "ordered categories" if is_ordered else words.get(dtype.kind, "numbers")
        by_kind.setdefault(word, []).append(str(name))
    parts = (f"{word} ({listed(names, 8)})" for word, names in by_kind.items())
    return f"{counted(X.shape[1], 'predictor')}: {'; '.join(parts)}."


def _roles(reading: Reading, columns: dict[str, str]) -> dict[str, Any]:
    roles = {
        role: check_role(role, reading.frame[name], reading.cells(name))
        for role, name in columns.items()
        if role != "target"
    }
    if hasattr(roles.get("group"), "cat"):  # numbered groups then get the folds that Python gives
        roles["group"] = roles["group"].cat.as_ordered()
    time = roles.get("time")
    if time is not None and time.dtype.kind == "O" and not getattr(time.dtype, "ordered", False):
        raise ValueError(
            f"--time needs numbers or dates, and column {time.name!r} holds "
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
    if columns.get("group") not in (None, columns.get("time")):
        defaults[columns["group"]] = "category"
    if request.outcome not in (None, *CLASS_KINDS):
        defaults[target] = "number"
    reading = read_table(source, {*ids, *excluded} - set(columns.values()), defaults)
    if empty := [name for name in columns.values() if name not in reading.frame]:
        raise ValueError(f"Column {empty[0]!r} of {source.path} holds no values.")
    y, kind, sentence = _outcome(request, reading, target)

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
    left_out += [
        f"Column {name!r} is a predictor. If it marks rows that belong together, use --group."
        for name in X
        if has_identifying_name(name) and X[name].nunique() > 20
    ]
    size = f"Read {counted(len(X), 'row')} of {source.path.name}."
    unused = tuple(f"Column {name!r} " for name in found)
    remarks = [note for note in source.notes if not note.startswith(unused)]
    notes = [size, *remarks, sentence, _described(X), *left_out]
    # The labels of other columns could name people, and a model file may be shared.
    labels = {
        name: own for name, own in reading.conventions.labels.items() if name in X or name == target
    }
    conventions = replace(reading.conventions, labels=labels)
    roles = _roles(reading, columns)
    return Study(X, y, kind, columns, roles, [*ids, *found], conventions, notes)
