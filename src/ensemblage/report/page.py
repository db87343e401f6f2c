"""`write_report`: summarise, plot, and fill the template."""

import base64
import hashlib
import os
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import pandas as pd

from ensemblage.core.atomic import replacing
from ensemblage.report.answer import answer
from ensemblage.report.blocks import Gallery, Section
from ensemblage.report.data import data
from ensemblage.report.images import Image, images
from ensemblage.report.influence import influence
from ensemblage.report.methods import methods
from ensemblage.report.performance import failures, performance
from ensemblage.report.rules import rules
from ensemblage.report.subject import Subject, read_subject


def _check_stability(subject: Subject, stability: Any) -> None:
    if stability is None:
        return
    if not subject.is_rules:
        raise ValueError(f"stability is for a rule model, and this is a {subject.noun}.")
    if not {"name", "kind", "frequency"} <= set(getattr(stability, "columns", ())):
        raise ValueError("stability must be the table that model.stability(X, y) gives.")


def _summarise(subject: Subject, notes: list[str], stability: pd.DataFrame | None) -> list[Section]:
    sections = [
        answer(subject),
        data(subject, notes),
        performance(subject),
        rules(subject, stability),
        influence(subject, stability),
        failures(subject),
        methods(subject),
    ]
    return [section for section in sections if section.blocks]


def _plot(sections: list[Section]) -> dict[Gallery, list[Image]]:
    blocks = (block for section in sections for block in section.blocks)
    return {block: images(block) for block in blocks if isinstance(block, Gallery)}


def _fill(**content: Any) -> str:
    """The page. Its policy allows no request, and no script or style but ours, by their hashes."""
    from jinja2 import Environment, StrictUndefined

    template, style, script = (
        (files(__package__) / "templates" / name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", "sorting.js")
    )
    style_hash, script_hash = (
        base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        for text in (style, script)
    )
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(template).render(
        style=style, script=script, style_hash=style_hash, script_hash=script_hash, **content
    )


def write_report(
    result: Any,
    path: str | os.PathLike[str],
    X: Any = None,
    y: Any = None,
    *,
    notes: Iterable[str] | str | None = None,
    positive_class: Any = None,
    title: str | None = None,
    stability: pd.DataFrame | None = None,
    sample_weight: Any = None,
    exposure: Any = None,
) -> None:
    """Write one HTML page that works offline, on a phone and in print.

    It says how well the model predicts new rows. Then come the data, the tables and plots, any
    rules, importance and dependence, failed learners, and a paragraph of methods.

    Parameters
    ----------
    result : Evaluation or fitted model
        What `evaluate` gave for any model. A fitted model alone gets a page without a score.
    path : str or path
        The file is written whole or not at all.
    X : array or frame, optional
        Adds what needs rows: the columns' values, the rows that each rule covers, importance and
        dependence. For the evaluated table, the result supplies outcomes, weights and exposure.
    y : array-like, optional
        The outcomes of `X`, if the result does not hold them. A Series also names the outcome.
    notes : list of str, optional
        Sentences on how the data was read.
    positive_class : label, optional
        The event. By default a rule model's own, or `classes_[1]`. Among three classes or more, it
        is set against the rest.
    title : str, optional
        The page's heading.
    stability : DataFrame, optional
        A rule model's `stability(X, y)`, to show beside its terms and columns.
    sample_weight, exposure : array-like, optional
        Those of `X`, if the result does not hold them.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn.datasets import load_diabetes
    >>> from ensemblage import SuperLearnerRegressor, evaluate
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = evaluate(SuperLearnerRegressor(["mean", "glm"], random_state=0), X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(result, path := pathlib.Path(folder, "report.html"))
    ...     "of the variation in the outcome" in path.read_text(encoding="utf-8")
    True
    """
    subject = read_subject(result, X, y, positive_class, sample_weight, exposure)
    _check_stability(subject, stability)
    sentences = [notes] if isinstance(notes, str) else [] if notes is None else list(notes)
    noun = subject.noun[0].upper() + subject.noun[1:]
    if title is None:
        title = f"{noun} for {subject.target}" if subject.target else noun
    with replacing(path) as draft:
        sections = _summarise(subject, sentences, stability)
        page = _fill(title=title, sections=sections, images=_plot(sections))
        draft.write_text(page, encoding="utf-8")
