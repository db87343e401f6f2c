"""The outcome that `fit` predicts: its values, its kind, and a sentence that says so."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.cli.arguments import Fit
from ensemblage.cli.saved import class_named
from ensemblage.core.checks import counted, listed, warn
from ensemblage.core.columns import label
from ensemblage.core.limits import MAX_CLASSES
from ensemblage.files.data.cells import Cells
from ensemblage.files.reading import Reading

CLASS_KINDS = ("binary", "multiclass")
_BOUNDS = {"count": (0, np.inf, "cannot be negative"), "fraction": (0, 1, "lies from 0 to 1")}
_FEW_CODES, _ROWS_A_CODE = 5, 10
_DESCRIPTIONS = {"count": "a count", "fraction": "a fraction", "density": "fitted as a density"}
_CODE = re.compile("(?!YES|NO)[A-Z]{2,3}")
_MOST_STATUSES = 10
_PLAIN_STATUSES = (("0", "1"), ("false", "true"), ("no", "yes"))
_REVERSED = re.compile("(?i)cens|cnsr|alive|surviv|free")  # here 1 may mean no event


@dataclass(frozen=True)
class Target:
    """For survival `y` has the time and the event, and `statuses` has the target's values, the
    event first, unless they are plain truths."""

    y: pd.Series | pd.DataFrame
    kind: str
    sentence: str
    statuses: list[str] = field(default_factory=list)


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


def _target_column(reading: Reading, name: str) -> pd.Series:
    """`NA` is no class to predict, unless the others are codes like it, as `EU` and `US` are."""
    y = reading.frame[name]
    words = set(y.dropna().unique()) if y.dtype.kind == "O" else set()
    if "NA" not in words or reading.source.is_typed or any(map(_CODE.fullmatch, words - {"NA"})):
        return y
    notes = reading.source.notes
    notes[:] = [note for note in notes if not note.startswith(f"In column {name!r}, 'NA'")]
    return y.mask(y == "NA")


def _tally(y: pd.Series) -> str:
    counts = sorted((k, n) for k, n in y.value_counts().items() if n)
    shown = [f"{label(value)} ({counted(n, 'row')})" for value, n in counts]
    return ", ".join(shown[:8]) + ", ..." * (len(shown) > 8)


def _event(status: pd.Series, given: str | None) -> Any:
    """The status that is the event. Taking censoring for it would give another model altogether."""
    values = status.dropna().unique().tolist()
    if given is not None:
        return class_named(values, given)
    by_word = {label(value).lower(): value for value in values}
    for no, yes in _PLAIN_STATUSES:
        if yes in by_word and {*by_word} <= {no, yes} and not _REVERSED.search(str(status.name)):
            return by_word[yes]
    raise ValueError(
        f"The target {status.name!r} holds {_tally(status)}. Say which is the event with "
        "--positive-class. Any other counts as censored."
    )


def follow_up_times(values: Any, cells: Cells) -> Any:
    """The times of a follow-up column, if none is negative."""
    if (negative := np.asarray(values < 0)).any():
        cells.refuse(negative, "but a time of follow-up cannot be negative.")
    return values


def _survival(request: Fit, reading: Reading, status: pd.Series, time_name: str) -> Target:
    name, time = status.name, reading.frame[time_name]
    if time.dtype.kind not in "iuf":
        raise ValueError(
            f"--follow-up needs the time since entry as a number, and column {time_name!r} holds "
            f"{'dates' if time.dtype.kind == 'M' else listed(time.dropna().unique(), 3)}."
        )
    if status.nunique() > _MOST_STATUSES:
        raise ValueError(
            f"With --follow-up, the target says whether the event happened, but {name!r} has "
            f"{status.nunique():,} values. Give the status as --target and the time as --follow-up."
        )
    event = _event(status, request.positive_class)
    others = status[status.notna() & (status != event)]
    happened = (status == event).astype(float).mask(status.isna())
    y = pd.concat([follow_up_times(time, reading.cells(time_name)), happened], axis=1)
    if others.nunique() > 1:
        warn(
            f"All values of {name!r} but the event count as censored. If one of them rules the "
            "event out, as death from another cause does, the risks are too high."
        )
    sentence = (
        f"The outcome is survival over {time_name!r}. In {name!r} the event is "
        f"{_tally(status[happened == 1])}; censored: {_tally(others) or 'none'}."
    )
    is_truth = event == 1 and bool((others == 0).all())
    y.columns = [time_name, name if is_truth else f"{name} = {label(event)}"]
    statuses = [] if is_truth else [label(event), *sorted(map(label, others.unique().tolist()))]
    return Target(y, "survival", sentence, statuses)


def read_target(request: Fit, reading: Reading, columns: dict[str, str]) -> Target:
    """The outcome, from the columns that have each role."""
    name = columns["target"]
    y = _target_column(reading, name)
    if y.dtype.kind == "M":
        raise ValueError(f"The target {name!r} holds dates. Predict a duration or a class instead.")
    if "follow-up" in columns:
        return _survival(request, reading, y, columns["follow-up"])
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
    described = _DESCRIPTIONS.get(kind, kind)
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
        described = f"{kind}: {_tally(y)}"
    if request.outcome:
        return Target(y, kind, f"The target {name!r} is {described}, as given.")
    could_be_other = other and (y.dtype.kind in "iuf" or name in reading.source.labels)
    hint = (
        f"To overrule that, use --outcome {other}."
        if could_be_other
        else "--outcome overrules that."
    )
    return Target(y, kind, f"The target {name!r} is inferred to be {described}. {hint}")
