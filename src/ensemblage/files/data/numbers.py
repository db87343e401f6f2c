"""A column as numbers, and the decimal mark of a file."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.core.checks import warn
from ensemblage.files.data.cells import Cells, is_text
from ensemblage.files.data.numerals import (
    OTHER_MARK,
    flags,
    parse_clocks,
    parse_limits,
    parse_numbers,
    plain_numbers,
)
from ensemblage.files.data.source import Batch, Source

CLOCK, PERCENT, PLAIN = "times of day", "percentages with a % sign", "plain numbers"
_SAMPLE, _ENOUGH_COLUMNS = 2000, 20


class Measured(NamedTuple):
    """`notation` is None for shares such as 0.12, which may stand for percentages too."""

    numbers: np.ndarray
    notation: str | None


def decimal_mark(source: Source, batch: Batch, names: list[str], usual: str | None = None) -> str:
    """The mark that most of these columns need. `usual` settles a file that shows neither."""
    if source.options.decimal:
        return source.options.decimal
    sample = np.unique(np.linspace(0, len(batch.table) - 1, _SAMPLE).astype(int))
    votes: Counter[str] = Counter()
    doubts: dict[str, tuple[Cells, np.ndarray]] = {}
    for name in filter(lambda name: is_text(batch.table[name]), names):
        cells = Cells(source, Batch(batch.table.select([name]).take(sample), sample), name)
        point, comma = (parse_numbers(cells.figures, mark) for mark in ".,")
        n_point, n_comma = np.isfinite(point).sum(), np.isfinite(comma).sum()
        if 2 * max(n_point, n_comma) <= len(sample) - cells.figures.null_count:
            continue
        if n_point != n_comma:
            votes["." if n_point > n_comma else ","] += 1
        elif (differ := np.isfinite(point + comma) & (point != comma)).any():
            located = Cells(source, Batch(cells.batch.table, batch.positions[sample]), name)
            doubts.setdefault("," if "," in cells.first(differ) else ".", (located, differ))
        if votes.total() == _ENOUGH_COLUMNS:
            break
    if votes:
        return "," if votes[","] > votes["."] else "."
    natural = "," if source.separator == ";" else "."
    if usual is None and OTHER_MARK[natural] in doubts:
        cells, differ = doubts[OTHER_MARK[natural]]
        cells.refuse(
            differ,
            "where the mark may set off thousands or decimals. Name the decimal mark with "
            f"{source.options.ask('decimal', '.')} or {source.options.ask('decimal', ',')}.",
        )
    return usual or natural


def read_numbers(cells: Cells, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """A column as numbers, and which of its cells are neither finite numbers nor missing."""
    values, kind = cells.values, cells.values.type
    if pa.types.is_duration(kind):
        numbers = values.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D")
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        numbers = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    else:
        mark = mark if is_text(values) else "."
        numbers = plain_numbers(values, mark) if kind == pa.string() else None
    if numbers is not None:
        strays = np.isinf(numbers)
    if numbers is None or strays.any():
        numbers = parse_numbers(cells.figures, mark)
        strays = ~np.isfinite(numbers) & flags(cells.figures.is_valid())
    if cells.missing:
        codes = parse_numbers(pa.array(list(cells.missing)), ".")
        numbers = np.where(np.isin(numbers, codes), np.nan, numbers)
    return numbers, strays


def fits_other_mark(cells: Cells, mark: str) -> bool:
    """Whether the whole column would be numbers with the other decimal mark."""
    return not read_numbers(cells, OTHER_MARK[mark])[1].any()


def _notation(cells: Cells, numbers: np.ndarray) -> str | None:
    """A bare 12 beside `12%` would be a hundred times as large."""
    if (
        cells.values.type == pa.string()
        and (signed := flags(pc.ends_with(cells.values, "%"))).any()
    ):
        if (bare := ~signed & (np.abs(numbers) > 1)).any():
            other = cells.first(signed)
            cells.refuse(bare, f"beside {other!r}. Write the % sign in all its cells or in none.")
        return PERCENT
    if pa.types.is_duration(cells.values.type):  # days, which as text would look like a clock
        return PLAIN
    sizes = np.abs(numbers[:_SAMPLE])
    return PLAIN if np.count_nonzero(sizes > 1) > np.count_nonzero(sizes <= 1) else None


def require_numbers(cells: Cells, mark: str, other_remedy: str = "") -> Measured:
    """A column that must be numbers. Times of day are hours, and `<5` is its limit."""
    numbers, strays = read_numbers(cells, mark)
    if strays.any():
        if (hours := parse_clocks(cells.figures)) is not None:
            return Measured(hours, CLOCK)
        limits = parse_limits(cells.figures, mark)
        if (words := strays & ~np.isfinite(limits)).any():
            cells.refuse_strays(words, "a number", other_remedy)
        # Finding a row reads the file up to it, which later batches cannot afford.
        where = "" if cells.batch.positions[0] else f" in {cells.where(strays)}"
        warn(
            f"Column {cells.name!r} holds values beyond a limit, such as {cells.first(strays)!r}"
            f"{where}. Each is read as the limit itself."
        )
        numbers = np.where(strays, limits, numbers)
    return Measured(numbers, _notation(cells, numbers))
