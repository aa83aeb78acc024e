"""Kernels for correlations between rows, over the columns that each two of them share."""

import math
from typing import NamedTuple

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import inlined, kernel, summing_kernel
from skcluster._runtime.lanes import maximum, minimum

_LEAST_IN_FLOAT32 = 0.01  # its error of 1e-6 would take the leading digits of a smaller distance


class Ranked(NamedTuple):
    ranks: Integers  # from 1 and equal on ties; 0 where a value is missing
    orders: Integers  # each row's columns by rising rank


@kernel
def from_products(left_norms: Floats, right_norms: Floats, out: Floats) -> None:
    """Turn dot products into one less the cosine. The norms are squared."""
    for i in range(len(left_norms)):
        row, norm = out[i], left_norms[i]
        for j in range(len(right_norms)):
            # The root of the product, unlike the product of the roots, is exact for equal rows.
            row[j] = minimum(maximum(1 - row[j] / np.sqrt(norm * right_norms[j]), 0.0), 2.0)


@summing_kernel
def mend_small_angles(left: Floats, right: Floats, out: Floats) -> None:
    """Compute again, in float64, the distances between float32 rows that point nearly one way."""
    for i in range(len(left)):
        x, row = left[i], out[i]
        n_small = 0
        for j in range(len(row)):  # vectorised, so ordinary rows hardly pay
            n_small += row[j] < _LEAST_IN_FLOAT32
        for j in range(len(row) if n_small else 0):
            if row[j] < _LEAST_IN_FLOAT32:
                xx = xy = yy = 0.0
                y = right[j]
                for c in range(len(x)):
                    a, b = np.float64(x[c]), np.float64(y[c])
                    xx, xy, yy = xx + a * a, xy + a * b, yy + b * b
                row[j] = max(1 - xy / math.sqrt(xx * yy), 0.0)


@kernel
def centred_ranks(rows: Floats, orders: Integers, out: Floats) -> None:
    """Each row's average ranks less their mean; all NaN if it has a NaN, which sorts last."""
    for i in range(len(rows)):
        row, order, start = rows[i], orders[i], 0
        while start < len(order):
            stop = _end_of_ties(row, order, start)
            for c in order[start:stop]:
                out[i, c] = np.nan if np.isnan(row[order[-1]]) else (start + stop - len(order)) / 2
            start = stop


@kernel
def cosines(left: Floats, right: Floats, centred: bool, work: Floats, out: Floats) -> None:
    """The cosine of each two rows' shared values; if ``centred``, Pearson's correlation."""
    for i in range(len(left)):
        for j in range(len(right)):
            n_shared = 0
            for c in range(left.shape[1]):
                work[0, n_shared], work[1, n_shared] = left[i, c], right[j, c]
                n_shared += not np.isnan(left[i, c] - right[j, c])
            out[i, j] = _cosine(work[0, :n_shared], work[1, :n_shared], centred)


@kernel
def spearmans(left: Ranked, right: Ranked, work: Floats, out: Floats) -> None:
    """Rank each two rows' shared values anew, and correlate those ranks."""
    for i in range(len(left.ranks)):
        for j in range(len(right.ranks)):
            x, y = left.ranks[i], right.ranks[j]
            _centred_ranks(x, left.orders[i], y, work[0])
            _centred_ranks(y, right.orders[j], x, work[1])
            out[i, j] = _cosine(work[0], work[1], False)


@kernel
def kendalls(left: Ranked, right_ranks: Integers, work: Integers, out: Floats) -> None:
    """Kendall's tau-b: concordant less discordant pairs of columns, over those that are not tied.

    Columns are visited in the left row's order while a Fenwick tree counts the right row's ranks so
    far, which takes O(p log p) for two rows.
    """
    n_features = left.ranks.shape[1]
    tree, equal = work[0], work[1]
    for i in range(len(left.ranks)):
        x, order = left.ranks[i], left.orders[i]
        for j in range(len(right_ranks)):
            y = right_ranks[j]
            tree[:] = 0
            equal[:] = 0
            balance = untied_x = tied_y = n_entered = start = 0
            while start < n_features:
                stop = _end_of_ties(x, order, start)
                for c in order[start:stop]:  # columns tied in x never pair
                    if x[c] and y[c]:
                        below, node = 0, y[c] - 1
                        while node > 0:
                            below += tree[node]
                            node -= node & -node
                        balance += below - (n_entered - below - equal[y[c]])
                        untied_x += n_entered
                for c in order[start:stop]:
                    if x[c] and y[c]:
                        node, n_entered, tied_y = y[c], n_entered + 1, tied_y + equal[y[c]]
                        equal[node] += 1
                        while node <= n_features:
                            tree[node] += 1
                            node += node & -node
                start = stop
            untied_y = n_entered * (n_entered - 1) // 2 - tied_y
            out[i, j] = balance / math.sqrt(1.0 * untied_x * untied_y)


@inlined
def _cosine(x: Floats, y: Floats, centred: bool) -> float:
    x_first = y_first = x_mean = y_mean = 0.0
    if centred and len(x):
        x_first, y_first = x[0], y[0]  # taken away first, so that a constant row is exactly zero
        for c in range(len(x)):
            x_mean, y_mean = x_mean + (x[c] - x_first), y_mean + (y[c] - y_first)
        x_mean, y_mean = x_mean / len(x), y_mean / len(x)
    xx = xy = yy = 0.0
    for c in range(len(x)):
        a, b = x[c] - x_first - x_mean, y[c] - y_first - y_mean
        xx, xy, yy = xx + a * a, xy + a * b, yy + b * b
    return xy / math.sqrt(xx * yy)


@inlined
def _end_of_ties(ranks: np.ndarray, order: Integers, start: int) -> int:
    stop = start + 1
    while stop < len(order) and ranks[order[stop]] == ranks[order[start]]:
        stop += 1
    return stop


@inlined
def _centred_ranks(ranks: Integers, order: Integers, other: Integers, out: Floats) -> None:
    """Average ranks, less their mean, in the columns that ``other`` has too; 0 in the rest."""
    n_shared = n_below = start = 0
    for c in range(len(ranks)):
        n_shared += ranks[c] > 0 and other[c] > 0
    while start < len(order):
        stop, n_tied = _end_of_ties(ranks, order, start), 0
        for c in order[start:stop]:
            n_tied += ranks[c] > 0 and other[c] > 0
        for c in order[start:stop]:
            out[c] = n_below + (n_tied - n_shared) / 2 if ranks[c] and other[c] else 0.0
        n_below, start = n_below + n_tied, stop
