"""Predictive distributions: shapes of residuals, moved and stretched for each row, and mixed."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri

_KNOTS = 512
_BANDWIDTHS = (0.25, 0.35, 0.5, 0.7, 1.0, 1.4)  # multiples of Silverman's rule
_STRAIGHT = 2.0  # so many spreads from the median, the kernels begin to widen


def weighted_quantiles(values: np.ndarray, shares: Any, weights: np.ndarray) -> np.ndarray:
    """The lowest of `values` at or below which each share of the weight lies."""
    order = values.argsort(kind="stable")
    totals = weights[order].cumsum()
    # The margin keeps rounding, and so the weights' units, from deciding an exact tie.
    return values[order][totals.searchsorted(np.asarray(shares) * totals[-1] * (1 - 1e-12))]


def spread(values: np.ndarray, weights: np.ndarray) -> float:
    """A standard deviation that outliers do not move, unless most values are tied."""
    low, median, high = weighted_quantiles(values, [0.25, 0.5, 0.75], weights)
    typical = np.average(np.abs(values - median), weights=weights)
    return float((high - low) / 1.349 if high - low > 1e-9 * typical else typical)


@dataclass(frozen=True, eq=False)
class Normal:
    """Normal residuals around zero."""

    sd: float

    @classmethod
    def fit(cls, residuals: np.ndarray, weights: np.ndarray, least: float) -> Self:
        """`least` is the narrowest spread to believe."""
        return cls(max(least, float(np.sqrt(np.average(residuals**2, weights=weights)))))

    def density(self, z: np.ndarray) -> np.ndarray:
        return np.exp(-np.square(z / self.sd) / 2) / (self.sd * np.sqrt(2 * np.pi))

    def cdf(self, z: np.ndarray) -> np.ndarray:
        return ndtr(z / self.sd)

    def mean(self) -> float:
        return 0.0

    def bracket(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Bounds on the quantiles."""
        return self.sd * ndtri(shares), self.sd * ndtri(shares)


