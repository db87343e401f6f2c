"""Two threads, long tables, peak memory, and the time to compile."""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import ensemblage as en
from benchmarks import ours
from benchmarks.peers import timed
from benchmarks.scaling import simulate
from benchmarks.tables import MAIN


def _peak() -> str:
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB"


def _alone(work: Callable[[], None]) -> None:
    """Run in a new process, so that the peak memory is this work's own."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        pool.submit(work).result()


def threads() -> None:
    """The default fit's speed-up on two threads."""
    ours.warm_up(MAIN["pima"].split(0))
    gains = {}
    for name, source in MAIN.items():
        split = source.split(0)
        one, two = (
            ours.measure(ours.model("default", split, n_jobs=n), split).seconds for n in (1, 2)
        )
        gains[name] = round(one / two, 2)
    print(gains, f"\ngeometric mean {np.exp(np.log(list(gains.values())).mean()):.2f}")


def _million_rows() -> None:
    from lightgbm import LGBMRegressor

    (X, y, _), (X_test, y_test, _) = simulate(10**6, 20), simulate(10**5, 20, seed=1)
    rules = en.RuleFitRegressor(n_jobs=2, random_state=0)
    trees = LGBMRegressor(n_estimators=300, n_jobs=2, verbose=-1)
    tenth = rules.fit(X[: 10**5], y[: 10**5]).predict(X_test)
    print(f"rules on a tenth: test loss {np.square(tenth - y_test).mean():.4f}")
    for name, model in (("rules", rules), ("LightGBM", trees)):
        fit, peak = timed(lambda model=model: model.fit(X, y))[0], _peak()
        predict = timed(lambda model=model: model.predict(X))[0]
        loss = np.square(model.predict(X_test) - y_test).mean()
        print(f"{name}: fit {fit:.1f} s, predict {predict:.3f} s, loss {loss:.4f}, peak {peak}")


def million() -> None:
    """RuleFit on a million rows by 20 columns, beside 300 LightGBM trees."""
    _alone(_million_rows)


def _nested_run() -> None:
    X, y, _ = simulate(10**5, 50)
    stack = en.SuperLearnerRegressor(n_jobs=2, random_state=0)
    seconds, _ = timed(lambda: en.evaluate(stack, X, y))
    print(f"evaluate on 100,000 x 50: {seconds:.0f} s, peak {_peak()}")


def memory() -> None:
    """The default ensemble's nested run, final fit included, on 100,000 rows by 50 columns."""
    _alone(_nested_run)


def compilation() -> None:
    """The first run of every kernel, less a second run that finds them cached."""
    code = "from benchmarks import ours, tables; ours.warm_up(tables.MAIN['airquality'].split(0))"
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        first, second = (
            timed(
                lambda: subprocess.run([sys.executable, "-c", code], env=environment, check=True)
            )[0]
            for _ in range(2)
        )
    print(f"compilation: {first - second:.1f} s")
