"""A small study on disk, and the commands run in this process."""

import io
import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from ensemblage.cli import run


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    def table(self, **options):
        if pd.__version__.startswith("2."):  # its default parser loses the last digit
            options["float_precision"] = "round_trip"
        return pd.read_csv(io.StringIO(self.out), **options)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ENSEMBLAGE_DEBUG", raising=False)

    def command(line, status=0):
        ran = Ran(run(shlex.split(line)), *capsys.readouterr())
        assert ran.status == status, ran.err
        return ran

    return command


@pytest.fixture
def study(tmp_path):
    random, n = np.random.default_rng(0), 120
    table = pd.DataFrame(
        {
            "age": random.integers(20, 80, n),
            "bmi": random.normal(26, 4, n).round(1),
            "code": random.choice(["01", "02", "X"], n),
        }
    )
    table["y"] = (0.1 * table.age - 3 * (table.code == "02") + random.normal(size=n)).round(2)
    table.to_csv(tmp_path / "study.csv", index=False)
    return table


@pytest.fixture
def fit(command):
    """Fits a table quickly, and saves `model.ens`."""

    def fit(table, options=""):
        table.to_csv("train.csv", index=False)
        learner = "" if "rulefit" in options else "--learners glm"
        return command(f"fit train.csv --target y --folds 3 --out model.ens {learner} {options}")

    return fit
