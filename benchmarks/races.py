"""Fit times beside the peers', one thread each, on the first fold of each table."""

from functools import cache

import numpy as np
import pandas as pd

from benchmarks import ours
from benchmarks.peers import PEERS, Measurement, NotInstalledError
from benchmarks.tables import MAIN

RACES = {
    "super-learner": [
        ("default", "SuperLearner"),
        ("broad", "SuperLearner"),
        ("default", "scikit-learn"),
        ("evaluate", "CV.SuperLearner"),
        ("forest", "ranger"),
        ("glmnet", "cv.glmnet"),
    ],
    "rulefit": [("rulefit", "pre"), ("rulefit", "imodels"), ("rulefit", "xrulefit")],
}
SMALL = ("airquality", "boston", "pima", "juice")  # R's nested run is too slow for the others


@cache
def _peer(name: str, table: str) -> Measurement:
    try:
        return PEERS[name](MAIN[table].split(0))
    except (RuntimeError, ValueError) as error:
        print(f"{name} failed on {table}, which is left out: {error}")
        return Measurement(np.nan)


def _race(own: str, peer: str) -> pd.DataFrame:
    rows = {}
    for table in SMALL if own == "evaluate" else MAIN:
        theirs, mine = _peer(peer, table), ours.measured(own, MAIN[table].split(0))
        rows[table] = {
            "seconds": mine.seconds,
            "peer seconds": theirs.seconds,
            "times as fast": theirs.seconds / mine.seconds,
            "loss": mine.loss,
            "loss ratio": mine.loss / theirs.loss,
            "conditions": mine.conditions,
            "peer conditions": theirs.conditions,
        }
    frame = pd.DataFrame(rows).T.dropna(axis=1, how="all")
    frame.loc["geometric mean"] = np.exp(np.log(frame.drop(columns="loss", errors="ignore")).mean())
    return frame


def run(group: str) -> None:
    """Print each race of a group. A peer that is not installed is skipped."""
    ours.warm_up(MAIN["pima"].split(0))
    for own, peer in RACES[group]:
        print(f"\n{own} against {peer}")
        try:
            print(_race(own, peer).to_string(float_format="{:.4g}".format, na_rep="-"), flush=True)
        except NotInstalledError:
            print("skipped: it is not installed")
