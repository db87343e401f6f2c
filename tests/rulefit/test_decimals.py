"""Cuts, against a search in exact decimal arithmetic."""

from decimal import Decimal

import numpy as np
import pytest

from ensemblage.rulefit.decimals import readable_cut


@pytest.mark.parametrize(
    ("below", "above", "cut"),
    [
        (49, 50, 49.5),
        (-1, 3, 0),
        (-7.3, -6.9, -7),
        (0.1, 0.2, 0.15),
        (1e-9, 3e-9, 2e-9),
        (900, 1200, 1000),
    ],
)
def test_a_cut_is_a_round_number(below, above, cut):
    assert readable_cut(np.array([below, above], float), below) == cut


def test_a_cut_is_the_shortest_decimal_in_the_middle_half_of_its_gap():
    random = np.random.default_rng(0)
    for scale in 10.0 ** random.integers(-40, 40, 1500):
        below = scale * random.normal()
        above = below + scale * 10 ** random.uniform(-8, 1)
        low, high = ((3 * Decimal(a) + Decimal(b)) / 4 for a, b in [(below, above), (above, below)])
        rounded = (
            round((low + high) / 2 / 10 ** Decimal(k)) * 10 ** Decimal(k)
            for k in range(45, -60, -1)
        )
        expected = next(number for number in rounded if low <= number <= high)
        assert readable_cut(np.array([below, above]), below) == float(expected)


@pytest.mark.parametrize("below", [0.0, 1.0, -1e300, 1e-310, 1.7e308, 2.0**53])
def test_a_cut_parts_neighbouring_floats(below):
    above = np.nextafter(below, np.inf)
    assert below <= readable_cut(np.array([below, above]), below) < above
