"""Sort rows as words are sorted, column by column, and find the equal ones.

Unlike an order by hash, this one is the same in any units, and for dense and sparse rows. A
missing value comes last.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skcluster._core.sparse_centers import cells_of
from skcluster._runtime.arrays import Flags, Floats, Integers, Rows
from skcluster._runtime.jit import dispatched, kernel
from skcluster.distance.vector_kernels import SparseRows


@dispatched
def first_difference(rows: Any, a: int, b: int) -> float:
    """Row a less row b, in the first column in which they differ; 0 if in none."""
    return rows.first_difference(a, b)


class _Dense(NamedTuple):
    X: Floats

    def first_difference(self, a: int, b: int) -> float:
        for c in range(self.X.shape[1]):
            x, y = self.X[a, c], self.X[b, c]
            if x != y and not (np.isnan(x) and np.isnan(y)):
                return 1.0 if np.isnan(x) else -1.0 if np.isnan(y) else x - y
        return 0.0


class _Sparse(NamedTuple):
    X: SparseRows

    def first_difference(self, a: int, b: int) -> float:
        (in_a, of_a), (in_b, of_b) = cells_of(self.X, a), cells_of(self.X, b)
        for cell in range(max(len(in_a), len(in_b))):
            if cell == len(in_b) or (cell < len(in_a) and in_a[cell] < in_b[cell]):
                return of_a[cell]
            if cell == len(in_a) or in_b[cell] < in_a[cell]:
                return -of_b[cell]
            if of_a[cell] != of_b[cell]:
                return of_a[cell] - of_b[cell]
        return 0.0


def sorted_distinct(X: Rows) -> tuple[Integers, Integers]:
    """A position of each distinct row, in sorted order; and each row's place among those."""
    rows: Any
    if sparse.issparse(X):
        rows, leading = _Sparse(SparseRows.of(X)), X[:, :1].toarray().ravel()
    else:
        rows, leading = _Dense(X), X[:, 0].copy()
    order = np.argsort(leading)  # NumPy's sort is the faster, and often leaves no ties
    leading = leading[order]
    is_new = np.append(True, (leading[1:] != leading[:-1]) & ~np.isnan(leading[:-1]))
    edges = np.flatnonzero(np.diff(is_new, append=True))
    ties, spare, width = edges.reshape(-1, 2) + np.array([0, 1]), np.empty_like(order), 1
    longer = ties
    while len(longer := longer[longer[:, 1] - longer[:, 0] > width]):
        _merge_runs(rows, longer, width, order, spare)
        width *= 2
    _flag_changes(rows, order, is_new)
    spare[order] = np.cumsum(is_new) - 1
    return order[is_new], spare


@kernel
def _merge_runs(rows: Any, ties: Integers, width: int, order: Integers, spare: Integers) -> None:
    """One pass of a merge sort, within each range of ``ties``."""
    for tie in range(len(ties)):
        stop = ties[tie, 1]
        for start in range(ties[tie, 0], stop - width, 2 * width):
            middle, end = start + width, min(start + 2 * width, stop)
            a, b = start, middle
            for place in range(start, end):
                if b == end or (a < middle and first_difference(rows, order[a], order[b]) <= 0):
                    spare[place], a = order[a], a + 1
                else:
                    spare[place], b = order[b], b + 1
            for place in range(start, end):
                order[place] = spare[place]


@kernel
def _flag_changes(rows: Any, order: Integers, is_new: Flags) -> None:
    for place in range(1, len(order)):
        is_new[place] = is_new[place] or first_difference(rows, order[place - 1], order[place]) != 0
