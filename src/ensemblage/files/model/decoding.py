"""A table of JSON objects as a model again. Only the allowed classes are constructed."""

import math
import pickle
import re
import types
import typing
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ensemblage.core import limits
from ensemblage.core.table import Schema
from ensemblage.files.model.archive import ModelFileError, require
from ensemblage.files.model.classes import allowed_classes, defaults, is_fitted_attribute
from ensemblage.files.model.encoding import ALIGNMENT
from ensemblage.files.model.values import FORMS

_DTYPE = re.compile(r"\|[biu]1|<[iuf][248]|<[mM]8\[[a-zA-Z]{1,2}\]")
_WIDER: dict[Any, Any] = {int: Integral, float: Real, bool: bool | np.bool_}
_MAX_EMPTY_CELLS = 2**24  # an array without rows costs no bytes, however wide it claims to be

_annotations = cache(typing.get_type_hints)


def _conforms(value: Any, annotation: Any) -> bool:
    """Whether a value has the type that a record declares for it."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation is Any:
        return True
    if origin is None:
        return isinstance(value, _WIDER.get(annotation, annotation))
    if origin is typing.Literal:
        return isinstance(value, str) and value in arguments
    if origin in (typing.Union, types.UnionType):
        return any(_conforms(value, option) for option in arguments)
    if not isinstance(value, origin):
        return False
    if origin is dict:
        return all(all(map(_conforms, pair, arguments)) for pair in value.items())
    if origin is tuple and arguments[-1] is not Ellipsis:
        return len(value) == len(arguments) and all(map(_conforms, value, arguments))
    if origin not in (list, tuple):
        return True
    if arguments[0] is str:  # levels and names, of which there may be very many
        return set(map(type, value)) <= {str}
    return all(_conforms(item, arguments[0]) for item in value)


def _record(kind: type, state: dict[str, Any]) -> Any:
    record = kind(**state)
    for name, value in state.items():
        if not _conforms(value, _annotations(kind)[name]):
            raise ValueError(f"{kind.__name__}.{name} has the wrong type")
    return record


def _estimator(kind: type, state: dict[str, Any]) -> Any:
    """A parameter that is newer than the file takes its default."""
    estimator = kind(**{name: value for name, value in state.items() if name in defaults(kind)})
    for name in sorted(state.keys() - defaults(kind).keys()):
        require(is_fitted_attribute(kind, name), f"{kind.__name__} has no attribute {name!r}")
        setattr(estimator, name, state[name])
    return estimator


def _unpickled(content: np.ndarray, name: str) -> Any:
    try:
        return pickle.loads(content.data)
    except Exception as error:
        raise ModelFileError(
            f"The file holds a pickled {name}, which cannot be restored here ({error}). "
            "Install the versions of Python and of its package that it was saved with."
        ) from error


class Decoder:
    """Builds `objects` in order. An entry can refer only to earlier ones, so there is no cycle."""

    def __init__(self, arrays: bytearray, *, trusted: bool) -> None:
        self.objects: list[Any] = []
        self._arrays, self._offset, self._trusted = arrays, 0, trusted
        self._classes = allowed_classes()
        # How deep and how large each entry is when all that it shares is written out in full.
        self._extents: list[tuple[int, int]] = []
        self._depth = self._count = 0

    def add(self, entry: dict[str, Any]) -> None:
        """Build the next object."""
        self._depth, self._count = 0, 1
        built = self._build(entry)
        if self._count > limits.MAX_MODEL_OBJECTS:
            raise ModelFileError(
                f"The model has too many parts: the limit is {limits.MAX_MODEL_OBJECTS:,}."
            )
        self.objects.append(built)
        # Every learner shares a schema, whose fields cannot nest.
        self._extents.append((self._depth, 1 if isinstance(built, Schema) else self._count))

    def _build(self, entry: dict[str, Any]) -> Any:
        if "array" in entry:
            return self._array(entry["array"], entry["shape"], entry["order"])
        if "pickle" in entry:
            require(self._trusted, "it hides a pickle")
            return _unpickled(self._value(entry["pickle"], 1), entry["of"])
        kind = self._classes.get(entry["class"])
        if kind is None:
            raise ModelFileError(
                f"The file holds a {entry['class'][:60]!r}, which this release does not know. "
                "If a newer one wrote it, upgrade ensemblage."
            )
        state = {name: self._value(value, 1) for name, value in entry["state"].items()}
        return (_estimator if issubclass(kind, BaseEstimator) else _record)(kind, state)

    def _array(self, dtype: str, shape: list[int], order: Any) -> np.ndarray:
        """The next array: aligned, contiguous, writable, and overlapping no other."""
        require(_DTYPE.fullmatch(dtype) and order in ("C", "F"), "an array has an unknown type")
        is_shape = len(shape) <= 8 and all(type(n) is int and n >= 0 for n in shape)
        require(is_shape, "an array has no proper shape")
        size = math.prod(shape) * np.dtype(dtype).itemsize
        is_held = size or math.prod(n or 1 for n in shape) <= _MAX_EMPTY_CELLS
        require(is_held and self._offset + size <= len(self._arrays), "an array is cut short")
        content = np.frombuffer(self._arrays, np.uint8, size, self._offset)
        require(dtype != "|b1" or content.max(initial=0) <= 1, "a flag is neither true nor false")
        self._offset += size + -size % ALIGNMENT
        array = content.view(dtype).reshape(shape, order=order)
        return array.astype(array.dtype.newbyteorder("="), copy=False)

    def _reach(self, depth: int) -> None:
        if depth > limits.MAX_MODEL_DEPTH:
            raise ModelFileError(
                f"The model is nested too deeply: the limit is {limits.MAX_MODEL_DEPTH} levels."
            )
        self._depth = max(self._depth, depth)

    def _value(self, value: Any, depth: int) -> Any:
        if not isinstance(value, list | dict):
            return value
        self._reach(depth)
        if isinstance(value, list):
            return [self._value(item, depth + 1) for item in value]
        require(len(value) == 1, "a value has no single tag")
        ((tag, parts),) = value.items()
        if tag == "ref":
            require(type(parts) is int and 0 <= parts < len(self.objects), "a reference is broken")
            self._reach(depth + self._extents[parts][0])
            self._count += self._extents[parts][1]
            return self.objects[parts]
        require(tag in FORMS and isinstance(parts, list), "a value has an unknown tag")
        return FORMS[tag].whole(*self._value(parts, depth))
