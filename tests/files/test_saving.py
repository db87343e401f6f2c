"""What is saved comes back, and a failed save costs nothing."""

import datetime
import decimal
import errno
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import ensemblage as en
from ensemblage.core import limits
from ensemblage.core.estimator import Estimator
from ensemblage.files.inspection import describe
from ensemblage.files.model import archive
from ensemblage.files.model.classes import allowed_classes
from ensemblage.learners import GLMClassifier, GLMRegressor
from ensemblage.superlearner.learner import BUILT_IN
from tests.files.examples import BUILDERS, NEW, SICK, X, Y, fitted, predictions, small, stack
from tests.strategies import quickly, studies


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ens"


def reloaded(model, path, trusted=False, **options):
    en.save(model, path, **options)
    return en.load(path, trusted=trusted)


@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize("name", BUILDERS)
def test_a_loaded_model_predicts_and_prints_the_same_to_the_bit(name, rows, path):
    model = fitted(name)
    loaded = reloaded(model, path, trusted="formula" in name, rows=rows)
    assert type(loaded) is type(model)
    assert predictions(loaded, X).tobytes() == predictions(model, X).tobytes()
    assert str(loaded) == str(model)


def test_every_public_estimator_may_be_in_a_file():
    public = [getattr(en, name) for name in en.__all__ if name[0].isupper()]
    assert set(public) - set(allowed_classes().values()) == {en.Distillation}  # not an estimator


@quickly(12)
@given(studies(), st.sampled_from(sorted(BUILT_IN)))
def test_any_table_survives_saving(tmp_path_factory, study, name):
    kind = BUILT_IN[name][study.outcome != "continuous"]
    model = small(kind).fit(study.X, study.y, sample_weight=study.weights)
    loaded = reloaded(model, tmp_path_factory.mktemp("any") / "model.ens")
    assert predictions(loaded, study.X).tobytes() == predictions(model, study.X).tobytes()


@pytest.mark.parametrize("name", ["rulefit", "gam"])
def test_a_model_of_an_array_of_noise_survives_saving(name, path):
    noise = np.random.default_rng(0).normal(size=(40, 4))
    model = small(BUILT_IN[name][0]).fit(noise[:, 1:], noise[:, 0])
    after = reloaded(model, path).predict(noise[:, 1:])
    np.testing.assert_array_equal(after, model.predict(noise[:, 1:]))


def test_a_result_saved_with_its_rows_can_do_all_it_did(path):
    result = fitted("evaluation")
    loaded = reloaded(result, path, rows=True)
    pd.testing.assert_frame_equal(loaded.summary(), result.summary())
    pd.testing.assert_frame_equal(loaded.fold_losses, result.fold_losses)
    pd.testing.assert_frame_equal(loaded.weights, result.weights)
    older = X.assign(age=70)
    np.testing.assert_array_equal(loaded.cross_predict(older), result.cross_predict(older))
    np.testing.assert_array_equal(
        loaded.model.recombine("nnls").weights_, result.model.recombine("nnls").weights_
    )


def test_a_stack_within_a_stack_is_saved_with_its_rows_and_groups(path):
    model = stack(library=[stack(library=["glm"], cv=2)], cv=2)
    result = en.evaluate(model, X, Y, groups=np.arange(len(X)), keep_models=True)
    loaded = reloaded(result, path, rows=True)
    np.testing.assert_array_equal(loaded.cross_predict(X), result.cross_predict(X))


def test_a_loaded_rule_model_is_read_pruned_and_refitted_as_before(path):
    model = fitted("rulefit_regressor")
    loaded = reloaded(model, path)
    for use in (
        lambda m: m.rules(),
        lambda m: m.path(),
        lambda m: m.explain(NEW),
        lambda m: m.importance(),
        lambda m: m.prune(2).rules(),
        lambda m: m.drop(0, X, Y).rules(),
        lambda m: clone(m).fit(X, Y).rules(),
    ):
        pd.testing.assert_frame_equal(use(loaded), use(model))
    assert loaded.to_sql() == model.to_sql()


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([3, 7], np.uint8),
        np.array(["a", "é<b>"]),
        np.array([b"a", b"b"]),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[s]"),
        np.array([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]),
        np.array([decimal.Decimal(1), decimal.Decimal(2)]),
        np.array(pd.interval_range(0.0, 2.0)),
    ],
    ids=lambda labels: type(labels[0]).__name__,
)
def test_class_labels_keep_their_type_and_need_no_trust(labels, path):
    model = GLMClassifier().fit(X, labels[(SICK == "sick") * 1])
    before, after = model.predict(NEW), reloaded(model, path).predict(NEW)
    assert after.dtype == before.dtype
    assert after.tolist() == before.tolist()


