"""A whole column as the type that the user gave it, or else the type that its cells show."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.core.checks import listed, warn
from ensemblage.files.data.cells import Cells, is_text
from ensemblage.files.data.dates import date_parts, read_dates
from ensemblage.files.data.identifiers import has_identifying_name
from ensemblage.files.data.levels import (
    own_levels,
    read_booleans,
    read_levels,
    words_of,
)
from ensemblage.files.data.numbers import CLOCK, fits_other_mark, read_numbers, require_numbers
from ensemblage.files.data.numerals import OTHER_MARK, flags, parse_clocks, parse_limits
from ensemblage.files.data.source import tidy

_CODE = r"^\s*(0\d+|\d{16,})\s*$"  # leading zeros, or more digits than a float keeps
_WITH_UNIT = re.compile(r"[-+]?\d+([.,]\d+)?( ?[^\W\d]\D*|/\d+)|[A-Z]{3} \d[\d.,]*")
_FEW = 10


class Typed(NamedTuple):
    values: Any  # anything that pandas takes for a column
    date_order: str | None = None
    notation: str | None = None  # of numbers


def _as_category(cells: Cells) -> str:
    return f", or the column as categories with {cells.options.ask_type(cells.name, 'category')}"


def _labelled_kind(cells: Cells, labels: dict[str, str]) -> str | None:
    """Categories if the labels name nearly every code; a scale has only its ends labelled."""
    codes, measure = words_of(cells), cells.source.measures.get(cells.name)
    named = [code for code in labels if code in codes]
    if len(named) == len(codes) or (len(named) >= 0.75 * len(codes) and measure != "scale"):
        return "ordinal" if measure == "ordinal" else "category"
    if is_text(cells.values):
        return "category"
    if named:
        cells.source.notes.append(
            f"Column {cells.name!r} is read as numbers, as only some values have labels: "
            f"{listed((f'{code} = {labels[code]}' for code in named), 4)}."
        )
    return None


def _is_numeric_text(cells: Cells, mark: str) -> bool:
    """Whether a column is meant as numbers, even if a few stray words are among them."""
    numbers, strays = read_numbers(cells, mark)
    known = numbers[np.isfinite(numbers)]
    if strays.any() and fits_other_mark(cells, mark):
        cells.refuse(
            strays,
            f"but the file's decimal mark is taken to be {mark!r}. Correct it, or name the mark "
            f"with {cells.options.ask('decimal', OTHER_MARK[mark])}{_as_category(cells)}.",
        )
    if not len(known):
        return False
    if (known % 1 == 0).all():
        if (coded := flags(pc.match_substring_regex(cells.values.cast(pa.string()), _CODE))).any():
            cells.source.notes.append(
                f"Column {cells.name!r} is read as text, as it holds codes such as "
                f"{cells.first(coded)!r}."
            )
            return False
        if cells.source.is_typed and not strays.any() and len(np.unique(known)) <= 2 * _FEW:
            return False
    if not strays.any():
        return True
    n_words, n_numbers = len(cells.figures.filter(strays).unique()), len(np.unique(known))
    if has_identifying_name(cells.name) and n_numbers == len(known):  # 16, 17, 17b
        return False
    is_measured = n_numbers > _FEW or (known % 1 != 0).any()  # unlike 0, 1, 2 and >2
    if is_measured and np.isfinite(parse_limits(cells.figures, mark)[strays]).all():
        return True
    are_rare = strays.sum() <= max(2, 0.05 * len(known)) and strays.sum() < len(known)
    if are_rare or (n_numbers > max(_FEW, 2 * n_words) and n_words <= _FEW):
        return True
    if len(known) > strays.sum() or n_numbers > max(_FEW, n_words / 4):
        warn(
            f"Column {cells.name!r} mixes numbers with text, such as {cells.first(strays)!r} in "
            f"{cells.where(strays)}, so it is read as categories."
        )
    return False


def _kind_of_text(cells: Cells, mark: str) -> str:
    if _is_numeric_text(cells, mark) or parse_clocks(cells.figures) is not None:
        return "number"
    present = cells.figures.drop_null()
    sample = present.take(np.arange(0, len(present), len(present) // 200 + 1)).to_pylist()
    if 2 * sum(date_parts(tidy(text)) is not None for text in sample) > len(sample):
        return "date"
    words = {word.lower() for word in words_of(cells)}
    if words and (words <= {"true", "false"} or words == {"t", "f"}):
        return "boolean"
    if len(set(sample)) > 2 * _FEW and all(map(_WITH_UNIT.fullmatch, sample)):
        warn(
            f"Column {cells.name!r} is read as categories, as it holds text such as {sample[0]!r}. "
            "If it is a measurement, leave one number in each cell, without its unit."
        )
    return "text" if words or "None" in cells.distinct[1] else "number"


def _kind(cells: Cells, mark: str) -> str:
    values, labels = cells.values, cells.source.labels.get(cells.name)
    if labels and (kind := _labelled_kind(cells, labels)):
        return kind
    if is_text(values):
        return _kind_of_text(cells, mark)
    if pa.types.is_dictionary(values.type):
        return "ordinal" if values.type.ordered else "category"
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        return "date"
    if pa.types.is_boolean(values.type):
        return "boolean"
    is_number = pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type)
    return "number" if is_number else "text"


def _whole_if_possible(cells: Cells, numbers: np.ndarray) -> np.ndarray:
    if not (numbers % 1 == 0).all():
        return numbers
    if pa.types.is_integer(cells.values.type):
        return cells.values.to_numpy()
    return numbers.astype(np.int64) if np.abs(numbers).max() < 2**53 else numbers


def _categories(cells: Cells, kind: str | Sequence[str], mark: str) -> Any:
    labels = cells.source.labels.get(cells.name, {})
    levels = own_levels(cells, labels, mark) if isinstance(kind, str) else list(kind)
    has_order = labels or not is_text(cells.values) or not read_numbers(cells, mark)[1].any()
    if kind == "ordinal" and not has_order:
        raise ValueError(
            f"Column {cells.name!r} holds words, whose order is not known. List them from lowest "
            f"to highest, as in {cells.options.ask_type(cells.name, levels[:7])}."
        )
    values, strays = read_levels(cells, levels, labels, mark, kind not in ("text", "category"))
    if strays.any():
        cells.refuse_strays(strays, f"one of {listed(levels)}")
    if "NA" in levels and len(levels) < len(values) / 2:
        cells.source.notes.append(
            f"In column {cells.name!r}, 'NA' is read as text. If it means missing, use "
            f"{cells.options.ask('missing', 'NA')}."
        )
    return np.asarray(values, object) if kind == "text" else values


def typed(cells: Cells, kind: str | Sequence[str] | None, mark: str) -> Typed:
    """A column as `kind`, which is a type, or levels in their order, or None to infer it."""
    kind = _kind(cells, mark) if kind is None else kind
    if kind == "number":
        numbers, notation = require_numbers(cells, mark, _as_category(cells))
        if notation == CLOCK:
            cells.source.notes.append(f"Column {cells.name!r} is read as hours since midnight.")
        return Typed(_whole_if_possible(cells, numbers), notation=notation)
    if kind == "boolean":
        truths = pd.Series(read_booleans(cells))
        return Typed(truths if truths.hasnans else truths.astype(bool))
    if kind != "date":
        return Typed(_categories(cells, kind, mark))
    dates = read_dates(cells, cells.options.dates, _as_category(cells))
    if dates.order:
        cells.source.notes.append(f"The dates in column {cells.name!r} are read {dates.order}.")
    if dates.has_short_years:
        warn(f"Column {cells.name!r} has years of two digits, which are read as 1930 to 2029.")
    return Typed(dates.moments, dates.order)
