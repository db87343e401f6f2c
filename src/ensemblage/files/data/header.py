"""Finding the row of column names under titles, notes and empty rows."""

import re
from collections.abc import Sequence
from pathlib import Path

from ensemblage.core.checks import listed
from ensemblage.files.data.cells import MISSING_AMONG_NUMBERS
from ensemblage.files.data.options import Options

TOP_ROWS = 100
_FIGURES = re.compile(r"[-+]?[\d.,]*\d[-\d.,:/ eE]*")  # a number or a date

Rows = Sequence[Sequence[str]]


def _are_names(cells: Sequence[str]) -> bool:
    are_words = not any(_FIGURES.fullmatch(cell) or cell in MISSING_AMONG_NUMBERS for cell in cells)
    return are_words and len(set(cells)) == len(cells)


def _likeliest(rows: Rows) -> int:
    """The first row that spans the table, unless a fuller or later row of words heads figures."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    width = max(map(len, filled))
    wide = [i for i, cells in enumerate(filled) if 2 * len(cells) > width]
    if width == 2 and wide[0] and len(above := rows[wide[0] - 1]) == 2 and above[1].strip():
        return wide[0] - 1  # one named column beside row names
    header = wide[0]
    for i in wide[1:20]:
        stands_out = len(filled[i]) > len(filled[header]) or not filled[i - 1]
        if stands_out and filled[i] != filled[header] and _are_names(filled[i]):
            beneath = (cell for cells in filled[i + 1 : i + 4] for cell in cells)
            header = i if any(map(_FIGURES.fullmatch, beneath)) else header
    return header


def _are_values(cells: Sequence[str]) -> bool:
    """Whether a row is mostly figures that, unlike years or item numbers, do not rise."""
    figures = [cell for cell in cells if _FIGURES.fullmatch(cell)]
    rises = figures == sorted(set(figures), key=lambda cell: (len(cell), cell))
    return 2 * len(figures) > len(cells) and not rises


def find_header(path: Path, rows: Rows, options: Options) -> tuple[int, list[str]]:
    """The position of the header among a file's first rows, and a note if text lies above it."""
    holds_text = [any(cell.strip() for cell in row) for row in rows]
    if not any(holds_text):
        raise ValueError(f"{path} is empty.")
    if options.header_row:
        if not any(holds_text[options.header_row - 1 : options.header_row]):
            raise ValueError(f"Row {options.header_row} of {path} holds no column names.")
        return options.header_row - 1, []
    header = _likeliest(rows)
    if _are_values(cells := [cell.strip() for cell in rows[header] if cell.strip()]):
        raise ValueError(
            f"{path} seems to have no column names: row {header + 1} holds {listed(cells, 3)}. "
            f"Add a row of names or, if those are the names, use "
            f"{options.ask('header_row', header + 1)}."
        )
    note = f"The column names are in row {header + 1}, and the rows above are left out."
    return header, [note] if any(holds_text[:header]) else []
