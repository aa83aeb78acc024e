"""Neighbour search in a kd-tree.

The kernels compare *totals*, the sums under a metric's root, with an exclusive *limit*.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skcluster._neighbors import boruvka, heap, kdtree
from skcluster._neighbors.base import ANY_LABEL, NO_LABEL, Among, Neighbors
from skcluster._neighbors.kdtree import LEAF, KDTree
from skcluster._neighbors.merges import Merges
from skcluster._neighbors.tree_components import link_members
from skcluster._runtime.arrays import Flags, Floats, Integers
from skcluster._runtime.intrinsics import pop_lowest_bit
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.lanes import bits_below, store
from skcluster._runtime.progress import progress_bar
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.distance.vector_sources import MinkowskiSource

_QUERIES_PER_TASK = 2048


class _Index(NamedTuple):
    """A tree whose slots carry weights and labels."""

    rule: Any
    tree: KDTree
    weights: Floats
    labels: Integers
    label_ranges: Integers  # (nodes, 2): the lowest and highest label of at least 0


class TreeNeighbors(Neighbors):
    def __init__(self, source: MinkowskiSource, n_jobs: int | None, verbose: int = 0) -> None:
        self.source, self.shape, self.n_jobs, self.verbose = source, source.shape, n_jobs, verbose
        self.tree = kdtree.build(source.right, n_jobs)

    def is_core(self, radius: float, weights: Floats, needed: float) -> Flags:
        index = self._index(np.where(weights > 0, 0, NO_LABEL), weights)
        limit = self.source.limit_for(radius)

        def search(rows: Integers, queries: Floats, stack: Integers, out: Flags) -> None:
            _find_cores(index, queries, limit, float(needed), stack, out)

        return self._map(search, np.ones(self.shape[0], bool), np.empty(self.shape[0], bool))

    def components(self, radius: float, members: Flags) -> Integers:
        rule, limit = self.source.rule, self.source.limit_for(radius)
        return link_members(rule, self.tree, members, limit, self.n_jobs, self.verbose)[members]

    def lowest_label(self, radius: float, labels: Integers, queries: Flags) -> Integers:
        index, limit = self._index(labels), self.source.limit_for(radius)
        return self._lowest(index, np.broadcast_to(limit, len(queries)), queries)[queries]

    def spanning_tree(self, core_distances: Floats) -> Merges:
        rows = np.flatnonzero(np.isfinite(core_distances))
        source = self.source if len(rows) == self.shape[0] else self.source.take(rows, rows)
        with progress_bar(self.verbose, "Spanning tree", len(rows) - 1) as progress:
            return boruvka.span(source, self.n_jobs, progress, core_distances[rows])

    def nearest(self) -> Integers:
        """For each query, the first of the nearest rows."""
        radii, index = (
            self.core_distances(np.ones(self.shape[1]), 1),
            self._index(np.arange(self.shape[1])),
        )
        return self._lowest(index, self.source.limit_for(radii), np.ones(len(radii), bool))

    def _lowest(self, index: _Index, limits: Floats, queries: Flags) -> Integers:
        def search(rows: Integers, queries: Floats, stack: Integers, out: Integers) -> None:
            _lowest_label(index, queries, limits[rows], stack, out)

        return self._map(search, queries, np.empty(self.shape[0], np.intp))

    def _core_distances(
        self,
        weights: Floats,
        needed: float,
        capacity: int,
        among: Among,
        queries: Flags,
        out: Floats,
    ) -> None:
        index = self._index(among.training_labels, weights)

        def search(rows: Integers, queries: Floats, stack: Integers, out: Floats) -> None:
            work = stack, np.empty((capacity + 1, 2)), np.empty(LEAF)
            _core_distances(index, queries, among.query_labels[rows], among.own, needed, work, out)

        self.source.finish(self._map(search, queries, out))

    def _k_nearest(self, out: Integers, distances: Floats) -> None:
        index = self._index(np.arange(self.shape[1]))
        takes_root = bool(self.source.rooted and self.source.power == 2)

        def search(rows: Integers, queries: Floats, stack: Integers, out: Integers) -> None:
            heaps = np.full((len(rows), out.shape[1] + 1, 2), np.inf)
            _offer_leaves(index, queries, takes_root, stack, np.empty(LEAF), heaps)
            heap.drain(heaps, out, found := np.empty(out.shape))
            distances[rows] = found if takes_root else self.source.finish(found)

        self._map(search, np.ones(self.shape[0], bool), out)

    def _index(self, labels: Integers, weights: Floats | None = None) -> _Index:
        tree = self.tree
        index = _Index(
            self.source.rule,
            tree,
            np.empty(0) if weights is None else kdtree.by_slot(tree, weights, 0),
            kdtree.by_slot(tree, labels.astype(np.int32), NO_LABEL),
            np.empty((len(tree.boxes), 2), np.int32),
        )
        _find_label_ranges(tree, index.labels, index.label_ranges)
        return index

    def _map(self, search: Callable[..., None], queries: Flags, out: np.ndarray) -> np.ndarray:
        """Search for the flagged queries; in slot order, for the cache, if they are the tree's."""
        points = self.source.left
        rows = self.tree.rows if points is self.source.right else np.arange(len(points))
        rows = rows if queries.all() else rows[queries[rows]]

        def run(part: slice) -> None:
            results = np.empty_like(out[part])
            stack = np.empty(kdtree.MOST_LEVELS, np.intp)
            search(rows[part], points.take(rows[part], axis=0), stack, results)
            out[rows[part]] = results

        parts = chunks(len(rows), _QUERIES_PER_TASK)
        with progress_bar(self.verbose, "Neighbours", len(parts)) as progress:
            parallel_map(run, parts, self.n_jobs, progress)
        return out


