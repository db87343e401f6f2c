"""Results to standard output; notes, warnings and one-line errors to standard error."""

import os
import re
import sys
import warnings
from collections.abc import Callable
from typing import Any

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# The library's messages name Python's arguments.
_WORDING = {
    r"^y\b": "The target",
    r"^X\b": "The table",
    r"^sample_weight\b": "The weight",
    r"^positive_class\b": "--positive-class",
    r"^header_row\b": "--header-row",
    r"^loss=": "--loss ",
    r"^horizon(=| )": "--horizon ",
    r", or None,": ",",
    r"^cv=": "--folds ",
    r"\btrusted=True\b": "--trusted",
    r"\bChoose another loss\b": "Choose another --outcome",
    r"\buse \w+Regressor\b": "use --outcome continuous",
}

warned: list[str] = []  # by the current command, for its report


def printable(text: str) -> str:
    """Text in which a level or a name cannot command the terminal."""
    return _CONTROLS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def _discard_output() -> None:
    """The reader, such as `head`, has all that it wants."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say(*paragraphs: Any) -> None:
    """Print results. If nobody reads them, the command still goes on to write its files."""
    try:
        print(printable("\n\n".join(map(str, paragraphs))), flush=True)
    except BrokenPipeError:
        _discard_output()


def tell(text: str) -> None:
    """Print something that is not a result."""
    print(printable(text), file=sys.stderr, flush=True)


def _reworded(message: Any) -> str:
    text = " ".join(str(message).splitlines())
    for pattern, replacement in _WORDING.items():
        text = re.sub(pattern, replacement, text)
    return text


def _show_warning(message: Any, *_where: Any) -> None:
    if (text := _reworded(message)) not in warned:
        warned.append(text)
        tell(f"Warning: {text}")


def _explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "The memory ran out. Try fewer --jobs, or fewer columns."
    if isinstance(error, ValueError | OSError | ImportError):
        return _reworded(error)
    return (
        f"This is a fault in ensemblage: {type(error).__name__}: {_reworded(error)}. "
        "Set ENSEMBLAGE_DEBUG=1 to see where."
    )


def attempt(command: Callable[[], None]) -> int:
    """Run a command, and give 0, or 1 after saying what went wrong."""
    warned.clear()
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = _show_warning  # type: ignore[assignment]
        try:
            command()
            sys.stdout.flush()
        except BrokenPipeError:
            _discard_output()
        except Exception as error:
            if os.environ.get("ENSEMBLAGE_DEBUG"):
                raise
            tell(f"Error: {_explained(error)}")
            return 1
    return 0
