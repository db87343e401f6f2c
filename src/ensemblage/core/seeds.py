"""Seeds that depend on what a fit is, and never on when or where it runs."""

import hashlib
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def derive(*parts: int | str | np.ndarray) -> int:
    """A 31-bit seed from numbers, names and arrays of row positions."""
    digest = hashlib.sha256()
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        digest.update(np.asarray(part, "<i8").tobytes() if is_array else f"{part}\0".encode())
    return int.from_bytes(digest.digest()[:4], "little") >> 1


def base_seed(random_state: Any) -> int:
    """The seed that a user's `random_state` gives; for None, a new one."""
    if isinstance(random_state, Integral):
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))
