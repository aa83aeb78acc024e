"""Neighbour search on any source, by reducing its blocks as they stream."""

from collections.abc import Callable

import numpy as np

from skcluster._neighbors import heap, prim
from skcluster._neighbors.adjacency import WORD, Adjacency
from skcluster._neighbors.base import ANY_LABEL, NO_LABEL, Among, Neighbors
from skcluster._neighbors.merges import Merges
from skcluster._neighbors.union_find import find, flatten, union
from skcluster._runtime.arrays import Flags, Floats, Integers
from skcluster._runtime.intrinsics import pop_lowest_bit
from skcluster._runtime.jit import kernel
from skcluster._runtime.memory import allocate
from skcluster._runtime.progress import progress_bar
from skcluster.distance.source import Source

_FIRST_BAND = 2048  # columns; each later band is half as wide as all before it


class StreamedNeighbors(Neighbors):
    def __init__(self, source: Source, n_jobs: int | None, verbose: int = 0) -> None:
        self.source, self.shape, self.n_jobs, self.verbose = source, source.shape, n_jobs, verbose

    def is_core(self, radius: float, weights: Floats, needed: float) -> Flags:
        totals = np.zeros(self.shape[0])
        short, start = np.arange(self.shape[0]), 0
        while len(short) and start < self.shape[1]:  # a query drops out once it has enough
            band = np.arange(start, min(start + max(start // 2, _FIRST_BAND), self.shape[1]))
            totals[short] = self._reduce(
                _add_weights, radius, (short, totals[short]), (band, weights[band]), float(needed)
            )
            short, start = short[totals[short] < needed], start + len(band)
        return totals >= needed

    def components(self, radius: float, members: Flags) -> Integers:
        rows = np.flatnonzero(members)
        order, parents = self._order(rows, 0), np.arange(len(rows))
        adjacency = self._adjacency(radius, rows[order], rows[order])

        def link(strip: slice) -> None:
            for first, words in adjacency.blocks(strip, start=strip.start):
                _link(words, strip.start, first, parents)

        adjacency.map_strips(link, self.n_jobs, self.verbose)
        flatten(parents)
        return parents[np.argsort(order)]

    def lowest_label(self, radius: float, labels: Integers, queries: Flags) -> Integers:
        rows, columns = np.flatnonzero(queries), np.flatnonzero(labels != NO_LABEL)
        lowest = np.full(len(rows), ANY_LABEL)
        lowest = self._reduce(_lower_labels, radius, (rows, lowest), (columns, labels[columns]))
        return np.where(lowest == ANY_LABEL, NO_LABEL, lowest)

    def spanning_tree(self, core_distances: Floats) -> Merges:
        rows = np.flatnonzero(np.isfinite(core_distances))
        source = self.source if len(rows) == self.shape[0] else self.source.take(rows, rows)
        with progress_bar(self.verbose, "Spanning tree", len(rows) - 1) as progress:
            return prim.span(source, self.n_jobs, progress, core_distances[rows])

    def _k_nearest(self, out: Integers, distances: Floats) -> None:
        def search(strip: slice) -> None:
            heaps = np.full((strip.stop - strip.start, out.shape[1] + 1, 2), np.inf)
            for part, block in self.source.blocks(strip):
                _offer_block(block, part.start, heaps)
            heap.drain(heaps, out[strip], distances[strip])

        self.source.map_strips(search, self.n_jobs, self.verbose)

    def _core_distances(
        self,
        weights: Floats,
        needed: float,
        capacity: int,
        among: Among,
        queries: Flags,
        out: Floats,
    ) -> None:
        rows, columns = np.flatnonzero(queries), np.flatnonzero(among.training_labels != NO_LABEL)
        source = self.source.take(rows, columns)
        weights, labels = weights[columns], among.training_labels[columns]

        def search(strip: slice) -> None:
            shape = strip.stop - strip.start, capacity + 1, 2
            heaps = allocate(shape, "The neighbour search", "Raise the smallest weights.")
            heaps[:, 0] = 0
            bounds, own_labels = np.empty(len(heaps)), among.query_labels[rows[strip]]
            for part, block in source.blocks(strip):
                counted = Among(labels[part], own_labels, among.own)
                _push_nearer(block, weights[part], counted, needed, heaps, bounds)
            out[rows[strip]] = bounds

        source.map_strips(search, self.n_jobs, self.verbose)

    def _order(self, rows: Integers, axis: int) -> Integers:
        """The order in which some queries (axis 0) or training rows are best compared."""
        return np.arange(len(rows))

    def _adjacency(self, radius: float, rows: Integers, columns: Integers) -> Adjacency:
        return Adjacency(self.source, radius, rows, columns)

    def _reduce(
        self,
        reducer: Callable[..., None],
        radius: float,
        rows: tuple[Integers, np.ndarray],
        columns: tuple[Integers, np.ndarray],
        *arguments: float,
    ) -> np.ndarray:
        """Let ``reducer`` update each row's value, from those of the columns within the radius."""
        if not (len(rows[0]) and len(columns[0])):
            return rows[1]
        by_row, by_column = self._order(rows[0], 0), self._order(columns[0], 1)
        adjacency = self._adjacency(radius, rows[0][by_row], columns[0][by_column])
        results, values = rows[1][by_row], columns[1][by_column]

        def reduce(strip: slice) -> None:
            for first, words in adjacency.blocks(strip):
                reducer(words, first, results[strip], values, *arguments)

        adjacency.map_strips(reduce, self.n_jobs, self.verbose)
        return results[np.argsort(by_row)]


@kernel
def _add_weights(
    words: Integers, first: int, totals: Floats, weights: Floats, needed: float
) -> None:
    for i in range(len(words)):
        for word in range(words.shape[1]):
            within = np.uint64(words[i, word])
            while within and totals[i] < needed:
                offset, within = pop_lowest_bit(within)
                totals[i] += weights[first + WORD * word + offset]


@kernel
def _lower_labels(words: Integers, first: int, lowest: Integers, labels: Integers) -> None:
    for i in range(len(words)):
        for word in range(words.shape[1]):
            within = np.uint64(words[i, word])
            while within:
                offset, within = pop_lowest_bit(within)
                lowest[i] = min(lowest[i], labels[first + WORD * word + offset])


@kernel
def _link(words: Integers, top: int, first: int, parents: Integers) -> None:
    for i in range(len(words)):
        root = find(parents, top + i)
        for word in range(words.shape[1]):
            within = np.uint64(words[i, word])
            while within:
                offset, within = pop_lowest_bit(within)
                if parents[first + WORD * word + offset] != root:
                    union(parents, root, first + WORD * word + offset)
                    root = find(parents, root)


@kernel
def _push_nearer(
    block: Floats, weights: Floats, among: Among, needed: float, heaps: Floats, bounds: Floats
) -> None:
    for i in range(len(block)):
        bound, label = heap.bound(heaps[i], needed), among.query_labels[i]
        for j in range(block.shape[1]):
            if block[i, j] < bound and (among.training_labels[j] == label) == among.own:
                heap.push(heaps[i], block[i, j], weights[j], needed)
                bound = heap.bound(heaps[i], needed)
        bounds[i] = bound


@kernel
def _offer_block(block: Floats, first: int, heaps: Floats) -> None:
    for i in range(len(block)):
        for j in range(block.shape[1]):
            if block[i, j] < heaps[i, 1, 0]:  # the rows come in order, so a tie cannot win
                heap.offer(heaps[i], block[i, j], first + j)
