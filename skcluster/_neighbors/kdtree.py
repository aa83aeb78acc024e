"""A kd-tree with tight boxes, whose points are copied into full leaves, column by column.

Nodes are numbered depth first, so a node's left child is the next node. A *slot* is a place in a
leaf; the last leaf is padded with copies of its last point.
"""

from typing import Any, NamedTuple

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.lanes import load, repeat
from skcluster._runtime.threads import parallel_map
from skcluster.distance.vector_kernels import add

LEAF = 32
MOST_LEVELS = 64

_LEAVES_PER_TASK = 1024
_SAMPLED_POINTS = 32  # choose the column to split


class KDTree(NamedTuple):
    points: Floats  # (leaves, columns, LEAF)
    rows: Integers  # the row in each slot, padding aside
    first_leaf: Integers  # for each node ...
    n_leaves: Integers
    split_columns: Integers
    split_values: Floats
    boxes: Floats  # (nodes, 2, columns): the lowest and the highest values


def build(X: Floats, n_jobs: int | None) -> KDTree:
    """Split at medians, each time along the widest column."""
    n_samples, n_features = X.shape
    n_leaves = -(-n_samples // LEAF)
    first_leaf, leaf_counts, split_columns = np.zeros((3, 2 * n_leaves - 1), np.intp)
    leaf_counts[0] = n_leaves
    points, boxes = (
        np.empty((n_leaves, n_features, LEAF)),
        np.empty((len(first_leaf), 2, n_features)),
    )
    rows, split_values = np.arange(n_samples), np.empty(len(first_leaf))
    tree = KDTree(points, rows, first_leaf, leaf_counts, split_columns, split_values, boxes)
    keys = np.empty(n_samples)

    def grow(node: int) -> list[int]:
        is_small = leaf_counts[node] <= _LEAVES_PER_TASK
        _grow(tree, X, keys, node, node + (2 * leaf_counts[node] - 1 if is_small else 1))
        return [] if is_small else [node + 1, node + 2 * int(leaf_counts[node + 1])]

    level = [0]
    while level:
        level = [child for children in parallel_map(grow, level, n_jobs) for child in children]
    _join_boxes(tree)
    return tree


def by_slot(tree: KDTree, values: np.ndarray, padding: Any) -> np.ndarray:
    """Put one value for each row into slot order."""
    out = np.full(len(tree.points) * LEAF, padding, values.dtype)
    out[: len(values)] = values[tree.rows]
    return out


@inlined
def right_child(tree: KDTree, node: int) -> int:
    return node + 2 * (tree.n_leaves[node] // 2)


@inlined
def bound_to_point(rule: Any, tree: KDTree, node: int, point: Floats) -> float:
    """A lower bound on the totals from ``point`` to the node's points, rounding included."""
    total = 0.0
    for c in range(len(point)):
        nearest = min(max(point[c], tree.boxes[node, 0, c]), tree.boxes[node, 1, c])
        total = add(rule, total, point[c], nearest)
    return total


@inlined
def bound_between(rule: Any, tree: KDTree, a: int, b: int) -> float:
    """The same between two nodes."""
    total, boxes = 0.0, tree.boxes
    for c in range(boxes.shape[2]):
        separation = max(max(boxes[a, 0, c] - boxes[b, 1, c], boxes[b, 0, c] - boxes[a, 1, c]), 0.0)
        total = add(rule, total, separation, 0.0)
    return total


@inlined
def leaf_totals(rule: Any, tree: KDTree, leaf: int, point: Floats) -> Any:
    """The totals from ``point`` to each slot of a leaf, as lanes."""
    totals = repeat(0.0, LEAF)
    for c in range(len(point)):
        totals = add(
            rule, totals, point[c], load(tree.points, (leaf * len(point) + c) * LEAF, LEAF)
        )
    return totals


@kernel
def _grow(tree: KDTree, X: Floats, keys: Floats, first_node: int, stop_node: int) -> None:
    for node in range(first_node, stop_node):
        leaf, n_leaves = tree.first_leaf[node], tree.n_leaves[node]
        start, stop = leaf * LEAF, min((leaf + n_leaves) * LEAF, len(X))
        rows = tree.rows[start:stop]
        if n_leaves == 1:
            _fill_leaf(tree, node, X, rows)
            continue
        column, node_keys, n_left = _widest_column(X, rows), keys[start:stop], n_leaves // 2
        for i in range(len(rows)):
            node_keys[i] = X[np.uintp(rows[i]), column]
        _select(node_keys, rows, n_left * LEAF)
        tree.split_columns[node], tree.split_values[node] = column, node_keys[n_left * LEAF]
        left, right = node + 1, right_child(tree, node)
        tree.first_leaf[left], tree.n_leaves[left] = leaf, n_left
        tree.first_leaf[right], tree.n_leaves[right] = leaf + n_left, n_leaves - n_left


@inlined
def _fill_leaf(tree: KDTree, node: int, X: Floats, rows: Integers) -> None:
    for c in range(X.shape[1]):
        lowest, highest = np.inf, -np.inf
        for slot in range(LEAF):
            value = X[rows[min(slot, len(rows) - 1)], c]
            tree.points[tree.first_leaf[node], c, slot] = value
            lowest, highest = min(lowest, value), max(highest, value)
        tree.boxes[node, 0, c], tree.boxes[node, 1, c] = lowest, highest


@inlined
def _widest_column(X: Floats, rows: Integers) -> int:
    widest, widest_span = 0, -1.0
    for c in range(X.shape[1]):
        lowest, highest = np.inf, -np.inf
        for i in range(0, len(rows), len(rows) // _SAMPLED_POINTS):
            lowest, highest = min(lowest, X[rows[i], c]), max(highest, X[rows[i], c])
        if highest - lowest > widest_span:
            widest, widest_span = c, highest - lowest
    return widest


@inlined
def _select(keys: Floats, rows: Integers, rank: int) -> None:
    """Quickselect: put the key of that ``rank`` in its sorted place, and ``rows`` alike."""
    start, stop, state = 0, len(keys), np.uint64(rank)
    while stop - start > 1:
        # Pivots from scattered places, so that no regular order of rows is a bad case.
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        length = np.uint64(stop - start)
        a, b = keys[start + np.intp((state >> np.uint64(24)) % length)], keys[start]
        pivot = max(min(a, b), min(max(a, b), keys[(start + stop) // 2]))
        middle = start + _partition(keys[start:stop], rows[start:stop], pivot, False)
        if middle == start:  # the pivot is the least key: set its copies aside
            middle += _partition(keys[start:stop], rows[start:stop], pivot, True)
            if rank < middle:
                return
        start, stop = (start, middle) if rank < middle else (middle, stop)


@inlined
def _partition(keys: Floats, rows: Integers, pivot: float, inclusive: bool) -> int:
    """Move the keys below the pivot to the front, without a branch, and count them."""
    n_front = np.uintp(0)
    for i in range(len(keys)):
        key, row = keys[i], rows[i]
        keys[i], rows[i] = keys[n_front], rows[n_front]
        keys[n_front], rows[n_front] = key, row
        n_front += np.uintp(key <= pivot if inclusive else key < pivot)
    return np.intp(n_front)  # type: ignore[return-value]


@kernel
def _join_boxes(tree: KDTree) -> None:
    boxes = tree.boxes
    for node in range(len(boxes) - 1, -1, -1):
        if tree.n_leaves[node] > 1:
            left, right = node + 1, right_child(tree, node)
            for c in range(boxes.shape[2]):
                boxes[node, 0, c] = min(boxes[left, 0, c], boxes[right, 0, c])
                boxes[node, 1, c] = max(boxes[left, 1, c], boxes[right, 1, c])
