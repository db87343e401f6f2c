"""Choosing a file's reader by its extension."""

import os
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from ensemblage.core.checks import suggestion
from ensemblage.files.data.delimited import open_delimited
from ensemblage.files.data.options import Options
from ensemblage.files.data.source import BATCH_CELLS, Source

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_LABELLED = (".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt")
SUFFIXES = (".csv", ".tsv", ".parquet", *_WORKBOOKS, *_LABELLED)
_NOT_TABLES = (".ens", ".rds", ".rda", ".rdata", ".json", ".zip", ".gz", ".numbers", ".pdf")


def existing_file(path: str | os.PathLike[str]) -> Path:
    """The path of a file to read. If there is none, an error offers the nearest name."""
    file = Path(path).expanduser()
    if file.is_file():
        return file
    if file.exists():
        raise ValueError(f"{file} is a folder or a pipe. Give the name of a file.")
    others = [other.name for other in file.parent.glob("*")]
    hint = suggestion(file.name, others)
    raise FileNotFoundError(
        f"There is no file {file}. {hint if hint.startswith('Did') else ''}".strip()
    )


def _open_parquet(path: Path, options: Options) -> Source:
    from pyarrow import parquet

    try:
        schema = parquet.read_schema(path)
    except (pa.ArrowInvalid, OSError) as error:
        raise ValueError(f"{path} cannot be read as Parquet: {error}") from None

    def tables() -> Iterator[pa.Table]:
        with parquet.ParquetFile(path) as file:
            yield from map(pa.table, file.iter_batches(max(1, BATCH_CELLS // len(schema))))

    return Source(path, options, schema.names, tables, is_typed=True)


def open_source(path: str | os.PathLike[str], options: Options) -> Source:
    """A data file, ready to be read. One of no known extension is taken for separated text."""
    file = existing_file(path)
    suffix = file.suffix.lower()
    if suffix in _NOT_TABLES:
        raise ValueError(
            f"{file} is not a kind of data file that can be read. "
            "Use CSV, TSV, Excel, Parquet, Stata, SPSS or SAS."
        )
    if suffix in _WORKBOOKS:
        from ensemblage.files.data.workbooks import open_workbook

        return open_workbook(file, options)
    if suffix in _LABELLED:
        from ensemblage.files.data.labelled import open_labelled

        return open_labelled(file, options)
    return (_open_parquet if suffix in (".parquet", ".pq") else open_delimited)(file, options)
