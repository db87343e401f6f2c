"""Finding the row of column names under titles and empty rows, and what else heads a table."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, zip_longest
from pathlib import Path
from typing import NamedTuple

from ensemblage.core.checks import listed
from ensemblage.files.data.cells import MISSING_AMONG_NUMBERS
from ensemblage.files.data.options import Options

TOP_ROWS = 100
_FIGURES = re.compile(r"[-+]?[\d.,]*\d[-\d.,:/ eE]*")  # a number or a date
_UNIT = re.compile(r"-+|[(\[][^-\d.].*[)\]]|[(\[]-[)\]]")
_WORD = re.compile(r"^%$|[^\W\d_]")
_SAMPLE = 20

Rows = Sequence[Sequence[str]]


class Header(NamedTuple):
    """The column names, the position of their row, and how many rows lie above the records."""

    names: list[str]
    position: int
    n_rows: int
    notes: list[str]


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


def _is_second_heading(names: Sequence[str], rows: Rows) -> bool:
    """Whether the first of the rows under the names holds units, descriptions or further names."""
    cells = [cell.strip() for cell in rows[0]] if rows else []
    filled = list(filter(None, cells))
    if len(cells) < 2 or not filled or any(map(_FIGURES.fullmatch, filled)):
        return False
    if cells == [name.strip() for name in names] or all(map(_UNIT.fullmatch, filled)):
        return True
    over_figures = []
    for cell, *beneath in zip_longest(cells, *rows[1:_SAMPLE], fillvalue=""):
        known = {other.strip() for other in beneath} - MISSING_AMONG_NUMBERS
        if _WORD.search(cell) and cell not in MISSING_AMONG_NUMBERS and known:
            if cell in known:
                return False
            over_figures += [cell] * all(map(_FIGURES.fullmatch, known))
    return len(set(over_figures)) > 1 or len(over_figures) == len(filled) > 1


def _with_headings(names: Sequence[str], above: Sequence[str]) -> list[str]:
    """Names completed from a row of headings, each of which stands over one column or several."""
    above = [cell.strip() for cell in [*above, *[""] * len(names)][: len(names)]]
    if sum(map(bool, above)) < 2 or not any(above[len(names) // 2 :]):  # a title
        return list(names)
    uses = Counter(names)
    groups: Iterable[str] = accumulate(above, lambda left, own: own or left)
    return [
        heading if not name.strip() else f"{group} {name}" if uses[name] > 1 else name
        for name, heading, group in zip(names, above, groups, strict=True)
    ]


def _position(path: Path, rows: Rows, options: Options) -> int:
    if not any(cell.strip() for row in rows for cell in row):
        raise ValueError(f"{path} is empty.")
    if number := options.header_row:
        if not any(cell.strip() for row in rows[number - 1 : number] for cell in row):
            raise ValueError(f"Row {number} of {path} holds no column names.")
        return number - 1
    position = _likeliest(rows)
    if _are_values(cells := [cell.strip() for cell in rows[position] if cell.strip()]):
        raise ValueError(
            f"{path} seems to have no column names: row {position + 1} holds {listed(cells, 3)}. "
            f"Add a row of names or, if those are the names, use "
            f"{options.ask('header_row', position + 1)}."
        )
    beneath = rows[position + 1 :]
    if _is_second_heading(rows[position], beneath):
        pairs = list(zip(rows[position], beneath[0], strict=False))[1:]
        return position + any(own.strip() and not heading.strip() for heading, own in pairs)
    return position


def find_header(path: Path, rows: Rows, options: Options) -> Header:
    """The header among a file's first rows, with notes on what is left out around it."""
    position, notes = _position(path, rows, options), []
    if not options.header_row and any(cell.strip() for row in rows[:position] for cell in row):
        notes.append(
            f"The column names are in row {position + 1}, and the rows above are left out."
        )
    if has_second := _is_second_heading(rows[position], rows[position + 1 :]):
        notes.append(f"Row {position + 2} is left out: it holds units or descriptions.")
    names = _with_headings(rows[position], rows[position - 1] if position else [])
    return Header(names, position, position + 1 + has_second, notes)
