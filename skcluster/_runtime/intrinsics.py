"""Instructions that processors have and Python has no name for. Only kernels can call them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from skcluster._runtime.arrays import Floats
from skcluster._runtime.jit import kernel

#: The number of comparisons that :func:`bits_below` makes at once.
WORD = 64

intrinsic: Any = extending.intrinsic  # its stub keeps the typing context, which callers omit


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """The number of bits set in an integer."""
    return word(word), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start loading an element of a contiguous array. An index out of bounds is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, integer = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [pointer, integer, integer, integer])
        address = builder.bitcast(_address(context, builder, array, *arguments), pointer)
        for_reading_data = [integer(0), integer(3), integer(1)]
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=shape)
        builder.call(function, [address, *for_reading_data])

    return types.void(array, types.intp), generate


@intrinsic
def _word_below(typing: Any, values: Any, limits: Any, start: Any) -> Any:
    if not (values.layout == limits.layout == "C" and values.dtype == limits.dtype):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(context.get_value_type(values.dtype), WORD).as_pointer()
        addresses = (
            _address(context, builder, array_type, array, arguments[2])
            for array_type, array in zip((values, limits), arguments, strict=False)
        )
        sides = [builder.load(builder.bitcast(address, vector), align=1) for address in addresses]
        return builder.bitcast(builder.fcmp_ordered("<", *sides), ir.IntType(WORD))

    return types.uint64(values, limits, types.intp), generate


@kernel
def bits_below(values: Floats, limits: Floats, start: int) -> Any:
    """Set bit b if ``values[start + b] < limits[start + b]``, for up to 64 elements.

    A loop over the bits then visits the few elements that pass, with no branch for the others.
    """
    if start + WORD <= len(values):
        return _word_below(values, limits, start)
    bits = np.uint64(0)
    for offset in range(len(values) - start):
        bits |= np.uint64(values[start + offset] < limits[start + offset]) << np.uint64(offset)
    return bits


@kernel
def pop_lowest_bit(word: Any) -> tuple[Any, Any]:
    """Return the position of a uint64's lowest set bit, and the word without it."""
    below = word - np.uint64(1)
    return count_bits(below & ~word), word & below
