"""How kernels are compiled and cached, and the notice that a user sees meanwhile."""

import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable

# Kernels never allocate, so reference counting (`_nrt`) is off: it would dominate small tree nodes.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_REORDER_SUMS = {"reassoc", "contract", "nsz", "nnan", "arcp"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    try:
        return numba.njit(function, cache=True, nogil=True, **_OPTIONS)
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return numba.njit(function, nogil=True, **_OPTIONS)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return register_jitable(**_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper that is called too often to afford a call."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def vectorised(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper that sees no NaN and whose sums may be reordered to fill SIMD lanes."""
    return register_jitable(forceinline=True, fastmath=_REORDER_SUMS, **_OPTIONS)(function)


class _Notice(event.Listener):
    """Says once why the first fit after an installation is slow."""

    shown = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.shown and module.startswith(__package__):
            self.shown = True
            print(
                "ensemblage is compiling its engines for this machine. "
                "This takes up to half a minute, once for each installation.",
                file=sys.stderr,
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())
