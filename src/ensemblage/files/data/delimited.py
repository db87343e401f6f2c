"""CSV and its kin: the separator and the header from the first rows, the rest by pyarrow."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NoReturn, TextIO

import pyarrow as pa
from pyarrow import csv as arrow_csv

from ensemblage.core.checks import counted
from ensemblage.files.data.header import TOP_ROWS, find_header
from ensemblage.files.data.options import Options
from ensemblage.files.data.source import Source

_SEPARATORS = "\t;|,"  # the comma loses a tie, as it may be a decimal mark
_BLOCK_BYTES = 2**22


@contextmanager
def _opened(path: Path, options: Options) -> Iterator[TextIO]:
    try:
        with path.open(encoding=options.encoding or "utf-8-sig", newline="") as file:
            yield file
    except (UnicodeError, LookupError):
        raise ValueError(
            f"{path} cannot be read as {options.encoding or 'UTF-8'} text. Save it as CSV UTF-8, "
            f"or name its encoding, as in {options.ask('encoding', 'cp1252')} or "
            f"{options.ask('encoding', 'utf-16')}."
        ) from None


def _split(lines: list[str], separator: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=separator))


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of fields, the later on a tie, and how many rows have it."""
    widths = Counter(len(row) for row in reversed(rows) if "".join(row).strip())
    return widths.most_common(1)[0] if widths else (0, 0)


def _likeliest_separator(lines: list[str], suffix: str) -> str:
    """The one that cuts the most rows into the same number of fields."""

    def agreement(separator: str) -> tuple[int, int]:
        width, n_rows = _usual_width(_split(lines, separator))
        return (n_rows if width > 1 else 0), -_SEPARATORS.find(separator)

    best = max(_SEPARATORS, key=agreement)
    if agreement(best)[0]:
        return best
    return " " if suffix in (".txt", ".dat") and agreement(" ")[0] else ","


@dataclass(frozen=True)
class _Body:
    """The records under the header."""

    path: Path
    options: Options
    separator: str
    n_above: int  # rows, counting the header
    n_lines_above: int  # more than that, if a cell there has a line break
    width: int
    quotes_text: bool

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """Each record with its row number. This is slow, and serves messages only."""
        with _opened(self.path, self.options) as file:
            rows = enumerate(csv.reader(file, delimiter=self.separator), 1)
            for number, cells in islice(rows, self.n_above, None):
                if len(cells) == self.width or "".join(cells).strip():
                    yield number, cells

    def row_of(self, position: int) -> int:
        return next(islice(self.records(), position, None))[0]

    def _explain(self, error: Exception) -> NoReturn:
        for number, cells in self.records():
            if len(cells) != self.width:
                raise ValueError(
                    f"Row {number:,} of {self.path} has {counted(len(cells), 'field')} where the "
                    f"table has {self.width}: {self.separator.join(cells)[:60]!r}. Mend or delete "
                    f"it, and put quotes round any value that holds {self.separator!r}."
                ) from None
        raise ValueError(f"{self.path} cannot be read as CSV: {error}") from None

    def _check_quotes(self, table: pa.Table) -> None:
        """A quote that is never closed in the last column swallows the rest of the file."""
        last = table.columns[-1][-1].as_py() or ""
        if last.endswith(("\n", "\r")) or last.count("\n") > 1:
            with _opened(self.path, self.options) as file:
                rows, n_whole = csv.reader(file, delimiter=self.separator, strict=True), 0
                try:
                    for _ in rows:
                        n_whole += 1
                except csv.Error:
                    raise ValueError(
                        f"Row {n_whole + 1:,} of {self.path} opens a quote that is never closed."
                    ) from None

    def tables(self) -> Iterator[pa.Table]:
        names = [str(j) for j in range(self.width)]
        encoding = codecs.lookup(self.options.encoding or "utf-8").name
        reading = arrow_csv.ReadOptions(
            column_names=names,
            skip_rows=self.n_lines_above,
            block_size=max(_BLOCK_BYTES, 1000 * self.width),
            encoding=encoding,
            use_threads=False,
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=self.separator,
            newlines_in_values=True,
            invalid_row_handler=lambda row: (
                "error"
                if row.text.replace(self.separator, "").replace('""', "").strip()
                else "skip"
            ),
        )
        converting = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            # R quotes all its text, so there a bare NA is missing and "NA" is Namibia.
            null_values=["", "NA"] if self.quotes_text else [""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        )
        if not any(self.records()):
            return
        table = None
        try:
            with pa.OSFile(str(self.path)) as file:
                for batch in arrow_csv.open_csv(file, reading, parsing, converting):
                    if len(batch):
                        yield (table := pa.table(batch))
        except (pa.ArrowInvalid, UnicodeError) as error:
            self._explain(error)
        if table is not None:
            self._check_quotes(table)


def open_delimited(path: Path, options: Options) -> Source:
    """A text file of separated values."""
    csv.field_size_limit(2**31 - 1)
    with _opened(path, options) as file:
        lines = list(islice(file, TOP_ROWS + (options.header_row or 0)))
    separator = options.separator
    if lines and (declared := re.fullmatch(r"sep=(.)\s*", lines[0])):
        separator, lines[0] = separator or declared[1], "\n"
    separator = separator or _likeliest_separator(lines, path.suffix.lower())
    rows = _split(lines, separator)
    header, position, n_above, notes = find_header(path, rows, options)
    beneath = [row for row in rows[n_above:] if row]

    reader = csv.reader(lines, delimiter=separator)
    line_ends = [0, *(reader.line_num for _ in islice(reader, n_above))]
    typed = "".join(lines[line_ends[position] : line_ends[position + 1]])
    quotes_text = typed.count('"') >= 2 * len(header)
    width = _usual_width(beneath)[0]
    if width == len(header) + 1 and not any(row[-1].strip() for row in beneath):
        header = [*header, ""]
    elif width == len(header) + 1 and len({row[0] for row in beneath}) == len(beneath):
        header = ["", *header]  # R's write.table gives row names no heading
    elif width == len(header) - 1 and not header[-1].strip():
        header = header[:-1]
    body = _Body(path, options, separator, n_above, line_ends[-1], len(header), quotes_text)
    names = [re.sub(r'^\s+"(.*)"\s*$', r"\1", name) for name in header]
    return Source(path, options, names, body.tables, body.row_of, separator, notes=notes)
