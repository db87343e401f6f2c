"""Processor instructions that Numba does not reach by itself, as portable LLVM vector code.

Arrays are contiguous, and read as flat. Bit `i % 64` of word `i // 64` stands for row `i`.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_BIT, _BYTE, _LANE, _WORD = (ir.IntType(width) for width in (1, 8, 32, 64))
_FOUR_FLOATS, _EIGHT_FLOATS = (ir.VectorType(ir.DoubleType(), lanes) for lanes in (4, 8))
_EIGHT_WORDS = ir.VectorType(_WORD, 8)


def _instruction(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *values)` into an intrinsic. An array arrives as its data pointer."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(
                    signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True
                )
            ]
            value = emit(builder, *values)
            return context.get_dummy_value() if value is None else value

        def type_it(_context: Any, *arguments: Any) -> Any:
            return result(types.StarArgTuple.from_types(arguments)), generate

        type_it.__name__ = emit.__name__
        return intrinsic(type_it)

    return define


def _at(builder: Any, data: Any, kind: Any, index: Any) -> Any:
    """The address of the `index`-th value of type `kind`."""
    return builder.gep(builder.bitcast(data, kind.as_pointer()), [index], source_etype=kind)


def _load(builder: Any, data: Any, kind: Any, index: Any) -> Any:
    return builder.load(_at(builder, data, kind, index), align=1, typ=kind)


def _masked(builder: Any, floats: Any, words: Any, index: Any) -> Any:
    """Eight floats, with zeros where the `index`-th eight bits are not set.

    Adding those zeros is three times as fast as a masked store, where that is no one instruction.
    """
    bits = builder.bitcast(_load(builder, words, _BYTE, index), ir.VectorType(_BIT, 8))
    return builder.select(bits, floats, _EIGHT_FLOATS(None))


def _sum_lanes(builder: Any, vector: Any, add: Any) -> Any:
    for half in (4, 2, 1):
        upper = ir.VectorType(_LANE, 8)([(lane + half) % 8 for lane in range(8)])
        vector = add(vector, builder.shuffle_vector(vector, vector, upper))
    return builder.extract_element(vector, _LANE(0))


@_instruction(types.void)
def expect_short_loops(builder: Any) -> None:
    """Keep the compiler from unrolling this function's loops, as each remainder is mispredicted."""
    builder.function.attributes.add("optsize")


@_instruction(types.int64)
def lowest_bit(builder: Any, word: Any) -> Any:
    """The position of a word's lowest set bit, or 64 if it has none."""
    return builder.cttz(word, _BIT(0))


@_instruction(types.int64)
def count_bits(builder: Any, word: Any) -> Any:
    """The number of set bits in a word."""
    return builder.ctpop(word)


@_instruction(types.int64)
def bits_of_float(builder: Any, value: Any) -> Any:
    """The 64 bits of a float64. For floats of positive sign, they sort as the floats do."""
    return builder.bitcast(value, _WORD)


@_instruction(types.float64)
def float_from_bits(builder: Any, word: Any) -> Any:
    """The float64 that has these 64 bits."""
    return builder.bitcast(word, ir.DoubleType())


@_instruction(types.uint64)
def pack_word(builder: Any, flags: Any, word: Any) -> Any:
    """One bit for each of the 64 bytes from `flags[64 * word]`, set where the byte is not zero."""
    kind = ir.VectorType(_BYTE, 64)
    is_set = builder.icmp_unsigned("!=", _load(builder, flags, kind, word), kind(None))
    return builder.bitcast(is_set, _WORD)


@_instruction(types.void)
def add_four(builder: Any, target: Any, to: Any, source: Any, at: Any) -> None:
    """Add the `at`-th four floats of `source` to the `to`-th four of `target`."""
    total = builder.fadd(
        *(_load(builder, d, _FOUR_FLOATS, i) for d, i in ((target, to), (source, at)))
    )
    builder.store(total, _at(builder, target, _FOUR_FLOATS, to), align=1)


@_instruction(types.float64)
def masked_sum(builder: Any, words: Any, values: Any, n_words: Any) -> Any:
    """The sum of the first `64 * n_words` values whose bit is set."""
    sums = [cgutils.alloca_once_value(builder, _EIGHT_FLOATS(None)) for _ in range(4)]
    with cgutils.for_range(builder, n_words) as loop:
        for part, running in enumerate(2 * sums):
            index = builder.add(builder.mul(loop.index, _WORD(8)), _WORD(part))
            chosen = _masked(builder, _load(builder, values, _EIGHT_FLOATS, index), words, index)
            builder.store(builder.fadd(builder.load(running), chosen), running)
    parts = [builder.load(running) for running in sums]
    while len(parts) > 1:
        parts = [builder.fadd(*pair) for pair in zip(parts[::2], parts[1::2], strict=True)]
    return _sum_lanes(builder, parts[0], builder.fadd)


@_instruction(types.void)
def masked_add(builder: Any, words: Any, values: Any, n_words: Any, amount: Any) -> None:
    """Add `amount` to each of the first `64 * n_words` values whose bit is set."""
    first = builder.insert_element(_EIGHT_FLOATS(None), amount, _LANE(0))
    amounts = builder.shuffle_vector(first, first, ir.VectorType(_LANE, 8)(None))
    with cgutils.for_range(builder, builder.mul(n_words, _WORD(8))) as loop:
        before = _load(builder, values, _EIGHT_FLOATS, loop.index)
        after = builder.fadd(before, _masked(builder, amounts, words, loop.index))
        builder.store(after, _at(builder, values, _EIGHT_FLOATS, loop.index), align=1)


@_instruction(types.int64)
def count_common(builder: Any, first: Any, second: Any, n_lines: Any) -> Any:
    """How many of the first `512 * n_lines` bits are set in both arrays of words."""
    popcount = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_EIGHT_WORDS, [_EIGHT_WORDS]), "llvm.ctpop.v8i64"
    )
    running = cgutils.alloca_once_value(builder, _EIGHT_WORDS(None))
    with cgutils.for_range(builder, n_lines) as loop:
        both = builder.and_(*(_load(builder, w, _EIGHT_WORDS, loop.index) for w in (first, second)))
        builder.store(builder.add(builder.load(running), builder.call(popcount, [both])), running)
    return _sum_lanes(builder, builder.load(running), builder.add)
