"""Ensembles for tables that you can trust and read: the Super Learner and RuleFit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ensemblage.evaluation.nested import evaluate as evaluate
    from ensemblage.evaluation.result import Evaluation as Evaluation
    from ensemblage.rulefit.estimators import RuleFitClassifier as RuleFitClassifier
    from ensemblage.rulefit.estimators import RuleFitRegressor as RuleFitRegressor
    from ensemblage.superlearner.estimators import SuperLearnerClassifier as SuperLearnerClassifier
    from ensemblage.superlearner.estimators import SuperLearnerRegressor as SuperLearnerRegressor
    from ensemblage.superlearner.learner import Learner as Learner

__version__ = "0.1.0"

# Names are imported on first use, so that `import ensemblage` and `--help` answer at once.
_HOMES = {
    "Evaluation": "evaluation.result",
    "Learner": "superlearner.learner",
    "RuleFitClassifier": "rulefit.estimators",
    "RuleFitRegressor": "rulefit.estimators",
    "SuperLearnerClassifier": "superlearner.estimators",
    "SuperLearnerRegressor": "superlearner.estimators",
    "SuperLearnerDensity": "superlearner.density",
    "SuperLearnerSurvival": "superlearner.survival",
    "DensityLearner": "superlearner.density_learners",
    "Screener": "superlearner.screening",
    "evaluate": "evaluation.nested",
    "validate": "evaluation.validation",
    "distill": "evaluation.distillation",
    "read_data": "files.reading",
    "save": "files.saving",
    "load": "files.loading",
    "write_report": "report.page",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "learners":
        return import_module(f"{__name__}.learners")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "learners", "__version__"]
