"""Test loss and model size on all three folds of every table, against the peers' recorded scores.

The peers take over an hour on these folds, so `recorded.csv` keeps their means.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import ours
from benchmarks.tables import FURTHER, MAIN, TABLES

RECORDED = pd.read_csv(Path(__file__).with_name("recorded.csv"), index_col=["peer", "table"])
CAPS = (3, 5, 10, 20)
SEEDS = (0, 1, 2)


def _scores(table: str) -> pd.DataFrame:
    """Mean loss and conditions of each of our models. Rule models vary most, so get more seeds."""
    rows = []
    for split in map(TABLES[table].split, range(3)):
        fitted = [
            (name, ours.model(name, split).fit(split.X, split.y)) for name in ("default", "broad")
        ]
        for seed in SEEDS:
            rules, longest = (
                ours.model("rulefit", split, random_state=seed, choose=choose).fit(split.X, split.y)
                for choose in ("auto", "min")
            )
            fitted += [("rulefit", rules), ('choose="min"', longest)]
            fitted += [(f"{cap} terms", rules.prune(cap)) for cap in CAPS]
        for name, model in fitted:
            size = ours.conditions(model) if hasattr(model, "rules") else np.nan
            rows.append((name, table, split.score(model, split.X_test), size))
    frame = pd.DataFrame(rows, columns=["peer", "table", "loss", "conditions"])
    return frame.groupby(["peer", "table"], sort=False).mean()


def _geometric_mean(values: pd.Series | pd.DataFrame) -> pd.Series:
    return np.exp(np.log(values).mean())


def _chart(loss: pd.DataFrame, size: pd.DataFrame, path: str) -> None:
    from ensemblage.plots import style

    ax = style.axes(None)
    x, y = _geometric_mean(size) - 1, _geometric_mean(loss.div(loss["pre"], axis=0))
    own = [*(f"{cap} terms" for cap in CAPS), "rulefit", 'choose="min"']
    peers = [name for name in ("pre", "imodels", "xrulefit") if name in x]
    ax.plot(x[own], y[own], "o-", color=style.BLUE, label="ensemblage")
    ax.plot(x[peers], y[peers], "s", color=style.VERMILION, label="other packages' defaults")
    for name in own + peers:
        label = name.replace("rulefit", "default") if name in own else name
        ax.annotate(label, (x[name], y[name]), xytext=(5, 6), textcoords="offset points")
    ax.axhline(1, color=style.PALE, zorder=0)
    ax.margins(y=0.1)
    ax.set(
        xlabel="Conditions in the model",
        ylabel="Test loss, relative to pre's",
        xlim=(0, 1.15 * x.max()),
    )
    ax.legend(frameon=False)
    ax.set_title("Rule models on twelve public tables (geometric means)", loc="left")
    ax.figure.savefig(path, dpi=130)


def run(chart: str = "docs/images/rulefit-benchmark.png") -> None:
    """Print the ratios by table, and draw loss against size."""
    scores = pd.concat([RECORDED, *map(_scores, TABLES)])
    loss, size = scores["loss"].unstack("peer"), 1 + scores["conditions"].unstack("peer")
    ratios = pd.DataFrame(
        {
            "default / R": loss["default"] / loss["SuperLearner"],
            "broad / R": loss["broad"] / loss["SuperLearner"],
            "broad / LightGBM": loss["broad"] / loss["LightGBM"],
            "rules / pre": loss["rulefit"] / loss["pre"],
            "size / pre": size["rulefit"] / size["pre"],
            "min / pre": loss['choose="min"'] / loss["pre"],
            "min size / pre": size['choose="min"'] / size["pre"],
        }
    )
    for tables in (list(MAIN), list(FURTHER)):
        part = ratios.loc[tables]
        summary = pd.DataFrame({"geometric mean": _geometric_mean(part), "worst": part.max()}).T
        print(pd.concat([part, summary]).round(3).to_string(), end="\n\n")
    _chart(loss.loc[list(MAIN)], size.loc[list(MAIN)], chart)
