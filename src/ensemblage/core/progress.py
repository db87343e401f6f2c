"""A progress bar on standard error, for work that someone is waiting for."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

_PATIENCE = 1.5  # seconds before a bar appears


def _has_widgets() -> bool:
    """Whether this is a notebook that can redraw a bar."""
    return "ipykernel" in sys.modules and find_spec("ipywidgets") is not None


class _Bar:
    def __init__(self, title: str, total: int, stays: bool) -> None:
        self._title, self._total, self._stays = title, total, stays
        self._done, self._lock = 0, threading.Lock()
        self._shown: Any = None

    def show(self) -> None:
        from rich import progress
        from rich.console import Console

        with self._lock:
            self._shown = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
                console=Console(stderr=True, force_jupyter=None if _has_widgets() else False),
                transient=not self._stays,
                redirect_stdout=False,  # or results would be sent to standard error
            )
            self._shown.add_task(self._title, total=self._total, completed=self._done)
            self._shown.start()

    def advance(self) -> None:
        with self._lock:
            self._done += 1
            if self._shown is not None:
                self._shown.update(self._shown.task_ids[0], completed=self._done)

    def close(self) -> None:
        if self._shown is not None:
            self._shown.stop()


@contextmanager
def progress(title: str, total: int, verbose: bool) -> Iterator[Callable[[], None]]:
    """Yield what to call after each step. A bar shows if `verbose`, or if watched for long."""
    bar = _Bar(title, total, stays=verbose)
    timer = threading.Timer(_PATIENCE, bar.show)  # the first step may itself be long
    timer.daemon = True
    try:
        if verbose:
            bar.show()
        elif _has_widgets() or (sys.stderr and sys.stderr.isatty()):
            timer.start()
        yield bar.advance
    finally:
        timer.cancel()
        if timer.is_alive():
            timer.join()
        bar.close()
