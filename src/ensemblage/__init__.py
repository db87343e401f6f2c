"""Ensembles for tables that you can trust and read: the Super Learner and RuleFit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ensemblage import learners as learners
    from ensemblage.evaluation.distillation import Distillation as Distillation
    from ensemblage.evaluation.distillation import distill as distill
    from ensemblage.evaluation.nested import evaluate as evaluate
    from ensemblage.evaluation.result import Evaluation as Evaluation
    from ensemblage.evaluation.validation import validate as validate
    from ensemblage.files.loading import load as load
    from ensemblage.files.reading import read_data as read_data
    from ensemblage.files.saving import save as save
    from ensemblage.report.page import write_report as write_report
    from ensemblage.rulefit.estimators import RuleFitClassifier as RuleFitClassifier
    from ensemblage.rulefit.estimators import RuleFitRegressor as RuleFitRegressor
    from ensemblage.superlearner.density import SuperLearnerDensity as SuperLearnerDensity
    from ensemblage.superlearner.density_learners import DensityLearner as DensityLearner
    from ensemblage.superlearner.estimators import SuperLearnerClassifier as SuperLearnerClassifier
    from ensemblage.superlearner.estimators import SuperLearnerRegressor as SuperLearnerRegressor
    from ensemblage.superlearner.learner import Learner as Learner
    from ensemblage.superlearner.screening import Screener as Screener
    from ensemblage.superlearner.survival import SuperLearnerSurvival as SuperLearnerSurvival

__version__ = "0.1.0"

# Names are imported on first use, so that `import ensemblage` and `--help` answer at once.
_HOMES = {
    "DensityLearner": "superlearner.density_learners",
    "Distillation": "evaluation.distillation",
    "Evaluation": "evaluation.result",
    "Learner": "superlearner.learner",
    "RuleFitClassifier": "rulefit.estimators",
    "RuleFitRegressor": "rulefit.estimators",
    "Screener": "superlearner.screening",
    "SuperLearnerClassifier": "superlearner.estimators",
    "SuperLearnerDensity": "superlearner.density",
    "SuperLearnerRegressor": "superlearner.estimators",
    "SuperLearnerSurvival": "superlearner.survival",
    "distill": "evaluation.distillation",
    "evaluate": "evaluation.nested",
    "load": "files.loading",
    "read_data": "files.reading",
    "save": "files.saving",
    "validate": "evaluation.validation",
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
