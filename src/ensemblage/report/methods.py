"""A paragraph of methods for a paper, worded from the fitted model's own parameters."""

import platform
import sys
from importlib.metadata import version
from numbers import Integral, Real
from typing import Any

from ensemblage.core.checks import counted
from ensemblage.core.text import figure
from ensemblage.report.blocks import Block, Section, Text, joined
from ensemblage.report.subject import Subject
from ensemblage.rulefit.display import size_text
from ensemblage.superlearner.foreign import Adapted, final_step
from ensemblage.superlearner.library import algorithm_name

SELECTIONS = {
    "projection": "a {penalty}, and then a shorter model fitted to that {penalty}'s predictions",
    "adaptive": "a {penalty}, and then an adaptive {penalty} over its survivors",
    "lasso": "a {penalty}",
    "relaxed": "a relaxed {penalty}",
    "stepwise": "stepwise regression in the lasso's order of entry",
    "forward": "forward stepwise regression",
    "stagewise": "forward stagewise regression",
}
META_LEARNERS = {
    "convex": "non-negative weights that sum to one and minimise the {loss}",
    "nnls": "non-negative least squares, rescaled to sum to one",
    "nnloglik": "non-negative logistic regression on logits, rescaled to sum to one",
    "auc": "non-negative weights that sum to one and maximise the AUC",
}
ALGORITHMS = {
    "mean": "a model without predictors",
    "glm": "generalised linear models",
    "glmnet": "penalised regression",
    "cart": "decision trees",
    "forest": "random forests",
    "gam": "generalised additive models",
    "boosting": "gradient-boosted trees",
    "rulefit": "rule ensembles",
    "PeriodMean": "the Kaplan-Meier estimator",
}
_CHOICES = {
    "auto": "traded it against the model's length",
    "min": "chose the model where it was lowest",
    "1se": "chose the simplest model within one standard error of its lowest",
}
_TERMS = {"linear": "linear terms", "hinges": "hinge functions"}
_LIBRARIES = {"NumPy": "numpy", "SciPy": "scipy", "scikit-learn": "scikit-learn", "Numba": "numba"}
_BOOSTERS = ("lightgbm", "xgboost", "catboost")


def _stack(model: Any) -> list[str]:
    kinds = dict.fromkeys(map(algorithm_name, model.learners_.values()))
    library = counted(len(model.learner_names_), "learner")
    found = [
        f"The library held {library}, based on {joined(ALGORITHMS.get(k, k) for k in kinds)}.",
    ]
    if model.outcome_.kind == "survival":
        periods = counted(len(model.times_), "period")
        found.append(
            f"Each modelled the discrete-time hazard in {periods}, up to time "
            f"{figure(model.times_[-1])}."
        )
    if model.outcome_.kind == "density":
        found.append("Each gave a conditional density, and the ensemble was their mixture.")
    predictions = f"predictions from cross-validation over {counted(model.n_folds_, 'fold')}"
    if model.discrete:
        found.append(
            f"The learner whose {predictions} had the lowest {model.loss_label_} was chosen."
        )
    else:
        meta = model.meta_learner
        how = META_LEARNERS.get(meta, "") if isinstance(meta, str) else ""
        how = how.format(loss=model.loss_label_) or f"a meta-learner ({algorithm_name(meta)})"
        found.append(f"Their {predictions} were combined by {how}.")
    return found + ["Classes were weighted by their inverse frequency in fitting."] * model.ifw


def _candidates(model: Any) -> str:
    kinds = model._term_kinds()
    parts = [text for kind, text in _TERMS.items() if kind in kinds]
    if "rules" in kinds:
        trees = "conditional inference trees" if model.splitter == "unbiased" else "trees"
        grown = f"boosted {trees}" if model.learning_rate else f"bagged {trees}"
        length = f" of at most {counted(model.max_depth, 'condition')}" if model.max_depth else ""
        parts.append(f"up to {counted(model.max_rules, 'rule')}{length} from {grown}")
    return f"The candidate terms were {joined(parts)}."