@pytest.mark.parametrize(
    "cv",
    [
        model_selection.KFold(3, shuffle=True, random_state=4),
        model_selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=1),
        model_selection.ShuffleSplit(2, test_size=0.3),
        model_selection.TimeSeriesSplit(2, gap=1),
        model_selection.PredefinedSplit(np.arange(len(X)) % 3),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_a_splitter_needs_no_trust_and_splits_as_before(cv, path):
    model = stack(library=["glm", "mean"], cv=cv).fit(X, Y)
    again = clone(reloaded(model, path, rows=True)).fit(X, Y)
    np.testing.assert_array_equal(again.cv_predictions_, model.cv_predictions_)


def test_folds_from_a_generator_are_saved_as_a_list(path):
    model = stack(library=["glm"], cv=model_selection.KFold(3).split(X)).fit(X, Y)
    assert len(reloaded(model, path, rows=True).cv) == 3


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_random_state_is_saved_as_the_seed_that_it_gave(make, path):
    model = stack(random_state=make(3)).fit(X, Y)
    again = clone(reloaded(model, path)).fit(X, Y)
    np.testing.assert_array_equal(again.predict(NEW), model.predict(NEW))


def test_options_given_as_pandas_or_numpy_objects_need_no_trust(path):
    learner = en.Learner("cart", columns=X.columns[:2], grid={"max_depth": np.arange(1, 3)})
    model = stack(library=[learner], cv=np.int64(3)).fit(X, Y)
    assert clone(reloaded(model, path)).fit(X, Y).learner_names_ == model.learner_names_


def test_an_outside_learner_and_a_lambda_load_in_another_process(path):
    model = stack(library=["glm", KNeighborsRegressor()], loss=lambda y, p: (y - p) ** 4)
    en.save(model.fit(X[["age"]].to_numpy(), Y), path)
    code = (
        "import sys, ensemblage as e; print(e.load(sys.argv[1], trusted=True).predict([[40]])[0])"
    )
    run = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    assert float(run.stdout) == model.predict([[40]])[0], run.stderr


def test_a_subclass_of_ours_is_pickled(path):
    class Doubled(GLMRegressor):
        def predict(self, X):
            return 2 * super().predict(X)

    model = Doubled().fit(X, Y)
    loaded = reloaded(model, path, trusted=True)
    assert isinstance(loaded, Estimator)
    assert describe(path).needs_trust
    np.testing.assert_array_equal(loaded.predict(NEW), model.predict(NEW))


def test_metadata_comes_back_and_must_be_plain(path):
    metadata = {"target": "größe", "dropped": [1, None, {"why": True}]}
    en.save(fitted("glm_regressor"), path, metadata=metadata)
    assert describe(path).metadata == metadata
    for wrong in ({"a": np.nan}, {"a": object()}, ["a"]):
        with pytest.raises(ValueError, match="metadata must be a dict"):
            en.save(fitted("glm_regressor"), path, metadata=wrong)


def test_only_our_fitted_models_are_saved(path):
    with pytest.raises(NotFittedError):
        en.save(GLMRegressor(), path)
    with pytest.raises(TypeError, match="got a LinearRegression"):
        en.save(LinearRegression(), path)
    with pytest.raises(FileNotFoundError, match="folder"):
        en.save(fitted("glm_regressor"), path / "model.ens")


def test_a_model_that_packs_like_a_bomb_is_still_saved_so_that_it_loads(path, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE", 0)
    monkeypatch.setattr(limits, "MAX_EXPANSION", 2)
    model = fitted("cart_regressor")
    np.testing.assert_array_equal(reloaded(model, path).predict(NEW), model.predict(NEW))


@pytest.fixture
def earlier(path):
    """A file that must stay as it is, with nothing left beside it."""
    path.write_bytes(b"earlier")
    yield path
    assert path.read_bytes() == b"earlier"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("limit", ["MAX_MODEL_DEPTH", "MAX_MODEL_OBJECTS"])
def test_a_file_that_would_not_load_is_not_written(earlier, limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(ValueError, match=r"was not written.*limit is 5"):
        en.save(fitted("stack_regressor"), earlier)


def test_an_oversized_model_is_not_written(earlier, monkeypatch):
    monkeypatch.setitem(archive._MOST_BYTES, archive.ARRAYS, 1000)
    with pytest.raises(ValueError, match=r"too large.*limit is 1,000"):
        en.save(fitted("forest_regressor"), earlier)


@pytest.mark.parametrize(
    "stop", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()]
)
def test_a_full_disk_or_ctrl_c_leaves_the_earlier_file_whole(earlier, stop, monkeypatch):
    class Filling(io.FileIO):
        def write(self, content):
            if self.tell() + len(content) > 600:
                raise stop
            return super().write(content)

    with monkeypatch.context() as patch:
        patch.setattr(io, "open", lambda file, mode: Filling(file, mode))
        with pytest.raises(type(stop)) as raised:
            en.save(fitted("forest_regressor"), earlier)
    assert raised.value is stop
