"""Columns that name rows, and so must not predict: in a sorted file they give the outcome away."""

import re

import numpy as np
import pandas as pd

_NAME = re.compile(
    r"(?i:(.*[-_. ])?(id|uuid|identifier)|id[-_. ].*|index|obs|seqn|#|no\.?|nr\.?"
    r"|mrn|(p|s|e|u|pt|hh|usubj)id"
    r"|(row|record|case|subject|subj|patient|pat|participant|person|study)"
    r"[-_. ]?(id|no|nr|num|number|names?)"
    r"|row|record|case|subject|patient|participant)|.*[a-z](Id|ID)"
)
# These rise by one a row because of what they measure.
_MEASURE = re.compile(
    r"(?i)(.*[-_. ])?(year|yr|month|week|day|date|hour|time|age|dose)s?([-_. ].*)?"
)
_ENOUGH_ROWS, _NEARLY_ALL = 20, 0.9


def has_identifying_name(name: str) -> bool:
    """Whether a name is such as `id`, `patient_id` or `row`."""
    return bool(_NAME.fullmatch(name))


def is_counter(values: pd.Series) -> bool:
    """Whether whole numbers go up, or down, by one from each row to the next."""
    if values.dtype.kind not in "iu":
        return False
    steps = np.diff(values.to_numpy(np.int64))
    return bool((steps == 1).all() or (steps == -1).all())


def why_identifier(name: str, values: pd.Series, is_first: bool) -> str | None:
    """The reason to think that a column names the rows, if there is one."""
    known = values.dropna()
    is_text = values.dtype.kind == "O"
    if not is_text and not (values.dtype.kind in "iuf" and (known % 1 == 0).all()):
        return None
    varies = known.nunique() >= _NEARLY_ALL * len(known)
    if varies and has_identifying_name(name):
        return "it identifies the rows"
    if not varies or len(known) < _ENOUGH_ROWS:
        return None
    if is_text:
        return "its text differs in nearly every row"
    if _MEASURE.fullmatch(name):
        return None
    # A first column that only ever rises is a counter from which some rows were deleted.
    steps = np.diff(known.to_numpy(float))
    has_gaps = (steps > 0).all() and (
        np.median(steps) == 1 or (is_first and np.median(steps) <= 10)
    )
    return "it counts the rows" if is_counter(values) or has_gaps else None
