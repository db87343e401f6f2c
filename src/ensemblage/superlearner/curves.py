"""Rows' predicted curves, averaged under the labels that a plot shows."""

from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.inputs import labelled_vector


def mean_curves(
    source: Any, curves: np.ndarray, positions: np.ndarray, labels: Any
) -> pd.DataFrame:
    """Labels by positions. Without labels, each row of `source` has a curve under its index."""
    if labels is None:
        return pd.DataFrame(curves, getattr(source, "index", None), positions)
    key = pd.Index(labelled_vector(source, "labels", labels))
    return pd.DataFrame(curves, columns=positions).groupby(key, dropna=False, observed=True).mean()
