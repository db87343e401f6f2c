"""Threads of our own, and the settings of the whole process that they must share."""

import queue
import sys
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


class ProcessSetting:
    """Made by the first thread that needs it, and undone by the last that ends."""

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0
        self._undo = ExitStack()
        self._made: set[Hashable] = set()

    @contextmanager
    def held(self, key: Hashable, make: Callable[[], AbstractContextManager]) -> Iterator[None]:
        """Within the block, the context that `make` gives for `key` is in force."""
        with self._lock:
            if key not in self._made:
                self._undo.enter_context(make())
                self._made.add(key)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._made.clear()
                    self._undo.close()


_blas_limit = ProcessSetting()
_held = threading.local()


@lru_cache(maxsize=1)
def _thread_pools(_n_modules: int) -> tuple[ThreadpoolController, ThreadpoolController]:
    """Finding the pools takes milliseconds, so it is done again only after an import."""
    pools = ThreadpoolController()
    return pools, pools.select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread: no oversubscription, and the same sums everywhere."""
    pools, blas = _thread_pools(len(sys.modules))
    if (outer := getattr(_held, "pools", None)) is pools:  # this thread holds them already
        yield
        return
    _held.pools = pools
    try:
        # BLAS has one limit for the process, and OpenMP one for each thread.
        with _blas_limit.held(blas, lambda: blas.limit(limits=1)), pools.limit(limits=1):
            yield
    finally:
        _held.pools = outer


def on_threads(
    call: Callable[..., Any], tasks: list[Any], n_threads: int
) -> Iterator[tuple[int, Any]]:
    """The number and the result of each task, as it ends. `tasks` is emptied on the way.

    joblib's threads are polled every 10 ms, which doubles a short run, and those of
    `concurrent.futures` are waited for at exit, which would hold up Ctrl-C.
    """
    waiting, total = [*enumerate(tasks)][::-1], len(tasks)
    tasks.clear()  # what a task alone holds is then freed when it ends
    ended: queue.SimpleQueue[tuple[int, Any, BaseException | None]] = queue.SimpleQueue()

    def work() -> None:
        while True:
            try:
                number, task = waiting.pop()
            except IndexError:
                return
            try:
                ended.put((number, call(*task), None))
            except BaseException as error:
                waiting.clear()
                ended.put((number, None, error))

    threads = [threading.Thread(target=work, daemon=True) for _ in range(min(n_threads, total))]
    try:
        for thread in threads:
            thread.start()
        for _ in range(total):
            number, result, error = _next(ended)
            if error is not None:
                raise error
            yield number, result
    finally:
        waiting.clear()


def _next(ended: queue.SimpleQueue) -> Any:
    while True:
        try:
            return ended.get(timeout=0.2)  # on Windows, an endless wait does not hear Ctrl-C
        except queue.Empty:
            continue
