"""Every estimator keeps scikit-learn's conventions."""

from sklearn.utils.estimator_checks import parametrize_with_checks

import ensemblage as en
from ensemblage.superlearner.learner import BUILT_IN

WEIGHTS_ARE_REPEATS = ("mean", "glm", "cart")
QUICK = {"n_estimators": 30}


def quick(kind):
    known = kind().get_params()
    return kind(**{key: value for key, value in QUICK.items() if key in known})


ESTIMATORS = [quick(kind) for kinds in BUILT_IN.values() for kind in kinds] + [
    kind(["glm", "cart"], cv=3) for kind in (en.SuperLearnerRegressor, en.SuperLearnerClassifier)
]


def expected_failures(estimator):
    if any(type(estimator) in BUILT_IN[name] for name in WEIGHTS_ARE_REPEATS):
        return {}
    return {"check_sample_weight_equivalence_on_dense_data": "it resamples rows"}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_check(estimator, check):
    check(estimator)
