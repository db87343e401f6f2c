"""Runs tasks where joblib's configuration says, with one thread for each and a progress bar."""

import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

from joblib.parallel import get_active_backend
from sklearn import config_context, get_config

from ensemblage.core.progress import progress
from ensemblage.core.remote import is_dask, on_processes
from ensemblage.core.threads import on_threads
from ensemblage.core.threads import one_thread as one_thread

T = TypeVar("T")
_inside = threading.local()


def _run_one(config: dict[str, Any], function: Callable[..., T], *arguments: Any) -> T:
    """scikit-learn's configuration belongs to a thread, so the caller's is brought along."""
    _inside.task = True
    try:
        with one_thread(), config_context(**config):
            return function(*arguments)
    finally:
        _inside.task = False


def _results(
    call: Callable[..., T], tasks: Iterable[tuple[Any, ...]], n_jobs: int | None, local: bool
) -> Generator[tuple[int, T], None, None]:
    """The number and the result of each task, in any order."""
    n_jobs = get_active_backend()[1] if n_jobs is None else n_jobs
    backend, _ = get_active_backend(prefer="threads", require="sharedmem" if local else None)
    # Naming a cluster is asking for it, even if it has a single core.
    is_serial = n_jobs == 1 or (not is_dask(backend) and backend.effective_n_jobs(n_jobs) == 1)
    if is_serial:
        yield from enumerate(call(*task) for task in tasks)
    elif getattr(backend, "uses_threads", False) and not is_dask(backend):
        yield from on_threads(call, list(tasks), backend.effective_n_jobs(n_jobs))
    elif listed := list(tasks):
        yield from on_processes(call, listed, backend, n_jobs)


def run(
    function: Callable[..., T],
    tasks: Iterable[tuple[Any, ...]],
    total: int,
    *,
    n_jobs: int | None,
    title: str,
    verbose: bool = False,
    shared_memory: bool = False,
) -> list[T]:
    """`function(*task)` for each of `total` tasks, in order. Runs within a task are serial.

    Workers are threads, unless `joblib.parallel_config` names another backend and the tasks
    need no `shared_memory`. An argument that is the same object in every task is sent to each
    worker of a cluster once.
    """
    if getattr(_inside, "task", False):
        return [function(*task) for task in tasks]
    call, results = partial(_run_one, get_config(), function), {}
    ended = _results(call, tasks, n_jobs, shared_memory)
    with one_thread(), progress(title, total, verbose) as advance, closing(ended):
        for number, result in ended:
            results[number] = result
            advance()
    return [results[number] for number in sorted(results)]
