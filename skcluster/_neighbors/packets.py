"""Find, for points of a kd-tree, the cheapest other point; a leaf's points search as one *packet*.

The cost of a pair is its total divided by the sum of the two points' *eases*, which is the form of
Ward's criterion. With every ease at 1/2 it is the plain total. Points with one label never pair.
"""

from typing import Any, NamedTuple

import numpy as np

from skcluster._neighbors import kdtree
from skcluster._neighbors.kdtree import LEAF, KDTree
from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.intrinsics import bit, count_bits, pop_lowest_bit
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.lanes import bits_below, load, maximum, minimum, repeat, store
from skcluster.distance.vector_kernels import add

NOBODY = -1

_MIXED = -1  # as a node's label
_MOST_ONE_BY_ONE = 4  # queries; more are tested against a box as lanes
_OPERATIONS_PER_TASK = 2**28  # if nothing could be pruned


class Field(NamedTuple):
    """A tree and its searches, by slot. An empty slot's point is at infinity."""

    rule: Any
    tree: KDTree
    eases: Floats
    labels: Integers
    node_eases: Floats  # at least the largest in the node
    node_labels: Integers
    costs: Floats  # a search looks below this, and lowers it ...
    partners: Integers  # ... when it finds one of these


class Work(NamedTuple):
    nodes: Integers  # a stack of nodes ...
    masks: Integers  # ... with the queries that may need each
    queries: Floats
    totals: Floats


def make_field(rule: Any, points: Floats, eases: Floats, n_jobs: int | None) -> Field:
    """Index some points, each with a label of its own. Their slots come first."""
    tree = kdtree.build(points, n_jobs)
    tree.points[-1, :, (len(points) - 1) % LEAF + 1 :] = np.inf
    n_slots, n_nodes = len(tree.points) * LEAF, len(tree.boxes)
    by_slot = kdtree.by_slot(tree, eases, 0), np.arange(n_slots)
    by_node = np.empty(n_nodes), np.empty(n_nodes, np.intp)
    field = Field(rule, tree, *by_slot, *by_node, np.zeros(n_slots), np.full(n_slots, NOBODY))
    summarise_nodes(field)
    return field


def make_work(field: Field) -> Work:
    nodes, masks = np.empty(kdtree.MOST_LEVELS, np.intp), np.empty(kdtree.MOST_LEVELS, np.uint64)
    return Work(nodes, masks, np.empty((LEAF, field.tree.points.shape[1])), np.empty(LEAF))


