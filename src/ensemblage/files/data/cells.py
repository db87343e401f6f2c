"""One column of a batch: its cells as text, those that are missing, and the row of a bad one."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.core.checks import counted
from ensemblage.core.columns import label
from ensemblage.files.data.options import Options
from ensemblage.files.data.source import Batch, Source, tidy

MISSING_ANYWHERE = frozenset(
    ["", ".", "?", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "#NULL!", "\\N"]
)
# Among text these may be meant: Namibia is NA, a symptom may be None, and a test may be -.
MISSING_AMONG_NUMBERS = MISSING_ANYWHERE.union(
    ["NA", "na", "Na", "N.A.", "n.a.", "N/a", "NAN", "Nan", "NaT", "Null", "None", "none", "NONE"],
    ["missing", "Missing", "MISSING", "-", "--", "–", "—", ".."],
    ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"],
    [f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"],  # Stata's
)


def is_text(values: pa.Array) -> bool:
    return values.type in (pa.string(), pa.large_string(), pa.string_view(), pa.null())


def as_text(values: pa.Array) -> pa.Array:
    """Cells as they were typed, or as near to that as their format keeps."""
    if pa.types.is_dictionary(values.type):
        return as_text(values.dictionary).take(values.indices)
    if is_text(values) or pa.types.is_integer(values.type):
        return values.cast(pa.string())
    texts = [None if cell is None or cell != cell else label(cell) for cell in values.to_pylist()]
    return pa.array(texts, pa.string())


@dataclass(frozen=True)
class Cells:
    """A column of some records. `missing` has the user's own codes for a missing value."""

    source: Source
    batch: Batch
    name: str
    missing: Collection[str] = ()

    @property
    def options(self) -> Options:
        return self.source.options

    @cached_property
    def values(self) -> pa.Array:
        return self.batch.table[self.name].combine_chunks()

    @cached_property
    def figures(self) -> pa.Array:
        """Trimmed text, without whatever means missing among numbers or dates."""
        text = pc.utf8_trim_whitespace(as_text(self.values))
        absent = pc.is_in(text, pa.array([*MISSING_AMONG_NUMBERS, *self.missing]))
        return pc.if_else(absent, None, text)

    @cached_property
    def distinct(self) -> tuple[np.ndarray, list[str]]:
        """Each cell's position among the distinct texts, or -1 for none; and those, tidied."""
        values = self.values
        is_plain = pa.types.is_primitive(values.type) and not pa.types.is_null(values.type)
        if not pa.types.is_dictionary(values.type):
            values = (values if is_plain else as_text(values)).dictionary_encode()
        texts = [text or "" for text in as_text(values.dictionary).to_pylist()]
        # A space after the separator hides a field's quotes from the parser.
        bare = [text[2:-1] if text[:2] == ' "' and text[-1] == '"' else text for text in texts]
        return values.indices.cast(pa.int64()).fill_null(-1).to_numpy(), list(map(tidy, bare))

    def first(self, bad: np.ndarray) -> str:
        """The text of the first of the cells that are marked."""
        return as_text(self.values[int(bad.argmax()) :][:1])[0].as_py().strip()[:60]

    def where(self, bad: np.ndarray) -> str:
        """`row 7`, or `row 7 (and 2 more rows)`."""
        row, n_more = self.source.row_of(self.batch.positions[bad.argmax()]), int(bad.sum()) - 1
        return f"row {row:,}" + (f" (and {counted(n_more, 'more row')})" if n_more else "")

    def refuse(self, bad: np.ndarray, problem: str) -> NoReturn:
        """Stop at the first of the cells that are marked."""
        raise ValueError(
            f"Column {self.name!r} of {self.source.path} holds {self.first(bad)!r} in "
            f"{self.where(bad)}, {problem}"
        )

    def refuse_strays(self, bad: np.ndarray, expected: str, other_remedy: str = "") -> NoReturn:
        """Stop at cells that are not of their column's kind."""
        as_missing = self.options.ask("missing", self.first(bad))
        self.refuse(
            bad,
            f"which is not {expected}. Correct it, or read it as missing with "
            f"{as_missing}{other_remedy}.",
        )
