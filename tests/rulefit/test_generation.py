"""Each setting of the trees does to the candidate rules what it says."""

import numpy as np
import pandas as pd
import pytest

from ensemblage.core.bins import binned
from ensemblage.core.inputs import read_data
from ensemblage.core.outcomes import of_classes
from ensemblage.kernels.tree_layout import COLUMN, LEFT, SIZE
from ensemblage.rulefit.decoding import Decoder
from ensemblage.rulefit.generation import distinct_rules, effective_size, node_rules, rule_sizes
from tests.rulefit.samples import patients, rulefit


def as_data(X, y):
    outcome = rulefit()._own_outcome()
    return read_data(X, y, lambda y, *_: (outcome, y), 0).trainable()


def trees(data=None, **settings):
    data = data or as_data(*patients(n_rows=2000)[:2])
    bins, codes = binned(data.table)
    generator = rulefit(**settings)._generator()
    return generator.grow(data, np.arange(len(data)), bins, codes, 0, False, None)[0], bins


def roots(nodes):
    return nodes.links[nodes.starts[:-1]]


@pytest.mark.parametrize(("subsample", "n_drawn"), [(0.25, 500), ("friedman", 493), ("auto", 1343)])
def test_subsample_sets_the_rows_of_each_tree(subsample, n_drawn):
    assert set(roots(trees(subsample=subsample)[0])[:, SIZE]) == {n_drawn}


def test_unequal_classes_and_weights_lower_the_effective_size():
    classes, y = of_classes(np.arange(2)), 1.0 * (np.arange(1000) < 100)
    assert effective_size(classes, y, np.ones(1000)) == pytest.approx(4 * 0.1 * 0.9 * 1000)
    assert effective_size(rulefit()._own_outcome(), y, 1 + 8 * y) == pytest.approx(1800**2 / 9000)


def test_bagging_repeats_one_tree_unless_something_sets_the_trees_apart():
    def n_distinct(**settings):
        alike = {"learning_rate": 0, "subsample": 1.0, "max_features": None, "tree_size": 2}
        nodes = trees(**alike | settings)[0]
        return len(np.unique(nodes.values[nodes.starts[:-1] + 1].round(9)))

    assert n_distinct() == 1
    assert min(n_distinct(bootstrap=True), n_distinct(learning_rate=0.1)) > 100
    assert n_distinct(max_features=1) == 4


@pytest.mark.parametrize("tree_size", [2, 4, 8])
def test_tree_sizes_are_two_plus_the_floor_of_an_exponential(tree_size):
    nodes = trees(
        tree_size=tree_size, max_depth=None, max_rules=4000, subsample=0.2, learning_rate=0
    )[0]
    mean = 2 + (1 / np.expm1(1 / (tree_size - 2)) if tree_size > 2 else 0)
    assert (np.diff(nodes.starts) + 1).mean() / 2 == pytest.approx(mean, rel=0.1)


def test_without_a_tree_size_trees_are_full():
    n_nodes = np.diff(
        trees(tree_size=None, max_depth=2, learning_rate=0, max_features=None)[0].starts
    )
    assert set(n_nodes) == {7}


@pytest.mark.parametrize("max_depth", [1, 2, 4])
def test_max_depth_caps_the_conditions(max_depth):
    assert rule_sizes(node_rules(*trees(max_depth=max_depth, tree_size=12))).max() == max_depth


def test_min_samples_leaf_bounds_every_node():
    assert (
        trees(min_samples_leaf=40)[0].links[:, SIZE].min() >= 40 > trees()[0].links[:, SIZE].min()
    )


def test_interaction_suppression_keeps_a_rule_on_one_column():
    def share_of_interactions(kappa):
        rules = node_rules(*trees(interaction_suppression=kappa, max_features=None))
        return np.mean([len({*rules.tests.sources[x[x >= 0] >> 1]}) > 1 for x in rules.literals])

    assert share_of_interactions(100) < share_of_interactions(3) < share_of_interactions(1)


@pytest.mark.parametrize("max_rules", [1, 7, 50])
def test_max_rules_caps_the_candidates(max_rules):
    model = rulefit(max_rules=max_rules, terms="rules", selection="lasso", l1_ratio=0, alpha=0.1)
    assert 0 < len(model.fit(*patients()[:2]).rules()) <= max_rules


@pytest.mark.parametrize("is_binary", [False, True])
def test_unbiased_splits_choose_20_noise_levels_no_more_often_than_two(is_binary):
    random, counts = np.random.default_rng(0), np.zeros(2)
    X = pd.DataFrame({"few": random.integers(2, size=300), "many": random.integers(20, size=300)})
    table = as_data(X.astype("category"), np.zeros(300)).table
    outcome = of_classes(np.arange(2)) if is_binary else rulefit()._own_outcome()
    for _ in range(1000):
        y = 1.0 * (random.random(300) < 0.4) if is_binary else random.normal(size=300)
        data = read_data(X, y, lambda y, *_: (outcome, y), 0, table=table)
        root = trees(data, splitter="unbiased", max_features=None, max_rules=2)[0].links[0]
        counts[root[COLUMN]] += root[LEFT] > 0
    assert counts[1] <= counts[0] + 2 * np.sqrt(counts.sum())
    assert 30 < counts.sum() < 70  # the tests' joint level is 5%


@pytest.mark.parametrize("missing", [0, 0.2])
def test_each_decoded_rule_covers_its_node_with_one_condition_a_column(missing):
    X, y, _ = patients(n_rows=600)
    random = np.random.default_rng(1)
    X = X.assign(
        flag=X.noise > 0,
        arm=np.where(X.dose > 1, "high", "low"),
        grade=pd.cut(X.dose, 4),
        code=random.geometric(0.1, 600).astype(str),
    )
    X = X.astype({"flag": "boolean"}).mask(random.random(X.shape) < missing)
    data = as_data(X, y + 2 * X.dose.isna().to_numpy())
    nodes, bins = trees(
        data, subsample=1.0, max_depth=5, tree_size=10, max_features=2, max_rules=900
    )
    rules, decoder = node_rules(nodes, bins), Decoder(data.table)
    bits = rules.bits(data.table)
    met = np.unpackbits(bits.view(np.uint8), axis=1, bitorder="little")[:, :600]
    np.testing.assert_array_equal(
        met.sum(axis=1), np.delete(nodes.links[:, SIZE], nodes.starts[:-1])
    )
    for number, rows in enumerate(met):
        conditions = decoder.rule(rules, number).conditions
        assert len({own.column for own in conditions}) == len(conditions)
        answers = [own(data.table.column(own.column)) for own in conditions]
        np.testing.assert_array_equal(np.all(answers, axis=0), rows)

    patterns = [(rows ^ rows[0]).tobytes() for rows in met]  # a complement has the same one
    firsts = sorted({patterns.index(pattern) for pattern in patterns})
    np.testing.assert_array_equal(distinct_rules(bits, 600, np.arange(len(bits))), firsts)