def searches_per_task(field: Field) -> int:
    """Few enough to balance the threads and to heed Ctrl-C."""
    n_features = field.tree.points.shape[1]
    reached = min(len(field.costs), LEAF * 2**n_features)
    return int(np.clip(_OPERATIONS_PER_TASK // (reached * n_features), LEAF, 1024))


@kernel
def summarise_nodes(field: Field) -> None:
    tree, eases, labels = field.tree, field.node_eases, field.node_labels
    for node in range(len(labels) - 1, -1, -1):
        if tree.n_leaves[node] == 1:
            first = tree.first_leaf[node] * LEAF
            ease, label = 0.0, field.labels[first]
            for slot in range(first, min(first + LEAF, len(tree.rows))):
                ease = max(ease, field.eases[slot])
                label = label if field.labels[slot] == label else _MIXED
            eases[node], labels[node] = ease, label
        else:
            left, right = node + 1, kdtree.right_child(tree, node)
            eases[node] = max(eases[left], eases[right])
            labels[node] = labels[left] if labels[left] == labels[right] else _MIXED


@inlined
def next_packet(slots: Integers, start: int) -> tuple[int, Any, int]:
    """Gather the slots from ``start`` on that share a leaf: the leaf, their bits, and their end."""
    leaf, mask, stop = slots[start] // LEAF, np.uint64(0), start
    while stop < len(slots) and slots[stop] // LEAF == leaf:
        mask, stop = mask | bit(slots[stop] % LEAF), stop + 1
    return leaf, mask, stop


@kernel
def search(field: Field, leaf: int, mask: Any, work: Work) -> None:
    """Search for the points of a leaf whose bits are set. Ties fall the same for any ``mask``."""
    tree, rest, label = field.tree, mask, field.labels[leaf * LEAF + pop_lowest_bit(mask)[0]]
    while rest:
        lane, rest = pop_lowest_bit(rest)
        label = label if field.labels[leaf * LEAF + lane] == label else _MIXED
        for c in range(tree.points.shape[1]):
            work.queries[lane, c] = tree.points[leaf, c, lane]

    home, top = 0, 0
    while tree.n_leaves[home] > 1:
        left, right = home + 1, kdtree.right_child(tree, home)
        home, work.nodes[top] = (left, right) if leaf < tree.first_leaf[right] else (right, left)
        work.masks[top], top = mask, top + 1
    work.nodes[top], work.masks[top], top = home, mask, top + 1

    while top:
        top -= 1
        node = work.nodes[top]
        if label != _MIXED and field.node_labels[node] == label:
            continue
        mask = _within_reach(field, leaf, work.masks[top], node, work)
        if mask and tree.n_leaves[node] == 1:
            _scan(field, leaf, mask, tree.first_leaf[node], work)
        elif mask:
            left, right = node + 1, kdtree.right_child(tree, node)
            is_left = tree.boxes[home, 0, tree.split_columns[node]] < tree.split_values[node]
            work.nodes[top], work.nodes[top + 1] = (right, left) if is_left else (left, right)
            work.masks[top], work.masks[top + 1], top = mask, mask, top + 2


@inlined
def _within_reach(field: Field, leaf: int, mask: Any, node: int, work: Work) -> Any:
    """The queries that may find a cheaper partner in the node's box."""
    tree, first, ease = field.tree, leaf * LEAF, field.node_eases[node]
    if count_bits(mask) <= _MOST_ONE_BY_ONE:
        rest = mask
        while rest:
            lane, rest = pop_lowest_bit(rest)
            limit = field.costs[first + lane] * (field.eases[first + lane] + ease)
            if kdtree.bound_to_point(field.rule, tree, node, work.queries[lane]) >= limit:
                mask ^= bit(lane)
        return mask
    gaps, n_features = repeat(0.0, LEAF), tree.points.shape[1]
    for c in range(n_features):
        values = load(tree.points, (leaf * n_features + c) * LEAF, LEAF)
        nearest = minimum(maximum(values, tree.boxes[node, 0, c]), tree.boxes[node, 1, c])
        gaps = add(field.rule, gaps, values, nearest)
    limits = load(field.costs, first, LEAF) * (load(field.eases, first, LEAF) + ease)
    return mask & bits_below(gaps, limits)


@inlined
def _scan(field: Field, leaf: int, mask: Any, other_leaf: int, work: Work) -> None:
    first = other_leaf * LEAF
    while mask:
        lane, mask = pop_lowest_bit(mask)
        slot = leaf * LEAF + lane
        ease, cost = field.eases[slot], field.costs[slot]
        totals = kdtree.leaf_totals(field.rule, field.tree, other_leaf, work.queries[lane])
        cheaper = bits_below(totals, cost * (load(field.eases, first, LEAF) + ease))
        if cheaper:
            store(work.totals, 0, totals)
            partner = field.partners[slot]
            while cheaper:
                other, cheaper = pop_lowest_bit(cheaper)
                offer = work.totals[other] / (field.eases[first + other] + ease)
                if offer < cost and field.labels[first + other] != field.labels[slot]:
                    cost, partner = offer, first + other
            field.costs[slot], field.partners[slot] = cost, partner


@inlined
def move(tree: KDTree, slot: int, point: Floats) -> None:
    """Move a slot's point, and widen the boxes above it."""
    leaf, node = slot // LEAF, 0
    for c in range(len(point)):
        tree.points[leaf, c, slot % LEAF] = point[c]
    while True:
        for c in range(len(point)):
            tree.boxes[node, 0, c] = min(tree.boxes[node, 0, c], point[c])
            tree.boxes[node, 1, c] = max(tree.boxes[node, 1, c], point[c])
        if tree.n_leaves[node] == 1:
            return
        right = kdtree.right_child(tree, node)
        node = node + 1 if leaf < tree.first_leaf[right] else right