@kernel
def _find_label_ranges(tree: KDTree, labels: Integers, ranges: Integers) -> None:
    for node in range(len(ranges) - 1, -1, -1):
        lowest, highest = ANY_LABEL, NO_LABEL
        if tree.n_leaves[node] == 1:
            for label in labels[tree.first_leaf[node] * LEAF :][:LEAF]:
                lowest = min(lowest, ANY_LABEL if label == NO_LABEL else label)
                highest = max(highest, label)
        else:
            for child in (node + 1, kdtree.right_child(tree, node)):
                lowest, highest = min(lowest, ranges[child, 0]), max(highest, ranges[child, 1])
        ranges[node, 0], ranges[node, 1] = lowest, highest


@inlined
def _next_leaf(
    index: _Index,
    query: Floats,
    limit: float,
    wanted: tuple[int, int, int],
    stack: Integers,
    top: int,
) -> tuple[int, int]:
    """Pop nodes, near side first, up to a leaf within the limit. Return it, or -1, and the new top.

    ``wanted`` is the lowest and highest label of interest, and one that is of none.
    """
    tree = index.tree
    while top:
        top -= 1
        node = stack[top]
        lowest, highest = index.label_ranges[node, 0], index.label_ranges[node, 1]
        if highest < wanted[0] or lowest > wanted[1] or lowest == highest == wanted[2]:
            continue
        if kdtree.bound_to_point(index.rule, tree, node, query) >= limit:
            continue
        if tree.n_leaves[node] == 1:
            return tree.first_leaf[node], top
        while tree.n_leaves[node] > 1:
            left, right = node + 1, kdtree.right_child(tree, node)
            goes_left = query[tree.split_columns[node]] < tree.split_values[node]
            node, stack[top] = (left, right) if goes_left else (right, left)
            top += 1
        stack[top] = node
        top += 1
    return -1, 0


@kernel
def _find_cores(
    index: _Index, queries: Floats, limit: float, needed: float, stack: Integers, out: Flags
) -> None:
    for i in range(len(queries)):
        query, total, stack[0], top = queries[i], 0.0, 0, 1
        while total < needed:
            leaf, top = _next_leaf(index, query, limit, (0, ANY_LABEL, NO_LABEL), stack, top)
            if leaf < 0:
                break
            within = bits_below(kdtree.leaf_totals(index.rule, index.tree, leaf, query), limit)
            while within and total < needed:
                slot, within = pop_lowest_bit(within)
                total += index.weights[leaf * LEAF + slot]
        out[i] = total >= needed


@kernel
def _lowest_label(
    index: _Index, queries: Floats, limits: Floats, stack: Integers, out: Integers
) -> None:
    for i in range(len(queries)):
        query, limit, lowest, stack[0], top = queries[i], limits[i], ANY_LABEL, 0, 1
        while True:
            leaf, top = _next_leaf(index, query, limit, (0, lowest - 1, NO_LABEL), stack, top)
            if leaf < 0:
                break
            within = bits_below(kdtree.leaf_totals(index.rule, index.tree, leaf, query), limit)
            while within:
                slot, within = pop_lowest_bit(within)
                if index.labels[leaf * LEAF + slot] != NO_LABEL:
                    lowest = min(lowest, index.labels[leaf * LEAF + slot])
        out[i] = NO_LABEL if lowest == ANY_LABEL else lowest


@kernel
def _core_distances(
    index: _Index,
    queries: Floats,
    query_labels: Integers,
    own: bool,
    needed: float,
    work: tuple[Integers, Floats, Floats],
    out: Floats,
) -> None:
    stack, nearest, totals = work
    for i in range(len(queries)):
        query, label, limit, stack[0], top = queries[i], query_labels[i], np.inf, 0, 1
        wanted = (label, label, NO_LABEL) if own else (0, ANY_LABEL, label)
        nearest[0, 0] = nearest[0, 1] = 0.0
        while True:
            leaf, top = _next_leaf(index, query, limit, wanted, stack, top)
            if leaf < 0:
                break
            lanes = kdtree.leaf_totals(index.rule, index.tree, leaf, query)
            store(totals, 0, lanes)
            within = bits_below(lanes, limit)
            while within:
                slot, within = pop_lowest_bit(within)
                other = index.labels[leaf * LEAF + slot]
                if totals[slot] < limit and other != NO_LABEL and (other == label) == own:
                    heap.push(nearest, totals[slot], index.weights[leaf * LEAF + slot], needed)
                    limit = heap.bound(nearest, needed)
        out[i] = limit


@kernel
def _offer_leaves(
    index: _Index, queries: Floats, takes_root: bool, stack: Integers, totals: Floats, heaps: Floats
) -> None:
    """The heaps hold distances, not totals: two totals may round to one root, and so tie."""
    for i in range(len(queries)):
        query, limit, stack[0], top = queries[i], np.inf, 0, 1
        while True:
            leaf, top = _next_leaf(index, query, limit, (0, ANY_LABEL, NO_LABEL), stack, top)
            if leaf < 0:
                break
            lanes = kdtree.leaf_totals(index.rule, index.tree, leaf, query)
            store(totals, 0, lanes)
            within = bits_below(lanes, limit)
            while within:
                slot, within = pop_lowest_bit(within)
                total, row = totals[slot], index.labels[leaf * LEAF + slot]
                if row != NO_LABEL:
                    heap.offer(heaps[i], np.sqrt(total) if takes_root else total, row)
            beyond = np.nextafter(heaps[i, 1, 0], np.inf)  # an earlier row may tie with the last
            limit = np.nextafter(beyond * beyond, np.inf) if takes_root else beyond
