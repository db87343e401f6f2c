"""A data file's rows as tables of identifiers and predictions, a batch at a time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from ensemblage.cli.arguments import Predict
from ensemblage.cli.inputs import named_columns
from ensemblage.cli.saved import Saved
from ensemblage.cli.terminal import tell
from ensemblage.core.checks import listed
from ensemblage.core.columns import label
from ensemblage.core.outcomes import Classes
from ensemblage.core.table import Column, Schema
from ensemblage.files.data.cells import as_text
from ensemblage.files.data.conforming import Conformer
from ensemblage.files.data.identifiers import has_identifying_name
from ensemblage.files.data.source import Batch, Source
from ensemblage.superlearner.library import unused_name

T = TypeVar("T")


def _read_ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, with the next being made on another thread while one is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def _name_by_position(schema: Schema, source: Source) -> None:
    is_as_wide = len(source.names) == len(schema.input_names)
    if not schema.named and is_as_wide and set(source.names) != set(schema.input_names):
        tell("The model was fitted to an array, so the columns are taken in their order.")
        source.names = list(schema.input_names)


def _identifiers(request: Predict, saved: Saved, source: Source) -> list[str]:
    """Those that are asked for; or else those of training, and any other that is named like one."""
    if request.ids:
        return named_columns(source, request.ids, "--id")
    training = saved.training
    trained = {source.find(name) for name in training.ids}
    trained.add(training.column(source, "group", None))
    used = {source.find(name) for name in (*saved.model.schema_.names, *training.columns.values())}
    return [
        name
        for name in source.names
        if name in trained
        or (
            name not in used
            and (has_identifying_name(name) or name == source.names[0] in source.unnamed)
        )
    ]


def _class_columns(model: Any, X: Any, positive: Any) -> dict[str, Any]:
    probabilities, classes = model.predict_proba(X), model.classes_.tolist()
    chosen = (probabilities * getattr(model, "costs_", 1)).argmax(axis=1)
    texts = [label(own) for own in classes]
    is_whole = model.classes_.dtype.kind in "iu"
    names = pa.DictionaryArray.from_arrays(chosen.astype(np.int32), texts)
    columns = {"prediction": model.classes_[chosen] if is_whole else names}
    for j, own in enumerate(classes):
        if positive is None or own == positive:
            columns[f"probability_{texts[j]}"] = probabilities[:, j]
    return columns


def _horizons(given: list[str] | None) -> list[float]:
    try:
        return [float(part) for text in given or () for part in text.split(",")]
    except ValueError:
        raise ValueError(
            f"--horizon takes times such as 0.5,1,5, not {listed(given or ())}."
        ) from None


def _coverage(given: float | None) -> float:
    if given is not None and not 0 < given < 1:
        raise ValueError(f"--coverage is a share such as 0.95, not {given:g}.")
    return given or 0.9


def _risk_columns(model: Any, X: Any, horizons: list[float]) -> dict[str, Any]:
    times = horizons or [model.times_[-1]]
    risks = model.predict_risk(X, times)
    return {f"risk_by_{time:g}": risks[:, j] for j, time in enumerate(times)}


def _interval_columns(model: Any, X: Any, coverage: float) -> dict[str, Any]:
    low, high = model.predict_interval(X, coverage).T
    percent = f"{100 * coverage:g}"
    return {"prediction": model.predict(X), f"low_{percent}": low, f"high_{percent}": high}


class Predictor:
    """Turns batches of a file into tables of identifiers and predictions."""

    def __init__(self, request: Predict, saved: Saved, source: Source) -> None:
        _name_by_position(saved.model.schema_, source)
        self.model, self.columns, self.source = saved.model, saved.columns(), source
        self.positive = saved.positive_class(request.positive_class)
        self.ids = _identifiers(request, saved, source)
        exposure = saved.training.column(source, "exposure", request.exposure)
        self.horizons, self.coverage = _horizons(request.horizon), _coverage(request.coverage)
        self.exposure = [Column(exposure, "number")] if exposure else []
        self.gives_rates = bool(exposure) or "exposure" in saved.training.columns
        if self.gives_rates and not exposure:
            tell("There is no exposure column, so these are rates. Name one with --exposure.")
        self.reader = Conformer(source, [*self.columns, *self.exposure], saved.training.conventions)
        self.n_rows = 0

    def _predictions(self, batch: Batch, X: Any) -> dict[str, Any]:
        if isinstance(self.model.outcome_, Classes):
            return _class_columns(self.model, X, self.positive)
        if self.model.outcome_.kind == "survival":
            return _risk_columns(self.model, X, self.horizons)
        if self.model.outcome_.kind == "density":
            return _interval_columns(self.model, X, self.coverage)
        values = self.model.predict(X)
        if not self.exposure:
            return {"rate" if self.gives_rates else "prediction": values}
        exposure = self.reader.frame(batch, self.exposure).to_numpy()[:, 0]
        if (exposure < 0).any():
            cells = self.reader.cells(batch, self.exposure[0].name)
            cells.refuse(exposure < 0, "but an exposure cannot be negative.")
        return {"prediction": pa.array(values * exposure, from_pandas=True), "rate": values}

    def tables(self) -> Iterator[pa.Table]:
        # Without identifiers, only a row's place ties it to its prediction.
        batches = self.source.batches(keep_gaps=not self.ids)
        for batch, X in _read_ahead((b, self.reader.frame(b, self.columns)) for b in batches):
            predictions = self._predictions(batch, X)
            copied = {
                unused_name(name, predictions): as_text(batch.table[name].combine_chunks())
                for name in self.ids
            }
            self.n_rows += len(batch.table)
            yield pa.table(copied | predictions)
