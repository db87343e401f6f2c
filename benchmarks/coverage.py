"""How often 90% intervals of the density ensemble cover, where spread and skew change."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

import ensemblage as en

N_TRAIN, N_TEST, N_STUDIES = 2000, 6000, 5
TARGET = (0.88, 0.92)

Noise = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _growing_skew(x: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """From nearly normal to exponential, as the spread grows fivefold."""
    shape = 30 ** (1 - x)
    return (0.3 + 1.2 * x) * (random.gamma(shape) - shape) / np.sqrt(shape)


def _turning_skew(x: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """From left-skewed to right-skewed, and widest in the middle."""
    return (0.4 + np.sin(np.pi * x)) * stats.skewnorm.rvs(12 * (x - 0.5), random_state=random)


def _lognormal(x: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A right tail that grows heavy."""
    return random.lognormal(0, 0.2 + 0.8 * x)


TRUTHS: dict[str, Noise] = {
    "growing skew": _growing_skew,
    "turning skew": _turning_skew,
    "lognormal": _lognormal,
}


def _draw(noise: Noise, n: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    X = random.uniform(size=(n, 5))
    return X, 2 * np.sin(3 * X[:, 0]) + X[:, 1] + noise(X[:, 0], random)


def _study(truth: str, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    stack = en.SuperLearnerDensity(random_state=seed).fit(*_draw(TRUTHS[truth], N_TRAIN, random))
    X, y = _draw(TRUTHS[truth], N_TEST, random)
    low, high = stack.predict_interval(X, 0.9).T
    shares = {"covered": (low <= y) & (y <= high), "below": y < low, "above": y > high}
    return pd.DataFrame({"truth": truth, "third": 1 + (3 * X[:, 0]).astype(int), **shares})


def run() -> None:
    """Print the shares covered, below and above, in each third of the column that drives them."""
    rows = pd.concat([_study(truth, seed) for truth in TRUTHS for seed in range(N_STUDIES)])
    table = rows.groupby(["truth", "third"], sort=True).mean()
    table["on target"] = table["covered"].between(*TARGET)
    print(f"{N_STUDIES} studies of {N_TRAIN:,} rows for each truth, and the default library")
    print(table.round(3).to_string())


if __name__ == "__main__":
    run()
