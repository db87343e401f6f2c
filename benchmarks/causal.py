"""How often the treatment-effect guide's 95% interval covers the truth, beside `glm` alone."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.text import table_text

GUIDE = Path(__file__).parent.parent / "docs" / "guides" / "treatment-effect.md"
N_STUDIES, TRUE_EFFECT = 200, 1.0


def _guide() -> dict[str, Any]:
    """What the guide's blocks define, so that the code that is measured is the code it prints."""
    defined: dict[str, Any] = {}
    for block in re.findall(r"^```python\n(.*?)^```", GUIDE.read_text("utf-8"), re.S | re.M):
        if re.search("^def ", block, re.M):
            exec(block, defined)
    return defined


def _row(guide: dict[str, Any], library: list[str]) -> dict[str, float]:
    intervals = []
    for seed in range(N_STUDIES):
        X, treated, y, clinic = guide["simulate"](seed)
        predictions = guide["cross_fit"](X, treated, y, clinic, library, seed)
        intervals.append(guide["average_effect"](treated, y, clinic, *predictions))
    estimate, low, high = np.transpose(intervals)
    return {
        "coverage": np.mean((low <= TRUE_EFFECT) & (high >= TRUE_EFFECT)),
        "bias": estimate.mean() - TRUE_EFFECT,
        "sd": estimate.std(ddof=1),
        "width": np.mean(high - low),
    }


def run() -> None:
    """Print the coverage, bias, spread and mean width of each library's intervals."""
    guide = _guide()
    rows = {", ".join(library): _row(guide, library) for library in (guide["LIBRARY"], ["glm"])}
    print(f"95% intervals in {N_STUDIES} studies. The target is a coverage of 0.90 or more.")
    print(table_text(pd.DataFrame(rows).T))
