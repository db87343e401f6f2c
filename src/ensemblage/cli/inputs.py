"""From options to an open data file, and to the columns that options name."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.cli.arguments import Reads
from ensemblage.files.data.cells import Cells
from ensemblage.files.data.formats import open_source
from ensemblage.files.data.options import EVERY_COLUMN, Options
from ensemblage.files.data.source import Source, tidy


def _types(given: Iterable[str]) -> dict[str, str | list[str]]:
    types: dict[str, str | list[str]] = {}
    for text in given:
        name, _, kind = text.rpartition("=")
        if not name:
            raise ValueError(f"--type takes a column and its type, as in age=number, not {text!r}.")
        types[name] = [tidy(level) for level in kind.split("<")] if "<" in kind else kind.strip()
    return types


def open_data(path: Path, request: Reads, types: Iterable[str] = ()) -> Source:
    """The data file, as the options say to read it."""
    separators: dict[str | None, str] = {"tab": "\t", "\\t": "\t", "space": " "}
    options = Options(
        sheet=request.sheet,
        header_row=request.header_row,
        separator=separators.get(request.separator, request.separator),
        decimal=request.decimal,
        dates=request.dates,
        encoding=request.encoding,
        catalog=None if request.catalog is None else str(request.catalog),
        types=_types(types),
        as_flags=True,
    )
    source = open_source(path, options)
    missing: dict[str, list[str]] = {}
    for text in request.missing or ():
        name, _, code = text.rpartition("=")
        is_code = not any(map(str.isalnum, name))  # such as >=99
        missing.setdefault(EVERY_COLUMN if is_code else name, []).append(text if is_code else code)
    source.options = replace(options, missing=missing)
    return source


def named_columns(source: Source, given: Iterable[str] | None, option: str) -> list[str]:
    """The columns of an option that can be repeated, or can hold names with commas between."""
    parts = (
        part for text in given or () for part in ([text] if source.find(text) else text.split(","))
    )
    return list(
        dict.fromkeys(source.require(p, f"which {option} names") for p in parts if p.strip())
    )


def check_role(role: str, values: Any, cells: Cells) -> Any:
    """The values of a weight, group, time or exposure column, if every row has a fit one."""
    if (absent := np.asarray(pd.isna(values))).any():
        raise ValueError(
            f"Column {cells.name!r} has no value in {cells.where(absent)}, and --{role} needs one "
            "in every row."
        )
    if role == "weight" and (values < 0).any():
        cells.refuse(np.asarray(values < 0), "but a weight cannot be negative.")
    if role == "exposure" and (values <= 0).any():
        cells.refuse(np.asarray(values <= 0), "but an exposure must be above 0.")
    return values


def role_option(request: Any, role: str) -> Any:
    """What was given for the option of this name."""
    return getattr(request, role.replace("-", "_"))


def as_arguments(roles: Mapping[str, Any]) -> dict[str, Any]:
    """Values by role, under the names that `fit` and `evaluate` give them."""
    names = {"weight": "sample_weight", "group": "groups", "time-order": "time_order"}
    return {names.get(role, role): values for role, values in roles.items()}
