"""Held-out permutation importance, from the fold models of an evaluation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.data import Data
from ensemblage.core.losses import Loss
from ensemblage.core.runner import run
from ensemblage.core.scheme import distinct
from ensemblage.core.seeds import derive
from ensemblage.core.table import Table, source_names
from ensemblage.core.uncertainty import Estimate, weighted_mean

_CELLS_AT_ONCE = 2**21  # repeats are predicted together, up to this many values


def column_sets(table: Table, columns: Any) -> dict[Any, list[str]]:
    """What `columns=` means: by label, the columns that are shuffled together."""
    if isinstance(columns, Mapping):
        sets = {label: table.schema.resolve(own, "columns") for label, own in columns.items()}
    else:
        wanted = table.schema.input_names if columns is None else columns
        sets = {name: [name] for name in table.schema.resolve(wanted, "columns")}
    if not sets or not all(sets.values()):
        raise ValueError(f"columns must name at least one column in each set, not {columns!r}.")
    return sets


def _donors(weights: np.ndarray, seed: int) -> np.ndarray:
    """For each row, the one whose values it takes: with equal weights, a permutation.

    A systematic sample, so that a row gives its values in proportion to its weight.
    """
    random, n = np.random.default_rng(seed), len(weights)
    order = random.permutation(n)
    marks = (np.arange(n) + random.random()) * weights.mean()
    return random.permutation(order[weights[order].cumsum()[:-1].searchsorted(marks, "right")])


def mixed(table: Table, rows: np.ndarray, donors: np.ndarray, names: list[str]) -> Table:
    """`rows`, with some columns from `donors`, both as typed values and as the user gave them."""
    values, source = table.values.take(rows, axis=1), table.source.take(rows, axis=0)
    for j, name in enumerate(table.schema.names):
        if name in names:
            values[j] = table.values[j, donors]
    positions = np.flatnonzero([name in names for name in source_names(source)[0]])
    if isinstance(source, pd.DataFrame):
        source = source.reset_index(drop=True)
        for j in positions.tolist():
            source.isetitem(j, table.source.iloc[donors, j].reset_index(drop=True))
    else:
        source[:, positions] = table.source[donors[:, None], positions]
    return Table(table.schema, values, source)


def _shuffled_losses(
    model: Any, data: Data, loss: Loss, test: np.ndarray, donors: np.ndarray, names: list[str]
) -> np.ndarray:
    """The losses of `test` with each repeat's `donors`, (repeats, test)."""
    step, parts = max(1, _CELLS_AT_ONCE // (len(test) * len(data.table.schema.input_names))), []
    for start in range(0, len(donors), step):
        some = donors[start : start + step]
        rows = np.tile(test, len(some))
        shuffled = replace(
            data,
            table=mixed(data.table, rows, some.ravel(), names),
            y=data.y[rows],
            scheme=data.scheme.take(rows),
            exposure=None if data.exposure is None else data.exposure[rows],
        )
        parts.append(data.row_losses(loss, rows, data.outcome.held_out(model, shuffled)))
    return np.concatenate(parts).reshape(donors.shape)


def _importance(rises: np.ndarray, rows: np.ndarray, donors: np.ndarray, data: Data) -> Estimate:
    """The mean of `rises`, (repeats, records), with its interval.

    A row sways that mean twice: by its own rise, and by what its values do to the rows that take
    them. Leaving out the second would make the interval of a strong column too narrow.
    """
    own, weights = rises.mean(axis=0), data.weights[rows]
    caused = np.bincount(donors.ravel(), ((rises - own) * weights).ravel(), len(data))
    caused = caused[rows] / np.bincount(rows, weights)[rows] / max(1, len(rises) - 1)
    return weighted_mean(own + caused, rows, data.scheme)


def importance_table(
    models: list[Any],
    tests: list[np.ndarray],
    data: Data,
    loss: Loss,
    sets: dict[Any, list[str]],
    n_repeats: int,
    n_jobs: int | None,
) -> pd.DataFrame:
    """The rise in loss for each of `sets`, largest first. Each model is scored on its own test."""
    tests = [test[data.weights[test] > 0] for test in tests]
    folds = [(model, test) for model, test in zip(models, tests, strict=True) if len(test)]
    rows = np.concatenate(tests)
    # Values come from every fold: one that holds a single row, or a single site, has none to swap.
    pool, donors = distinct(rows), np.zeros((n_repeats, len(data)), np.intp)
    for repeat, own in enumerate(donors):
        own[pool] = pool[_donors(data.weights[pool], derive(data.seed, "permutation", repeat))]
    every_set = [[], *sets.values()]  # first the baseline, so that an unused column gives exactly 0
    tasks = (
        (model, data, loss, test, donors[:, test], names)
        for names in every_set
        for model, test in folds
    )
    n_folds, total = len(folds), len(folds) * len(every_set)
    parts = run(_shuffled_losses, tasks, total, n_jobs=n_jobs, title="Shuffling")
    shuffled = (np.hstack(parts[k : k + n_folds]) for k in range(0, total, n_folds))
    baseline, givers = next(shuffled), donors[:, rows]
    table = pd.DataFrame(
        [_importance(losses - baseline, rows, givers, data) for losses in shuffled]
    ).rename(columns={"mean": "importance"})
    table.insert(0, "feature", list(sets))
    return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
