"""Products with a term matrix that is never written out: rules as bits, and clipped columns."""

from typing import NamedTuple

import numpy as np

from ensemblage.kernels.compiler import inlined, kernel, vectorised
from ensemblage.kernels.families import clip
from ensemblage.kernels.simd import masked_add, masked_sum

BLOCK = 64  # words of 64 rows: one block of a vector stays in the first cache


class Terms(NamedTuple):
    """Term j is rule j or, past the rules, a column held between two bounds.

    A line and a hinge are both such a column, up to a constant. Rows are padded with zeros to a
    multiple of 64, and a rule's words to a multiple of 8.
    """

    bits: np.ndarray  # (rules, words) uint64
    columns: np.ndarray  # (p, n)
    sources: np.ndarray  # (dense terms,) int64: rows of `columns`
    bounds: np.ndarray  # (dense terms, 2)


@inlined
def dense_part(terms: Terms, term: int, word: int) -> tuple[np.ndarray, float, float]:
    """The column of a term that is not a rule, from row `64 * word` on, and its bounds."""
    dense = term - len(terms.bits)
    column = terms.columns[terms.sources[dense]][64 * word :]
    return column, terms.bounds[dense, 0], terms.bounds[dense, 1]


@vectorised
def block_product(terms: Terms, term: int, word: int, n_words: int, vector: np.ndarray) -> float:
    """The inner product of `vector` with a term's `n_words` words of rows from `word` on."""
    if term < len(terms.bits):
        return masked_sum(terms.bits[term][word:], vector, n_words)
    column, low, high = dense_part(terms, term, word)
    total = 0.0
    for i in range(64 * n_words):
        total += clip(column[i], low, high) * vector[i]
    return total


@kernel
def products(terms: Terms, chosen: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """Set `out[j]`, for each chosen term j, to its inner product with `vector`.

    `vector` may stop short of the last rows, at a multiple of 64.
    """
    for i in range(len(chosen)):
        out[chosen[i]] = 0.0
    all_words = len(vector) >> 6
    for word in range(0, all_words, BLOCK):
        n_words, part = min(BLOCK, all_words - word), vector[64 * word :]
        for i in range(len(chosen)):
            out[chosen[i]] += block_product(terms, chosen[i], word, n_words, part)


@kernel
def combine(terms: Terms, chosen: np.ndarray, amounts: np.ndarray, out: np.ndarray) -> None:
    """Add `amounts[i]` times term `chosen[i]` to `out`."""
    all_words = len(out) >> 6
    for word in range(0, all_words, BLOCK):
        n_words, part = min(BLOCK, all_words - word), out[64 * word :]
        for i in range(len(chosen)):
            term, amount = chosen[i], amounts[i]
            if amount == 0:
                continue
            if term < len(terms.bits):
                masked_add(terms.bits[term][word:], part, n_words, amount)
            else:
                column, low, high = dense_part(terms, term, word)
                for row in range(64 * n_words):
                    part[row] += amount * clip(column[row], low, high)
