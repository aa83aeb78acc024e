"""Each operation on lanes against NumPy, bit for bit, and numba as others find it afterwards."""

import itertools
import operator
import subprocess
import sys
from fractions import Fraction

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skcluster._runtime import lanes
from skcluster._runtime.lanes import load, repeat, store

BINARY = {
    "add": (operator.add, np.add),
    "subtract": (operator.sub, np.subtract),
    "multiply": (operator.mul, np.multiply),
    "divide": (operator.truediv, np.divide),
    "minimum": (lanes.minimum, lambda a, b: np.where(b < a, b, a)),
    "maximum": (lanes.maximum, lambda a, b: np.where(b > a, b, a)),
}
UNARY = {"absolute": (lanes.absolute, np.abs), "sqrt": (lanes.sqrt, np.sqrt)}
COUNT = 16


@pytest.fixture(params=[np.float32, np.float64])
def operands(request, rng):
    """Every pair of 16 values, the special ones among them. ``a`` is the same in runs of 16."""
    info = np.finfo(request.param)
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, info.max, info.smallest_subnormal, 1, -1]
    values = np.array([*special, *rng.normal(size=COUNT - len(special))], request.param)
    with np.errstate(all="ignore"):
        yield np.repeat(values, COUNT), np.tile(values, COUNT)


def assert_same_bits(found, expected):
    """But for which NaN, which IEEE 754 leaves open."""
    assert found.dtype == expected.dtype
    assert_array_equal(found, expected)
    assert_array_equal(*(np.signbit(each[~np.isnan(each)]) for each in (found, expected)))


@pytest.mark.slow
@pytest.mark.parametrize("name", BINARY)
def test_two_operands_of_which_one_may_be_a_scalar(name, operands):
    (operation, reference), (a, b) = BINARY[name], operands

    @numba.njit(error_model="numpy")
    def apply(a, b, out):
        for i in range(0, len(a), COUNT):
            store(out[0], i, operation(load(a, i, COUNT), load(b, i, COUNT)))
            store(out[1], i, operation(a[i], load(b, i, COUNT)))
            store(out[2], i, operation(load(b, i, COUNT), a[i]))
            store(out[3], i, operation(load(b, i, COUNT), 3))
            store(out[4], i, operation(0.1, load(b, i, COUNT)))  # takes the lanes' precision
        for i in range(len(a)):
            out[5, i] = operation(a[i], b[i])

    out = np.empty((6, len(a)), a.dtype)
    apply(a, b, out)
    three, tenth = np.full_like(a, 3), np.full_like(a, 0.1)
    pairs = (a, b), (a, b), (b, a), (b, three), (tenth, b), (a, b)
    assert_same_bits(out, np.array([reference(*pair) for pair in pairs]))


@pytest.mark.parametrize("name", UNARY)
def test_one_operand(name, operands):
    (operation, reference), values = UNARY[name], operands[1][:COUNT]

    @numba.njit
    def apply(values, out):
        store(out, 0, operation(load(values, 0, COUNT)))
        for i in range(COUNT):
            out[1, i] = operation(values[i])

    out = np.empty((2, COUNT), values.dtype)
    apply(values, out)
    assert_same_bits(out, np.array([reference(values)] * 2))


