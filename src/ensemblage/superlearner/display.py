"""A Super Learner in print."""

from typing import Any

from ensemblage.core.checks import counted
from ensemblage.core.folds import DEFAULT_FOLDS, is_given
from ensemblage.core.outcomes import Classes


def _meta_learner(stack: Any) -> str:
    return "the entry of lowest risk (discrete)" if stack.discrete else str(stack.meta_learner)


def unfitted(stack: Any) -> str:
    """The library, the meta-learner and the folds."""
    members = stack._reachable()
    library = [name if given == name else f"{name}: {given!r}" for name, given in members.items()]
    folds = "as given" if is_given(stack.cv) else DEFAULT_FOLDS if stack.cv is None else stack.cv
    return "\n".join(
        [
            f"{type(stack).__name__}, not yet fitted",
            "Library:",
            *(f"  {' '.join(line.split())}" for line in library or [repr(stack.base_learners)]),
            f"Meta-learner: {_meta_learner(stack)}",
            f"Folds: {folds}",
        ]
    )


def fitted(stack: Any) -> list[Any]:
    """The risks and the weights."""
    outcome = stack.outcome_
    classes = f" ({', '.join(map(str, outcome.classes))})" if isinstance(outcome, Classes) else ""
    return [
        f"{type(stack).__name__}: {outcome.kind} outcome{classes}, {counted(stack.n_rows_, 'row')}",
        f"Meta-learner: {_meta_learner(stack)}",
        f"Risk: {stack.loss_label_} over {counted(stack.n_folds_, 'fold')}",
        stack.summary().drop(columns="seconds").round({"weight": 4}),
    ]
