"""Bit operations on windows: up to 32 bases in a uint64, the first in the two highest bits."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wherefrom.core.jit import subroutine

# numba turns a mix of signed and unsigned integers into floats or signed ones, so constants are unsigned too.
Bits = Any
ZERO, ONE, TWO, THREE = (np.uint64(value) for value in range(4))
EACH_BASE = np.uint64(0x5555555555555555)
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


@subroutine
def differences(first: Bits, second: Bits) -> Bits:
    """One bit for each base that differs."""
    bits = first ^ second
    return (bits | bits >> ONE) & EACH_BASE
