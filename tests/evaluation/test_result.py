"""A result's summary, its printed form and `cross_predict`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor

import ensemblage as en

random = np.random.default_rng(0)
X = pd.DataFrame({"age": random.normal(size=90), "treated": random.choice(["yes", "no"], 90)})
y = (X.age + 2 * (X.treated == "yes") + random.normal(size=90)).to_numpy()
weights, site = random.uniform(0.2, 3, 90), random.integers(12, size=90)
STACK = en.SuperLearnerRegressor(["mean", "glm", "cart"], cv=4, random_state=0)


@pytest.fixture(scope="module")
def result():
    return en.evaluate(STACK, X, y, sample_weight=weights, groups=site, keep_models=True)


def clustered(values):
    mean = np.average(values, weights=weights)
    totals = pd.Series(weights * (values - mean)).groupby(site).sum() / weights.sum()
    return mean, np.sqrt(12 / 11 * (totals**2).sum())


def test_the_summary_follows_its_formulas(result):
    own, ensemble = ((y - p) ** 2 for p in (result.entry_predictions["cart"], result.predictions))
    folds = [np.average(own[test], weights=weights[test]) for _, test in result.folds]
    (loss, se), (difference, paired_se) = clustered(own), clustered(own - ensemble)
    margin = stats.t.ppf(0.975, 11) * paired_se
    assert result.summary().loc["cart"].to_dict() == pytest.approx(
        {
            "loss": loss,
            "fold_mean": np.mean(folds),
            "sd": np.std(folds, ddof=1),
            "se": se,
            "n_folds": 4,
            "difference": difference,
            "difference_low": difference - margin,
            "difference_high": difference + margin,
        }
    )
    assert result.summary()["loss"].is_monotonic_increasing


def test_the_log_loss_clips_a_certain_mistake():
    labels = np.arange(90) < 3
    result = en.evaluate(en.SuperLearnerClassifier(["cart"], random_state=0), X, labels, cv=3)
    p = result.predictions.clip(3 / 90 / 100, 1 - 3 / 90 / 100)
    expected = -np.log(np.where(labels, p, 1 - p)).mean()
    assert result.summary().loc["super_learner", "loss"] == pytest.approx(expected)


def test_print_names_the_design_and_an_inferred_loss(result):
    text = repr(result)
    assert text.startswith("Nested cross-validation: 90 rows in 12 groups, 4 folds\n")
    assert "mean squared error (inferred from the continuous outcome)" in text
    assert [line.split()[0] for line in text.splitlines()[4:9]] == result.summary().index.tolist()


def test_a_given_loss_is_used_and_named():
    def quartic(y, prediction):
        return (y - prediction) ** 4

    result = en.evaluate(STACK, X, y, loss=quartic)
    assert "Loss: quartic (as given)" in repr(result)
    expected = quartic(y, result.predictions).mean()
    assert result.summary().loc["super_learner", "loss"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (STACK, "not clearly better or worse than choosing the single best learner"),
        (en.SuperLearnerRegressor(["glm"]), "came to the same"),
        (en.SuperLearnerRegressor(["glm"], discrete=True), "nothing was stacked"),
        (en.learners.GLMRegressor(), "did better than predicting the mean"),
        (DummyRegressor(strategy="constant", constant=9), "did worse than predicting the mean"),
    ],
)
def test_print_gives_a_verdict(model, words):
    assert words in repr(en.evaluate(model, X, y, cv=3, random_state=0))


def test_cross_predict_uses_the_model_that_never_saw_each_row(result):
    treated = X.assign(treated="yes")
    crossed = result.cross_predict(treated[["treated", "age"]])
    assert result.cross_predict(X) == pytest.approx(result.predictions)
    for model, (_, test) in zip(result.fold_models, result.folds, strict=True):
        assert crossed[test] == pytest.approx(model.predict(treated.iloc[test]))


def test_cross_predict_refuses_a_level_that_the_table_lacks(result):
    with pytest.raises(ValueError, match=r"'treated' holds .*1.*levels are 'no', 'yes'"):
        result.cross_predict(X.assign(treated=1))


def test_cross_predict_needs_the_rows_and_the_models(result):
    with pytest.raises(ValueError, match="90 evaluated rows"):
        result.cross_predict(X[:10])
    with pytest.raises(ValueError, match="keep_models=True"):
        en.evaluate(STACK, X, y).cross_predict(X)


def test_a_result_without_rows_still_prints_and_compares(result):
    bare = replace(result, held_out=None, kept_models=None)
    assert repr(bare) == repr(result)
    assert len(bare.plot().patches) == 5
    for needs_rows in (bare.metrics, lambda: bare.plot("fitted"), lambda: bare.cross_predict(X)):
        with pytest.raises(AttributeError, match="rows=True"):
            needs_rows()
