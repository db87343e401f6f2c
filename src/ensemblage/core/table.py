"""The table that every model reads: typed raw columns, from which nothing has been learned."""

import re
import threading
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Literal, TypeVar

import numpy as np

from ensemblage.core.checks import suggestion

Kind = Literal["number", "boolean", "date", "category", "ordinal"]
Unit = Literal["", "days", "hours since midnight"]
T = TypeVar("T")


@dataclass(frozen=True)
class Column:
    """A column's name and type. Dates are days since 1970 in UTC, and levels are positions."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    unit: Unit = field(default="", compare=False)  # of a number that was given as a time

    @property
    def has_levels(self) -> bool:
        return self.kind in ("category", "ordinal")


def natural_key(text: str) -> tuple[list[Any], str]:
    """Sorts `x2` before `x10`."""
    parts = re.split(r"([0-9]{1,30})", text)
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], text


@dataclass(frozen=True)
class Schema:
    """The columns that a model reads, in the user's order."""

    columns: tuple[Column, ...]
    input_names: tuple[str, ...]  # of every column that was given, also those left out
    named: bool  # False for an array, whose columns are called x0, x1, ...
    order: tuple[int, ...]  # the columns sorted by name: learners see them so, whatever the input

    @classmethod
    def of(cls, columns: Iterable[Column], input_names: Iterable[str], named: bool) -> "Schema":
        columns = tuple(columns)
        order = sorted(range(len(columns)), key=lambda j: natural_key(columns[j].name))
        return cls(columns, tuple(input_names), named, tuple(order))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def resolve(self, wanted: Any, argument: str) -> list[str]:
        """The names of columns that a user gave by name, or by position in the input.

        Where a frame's columns are labelled by numbers, a number is a label, as in pandas.
        """
        names, known = [], set(self.input_names)
        items: Any = [wanted] if isinstance(wanted, str | Integral) else wanted
        for item in items:
            name = item
            is_number = isinstance(item, int | np.integer) and not isinstance(item, bool)
            if is_number and not self.named:
                name = f"x{item}"
            elif is_number:
                name = self.input_names[item] if 0 <= item < len(known) else str(item)
            if name not in known:
                raise ValueError(
                    f"{argument} names {item!r}, which is not a column. "
                    + suggestion(item, self.input_names)
                )
            names.append(str(name))
        return list(dict.fromkeys(names))

    def kept(self, keep: Any, argument: str = "keep") -> list[str]:
        """The names of the columns in a `keep` parameter, which may be None."""
        return [] if keep is None else self.resolve(keep, argument)

    def select(self, names: Iterable[str]) -> "Schema":
        """The schema of some columns. Names of columns that were left out are passed over."""
        by_name = {column.name: column for column in self.columns}
        kept = [by_name[name] for name in names if name in by_name]
        return Schema.of(kept, self.input_names, self.named)


def source_names(source: Any) -> tuple[list[str], bool]:
    """The names of a frame's or an array's columns, and whether the user gave them."""
    labels = list(getattr(source, "columns", range(source.shape[1])))
    numbered = all(isinstance(name, Integral) for name in labels)
    return [f"x{name}" if numbered else str(name) for name in labels], not numbered


class Memo:
    """Results that threads compute once and share. It travels to another process empty."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                self._results[key] = compute()
            return self._results[key]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Memo, ()


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of typed columns. Missing values and unseen levels are NaN."""

    schema: Schema
    values: np.ndarray  # (columns, rows) float64, C-contiguous
    source: Any = None  # the pandas frame or array as given, for learners that want it raw
    positions: np.ndarray | None = None  # of these rows in `source`; None for all of them
    chosen: list[int] | None = None  # likewise for the columns
    shared: Memo = field(default_factory=Memo)  # encodings fitted on exactly these rows

    def __len__(self) -> int:
        return self.values.shape[1]

    def take(self, rows: np.ndarray) -> "Table":
        """The table of some rows, given by position."""
        positions = rows if self.positions is None else self.positions[rows]
        values = np.asarray(self.values).take(rows, axis=1)
        return Table(self.schema, values, self.source, positions, self.chosen)

    def select(self, names: Iterable[str]) -> "Table":
        """The table of some columns. Callers that ask for the same ones share its encodings."""
        names, own = list(names), self.schema.names
        if names == own and len(own) == len(self.schema.input_names):
            return self

        def build() -> Table:
            schema, index = self.schema.select(names), {name: j for j, name in enumerate(own)}
            values = self.values[[index[name] for name in schema.names]]
            given = {name: j for j, name in enumerate(source_names(self.source)[0])}
            chosen = [given[name] for name in names if name in given]
            return Table(schema, values, self.source, self.positions, chosen)

        return self.shared.get(("select", *names), build)

    def column(self, name: str) -> np.ndarray:
        """One column's values."""
        return self.values[self.schema.names.index(name)]

    def raw(self) -> Any:
        """A copy of these rows as the user gave them."""
        source = self.source if self.chosen is None else self.source.take(self.chosen, axis=1)
        return source.copy() if self.positions is None else source.take(self.positions, axis=0)
