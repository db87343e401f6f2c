"""The command line. Nothing heavy is imported until the arguments have been read."""

import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from ensemblage.cli import interruption, terminal
from ensemblage.cli.arguments import parse


def run(arguments: Sequence[str]) -> int:
    """Carry out one command, and give its exit status."""
    try:
        request = parse(arguments)
    except SystemExit as stop:  # help, or a mistake in the arguments
        return int(stop.code or 0)
    command = type(request).__name__.lower()
    return terminal.attempt(lambda: import_module(f"{__name__}.{command}").run(request))


def main() -> None:
    """The `ensemblage` program."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # Imports make many lasting objects, which the collector would scan again and again.
    gc.set_threshold(100_000)
    with interruption.stopping_promptly():
        status = run(sys.argv[1:])
    gc.freeze()  # nor need they be scanned on the way out
    sys.exit(status)
