"""Text as numbers, in the ways that people write them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

OTHER_MARK = {".": ",", ",": "."}
_SPACES = " '’\u00a0\u202f\u2009"
_REWRITES = (
    ("[−–]", "-"),
    (r"^\((.*\d.*)\)$", r"-\1"),
    (r"^(.*[.,]\d+|\d{2,}|[.,]\d+)-$", r"-\1"),
    (r"^([-+]?)[$€£¥][ \x{a0}]?(.*)$|^(.*\d)[ \x{a0}]?[$€£¥%]$", r"\1\2\3"),
)
_LIMIT = r"^(?:[<>]=?|[≤≥])\s*"
_CLOCK = (
    r"(?i)^(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r"\s?(?P<half>[ap]m)?$"
)


def flags(values: pa.Array) -> np.ndarray:
    """Booleans for NumPy, with False for a missing one."""
    return values.fill_null(False).to_numpy(zero_copy_only=False)


def _pattern(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{OTHER_MARK[mark]}{_SPACES}]\d{{3}})+"
    return rf"^[-+]?(({grouped}|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


def plain_numbers(text: pa.Array, mark: str) -> np.ndarray | None:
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
    if (numbers := plain_numbers(text, mark)) is not None:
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


def parse_limits(text: pa.Array, mark: str) -> np.ndarray:
    """The 5 of `<5` and the 90 of `>=90`, with NaN for whatever is not such a limit."""
    limits = pc.if_else(pc.match_substring_regex(text, _LIMIT), text, None)
    return parse_numbers(pc.replace_substring_regex(limits, _LIMIT, ""), mark)


def parse_clocks(text: pa.Array) -> np.ndarray | None:
    """Hours since midnight, if every text is a time of day."""
    parts = pc.extract_regex(text, _CLOCK)
    if parts.null_count > text.null_count or parts.null_count == len(text):
        return None
    hour, minute, second, half = parts.flatten()
    hours, minutes, seconds = (
        pc.binary_join_element_wise("0", part, "").cast(pa.float64()).to_numpy(False)
        for part in (hour, minute, second)
    )
    is_am, is_pm = (flags(pc.equal(pc.utf8_lower(half), word)) for word in ("am", "pm"))
    return np.where(is_am | is_pm, hours % 12 + 12 * is_pm, hours) + minutes / 60 + seconds / 3600
