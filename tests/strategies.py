"""Hypothesis strategies for small tables of mixed types with missing values."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

KINDS = ("number", "whole", "boolean", "text", "ordinal", "date", "constant")
OUTCOMES = ("continuous", "binary", "multiclass")


class Study(NamedTuple):
    """A table, an outcome that depends on it, and positive case weights."""

    X: pd.DataFrame
    y: np.ndarray
    weights: np.ndarray
    outcome: str


def quickly(examples=15):
    """The settings of a property test: the same few examples in every run."""
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def _column(kind, latent):
    """A column of this kind that follows a standard normal `latent`."""
    level = np.digitize(latent, [-0.6, 0, 0.6])
    if kind == "text":
        return pd.Series(np.array(["north", "east", "south", "west"])[level])
    if kind == "ordinal":
        names = ["never", "rarely", "often", "always"]
        return pd.Series(pd.Categorical.from_codes(level, names, ordered=True))
    if kind == "date":
        return pd.Series(pd.Timestamp("2020-06-01") + pd.to_timedelta((90 * latent).round(), "D"))
    if kind == "boolean":
        return pd.Series(latent > 0, dtype="boolean")
    if kind == "whole":
        return pd.Series((3 * latent).round(), dtype="Int64")
    return pd.Series(latent if kind == "number" else np.ones(len(latent)))


@st.composite
def studies(draw, outcomes=OUTCOMES, min_rows=40, max_rows=80):
    """A `Study` of two to five columns, whose outcome is of one of the kinds `outcomes`."""
    random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    n_rows = draw(st.integers(min_rows, max_rows))
    columns, signal = {}, random.normal(size=n_rows)
    for j, kind in enumerate(draw(st.lists(st.sampled_from(KINDS), min_size=2, max_size=5))):
        latent = random.normal(size=n_rows)
        signal += random.normal() * latent
        is_missing = random.random(n_rows) < draw(st.sampled_from([0, 0.1, 0.4]))
        columns[f"{kind} {j}"] = _column(kind, latent).mask(is_missing)
    outcome = draw(st.sampled_from(outcomes))
    labels = np.array(["no", "yes"] if outcome == "binary" else ["low", "middle", "high"])
    classes = labels[signal.argsort().argsort() * len(labels) // n_rows]
    y = signal if outcome == "continuous" else classes
    return Study(pd.DataFrame(columns), y, random.uniform(0.5, 2, n_rows), outcome)
