"""`ensemblage show`."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.cli.arguments import Show
from ensemblage.cli.outputs import print_csv, print_json, records
from ensemblage.cli.saved import Saved, inspect_model, is_rules, open_model
from ensemblage.cli.terminal import say, tell
from ensemblage.core.checks import listed
from ensemblage.files.inspection import Contents
from ensemblage.rulefit.display import notes


def _intercepts(model: Any) -> pd.DataFrame:
    values = np.atleast_1d(model.intercept_)
    table = pd.DataFrame({"term": "(intercept)", "kind": "intercept", "coefficient": values})
    return table if len(values) == 1 else table.assign(**{"class": model.classes_})


def _weights(model: Any) -> pd.DataFrame:
    if not hasattr(model, "weights_"):
        raise ValueError(
            f"A {type(model).__name__} has neither weights nor rules. Leave --format out."
        )
    return model.summary().drop(columns="seconds").reset_index()


def _as_json(saved: Saved, contents: Contents) -> dict[str, Any]:
    model = saved.model
    about = {"model": type(model).__name__, "target": saved.training.columns.get("target")}
    if is_rules(model):
        table = {
            "scores": model.score_names_,
            "intercept": np.asarray(model.intercept_).tolist(),
            "rules": records(model.rules()),
            "notes": notes(model.model_),
        }
    else:
        table = {"weights": records(_weights(model))}
    file = {key: value for key, value in asdict(contents).items() if key != "metadata"}
    return about | table | {"file": file}


def _as_text(saved: Saved, contents: Contents) -> list[Any]:
    model, training = saved.model, saved.training
    lines = [f"{role.capitalize()}: {name!r}" for role, name in training.columns.items()]
    lines += [f"The event: {status!r}" for status in training.statuses[:1]]
    lines += [
        f"To predict, it needs: {listed((c.name for c in saved.columns()), 40) or 'nothing'}",
        "The file names each column of training, and every level of its categories.",
    ]
    evaluation = [] if saved.content is model else [saved.content]
    return list(
        filter(
            None,
            [str(model), *map(str, evaluation), training.score, "\n".join(lines), str(contents)],
        )
    )


def run(request: Show) -> None:
    if request.dialect and request.format != "sql":
        raise ValueError("--dialect is for --format sql.")
    contents = inspect_model(request.model)
    if contents.needs_trust and not request.trusted and request.format == "text":
        say(contents)
        tell("To load it and see the model itself, add --trusted.")
        return
    saved = open_model(request.model, contents, request.trusted)
    model = saved.model
    if request.format == "text":
        say(*_as_text(saved, contents))
    elif request.format == "json":
        print_json(_as_json(saved, contents))
    elif not is_rules(model):
        if request.format == "sql":
            raise ValueError(
                "Only a rule model can be written as SQL. Fit one with --model rulefit."
            )
        print_csv(_weights(model))
    elif request.format == "sql":
        print(model.to_sql(request.dialect or "duckdb"))
    else:
        print_csv(pd.concat([model.rules(), _intercepts(model)]))
        tell(
            "\n".join(
                [f"The sum is the {' and the '.join(model.score_names_)}.", *notes(model.model_)]
            )
        )
