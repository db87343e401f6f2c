"""`describe`: what a model file holds, read without building or running any of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ensemblage.core.checks import listed
from ensemblage.files.model.archive import Archive, Location, open_archive, require

_ROW_CLASSES = ("LevelOne", "HeldOut")


@dataclass(frozen=True)
class Contents:
    """What a model file holds.

    Attributes
    ----------
    kind : str
        The class of what was saved, such as "RuleFitClassifier" or "Evaluation".
    format, size : int
        The version of the file format, and the file's size in bytes.
    versions : dict
        Those of Python and of the packages that wrote it.
    rows : bool
        Whether it was saved with its rows.
    pickles, formulas : list of str
        Its code: the name of each kind of pickled object, and the text of each formula.
    outside_learners : list of str
        The pickles that are other packages' learners. They may keep training rows of their own.
    metadata : dict
        As given to `save`.
    """

    kind: str
    format: int
    size: int
    versions: dict[str, str]
    rows: bool
    pickles: list[str]
    formulas: list[str]
    outside_learners: list[str]
    metadata: dict[str, Any]

    @property
    def needs_trust(self) -> bool:
        """Whether loading it runs code from the file."""
        return bool(self.pickles or self.formulas)

    @property
    def code(self) -> str:
        """Its pickles and formulas, in words."""
        kinds = {"pickles": self.pickles, "formulas": self.formulas}
        return " and ".join(
            f"{noun} ({listed(found, 4)})" for noun, found in kinds.items() if found
        )

    def __str__(self) -> str:
        lines = [
            f"{self.kind}, saved by ensemblage {self.versions['ensemblage']} "
            f"in format {self.format} ({self.size:,} bytes).",
            "It was saved with its rows: it may hold outcomes, predictions, weights and groups."
            if self.rows
            else "It holds no row-level outcomes, predictions, groups or folds.",
        ]
        if self.outside_learners:
            lines.append(
                "Other packages' learners may keep training rows of their own: "
                f"{listed(self.outside_learners)}."
            )
        lines.append(
            f"It holds {self.code}, which run as code: load it only if you trust its source."
            if self.needs_trust
            else "It holds no code."
        )
        return "\n".join(lines)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _formula_settings(value: Any) -> Iterator[Any]:
    """What `params` or `grid`, as stored, set any formula to. It would run at the next fit."""
    if isinstance(value, list | dict):
        items = list(value.values()) if isinstance(value, dict) else value
        if len(items) == 2 and isinstance(items[0], str) and items[0].endswith("formula"):
            yield items[1]
        else:
            for item in items:
                yield from _formula_settings(item)


def _formulas(objects: list[dict[str, Any]]) -> list[str]:
    """The text of each formula, whether it is a parameter or was fitted."""
    found = []
    for entry in objects:
        state = entry.get("state", {})
        found += [
            state.get("formula"),
            *_formula_settings([state.get("params"), state.get("grid")]),
        ]
        found += [state["text"]] if entry.get("class") == "Formula" else []
    found = [formula for formula in found if formula is not None]
    return sorted(set(_texts(found))) or ["(not text)"] * bool(found)


def contents_of(archive: Archive, objects: list[dict[str, Any]]) -> Contents:
    """Code and rows are looked for in the objects themselves, as a manifest could lie."""
    manifest, pickles = archive.manifest, [entry for entry in objects if "pickle" in entry]
    versions, metadata, last = manifest["versions"], manifest["metadata"], objects[-1]
    is_plain = isinstance(metadata, dict) and isinstance(versions, dict)
    require(is_plain and "ensemblage" in versions, "its manifest is incomplete")
    return Contents(
        kind=str(last["class"] if "class" in last else last["of"]),
        format=archive.format,
        size=archive.size,
        versions={name: str(version) for name, version in versions.items()},
        rows=bool(manifest["rows"]) or any(e.get("class") in _ROW_CLASSES for e in objects),
        pickles=sorted({str(entry["of"]) for entry in pickles}),
        formulas=_formulas(objects),
        outside_learners=sorted({str(entry["of"]) for entry in pickles if entry["learner"]}),
        metadata=metadata,
    )


def describe(path: Location) -> Contents:
    """What a model file holds. It is not loaded, so it need not be trusted.

    Examples
    --------
    >>> import tempfile
    >>> from ensemblage import learners, save
    >>> model = learners.GLMRegressor().fit([[0], [1], [2]], [1, 3, 5])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/model.ens", metadata={"study": "pilot"})
    ...     contents = describe(f"{folder}/model.ens")
    >>> contents.kind, contents.rows, contents.needs_trust, contents.metadata
    ('GLMRegressor', False, False, {'study': 'pilot'})
    """
    with open_archive(path) as archive:
        return contents_of(archive, archive.objects())
