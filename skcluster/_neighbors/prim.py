"""Single linkage on any metric: a minimum spanning tree, with no matrix.

An edge that is the longest on some cycle is not needed. So the matrix is read in squares, on any
number of threads, and each square is cut down to its own spanning tree by Prim's algorithm.
Kruskal's then joins those trees. Gower and Ross (1969), "Minimum spanning trees and single linkage
cluster analysis".
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from skcluster._neighbors.merges import Merges
from skcluster._neighbors.union_find import find, union
from skcluster._runtime.arrays import Flags, Floats, Integers
from skcluster._runtime.intrinsics import pop_lowest_bit
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.lanes import bits_at_most, load, maximum
from skcluster._runtime.progress import Progress
from skcluster._runtime.threads import chunks, parallel_map, stop_if_abandoned
from skcluster.distance.source import Source
from skcluster.distance.storage import store_twice

_SIDE = 768
_SQUARES_AT_ONCE = 256
_LANES = 16


class _Edges(NamedTuple):
    """They are ordered by length, and then by the lesser core distance of their two ends."""

    ends: Integers
    lengths: Floats
    lesser_cores: Floats


class _Side(NamedTuple):
    """The rows, or the columns, of a square; padded to whole lanes."""

    first: int
    entries: Floats  # from each of these to the other side
    cores: Floats
    nearest: Integers  # the other end of each one's best edge into the tree
    lengths: Floats  # NaN once it has joined
    lesser_cores: Floats


def span(
    source: Source, n_jobs: int | None, progress: Progress, core_distances: Floats | None = None
) -> Merges:
    """The edges of a minimum spanning tree of the source's rows, the shortest first.

    NaN is infinitely far. With ``core_distances``, an edge's length is the mutual reachability: the
    largest of the distance and the two core distances. A row is then often equally reachable from
    many. It joins the densest, so that the order of the rows does not decide.
    """
    n = source.shape[0]
    cores = np.zeros(n) if core_distances is None else core_distances
    squares = list(combinations_with_replacement(chunks(n, _SIDE), 2))
    forest = _no_edges(0)

    def span_square(square: tuple[slice, slice]) -> _Edges:
        return _span_square(source, cores, *square)

    for part in chunks(len(squares), _SQUARES_AT_ONCE):
        trees = parallel_map(span_square, squares[part], n_jobs if source.threaded else 1)
        edges = _Edges._make(map(np.concatenate, zip(forest, *trees, strict=True)))
        order, is_kept = (
            np.lexsort((edges.lesser_cores, edges.lengths)),
            np.zeros_like(edges[1], bool),
        )
        _keep_acyclic(edges.ends, order, np.arange(n), is_kept)
        forest = _Edges._make(field[order[is_kept]] for field in edges)
        progress.update((n - 1) * part.stop // len(squares) - (n - 1) * part.start // len(squares))
    return Merges(forest.ends, forest.lengths)


def _no_edges(count: int) -> _Edges:
    return _Edges(np.empty((count, 2), np.intp), np.empty(count), np.empty(count))


def _span_square(source: Source, cores: Floats, rows: slice, columns: slice) -> _Edges:
    """On the diagonal each row stands on both sides, and Kruskal's algorithm drops the loops."""
    left, right = _side(cores, rows, columns), _side(cores, columns, rows)
    for strip in chunks(rows.stop, source.block_shape[0], rows.start):
        stop_if_abandoned()
        for part, block in source.blocks(strip, columns.start, columns.stop):
            corner = strip.start - rows.start, part.start - columns.start
            store_twice(block, *corner, left.entries, right.entries)
    edges = _no_edges(len(left.entries) + len(right.entries) - 1)
    _grow(left, right, edges)
    return edges


def _side(cores: Floats, own: slice, other: slice) -> _Side:
    size, n_others = own.stop - own.start, other.stop - other.start
    lengths, padded_cores = np.full((2, size + -size % _LANES), np.nan)
    lengths[:size], padded_cores[:size] = np.inf, cores[own]
    entries = np.empty((size, n_others + -n_others % _LANES))
    nearest = np.full(size, other.start)
    return _Side(own.start, entries, padded_cores, nearest, lengths, np.full(size, -np.inf))


@kernel
def _grow(left: _Side, right: _Side, edges: _Edges) -> None:
    own, other, newest = left, right, 0
    for step in range(len(edges.lengths)):
        own.lengths[newest] = np.nan
        _relax(other, own.entries[newest], own.first + newest, own.cores[newest])
        on_own, on_other = _best(own), _best(other)
        if on_other[:2] <= on_own[:2]:
            own, other, on_own = other, own, on_other
        edges.lengths[step], edges.lesser_cores[step], newest = on_own
        edges.ends[step, 0], edges.ends[step, 1] = own.nearest[newest], own.first + newest


@inlined
def _relax(side: _Side, distances: Floats, newest: int, core: float) -> None:
    for first in range(0, len(side.lengths), _LANES):
        offers = maximum(load(distances, first, _LANES), load(side.cores, first, _LANES))
        contenders = bits_at_most(maximum(offers, core), load(side.lengths, first, _LANES))
        while contenders:
            lane, contenders = pop_lowest_bit(contenders)
            j = first + lane
            offer = max(distances[j], max(core, side.cores[j])), min(core, side.cores[j])
            if offer < (side.lengths[j], side.lesser_cores[j]):
                (side.lengths[j], side.lesser_cores[j]), side.nearest[j] = offer, newest


@inlined
def _best(side: _Side) -> tuple[float, float, int]:
    length, lesser_core, place = np.inf, np.inf, -1
    for first in range(0, len(side.lengths), _LANES):
        contenders = bits_at_most(load(side.lengths, first, _LANES), length)
        while contenders:
            lane, contenders = pop_lowest_bit(contenders)
            j = first + lane
            if (side.lengths[j], side.lesser_cores[j]) < (length, lesser_core):
                length, lesser_core, place = side.lengths[j], side.lesser_cores[j], j
    return length, lesser_core, place


@kernel
def _keep_acyclic(ends: Integers, order: Integers, parents: Integers, is_kept: Flags) -> None:
    for place in range(len(order)):
        a, b = find(parents, ends[order[place], 0]), find(parents, ends[order[place], 1])
        if a != b:
            union(parents, a, b)
            is_kept[place] = True
