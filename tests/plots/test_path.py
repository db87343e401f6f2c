"""The path is drawn against whatever it has: penalties, sizes or steps."""

import numpy as np
import pytest

import ensemblage as en


@pytest.mark.parametrize(
    ("options", "across", "up"),
    [
        ({}, "alpha", "loss"),
        ({"selection": "forward"}, "n_terms", "loss"),
        ({"selection": "lasso", "alpha": 0.05}, "alpha", "n_terms"),
    ],
)
def test_the_path_and_the_chosen_model_are_drawn(options, across, up):
    random = np.random.default_rng(0)
    X = random.normal(size=(80, 2))
    model = en.RuleFitRegressor(max_rules=20, random_state=0, **options)
    model.fit(X, X[:, 0] + random.normal(size=80))
    path, ax = model.path(), model.path(plot=True)
    assert ax.lines[0].get_xydata().tolist() == path[[across, up]].to_numpy().tolist()
    assert ax.lines[-1].get_xydata().tolist() == path.loc[path.chosen, [across, up]].values.tolist()
    ax.figure.canvas.draw()
