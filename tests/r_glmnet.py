"""Regression problems, and R's answers. `python -m tests.r_glmnet` asks R again ($RSCRIPT)."""

import json
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

FAMILIES = ("gaussian", "binomial", "multinomial", "poisson")
PENALTIES = (0.06, 0.015)
_STORE = Path(__file__).with_suffix(".json")
_SCRIPT = """
suppressMessages(library(glmnet))
given <- commandArgs(TRUE); family <- given[2]; design <- given[3]; mix <- as.numeric(given[4])
table <- as.matrix(read.table(given[1])); y <- table[, 1]; w <- table[, 2]; x <- table[, -(1:2)]
if (design == "glm" && family != "multinomial") {
  found <- coef(suppressWarnings(glm(y ~ x, family, weights = w, epsilon = 1e-14)))
} else {
  lambda <- if (design == "glm") 0 else as.numeric(given[-(1:4)])
  fit <- glmnet(x, y, family, w, alpha = mix, lambda = lambda, standardize = design != "rules",
    penalty.factor = c(design != "kept", rep(1, ncol(x) - 1)),
    control = list(thresh = 1e-22, maxit = 1e7))
  found <- if (family == "multinomial") do.call(rbind, coef(fit)) else coef(fit)
}
cat(sprintf("%.7g", as.numeric(as.matrix(found))))
"""


class Case(NamedTuple):
    family: str
    design: str  # "plain", "weighted", "kept" (its first column is free), "wide", "rules" or "glm"
    l1_ratio: float = 1.0

    def __str__(self):
        return f"{self.family} {self.design} {self.l1_ratio:g}"


GLMNET_CASES = [
    Case(family, *rest)
    for family in FAMILIES
    for rest in [("plain", 1), ("weighted", 0.5), ("weighted", 0), ("kept", 1), ("wide", 0.9)]
    if (family, rest[0]) != ("multinomial", "kept")
]
RULE_CASES = [Case(family, "rules") for family in FAMILIES]
GLM_CASES = [Case(family, "glm") for family in FAMILIES]

# Each rule is a list of (column, low, high).
RULES = [
    [(0, 0.0, np.inf)],
    [(1, -np.inf, 1.5)],
    [(0, -0.5, 1.0), (2, 0.0, np.inf)],
    [(0, 0.0, np.inf), (1, 1.0, np.inf)],
    [(1, -np.inf, 0.0), (2, -np.inf, 6.0), (3, 0.0, np.inf)],
]


def sample(case):
    """Correlated columns on several scales, an outcome, and weights."""
    random = np.random.default_rng(FAMILIES.index(case.family))
    n_rows, n_columns = (40, 60) if case.design == "wide" else (150, 5)
    latent = random.normal(size=(n_rows, n_columns)) + 0.6 * random.normal(size=(n_rows, 1))
    signal = latent[:, :3] @ [0.9, -0.6, 0.3]
    y = {
        "gaussian": 3 + 2 * signal + random.normal(size=n_rows),
        "binomial": signal + random.logistic(size=n_rows) > 0,
        "multinomial": (np.outer(signal, [-1, 0, 1]) + random.gumbel(size=(n_rows, 3))).argmax(1),
        "poisson": np.floor(np.exp(0.5 * signal) * random.exponential(2, n_rows)),
    }[case.family]
    is_even = case.design in ("plain", "wide")
    weights = np.ones(n_rows) if is_even else random.uniform(0.2, 3, n_rows)
    columns = np.arange(n_columns)
    return latent * (1 + columns % 3) + columns % 4, y.astype(float), weights


def rule_matrix(X):
    """The values of `RULES`, and then the first column held between -1 and 1."""
    met = [[(X[:, j] > low) & (X[:, j] <= high) for j, low, high in rule] for rule in RULES]
    return np.column_stack([*(np.all(own, axis=0) for own in met), X[:, 0].clip(-1, 1)])


@cache
def _stored():
    return json.loads(_STORE.read_text())


def answer(case):
    """R's coefficients, (penalties, scores, 1 + columns), with the intercept first."""
    n_penalties = 1 if case.design == "glm" else len(PENALTIES)
    n_scores = 3 if case.family == "multinomial" else 1
    return np.reshape(_stored()[str(case)], (n_penalties, n_scores, -1))


def _ask_r(case, folder):
    X, y, weights = sample(case)
    table, script = Path(folder, "table.txt"), Path(folder, "fit.R")
    np.savetxt(
        table, np.column_stack([y, weights, rule_matrix(X) if case.design == "rules" else X])
    )
    script.write_text(_SCRIPT)
    # R scales the penalty factors to sum to the number of columns.
    share = 1 - (case.design == "kept") / X.shape[1]
    arguments = [script, table, *case, *(share * penalty for penalty in PENALTIES)]
    printed = subprocess.check_output([os.environ.get("RSCRIPT", "Rscript"), *map(str, arguments)])
    return [float(number) for number in printed.split()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        cases = [*GLMNET_CASES, *RULE_CASES, *GLM_CASES]
        lines = [f'"{case}": {json.dumps(_ask_r(case, scratch))}' for case in cases]
    _STORE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