def _smoothed(u: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A grid, and a Gaussian kernel estimate on it at the bandwidth of best leave-one-out fit."""
    from scipy.ndimage import gaussian_filter1d

    centre = shares @ u
    variance, size = shares @ np.square(u - centre), 1 / (shares @ shares)
    rule = 0.9 * (min(np.sqrt(variance), spread(u, shares)) or 1 / _STRAIGHT) * size**-0.2
    margin = 4 * rule * _BANDWIDTHS[-1]
    grid, step = np.linspace(u.min() - margin, u.max() + margin, _KNOTS, retstep=True)
    places = (u - grid[0]) / step
    left, part = places.astype(np.intp), places % 1
    masses = np.bincount(left, shares * (1 - part), _KNOTS)
    masses += np.bincount(left + 1, shares * part, _KNOTS)

    def at(width: float) -> np.ndarray:
        return gaussian_filter1d(masses / step, width / step, mode="constant")

    def fit(width: float) -> float:
        others = np.interp(u, grid, at(width)) - shares / (width * np.sqrt(2 * np.pi))
        return shares @ np.log(others.clip(0) + 0.1 / size)  # a lone outlier must not decide

    width = max((max(step, rule * multiple) for multiple in _BANDWIDTHS), key=fit)
    # Smoothing adds width² to the variance, which would widen every interval: take it out again.
    shrink = np.sqrt(variance / (variance + width**2)) if variance > width**2 else 1.0
    return centre + shrink * (grid - centre), at(width)


@dataclass(frozen=True, eq=False)
class Kernel:
    """A kernel estimate of residuals, as a density that is straight between its knots.

    One row's worth of probability goes to Student's t on two degrees of freedom, so that no value
    is impossible.
    """

    knots: np.ndarray
    heights: np.ndarray  # they integrate to 1 - tail
    tail: float
    centre: float  # of the t distribution, as is the scale
    scale: float

    @classmethod
    def fit(cls, residuals: np.ndarray, weights: np.ndarray, least: float) -> Self:
        """Smooth on the scale of asinh, where kernels widen in the tails and outliers are near."""
        shares = weights / weights.sum()
        centre = float(weighted_quantiles(residuals, 0.5, shares))
        scale = max(least, spread(residuals, shares))
        grid, heights = _smoothed(np.arcsinh((residuals - centre) / (_STRAIGHT * scale)), shares)
        knots, heights = centre + _STRAIGHT * scale * np.sinh(grid), heights / np.cosh(grid)
        heights[[0, -1]] = 0
        tail = float(1 / (1 + 1 / (shares @ shares)))
        return cls(knots, heights * (1 - tail) / np.trapezoid(heights, knots), tail, centre, scale)

    def density(self, z: np.ndarray) -> np.ndarray:
        student = np.hypot(np.sqrt(2), (z - self.centre) / self.scale) ** -3 / self.scale
        return np.interp(z, self.knots, self.heights) + self.tail * student

    def cdf(self, z: np.ndarray) -> np.ndarray:
        knots, heights = self.knots, self.heights
        totals = np.append(0, (np.diff(knots) * (heights[:-1] + heights[1:]) / 2).cumsum())
        inside = z.clip(knots[0], knots[-1])
        left = knots.searchsorted(inside, "right") - 1
        further = (inside - knots[left]) * (heights[left] + np.interp(inside, knots, heights)) / 2
        student = (1 + np.sin(np.arctan((z - self.centre) / (np.sqrt(2) * self.scale)))) / 2
        return totals[left] + further + self.tail * student

    def mean(self) -> float:
        a, b, at_a, at_b = self.knots[:-1], self.knots[1:], self.heights[:-1], self.heights[1:]
        body = (b - a) @ (at_a * (2 * a + b) + at_b * (a + 2 * b)) / 6
        return float(body + self.tail * self.centre)

    def bracket(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        student = self.centre + self.scale * (2 * shares - 1) / np.sqrt(2 * shares * (1 - shares))
        return np.minimum(student, self.knots[0]), np.maximum(student, self.knots[-1])


@dataclass(frozen=True, eq=False)
class Mixture:
    """One distribution for each row. Its methods take and give (rows, values)."""

    shapes: list[Normal | Kernel]
    weights: np.ndarray  # (parts, rows, 1)
    locations: np.ndarray  # (parts, rows, 1)
    scales: np.ndarray  # (parts, rows, 1)

    @classmethod
    def around(
        cls, locations: np.ndarray, scales: np.ndarray, shapes: list[Any], weights: np.ndarray
    ) -> Self:
        """That of `location + scale * z`, where z mixes `shapes` by `weights`, (shapes, rows)."""
        return cls(shapes, *np.array(np.broadcast_arrays(weights, locations, scales))[..., None])

    @classmethod
    def of(cls, parts: list[Self], weights: np.ndarray) -> Self:
        return cls(
            [shape for part in parts for shape in part.shapes],
            np.concatenate([w * part.weights for w, part in zip(weights, parts, strict=True)]),
            np.concatenate([part.locations for part in parts]),
            np.concatenate([part.scales for part in parts]),
        )

    def _parts(self) -> "zip[tuple[np.ndarray, Normal | Kernel, np.ndarray, np.ndarray]]":
        return zip(self.weights, self.shapes, self.locations, self.scales, strict=True)

    def density(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(sum(w * f.density((y - m) / s) / s for w, f, m, s in self._parts()))

    def cdf(self, y: np.ndarray) -> np.ndarray:
        return np.clip(sum(w * f.cdf((y - m) / s) for w, f, m, s in self._parts()), 0, 1)

    def mean(self) -> np.ndarray:
        return np.asarray(sum(w * (m + s * f.mean()) for w, f, m, s in self._parts()))[:, 0]

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """By bisection: a mixture's quantile lies between the lowest and highest of its parts'."""
        bounds = [m + s * bound for _, f, m, s in self._parts() for bound in f.bracket(shares)]
        low, high = np.min(bounds, axis=0), np.max(bounds, axis=0)
        for _ in range(56):
            middle = (low + high) / 2
            is_below = self.cdf(middle) < shares
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return high
