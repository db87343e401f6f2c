"""The command line as a user waits for it: help, a small fit, and a million predictions."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

PROGRAM = ("-m", "ensemblage")
# Each reads every row, and writes an identifier and one float for it, as `predict` does.
ALONE = {
    "pyarrow": """
from pyarrow import compute, csv
table = csv.read_csv("new.csv", csv.ReadOptions(use_threads=False))
out = table.select(["id"]).append_column("prediction", compute.divide(table["x0"], 7))
csv.write_csv(out, "alone.csv")
""",
    "pandas": """
import pandas
table = pandas.read_csv("new.csv")
table[["id"]].assign(prediction=table["x0"] / 7).to_csv("alone.csv", index=False)
""",
}


def _table(n_rows: int, seed: int) -> pa.Table:
    """Friedman's first function of five columns among eighteen, and two columns of text."""
    random = np.random.default_rng(seed)
    x = random.uniform(size=(18, n_rows)).round(4)
    site, smokes = random.choice(list("ABCDEF"), n_rows), random.choice(["no", "yes"], n_rows)
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    y += 2 * (site == "B") + 3 * (smokes == "yes") + random.normal(size=n_rows)
    numbers = {f"x{j}": column for j, column in enumerate(x)}
    others = {"site": site, "smokes": smokes, "y": y.round(3)}
    return pa.table({"id": np.arange(1, n_rows + 1), **numbers, **others})


def _seconds(folder: str, *arguments: str, repeats: int) -> float:
    """The shortest time of a new Python process, start-up included."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return min(times)


def run(n_rows: int = 1_000_000, repeats: int = 3) -> None:
    """Print the time of each command."""
    with tempfile.TemporaryDirectory() as folder:

        def seconds(*arguments: str) -> float:
            return _seconds(folder, *arguments, repeats=repeats)

        def predict(file: str) -> float:
            return seconds(*PROGRAM, "predict", "rules.ens", file, "--out", "predictions.csv")

        for name, size in {"train.csv": 500, "few.csv": 10, "new.csv": n_rows}.items():
            csv.write_csv(_table(size, seed=size), Path(folder, name))
        fit = (*PROGRAM, "fit", "train.csv", "--target", "y", "--jobs", "1")
        times = {
            "python, doing nothing": seconds("-c", "pass"),
            "import ensemblage": seconds("-c", "import ensemblage"),
            "ensemblage --help": seconds(*PROGRAM, "--help"),
            "fit, 500 rows, Super Learner": seconds(*fit),
            "fit, 500 rows, rules": seconds(*fit, "--model", "rulefit", "--out", "rules.ens"),
            "predict, 10 rows": (start_up := predict("few.csv")),
            f"predict, {n_rows:,} rows": (ours := predict("new.csv")),
        }
        ratios = []
        for name, program in ALONE.items():
            alone = times[f"{name} reading and writing them"] = seconds("-c", program)
            ratios.append(f"predict takes {ours / alone:.2f} times as long as {name} alone.")
    print(pd.Series(times).to_frame("seconds").round(2), "", *ratios, sep="\n")
    print(f"Start-up is {start_up / ours:.0%} of its time.")


if __name__ == "__main__":
    run()
