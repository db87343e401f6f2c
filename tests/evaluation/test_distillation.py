"""`distill` imitates the teacher, and is scored on rows that neither saw."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

import ensemblage as en
from ensemblage.learners import GLMClassifier, GLMRegressor

N = 200
random = np.random.default_rng(0)
X = pd.DataFrame(random.uniform(-2, 2, (N, 3)), columns=["a", "b", "c"])
y = (X.a + 3 * (X.b > 0) + random.normal(size=N) / 2).to_numpy()
labels = np.where(random.random(N) < expit(X.a), "ill", "well")
FOLDS = list(KFold(3).split(X))
QUICK = {"max_rules": 40, "random_state": 0}
STACK = en.SuperLearnerRegressor(["glm", "cart"], random_state=0)


def test_the_summary_follows_from_the_held_out_predictions():
    weights = random.uniform(0.5, 2, N)
    result = en.evaluate(STACK, X, y, cv=FOLDS, sample_weight=weights, keep_models=True)
    short = en.distill(result, X, y, max_terms=3, **QUICK)
    rules, teacher = short.predictions, result.predictions
    given_up = np.average((y - rules) ** 2 - (y - teacher) ** 2, weights=weights)
    assert short.fidelity == pytest.approx(r2_score(teacher, rules, sample_weight=weights))
    assert short.loss_given_up == pytest.approx(given_up)
    assert short.summary().estimate.teacher_loss == pytest.approx(
        result.summary().loss.super_learner
    )
    assert short.fidelity > 0.9
    assert len(short.model.rules()) <= 3
    assert "Loss given up" in repr(short)
    assert short.plot().collections[0].get_offsets()[:, 1].tolist() == teacher.tolist()


def test_a_result_without_fold_models_gives_the_same():
    with_models, without = (
        en.distill(en.evaluate(STACK, X, y, cv=3, keep_models=keep), X, y, **QUICK)
        for keep in (True, False)
    )
    pd.testing.assert_frame_equal(with_models.summary(), without.summary())


def test_corrupting_a_fold_leaves_its_own_rules_alone():
    train, test = FOLDS[0]
    corrupt = np.where(np.arange(N) < len(test), 50 - y, y)
    first, second = (
        en.distill(KNeighborsRegressor().fit(X, own), X, own, cv=FOLDS, **QUICK).predictions
        for own in (y, corrupt)
    )
    assert (first[test] == second[test]).all()
    assert (first[train] != second[train]).all()


def test_the_rules_imitate_the_teacher_and_not_the_outcome():
    teacher = en.SuperLearnerRegressor([en.Learner("glm", columns=["a"])], cv=3).fit(X, y)
    rules = en.distill(teacher, X, y, **QUICK).model
    assert r2_score(teacher.predict(X), rules.predict(X)) > 0.99


def test_a_classifier_learns_the_teacher_s_probabilities():
    teacher = LogisticRegression().fit(X, labels)
    short = en.distill(teacher, X, labels, cv=3, positive_class="ill", **QUICK)
    assert isinstance(short.model, en.RuleFitClassifier)
    assert short.model.score_names_ == ["log odds of ill"]
    assert np.abs(short.model.predict_proba(X) - teacher.predict_proba(X)).mean() < 0.04
    agreement = np.mean((short.predictions > 0.5) == (short.teacher_predictions > 0.5))
    assert short.summary().estimate.agreement == pytest.approx(agreement)
    assert short.plot().get_xlabel() == "Rules: out-of-fold probability of ill"


def test_three_classes_in_groups_and_time_are_imitated():
    grades, order = np.digitize(X.a + random.normal(size=N), [-0.7, 0.7]), np.arange(N) // 4
    teacher = GLMClassifier().fit(X, grades)
    short = en.distill(teacher, X, grades, cv=2, groups=order, time_order=order, **QUICK)
    assert np.abs(short.model.predict_proba(X) - teacher.predict_proba(X)).mean() < 0.05
    assert np.isnan(short.predictions[0]).all()


def test_counts_are_imitated_as_rates():
    years = random.uniform(1, 20, N)
    counts = random.poisson(years * np.exp(X.a / 2))
    teacher = GLMRegressor(loss="poisson").fit(X, counts, exposure=years)
    short = en.distill(teacher, X, counts, cv=2, exposure=years, **QUICK)
    assert r2_score(teacher.predict(X), short.model.predict(X)) > 0.98
    assert short.fidelity > 0.98


@pytest.mark.parametrize(
    ("outcome", "options", "message"),
    [
        (-y, {}, "y differs from the evaluated outcome"),
        (y, {"groups": np.arange(N)}, "brings its own groups"),
        (y, {"max_terms": 0}, "max_terms must be"),
        (y, {"exclude": ["aa"]}, "Did you mean 'a'"),
        (y, {"max_term": 3}, "max_term"),
    ],
)
def test_wrong_input_is_named(outcome, options, message):
    with pytest.raises(ValueError, match=message):
        en.distill(en.evaluate(GLMRegressor(), X, y, cv=2), X, outcome, **options)


def test_a_density_cannot_be_distilled():
    with pytest.raises(ValueError, match="no rule model predicts a density outcome"):
        en.distill(en.SuperLearnerDensity(["glm"], cv=2).fit(X, y), X, y)
