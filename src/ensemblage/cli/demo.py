"""`ensemblage demo`."""

from sklearn.datasets import load_diabetes

import ensemblage as en
from ensemblage.cli import results
from ensemblage.cli.arguments import Demo
from ensemblage.cli.outputs import check_outputs, write_plots
from ensemblage.cli.terminal import say

_INTRODUCTION = """\
How far does diabetes progress in one year? 442 patients, and ten measurements at the start.
Data: Efron, Hastie, Johnstone and Tibshirani (2004), "Least Angle Regression", Annals of
Statistics, as distributed with scikit-learn (BSD 3-Clause licence).
"""
_NEXT = """
Now with a file of your own:
  ensemblage fit study.csv --target outcome --out model.ens --report report.html"""
_NAMES = {"bp": "blood_pressure", "s1": "cholesterol", "s2": "ldl", "s3": "hdl"}
_NAMES |= {"s4": "cholesterol_ratio", "s5": "log_triglycerides", "s6": "glucose"}


def run(request: Demo) -> None:
    check_outputs([], {}, request.plots)
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    X = X.rename(columns=_NAMES).astype({"sex": int}).astype({"sex": "category"})
    say(_INTRODUCTION, "1. A Super Learner: a weighted mean of three learners\n")
    stack = en.evaluate(en.SuperLearnerRegressor(random_state=0, n_jobs=-1), X, y)
    say(*results.paragraphs(stack, results.score_text(stack)))
    say("\n\n2. RuleFit: a model of at most eight terms, scored on the same folds\n")
    short = en.RuleFitRegressor(max_terms=8, random_state=0, n_jobs=-1)
    rules = en.evaluate(short, X, y, cv=stack.folds)
    say(*results.paragraphs(rules, results.score_text(rules)))
    if request.plots:
        write_plots(request.plots, results.drawings(rules) | results.drawings(stack))
    say(_NEXT)
