"""Cells as categories and as booleans."""

from collections import Counter
from collections.abc import Mapping, Sequence
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from ensemblage.core.checks import listed, warn
from ensemblage.core.table import natural_key
from ensemblage.files.data.cells import MISSING_AMONG_NUMBERS, MISSING_ANYWHERE, Cells
from ensemblage.files.data.numbers import parse_numbers
from ensemblage.files.data.source import tidy

_ANSWERS = ("yes", "no", "male", "female")
_TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], 1.0)
_TRUTHS |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], 0.0)


def words_of(cells: Cells) -> set[str]:
    """The distinct texts in use, without any that could mean missing."""
    codes, texts = cells.distinct
    used = {texts[j] for j in np.flatnonzero(np.bincount(codes + 1)[1:])}
    return used - MISSING_AMONG_NUMBERS - set(cells.missing)


def read_booleans(cells: Cells) -> pd.api.extensions.ExtensionArray:
    """A column of true and false, yes and no, or 1 and 0."""
    (codes, texts), words = cells.distinct, words_of(cells)
    truths = [_TRUTHS.get(text.lower(), -1) if text in words else np.nan for text in texts]
    values = np.array([*truths, np.nan])[codes]
    if (values < 0).any():
        cells.refuse_strays(values < 0, "true or false")
    return pd.arrays.BooleanArray(values == 1, np.isnan(values))


def _as_numbers(texts: Sequence[str], mark: str = ".") -> list[float]:
    return parse_numbers(pa.array(texts, pa.string()), mark).tolist()


def _is_na_missing(cells: Cells) -> bool:
    """Whether `NA` cannot be one of the other levels' kind, as it could among names or codes."""
    if cells.source.is_typed or "NA" not in cells.distinct[1]:
        return False
    words = words_of(cells)
    return bool(words) and all(word.islower() or word.lower() in _ANSWERS for word in words)


def own_levels(cells: Cells, labels: Mapping[str, str], mark: str) -> list[str]:
    """The levels that a column shows: in its own order, or that of its codes, or alphabetical."""
    texts = dict.fromkeys(cells.distinct[1])
    absent = {"NA", *MISSING_ANYWHERE} if _is_na_missing(cells) else MISSING_ANYWHERE
    kept = [text for text in texts if text not in absent and text not in cells.missing]
    if not pa.types.is_dictionary(cells.values.type):
        words = [text for text in kept if text not in MISSING_AMONG_NUMBERS]
        numbers = np.array(_as_numbers(words, mark if cells.values.type == pa.string() else "."))
        if len(words) and np.isfinite(numbers).all():
            kept = [words[j] for j in numbers.argsort(kind="stable")]
        else:
            kept.sort(key=natural_key)
    return list(dict.fromkeys(labels.get(text, text) for text in kept))


def read_levels(
    cells: Cells, levels: Sequence[str], labels: Mapping[str, str], mark: str, ordered: bool = False
) -> tuple[pd.Categorical, np.ndarray]:
    """A column in given levels, and which cells are neither among them nor missing.

    A text that is no level may be the code of one, or a number that one spells otherwise: a
    spreadsheet turns `01` into `1`.
    """
    codes, texts = cells.distinct
    index = {tidy(level): j for j, level in enumerate(levels)}
    spellings = index | {code: index[text] for code, text in labels.items() if text in index}
    places = [-1 if text in cells.missing else spellings.get(text, -2) for text in texts]
    if unknown := [j for j, place in enumerate(places) if place == -2]:
        numbers = _as_numbers(list(spellings))
        uses = Counter(numbers)
        by_number = dict(zip(numbers, spellings.values(), strict=True))
        for j, number in zip(unknown, _as_numbers([texts[j] for j in unknown], mark), strict=True):
            if texts[j] in MISSING_AMONG_NUMBERS:
                places[j] = -1
            elif uses[number] == 1 and abs(number) < 2**53:
                places[j] = by_number[number]
    found = np.array([*places, -1])[codes]
    dtype = pd.CategoricalDtype(list(levels), ordered)
    return pd.Categorical.from_codes(found.clip(-1), dtype=dtype, validate=False), found == -2


def warn_of_doubtful_levels(cells: Cells, levels: Sequence[str]) -> None:
    """Point out `NA` as a level, and levels that look like slips of one another."""
    if "NA" in levels:
        cells.source.notes.append(
            f"In column {cells.name!r}, 'NA' is read as text. If it means missing, use "
            f"{cells.options.ask('missing', 'NA')}."
        )
    seen: dict[str, str] = {}
    for level in levels:
        key = normalize("NFKC", level).casefold().rstrip(".")
        if seen.setdefault(key, level) != level:
            warn(
                f"Column {cells.name!r} has levels that differ only in spelling, "
                f"{listed([seen[key], level])}, and they are kept apart. If they are one, correct "
                "the file."
            )
            return
