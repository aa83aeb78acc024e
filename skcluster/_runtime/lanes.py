"""Short vectors of floats that live in registers, for kernels that numba cannot vectorise itself.

Lanes take ``+ - * /`` and the functions here, and a scalar operand stands for itself in every lane.
Each lane rounds exactly as a scalar would. LLVM maps any count of lanes onto the registers that
the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from skcluster._runtime.intrinsics import address_of, intrinsic

_GIVEN_FEATURES = getattr(config, "CPU_FEATURES", None)
_FEATURES = get_host_cpu_features() if _GIVEN_FEATURES is None else _GIVEN_FEATURES

#: The size of a vector register, on the processor that numba compiles for.
REGISTER_BYTES = 64 if "+avx512f" in _FEATURES else 32


class LanesType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({count} x {dtype})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _pointer(context: Any, builder: Any, array_type: Any, lanes: LanesType, arguments: Any) -> Any:
    array, index = arguments[:2]
    if context.enable_boundscheck:
        size = context.make_array(array_type)(context, builder, array).nitems
        cgutils.do_boundscheck(context, builder, index, size)
        cgutils.do_boundscheck(
            context, builder, builder.add(index, index.type(lanes.count - 1)), size
        )
    address = address_of(context, builder, array_type, array, index)
    return builder.bitcast(address, context.get_value_type(lanes).as_pointer())


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, lanes: Any) -> Any:
    if given == lanes:
        return value
    if not isinstance(lanes, LanesType):
        return context.cast(builder, value, given, lanes)
    vector, integer = context.get_value_type(lanes), ir.IntType(32)
    scalar = context.cast(builder, value, given, lanes.dtype)
    first = builder.insert_element(vector(ir.Undefined), scalar, integer(0))
    return builder.shuffle_vector(first, first, ir.VectorType(integer, lanes.count)(None))


def _lanewise(operands: tuple[Any, ...], emit: Callable[..., Any], result: Any = None) -> Any:
    """Type and generate an operation on lanes and scalars; ``emit`` sees only vectors."""
    floats = types.float32 if set(operands) == {types.float32} else types.float64
    lanes = next((operand for operand in operands if isinstance(operand, LanesType)), floats)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, operands, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair, lanes) for pair in pairs))

    return (result or lanes)(*operands), generate


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    vector = vectors[0].type
    is_vector = isinstance(vector, ir.VectorType)
    kind = f"v{vector.count}{vector.element.intrinsic_name}" if is_vector else vector.intrinsic_name
    full_name = f"llvm.{name}.{kind}"
    shape = ir.FunctionType(vector, [vector] * len(vectors))
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, full_name), vectors)


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """Load ``count`` (a constant) elements of a C-ordered array, from a flat index."""
    if array.layout != "C" or not isinstance(count, types.IntegerLiteral):
        return None
    lanes = LanesType(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, array, lanes, arguments), align=1)

    return lanes(array, types.intp, count), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Store lanes in a C-ordered array, from a flat index."""
    if array.layout != "C" or array.dtype != lanes.dtype:
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, array, lanes, arguments), align=1)

    return types.void(array, types.intp, lanes), generate


@intrinsic(prefer_literal=True)
def repeat(typing: Any, value: Any, count: Any) -> Any:
    """Put a float in each of ``count`` (a constant) lanes."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = LanesType(value, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_lanes(context, builder, arguments[0], value, lanes)

    return lanes(value, count), generate


@intrinsic
def load_like(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Load as many elements of a C-ordered array as there are ``lanes``, from a flat index."""
    if array.layout != "C" or array.dtype != lanes.dtype:
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, array, lanes, arguments), align=1)

    return lanes(array, types.intp, lanes), generate


@intrinsic(prefer_literal=True)
def zero_registers(typing: Any, array: Any, count: Any) -> Any:
    """Zeros of the array's type, in ``count`` (a constant) of the processor's widest registers."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = LanesType(array.dtype, 8 * count.literal_value * REGISTER_BYTES // array.dtype.bitwidth)
    return lanes(array, count), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic
def add_into(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Add lanes to a C-ordered array of floats at least as precise, from a flat index."""
    wide = LanesType(array.dtype, lanes.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, terms = _pointer(context, builder, array, wide, arguments), arguments[2]
        if wide != lanes:
            terms = builder.fpext(terms, context.get_value_type(wide))
        builder.store(builder.fadd(builder.load(pointer, align=1), terms), pointer, align=1)

    return (types.void(array, types.intp, lanes), generate) if array.layout == "C" else None


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``, rounded once or twice, whichever the processor does faster."""
    return _lanewise((a, b, c), lambda builder, *vectors: _call(builder, "fmuladd", *vectors))


@intrinsic
def where_below(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """``then`` in the lanes where ``a < b``, else ``otherwise``."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _lanewise((a, b, then, otherwise), emit)


@intrinsic
def bits_below(typing: Any, a: Any, b: Any) -> Any:
    """A uint64 with a bit set for each lane where ``a < b``."""
    return _lanewise((a, b), lambda builder, a, b: _bits(builder, "<", a, b), types.uint64)


@intrinsic
def bits_at_most(typing: Any, a: Any, b: Any) -> Any:
    """The same where ``a <= b``."""
    return _lanewise((a, b), lambda builder, a, b: _bits(builder, "<=", a, b), types.uint64)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    """``b`` where it is below ``a``, else ``a``. It takes two floats too."""
    return _lanewise((a, b), lambda builder, a, b: _choose(builder, "<", a, b))


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    """``b`` where it is above ``a``, else ``a``. It takes two floats too."""
    return _lanewise((a, b), lambda builder, a, b: _choose(builder, ">", a, b))


@intrinsic
def least_of(typing: Any, lanes: Any) -> Any:
    """The least of the lanes, whose count is a power of two."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, count, integer = arguments[0], lanes.count, ir.IntType(32)
        while count := count // 2:
            places = ir.VectorType(integer, lanes.count)([i ^ count for i in range(lanes.count)])
            vector = _choose(builder, "<", vector, builder.shuffle_vector(vector, vector, places))
        return builder.extract_element(vector, integer(0))

    return lanes.dtype(lanes), generate


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    """The absolute value of lanes, or of a float."""
    return _lanewise((a,), lambda builder, a: _call(builder, "fabs", a))


@intrinsic
def sqrt(typing: Any, a: Any) -> Any:
    """The square root of lanes, or of a float."""
    return _lanewise((a,), lambda builder, a: _call(builder, "sqrt", a))


def _bits(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(comparison, a, b), ir.IntType(a.type.count))
    return builder.zext(bits, ir.IntType(64))


def _choose(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, b, a), b, a)


def _define(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Teach numba a Python operator for lanes, without compiling any wrapper."""

    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, operands: Any, keywords: Any) -> Any:
            if any(isinstance(operand, LanesType) for operand in operands):
                return _lanewise(operands, emit)[0]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _lanewise(signature.args, emit)[1](context, builder, signature, arguments)

    pairs = [(LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)]
    for operands in pairs:
        lower_builtin(function, *operands)(generate)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