def test_comparisons_are_strict_and_false_for_nan(operands):
    a, b = operands

    @numba.njit
    def apply(a, b, chosen, words):
        for i in range(0, len(a), COUNT):
            x, y = load(a, i, COUNT), load(b, i, COUNT)
            store(chosen, i, lanes.where_below(x, y, 7, y))
            words[0, i // COUNT] = lanes.bits_below(x, y)
            words[1, i // COUNT] = lanes.bits_below(y, a[i])

    chosen, words = np.empty_like(a), np.empty((2, COUNT), np.uint64)
    apply(a, b, chosen, words)
    assert_same_bits(chosen, np.where(a < b, a.dtype.type(7), b))
    assert_array_equal(words, np.reshape([a < b, b < a], (2, COUNT, COUNT)) @ 2 ** np.arange(COUNT))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_multiply_add_rounds_once_or_twice_and_the_operators_always_twice(dtype, rng):
    a, b = rng.normal(size=(2, COUNT)).astype(dtype)
    c = -a * b  # what is left is the product's rounding error, which a float holds exactly

    @numba.njit
    def apply(a, b, c, out):
        x, y, z = load(a, 0, COUNT), load(b, 0, COUNT), load(c, 0, COUNT)
        store(out[0], 0, lanes.multiply_add(x, y, z))
        store(out[1], 0, x * y + z)
        store(out[2], 0, lanes.multiply_add(-2, y, z))

    out = np.empty((3, COUNT), dtype)
    apply(a, b, c, out)
    exact = ([Fraction(float(value)) for value in each] for each in (a, b, c))
    once = [float(x * y + z) for x, y, z in zip(*exact, strict=True)]
    assert out[0].tolist() in (once, [0] * COUNT)
    assert_same_bits(out[1:], np.array([a * b + c, -2 * b + c]))


@pytest.mark.parametrize(
    ("dtype", "count"), list(itertools.product([np.float32, np.float64], [1, 5, 32, 64]))
)
def test_any_count_at_any_flat_index_touches_only_its_own_elements(dtype, count):
    @numba.njit
    def apply(source, out):
        store(out, 3, load(source, 7, count))
        store(out, 101, repeat(source[0, 2], count))
        return lanes.bits_below(load(source, 0, count), np.inf)

    source, out = np.arange(200, dtype=dtype).reshape(20, 10), np.zeros((20, 10), dtype)
    assert apply(source, out) == 2**count - 1
    expected = np.zeros(200, dtype)
    expected[3 : 3 + count], expected[101 : 101 + count] = np.arange(7, 7 + count), 2
    assert_array_equal(out.ravel(), expected)


def test_bounds_are_checked_on_request():
    @numba.njit(boundscheck=True)
    def copy(source, i, out, j):
        store(out, j, load(source, i, 4))

    source, out = np.arange(6.0), np.zeros(6)
    copy(source, 2, out, 2)
    assert_array_equal(out, [0, 0, 2, 3, 4, 5])
    for i, j in (3, 0), (0, 3), (-1, 0):
        with pytest.raises(IndexError):
            copy(source, i, out, j)


@pytest.mark.parametrize(
    ("source", "out"),
    [
        (np.zeros(8)[::2], np.zeros(4)),
        (np.zeros(4), np.zeros(8)[::2]),
        (np.zeros(4, "f4"), np.zeros(4)),
    ],
    ids=["strided load", "strided store", "other precision"],
)
def test_arrays_that_would_be_misread_do_not_compile(source, out):
    with pytest.raises(numba.TypingError):
        numba.njit(lambda source, out: store(out, 0, load(source, 0, 4)))(source, out)


BYSTANDER = """
import numba, numpy as np

def behaviour():
    def arithmetic(a, b): return a + b, a - b, a * b, a / b
    def builtins(a, b): return min(a, b), max(a, b), abs(a)
    def others(s, t): return s + s, s * 2, t + t, [1] * 2, min(t), np.ones(2) / 2 - 1
    def ill_typed(a): return max(a, "text")
    scalars = [(7, 2), (np.int8(-7), np.float32(2)), (np.nan, 1.0), (-0.0, 1), (1.0, 0.0)]
    calls = [(arithmetic, pair) for pair in [*scalars, (1j, 2), (np.arange(3), 2.0), (1, "a")]]
    calls += [(builtins, pair) for pair in [*scalars, (1.0, np.nan)]]
    calls += [(others, ("ab", (2, 1))), (ill_typed, (1.0,))]
    seen = []
    for function, arguments in calls:
        compiled = numba.njit(function)
        try:
            seen.append(repr((compiled(*arguments), compiled.nopython_signatures)))
        except Exception as error:
            seen.append(type(error).__name__)
    return seen, {name: repr(v) for name, v in vars(numba.config).items() if name.isupper()}

def rules():
    context = numba.core.registry.cpu_target.typing_context
    context.refresh()
    return [len(context.resolve_value_type(function).templates) for function in (min, max, abs)]

before = behaviour(), rules()
import skcluster
skcluster.KMeansR(2).fit([[0], [1], [8], [9]])
assert (behaviour(), rules()) == before
print(before[0][0].count("TypingError"), before[0][0].count("ZeroDivisionError"))
"""


@pytest.mark.slow
def test_other_users_of_numba_notice_nothing():
    printed = subprocess.check_output([sys.executable, "-c", BYSTANDER], text=True)
    assert printed.split() == ["2", "1"]
