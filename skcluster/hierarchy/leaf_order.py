"""The order of a tree's leaves in which neighbours are closest.

Bar-Joseph, Gifford and Jaakkola (2001), "Fast optimal leaf ordering for hierarchical clustering".
``lengths[i, j]`` is the shortest path from leaf i to leaf j through all the leaves under their
lowest common node. SciPy's ``optimal_leaf_ordering`` often misses that optimum.
"""

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import kernel
from skcluster._runtime.threads import chunks, parallel_map

_OPERATIONS_PER_TASK = 2**24

Run = tuple[int, int]  # the leaves of a node, which stand together


def shortest_order(children: Integers, matrix: Floats, n_jobs: int | None) -> Integers:
    """Reorder the leaves. ``matrix`` and the result number them from the tree's left."""
    n = len(matrix)
    runs, lengths = _runs(children), np.zeros((n, n))

    def ends(node: int) -> list[tuple[Run, Run]]:
        """Where a path through the node can start, each with where it must then stop."""
        if node < n:
            return [(runs[node], runs[node])]
        first, second = (runs[child] for child in children[node - n])
        return [(first, second), (second, first)]

    for left, right in children.tolist():
        (start, middle), stop = runs[left], runs[right][1]
        to_right = np.full((middle - start, stop - middle), np.inf)
        for outer, inner in ends(left):
            rows, via = slice(*outer), slice(*inner)
            out = to_right[outer[0] - start : outer[1] - start]
            _lower(lengths[rows, via], matrix[via, middle:stop], out, n_jobs)
        for outer, inner in ends(right):
            columns, via = slice(*outer), slice(*inner)
            out = np.full((middle - start, outer[1] - outer[0]), np.inf)
            to_inner = to_right[:, inner[0] - middle : inner[1] - middle]
            _lower(to_inner, lengths[via, columns], out, n_jobs)
            lengths[start:middle, columns], lengths[columns, start:middle] = out, out.T

    def far_side(node: int, leaf: int) -> slice:
        return next(slice(*inner) for outer, inner in ends(node) if outer[0] <= leaf < outer[1])

    middle = runs[children[-1, 0]][1]
    first, last = np.unravel_index(lengths[:middle, middle:].argmin(), (middle, n - middle))
    order, pending = [], [(2 * n - 2, int(first), int(last) + middle)]
    while pending:
        node, i, j = pending.pop()
        if node < n:
            order.append(i)
            continue
        near, far = children[node - n][:: 1 if i < j else -1]
        exits, entries = far_side(near, i), far_side(far, j)
        paths = lengths[i, exits, None] + matrix[exits, entries] + lengths[entries, j]
        a, b = np.unravel_index(paths.argmin(), paths.shape)
        pending += [(far, entries.start + int(b), j), (near, i, exits.start + int(a))]
    return np.array(order)


def _runs(children: Integers) -> list[Run]:
    n, pairs = len(children) + 1, children.tolist()
    sizes = [1] * n
    for left, right in pairs:
        sizes.append(sizes[left] + sizes[right])
    runs = [(0, n)] * len(sizes)
    for node in range(2 * n - 2, n - 1, -1):
        (left, right), (start, stop) = pairs[node - n], runs[node]
        runs[left], runs[right] = (start, start + sizes[left]), (start + sizes[left], stop)
    return runs


def _lower(a: Floats, b: Floats, out: Floats, n_jobs: int | None) -> None:
    """Lower ``out`` to the matrix product in which sums are minima and products are sums."""
    a, b = np.ascontiguousarray(a), np.ascontiguousarray(b)
    parts = chunks(len(a), _OPERATIONS_PER_TASK // b.size + 1)
    parallel_map(lambda rows: _min_plus(a[rows], b, out[rows]), parts, n_jobs)


@kernel
def _min_plus(a: Floats, b: Floats, out: Floats) -> None:
    for i in range(len(a)):
        least = out[i]
        for via in range(len(b)):
            first, second = a[i, via], b[via]
            for j in range(len(least)):
                least[j] = np.minimum(least[j], first + second[j])
