"""Growing and routing, against a tree that tries every split by brute force."""

from itertools import combinations

import numpy as np
import pytest

from ensemblage.kernels.binning import MISSING
from ensemblage.kernels.families import BINOMIAL, GAUSSIAN
from ensemblage.kernels.tree_layout import COLUMN, CUT, LEFT, MISSING_LEFT, RANDOM, SIZE, UNBIASED
from ensemblage.learners.response import start_response
from ensemblage.learners.trees import Grower, growth, sampling, sum_trees


def sample(n_rows, n_targets=1, *, missing=0.0, levels=False, n_bins=12):
    random = np.random.default_rng(n_rows)
    codes = random.integers(n_bins, size=(n_rows, 5)).astype(np.uint8)
    nominal = np.array([False, levels, False, False, False])
    if levels:
        codes[:, 1] = random.choice([0, 1, 63, 64, 200], n_rows)  # in several words of a set
    codes[random.random(codes.shape) < missing] = MISSING
    effects = random.normal(size=(n_targets, 5, 256))
    targets = sum(effects[:, j, codes[:, j]] for j in range(5))
    return (
        codes,
        nominal,
        targets + random.normal(size=targets.shape),
        random.uniform(0.5, 2, n_rows),
    )


def grow(codes, nominal, targets, weights, max_leaves=10**6, *, n_trees=1, draws=None, **limits):
    response = start_response(GAUSSIAN, targets, weights, np.zeros((len(targets), 1)))
    options = growth(limits.pop("tried", codes.shape[1]), level_penalty=0, **limits)
    draws = draws or sampling(len(codes), 0)
    grower = Grower(codes, nominal, response, draws, options, np.full(n_trees, max_leaves))
    grower.grow(n_trees)
    return grower.finish()


def left_sides(column, is_nominal):
    present = np.unique(column)
    if is_nominal:
        for size in range(1, len(present)):
            yield from (np.isin(column, chosen) for chosen in combinations(present, size))
        return
    for last in present[:-1]:
        yield column <= last
        yield (column <= last) | (column == MISSING)


def naive_fit(codes, nominal, targets, weights, max_leaves=10**6, **limits):
    """Each row's leaf value, splitting whichever leaf gains most until none may be split."""
    ridge = limits.get("ridge", 0)

    def explained(rows):
        return np.square(targets[:, rows] @ weights[rows]).sum() / (weights[rows].sum() + ridge)

    def leaf(rows, depth):
        gain, parts = 0, None
        may_split = depth < limits.get("max_depth", 99) and len(rows) >= limits.get("min_split", 2)
        for j in range(codes.shape[1] if may_split else 0):
            for left in left_sides(codes[rows, j], nominal[j]):
                sides = rows[left], rows[~left]
                if (
                    min(map(len, sides)) >= limits.get("min_leaf", 1)
                    and min(weights[side].sum() for side in sides)
                    >= limits.get("min_leaf_weight", 0)
                    and (own := sum(map(explained, sides)) - explained(rows)) > gain
                ):
                    gain, parts = own, sides
        return gain, parts, rows, depth

    leaves = [leaf(np.arange(len(codes)), 0)]
    variation = (np.square(targets) @ weights).sum() - explained(leaves[0][2])
    while len(leaves) < max_leaves:
        leaves.sort(key=lambda own: own[0])
        if leaves[-1][0] <= limits.get("min_gain", 0) * variation:
            break
        _, parts, _, depth = leaves.pop()
        leaves += [leaf(part, depth + 1) for part in parts]
    fitted = np.empty_like(targets)
    for _, _, rows, _ in leaves:
        fitted[:, rows] = (targets[:, rows] @ weights[rows] / (weights[rows].sum() + ridge))[
            :, None
        ]
    return fitted


