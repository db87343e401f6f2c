"""Each public call on simulated tables of many shapes, beside default LightGBM."""

import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ensemblage as en

SHAPES: dict[str, dict[str, Any]] = {
    "200 x 5": {"n": 200, "p": 5},
    "20,000 x 5": {"n": 20_000, "p": 5},
    "200,000 x 5": {"n": 200_000, "p": 5},
    "200 x 2,000": {"n": 200, "p": 2000},
    "2 classes": {"classes": 2},
    "10 classes": {"classes": 10},
    "300 levels": {"levels": 300},
    "weights": {"weights": True},
    "groups": {"groups": True},
    "polars": {"polars": True},
}


def simulate(
    n: int = 5000, p: int = 10, seed: int = 0, **has: Any
) -> tuple[Any, np.ndarray, dict[str, Any]]:
    """Friedman's first function with noise: X, y and the further arguments of `fit`."""
    random = np.random.default_rng(seed)
    X: Any = random.random((n, p))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + X[:, 3:5] @ [10, 5]
    y += random.normal(size=n)
    if has:
        X = pd.DataFrame(X).add_prefix("x")
    if levels := has.get("levels"):
        codes = random.integers(levels, size=n)
        X, y = X.assign(area=[f"A{code}" for code in codes]), y + random.normal(size=levels)[codes]
    if classes := has.get("classes"):
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)
    if has.get("polars"):
        import polars

        X = polars.from_pandas(X)
    extra: dict[str, Any] = {"sample_weight": random.lognormal(size=n)} if "weights" in has else {}
    return X, y, extra | ({"groups": random.integers(n // 20, size=n)} if "groups" in has else {})


def _seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _calls(shape: dict[str, Any], folder: Path) -> dict[str, Callable[[], Any]]:
    X, y, extra = simulate(**shape)
    kind = "Classifier" if "classes" in shape else "Regressor"
    stack, rules = (
        getattr(en, name + kind)(random_state=0) for name in ("SuperLearner", "RuleFit")
    )
    calls: dict[str, Callable[[], Any]] = {}
    try:
        import lightgbm

        typed = X.astype({"area": "category"}) if "levels" in shape else np.asarray(X)
        yardstick = getattr(lightgbm, f"LGBM{kind}")(n_jobs=1, verbose=-1)
        calls["LightGBM fit"] = lambda: yardstick.fit(typed, y, extra.get("sample_weight"))
        calls["LightGBM predict"] = lambda: yardstick.predict(typed)
        calls["LightGBM one row"] = lambda: yardstick.predict(typed[:1])
    except ImportError:
        pass
    for name in ("glm", "glmnet", "cart", "forest", "gam", "boosting"):
        learner = en.learners.BY_NAME[name]["classes" in shape]()
        calls[f"{name} fit"] = lambda learner=learner: learner.fit(X, y, **extra)
    return calls | {
        "stack fit": lambda: stack.fit(X, y, **extra),
        "stack predict": lambda: stack.predict(X),
        "stack one row": lambda: stack.predict(X[:1]),
        "stack save": lambda: en.save(stack, folder / "model.ens"),
        "stack load": lambda: en.load(folder / "model.ens"),
        "rules fit": lambda: rules.fit(X, y, **extra),
        "rules predict": lambda: rules.predict(X),
        "rules one row": lambda: rules.predict(X[:1]),
        "rules explain": lambda: rules.explain(X),
        "rules dependence": lambda: rules.partial_dependence(X, "x0"),
        "rules interactions": lambda: rules.interactions(X),
        "rules validate": lambda: en.validate(rules, X, y),
    }


def _peak_megabytes(model: Any, n: int) -> float:
    X, y, _ = simulate(n, 5)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def run(shapes: Any = SHAPES) -> None:
    """Print the seconds of each call on each shape, on one thread, and how memory grows."""
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for warming in ({"n": 100}, {"n": 100, "classes": 2}):
            for call in _calls(warming, Path(folder)).values():
                call()
        for name in shapes:
            print(name, file=sys.stderr)
            seconds[name] = {
                k: _seconds(call) for k, call in _calls(SHAPES[name], Path(folder)).items()
            }
    print(pd.DataFrame(seconds).to_string(float_format="{:.4f}".format))
    for model in (
        (en.SuperLearnerRegressor(cv=2), en.RuleFitRegressor()) if shapes is SHAPES else ()
    ):
        peaks = " and ".join(f"{_peak_megabytes(model, n):.0f}" for n in (20_000, 200_000))
        print(f"{type(model).__name__} peaks at {peaks} MB for 20,000 and 200,000 rows")
