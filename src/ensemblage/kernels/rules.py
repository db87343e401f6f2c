"""Rules as bits: which rows meet every one of a rule's tests."""

from typing import NamedTuple

import numpy as np

from ensemblage.kernels.compiler import inlined, kernel
from ensemblage.kernels.simd import pack_word

WORDS = 16  # of 64 rows, worked on at once: the bits of all tests then stay in the cache


class Tests(NamedTuple):
    """Questions about one column each: `low < x <= high`, or whether a level is in a set."""

    sources: np.ndarray  # (tests,) int64: rows of the table's values
    bounds: np.ndarray  # (tests, 2)
    missing: np.ndarray  # (tests,) bool: the answer for a missing value
    offsets: np.ndarray  # (tests,) int64: where a set's flags start in `members`, or -1
    members: np.ndarray  # uint8: one flag for each level of each set


@inlined
def _answer(tests: Tests, test: int, column: np.ndarray, flags: np.ndarray) -> None:
    low, high, missing = tests.bounds[test, 0], tests.bounds[test, 1], tests.missing[test]
    if tests.offsets[test] < 0:
        for i in range(len(column)):
            value = column[i]
            flags[i] = ((value > low) & (value <= high)) | ((value != value) & missing)
    else:
        members = tests.members[tests.offsets[test] :]
        for i in range(len(column)):
            flags[i] = members[np.uint32(column[i])] if column[i] == column[i] else missing


@kernel
def rule_bits(
    values: np.ndarray,
    tests: Tests,
    literals: np.ndarray,
    flags: np.ndarray,
    answers: np.ndarray,
    bits: np.ndarray,
) -> None:
    """Fill `bits` (rules, words) for the rows of `values` (columns, n). Later bits are arbitrary.

    A rule is a row of `literals`: twice a test's number, plus 1 if it must fail, until a -1.
    `flags` (64 * WORDS,) uint8 and `answers` (tests, WORDS) uint64 are scratch.
    """
    for start in range(0, bits.shape[1], WORDS):
        n_words = min(WORDS, bits.shape[1] - start)
        for test in range(len(tests.sources)):
            _answer(
                tests, test, values[tests.sources[test]][64 * start : 64 * (start + WORDS)], flags
            )
            for word in range(n_words):
                answers[test, word] = pack_word(flags, word)
        for rule in range(len(literals)):
            words = bits[rule][start:]
            for word in range(n_words):
                words[word] = ~np.uint64(0)
            for literal in literals[rule]:
                if literal < 0:
                    break
                answer, flip = answers[literal >> 1], np.uint64(-(literal & 1))
                for word in range(n_words):
                    words[word] &= answer[word] ^ flip
