"""Runs tasks on joblib, in order, with one thread for each and a progress bar on long work."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
_PATIENCE = 1.5  # seconds before a bar appears
_inside = threading.local()


@lru_cache(maxsize=1)
def _thread_pools(_n_modules: int) -> ThreadpoolController:
    """Finding the pools takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread: no oversubscription, and the same sums everywhere."""
    with _thread_pools(len(sys.modules)).limit(limits=1):
        yield


def _run_one(function: Callable[..., T], *arguments: Any) -> T:
    _inside.task = True
    try:
        with one_thread():
            return function(*arguments)
    finally:
        _inside.task = False


def _with_progress(results: Iterable[T], total: int, title: str, verbose: bool) -> Iterator[T]:
    started, bar = time.monotonic(), None
    is_watched = verbose or "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    with ExitStack() as stack:
        for done, result in enumerate(results, 1):
            if bar is None and is_watched and (verbose or time.monotonic() - started > _PATIENCE):
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(
                    Progress(console=Console(stderr=True), transient=not verbose)
                )
                bar.add_task(title, total=total)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done)
            yield result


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
    """`function(*task)` for each of `total` tasks. Inside a task, further runs are serial.

    Workers are threads, unless `joblib.parallel_config` names another backend and the tasks
    need no `shared_memory`.
    """
    if getattr(_inside, "task", False):
        return [function(*task) for task in tasks]
    with one_thread():
        results: Iterable[T]
        if effective_n_jobs(n_jobs) == 1:
            results = (_run_one(function, *task) for task in tasks)
        else:
            parallel = Parallel(
                n_jobs,
                prefer="threads",
                require="sharedmem" if shared_memory else None,
                return_as="generator",
                batch_size=1,
            )
            results = parallel(delayed(_run_one)(function, *task) for task in tasks)
        return list(_with_progress(results, total, title, verbose))
