"""The plan of fits: the distinct training sets that a run needs, and what came of each."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from ensemblage.core.data import Data, balancing_weights
from ensemblage.core.outcomes import Outcome
from ensemblage.core.runner import run
from ensemblage.core.scheme import distinct
from ensemblage.core.table import Memo


class Trainer(Protocol):
    """One learner. A single fit of it may yield several entries."""

    @property
    def names(self) -> list[str]: ...

    def train(self, data: Data) -> Sequence[Any]:
        """One fitted model for each name, to be scored by `Outcome.held_out`."""


@dataclass(frozen=True, eq=False)
class Output:
    """What one entry gave on one training set: predictions, or the error that stopped it."""

    seconds: float
    prediction: np.ndarray | None = None
    model: Any = None
    error: str | None = None


@dataclass(eq=False)
class Fit:
    """One training set, the rows that it must predict, and its entries' outputs once run."""

    train: np.ndarray
    outcome: Outcome  # as these rows shape it; the outputs are in its terms
    test: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    keep: bool = False
    outputs: dict[str, Output] = field(default_factory=dict)

    def predictions(self, name: str, rows: np.ndarray, outcome: Outcome) -> np.ndarray | None:
        """An entry's predictions of some test rows in the terms of `outcome`; None if it failed."""
        prediction = self.outputs[name].prediction
        if prediction is None:
            return None
        return outcome.restated(prediction[self.test.searchsorted(rows)], self.outcome)


def checked(prediction: Any, shape: tuple[int, ...], needed: Any = ...) -> np.ndarray:
    """A prediction, if it has the right shape and is finite in the `needed` rows."""
    if prediction.shape != shape:
        raise ValueError(f"it gave predictions of shape {prediction.shape} in place of {shape}")
    if not np.isfinite(prediction[needed]).all():
        raise ValueError("it predicted NaN or infinity")
    return prediction


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def _train(data: Data, trainer: Trainer, fit: Fit, balance: bool, shared: Memo) -> list[Output]:
    """Fit one learner on one training set. Whatever goes wrong costs only its own entries."""

    def prepare() -> tuple[Data, Data]:
        train = data.restrict(fit.train)
        if balance:
            train = train.with_weights(train.weights * balancing_weights(train.outcome, train.y))
        return train, data.take(fit.test)

    train, test = shared.get("rows", prepare)
    started = time.perf_counter()
    try:
        models = trainer.train(train)
    except Exception as error:
        return [Output(0.0, error=_describe(error))] * len(trainer.names)
    fit_seconds, outputs = (time.perf_counter() - started) / len(models), []
    shape, needed = (len(test), *fit.outcome.shape), fit.outcome.is_predicted(test.y)
    for model in models:
        started = time.perf_counter()
        try:
            prediction = fit.outcome.held_out(model, test) if len(test) else np.empty(shape)
            checked(prediction, shape, needed)
            seconds = fit_seconds + time.perf_counter() - started
            outputs.append(Output(seconds, prediction, model if fit.keep else None))
        except Exception as error:
            outputs.append(Output(fit_seconds, error=_describe(error)))
    return outputs


class Plan:
    """A set of distinct fits. A plain fit, a nested one and a distributed one all run as one."""

    def __init__(self, data: Data) -> None:
        self.data = data
        self._fits: dict[bytes, Fit] = {}

    def add(self, train: np.ndarray, test: np.ndarray | None = None, *, keep: bool = False) -> Fit:
        """Ask for a fit on `train` that predicts `test`; with `keep`, for its models too."""
        train = self.data.trained_among(train)
        key, data = hashlib.sha256(train.tobytes()).digest(), self.data
        if key not in self._fits:
            self._fits[key] = Fit(train, data.outcome.on_rows(data.y[train], data.weights[train]))
        fit = self._fits[key]
        fit.test = fit.test if test is None else distinct(np.append(fit.test, test))
        fit.keep |= keep
        return fit

    def run(
        self,
        trainers: Sequence[Trainer],
        *,
        balance: bool = False,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        """Fit every learner on every training set, with classes weighted alike if `balance`."""
        fits = sorted(self._fits.values(), key=lambda fit: -len(fit.train))

        def tasks() -> Iterator[tuple[Any, ...]]:
            for fit in fits:
                shared = Memo()  # freed, with its encodings, when this set's last task ends
                for trainer in trainers[::-1]:  # libraries tend to list their slowest last
                    yield self.data, trainer, fit, balance, shared

        total = len(fits) * len(trainers)
        results = iter(run(_train, tasks(), total, n_jobs=n_jobs, title="Fitting", verbose=verbose))
        for fit in fits:
            for trainer in trainers[::-1]:
                fit.outputs.update(zip(trainer.names, next(results), strict=True))
