"""Numbers as people write them, and the decimal mark of a file."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.files.data.cells import Cells, flags, is_text
from ensemblage.files.data.source import Batch, Source

OTHER_MARK = {".": ",", ",": "."}
_SPACES = " '’\u00a0\u202f\u2009"
_REWRITES = (
    ("[−–]", "-"),
    (r"^\((.*\d.*)\)$", r"-\1"),
    (r"^(.*[.,]\d+|\d{2,}|[.,]\d+)-$", r"-\1"),
    (r"^([-+]?)[$€£¥][ \x{a0}]?(.*)$|^(.*\d)[ \x{a0}]?[$€£¥%]$", r"\1\2\3"),
)
_SAMPLE, _ENOUGH_COLUMNS = 2000, 20


def _pattern(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{OTHER_MARK[mark]}{_SPACES}]\d{{3}})+"
    return rf"^[-+]?(({grouped}|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


def _plain(text: pa.Array, mark: str) -> np.ndarray | None:
    """The numbers, if all are written without ornament. This is the quick and usual way."""
    if mark == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    try:
        text[:50].cast(pa.float64())  # failing on every cell of a long column would be slow
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def parse_numbers(text: pa.Array, mark: str) -> np.ndarray:
    """Trimmed text as numbers, with NaN for whatever is not one. `12%` is 0.12."""
    if (numbers := _plain(text, mark)) is not None:
        return numbers
    encoded = text.dictionary_encode()
    distinct = encoded.dictionary
    scale = np.where(flags(pc.ends_with(distinct, "%")), 100, 1)
    for pattern, replacement in _REWRITES:
        distinct = pc.replace_substring_regex(distinct, pattern, replacement)
    distinct = pc.if_else(pc.match_substring_regex(distinct, _pattern(mark)), distinct, None)
    distinct = pc.replace_substring_regex(distinct, f"[{OTHER_MARK[mark]}{_SPACES}]", "")
    parsed = pc.replace_substring(distinct, ",", ".").cast(pa.float64())
    numbers = np.append(parsed.to_numpy(zero_copy_only=False) / scale, np.nan)
    return numbers[encoded.indices.fill_null(-1).to_numpy()]


def decimal_mark(source: Source, batch: Batch, names: list[str], usual: str | None = None) -> str:
    """The mark that most of these columns need. `usual` settles a file that shows neither."""
    if source.options.decimal:
        return source.options.decimal
    sample = np.unique(np.linspace(0, len(batch.table) - 1, _SAMPLE).astype(int))
    votes: Counter[str] = Counter()
    doubts: dict[str, tuple[Cells, np.ndarray]] = {}
    for name in filter(lambda name: is_text(batch.table[name]), names):
        cells = Cells(source, Batch(batch.table.select([name]).take(sample), sample), name)
        point, comma = (parse_numbers(cells.figures, mark) for mark in ".,")
        n_point, n_comma = np.isfinite(point).sum(), np.isfinite(comma).sum()
        if 2 * max(n_point, n_comma) <= len(sample) - cells.figures.null_count:
            continue
        if n_point != n_comma:
            votes["." if n_point > n_comma else ","] += 1
        elif (differ := np.isfinite(point + comma) & (point != comma)).any():
            located = Cells(source, Batch(cells.batch.table, batch.positions[sample]), name)
            doubts.setdefault("," if "," in cells.first(differ) else ".", (located, differ))
        if votes.total() == _ENOUGH_COLUMNS:
            break
    if votes:
        return "," if votes[","] > votes["."] else "."
    natural = "," if source.separator == ";" else "."
    if usual is None and OTHER_MARK[natural] in doubts:
        cells, differ = doubts[OTHER_MARK[natural]]
        cells.refuse(
            differ,
            "where the mark may set off thousands or decimals. Name the decimal mark with "
            f"{source.options.ask('decimal', '.')} or {source.options.ask('decimal', ',')}.",
        )
    return usual or natural


def read_numbers(cells: Cells, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """A column as numbers, and which of its cells are neither finite numbers nor missing."""
    values, kind = cells.values, cells.values.type
    if pa.types.is_duration(kind):
        numbers = values.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D")
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        numbers = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    else:
        mark = mark if is_text(values) else "."
        numbers = _plain(values, mark) if kind == pa.string() else None
    if numbers is not None:
        strays = np.isinf(numbers)
    if numbers is None or strays.any():
        numbers = parse_numbers(cells.figures, mark)
        strays = ~np.isfinite(numbers) & flags(cells.figures.is_valid())
    if cells.missing:
        codes = parse_numbers(pa.array(list(cells.missing)), ".")
        numbers = np.where(np.isin(numbers, codes), np.nan, numbers)
    return numbers, strays


def fits_other_mark(cells: Cells, mark: str) -> bool:
    """Whether the whole column would be numbers with the other decimal mark."""
    return not read_numbers(cells, OTHER_MARK[mark])[1].any()
