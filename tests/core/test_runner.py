"""Tasks give the same results, settings and warnings wherever they run."""

import os
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import sklearn
from threadpoolctl import threadpool_info, threadpool_limits

from ensemblage.core.checks import EnsemblageWarning, warn
from ensemblage.core.runner import one_thread, run
from ensemblage.kernels.binning import assign_bins
from tests.files.examples import X, Y, fitted, predictions, stack


def each(function, items, n_jobs=2, **options):
    return run(
        function, [(item,) for item in items], len(items), n_jobs=n_jobs, title="T", **options
    )


@pytest.fixture(params=["threading", "loky"])
def backend(request):
    with joblib.parallel_config(backend=request.param):
        yield request.param


def test_results_keep_their_order_when_the_first_task_ends_last():
    second_ended = threading.Event()
    tasks = [lambda: second_ended.wait(60) and "first", lambda: "second", second_ended.set]
    assert each(lambda task: task(), tasks) == ["first", "second", None]


def test_no_tasks_give_no_results(backend):
    assert each(abs, []) == []


def test_the_configured_number_of_jobs_is_used_when_the_model_has_none():
    both = threading.Barrier(2, timeout=60)
    with joblib.parallel_config(n_jobs=2):
        assert sorted(each(lambda _: both.wait(), [0, 1], n_jobs=None)) == [0, 1]


def test_tasks_that_share_memory_stay_in_this_process():
    with joblib.parallel_config(backend="loky"):
        assert set(each(lambda _: os.getpid(), [0, 1], shared_memory=True)) == {os.getpid()}
        assert os.getpid() not in each(lambda _: os.getpid(), [0, 1])


def test_a_run_within_a_task_stays_on_its_thread():
    def outer(_):
        return set(each(lambda _: threading.get_ident(), [0, 1, 2])) == {threading.get_ident()}

    assert each(outer, [0, 1]) == [True, True]


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_error_is_raised_without_waiting_for_other_tasks(error):
    raised, both, started = threading.Event(), threading.Barrier(2, timeout=60), []

    def task(number):
        started.append(number)
        both.wait()
        if number == 1:
            raise error
        raised.wait(60)

    with pytest.raises(error):
        each(task, range(50))
    raised.set()
    assert sorted(started) == [0, 1]


def test_workers_have_the_callers_scikit_learn_configuration(backend):
    with sklearn.config_context(working_memory=77):
        assert each(lambda _: sklearn.get_config()["working_memory"], [0, 1]) == [77, 77]


def test_workers_warnings_reach_the_caller_and_obey_its_filters(backend):
    def fails_or_warns(text):
        try:
            warn(text)
        except EnsemblageWarning:
            return "raised"
        return "passed"

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", EnsemblageWarning)
        warnings.filterwarnings("error", "grave")
        warnings.filterwarnings("ignore", "slight")
        assert each(fails_or_warns, ["grave", "slight", "plain"]) == ["raised", "passed", "passed"]
    assert [str(warning.message) for warning in caught] == ["plain"]


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_stays_limited_until_the_last_of_two_overlapping_fits_ends():
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def first():
        with one_thread():
            first_in.set()
            second_in.wait(60)
        first_out.set()

    with threadpool_limits(2, "blas"), ThreadPoolExecutor() as pool:
        before = blas_threads()
        pool.submit(first)
        first_in.wait(60)
        with one_thread():
            second_in.set()
            first_out.wait(60)
            assert blas_threads() <= {1}
        assert blas_threads() == before


def test_processes_fit_a_large_table_as_threads_do_with_the_same_compiled_kernels():
    big, y = np.random.default_rng(0).normal(size=(7000, 20)), np.arange(7000.0) % 7
    assert big.nbytes > 2**20  # from which size joblib maps an array read-only
    here = stack(library=["glm", "cart"]).fit(big, y)

    def layouts(_):
        from ensemblage.kernels.binning import assign_bins

        time.sleep(0.05)  # so that both workers answer
        return {str(signature) for signature in assign_bins.signatures}

    with joblib.parallel_config(backend="loky"):
        there = stack(library=["glm", "cart"], n_jobs=2).fit(big, y)
        used = set().union(*each(layouts, range(4)))
    np.testing.assert_array_equal(there.cv_predictions_, here.cv_predictions_)
    np.testing.assert_array_equal(there.predict(big), here.predict(big))
    assert used == {str(assign_bins.signatures[0])}


@pytest.mark.parametrize("name", ["stack_binary", "rulefit_regressor", "stack_formula", "survival"])
def test_two_threads_predict_with_one_model_at_once(name):
    model, parts = fitted(name), [X.sample(2000, replace=True, random_state=j) for j in range(2)]
    expected, together = [predictions(model, part) for part in parts], threading.Barrier(2)

    def repeatedly(part):
        together.wait(60)
        return [predictions(model, part) for _ in range(4)]

    with ThreadPoolExecutor(2) as pool:
        for found, right in zip(pool.map(repeatedly, parts), expected, strict=True):
            np.testing.assert_array_equal(found, [right] * 4)


def test_two_threads_fit_at_once():
    with ThreadPoolExecutor(2) as pool:
        models = list(pool.map(lambda _: stack(n_jobs=2).fit(X, Y), range(2)))
    for model in models:
        np.testing.assert_array_equal(model.predict(X), stack().fit(X, Y).predict(X))


WAITS_FOR_ITS_BAR = """
import sys
from ensemblage.core import progress
progress._PATIENCE = 0
with progress.progress("Fitting [x]", 2, verbose=False) as advance:
    sys.stdin.readline()
    print("result")
    advance()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_a_terminal_shows_a_bar_before_the_first_task_ends_and_results_stay_on_standard_output():
    import select

    screen, terminal = os.openpty()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
    command, shown = [sys.executable, "-c", WAITS_FOR_ITS_BAR], b""
    with subprocess.Popen(command, env=os.environ | {"TERM": "xterm"}, **pipes) as child:
        while b"0/2" not in shown and select.select([screen], [], [], 60)[0]:
            shown += os.read(screen, 4096)
        assert child.communicate(b"\n")[0] == b"result\n"
    assert b"Fitting [x]" in shown
    assert b"\x1b[?25h" in os.read(screen, 2**16)  # the cursor is back
    os.close(screen)
    os.close(terminal)


def test_a_bar_goes_to_a_log_only_on_request(capsys):
    each(abs, [1, 2, 3])
    assert capsys.readouterr() == ("", "")
    each(abs, [1, 2, 3], verbose=True)
    assert "3/3" in capsys.readouterr().err
