"""Connected components of the points within a radius of one another, in a kd-tree.

First each leaf is linked within itself, into *groups*. Then each leaf meets the later leaves near
it. A node whose members are known to be linked is *whole*: one link to any of them settles it, so
dense regions cost far less than their pairs.
"""

from typing import Any, NamedTuple

import numpy as np

from skcluster._neighbors import kdtree
from skcluster._neighbors.kdtree import LEAF, KDTree
from skcluster._neighbors.union_find import find, flatten, union
from skcluster._runtime.arrays import Flags, Integers
from skcluster._runtime.intrinsics import bit, pop_lowest_bit
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.lanes import bits_below
from skcluster._runtime.progress import progress_bar
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.distance.vector_kernels import add

_NODES_PER_TASK = 256


class _Graph(NamedTuple):
    rule: Any
    tree: KDTree
    limit: float
    members: Integers  # for each leaf, its member slots as bits
    groups: Integers  # for each slot, the slots of its group as bits
    parents: Integers  # for each slot
    delegates: Integers  # for each node, the slot of one member, or -1
    whole: Flags  # for each node


def link_members(
    rule: Any, tree: KDTree, members: Flags, limit: float, n_jobs: int | None, verbose: int
) -> Integers:
    """Name each row's component; a row that is no member is alone in its own."""
    flags = kdtree.by_slot(tree, members, False)
    n_nodes = len(tree.boxes)
    graph = _Graph(
        rule,
        tree,
        limit,
        np.packbits(flags, bitorder="little").view("<u4"),
        np.empty(len(flags), np.uint32),
        np.arange(len(flags)),
        np.empty(n_nodes, np.intp),
        np.empty(n_nodes, bool),
    )
    parts = chunks(n_nodes, 8 * _NODES_PER_TASK)
    parallel_map(lambda part: _link_within_leaves(graph, part.start, part.stop), parts, n_jobs)
    _find_whole_nodes(graph)
    parts = chunks(n_nodes, _NODES_PER_TASK)
    with progress_bar(verbose, "Links", len(parts)) as progress:
        parallel_map(
            lambda part: _link_leaves(graph, part.start, part.stop), parts, n_jobs, progress
        )
    flatten(graph.parents)
    components = np.empty(len(members), np.intp)
    components[tree.rows] = graph.parents[: len(members)]
    return components


@inlined
def _members_within(graph: _Graph, leaf: int, slot: int) -> Any:
    point = graph.tree.points[slot // LEAF, :, slot % LEAF]
    totals = kdtree.leaf_totals(graph.rule, graph.tree, leaf, point)
    return bits_below(totals, graph.limit) & np.uint64(graph.members[leaf])


@inlined
def _link_delegates(graph: _Graph, a: int, b: int) -> bool:
    """Link two nodes' delegates if they are near, and say whether they are linked now."""
    a, b = graph.delegates[a], graph.delegates[b]
    if find(graph.parents, a) == find(graph.parents, b):
        return True
    points, total = graph.tree.points, 0.0
    for c in range(points.shape[1]):
        total = add(
            graph.rule, total, points[a // LEAF, c, a % LEAF], points[b // LEAF, c, b % LEAF]
        )
    if total < graph.limit:
        union(graph.parents, a, b)
    return total < graph.limit


@kernel
def _link_within_leaves(graph: _Graph, first_node: int, stop_node: int) -> None:
    for node in range(first_node, stop_node):
        if graph.tree.n_leaves[node] > 1:
            continue
        leaf = graph.tree.first_leaf[node]
        first, ungrouped = leaf * LEAF, np.uint64(graph.members[leaf])
        graph.delegates[node], graph.whole[node] = -1, True
        while ungrouped:
            root, ungrouped = pop_lowest_bit(ungrouped)
            group = frontier = bit(root)
            while frontier and ungrouped:
                slot, frontier = pop_lowest_bit(frontier)
                found = _members_within(graph, leaf, first + slot) & ungrouped
                group, frontier, ungrouped = (
                    group | found,
                    frontier | found,
                    ungrouped ^ found,
                )
            graph.delegates[node], graph.whole[node] = first + root, group == graph.members[leaf]
            rest = group
            while rest:
                slot, rest = pop_lowest_bit(rest)
                graph.groups[first + slot], graph.parents[first + slot] = group, first + root


@kernel
def _find_whole_nodes(graph: _Graph) -> None:
    delegates, whole = graph.delegates, graph.whole
    for node in range(len(whole) - 1, -1, -1):
        if graph.tree.n_leaves[node] > 1:
            left, right = node + 1, kdtree.right_child(graph.tree, node)
            delegates[node] = max(delegates[left], delegates[right])
            whole[node] = (whole[left] and whole[right]) and (
                min(delegates[left], delegates[right]) < 0 or _link_delegates(graph, left, right)
            )


@kernel
def _link_leaves(graph: _Graph, first_node: int, stop_node: int) -> None:
    tree = graph.tree
    for node in range(first_node, stop_node):
        if tree.n_leaves[node] > 1 or graph.delegates[node] < 0:
            continue
        other = node + 1  # depth first, the later nodes hold exactly the later leaves
        while other < len(graph.whole):
            is_settled = (
                graph.delegates[other] < 0
                or kdtree.bound_between(graph.rule, tree, node, other) >= graph.limit
                or (
                    graph.whole[node] and graph.whole[other] and _link_delegates(graph, node, other)
                )
            )
            if not is_settled and tree.n_leaves[other] == 1:
                _link_pair(graph, node, other)
            other += 2 * tree.n_leaves[other] - 1 if is_settled else 1


@inlined
def _link_pair(graph: _Graph, node: int, other: int) -> None:
    tree, parents = graph.tree, graph.parents
    leaf, other_leaf = tree.first_leaf[node], tree.first_leaf[other]
    pending = np.uint64(graph.members[leaf])
    while pending:
        slot, pending = pop_lowest_bit(pending)
        slot += leaf * LEAF
        within = _members_within(graph, other_leaf, slot)
        if within and graph.whole[other]:
            pending &= ~np.uint64(graph.groups[slot])  # its group has nothing more to gain here
        while within:
            neighbor = other_leaf * LEAF + pop_lowest_bit(within)[0]
            union(parents, slot, neighbor)
            within &= ~np.uint64(graph.groups[neighbor])
