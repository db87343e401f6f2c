"""Random numbers as a pure function of a seed and a counter (SplitMix64)."""

import numpy as np

from ensemblage.kernels.compiler import inlined


@inlined
def mix(seed: np.uint64, counter: int) -> np.uint64:
    """The `counter`-th 64 random bits of a seed. They can serve as a seed in turn."""
    z = seed + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def below(seed: np.uint64, counter: int, bound: int) -> np.int64:
    """A uniform integer in `[0, bound)`, for a bound under 2**32."""
    return np.int64(((mix(seed, counter) >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))
