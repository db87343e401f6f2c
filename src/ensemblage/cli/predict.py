"""`ensemblage predict`, which starts to read while the model and its libraries load."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import pyarrow as pa

from ensemblage.cli.arguments import Predict
from ensemblage.cli.inputs import open_data
from ensemblage.cli.outputs import check_outputs
from ensemblage.cli.terminal import tell
from ensemblage.core.checks import counted, listed
from ensemblage.files.data.formats import existing_file
from ensemblage.files.data.writing import SUFFIXES, write_delimited, write_tables
from ensemblage.files.inspection import describe

_HEAD_BYTES = 2**28  # about what can be read meanwhile


def _head(tables: Iterator[pa.Table]) -> list[pa.Table]:
    head, n_bytes = [], 0
    while n_bytes < _HEAD_BYTES and (table := next(tables, None)) is not None:
        head.append(table)
        n_bytes += table.get_total_buffer_size()
    return head


def run(request: Predict) -> None:
    if str(request.out) == "-":
        request.out = None
    check_outputs([request.model, request.data, request.catalog], {"--out": request.out})
    if request.out and request.out.suffix.lower() not in ("", *SUFFIXES):
        raise ValueError(
            f"--out cannot write {request.out}. Its name may end in {listed(SUFFIXES)}."
        )
    describe(existing_file(request.model))  # a file that is no model is refused before any reading
    source = open_data(request.data, request)
    with ThreadPoolExecutor(1) as pool:
        head = pool.submit(_head, tables := source.tables())
        from ensemblage.cli.predictor import Predictor
        from ensemblage.cli.saved import open_predictor

        predictor = Predictor(request, open_predictor(request), source)
    source.tables = lambda: chain(head.result(), tables)
    if request.out:
        write_tables(predictor.tables(), request.out)
    else:
        write_delimited(predictor.tables(), sys.stdout.buffer)
    predictor.reader.warn_of_unseen_levels()
    for note in source.notes:
        tell(note)
    if request.out:
        tell(f"Wrote {counted(predictor.n_rows, 'prediction')} to {request.out}.")
