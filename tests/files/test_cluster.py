"""Fits on a real Dask cluster of two worker processes give what one process gives."""

import os
import socket
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

import ensemblage as en
from ensemblage.core.runner import run
from ensemblage.files.cluster import on_cluster
from tests.files.examples import FOREST, SICK, SITES, X, Y, small, stack

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


@contextmanager
def local_cluster(n_workers, **options):
    from distributed import Client, LocalCluster

    with (
        LocalCluster(n_workers=n_workers, threads_per_worker=1, **LOOPBACK, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as client:
        yield client


def logging_learner(folder, fatal_fit=None):
    """A mean that notes which process fits it. Whoever makes fit number `fatal_fit` ends."""

    class Logging(RegressorMixin, BaseEstimator):  # local, so that it travels whole to a worker
        def fit(self, X, y):
            log = Path(folder, "fits")
            with log.open("a") as lines:
                print(os.getpid(), file=lines)
            is_due = fatal_fit and len(log.read_text().split()) >= fatal_fit
            if is_due and not Path(folder, "ended").exists():
                Path(folder, "ended").touch()
                os._exit(1)
            self.mean_ = y.mean()
            return self

        def predict(self, X):
            return np.full(len(X), self.mean_)

    return Logging()


def processes(folder):
    return {int(line) for line in Path(folder, "fits").read_text().split()}


def evaluated(logging):
    library = {"glm": "glm", "forest": FOREST, "rules": small(en.RuleFitRegressor), "log": logging}
    return en.evaluate(stack(library=library, cv=5), X, Y, groups=SITES, keep_models=True)


def assert_same(there, here):
    assert not there.errors
    pd.testing.assert_frame_equal(there.summary(), here.summary(), check_exact=True)
    np.testing.assert_array_equal(there.predictions, here.predictions)
    np.testing.assert_array_equal(there.cross_predict(X), here.cross_predict(X))
    np.testing.assert_array_equal(there.model.predict(X), here.model.predict(X))


@pytest.fixture(scope="module")
def here(tmp_path_factory):
    return evaluated(logging_learner(tmp_path_factory.mktemp("here")))


@pytest.mark.integration
def test_both_workers_fit_a_model_that_has_no_n_jobs_to_the_same_result(client, here, tmp_path):
    with joblib.parallel_config(backend="dask"):
        assert_same(evaluated(logging_learner(tmp_path)), here)
    assert processes(tmp_path) == set(client.run(os.getpid).values())


@pytest.mark.integration
def test_an_address_is_enough_and_the_model_can_be_saved(client, tmp_path):
    with on_cluster(client.scheduler.address):
        stack(library=[logging_learner(tmp_path)]).fit(X, Y)
        model = stack(en.SuperLearnerClassifier).fit(X, SICK)
        rules = small(en.RuleFitRegressor).fit(X, Y)
    assert os.getpid() not in processes(tmp_path)
    en.save(model, tmp_path / "model.ens")
    expected = stack(en.SuperLearnerClassifier).fit(X, SICK).predict_proba(X)
    np.testing.assert_array_equal(en.load(tmp_path / "model.ens").predict_proba(X), expected)
    assert str(rules) == str(small(en.RuleFitRegressor).fit(X, Y))


@pytest.mark.integration
def test_the_table_goes_to_each_worker_once(client):
    """Counts the bytes that each worker process takes from its sockets."""

    def count_bytes(dask_worker):
        from distributed.comm import tcp

        read, dask_worker.received = tcp.from_frames, 0

        async def counted(frames, **options):
            dask_worker.received += sum(memoryview(frame).nbytes for frame in frames)
            return await read(frames, **options)

        tcp.from_frames = counted

    wide = np.random.default_rng(0).normal(size=(2000, 500))
    client.run(count_bytes)
    with joblib.parallel_config(backend="dask"):
        en.evaluate(stack(library=["mean", en.Learner("glm", columns=[0])], cv=5), wide, wide[:, 1])
    received = client.run(lambda dask_worker: dask_worker.received)
    table = 2 * wide.nbytes  # as it was given, and as it was read
    assert len(received) == 2
    assert all(0.9 < count / table < 1.1 for count in received.values()), received


@pytest.mark.integration
def test_a_workers_warning_and_error_reach_the_caller(client):
    with joblib.parallel_config(backend="dask"):
        with pytest.warns(RuntimeWarning, match="from afar"):
            run(
                lambda: warnings.warn("from afar", RuntimeWarning, 1),
                [()],
                1,
                n_jobs=None,
                title="",
            )
        with pytest.raises(ZeroDivisionError):
            run(divmod, [(1, 1), (1, 0)], 2, n_jobs=None, title="")


@pytest.mark.integration
def test_a_worker_of_another_version_is_refused(client, monkeypatch):
    monkeypatch.setattr(en, "__version__", "0.0.0")
    with joblib.parallel_config(backend="dask"), pytest.raises(RuntimeError, match="same version"):
        stack().fit(X, Y)


@pytest.mark.integration
@pytest.mark.parametrize("n_workers", [2, 1])
def test_a_worker_that_ends_in_mid_run_changes_nothing(n_workers, here, tmp_path):
    """A lone worker takes the only copy of the table with it."""
    with local_cluster(n_workers), joblib.parallel_config(backend="dask"):
        assert_same(evaluated(logging_learner(tmp_path, fatal_fit=6)), here)
    assert (tmp_path / "ended").exists()


@pytest.mark.integration
def test_an_address_that_does_not_answer_is_named():
    with socket.socket() as deaf:  # bound, so that the port is ours, but not listening
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=address), on_cluster(address, timeout=1):
            pass


@pytest.mark.integration
@pytest.mark.parametrize("address", ["", None, "nonsense://127.0.0.1"])
def test_what_is_no_address_is_refused(address):
    with pytest.raises(ValueError, match="address is like"), on_cluster(address):
        pass


@pytest.mark.integration
def test_a_scheduler_without_workers_is_named():
    with (
        local_cluster(0) as client,
        pytest.raises(ConnectionError, match="has no workers"),
        on_cluster(client.scheduler.address, timeout=1),
    ):
        pass


def test_without_dask_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match=r"ensemblage\[dask\]"), on_cluster("unused"):
        pass
