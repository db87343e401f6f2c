"""Result tables as text for a terminal."""

import numpy as np
import pandas as pd


def figure(value: float, digits: int = 4) -> str:
    """A number to so many significant digits, without an exponent unless it is extreme."""
    if not np.isfinite(value):
        return "-"
    if value and not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}"
    return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")


def column_texts(values: pd.Series) -> list[str]:
    """Floats share their number of decimals, enough for four digits of the typical one."""
    if values.dtype.kind != "f":
        return ["" if pd.isna(value) else str(value) for value in values]
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    typical = float(np.median(sizes)) if len(sizes) else 1.0
    if not 1e-5 <= typical < 1e12:
        return [figure(value) for value in values]
    decimals = int(np.clip(3 - np.floor(np.log10(typical)), 0, 8))
    return [f"{value:.{decimals}f}" if np.isfinite(value) else "-" for value in values]


def table_text(frame: pd.DataFrame, *, index: bool = True) -> str:
    """Every row and column in full, with text to the left and numbers to the right."""
    columns = [("", frame.index.to_series())] if index else []
    cells = []
    for name, values in [*columns, *frame.items()]:
        texts = [str(name), *column_texts(values)]
        pad = str.rjust if values.dtype.kind in "fiu" else str.ljust
        width = max(map(len, texts))
        cells.append([pad(text, width) for text in texts])
    return "\n".join("  ".join(row).rstrip() for row in zip(*cells, strict=True))
