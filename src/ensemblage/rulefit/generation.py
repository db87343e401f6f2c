"""Candidate rules: the nodes of an ensemble of small trees, without repeats."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from ensemblage.core.bins import Bins
from ensemblage.core.data import Data
from ensemblage.core.outcomes import Classes, Outcome
from ensemblage.kernels.binning import MISSING
from ensemblage.kernels.rules import Tests
from ensemblage.kernels.tree_layout import (
    BEST,
    COLUMN,
    CUT,
    LEFT,
    MISSING_LEFT,
    UNBIASED,
    Growth,
    Nodes,
)
from ensemblage.learners.booster import Booster, learning_rate, max_step
from ensemblage.learners.trees import count_columns, growth, sampling
from ensemblage.rulefit.bits import RuleSet, make_tests

SIGNIFICANCE = 0.05
_RIDGE = 4.0  # shrinks small nodes, whose splits are mostly noise
_LEVEL_PENALTY = 1.5


def effective_size(outcome: Outcome, y: np.ndarray, weights: np.ndarray) -> float:
    """Friedman's effective number of rows, which unequal weights and unequal classes lower."""
    size = float(weights.sum() ** 2 / (weights @ weights))
    if isinstance(outcome, Classes):
        shares = outcome.counts(y, weights) / weights.sum()
        size *= float(1 - shares @ shares) / (1 - 1 / len(shares))  # 4b(1 - b) for two classes
    return max(size, 1.0)


