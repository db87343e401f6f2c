"""The terms of a rule model, in the columns' own names, levels and units."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Condition:
    """What a rule asks of one column: `low < x <= high` or, of a category, one of `levels`.

    An ordered category has bounds too, between the positions of its levels.
    """

    column: str
    low: float = -np.inf
    high: float = np.inf
    levels: tuple[int, ...] | None = None  # positions among the column's levels
    missing: bool = False  # whether a missing value meets it

    @property
    def only_missing(self) -> bool:
        return self.low >= self.high or self.levels == ()

    @property
    def size(self) -> int:
        """Each bound or set of levels counts as one."""
        return 1 if self.only_missing else max(1, (self.low > -np.inf) + (self.high < np.inf))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Whether each of a column's values meets it."""
        if self.levels is None:
            met = (values > self.low) & (values <= self.high)
        else:
            met = np.isin(values, self.levels)
        return met | np.isnan(values) if self.missing else met


@dataclass(frozen=True)
class Rule:
    """1 where all its conditions hold, and 0 elsewhere. It has one condition for each column."""

    conditions: tuple[Condition, ...]
    kind: Literal["rule", "linear"] = "rule"  # in a model without rules, a dummy is a linear term

    @property
    def factors(self) -> tuple[Condition, ...]:
        """Functions of one column each, whose product is the term."""
        return self.conditions

    @property
    def size(self) -> int:
        return sum(condition.size for condition in self.conditions)


@dataclass(frozen=True)
class Line:
    """`direction * (x - origin)`, where x is held between `low` and `high`, and `fill` if missing.

    A hinge has its knot as its origin, and as one of its bounds.
    """

    column: str
    low: float
    high: float
    fill: float
    origin: float = 0.0
    direction: int = 1
    kind: Literal["linear", "hinge"] = "linear"

    @property
    def factors(self) -> tuple["Line"]:
        """Functions of one column each, whose product is the term."""
        return (self,)

    @property
    def size(self) -> int:
        return 1

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """The term at each of a column's values."""
        held = np.where(np.isnan(values), self.fill, values).clip(self.low, self.high)
        return self.direction * (held - self.origin) + 0.0


Term = Rule | Line
