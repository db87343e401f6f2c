"""SPSS, Stata and SAS files with their value labels and declared missing codes, by ReadStat."""

from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyreadstat

from ensemblage.core.columns import label
from ensemblage.files.data.options import Options
from ensemblage.files.data.source import BATCH_CELLS, Source, tidy

_READERS: dict[str, Any] = {
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".por": pyreadstat.read_por,
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}


def _read(reader: Any, path: Path, options: Options, **settings: Any) -> tuple[Any, Any]:
    if options.encoding and reader is not pyreadstat.read_por:
        settings["encoding"] = options.encoding
    try:
        return reader(str(path), **settings)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise ValueError(
            f"{path} cannot be read as a {path.suffix.lower()} file ({error}). If it is whole, "
            f"name its encoding, as in {options.ask('encoding', 'cp1252')}."
        ) from None


def _catalog_labels(path: Path, options: Options, formats: dict[str, str]) -> dict[str, Any]:
    """SAS keeps value labels in a catalog: the one given, or one beside the data."""
    beside = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
    catalogs = [Path(options.catalog)] if options.catalog else list(filter(Path.exists, beside))
    if not catalogs:
        return {}
    known = _read(pyreadstat.read_sas7bcat, catalogs[0], options)[1].value_labels
    bare = {name: (form or "").rstrip("0123456789.") for name, form in formats.items()}
    return {name: known[form] for name, form in bare.items() if form in known}


def _distinct_labels(labels: dict[Any, str], missing: list[dict[str, Any]]) -> dict[str, str]:
    """Labels by code, in the order of the codes, without those of declared missing codes."""
    codes = sorted(labels, key=lambda code: (isinstance(code, str), code))
    if any(not isinstance(code, str) for code in codes):  # Stata's .a to .z are missing
        codes = [code for code in codes if not isinstance(code, str) and code == code]
    texts = {
        label(code): tidy(labels[code])
        for code in codes
        if tidy(labels[code]) and not any(span["lo"] <= code <= span["hi"] for span in missing)
    }
    uses = Counter(texts.values())
    return {code: text if uses[text] == 1 else f"{text} ({code})" for code, text in texts.items()}


def open_labelled(path: Path, options: Options) -> Source:
    """A file of a statistical package. Declared missing codes arrive as missing."""
    suffix = path.suffix.lower()
    reader = _READERS[suffix]
    declared = {"user_missing": True} if reader is pyreadstat.read_sav else {}
    about = _read(reader, path, options, metadataonly=True, **declared)[1]
    labels = about.variable_value_labels
    if suffix in (".sas7bdat", ".xpt"):
        labels = _catalog_labels(path, options, about.original_variable_types)

    def tables() -> Iterator[pa.Table]:
        step = max(1, BATCH_CELLS // len(about.column_names))
        for start in count(0, step):
            rows = {"row_offset": start, "row_limit": step}
            columns = _read(reader, path, options, output_format="dict", **rows)[0]
            table = pa.table({k: pa.array(v, from_pandas=True) for k, v in columns.items()})
            yield table
            if len(table) < step or start + step == about.number_rows:
                return

    return Source(
        path,
        options,
        about.column_names,
        tables,
        is_typed=True,
        labels={
            name: _distinct_labels(own, about.missing_ranges.get(name, []))
            for name, own in labels.items()
        },
        measures=about.variable_measure,
    )
