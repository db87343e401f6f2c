"""Where results go: paths checked before any work, plots, and tables on standard output."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ensemblage.cli.terminal import tell
from ensemblage.core.atomic import replacing
from ensemblage.files.data.writing import write_delimited


def _is_same(path: Path, other: Path) -> bool:
    return path.resolve() == other.resolve() or (
        path.exists() and other.exists() and path.samefile(other)
    )


def _check_folder(option: str, path: Path, folder: Path) -> None:
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise ValueError(f"{option} cannot write {path}: {folder} {problem}.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise ValueError(f"{option} cannot write {path}: the folder {folder} is read-only.")


def check_outputs(
    inputs: Iterable[Path | None], files: Mapping[str, Path | None], plots: Path | None = None
) -> None:
    """Raise unless each of the `files`, by option, can be written without harm to another."""
    taken = {path: "an input" for path in inputs if path}
    if plots:
        folder = plots.resolve()
        _check_folder("--plots", plots, next(filter(Path.exists, [folder, *folder.parents])))
        taken[plots] = "the folder of --plots"
    for option, path in files.items():
        if path is None:
            continue
        for other, use in taken.items():
            if _is_same(path, other):
                raise ValueError(
                    f"{option} would overwrite {other}, which is {use}. Name another file."
                )
        if not (plots and _is_same(path.parent, plots)):
            _check_folder(option, path, path.resolve().parent)
        if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
            problem = "read-only" if path.is_file() else "a folder or a device"
            raise ValueError(f"{option} cannot write {path}: it is {problem}.")
        taken[path] = f"written by {option}"


def write_plots(folder: Path, drawings: Mapping[str, Callable[[], Any]]) -> None:
    """Save each drawing, which gives its Axes, under its name."""
    import matplotlib

    matplotlib.use("Agg")
    from matplotlib import pyplot

    folder.mkdir(parents=True, exist_ok=True)
    for name, draw in drawings.items():
        figure = draw().figure
        with replacing(folder / f"{name}.png") as draft:
            figure.savefig(draft, dpi=200, bbox_inches="tight")
        pyplot.close(figure)
    tell(f"Wrote {', '.join(f'{name}.png' for name in drawings)} in {folder}.")


def print_csv(table: pd.DataFrame) -> None:
    write_delimited([pa.Table.from_pandas(table, preserve_index=False)], sys.stdout.buffer)


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """A table's rows as plain values, with None for a missing one."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=lambda item: getattr(item, "item", item.__str__)()))
