"""Bit operations on windows: up to 32 bases in a uint64, the first in the two highest bits."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wherefrom.core.jit import subroutine
from wherefrom.core.sequences import EACH_BASE, Words

# numba turns a mix of signed and unsigned integers into floats or signed ones, so constants are unsigned too.
Bits = Any
ZERO, ONE, TWO, THREE = (np.uint64(value) for value in range(4))
LAST_BASE = np.uint64(62)  # bits before it in a window
LANES = 16  # in a vector of 32-bit integers
# HEAD[n] masks the first n bases.
HEAD = np.array([2**64 - 4 ** (32 - bases) for bases in range(33)], np.uint64)


@intrinsic  # type: ignore[untyped-decorator]
def popcount(_context: Any, _bits: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, _signature, values: builder.ctpop(values[0])


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_context: Any, array: Any, index: Any) -> Any:
    """Start loading an element of a flat array into the cache."""

    def build(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        element = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(element, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))])

    return types.void(array, index), build


@intrinsic  # type: ignore[untyped-decorator]
def close_lanes(_context: Any, texts: Any, first: Any, one: Any, other: Any, mask: Any, most: Any) -> Any:
    """A bit for each of `LANES` texts of 16 bases, set if at most `most` masked bases differ from both patterns.

    It is spelled out in vectors because the compiler would leave so short a loop scalar.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(cgutils.int32_t, LANES)

        def spread(value: Any, kind: Any) -> Any:
            lane = builder.insert_element(
                vector(None), context.cast(builder, value, kind, types.int32), vector.element(0)
            )
            return builder.shuffle_vector(lane, lane, vector(None))

        start = builder.gep(context.make_array(texts)(context, builder, values[0]).data, [values[1]])
        text = builder.load(builder.bitcast(start, vector.as_pointer()), align=4)
        *patterns, differing, limit = map(spread, values[2:], signature.args[2:])
        for pattern in patterns:
            bits = builder.xor(text, pattern)
            differing = builder.and_(differing, builder.or_(bits, builder.lshr(bits, vector([1] * LANES))))
        count = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector]), f"llvm.ctpop.v{LANES}i32"
        )
        close = builder.icmp_signed("<=", builder.call(count, [differing]), limit)
        return builder.zext(builder.bitcast(close, ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(texts, first, one, other, mask, most), build


@subroutine(_nrt=False, inline="always")
def window(words: Words, word: Bits, ahead: Bits) -> Bits:
    """The 32 bases that begin `ahead` bits into a word."""
    return words[word] << ahead | words[word + ONE] >> TWO >> LAST_BASE - ahead


@subroutine
def trailing_zeros(bits: Bits) -> Bits:
    return np.uint64(popcount(~bits & (bits - ONE)))


@subroutine
def differences(first: Bits, second: Bits) -> Bits:
    """One bit for each base that differs."""
    bits = first ^ second
    return (bits | bits >> ONE) & EACH_BASE
