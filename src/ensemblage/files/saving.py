"""`save`: a model as a model file."""

import platform
import sys
from typing import Any

from sklearn.utils.validation import check_is_fitted

from ensemblage.core.atomic import replacing
from ensemblage.core.checks import check_choice
from ensemblage.core.estimator import Estimator
from ensemblage.evaluation.result import Evaluation
from ensemblage.files.loading import load
from ensemblage.files.model import archive
from ensemblage.files.model.archive import Location, ModelFileError
from ensemblage.files.model.encoding import Encoder
from ensemblage.files.model.privacy import with_rows, without_rows


def _versions(objects: list[dict[str, Any]]) -> dict[str, str]:
    """Of Python, of this package, and of those whose objects are pickled."""
    pickled = sorted({entry["of"].partition(".")[0] for entry in objects if "pickle" in entry})
    names = ["ensemblage", "numpy", "pandas", "sklearn", *pickled]
    found = {name: getattr(sys.modules.get(name), "__version__", None) for name in names}
    return {"python": platform.python_version()} | {k: str(v) for k, v in found.items() if v}


def _check_metadata(metadata: Any) -> None:
    try:
        if not isinstance(metadata, dict):
            raise TypeError(f"it is a {type(metadata).__name__}")
        archive.as_json(metadata)
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(
            f"metadata must be a dict of text, finite numbers, lists and dicts: {error}."
        ) from None


def save(
    model: Any, path: Location, *, rows: bool = False, metadata: dict[str, Any] | None = None
) -> None:
    """Write a fitted model, or a result of `evaluate`, to a file that `load` reads.

    The file is read back before it takes the place of any earlier one.

    Parameters
    ----------
    model : estimator or Evaluation
    path : str or Path
        By custom it ends in `.ens`.
    rows : bool, default False
        Also keep what is known of single rows: outcomes, held-out predictions, weights, groups,
        folds and the fold models. `recombine`, `predictions` and `cross_predict` need them.
    metadata : dict, optional
        Notes of your own, in plain JSON, which `describe` gives back.

    Examples
    --------
    >>> import tempfile
    >>> from ensemblage import learners, load
    >>> model = learners.GLMRegressor().fit([[0], [1], [2]], [1, 3, 5])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/model.ens")
    ...     load(f"{folder}/model.ens").predict([[3]]).round(6)
    array([7.])
    """
    if not isinstance(model, Estimator | Evaluation):
        raise TypeError(
            "save takes one of ensemblage's fitted estimators or a result of evaluate, and then a "
            f"path, but got a {type(model).__name__}."
        )
    if isinstance(model, Estimator):
        check_is_fitted(model)
    check_choice("rows", rows, (False, True))
    metadata = {} if metadata is None else metadata
    _check_metadata(metadata)
    with replacing(path) as draft:
        encoder = Encoder(with_rows if rows else without_rows(model))
        encoder.encode(model)
        manifest = {
            "ensemblage_format": archive.FORMAT,
            "versions": _versions(encoder.objects),
            "rows": bool(rows),
            "metadata": metadata,
        }
        members = {
            archive.MANIFEST: [archive.as_json(manifest)],
            archive.OBJECTS: [archive.as_json(encoder.objects)],
            archive.ARRAYS: encoder.buffers,
        }
        archive.write_archive(draft, members)
        try:
            load(draft, trusted=True)
        except ModelFileError as error:
            raise ModelFileError(
                f"{path} was not written, as it would not load: {error.__cause__ or error}"
            ) from error
