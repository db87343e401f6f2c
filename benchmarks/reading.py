"""The speed and memory of the tools that read a rule model, beside pre's where R has it."""

import os
import shutil
import subprocess
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

import ensemblage as en
from benchmarks.peers import NotInstalledError, timed

COLUMN = "x1"


def friedman(n_rows: int, n_columns: int, levels: int = 10) -> tuple[pd.DataFrame, np.ndarray]:
    """Friedman and Popescu's known truth: only {x1, x2, x3} and {x4, x5} interact."""
    random = np.random.default_rng(0)
    x = random.integers(0, levels, (n_rows, n_columns)) / levels
    signal = (
        9 * np.exp(-3 * (1 - x[:, :3]) ** 2).prod(axis=1)
        - 0.8 * np.exp(-2 * (x[:, 3] - x[:, 4]))
        + 2 * np.sin(np.pi * x[:, 5]) ** 2
        - 2.5 * (x[:, 6] - x[:, 7])
    )
    X = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(n_columns)])
    return X, signal + random.normal(0, signal.std() / 2, n_rows)


def in_pre(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """pre's terms and conditions, and its seconds for one column's dependence and H."""
    rscript = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    if rscript is None:
        raise NotInstalledError
    with tempfile.TemporaryDirectory() as folder:
        X.assign(y=y).to_csv(Path(folder, "train.csv"), index=False)
        command = [rscript, str(Path(__file__).with_suffix(".R")), folder, COLUMN]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode == 3:
            raise NotInstalledError
        if done.returncode:
            raise RuntimeError(done.stderr[-300:])
        return np.loadtxt(Path(folder, "out.txt"))


def beside_pre(n_rows: int = 400) -> None:
    """Both work out the dependence at every distinct value, and H of a column with all others."""
    X, y = friedman(n_rows, 10, levels=1000)
    try:
        n_terms, n_conditions, *theirs = in_pre(X, y)
    except NotInstalledError:
        print("R with pre is not installed, so its times are skipped.")
        n_terms, n_conditions, *theirs = 60, np.nan, np.nan, np.nan
    # Long rules, and about as many as pre's: the defaults would give a smaller, quicker model.
    long_rules = {"selection": "lasso", "length_penalty": 0, "terms": ["rules", "linear"]}
    model = en.RuleFitRegressor(
        max_terms=int(1.3 * n_terms), alpha=1e-3, random_state=0, **long_rules
    )
    rules, points = model.fit(X, y).rules(), X[COLUMN].unique()
    ours = [
        timed(lambda: model.partial_dependence(X, COLUMN, grid=points))[0],
        timed(lambda: model.interactions(X, order=1, features=COLUMN))[0],
    ]
    print(f"{n_rows:,} rows, 10 columns{'ensemblage':>25}{'pre':>10}{'ratio':>8}")
    print(f"{'terms':<36}{len(rules):>11}{n_terms:>10.0f}")
    print(f"{'conditions':<36}{rules.n_conditions.sum():>11}{n_conditions:>10.0f}")
    names = f"dependence at {len(points)} values, seconds", "H of one column, seconds"
    for name, own, other in zip(names, ours, theirs, strict=True):
        print(f"{name:<36}{own:>11.4f}{other:>10.2f}{other / own:>8.0f}")


def at_full_size(n_rows: int = 5000, n_explained: int = 1_000_000) -> None:
    X, y = friedman(n_rows, 100)
    fitting, model = timed(lambda: en.RuleFitRegressor(random_state=0).fit(X, y))
    reading, pairs = timed(lambda: model.interactions(X))
    print(f"\n{n_rows:,} rows, 100 columns, {len(model.rules())} terms")
    print(f"one fit {fitting:.3f} s; H of all {len(pairs):,} pairs {reading:.3f} s")
    print("first columns:", *model.importance().feature[:8])
    print("first pairs:", *map(":".join, pairs.features[:4]))
    print("first triple:", ":".join(model.interactions(X, order=3).features[0]))

    used = X.columns[model.feature_importances_ > 0]
    many = X[used].take(np.arange(n_explained) % n_rows).reset_index(drop=True)
    for by in ("terms", "columns"):
        tracemalloc.start()
        size = model.explain(many, by=by).memory_usage().sum()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"explain {n_explained:,} rows by {by}: result {size / 1e6:,.0f} MB, "
            f"peak {peak / 1e6:,.0f} MB, ratio {peak / size:.2f}"
        )


def run() -> None:
    beside_pre()
    at_full_size()


if __name__ == "__main__":
    run()
