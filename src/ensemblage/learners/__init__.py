"""The built-in learners. Each is a scikit-learn estimator in its own right."""

from ensemblage.learners.boosting import BoostingClassifier, BoostingRegressor
from ensemblage.learners.cart import CARTClassifier, CARTRegressor
from ensemblage.learners.forest import ForestClassifier, ForestRegressor
from ensemblage.learners.gam import GAMClassifier, GAMRegressor
from ensemblage.learners.glm import GLMClassifier, GLMRegressor
from ensemblage.learners.glmnet import GLMNetClassifier, GLMNetRegressor
from ensemblage.learners.mean import MeanClassifier, MeanRegressor

# Each name's regressor and classifier.
BY_NAME: dict[str, tuple[type, type]] = {
    "mean": (MeanRegressor, MeanClassifier),
    "glm": (GLMRegressor, GLMClassifier),
    "glmnet": (GLMNetRegressor, GLMNetClassifier),
    "cart": (CARTRegressor, CARTClassifier),
    "forest": (ForestRegressor, ForestClassifier),
    "gam": (GAMRegressor, GAMClassifier),
    "boosting": (BoostingRegressor, BoostingClassifier),
}
