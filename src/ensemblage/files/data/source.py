"""An open data file, whatever its format: named columns, and records in batches."""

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
from ensemblage.files.data.footer import count_footer
from ensemblage.files.data.options import Options

BATCH_CELLS = 4_000_000
_INDEX_NAMES = ("", "Unnamed: 0", "...1", "__index_level_0__")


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
        """The records, without empty ones, or totals and notes under the table.

        With `keep_gaps`, empty records between others stay, so that results line up with the file.
        """
        held: list[Batch] = []  # what may turn out to be the end of the file
        footer, n_read, n_given = np.empty(0, int), 0, 0
        for table in self.tables():
            fresh = Batch(table.rename_columns(self.names), n_read + np.arange(len(table)))
            batch, n_read = Batch.joined([*held, fresh]), n_read + len(table)
            filled = np.flatnonzero(~_is_empty(batch.table))
            n_under = 0 if self.is_typed else count_footer(batch.table, filled, not n_given)
            filled, under = np.split(filled, [len(filled) - n_under])
            end, footer = (filled[-1] + 1 if len(filled) else 0), batch.positions[under]
            held = [batch.part(end, len(batch.table))]
            if len(filled) < end and not keep_gaps:
                yield Batch(batch.table.take(filled), batch.positions[filled])
            elif end:
                yield batch.part(0, end)
            n_given += end if keep_gaps else len(filled)
        if not n_given:
            raise ValueError(f"{self.path} has column names, but no rows under them.")
        if len(footer):
            more = f", with {counted(len(footer) - 1, 'more row')}" * (len(footer) > 1)
            warn(f"Row {self.row_of(footer[0]):,} is left out{more}: totals or notes, not records.")
        if n_empty := n_read - n_given - len(footer):
            self.notes.append(f"Left out: {counted(n_empty, 'empty row')}.")
