"""A model as a table of JSON objects, and the bytes of its arrays."""

import copy
import io
import math
from collections.abc import Callable, KeysView, ValuesView
from typing import Any

import numpy as np

from ensemblage.core.seeds import base_seed
from ensemblage.files.model.archive import ModelFileError
from ensemblage.files.model.classes import allowed_classes, format_name, is_ours, state_of
from ensemblage.files.model.values import FORMS, MAX_RANGE

ALIGNMENT = 16
_RANDOM = np.random.RandomState | np.random.Generator


def _pickled(value: Any, prepare: Callable[[Any], Any]) -> bytes:
    """Functions of a script or a notebook are stored whole, so that another process has them."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            prepared = prepare(part)
            return super().reducer_override(part) if prepared is part else prepared.__reduce_ex__(5)

    buffer = io.BytesIO()
    try:
        Pickler(buffer, protocol=5).dump(value)
    except Exception as error:
        raise ModelFileError(
            f"The model holds a {type(value).__name__}, which cannot be pickled: {error}"
        ) from error
    return buffer.getvalue()


class Encoder:
    """Each array, record, estimator and pickle is one entry of `objects`, after those it holds.

    `prepare` gives what is stored in the place of an object, also of one within a pickle.
    """

    def __init__(self, prepare: Callable[[Any], Any]) -> None:
        self.objects: list[dict[str, Any]] = []
        self.buffers: list[Any] = []
        self._prepare, self._classes = prepare, set(allowed_classes().values())
        self._met: dict[int, tuple[Any, int]] = {}  # holds each object, so that no id is reused

    def encode(self, value: Any) -> Any:
        """A value as JSON: itself, a list, `{tag: parts}`, or `{"ref": entry}`."""
        if value is None or type(value) in (bool, int, str):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return float(value)
        if isinstance(value, np.str_):
            return str(value)
        if isinstance(value, list | KeysView | ValuesView):
            return [self.encode(item) for item in value]
        if isinstance(value, range) and len(value) > MAX_RANGE:
            return self.encode(np.arange(value.start, value.stop, value.step))
        if isinstance(value, _RANDOM):
            return base_seed(copy.deepcopy(value))
        if type(value) not in self._classes:
            for tag, form in FORMS.items():
                if form.suits(value):
                    return {tag: self.encode(form.parts(value))}
        if id(value) not in self._met:
            self.objects.append(self._entry(value))
            self._met[id(value)] = value, len(self.objects) - 1
        return {"ref": self._met[id(value)][1]}

    def _entry(self, value: Any) -> dict[str, Any]:
        kind = type(value)
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufmM":
            return self._array(value)
        if kind in self._classes:
            state = state_of(self._prepare(value))
            if isinstance(state.get("random_state"), _RANDOM) and "seed_" in state:
                state["random_state"] = state["seed_"]  # a refit then gives this model again
            return {"class": format_name(kind), "state": {k: self.encode(state[k]) for k in state}}
        if is_ours(kind):
            raise ModelFileError(f"The model holds a {kind.__name__}, which model files do not.")
        named = value if hasattr(value, "__qualname__") else kind
        return {
            "pickle": self.encode(np.frombuffer(_pickled(value, self._prepare), np.uint8)),
            "of": f"{named.__module__.partition('.')[0]}.{named.__qualname__}",
            "learner": hasattr(value, "fit"),
        }

    def _array(self, array: np.ndarray) -> dict[str, Any]:
        """The order in memory is kept, as the last bits of a matrix product depend on it."""
        order: Any = "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"
        flat = array.ravel(order).astype(array.dtype.newbyteorder("<"), copy=False)
        self.buffers += [flat.view(np.uint8).data, bytes(-flat.nbytes % ALIGNMENT)]
        return {"array": flat.dtype.str, "shape": list(array.shape), "order": order}
