"""Fitting copies of a rule model again, on resampled rows or on simulated outcomes."""

from dataclasses import replace
from typing import Any

import numpy as np

from ensemblage.core.checks import listed
from ensemblage.core.data import Data
from ensemblage.core.frames import new_table, training_table
from ensemblage.core.inputs import read_data
from ensemblage.core.outcomes import Classes, Count, Fraction
from ensemblage.core.seeds import base_seed
from ensemblage.core.table import Schema

_ATTEMPTS = 100
_METADATA = ("sample_weight", "groups", "time_order", "exposure", "offset")


def check_metadata(metadata: dict[str, Any]) -> None:
    """Raise for a keyword that `fit` does not take either."""
    for name in metadata.keys() - _METADATA:
        raise TypeError(
            f"There is no argument {name!r}. For the rows, there are {listed(_METADATA)}."
        )


def _whole_schema(estimator: Any, X: Any) -> Schema:
    """The estimator's columns, and the unused categories that its model file left out."""
    schema = estimator.schema_
    if len(schema.columns) == len(schema.input_names):
        return schema
    source = new_table(X, schema, type(estimator).__name__).source
    fresh = training_table(source, np.ones(len(source), bool)).schema
    known = {column.name: column for column in (*fresh.columns, *schema.columns)}
    columns = (known[name] for name in schema.input_names if name in known)
    return Schema.of(columns, schema.input_names, schema.named)


def refit_data(estimator: Any, X: Any, y: Any, random_state: Any, **metadata: Any) -> Data:
    """The rows that can be trained on, with every column that the estimator was given."""
    table = new_table(X, _whole_schema(estimator, X), type(estimator).__name__)
    seed = estimator.seed_ if random_state is None else base_seed(random_state)
    reader = estimator._read_known_outcome
    return read_data(table.source, y, reader, seed, table=table, **metadata).trainable()


def refitted(estimator: Any, data: Data, seed: int, **settings: Any) -> Any:
    """A copy, fitted anew from the rules to the tuning."""
    fresh = estimator._with(random_state=None, **settings)
    return fresh._fit_data(replace(data, seed=seed).trainable())


def resampled(data: Data, method: str, random: np.random.Generator) -> Data:
    """Rows, or whole groups, drawn within each class.

    A row drawn three times is one row of three times the weight, so its copies share every fold.
    """
    groups = data.scheme.groups
    units = np.arange(len(data)) if groups is None else np.unique(groups, return_inverse=True)[1]
    strata, counts = np.zeros((2, units.max() + 1), np.intp)
    if isinstance(data.outcome, Classes):  # a group goes with the rarest class in it
        strata[:] = len(data.outcome.classes)
        np.minimum.at(strata, units, data.outcome.strata(data.y))
    for stratum in np.unique(strata):
        own = np.flatnonzero(strata == stratum)
        size = len(own) if method == "bootstrap" else (len(own) + 1) // 2
        np.add.at(counts, random.choice(own, size, replace=method == "bootstrap"), 1)
    return data.with_weights(data.weights * counts[units])


def _classes(data: Data, outcome: Classes, means: np.ndarray, random: Any) -> np.ndarray:
    edges = outcome.probabilities(means).cumsum(axis=1)[:, :-1]
    for _ in range(_ATTEMPTS):  # a rare class may not turn up
        drawn = (random.random((len(data), 1)) > edges).sum(axis=1)
        if np.array_equal(outcome.counts(drawn) > 0, outcome.counts(data.y) > 0):
            break
    return drawn


def simulated(data: Data, means: np.ndarray, random: np.random.Generator) -> Data:
    """The data with outcomes drawn around `means`, as noisy as the real ones are around them."""
    outcome = data.outcome
    if isinstance(outcome, Classes):
        return replace(data, y=_classes(data, outcome, means, random).astype(float))
    residuals, weights = data.y - means, data.weights / data.weights.mean()
    squares = weights @ np.square(residuals)
    drawn: np.ndarray
    if isinstance(outcome, Count):  # negative binomial, if they vary more than Poisson's
        excess = squares / (weights @ means) - 1
        drawn = random.poisson(random.gamma(means / excess, excess) if excess > 0 else means)
    elif isinstance(outcome, Fraction):
        means = means.clip(1e-9, 1 - 1e-9)
        size = max(1e-3, weights @ (means * (1 - means)) / max(squares, 1e-12) - 1)
        drawn = random.beta(means * size, (1 - means) * size)
    elif (groups := data.scheme.groups) is not None:  # one sign a group keeps its rows alike
        drawn = means + residuals * random.choice([-1, 1], groups.max() + 1)[groups]
    elif np.ptp(weights):  # a light row's residual must not move to a heavy one
        drawn = means + residuals * random.choice([-1, 1], len(data))
    else:
        drawn = means + random.permutation(residuals)
    return replace(data, y=drawn.astype(float))
