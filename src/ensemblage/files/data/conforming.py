"""New rows, a batch at a time, in the types and levels that a model was trained on."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.checks import counted, listed, warn
from ensemblage.core.table import Column
from ensemblage.files.data.cells import Cells
from ensemblage.files.data.dates import read_dates
from ensemblage.files.data.levels import read_booleans, read_levels
from ensemblage.files.data.numbers import CLOCK, decimal_mark, require_numbers
from ensemblage.files.data.options import EVERY_COLUMN
from ensemblage.files.data.source import Batch, Source


@dataclass(frozen=True)
class Conventions:
    """How a training file was written, in plain values that a model file can keep."""

    separator: str | None = None
    decimal: str | None = None
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    date_orders: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    notations: Mapping[str, str] = field(default_factory=dict)  # of numbers


def missing_codes(source: Source) -> dict[str, list[str]]:
    """The user's codes for a missing value, under the file's own column names."""
    return {
        name and source.require(name, "for which missing codes are given"): list(codes)
        for name, codes in source.options.missing.items()
    }


class Conformer:
    """Reads the batches of one file. What the first shows of its conventions holds for all."""

    def __init__(self, source: Source, columns: Sequence[Column], trained: Conventions) -> None:
        self.source, self.columns, self.trained = source, columns, trained
        self.names = {c.name: source.require(c.name, "which the model needs") for c in columns}
        self._missing = missing_codes(source)
        self._orders = dict(trained.date_orders)
        self._mark: str | None = None
        self._unseen: dict[str, Counter[str]] = defaultdict(Counter)

    def cells(self, batch: Batch, name: str) -> Cells:
        """The cells of a column, by its name in training."""
        own = self.names[name]
        codes = [
            *(code for key in (EVERY_COLUMN, name) for code in self.trained.missing.get(key, ())),
            *(code for key in (EVERY_COLUMN, own) for code in self._missing.get(key, ())),
        ]
        return Cells(self.source, batch, own, codes)

    def mark(self, batch: Batch) -> str:
        """The file's decimal mark."""
        if self._mark is None:
            is_alike = self.source.separator == self.trained.separator
            numeric = [self.names[c.name] for c in self.columns if c.kind == "number"]
            usual = self.trained.decimal if is_alike else None
            self._mark = decimal_mark(self.source, batch, numeric, usual)
        return self._mark

    def levels(self, batch: Batch, column: Column) -> tuple[pd.Categorical, np.ndarray]:
        """A column in its training levels, and the cells that hold another."""
        cells = self.cells(batch, column.name)
        labels = self.source.labels.get(cells.name) or self.trained.labels.get(column.name, {})
        return read_levels(cells, column.levels, labels, self.mark(batch))

    def _numbers(self, cells: Cells, column: Column) -> np.ndarray:
        numbers, found = require_numbers(cells, self.mark(cells.batch))
        trained, known = self.trained.notations.get(column.name), ~np.isnan(numbers)
        if trained not in (None, found) and (found or trained == CLOCK) and known.any():
            cells.refuse(known, f"but in training it held {trained}. Write it as it was there.")
        return numbers

    def _values(self, batch: Batch, column: Column) -> Any:
        cells = self.cells(batch, column.name)
        if column.kind == "boolean":
            return read_booleans(cells)
        if column.kind == "date":
            dates = read_dates(cells, cells.options.dates or self._orders.get(column.name))
            if dates.order:
                self._orders[column.name] = dates.order
            return dates.moments
        if column.kind == "number":
            return self._numbers(cells, column)
        values, unseen = self.levels(batch, column)
        if unseen.any():
            codes, texts = cells.distinct
            for code, count in zip(*np.unique(codes[unseen], return_counts=True), strict=True):
                counts = self._unseen[column.name]
                # Only a few are named in the end, and a huge file must not fill the memory.
                counts[texts[code] if len(counts) < 100 else next(iter(counts))] += int(count)
        return values

    def frame(self, batch: Batch, columns: Sequence[Column]) -> pd.DataFrame:
        """Some of the columns. A level that was not seen in training is missing."""
        values = {column.name: self._values(batch, column) for column in columns}
        # A rule model may use no column, and a table needs one.
        return pd.DataFrame(values or {"position": batch.positions}, copy=False)

    def warn_of_unseen_levels(self) -> None:
        """One warning a column, for all the batches so far."""
        for name, counts in self._unseen.items():
            warn(
                f"Column {name!r} has a level not seen in training ({listed(counts)}) in "
                f"{counted(counts.total(), 'row')}, where it counts as missing."
            )
