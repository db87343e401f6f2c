"""`ensemblage fit`."""

from contextlib import nullcontext
from typing import Any

import ensemblage as en
from ensemblage.cli import results, terminal
from ensemblage.cli.arguments import Fit
from ensemblage.cli.inputs import as_arguments
from ensemblage.cli.outputs import check_outputs, write_plots
from ensemblage.cli.saved import Training, class_named, positive_class
from ensemblage.cli.study import Study, read_study
from ensemblage.cli.target import CLASS_KINDS
from ensemblage.cli.terminal import say, tell
from ensemblage.core.columns import label
from ensemblage.core.text import table_text
from ensemblage.files.cluster import on_cluster
from ensemblage.files.data.formats import SUFFIXES
from ensemblage.report.quotes import for_a_reader

_RULE_OPTIONS = ("max_terms", "max_conditions", "rules_only", "unbiased", "stability")
_ROWS_FOR_FOLD_MODELS = 5_000
_LOSSES = {"count": "poisson", "fraction": "log_loss"}


def _check_outcome(request: Fit) -> None:
    if request.time is not None:
        raise ValueError(
            "--time could mean two things. Use --follow-up for the time to an event, or "
            "--time-order to train on the past and test on the future."
        )
    if request.follow_up is None and request.horizon is not None:
        raise ValueError("--horizon is for survival. Name the column of times with --follow-up.")
    if request.follow_up is not None and (request.outcome or request.exposure):
        raise ValueError("--follow-up makes the outcome survival. Drop --outcome and --exposure.")
    if request.model == "rulefit" and (request.follow_up or request.outcome == "density"):
        raise ValueError("There is no rule model for survival or densities. Leave --model out.")


def _check(request: Fit) -> None:
    """All that can be found wrong without reading the data."""
    _check_outcome(request)
    others = _RULE_OPTIONS if request.model == "superlearner" else ("learners",)
    if stray := [name.replace("_", "-") for name in others if getattr(request, name)]:
        needed = "rulefit" if request.model == "superlearner" else "superlearner"
        raise ValueError(f"--{stray[0]} is for --model {needed}.")
    if not request.jobs:
        raise ValueError("--jobs cannot be 0. Give a number of cores, or -1 for all.")
    files = {"--out": request.out, "--report": request.report}
    check_outputs([request.data, request.catalog], files, request.plots)
    for (option, path), usual in zip(files.items(), (".ens", ".html"), strict=True):
        if path and path.suffix.lower() in SUFFIXES:
            raise ValueError(
                f"{option} {path} has the name of a data file. Use {path.with_suffix(usual)}."
            )


def _folds(text: str | None) -> int | str | None:
    if text in (None, "auto", "loo"):
        return text
    if not (text and text.isdecimal() and int(text) >= 2):
        raise ValueError(
            f"--folds must be a whole number of at least 2, or auto or loo, not {text!r}."
        )
    return int(text)


def _learners(given: list[str] | None) -> Any:
    names = [name.lower() for text in given or () for name in text.replace(",", " ").split()]
    if "broad" in names and len(names) > 1:
        raise ValueError("--learners broad is a whole library, so give it alone.")
    return "broad" if "broad" in names else list(dict.fromkeys(names)) or None


def _estimator(request: Fit, study: Study) -> Any:
    kind, learners = study.target.kind, _learners(request.learners)
    is_classes, own_loss = kind in CLASS_KINDS, _LOSSES.get(kind)
    settings: dict[str, Any] = {"random_state": request.seed, "n_jobs": request.jobs}
    if kind == "survival":
        settings |= {"horizon": request.horizon, "loss": request.loss}
        return en.SuperLearnerSurvival(learners, **settings)
    positive = request.positive_class
    if positive is not None:
        if kind != "binary":
            raise ValueError(f"--positive-class is for two classes, and the target is {kind}.")
        positive = class_named(study.target.y.dropna().unique().tolist(), positive)
    if kind == "density":
        return en.SuperLearnerDensity(learners, loss=request.loss, **settings)
    if request.model == "superlearner":
        stack = en.SuperLearnerClassifier if is_classes else en.SuperLearnerRegressor
        return stack(learners, loss=own_loss or request.loss, **settings)
    settings |= {"max_terms": request.max_terms, "max_depth": request.max_conditions}
    settings |= {"terms": "rules"} if request.rules_only else {}
    settings |= {"splitter": "unbiased"} if request.unbiased else {}
    if is_classes:
        return en.RuleFitClassifier(positive_class=positive, **settings)
    return en.RuleFitRegressor(loss=own_loss or "squared_error", **settings)


def _keeps_models(request: Fit, study: Study) -> bool:
    """A report's permutation importance needs each fold's model, which for many rows is large."""
    is_wanted = request.report is not None and request.model == "superlearner"
    return is_wanted and len(study.X) <= _ROWS_FOR_FOLD_MODELS


def _stability_text(table: Any, n_resamples: int) -> str:
    shown = table.assign(frequency=table["frequency"].map("{:9.0%}".format))
    title = f"Stability: how often each term and column came back in {n_resamples} resamples."
    return f"{title}\n\n{table_text(shown[['frequency', 'kind', 'name']], index=False)}"


def _save(request: Fit, study: Study, result: Any, positive: Any, score: str) -> None:
    if request.plots:
        request.plots.mkdir(parents=True, exist_ok=True)  # the other files may go there too
    if request.out:
        event = None if positive is None else label(positive)
        kept = results.kept_score(result, score)
        training = Training(
            study.columns, study.ids, event, kept, study.conventions, study.target.statuses
        )
        en.save(result.model, request.out, metadata=training.as_metadata())
        tell(f"Saved the model to {request.out}.")


def run(request: Fit) -> None:
    _check(request)
    folds, study = _folds(request.folds), read_study(request)
    X, y, kind = study.X, study.target.y, study.target.kind
    estimator, rows = _estimator(request, study), as_arguments(study.roles)
    tell("\n".join(study.notes))
    with nullcontext() if request.scheduler is None else on_cluster(request.scheduler):
        keep = _keeps_models(request, study)
        result = en.evaluate(estimator, X, y, cv=folds, keep_models=keep, loss=request.loss, **rows)
        named = request.positive_class if kind in CLASS_KINDS else None
        positive = positive_class(result.model, named)
        score = results.score_text(result, positive)
        tell("")
        say(*results.paragraphs(result, score))
        _save(request, study, result, positive, score)
        table = None
        if request.stability:
            table = result.model.stability(X, y, n_resamples=request.stability, **rows)
            say(f"\n{_stability_text(table, request.stability)}")
    if request.report:
        notes = [for_a_reader(note) for note in (*study.notes, *terminal.warned)]
        shown = {"notes": notes, "positive_class": positive, "stability": table}
        en.write_report(result, request.report, X, y, **shown)
        tell(f"Wrote the report to {request.report}.")
    if request.plots:
        write_plots(request.plots, results.drawings(result, positive))
