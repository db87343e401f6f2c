"""Tasks in other processes: joblib's, or the workers of a Dask cluster."""

import pickle
import re
import sys
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from ensemblage.core.checks import EnsemblageWarning, warn
from ensemblage.core.table import Memo
from ensemblage.core.threads import ProcessSetting

_ATTEMPTS = 3  # to place the table on a cluster that keeps losing every copy of it
_PROCESS = uuid.uuid4().hex
_caught, _catching = threading.local(), ProcessSetting()

Filter = tuple[Any, str, tuple[str, str], str, int]


def _version() -> str:
    return sys.modules["ensemblage"].__version__


def _pickled(value: Any) -> bytes:
    import cloudpickle

    return cloudpickle.dumps(value)


@dataclass(frozen=True, eq=False)
class Parcel:
    """What all tasks of a run share, above all the table. A Dask worker unpacks it once.

    It travels as bytes. Arrays that a backend moves itself arrive read-only or unaligned, and for
    those every kernel would be compiled again.
    """

    content: np.ndarray
    filters: tuple[Filter, ...]  # the caller's, for warnings
    version: str = field(default_factory=_version)
    sender: str = field(default_factory=lambda: _PROCESS)
    unpacked: Memo = field(default_factory=Memo)


def _filters() -> tuple[Filter, ...]:
    """Categories go by name, as a worker may lack the package that defines one."""

    def pattern(test: Any) -> str:
        return re.escape(test) + r"\Z" if isinstance(test, str) else getattr(test, "pattern", "")

    return tuple(
        (action, pattern(text), (kind.__module__, kind.__qualname__), pattern(module), line)
        for action, text, kinds, module, line in warnings.filters
        for kind in (kinds if isinstance(kinds, tuple) else [kinds])
    )


@contextmanager
def _catch(filters: tuple[Filter, ...]) -> Iterator[None]:
    """Filter warnings as the caller does, and hand each to the task whose thread gave it."""
    with warnings.catch_warnings():
        warnings.resetwarnings()
        for action, text, (home, name), module, line in filters:
            if kind := getattr(sys.modules.get(home), name, None):
                warnings.filterwarnings(action, text, kind, module, line, append=True)
        show = warnings.showwarning

        def keep(message: Any, kind: Any, file: str, line: int, *rest: Any) -> None:
            if getattr(_caught, "warnings", None) is None:
                show(message, kind, file, line, *rest)
            else:
                _caught.warnings.append((str(message), kind, file, line))

        warnings.showwarning = keep  # type: ignore[assignment]
        yield


def _work(parcel: Parcel, own: bytes) -> bytes:
    """In a worker: one task's result, and the warnings that it gave."""
    if parcel.version != _version():
        raise RuntimeError(
            f"A worker has ensemblage {_version()}, and this machine {parcel.version}. "
            "Install the same version on both."
        )
    call, common = parcel.unpacked.get("content", lambda: pickle.loads(parcel.content.data))
    arguments = common | pickle.loads(own)
    catching = _catching.held(parcel.filters, partial(_catch, parcel.filters))
    _caught.warnings = caught = []  # type: ignore[var-annotated]
    try:
        with nullcontext() if parcel.sender == _PROCESS else catching:
            return _pickled((call(*(arguments[j] for j in sorted(arguments))), caught))
    finally:
        _caught.warnings = None


def _on_dask(backend: Any, parcel: Parcel, tasks: list[bytes]) -> Iterator[tuple[int, bytes]]:
    """Dask repeats the tasks of a worker that ends, but cannot restore data that all have lost."""
    from distributed import as_completed

    client, left = backend.client, dict(enumerate(tasks))
    for _ in range(_ATTEMPTS):
        backend.effective_n_jobs(-1)  # waits for a worker
        (placed,) = client.scatter([parcel], broadcast=True, hash=False)
        options = backend.submit_kwargs | {"pure": False}
        futures = client.map(_work, [placed] * len(left), list(left.values()), **options)
        numbers = {future.key: number for future, number in zip(futures, left, strict=True)}
        try:
            with backend.retrieval_context():  # lets others work while a task waits for its own
                for future in as_completed(futures, loop=client.loop):
                    try:
                        result = future.result()
                    except CancelledError:
                        continue
                    del left[numbers[future.key]]
                    yield numbers[future.key], result
        finally:
            client.cancel([*futures, placed])
        if not left:
            return
    raise ConnectionError(f"The Dask cluster lost the table {_ATTEMPTS} times. Check its workers.")


def on_processes(
    call: Callable[..., Any], tasks: list[tuple[Any, ...]], backend: Any, n_jobs: int | None
) -> Iterator[tuple[int, Any]]:
    """The number and the result of each task. The workers' warnings are given here, each once."""
    common = {j: a for j, a in enumerate(tasks[0]) if all(task[j] is a for task in tasks)}
    parcel = Parcel(np.frombuffer(_pickled((call, common)), np.uint8), _filters())
    own = (_pickled({j: a for j, a in enumerate(task) if j not in common}) for task in tasks)
    if is_dask(backend):
        ended = _on_dask(backend, parcel, list(own))
    else:
        manner = "generator" if backend.supports_return_generator else "list"
        parallel = Parallel(n_jobs, return_as=manner, batch_size=1)
        ended = enumerate(parallel(delayed(_work)(parcel, task) for task in own))
    given = set()
    for number, content in ended:
        result, caught = pickle.loads(content)
        for warning in caught:
            if warning not in given:
                given.add(warning)
                if warning[1] is EnsemblageWarning:
                    warn(warning[0])
                else:
                    warnings.warn_explicit(*warning)
        yield number, result


def is_dask(backend: Any) -> bool:
    """Whether a joblib backend is Dask's, found without importing Dask."""
    return type(backend).__name__ == "DaskDistributedBackend"
