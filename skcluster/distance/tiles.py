"""Fold wide rows as a matrix product is computed: six rows against a tile, in registers.

Each pair's columns are still added in order, so an entry does not depend on its place in a block,
and swapping the two rows changes no bit. In float32, each run of ``_RUN`` columns is summed apart
and the runs in float64, which keeps the error under 1e-6 however wide the rows are.
"""

from typing import Any

import numpy as np

from skcluster._runtime.arrays import Floats
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.lanes import REGISTER_BYTES, add_into, load_like, zero_registers
from skcluster.distance.vector_kernels import add

#: Up to either size, Euclidean distances keep the last bits that decide R's ties.
MOST_NARROW_COLUMNS, MOST_ROWS_AS_IN_R = 32, 5000

ROWS = 6  # their twelve totals leave four of AVX2's registers for the operands
_RUN = 64


def is_wide(rows: Any) -> bool:
    return isinstance(rows, np.ndarray) and rows.shape[1] > MOST_NARROW_COLUMNS


def is_long_and_wide(rows: Any) -> bool:
    """Whether sums over the columns need not run in R's order."""
    return is_wide(rows) and len(rows) > MOST_ROWS_AS_IN_R


def fold(rule: Any, left: Floats, right: Floats, dtype: Any) -> Floats:
    """The rule's total for each pair of rows, with arithmetic in ``dtype``."""
    left = np.ascontiguousarray(left, dtype)
    height, width, n_lanes = len(left), len(right), REGISTER_BYTES // left.itemsize
    fill, n_registers = (_fold_on_one, 1) if width <= n_lanes else (_fold_on_two, 2)
    tile = np.zeros((left.shape[1], n_registers * n_lanes), dtype)
    out = np.zeros((height + -height % ROWS, width + -width % tile.shape[1]))
    fill(rule, left, right, _run(left), tile, out)
    return np.ascontiguousarray(out[:height, :width])


def fold_with_itself(rule: Any, rows: Floats) -> Floats:
    """The diagonal of ``fold(rule, rows, rows, rows.dtype)``, to the bit."""
    out, rows = np.zeros(len(rows)), np.ascontiguousarray(rows)
    _fold_with_itself(rule, rows, _run(rows), rows.dtype.type(0), out)
    return out


def _run(rows: Floats) -> int:
    return _RUN if rows.dtype == np.float32 else rows.shape[1]


@kernel
def _fold_on_one(
    rule: Any, left: Floats, right: Floats, run: int, tile: Floats, out: Floats
) -> None:
    _fold(rule, left, right, run, tile, zero_registers(tile, 1), out)


@kernel
def _fold_on_two(
    rule: Any, left: Floats, right: Floats, run: int, tile: Floats, out: Floats
) -> None:
    _fold(rule, left, right, run, tile, zero_registers(tile, 2), out)


@inlined
def _fold(
    rule: Any, left: Floats, right: Floats, run: int, tile: Floats, zeros: Any, out: Floats
) -> None:
    n_columns, n_lanes = tile.shape
    for first in range(0, len(right), n_lanes):
        for lane in range(min(n_lanes, len(right) - first)):
            row = right[first + lane]
            for column in range(n_columns):
                tile[column, lane] = row[column]
        for i in range(0, len(left), ROWS):
            for start in range(0, n_columns, run):
                span = start, min(start + run, n_columns)
                totals = six_totals(rule, left, i, tile, span, zeros)
                for offset in range(ROWS):
                    add_into(out, (i + offset) * out.shape[1] + first, totals[offset])


@inlined
def six_totals(
    rule: Any, rows: Floats, i: int, tile: Floats, columns: tuple[int, int], zeros: Any
) -> tuple[Any, ...]:
    """Fold the rows from ``i`` on with a tile, which is as wide as ``zeros``. The last row pads."""
    last = len(rows) - 1
    x_a, x_b, x_c = rows[i], rows[min(i + 1, last)], rows[min(i + 2, last)]
    x_d, x_e, x_f = rows[min(i + 3, last)], rows[min(i + 4, last)], rows[min(i + 5, last)]
    a = b = c = d = e = f = zeros
    for column in range(np.uintp(columns[0]), np.uintp(columns[1])):
        y = load_like(tile, np.intp(column) * tile.shape[1], zeros)
        a, b = add(rule, a, x_a[column], y), add(rule, b, x_b[column], y)
        c, d = add(rule, c, x_c[column], y), add(rule, d, x_d[column], y)
        e, f = add(rule, e, x_e[column], y), add(rule, f, x_f[column], y)
    return a, b, c, d, e, f


@kernel
def _fold_with_itself(rule: Any, rows: Floats, run: int, zero: Any, out: Floats) -> None:
    for i in range(len(rows)):
        for start in range(0, rows.shape[1], run):
            total = zero
            for value in rows[i, start : start + run]:
                total = add(rule, total, value, value)
            out[i] += total
