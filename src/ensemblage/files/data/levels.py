"""Cells as categories and as booleans."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from ensemblage.core.checks import listed, warn
from ensemblage.core.table import natural_key
from ensemblage.files.data.cells import MISSING_AMONG_NUMBERS, MISSING_ANYWHERE, Cells
from ensemblage.files.data.numerals import parse_numbers
from ensemblage.files.data.source import tidy

_ANSWERS = ("yes", "no", "male", "female")
_CASE_MATTERS = re.compile(r"[^fmny]|(?:(.)\1)+")  # grades and genotypes: a and A, aa and Aa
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


def _spelling(text: str) -> str:
    """What `Male`, `male` and `MALE.` have in common."""
    return normalize("NFKC", text).casefold().rstrip(".")


def _one_spelling_each(cells: Cells, texts: list[str]) -> list[str]:
    """Of the texts that are one word typed in several ways, the commonest."""
    alike = defaultdict(list)
    for text in texts:
        alike[_spelling(text)].append(text)
    several = {key: own for key, own in alike.items() if len(own) > 1}
    if not several or len(alike) > max(20, 0.9 * len(cells.values)):  # identifiers stay as typed
        return texts
    if doubtful := next(filter(_CASE_MATTERS.fullmatch, several), None):
        warn(
            f"Column {cells.name!r} has codes that differ only in case, {listed(alike[doubtful])}, "
            "and they are kept apart. If they are one, correct the file."
        )
        return texts
    codes, every = cells.distinct
    uses = pd.Series(np.bincount(codes + 1, minlength=len(every) + 1)[1:]).groupby(every).sum()
    cells.source.notes.append(
        f"Column {cells.name!r} has spellings such as {listed(next(iter(several.values())))}, "
        "which are read as one level."
    )
    return [max(sorted(own), key=uses.__getitem__) for own in alike.values()]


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
            kept = sorted(kept if labels else _one_spelling_each(cells, kept), key=natural_key)
    return list(dict.fromkeys(labels.get(text, text) for text in kept))


def _unambiguous(keys: list[Any], places: Mapping[str, int]) -> dict[Any, int]:
    """Each text's place under its key, unless texts share that key."""
    uses = Counter(keys)
    return {key: place for key, place in zip(keys, places.values(), strict=True) if uses[key] == 1}


def read_levels(
    cells: Cells, levels: Sequence[str], labels: Mapping[str, str], mark: str, ordered: bool = False
) -> tuple[pd.Categorical, np.ndarray]:
    """A column in given levels, and which cells are neither among them nor missing.

    A text that is no level may be the code of one, one in another letter case, or a number that one
    spells otherwise: a spreadsheet turns `01` into `1`.
    """
    codes, texts = cells.distinct
    index = {tidy(level): j for j, level in enumerate(levels)}
    spellings = index | {code: index[text] for code, text in labels.items() if text in index}
    places = [-1 if text in cells.missing else spellings.get(text, -2) for text in texts]
    if unknown := [j for j, place in enumerate(places) if place == -2]:
        by_number = _unambiguous(_as_numbers(list(spellings)), spellings)
        by_word = _unambiguous(list(map(_spelling, spellings)), spellings)
        for j, number in zip(unknown, _as_numbers([texts[j] for j in unknown], mark), strict=True):
            word, is_absent = _spelling(texts[j]), texts[j] in MISSING_ANYWHERE or texts[j] == "NA"
            if word in by_word and not is_absent and not _CASE_MATTERS.fullmatch(word):
                places[j] = by_word[word]
            elif texts[j] in MISSING_AMONG_NUMBERS:
                places[j] = -1
            elif number in by_number and abs(number) < 2**53:
                places[j] = by_number[number]
    found = np.array([*places, -1])[codes]
    dtype = pd.CategoricalDtype(list(levels), ordered)
    return pd.Categorical.from_codes(found.clip(-1), dtype=dtype, validate=False), found == -2
