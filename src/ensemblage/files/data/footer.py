"""Finding the totals, means and footnotes that people write under a table."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.files.data.numerals import parse_numbers

_MOST_ROWS, _MOST_CELLS, _FEWEST_TERMS = 20, 20, 5
_AFTER = r"( ?[(\[].*)? ?:?"  # as in `Total (n = 60):`
_TOTAL = re.compile(rf"(?i)((grand |sub)?totals?|sum){_AFTER}")
_AVERAGE = re.compile(rf"(?i)(mean|average|median){_AFTER}")
_STATISTIC = re.compile(rf"(?i)(n|count|s[de]|st(d|andard)?\.? ?dev\S*|(min|max)(imum)?){_AFTER}")
_NOTE = re.compile(r"(?is)[*†‡].*|(source|note|abbreviation)s?\b.*|(\S+\s+){4}.*")
_WORD = re.compile(r"[^\W\d_]{2}")


def _filled_cells(table: pa.Table, row: int) -> dict[int, str]:
    """The first of a record's cells that hold anything, by column."""
    cells = {}
    for j, column in enumerate(table.columns):
        if (cell := column[row].as_py()) is not None and (text := str(cell).strip()):
            cells[j] = text
        if len(cells) == _MOST_CELLS:
            break
    return cells


def _is_sum(numbers: np.ndarray) -> bool:
    """Whether the last number is the sum of the others, as far as rounding shows."""
    terms = numbers[:-1][np.isfinite(numbers[:-1]) & (numbers[:-1] != 0)]
    is_large = len(terms) >= _FEWEST_TERMS and numbers[-1] > np.abs(terms).max()
    return bool(is_large and np.isclose(terms.sum(), numbers[-1], rtol=1e-3, atol=0))


def _holds_sums(table: pa.Table, row: int, cells: dict[int, str]) -> bool:
    """Whether at least half of a record's numbers are the sums of those above them."""
    sums = []
    for j in cells:
        if pa.types.is_string(table[j].type) or pa.types.is_floating(table[j].type):
            text = pc.utf8_trim_whitespace(table[j][: row + 1].combine_chunks().cast(pa.string()))
            # A sum stands out among its neighbours, which spares reading a long column.
            near = {mark: parse_numbers(text[-_MOST_ROWS:], mark) for mark in ".,"}
            if marks := [mark for mark, own in near.items() if np.isfinite(own[-1])]:
                large = [m for m in marks if not (near[m][:-1] >= near[m][-1]).any()]
                sums.append(any(_is_sum(parse_numbers(text, mark)) for mark in large))
    return any(sums) and 2 * sum(sums) >= len(sums)


def _is_footer(table: pa.Table, row: int, is_whole: bool) -> bool | None:
    """None for a record such as `SD, 12` or `Max`, which only its neighbours can settle."""
    cells = _filled_cells(table, row)
    (j, label), *others = cells.items()
    is_label = (pa.types.is_string(table[j].type) and _WORD.search(label)) or label in ("n", "N")
    if is_label and pc.sum(pc.equal(table[j], table[j][row])).as_py() == 1:
        heads_numbers = not any(_WORD.search(text) for _, text in others)
        is_alone = not others and table.num_columns > 2
        if _TOTAL.fullmatch(label) or (heads_numbers and _AVERAGE.fullmatch(label)):
            return True
        if is_alone or (heads_numbers and _STATISTIC.fullmatch(label)):
            return (is_alone and bool(_NOTE.fullmatch(label))) or None
    return is_whole and _holds_sums(table, row, cells)


def count_footer(table: pa.Table, filled: np.ndarray, is_whole: bool) -> int:
    """How many of the last of the `filled` records lie under the table, and are no part of it.

    `is_whole` says that `table` starts where the file does, so that sums can be checked.
    """
    n_rows = 0
    for k in range(1, min(_MOST_ROWS, len(filled)) + 1):
        found = _is_footer(table, int(filled[-k]), is_whole)
        if found is False:
            break
        is_set_apart = k < len(filled) and filled[-k] - filled[-k - 1] > 1
        if found or is_set_apart:
            n_rows = k
    return n_rows
