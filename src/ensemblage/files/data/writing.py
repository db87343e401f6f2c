"""Tables written a batch at a time, so that text stays text in a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ensemblage.core.atomic import replacing

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
_FORMULA = r"^(\s*[-=+@]|[\t\r])"
_HARMLESS = r"^\s*([-+]|[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?)\s*$"
_SHEET_ROWS = 2**20


def defused(text: Any) -> Any:
    """Text with an apostrophe before whatever a spreadsheet would run as a formula."""
    if pa.types.is_dictionary(text.type):
        text = text.combine_chunks()
        return defused(text.dictionary).take(text.indices)
    if text.type not in (pa.string(), pa.large_string()):
        return text
    text = text.cast(pa.string())
    if not pc.any(starts := pc.match_substring_regex(text, _FORMULA)).as_py():
        return text
    is_formula = pc.and_not(starts, pc.match_substring_regex(text, _HARMLESS))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)


def write_delimited(tables: Iterable[pa.Table], file: BinaryIO, separator: str = ",") -> None:
    """Write UTF-8 with one header, quoting text only where some of it needs that."""
    for number, table in enumerate(tables):
        if not number:
            header = io.StringIO()
            names = defused(pa.array(table.column_names)).to_pylist()
            csv.writer(header, delimiter=separator, lineterminator="\n").writerow(names)
            file.write(header.getvalue().encode())
        safe = pa.table([defused(column) for column in table.columns], names=table.column_names)
        style = {"include_header": False, "delimiter": separator}
        try:
            block = pa.BufferOutputStream()
            arrow_csv.write_csv(safe, block, arrow_csv.WriteOptions(**style, quoting_style="none"))
        except pa.ArrowInvalid:
            block = pa.BufferOutputStream()
            arrow_csv.write_csv(safe, block, arrow_csv.WriteOptions(**style))
        file.write(block.getvalue())


def _write_workbook(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    whole: list[pa.Table] = []
    for table in tables:
        whole.append(table)
        if sum(map(len, whole)) >= _SHEET_ROWS:
            raise ValueError(f"A sheet holds {_SHEET_ROWS - 1:,} rows. Write CSV or Parquet.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("predictions")

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
        text.data_type = "s"  # or one that starts with = becomes a formula
        return text

    sheet.append([cell(name) for name in whole[0].column_names])
    for table in whole:
        for row in zip(*(column.to_pylist() for column in table.columns), strict=True):
            sheet.append([cell(value) for value in row])
    book.save(file)


def _write_parquet(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    from pyarrow import parquet

    remaining = iter(tables)
    first = next(remaining)
    with parquet.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in remaining:
            writer.write_table(table)


def write_tables(tables: Iterable[pa.Table], path: Path) -> None:
    """Write one file, whole or not at all, in the format of its extension."""
    suffix = path.suffix.lower()
    with replacing(path) as draft, draft.open("wb") as file:
        if suffix == ".xlsx":
            _write_workbook(tables, file)
        elif suffix == ".parquet":
            _write_parquet(tables, file)
        else:
            write_delimited(tables, file, "\t" if suffix == ".tsv" else ",")
