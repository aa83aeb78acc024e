"""Find, for points of a kd-tree, the cheapest other point: its *partner*.

The cost of a pair is its total divided by the sum of the two points' inverse sizes. For squared
distances, that is Ward's criterion: the rise in the sum of squares if the two were merged. Points
with one label never pair. The queries of one leaf walk the tree together.

Points may have *floors*, and a pair then costs at least the floor of either.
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
UNWEIGHTED = 0.5  # as every inverse size, it makes each cost the plain total

_MIXED = -1  # as a node's label
_MOST_ONE_BY_ONE = 4  # queries; more are tested against a box as lanes
_OPERATIONS_PER_TASK = 2**28  # if nothing could be pruned


class PartnerSearch(NamedTuple):
    """A tree and its searches, by slot. An empty slot's point is at infinity."""

    rule: Any
    tree: KDTree
    inverse_sizes: Floats
    labels: Integers
    node_inverse_sizes: Floats  # at least the largest in the node
    node_labels: Integers
    costs: Floats  # a search looks below this, and lowers it ...
    partners: Integers  # ... when it finds one of these
    floors: Floats
    node_floors: Floats  # the lowest in the node


class Work(NamedTuple):
    nodes: Integers  # a stack of nodes ...
    masks: Integers  # ... with the queries that may need each
    queries: Floats
    totals: Floats


def prepare(
    rule: Any,
    points: Floats,
    inverse_sizes: Floats,
    n_jobs: int | None,
    floors: Floats | None = None,
) -> PartnerSearch:
    """Index some points, each with a label of its own. Their slots come first."""
    tree = kdtree.build(points, n_jobs)
    tree.points[-1, :, (len(points) - 1) % LEAF + 1 :] = np.inf
    n_slots, n_nodes = len(tree.points) * LEAF, len(tree.boxes)
    by_slot = kdtree.by_slot(tree, inverse_sizes, 0), np.arange(n_slots)
    by_node = np.empty(n_nodes), np.empty(n_nodes, np.intp)
    floors = np.zeros(n_slots) if floors is None else kdtree.by_slot(tree, floors, np.inf)
    found = floors.copy(), np.full(n_slots, NOBODY)
    search = PartnerSearch(rule, tree, *by_slot, *by_node, *found, floors, np.empty(n_nodes))
    summarise_nodes(search)
    return search


def make_work(search: PartnerSearch) -> Work:
    nodes, masks = np.empty(kdtree.MOST_LEVELS, np.intp), np.empty(kdtree.MOST_LEVELS, np.uint64)
    return Work(nodes, masks, np.empty((LEAF, search.tree.points.shape[1])), np.empty(LEAF))


