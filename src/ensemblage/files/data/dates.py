"""Dates written as text, and the order of their day and month."""

import datetime
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ensemblage.files.data.cells import MISSING_AMONG_NUMBERS, Cells
from ensemblage.files.data.options import DATE_ORDERS

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_CLOCK = (
    r"(?:[T ,:]+(?P<hour>\d\d?):(?P<minute>\d\d)(?P<seconds>:\d\d(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>Z|UTC|[-+]\d\d:?(?:\d\d)?)?)?"
)
_FORMS = [
    re.compile(form + _CLOCK, re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/](?P<year>\d{4}|\d\d)",
        r"(?P<first>\d\d?)\. ?(?P<second>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<first>\d\d)\.(?P<second>\d\d)\.(?P<year>\d\d)",  # but 1.2.10 is a version
        r"(?P<day>\d\d?)[-/. ]*(?P<month>[a-z]{3,9})[-/., ]*(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
_CENTURY_TURNS = 30  # as in Excel, the year 29 is 2029 and 30 is 1930

Parts = dict[str, str]


class Dates(NamedTuple):
    moments: np.ndarray  # datetime64[us], in UTC where a zone is given
    order: str | None  # of day and month, if any date needed one
    has_short_years: bool = False


def date_parts(text: str) -> Parts | None:
    """The pieces of a text that has the shape of a date."""
    match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if match is None:
        return None
    parts = {key: value.lower() for key, value in match.groupdict().items() if value}
    return None if parts.get("month", "").isalpha() and parts["month"] not in _MONTHS else parts


def _moment(parts: Parts | None, order: str | None) -> datetime.datetime | None:
    if parts is None:
        return None
    keys = ("first", "second") if order == "day-first" else ("second", "first")
    day, month = (parts[key] for key in (keys if "first" in parts else ("day", "month")))
    year, hour = int(parts["year"]), int(parts.get("hour", 0))
    if len(parts["year"]) == 2:
        year += 2000 if year < _CENTURY_TURNS else 1900
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    clock = f"{hour:02}:{parts.get('minute', '00')}{parts.get('seconds', ':00')}"
    zone = parts.get("zone", "z").replace("utc", "z").upper()
    try:
        text = f"{year:04}-{_MONTHS.get(month) or int(month):02}-{int(day):02}T{clock}{zone}"
        return datetime.datetime.fromisoformat(text).astimezone(datetime.UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        return None


def _order_shown(cells: Cells, every_parts: list[Parts | None]) -> str | None:
    """The order that a day above 12 gives away."""
    pairs = [
        (int(p["first"]), int(p["second"])) if p and "first" in p else None for p in every_parts
    ]
    if not any(pairs):
        return None
    day_first, month_first = (sum(pair[k] > 12 for pair in pairs if pair) for k in (0, 1))
    if day_first or month_first:
        return DATE_ORDERS[month_first > day_first]
    doubtful = np.array([*(pair and pair[0] != pair[1] for pair in pairs), False], bool)
    if doubtful.any():
        choices = " or ".join(cells.options.ask("dates", order) for order in DATE_ORDERS)
        problem = f"where day and month are ambiguous. Say which comes first with {choices}."
        cells.refuse(doubtful[cells.distinct[0]], problem)
    return None


def read_dates(cells: Cells, order: str | None, other_remedy: str = "") -> Dates:
    """A column as dates. Without an `order`, the dates must show theirs."""
    if pa.types.is_timestamp(cells.values.type) or pa.types.is_date(cells.values.type):
        return Dates(cells.values.to_numpy(zero_copy_only=False).astype("M8[us]"), None)
    try:  # ISO 8601 throughout is usual, and quick
        cells.figures[:50].cast(pa.timestamp("us"))
        return Dates(cells.figures.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False), None)
    except pa.ArrowInvalid:
        codes, texts = cells.distinct
    is_given = [text not in MISSING_AMONG_NUMBERS and text not in cells.missing for text in texts]
    every_parts = [
        date_parts(t) if given else None for t, given in zip(texts, is_given, strict=True)
    ]
    order = order or _order_shown(cells, every_parts)
    moments = np.array([*(_moment(parts, order) for parts in every_parts), None], "M8[us]")
    if (strays := (np.isnat(moments) & [*is_given, False])[codes]).any():
        other = DATE_ORDERS[order == DATE_ORDERS[0]]
        if order and _moment(date_parts(cells.first(strays)), other):
            remedy = f"Correct it, or use {cells.options.ask('dates', other)}."
            cells.refuse(strays, f"but its dates are read {order}. {remedy}")
        cells.refuse_strays(strays, "a date", other_remedy)
    known = list(filter(None, every_parts))
    needs_order = any("first" in parts for parts in known)
    has_short_years = any(len(parts["year"]) == 2 for parts in known)
    return Dates(moments[codes], order if needs_order else None, has_short_years)
