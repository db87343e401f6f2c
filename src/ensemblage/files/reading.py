"""`read_data`: a data file, as people save them, as a typed table."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ensemblage.core.checks import listed, warn
from ensemblage.core.columns import label
from ensemblage.files.data.cells import Cells
from ensemblage.files.data.conforming import Conventions, missing_codes
from ensemblage.files.data.formats import open_source
from ensemblage.files.data.identifiers import is_counter, why_identifier
from ensemblage.files.data.inference import typed
from ensemblage.files.data.numbers import decimal_mark
from ensemblage.files.data.options import EVERY_COLUMN, Options
from ensemblage.files.data.source import Batch, Source


@dataclass(frozen=True)
class Reading:
    """A whole file as a table. `records` has its cells as they were, for messages about rows."""

    frame: pd.DataFrame
    source: Source
    records: Batch
    conventions: Conventions

    def cells(self, name: str) -> Cells:
        return Cells(self.source, self.records, name)

    def identifiers(self) -> dict[str, str]:
        """The columns that seem to name the rows, with the reason. A given type overrules that."""
        given = {self.source.find(name) for name in self.source.options.types}
        reasons = {
            name: "it has no name, like an index or row names"
            if name in self.source.unnamed
            else why_identifier(name, self.frame[name], name == self.frame.columns[0])
            for name in self.frame
            if name not in given
        }
        return {name: reason for name, reason in reasons.items() if reason}


def read_table(
    source: Source, skipped: Collection[str] = (), defaults: Mapping[str, str] | None = None
) -> Reading:
    """All of a file but the `skipped` columns. `defaults` are types that the user's overrule."""
    given = {
        source.require(name, "for which a type is given"): kind
        for name, kind in source.options.types.items()
    }
    types, missing = {**(defaults or {}), **given}, missing_codes(source)
    records = Batch.joined(list(source.batches()))
    names = [name for name in source.names if name not in skipped]
    mark = decimal_mark(source, records, [n for n in names if types.get(n, "number") == "number"])
    columns = {}
    for name in names:
        codes = [*missing.get(EVERY_COLUMN, ()), *missing.get(name, ())]
        columns[name] = typed(Cells(source, records, name, codes), types.get(name), mark)
    frame = pd.DataFrame({name: column.values for name, column in columns.items()})
    empty = list(frame.columns[frame.isna().all()])
    if named := [name for name in empty if name not in source.unnamed]:
        source.notes.append(f"Left out, as they hold no values: the columns {listed(named, 20)}.")
    orders = {name: column.date_order for name, column in columns.items() if column.date_order}
    labels = {name: source.labels[name] for name in names if name in source.labels}
    notations = {name: column.notation for name, column in columns.items() if column.notation}
    conventions = Conventions(source.separator, mark, missing, orders, labels, notations)
    return Reading(frame.drop(columns=empty), source, records, conventions)


def _texts(codes: Any) -> list[str]:
    is_many = isinstance(codes, Collection) and not isinstance(codes, str)
    return [label(code) for code in (codes if is_many else [codes])]


def read_data(
    path: str | os.PathLike[str],
    *,
    types: Mapping[str, str | Sequence[Any]] | None = None,
    missing: Any = (),
    sheet: str | int | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    catalog: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, Stata, SPSS or SAS file as the command line does.

    Titles, empty rows, empty columns and stray spaces are left out. Value labels become
    categories, and declared missing codes become missing. Where the file is ambiguous, or a word
    lies among numbers, an error names the row and the option that settles it.

    Parameters
    ----------
    path : str or path
        The extension gives the format.
    types : dict, optional
        By column: "number", "category", "ordinal", "date", "boolean" or "text"; or a list of
        levels from lowest to highest.
    missing : list or dict of lists, optional
        Further codes for a missing value, in every column or by column.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1. By default the first that holds a table.
    header_row : int, optional
        The row of the column names, counting from 1.
    separator, decimal : str, optional
        The character between fields, and the decimal mark: "." or ",".
    dates : {"day-first", "month-first"}, optional
        How to read 01/02/2024.
    encoding : str, optional
        By default UTF-8, or what a Stata, SPSS or SAS file declares.
    catalog : str or path, optional
        The value labels of a SAS file. By default a `.sas7bcat` file beside it that has its name,
        or the name `formats`.

    Returns
    -------
    DataFrame
        Row names become its index. `attrs["notes"]` lists what was left out and what was assumed.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "visits.csv")
    ...     _ = path.write_text("Clinic export\\n\\ncountry;bmi\\nNA;24,5\\nDE;NA\\n")
    ...     read_data(path)
      country   bmi
    0      NA  24.5
    1      DE   NaN
    """
    by_column = missing if isinstance(missing, Mapping) else {EVERY_COLUMN: missing}
    options = Options(
        sheet=sheet,
        header_row=header_row,
        separator=separator,
        decimal=decimal,
        dates=dates,
        encoding=encoding,
        catalog=None if catalog is None else os.fspath(catalog),
        missing={name: _texts(codes) for name, codes in by_column.items()},
        types={
            k: kind if isinstance(kind, str) else _texts(kind) for k, kind in (types or {}).items()
        },
    )
    reading = read_table(source := open_source(path, options))
    frame = reading.frame
    for name, reason in reading.identifiers().items():
        if (
            name in source.unnamed
            and name in (source.names[0], source.names[-1])
            and frame[name].is_unique
            and not frame[name].hasnans
        ):
            row_names = frame.pop(name).rename(None)
            frame = frame if is_counter(row_names) else frame.set_axis(row_names)
            source.notes.append(f"Column {name!r} is not among the columns: {reason}.")
        elif frame[name].dtype.kind in "iuf":  # the estimators leave out such text themselves
            warn(f"Column {name!r} should not be a predictor: {reason}.")
    frame.attrs["notes"] = source.notes
    return frame