def searches_per_task(search: PartnerSearch) -> int:
    """Few enough to balance the threads and to heed Ctrl-C."""
    n_features = search.tree.points.shape[1]
    n_visited = min(len(search.costs), LEAF * 2**n_features)
    return int(np.clip(_OPERATIONS_PER_TASK // (n_visited * n_features), LEAF, 1024))


@kernel
def summarise_nodes(search: PartnerSearch) -> None:
    tree, inverse_sizes, labels = search.tree, search.node_inverse_sizes, search.node_labels
    floors = search.node_floors
    for node in range(len(labels) - 1, -1, -1):
        if tree.n_leaves[node] == 1:
            first = tree.first_leaf[node] * LEAF
            inverse_size, label, floor = 0.0, search.labels[first], np.inf
            for slot in range(first, min(first + LEAF, len(tree.rows))):
                inverse_size = max(inverse_size, search.inverse_sizes[slot])
                label = label if search.labels[slot] == label else _MIXED
                floor = min(floor, search.floors[slot])
            inverse_sizes[node], labels[node], floors[node] = inverse_size, label, floor
        else:
            left, right = node + 1, kdtree.right_child(tree, node)
            inverse_sizes[node] = max(inverse_sizes[left], inverse_sizes[right])
            labels[node] = labels[left] if labels[left] == labels[right] else _MIXED
            floors[node] = min(floors[left], floors[right])


@inlined
def next_leaf(slots: Integers, start: int) -> tuple[int, Any, int]:
    """Gather the slots from ``start`` on that share a leaf: the leaf, their bits, and their end."""
    leaf, mask, stop = slots[start] // LEAF, np.uint64(0), start
    while stop < len(slots) and slots[stop] // LEAF == leaf:
        mask, stop = mask | bit(slots[stop] % LEAF), stop + 1
    return leaf, mask, stop


@kernel
def find_partners(search: PartnerSearch, leaf: int, mask: Any, work: Work) -> None:
    """Search for the points of a leaf whose bits are set. Ties fall the same for any ``mask``."""
    tree, rest, label = search.tree, mask, search.labels[leaf * LEAF + pop_lowest_bit(mask)[0]]
    while rest:
        lane, rest = pop_lowest_bit(rest)
        label = label if search.labels[leaf * LEAF + lane] == label else _MIXED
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
        if label != _MIXED and search.node_labels[node] == label:
            continue
        mask = _may_improve(search, leaf, work.masks[top], node, work)
        if mask and tree.n_leaves[node] == 1:
            _scan(search, leaf, mask, tree.first_leaf[node], work)
        elif mask:
            left, right = node + 1, kdtree.right_child(tree, node)
            is_left = tree.boxes[home, 0, tree.split_columns[node]] < tree.split_values[node]
            work.nodes[top], work.nodes[top + 1] = (right, left) if is_left else (left, right)
            work.masks[top], work.masks[top + 1], top = mask, mask, top + 2


@inlined
def _may_improve(search: PartnerSearch, leaf: int, mask: Any, node: int, work: Work) -> Any:
    """The queries that may find a cheaper partner in the node's box."""
    tree, first, inverse_size = search.tree, leaf * LEAF, search.node_inverse_sizes[node]
    least = maximum(load(search.floors, first, LEAF), search.node_floors[node])
    mask &= bits_below(least, load(search.costs, first, LEAF))
    if count_bits(mask) <= _MOST_ONE_BY_ONE:
        rest = mask
        while rest:
            lane, rest = pop_lowest_bit(rest)
            limit = search.costs[first + lane] * (search.inverse_sizes[first + lane] + inverse_size)
            if kdtree.bound_to_point(search.rule, tree, node, work.queries[lane]) >= limit:
                mask ^= bit(lane)
        return mask
    bounds, n_features = repeat(0.0, LEAF), tree.points.shape[1]
    for c in range(n_features):
        values = load(tree.points, (leaf * n_features + c) * LEAF, LEAF)
        nearest = minimum(maximum(values, tree.boxes[node, 0, c]), tree.boxes[node, 1, c])
        bounds = add(search.rule, bounds, values, nearest)
    divisors = load(search.inverse_sizes, first, LEAF) + inverse_size
    return mask & bits_below(bounds, load(search.costs, first, LEAF) * divisors)


@inlined
def _scan(search: PartnerSearch, leaf: int, mask: Any, other_leaf: int, work: Work) -> None:
    first = other_leaf * LEAF
    while mask:
        lane, mask = pop_lowest_bit(mask)
        slot = leaf * LEAF + lane
        inverse_size, cost = search.inverse_sizes[slot], search.costs[slot]
        totals = kdtree.leaf_totals(search.rule, search.tree, other_leaf, work.queries[lane])
        divisors = load(search.inverse_sizes, first, LEAF) + inverse_size
        cheaper = bits_below(totals, cost * divisors)
        if cheaper:
            cheaper &= bits_below(load(search.floors, first, LEAF), cost)
            store(work.totals, 0, totals)
            partner = search.partners[slot]
            while cheaper:
                other, cheaper = pop_lowest_bit(cheaper)
                offer = work.totals[other] / (search.inverse_sizes[first + other] + inverse_size)
                offer = max(offer, max(search.floors[slot], search.floors[first + other]))
                if offer < cost and search.labels[first + other] != search.labels[slot]:
                    cost, partner = offer, first + other
            search.costs[slot], search.partners[slot] = cost, partner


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
