"""The built-in learners. Each is a scikit-learn estimator in its own right."""

# ruff: noqa: F401
from ensemblage.learners.boosting import BoostingClassifier, BoostingRegressor
from ensemblage.learners.cart import CARTClassifier, CARTRegressor
from ensemblage.learners.forest import ForestClassifier, ForestRegressor
from ensemblage.learners.gam import GAMClassifier, GAMRegressor
from ensemblage.learners.glm import GLMClassifier, GLMRegressor
from ensemblage.learners.glmnet import GLMNetClassifier, GLMNetRegressor
from ensemblage.learners.mean import MeanClassifier, MeanRegressor

# Importing a pair above is what registers it: GLMRegressor and GLMClassifier are "glm".
_STEMS = [name.removesuffix("Regressor") for name in dir() if name.endswith("Regressor")]
BY_NAME: dict[str, tuple[type, type]] = {
    stem.lower(): (globals()[f"{stem}Regressor"], globals()[f"{stem}Classifier"]) for stem in _STEMS
}
