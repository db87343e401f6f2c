"""Checks of arguments, and the wording that their errors and warnings share."""

import difflib
import inspect
import warnings
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np


class EnsemblageWarning(UserWarning):
    """Something in the data or the library was handled in a way that the user should know of."""


def warn(message: str) -> None:
    """Warn at the line of the caller's own code."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("ensemblage"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, EnsemblageWarning, stacklevel=level)


def listed(items: Iterable[Any], most: int = 6) -> str:
    """`'a', 'b' and 3 more`."""
    shown = [repr(item.item() if hasattr(item, "item") else item) for item in items]
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def counted(number: int, noun: str) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggestion(name: Any, known: Collection[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    by_case = {other.lower(): other for other in known}
    near = difflib.get_close_matches(str(name).lower(), by_case, n=1)
    return f"Did you mean {by_case[near[0]]!r}?" if near else f"Choose from {listed(known, 12)}."


def check_choice(argument: str, value: Any, choices: Collection[Any]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not isinstance(value, str | bool | np.bool_ | None) or value not in choices:
        raise ValueError(f"{argument}={value!r} is not known. Choose from {listed(choices, 12)}.")


def check_number(
    argument: str,
    value: Any,
    low: float,
    high: float = float("inf"),
    *,
    whole: bool = False,
    above: bool = False,
    also: Collection[Any] = (),
) -> None:
    """Raise unless `value` is one of `also`, or a number from `low` (or `above` it) to `high`."""
    if (value is None or isinstance(value, str)) and value in also:
        return
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if is_number and low <= value <= high and value < float("inf") and not (above and value == low):
        return
    bounds = f"above {low:g}" if above else f"of at least {low:g}"
    bounds += f" and at most {high:g}" if high < float("inf") else ""
    others = f", or {listed(also)}" if also else ""
    kind = "whole number" if whole else "number"
    raise ValueError(f"{argument} must be a {kind} {bounds}{others}, not {value!r}.")
