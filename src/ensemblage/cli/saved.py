"""A model file, with what `fit` noted in it for the commands that follow."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ensemblage.cli.arguments import Predict, Validate
from ensemblage.core.checks import suggestion
from ensemblage.core.columns import label
from ensemblage.core.outcomes import Classes
from ensemblage.core.table import Column
from ensemblage.files.data.conforming import Conventions
from ensemblage.files.data.formats import existing_file
from ensemblage.files.data.source import Source
from ensemblage.files.inspection import Contents, describe
from ensemblage.files.loading import load

_KEY = "command_line"
_OPTIONS_OF_ONE_KIND = {
    "exposure": "count",
    "follow-up": "survival",
    "horizon": "survival",
    "coverage": "density",
}


@dataclass(frozen=True)
class Training:
    """What `fit` knew besides the model. A model that was saved from Python has none of it."""

    columns: dict[str, str] = field(default_factory=dict)  # by role: target, weight, ...
    ids: list[str] = field(default_factory=list)
    positive_class: str | None = None
    score: str = ""  # the cross-validated one, in words
    conventions: Conventions = field(default_factory=Conventions)
    statuses: list[str] = field(default_factory=list)  # of survival, as in `Target`

    def as_metadata(self) -> dict[str, Any]:
        return {_KEY: asdict(self)}

    @classmethod
    def of(cls, contents: Contents) -> "Training":
        try:
            noted = dict(contents.metadata.get(_KEY, {}))
            return cls(conventions=Conventions(**noted.pop("conventions", {})), **noted)
        except (TypeError, ValueError):
            raise ValueError("The model file's notes on its training file are damaged.") from None

    def column(self, source: Source, role: str, given: str | None) -> str | None:
        """The column that an option names, or else the one that had this role in training."""
        if given is not None:
            return source.require(given, f"which --{role} names")
        return source.find(self.columns[role]) if role in self.columns else None


@dataclass(frozen=True)
class Saved:
    """`content` is the model, or a result of `evaluate` that holds it."""

    content: Any
    training: Training

    @property
    def model(self) -> Any:
        return self.content if hasattr(self.content, "schema_") else self.content.model

    def columns(self) -> tuple[Column, ...]:
        """Those that a prediction needs: for a rule model, only the ones in its terms."""
        schema = self.model.schema_
        return (
            self.model.model_.schema.columns
            if is_rules(self.model) and schema.named
            else schema.columns
        )

    def positive_class(self, given: str | None) -> Any:
        """The class that was asked for, or else the event in training."""
        return positive_class(self.model, self.training.positive_class if given is None else given)


def is_rules(model: Any) -> bool:
    return hasattr(model, "rules")


def class_named(classes: Any, name: str) -> Any:
    """The class that a user typed, in any letter case that leaves no doubt."""
    by_text = {label(own): own for own in classes}
    alike = [text for text in by_text if text.casefold() == name.strip().casefold()]
    if name not in by_text and len(alike) != 1:
        raise ValueError(
            f"--positive-class names {name!r}, which is not a class. {suggestion(name, by_text)}"
        )
    return by_text[name if name in by_text else alike[0]]


def positive_class(model: Any, name: str | None) -> Any:
    """The class of this name. By default the event of two classes, and otherwise None."""
    if not isinstance(model.outcome_, Classes):
        if name is not None:
            raise ValueError(
                f"--positive-class is for classes, and this outcome is {model.outcome_.kind}."
            )
        return None
    classes = model.classes_.tolist()
    if name is not None:
        return class_named(classes, name)
    own = getattr(model, "positive_class", None)
    return classes[model.outcome_.position(own)] if len(classes) == 2 else None


def inspect_model(path: Path) -> Contents:
    return describe(existing_file(path))


def open_model(path: Path, contents: Contents, trusted: bool) -> Saved:
    """Load the model, if it holds no code or the user trusts it."""
    if contents.needs_trust and not trusted:
        raise ValueError(
            f"{path} holds {contents.code}, which run as code. "
            "If you trust its source, add --trusted."
        )
    return Saved(load(existing_file(path), trusted=trusted), Training.of(contents))


def open_predictor(request: Predict | Validate) -> Saved:
    """The model for new rows, if the options suit its outcome."""
    saved = open_model(request.model, inspect_model(request.model), request.trusted)
    kind = saved.model.outcome_.kind
    for option, needed in _OPTIONS_OF_ONE_KIND.items():
        if kind != needed and getattr(request, option.replace("-", "_"), None) is not None:
            raise ValueError(f"--{option} is for a {needed} model, and this outcome is {kind}.")
    return saved