def naive_route(nodes, tree, codes, max_depth=99, min_split=0):
    links, values = nodes.links[nodes.starts[tree] :], nodes.values[nodes.starts[tree] :]

    def descend(row, node, depth):
        left, column, cut, size = links[node, [LEFT, COLUMN, CUT, SIZE]].tolist()
        if not left or depth == max_depth or size < min_split:
            return node
        code = row[column]
        if cut < 0:
            is_left = int(nodes.level_sets[~cut, code // 64]) >> code % 64 & 1
        else:
            is_left = cut >= MISSING_LEFT if code == MISSING else code <= cut % MISSING_LEFT
        return descend(row, left + (not is_left), depth + 1)

    return values[[descend(row, 0, 0) for row in codes.tolist()]].T


TABLES = {
    "plain": {"n_rows": 200},
    "missing": {"n_rows": 201, "missing": 0.2},
    "three targets": {"n_rows": 202, "n_targets": 3, "missing": 0.1},
    "six targets": {"n_rows": 203, "n_targets": 6},
}
LIMITS = [
    {"max_depth": 3},
    {"min_split": 40},
    {"min_leaf": 17},
    {"min_leaf_weight": 25.0},
    {"min_gain": 0.015},
    {"max_depth": 3, "ridge": 5.0},
    {"max_leaves": 2},
    {"max_leaves": 7},
    {"max_leaves": 6, "max_depth": 3, "min_leaf": 9},
]


@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize("table", TABLES)
def test_a_tree_takes_the_best_splits_that_its_limits_allow(table, limits):
    given = sample(**TABLES[table])
    nodes = grow(*given, best_first="max_leaves" in limits, **limits)
    np.testing.assert_allclose(sum_trees(nodes, given[0]), naive_fit(*given, **limits), atol=1e-10)


@pytest.mark.parametrize(
    "table",
    [
        {"n_rows": 300, "levels": True},
        {"n_rows": 301, "levels": True, "missing": 0.15},
        {"n_rows": 4300, "levels": True, "missing": 0.05},
        {"n_rows": 600, "n_bins": 255, "missing": 0.05},
    ],
    ids=str,
)
def test_level_sets_long_tables_and_full_columns_get_the_best_splits_too(table):
    given = sample(**table)
    nodes = grow(*given, 6, best_first=True)
    np.testing.assert_allclose(sum_trees(nodes, given[0]), naive_fit(*given, 6), atol=1e-10)


@pytest.mark.parametrize("limits", [{}, {"max_depth": 2}, {"min_split": 60}], ids=str)
def test_new_rows_descend_as_the_links_say(limits):
    nodes = grow(*sample(300, 2, missing=0.1, levels=True), n_trees=2, tried=2)
    new = sample(4111, missing=0.2, levels=True, n_bins=14)[0]
    new[::7, 1] = 130  # a level that no tree has seen
    expected = sum(naive_route(nodes, tree, new, **limits) for tree in range(2))
    np.testing.assert_allclose(sum_trees(nodes, new, **limits), expected, atol=1e-12)


@pytest.mark.parametrize("is_nominal", [False, True])
@pytest.mark.parametrize("larger", [0, 1])
def test_a_missing_value_that_a_node_never_saw_joins_its_larger_side(is_nominal, larger):
    codes = np.array([larger] * 7 + [1 - larger] * 3, np.uint8)[:, None]
    nodes = grow(codes, np.array([is_nominal]), 1.0 * codes.T, np.ones(10))
    assert sum_trees(nodes, np.array([[MISSING]], np.uint8)) == larger


@pytest.mark.parametrize("options", [{}, {"split": RANDOM}, {"split": UNBIASED}], ids=str)
def test_every_kind_of_split_leaves_each_leaf_the_mean_of_its_rows(options):
    codes, nominal, targets, weights = sample(400, 3, missing=0.1, levels=True)
    nodes = grow(codes, nominal, targets, weights, min_leaf=8, tried=3, **options)
    fitted = sum_trees(nodes, codes)
    leaves = np.unique(fitted[0])
    assert len(leaves) > 5
    for rows in fitted[0] == leaves[:, None]:
        assert rows.sum() >= 8
        mean = np.average(targets[:, rows], 1, weights[rows])
        np.testing.assert_allclose(fitted[:, rows][:, 0], mean, atol=1e-10)


@pytest.mark.parametrize(("replace", "variance"), [(False, 0.1875), (True, 0.2375)])
def test_rows_are_drawn_evenly(replace, variance):
    """With one indicator target a row, a root's values tell how often each row was drawn."""
    draws, codes = sampling(5, 1, replace=replace), np.zeros((20, 1), np.uint8)
    times = (
        5
        * grow(codes, np.zeros(1, bool), np.eye(20), np.ones(20), n_trees=4000, draws=draws).values
    )
    np.testing.assert_allclose(times.sum(axis=1), 5)
    np.testing.assert_allclose(times.mean(axis=0), 0.25, atol=0.03)
    assert times.var() == pytest.approx(variance, abs=0.005)


def test_each_boosted_tree_is_a_newton_step_from_the_trees_before():
    codes, nominal, targets, weights = sample(300, missing=0.1)
    y, scores = 1.0 * (targets > np.median(targets)), np.zeros((1, 300))
    response = start_response(BINOMIAL, y, weights, scores)
    options = growth(5, best_first=True, ridge=1, min_leaf=10)
    grower = Grower(codes, nominal, response, sampling(300, 0, rate=0.3), options, np.full(4, 4))
    grower.grow(4)
    for _ in range(4):
        p = 1 / (1 + np.exp(-scores))
        curvature = (p * (1 - p))[0]
        steps = (y - p) / curvature
        scores += 0.3 * naive_fit(
            codes, nominal, steps, weights * curvature, 4, ridge=1, min_leaf=10
        )
    np.testing.assert_allclose(response.scores, scores, atol=1e-7)


def test_a_forest_that_outgrows_its_arrays_keeps_every_tree():
    given = sample(300, levels=True, n_bins=100)
    nodes = grow(*given, n_trees=130)
    assert len(nodes.links) > 2**16
    np.testing.assert_allclose(sum_trees(nodes, given[0]) / 130, given[2], atol=1e-4)