def _rules(model: Any) -> list[str]:
    penalty = {1: "lasso", 0: "ridge regression"}.get(model.l1_ratio, "elastic net")
    method = SELECTIONS[model.selection].format(penalty=penalty).replace("a elastic", "an elastic")
    huber = ", under Huber's loss" * (getattr(model, "loss", None) == "huber")
    found = [_candidates(model), f"They were selected by {method}{huber}."]
    if model.alpha is None:
        regrown = ", with the rules grown anew in each split" * ("rules" in model._term_kinds())
        within = f"chose the simplest model within {model.choose} standard errors of its lowest"
        choice = _CHOICES.get(model.choose, within)
        found.append(f"Tuning measured the held-out {model.scoring_label_}{regrown}, and {choice}.")
    else:
        found.append(f"The final penalty was fixed at {figure(model.alpha)}.")
    if kept := model.schema_.kept(model.keep):
        found.append(f"The main effect of {joined(kept)} was not penalised.")
    limit = f", under a limit of {counted(model.max_terms, 'term')}" if model.max_terms else ""
    return [*found, f"The final model has {size_text(model.model_)}{limit}."]


def _fitting(subject: Subject) -> list[str]:
    model, target = subject.model, subject.target or "the outcome"
    rows = "" if subject.n_rows is None else f" in {counted(subject.n_rows, 'observation')}"
    start = f"We predicted {target} from {counted(len(model.schema_.columns), 'variable')}{rows}"
    if subject.is_stack:
        cited = "a Super Learner (van der Laan, Polley and Hubbard, 2007)"
        return [f"{start} with {cited}.", *_stack(model)]
    if subject.is_rules:
        return [f"{start} with RuleFit (Friedman and Popescu, 2008).", *_rules(model)]
    return [f"{start} with the {subject.noun}."]


def _scoring(subject: Subject) -> list[str]:
    if (result := subject.result) is None:
        return ["Its performance on new data was not estimated."]
    folds = counted(len(result.fold_losses), "time-ordered fold" if result.time_ordered else "fold")
    if result.short_stacking:
        how = f"cross-validation over {folds}, which also chose the weights (short stacking)"
    else:
        kind = "nested cross-validation" if subject.is_stack else "cross-validation"
        how = f"{kind} over {folds}, repeating every step of the fit within each training set"
    found = [f"Performance was estimated as the {result.loss_label} in {how}."]
    if result.n_groups is not None:
        found.append(
            f"Folds and standard errors respected the {counted(result.n_groups, 'group')}."
        )
    found += ["Case weights were given for fitting and for scoring."] * subject.is_weighted
    return [*found, "Intervals are approximate 95% intervals, conditional on the fitted models."]


def _software(subject: Subject) -> str:
    model, result = subject.model, subject.result
    versions = {"Python": platform.python_version()}
    versions |= {name: version(package) for name, package in _LIBRARIES.items()}
    parts = model.learners_.values() if subject.is_stack else [getattr(model, "estimator_", model)]
    packages = sorted({type(final_step(part)[1]).__module__.partition(".")[0] for part in parts})
    versions |= {name: sys.modules[name].__version__ for name in packages if name in _BOOSTERS}
    seed = model.seed_ if result is None else result.seed
    own = getattr(model, "random_state", None)
    other = f" for the folds and {own} for the model" * (isinstance(own, Integral) and own != seed)
    others = ", ".join(f"{name} {number}" for name, number in versions.items())
    return f"We used ensemblage {version('ensemblage')} ({others}) with random seed {seed}{other}."


def _settings(model: Any) -> list[Block]:
    """The parameters that are a word or a number. Others, such as given folds, may name rows."""
    parameters = model.get_params(deep=False).items()
    plain = [f"{k}={v!r}" for k, v in parameters if isinstance(v, str | Real | None)]
    shown = [text for text in plain if not text.startswith(("n_jobs", "verbose"))]
    if isinstance(model, Adapted) or not shown:
        return []
    return [Text(f"Settings of {type(model).__name__}: {', '.join(shown)}.", "small")]


def methods(subject: Subject) -> Section:
    """The last section."""
    sentences = [*_fitting(subject), *_scoring(subject)]
    if subject.errors:
        failed = counted(len(subject.errors), "learner")
        sentences.append(f"The weights were solved without {failed} wherever fitting failed.")
    paragraph = Text(" ".join([*sentences, _software(subject)]), "quote")
    versions = (
        "The versions are those that wrote this page. If the model came from a file, "
        "“ensemblage show” gives those that saved it."
    )
    return Section(
        "methods", "Methods", [paragraph, *_settings(subject.model), Text(versions, "small")]
    )
