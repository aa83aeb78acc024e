"""Instructions that processors have and Python has no name for. Only kernels can call them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from skcluster._runtime.jit import inlined

intrinsic: Any = extending.intrinsic  # its stub keeps the typing context, which callers omit


def address_of(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    """Emit a pointer to element ``index`` of a C-ordered array, counted as if it were flat."""
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """The number of bits set in an integer."""
    return word(word), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start loading an element of a C-ordered array. A flat index out of bounds is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, integer = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [pointer, integer, integer, integer])
        address = builder.bitcast(address_of(context, builder, array, *arguments), pointer)
        for_reading_data = [integer(0), integer(3), integer(1)]
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=shape)
        builder.call(function, [address, *for_reading_data])

    return types.void(array, types.intp), generate


@intrinsic
def compare_and_swap(typing: Any, array: Any, index: Any, expected: Any, value: Any) -> Any:
    """In one atomic step, store ``value`` if the element is ``expected``, and say if it was."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = address_of(context, builder, array, *arguments[:2])
        return builder.extract_value(builder.cmpxchg(address, *arguments[2:], "seq_cst"), 1)

    return types.boolean(array, types.intp, array.dtype, array.dtype), generate


@inlined
def bit(position: int) -> Any:
    """The uint64 with one bit set."""
    return np.uint64(1) << np.uint64(position)


@inlined
def pop_lowest_bit(word: Any) -> tuple[int, Any]:
    """Return the position of a uint64's lowest set bit, and the word without it.

    A vector comparison gives such a word; popping visits the few lanes that passed.
    """
    below = word - np.uint64(1)
    return np.intp(count_bits(below & ~word)), word & below  # type: ignore[return-value]


@inlined
def first_at_least(ordered: np.ndarray, start: int, stop: int, value: Any) -> int:
    """Search ``ordered[start:stop]`` by halving; ``stop`` if every element is below ``value``."""
    while start < stop:
        middle = (start + stop) // 2
        if ordered[middle] < value:
            start = middle + 1
        else:
            stop = middle
    return start
