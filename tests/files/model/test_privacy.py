"""A model file says nothing of single rows unless the caller asks."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, PredefinedSplit
from sklearn.pipeline import make_pipeline

import ensemblage as en
from ensemblage.files.inspection import describe
from tests.files.examples import BUILDERS, SITES, Opened, X, Y, fitted, small, stack


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ens"


def content(path):
    with zipfile.ZipFile(path) as members:
        return b"".join(members.read(name) for name in members.namelist())


def has_a_value_a_row(path):
    return any(len(X) in array.shape for array in Opened(path).arrays.values())


@pytest.mark.parametrize(
    "name", [n for n in BUILDERS if n.startswith(("stack", "dens", "surv", "eval"))]
)
def test_an_array_of_rows_is_saved_only_on_request(name, path):
    for rows in (False, True):
        en.save(fitted(name), path, rows=rows)
        assert has_a_value_a_row(path) == describe(path).rows == rows


def test_no_outcome_or_prediction_is_anywhere_in_the_file(path):
    result = en.evaluate(stack(library=["glm", "mean"]), X, Y, keep_models=True)
    secrets = [*Y, *result.predictions, *result.model.cv_predictions_[:, 0]]
    for rows in (False, True):
        en.save(result, path, rows=rows)
        saved = content(path)
        assert {v.tobytes() in saved or str(v).encode() in saved for v in secrets} == {rows}


def test_saving_leaves_the_model_in_memory_as_it_was(path):
    result = fitted("evaluation")
    en.save(result, path)
    assert len(result.predictions) == len(result.model.cv_predictions_) == len(X)


def test_what_needs_rows_says_that_they_were_not_saved(path):
    en.save(fitted("evaluation"), path)
    loaded = en.load(path)
    pd.testing.assert_frame_equal(loaded.summary(), fitted("evaluation").summary())
    assert loaded.fold_models is loaded.model.folds_ is None
    for use in (
        lambda: loaded.predictions,
        lambda: loaded.cross_predict(X),
        loaded.model.recombine,
    ):
        with pytest.raises((AttributeError, ValueError), match="without its rows"):
            use()


@pytest.mark.parametrize("cv", [list(KFold(3).split(X)), PredefinedSplit(SITES % 3)])
def test_given_folds_become_their_number(cv, path):
    inner = stack(library=["glm"], cv=cv)
    library = {"a": "glm", "b": inner, "c": en.Learner(stack(library=["glm"]), params={"cv": cv})}
    with pytest.warns(UserWarning, match="failed"):  # those positions are not of the inner rows
        en.save(stack(library=library, cv=cv).fit(X, Y), path)
    loaded = en.load(path)
    assert loaded.cv == loaded.base_learners["b"].cv == loaded.base_learners["c"].params["cv"] == 3


def test_rows_are_taken_out_of_pickles_too(path):
    library = {"ridge": RidgeCV(), "piped": make_pipeline(stack(library=["glm"]))}
    model = stack(library=library).fit(X, Y, groups=SITES)
    assert isinstance(model.learners_["ridge"].cv, list)  # folds that keep the groups whole
    en.save(model, path)
    learners = en.load(path, trusted=True).learners_
    assert learners["ridge"].cv == 5
    assert learners["piped"][-1].level_one_ is None


def test_leave_one_out_losses_are_blanked(path):
    result = en.evaluate(en.learners.GLMRegressor(), X[["age"]][:12], Y[:12], cv="loo")
    en.save(result, path)
    loaded = en.load(path)
    assert loaded.fold_losses.shape == (12, 2)
    assert loaded.fold_losses.isna().all(axis=None)
    assert str(loaded) == str(result)


class Indiscreet(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        raise ValueError(f"cannot use {'ada lovelace'.title()}")


def test_an_error_keeps_its_type_but_not_its_message(path):
    with pytest.warns(UserWarning, match="Ada Lovelace"):
        result = en.evaluate(stack(library={"glm": "glm", "bad": Indiscreet()}), X, Y)
    en.save(result, path)
    assert b"Ada Lovelace" not in content(path)
    assert en.load(path, trusted=True).errors["bad"].startswith("ValueError")


@pytest.mark.parametrize(
    "model",
    [
        small(en.RuleFitRegressor, exclude=["patient"]),
        stack(library=[en.Learner("glm", columns=["age", "site"])]),
        stack(
            library=[
                en.Learner("glm", columns=["age"]),
                small(en.RuleFitRegressor, exclude=["patient"]),
            ]
        ),
        stack(en.SuperLearnerDensity, [en.DensityLearner(en.Learner("glm", columns=["age"]))]),
    ],
    ids=["rules", "stack", "rules in a stack", "density"],
)
def test_the_levels_of_a_column_that_was_left_out_are_not_saved(model, path):
    named = X.assign(patient=[f"Patient {site}" for site in SITES])
    en.save(model.fit(named, Y, groups=named.patient), path)
    assert b"Patient" not in content(path)
    np.testing.assert_array_equal(en.load(path).predict(named), model.predict(named))
