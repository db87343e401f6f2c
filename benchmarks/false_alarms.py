"""How often the null band of `interactions` finds one where the truth is additive.

The columns are correlated, which is what tempts trees into spurious interactions. A data set raises
an alarm if any pair of columns lies above the band. Truths with a real interaction show the price.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

import ensemblage as en

N_ROWS, N_COLUMNS, N_NULL, N_SETS = 300, 6, 19, 20

Truth = Callable[[np.ndarray], np.ndarray]


def smooth(x: np.ndarray) -> np.ndarray:
    return x[0] + np.sin(2 * x[1]) + 0.5 * x[2] ** 2


def steps(x: np.ndarray) -> np.ndarray:
    return 1.5 * (x[0] > 0) + 1.5 * (x[1] > 0.5) - 1.5 * (x[2] > -0.5)


def product(x: np.ndarray) -> np.ndarray:
    return smooth(x) + 3.0 * (x[0] > 0) * (x[3] > 0)


CASES: dict[str, tuple[Truth, float, bool]] = {  # the truth, the correlation, and if it is binary
    "additive, smooth, r = 0.7": (smooth, 0.7, False),
    "additive, steps, r = 0.7": (steps, 0.7, False),
    "additive, smooth, r = 0.9": (smooth, 0.9, False),
    "additive, binary, r = 0.7": (smooth, 0.7, True),
    "one interaction, r = 0.7": (product, 0.7, False),
}


def raises_alarm(truth: Truth, correlation: float, is_binary: bool, seed: int) -> bool:
    random = np.random.default_rng(seed)
    common, own = random.normal(size=N_ROWS), random.normal(size=(N_COLUMNS, N_ROWS))
    x = np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own
    if is_binary:
        y = random.random(N_ROWS) < expit(truth(x) - 0.5)
    else:
        y = truth(x) + random.normal(size=N_ROWS)
    model = (en.RuleFitClassifier if is_binary else en.RuleFitRegressor)(random_state=seed)
    return bool(model.fit(x.T, y).interactions(x.T, y, n_null=N_NULL)["above_band"].any())


def run() -> None:
    print(f"Data sets with an alarm: {N_ROWS} rows, {N_COLUMNS} columns, {N_NULL} null draws")
    false_alarms = []
    for number, (name, case) in enumerate(CASES.items()):
        alarms = [raises_alarm(*case, seed=1000 * number + j) for j in range(N_SETS)]
        false_alarms += alarms if name.startswith("additive") else []
        print(f"{name:<28}{sum(alarms):>3} of {N_SETS}", flush=True)
    print(f"{'false alarms in all':<28}{sum(false_alarms):>3} of {len(false_alarms)}")


if __name__ == "__main__":
    run()
