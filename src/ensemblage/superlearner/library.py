"""The library: what `base_learners` names, and how its members are reached as parameters."""

from collections.abc import Container, Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from ensemblage.core.checks import listed
from ensemblage.core.data import Data
from ensemblage.superlearner.broad import broad_library
from ensemblage.superlearner.foreign import Adapted, final_step
from ensemblage.superlearner.learner import BUILT_IN, as_learner

DEFAULT_LIBRARY = ("glm", "glmnet", "forest")
ENSEMBLE, DISCRETE = RESERVED = ("super_learner", "discrete")


def algorithm_name(specification: Any) -> str:
    """The name of a learner that was given none."""
    learner = as_learner(specification).learner
    if isinstance(learner, str):
        return learner
    kind = type(final_step(learner.estimator if isinstance(learner, Adapted) else learner)[1])
    return next((name for name, kinds in BUILT_IN.items() if kind in kinds), kind.__name__)


def unused_name(name: str, taken: Container[str]) -> str:
    """`name`, or else the first of `name_2`, `name_3`, ... that is free."""
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name}_{number}"
    return free


def named_learners(base_learners: Any, data: Data | None = None) -> dict[str, Any]:
    """The library's members as they were given, by name. "broad" suits itself to `data`."""
    if isinstance(base_learners, str) and base_learners == "broad":
        shape = (
            () if data is None else (int(np.count_nonzero(data.weights)), len(data.table.values))
        )
        return broad_library(*shape)
    given = DEFAULT_LIBRARY if base_learners is None else base_learners
    if isinstance(given, Mapping):
        given = list(given.items())
    members: dict[str, Any] = {}
    for item in given if isinstance(given, list | tuple) else [given]:
        is_pair = isinstance(item, tuple) and len(item) == 2
        name, specification = (
            item if is_pair else (unused_name(algorithm_name(item), members), item)
        )
        if not isinstance(name, str) or not name or "__" in name or name in (*RESERVED, *members):
            raise ValueError(
                f"{name!r} cannot name a learner. Names are distinct texts without a double "
                f"underscore, and {listed(RESERVED)} are reserved."
            )
        members[name] = specification
    if not members:
        raise ValueError(
            "base_learners is empty. Give at least one learner, or None for the default."
        )
    return members


def with_defaults(members: dict[str, Any], formula: str | None, keep: Any) -> dict[str, Any]:
    """The members, with the ensemble's own formula and kept columns."""
    if formula is None and keep is None:
        return members
    return {name: as_learner(given)._under(formula, keep) for name, given in members.items()}


def member_params(members: dict[str, Any]) -> dict[str, Any]:
    """Each member under its name, and its parameters as `name__parameter`."""
    nested = {
        f"{name}__{key}": value
        for name, specification in members.items()
        for key, value in as_learner(specification).get_params().items()
    }
    return members | nested


def with_params(members: dict[str, Any], params: dict[str, Any]) -> dict[str, Any]:
    """The members with some replaced or changed. The objects that were given stay as they are."""
    changed = members | {name: params[name] for name in members if name in params}
    for name in members:
        prefix = f"{name}__"
        if own := {k.removeprefix(prefix): v for k, v in params.items() if k.startswith(prefix)}:
            member = changed[name]
            is_direct = hasattr(member, "get_params") and own.keys() <= member.get_params().keys()
            changed[name] = clone(member if is_direct else as_learner(member)).set_params(**own)
    return changed
