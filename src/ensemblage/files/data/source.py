"""An open data file, whatever its format: named columns, and records in batches."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.core.checks import counted, listed, suggestion, warn
from ensemblage.core.limits import MAX_COLUMNS
from ensemblage.files.data.options import Options

BATCH_CELLS = 4_000_000
_INDEX_NAMES = ("", "Unnamed: 0", "...1", "__index_level_0__")
_UNIT = re.compile(r"-+|[(\[][^-\d.].*[)\]]|[(\[]-[)\]]")
_TOTALS = ("total", "totals", "grand total", "sum")


class Batch(NamedTuple):
    """Some records, and the position of each among all those of the file."""

    table: pa.Table
    positions: np.ndarray

    def part(self, start: int, stop: int) -> "Batch":
        return Batch(self.table[start:stop], self.positions[start:stop])

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        tables, positions = zip(*batches, strict=True)
        return cls(pa.concat_tables(tables, promote_options="default"), np.concatenate(positions))


def tidy(text: str) -> str:
    """Text without what the eye cannot see: stray spaces, and two ways to write an accent."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def _is_empty(table: pa.Table) -> np.ndarray:
    """Which records have no value. The first column rules out most, so this is quick."""
    rows = np.arange(len(table))
    for column in table.columns:
        values = column if len(rows) == len(table) else column.take(rows)
        blank = values.is_null(nan_is_null=True)
        if pa.types.is_string(values.type):
            blank = pc.or_kleene(blank, pc.or_(pc.equal(values, ""), pc.utf8_is_space(values)))
        rows = rows[blank.to_numpy()]
        if not len(rows):
            break
    is_empty = np.zeros(len(table), bool)
    is_empty[rows] = True
    return is_empty


def _ends_in_totals(table: pa.Table) -> bool:
    """Whether the last record starts with a word such as `Total`, which no other has there."""
    for column in table.columns:
        if (cell := column[-1].as_py()) not in (None, ""):
            is_label = isinstance(cell, str) and cell.strip(" :").lower() in _TOTALS
            return is_label and pc.sum(pc.equal(column, cell)).as_py() == 1
    return False


def _starts_with_units(table: pa.Table) -> bool:
    """Whether the first record holds nothing but dashes, and units in brackets."""
    cells = [
        str(cell).strip() for column in table.columns if (cell := column[0].as_py()) is not None
    ]
    return len(cells) > 1 and any(cells) and all(map(_UNIT.fullmatch, filter(None, cells)))


@dataclass
class Source:
    """A data file whose layout is known. Its cells are text as typed, or the format's own types."""

    path: Path
    options: Options
    header: Sequence[str]
    tables: Callable[[], Iterator[pa.Table]]
    row_of: Callable[[int], int] = lambda position: position + 1  # as the user's program counts
    separator: str | None = None
    is_typed: bool = False  # the format declares each column's type
    labels: dict[str, dict[Any, str]] = field(default_factory=dict)  # by column, then by code
    measures: dict[str, str] = field(default_factory=dict)  # SPSS's nominal, ordinal or scale
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.header) > MAX_COLUMNS:
            raise ValueError(
                f"{self.path} has {len(self.header):,} columns, and the limit is {MAX_COLUMNS:,}."
            )
        self.names: list[str] = []
        self.unnamed: list[str] = []
        for number, given in enumerate(map(tidy, self.header), 1):
            self.names.append(f"column_{number}" if given in _INDEX_NAMES else given)
            if given in _INDEX_NAMES:
                self.unnamed.append(self.names[-1])
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise ValueError(
                f"{self.path} has more than one column named {listed(repeated)}. Rename them or, "
                f"if the names are in another row, name it: {self.options.ask('header_row', 2)}."
            )

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        counts = Counter(name.casefold() for name in self.names)
        loose = {name.casefold(): name for name in self.names if counts[name.casefold()] == 1}
        return loose | {name: name for name in self.names}

    def find(self, name: str) -> str | None:
        """The column of this name, in any letter case that leaves no doubt."""
        return self._by_spelling.get(tidy(name)) or self._by_spelling.get(tidy(name).casefold())

    def require(self, name: str, purpose: str) -> str:
        """As `find`, but an error offers the nearest name."""
        if found := self.find(name):
            return found
        raise ValueError(
            f"{self.path} has no column {name!r}, {purpose}. {suggestion(name, self.names)}"
        )

    def batches(self, *, keep_gaps: bool = False) -> Iterator[Batch]:
        """The records, without a first row of units, a last row of totals, or empty ones.

        With `keep_gaps`, empty records between others stay, so that results line up with the file.
        """
        held: list[Batch] = []  # what may turn out to be the end of the file
        totals, n_read, n_given, n_units = None, 0, 0, 0
        for table in self.tables():
            fresh = Batch(table.rename_columns(self.names), n_read + np.arange(len(table)))
            if not n_read and len(table) and not self.is_typed and _starts_with_units(table):
                self.notes.append(f"Row {self.row_of(0)} is left out: it is a row of units.")
                fresh, n_units = fresh.part(1, len(table)), 1
            batch, n_read = Batch.joined([*held, fresh]), n_read + len(table)
            filled = np.flatnonzero(~_is_empty(batch.table))
            end, totals = (filled[-1] + 1 if len(filled) else 0), None
            if end and not self.is_typed and _ends_in_totals(batch.table[:end]):
                totals, filled = batch.positions[end - 1], filled[:-1]
                end = filled[-1] + 1 if len(filled) else 0
            held = [batch.part(end, len(batch.table))]
            if len(filled) < end and not keep_gaps:
                yield Batch(batch.table.take(filled), batch.positions[filled])
            elif end:
                yield batch.part(0, end)
            n_given += end if keep_gaps else len(filled)
        if not n_given:
            raise ValueError(f"{self.path} has column names, but no rows under them.")
        if totals is not None:
            warn(f"Row {self.row_of(totals):,} is left out: it is a row of totals.")
        if n_empty := n_read - n_given - n_units - (totals is not None):
            self.notes.append(f"Left out: {counted(n_empty, 'empty row')}.")
