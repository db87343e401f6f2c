"""The other packages, each as a function from a split to a measurement."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.tables import Split

PATIENCE = 60  # seconds, after which a slow Python peer is stopped and counted as having finished


class OutOfTime(BaseException):
    """Not an Exception, which a peer might catch."""


class NotInstalledError(Exception):
    """The peer is absent, so its rows are skipped."""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    loss: float = np.nan
    conditions: float = np.nan


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """Seconds and result of a call: the best of three, where one takes under a second."""
    times: list[float] = []
    while len(times) < 3 and min(times, default=0) < 1:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def measure(model: Any, split: Split, frames: Any = None, size: Any = None) -> Measurement:
    """Fit an estimator and score it. `size` counts a fitted model's conditions."""
    X, X_test = frames or (split.X, split.X_test)
    seconds, _ = timed(lambda: model.fit(X, split.y))
    return Measurement(seconds, split.score(model, X_test), size(model) if size else np.nan)


def _stop(*_: Any) -> None:
    raise OutOfTime


def within_patience(peer: Callable[[Split], Measurement], split: Split) -> Measurement:
    signal.signal(signal.SIGALRM, _stop)
    signal.alarm(PATIENCE)
    try:
        return peer(split)
    except OutOfTime:
        return Measurement(PATIENCE)
    except ImportError as error:
        raise NotInstalledError from error
    finally:
        signal.alarm(0)


def in_r(peer: str, split: Split) -> Measurement:
    """Run `peers.R` with the `Rscript` on the path, or the one that RSCRIPT names."""
    rscript = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    if rscript is None:
        raise NotInstalledError
    X, X_test = split.filled(dummies=peer != "pre")
    with tempfile.TemporaryDirectory() as folder:
        X.assign(y=split.y).to_csv(Path(folder, "train.csv"), index=False)
        X_test.to_csv(Path(folder, "test.csv"), index=False)
        script = str(Path(__file__).with_suffix(".R"))
        family = "binomial" if split.binary else "gaussian"
        run = subprocess.run(
            [rscript, script, peer, folder, family], capture_output=True, text=True, check=False
        )
        if run.returncode == 3:
            raise NotInstalledError
        if run.returncode:
            raise RuntimeError(run.stderr[-300:])
        seconds, conditions, *prediction = np.loadtxt(Path(folder, "out.txt"))
    loss = split.loss(np.array(prediction)) if prediction else np.nan
    return Measurement(seconds, loss, conditions)


def stacking(split: Split) -> Measurement:
    """scikit-learn's stack of a GLM, a tuned lasso and a forest with ranger's settings."""
    from sklearn import ensemble, linear_model
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    trees = {"n_estimators": 500, "max_features": "sqrt", "random_state": 0}
    if split.binary:
        glm = linear_model.LogisticRegression(C=np.inf)
        lasso = linear_model.LogisticRegressionCV(
            cv=10, l1_ratios=[1], solver="liblinear", scoring="neg_log_loss"
        )
        forest = ensemble.RandomForestClassifier(min_samples_split=11, **trees)
        stack = ensemble.StackingClassifier
    else:
        glm, lasso = linear_model.LinearRegression(), linear_model.LassoCV(cv=10)
        forest = ensemble.RandomForestRegressor(min_samples_split=6, **trees)
        stack = ensemble.StackingRegressor
    learners = [
        ("glm", make_pipeline(StandardScaler(), glm)),
        ("lasso", make_pipeline(StandardScaler(), lasso)),
        ("forest", forest),
    ]
    return measure(stack(learners, cv=10), split, split.filled(dummies=True))


def lightgbm(split: Split) -> Measurement:
    from lightgbm import LGBMClassifier, LGBMRegressor

    model = (LGBMClassifier if split.binary else LGBMRegressor)(n_jobs=1, verbose=-1)
    return measure(model, split, split.filled(dummies=True))


def imodels(split: Split) -> Measurement:
    from imodels import RuleFitClassifier, RuleFitRegressor

    def size(model: Any) -> float:
        terms = model._get_rules()
        return float(sum(rule.count(" and ") + 1 for rule in terms.rule[terms.coef != 0]))

    model = (RuleFitClassifier if split.binary else RuleFitRegressor)(random_state=0)
    return measure(model, split, split.filled(dummies=True), size)


def xrulefit(split: Split) -> Measurement:
    from xrulefit import RuleFitClassifier, RuleFitRegressor

    def size(model: Any) -> float:
        return float(sum(term.label.count(" & ") + 1 for term in model.summary().terms))

    model = (RuleFitClassifier if split.binary else RuleFitRegressor)(random_state=0)
    return measure(model, split, split.filled(dummies=True), size)


PEERS: dict[str, Callable[[Split], Measurement]] = {
    name: partial(in_r, name)
    for name in ("SuperLearner", "CV.SuperLearner", "ranger", "cv.glmnet", "pre")
} | {
    name: partial(within_patience, peer)
    for name, peer in {
        "scikit-learn": stacking,
        "LightGBM": lightgbm,
        "imodels": imodels,
        "xrulefit": xrulefit,
    }.items()
}
