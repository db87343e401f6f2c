"""Data and learners that the Super Learner's tests share."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit


@pytest.fixture
def trial():
    """120 rows with an outcome of each kind. They come from formulas, so R's numbers stay true."""
    i = np.arange(1, 121)
    uniform = {k: (i * i * np.sqrt(k) + i * np.sqrt(k + 1)) % 1 for k in (2, 5, 7, 11, 13, 17, 19)}
    a, b, c = (4 * uniform[k] - 2 for k in (2, 5, 7))
    signal, exposure = a - 0.8 * b + 0.3 * c, 0.5 + 3 * uniform[17]
    onset, exit_ = -np.log(uniform[11]) * np.exp(-signal / 2), 3 * uniform[13]
    return pd.DataFrame(
        {
            "a": a,
            "b": b,
            "c": c,
            "number": 3 + signal + a * b + 4 * uniform[11],
            "binary": (uniform[11] < expit(signal)) * 1,
            "count": np.floor(2 * uniform[11] * exposure * np.exp(signal / 2)),
            "fraction": expit(signal + 4 * uniform[11] - 2).round(1),
            "time": np.minimum(onset, exit_).round(2),
            "event": (onset <= exit_) * 1,
            "exposure": exposure,
            "weight": 0.25 + 2 * uniform[19],
        }
    )


@pytest.fixture
def X(trial):
    return trial[["a", "b", "c"]]


@pytest.fixture
def folds():
    rows = np.arange(120)
    return [(rows[rows % 4 != k], rows[rows % 4 == k]) for k in range(4)]
