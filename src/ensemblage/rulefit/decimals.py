"""Short decimals, so that a printed number is the very number that prediction uses."""

import numpy as np


def shortest_between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each range, the decimal in it that has the fewest digits and is nearest the middle."""
    low, high = np.asarray(low, float)[..., None], np.asarray(high, float)[..., None]
    middle, size = low / 2 + high / 2, np.maximum(np.abs(low), np.abs(high))
    places = np.arange(-1, 16) - np.floor(np.log10(size.clip(1e-290)))
    # Powers of ten are exact up to 1e22, so dividing by one rounds as reading the decimal would.
    with np.errstate(over="ignore", invalid="ignore"):  # what overflows lies in no range
        up, down = 10.0 ** places.clip(0), 10.0 ** (-places).clip(0)
        rounded = np.rint(middle * up / down) * down / up
    is_inexact = np.abs(places) > 22
    rounded[is_inexact] = [float(f"{number:.15g}") for number in rounded[is_inexact]]
    tried = np.concatenate([rounded, middle], axis=-1)
    first = ((tried >= low) & (tried <= high)).argmax(axis=-1)
    return np.take_along_axis(tried, first[..., None], axis=-1)[..., 0] + 0.0


def readable_cut(ordered: np.ndarray, edge: float) -> float:
    """The shortest decimal in the middle half of the sorted values' gap that holds `edge`."""
    place = ordered.searchsorted(edge, "right")
    below, above = ordered[place - 1], ordered[place]
    quarter = above / 4 - below / 4
    cut = float(shortest_between(below + quarter, above - quarter))
    return cut if below <= cut < above else float(below)
