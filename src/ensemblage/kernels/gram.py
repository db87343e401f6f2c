"""The centred, weighted Gram matrix of a working set of terms."""

from typing import NamedTuple

import numpy as np

from ensemblage.kernels.compiler import helper, inlined, kernel, vectorised
from ensemblage.kernels.families import clip
from ensemblage.kernels.simd import count_common
from ensemblage.kernels.terms import BLOCK, Terms, block_product, dense_part

MAX_PLANES = 24


class Metric(NamedTuple):
    """Row weights for Gram entries.

    Where there are rules, a weight is rounded to a whole multiple of `unit` and stored as bit
    planes too, so that an entry for two rules is a few popcounts. The rounding only changes the
    solver's route: its gradients are exact.
    """

    weights: np.ndarray  # (fitted rows, padded to 64)
    planes: np.ndarray  # (MAX_PLANES, words) uint64
    summary: np.ndarray  # (3,): TOTAL weight, UNIT, number of PLANES


TOTAL, UNIT, PLANES = range(3)


@vectorised
def total_of(values: np.ndarray) -> float:
    """The sum of a vector."""
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@kernel
def set_metric(metric: Metric, curvatures: np.ndarray, has_rules: bool) -> None:
    """Take the weights from `curvatures`."""
    weights, planes, summary = metric
    n_positive, largest, least = 0, 0.0, np.inf
    for i in range(len(weights)):
        weight = weights[i] = curvatures[i]
        if weight > 0:
            n_positive += 1
            largest, least = max(largest, weight), min(least, weight)
    if has_rules:
        n_planes, fine_enough = 1, total_of(weights) / n_positive / 12
        while least < largest and n_planes < MAX_PLANES and largest > fine_enough * (1 << n_planes):
            n_planes += 1
        unit = largest / ((1 << n_planes) - 1)
        for i in range(len(weights)):
            weights[i] = max(1.0, np.floor(weights[i] / unit + 0.5)) if weights[i] > 0 else 0.0
        for plane in range(n_planes):
            for word in range(len(weights) >> 6):
                bits, multiples = np.int64(0), weights[64 * word :]
                for bit in range(64):
                    bits |= ((np.int64(multiples[bit]) >> plane) & 1) << bit
                planes[plane, word] = bits
        for i in range(len(weights)):
            weights[i] *= unit
        summary[UNIT], summary[PLANES] = unit, n_planes
    summary[TOTAL] = total_of(weights)


@inlined
def _add_rule_entries(
    bits: np.ndarray,
    members: np.ndarray,
    metric: Metric,
    word: int,
    n_words: int,
    masked: np.ndarray,
    row: np.ndarray,
) -> None:
    """Add one block's share to the entries of the last member, a rule, with the rules up to it."""
    n_lines, n_planes = (n_words + 7) >> 3, np.int64(metric.summary[PLANES])
    own = bits[members[len(members) - 1]][word:]
    for plane in range(n_planes):
        weights = metric.planes[plane][word:]
        for w in range(8 * n_lines):
            masked[plane, w] = own[w] & weights[w]
    for b in range(len(members)):
        if members[b] < len(bits):
            other, count = bits[members[b]][word:], 0
            for plane in range(n_planes):
                count += count_common(masked[plane], other, n_lines) << plane
            row[b] += count * metric.summary[UNIT]


@helper
def _centre(n_members: int, first: int, total: float, means: np.ndarray, gram: np.ndarray) -> None:
    for a in range(first, n_members):
        means[a] /= total
        uncentred = gram[a, a]
        for b in range(a + 1):
            gram[a, b] = gram[b, a] = gram[a, b] - total * means[a] * means[b]
        if gram[a, a] <= 1e-11 * uncentred:  # constant on these rows
            gram[a, a] = 0.0


@kernel
def extend_gram(
    terms: Terms,
    members: np.ndarray,
    first: int,
    metric: Metric,
    masked: np.ndarray,
    vector: np.ndarray,
    means: np.ndarray,
    gram: np.ndarray,
) -> None:
    """Compute the means and Gram entries of `members[first:]`; the earlier ones are known.

    `masked` (MAX_PLANES, BLOCK) uint64 and `vector` (64 * BLOCK,) are scratch.
    """
    n_rules, all_words = len(terms.bits), len(metric.weights) >> 6
    for a in range(first, len(members)):
        means[a] = 0.0
        for b in range(a + 1):
            gram[a, b] = 0.0
    for word in range(0, all_words, BLOCK):
        n_words, weights = min(BLOCK, all_words - word), metric.weights[64 * word :]
        for a in range(len(members)):
            if a >= first:
                means[a] += block_product(terms, members[a], word, n_words, weights)
            if members[a] < n_rules:
                if a >= first:
                    upto = members[: a + 1]
                    _add_rule_entries(terms.bits, upto, metric, word, n_words, masked, gram[a])
                continue
            column, low, high = dense_part(terms, members[a], word)
            for i in range(64 * n_words):
                vector[i] = weights[i] * clip(column[i], low, high)
            for b in range(0 if a >= first else first, len(members)):
                if members[b] < n_rules or b <= a:  # of two dense terms, the later takes the pair
                    entry = block_product(terms, members[b], word, n_words, vector)
                    gram[max(a, b), min(a, b)] += entry
    _centre(len(members), first, metric.summary[TOTAL], means, gram)