@dataclass(frozen=True)
class Generator:
    """The settings of the trees; see `RuleFitRegressor`."""

    max_rules: int
    learning_rate: Any
    head_start: float
    subsample: Any
    bootstrap: bool
    max_features: Any
    tree_size: float | None
    max_depth: int | None
    min_samples_leaf: int
    interaction_suppression: float
    splitter: str

    @property
    def seeks_crossovers(self) -> bool:
        """Whether nothing in the settings holds interactions back."""
        has_stumps = self.max_depth == 1 or self.tree_size == 2
        return not has_stumps and self.splitter == "cart" and self.interaction_suppression <= 1

    def _share(self, size: float) -> float:
        if not isinstance(self.subsample, str):
            return self.subsample
        factor, most = {"auto": (30, 0.75), "friedman": (11, 1.0)}[self.subsample]
        return min(most, (factor * math.sqrt(size) + 1) / size)

    def _leaves(self, seed: int) -> np.ndarray:
        """Each tree's size: 2 plus the floor of an exponential draw, or full to `max_depth`."""
        n_trees, most = max(1, self.max_rules // 2), 2 ** min(self.max_depth or 12, 12)
        if self.tree_size is None:
            leaves = np.full(n_trees, most)
        else:
            draws = np.random.default_rng(seed).exponential(self.tree_size - 2, n_trees)
            leaves = np.minimum(2 + draws.astype(np.int64), most)
        return leaves[: 1 + np.cumsum(2 * leaves - 2).searchsorted(self.max_rules)]

    def _growth(self, data: Data, n_columns: int, n_drawn: int) -> Growth:
        tried = max(1, count_columns(self.max_features, n_columns))
        is_unbiased = self.splitter == "unbiased"
        min_leaf = (
            max(self.min_samples_leaf, 7)
            if is_unbiased
            else min(self.min_samples_leaf, max(1, n_drawn // 4))
        )
        return growth(
            tried,
            split=UNBIASED if is_unbiased else BEST,
            best_first=True,
            max_depth=self.max_depth,
            min_split=max(20 * is_unbiased, 2 * min_leaf),
            min_leaf=min_leaf,
            ridge=_RIDGE,
            level_penalty=_LEVEL_PENALTY,
            repeat_bonus=self.interaction_suppression,
            critical_z=ndtri((1 - SIGNIFICANCE) ** (1 / tried)),  # Sidak's adjustment
            min_level=5 * len(data) / data.outcome.rarest(data.y),  # five expected events
        )

    def grow(
        self,
        data: Data,
        rows: np.ndarray,
        bins: Bins,
        codes: np.ndarray,
        seed: int,
        huber: bool,
        additive: np.ndarray | None,
    ) -> tuple[Nodes, float]:
        """Trees on some rows, and the bend of Huber's loss that their residuals give.

        `additive` has every row's scores from the lines and dummies alone, for the head start.
        """
        y, weights = data.y[rows], data.weights[rows]
        size = effective_size(data.outcome, y, weights)
        n_drawn = max(1, round(len(rows) * self._share(size)))
        rate = learning_rate(self.learning_rate, 0.06, size)
        draws = sampling(
            n_drawn,
            seed,
            replace=self.bootstrap,
            rate=rate,
            max_step=max_step(data.outcome),
        )
        options, leaves = self._growth(data, codes.shape[1], n_drawn), self._leaves(seed)
        start = None if additive is None else (self.head_start, additive[:, rows])
        booster = Booster(
            codes[rows],
            bins.nominal,
            data.outcome,
            y,
            weights,
            draws,
            options,
            leaves,
            huber=huber,
            head_start=start,
        )
        booster.grow(len(leaves))
        return booster.finish(), booster.response.delta


def _tests(columns: np.ndarray, cuts: np.ndarray, nodes: Nodes, bins: Bins) -> Tests:
    """For each split, the test of a raw value that sends it left."""
    last_bins, missing_bins = cuts % MISSING_LEFT, bins.missing_bins[columns]
    bounds = np.column_stack([np.full(len(cuts), -np.inf), bins.edges[columns, last_bins]])
    missing = np.where(missing_bins == MISSING, cuts >= MISSING_LEFT, missing_bins <= last_bins)
    members: dict[int, np.ndarray] = {}
    for column, lookup in bins.level_bins.items():
        own = np.flatnonzero(columns == column)
        if bins.nominal[column]:
            sets = nodes.level_sets[~cuts[own]].view(np.uint8)
            left = np.unpackbits(sets, axis=1, bitorder="little")[:, lookup].view(bool)
        else:
            left = np.where(
                lookup == MISSING, cuts[own, None] >= MISSING_LEFT, lookup <= last_bins[own, None]
            )
        missing[own] = left[:, -1]
        members.update(zip(own.tolist(), left[:, :-1], strict=True))
    return make_tests(bins.sources[columns], bounds, missing, members)


def node_rules(nodes: Nodes, bins: Bins) -> RuleSet:
    """One rule for each node but the roots, with its own literal first and the root's last."""
    parents = np.flatnonzero(nodes.links[:, LEFT])
    links = nodes.links[parents].astype(np.int64)
    splits, tests = np.unique(links[:, CUT] * 2**20 + links[:, COLUMN], return_inverse=True)
    lefts = links[:, LEFT] + nodes.starts[nodes.starts.searchsorted(parents, "right") - 1]
    parent_of, literal_of = np.full(
        (2, len(nodes.links) + 1), -1
    )  # the last stands above the roots
    for side in (0, 1):
        parent_of[lefts + side], literal_of[lefts + side] = parents, 2 * tests + side
    at = np.flatnonzero(literal_of >= 0)
    steps = [literal_of[at]]
    while (literal_of[at := parent_of[at]] >= 0).any():
        steps.append(literal_of[at])
    return RuleSet(_tests(splits % 2**20, splits >> 20, nodes, bins), np.column_stack(steps))


def with_quadrants(
    rules: RuleSet, columns: np.ndarray, cuts: np.ndarray, nodes: Nodes, bins: Bins
) -> RuleSet:
    """`rules`, after the four that each pair of cuts makes. Both arrays are (pairs, 2)."""
    if not len(columns):
        return rules
    old, new = rules.tests, _tests(columns.ravel(), cuts.ravel(), nodes, bins)
    new = new._replace(offsets=np.where(new.offsets < 0, -1, new.offsets + len(old.members)))
    tests = Tests(*(np.concatenate(parts) for parts in zip(old, new, strict=True)))
    numbers = len(old.sources) + np.arange(columns.size).reshape(-1, 1, 2)
    quadrants = (2 * numbers + np.array([[0, 0], [0, 1], [1, 0], [1, 1]])).reshape(-1, 2)
    literals = np.full((len(quadrants) + len(rules.literals), max(2, rules.literals.shape[1])), -1)
    literals[: len(quadrants), :2] = quadrants
    literals[len(quadrants) :, : rules.literals.shape[1]] = rules.literals
    return RuleSet(tests, literals)


def rule_sizes(rules: RuleSet) -> np.ndarray:
    """Each rule's conditions, once the bounds on one side of a column, or its sets, are merged."""
    tests, sides = rules.literals >> 1, rules.literals & 1
    keys = 2 * rules.tests.sources[tests] + sides * (rules.tests.offsets[tests] < 0)
    keys = np.sort(np.where(rules.literals < 0, keys[:, :1], keys), axis=1)
    return 1 + np.count_nonzero(np.diff(keys, axis=1), axis=1)


def extra_levels(rules: RuleSet) -> np.ndarray:
    """For each rule, the levels past the first that it must name to state its sets."""
    tests, extra = rules.tests, np.zeros(len(rules.tests.offsets) + 1)  # the last is for no literal
    sets = np.flatnonzero(tests.offsets >= 0)
    sets = sets[tests.offsets[sets].argsort()]
    inside = np.add.reduceat(tests.members.astype(np.int64), tests.offsets[sets])
    n_levels = np.diff(tests.offsets[sets], append=len(tests.members))
    extra[sets] = (np.minimum(inside, n_levels - inside) - 1).clip(0)
    return extra[rules.literals >> 1].sum(axis=1)


def distinct_rules(bits: np.ndarray, n_rows: int, order: np.ndarray) -> np.ndarray:
    """The rules that are not constant, nor a copy or complement of one earlier in `order`."""
    inside = np.packbits(np.arange(64 * bits.shape[1]) < n_rows, bitorder="little").view(np.uint32)
    salt = np.random.default_rng(0).integers(2**64, size=len(inside), dtype=np.uint64)
    hashes = np.einsum("ij,j->i", bits.view(np.uint32) & inside, salt)[order]
    hashes = np.minimum(
        hashes, (inside[None] @ salt) - hashes
    )  # a complement's bits sum to the rest
    found, first = np.unique(hashes, return_index=True)
    return np.sort(order[first[found != 0]])
