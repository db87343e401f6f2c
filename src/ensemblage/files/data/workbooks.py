"""Excel and OpenDocument workbooks, by calamine."""

import datetime
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ensemblage.core.checks import listed, suggestion, warn
from ensemblage.core.columns import label
from ensemblage.files.data.header import TOP_ROWS, find_header
from ensemblage.files.data.options import Options
from ensemblage.files.data.source import Source

_THREE_DECIMALS = re.compile(r"-?\d+\.\d{3}")


def _has_merges(path: Path) -> bool:
    """Whether calamine can tell which cells are merged."""
    return path.suffix.lower() != ".ods"


def _chosen_sheet(path: Path, book: CalamineWorkbook, options: Options) -> Any:
    """The sheet that was asked for, or the first that is not a mere cover or page of notes."""
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    load = partial(book.get_sheet_by_name, load_merged_cells=_has_merges(path))
    if options.sheet is not None:
        by_key = {str(number): name for number, name in enumerate(names, 1)}
        by_key |= {name: name for name in names}
        if str(options.sheet) not in by_key:
            raise ValueError(
                f"{path} has no sheet {options.sheet!r}. {suggestion(options.sheet, names)}"
            )
        return load(by_key[str(options.sheet)])
    hidden = [s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible]
    sheets = [load(name) for name in names if name not in hidden]
    if not sheets:
        raise ValueError(f"{path} has no visible sheet of cells.")
    largest = max(sheet.height * sheet.width for sheet in sheets)
    tables = [sheet for sheet in sheets if 4 * sheet.height * sheet.width >= largest]
    if len(tables) > 1:
        warn(
            f"Sheet {tables[0].name!r} is read, and not {listed(s.name for s in tables[1:])}. "
            f"For another, use {options.ask('sheet', tables[1].name)}."
        )
    return tables[0]


def _rows(path: Path, sheet: Any) -> list[list[Any]]:
    """A cell that is merged down a column holds its value for each of those rows."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if _has_merges(path) else ():
        if left == right and rows and left < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _text(cell: Any) -> str:
    text = label(cell)
    # A fourth decimal keeps a true number from reading as thousands beside cells like `1,5`.
    return f"{text}0" if isinstance(cell, float) and _THREE_DECIMALS.fullmatch(text) else text


def _column(cells: Sequence[Any]) -> pa.Array:
    """Cells of one type keep it. A mixture becomes text, to be read as a CSV file's is."""
    values = [None if cell == "" else cell for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= {int, float}:
        return pa.array(values, pa.float64())
    if kinds in ({bool}, {datetime.date}, {datetime.datetime}, {datetime.timedelta}):
        return pa.array(values)
    return pa.array([None if cell is None else _text(cell) for cell in values], pa.string())


def open_workbook(path: Path, options: Options) -> Source:
    """One sheet of a workbook."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = _chosen_sheet(path, book, options)
            notes = [f"The table is on sheet {sheet.name!r}."] if len(book.sheet_names) > 1 else []
            rows = _rows(path, sheet)
    except CalamineError as error:
        raise ValueError(
            f"{path} cannot be read as a workbook ({error}). Save it again, without a password."
        ) from None
    left = sheet.start[1] if sheet.start else 0
    top = [list(map(label, row[left:])) for row in rows[: TOP_ROWS + (options.header_row or 0)]]
    names, _, n_above, remarks = find_header(path, top, options)
    columns = [_column(cells) for cells in list(zip(*rows[n_above:], strict=True))[left:]]
    tables = [pa.table(columns, names=names)] if columns else []
    return Source(
        path,
        options,
        names,
        lambda: iter(tables),
        lambda record: n_above + 1 + record,
        notes=notes + remarks,
    )
