"""Our estimators as nuisance learners in DoubleML and EconML.

An ensemble of `glm` alone must give what scikit-learn's unpenalised models give on the same folds.
"""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold

import ensemblage as en

pytestmark = [
    pytest.mark.integration,
    # Their own use of scikit-learn and pandas is not under test.
    pytest.mark.filterwarnings("ignore::FutureWarning:(doubleml|econml)"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning:(doubleml|econml|shap)"),
]

EFFECT = 2
random = np.random.default_rng(5)
X = random.uniform(-2, 2, (600, 3))
treated = (random.random(600) < 1 / (1 + np.exp(1 - X[:, 0] ** 2 / 1.5))).astype(int)
y = EFFECT * treated + 2 * X[:, 0] ** 2 + X[:, 1] + random.normal(size=600)
FOLDS = list(KFold(2, shuffle=True, random_state=0).split(X))
PLAIN = LinearRegression(), LogisticRegression(C=np.inf, tol=1e-10, max_iter=1000)


def stacks(library):
    kinds = en.SuperLearnerRegressor, en.SuperLearnerClassifier
    return [kind(library, cv=3, random_state=0) for kind in kinds]


def doubleml(model):
    def estimate(regressor, classifier):
        import doubleml

        frame = pd.DataFrame(X, columns=list("abc")).assign(y=y, treated=treated)
        fit = getattr(doubleml, model)(
            doubleml.DoubleMLData(frame, "y", "treated"), regressor, classifier
        )
        return fit.set_sample_splitting(FOLDS).fit().coef[0]

    return estimate


def linear_dml(regressor, classifier):
    from econml.dml import LinearDML

    fit = LinearDML(model_y=regressor, model_t=classifier, discrete_treatment=True, cv=FOLDS)
    return fit.fit(y, treated, W=X, sample_weight=np.linspace(1, 2, 600)).ate()


def dr_learner(regressor, classifier):
    from econml.dr import LinearDRLearner

    fit = LinearDRLearner(model_regression=regressor, model_propensity=classifier, cv=FOLDS)
    return fit.fit(y, treated, W=X).ate()


@pytest.fixture(
    params=[doubleml("DoubleMLPLR"), doubleml("DoubleMLIRM"), linear_dml, dr_learner],
    ids=["DoubleMLPLR", "DoubleMLIRM", "LinearDML", "LinearDRLearner"],
)
def estimate(request):
    return request.param


def test_an_ensemble_of_glm_gives_what_scikit_learn_gives(estimate):
    assert estimate(*stacks(["glm"])) == pytest.approx(estimate(*PLAIN), rel=1e-5)


def test_an_ensemble_removes_confounding_that_a_linear_model_leaves(estimate):
    assert estimate(*stacks(["glm", "gam"])) == pytest.approx(EFFECT, abs=0.3)
    assert estimate(*PLAIN) > EFFECT + 1


def test_rulefit_is_a_nuisance_learner_too(estimate):
    models = en.RuleFitRegressor(random_state=0), en.RuleFitClassifier(random_state=0)
    assert estimate(*models) == pytest.approx(EFFECT, abs=0.4)


def test_doubleml_with_our_cross_fitted_predictions_gives_the_doubly_robust_mean():
    import doubleml

    regressor, classifier = stacks(["glm", "cart"])
    options = {"cv": FOLDS, "inner_cv": "short"}
    p = en.evaluate(classifier, X, treated, **options).predictions.clip(0.025, 0.975)
    y0, y1 = (
        en.evaluate(regressor, X, y, subset=treated == arm, **options).predictions for arm in (0, 1)
    )
    given = {"ml_m": p[:, None], "ml_g0": y0[:, None], "ml_g1": y1[:, None]}
    model = doubleml.DoubleMLIRM(doubleml.DoubleMLData.from_arrays(X, y, treated), *PLAIN)
    model.set_sample_splitting(FOLDS).fit(external_predictions={"d": given})
    scores = y1 - y0 + treated * (y - y1) / p - (1 - treated) * (y - y0) / (1 - p)
    assert model.coef[0] == pytest.approx(scores.mean())
