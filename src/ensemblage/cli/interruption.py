"""Ctrl-C that ends the program at once, whatever it is doing."""

import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

_GRACE = 1.0  # seconds for the main thread to remove its drafts and its progress bar
_SHOW_CURSOR = "\x1b[?25h"


def _stop(number: int) -> NoReturn:
    """Leave without waiting for fits on other threads. Outputs are replaced whole or not at all."""
    opening = f"{_SHOW_CURSOR}\n" if os.isatty(2) else ""
    os.write(2, f"{opening}Stopped.\n".encode())
    os._exit(128 + number)


def _watch(signals: socket.socket) -> None:
    """Python hears a signal only between its own steps, so compiled code could keep it waiting."""
    while heard := signals.recv(1):
        if heard[0] in (signal.SIGINT, signal.SIGTERM):
            time.sleep(_GRACE)
            _stop(heard[0])


@contextmanager
def stopping_promptly() -> Iterator[None]:
    """Within this block, Ctrl-C or a request to terminate ends the process within two seconds."""
    received = []

    def interrupt(number: int, _frame: Any) -> NoReturn:
        received.append(number)
        raise KeyboardInterrupt

    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno())
    earlier = {kind: signal.signal(kind, interrupt) for kind in (signal.SIGINT, signal.SIGTERM)}
    threading.Thread(target=_watch, args=(reader,), daemon=True).start()
    try:
        yield
    finally:
        if received:
            _stop(received[0])
        for kind, handler in earlier.items():
            signal.signal(kind, handler)
        signal.set_wakeup_fd(-1)
        writer.close()
