"""Neighbour search where the neighbours are given, as a sparse graph."""

from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from skcluster._neighbors.base import ANY_LABEL, NO_LABEL, Among
from skcluster._neighbors.merges import Merges, by_height
from skcluster._neighbors.streamed import StreamedNeighbors
from skcluster._runtime.arrays import Flags, Floats, Integers, Rows
from skcluster.distance.graph import rows_of


class GraphNeighbors(StreamedNeighbors):
    """Reads only the edges, so its time and memory follow their number."""

    def is_core(self, radius: float, weights: Floats, needed: float) -> Flags:
        rows, columns, lengths = self._edges
        return np.bincount(rows, weights[columns] * (lengths <= radius), self.shape[0]) >= needed

    def components(self, radius: float, members: Flags) -> Integers:
        rows, columns, lengths = self._edges
        links = cast(Rows, self.source.graph).copy()
        links.data = ((lengths <= radius) & members[rows] & members[columns]).astype(np.float64)
        links.eliminate_zeros()
        # In a symmetric graph the strong components are the same, and need no transpose.
        return connected_components(links, connection="strong")[1][members]

    def lowest_label(self, radius: float, labels: Integers, queries: Flags) -> Integers:
        rows, columns, lengths = self._edges
        counts = queries[rows] & (lengths <= radius)
        lowest, found = np.full(self.shape[0], ANY_LABEL), labels[columns[counts]]
        np.minimum.at(lowest, rows[counts], np.where(found == NO_LABEL, ANY_LABEL, found))
        return np.where(lowest == ANY_LABEL, NO_LABEL, lowest)[queries]

    def spanning_tree(self, core_distances: Floats) -> Merges:
        rows, columns, lengths = self._edges
        lengths = np.maximum(lengths, np.maximum(core_distances[rows], core_distances[columns]))
        is_linked = np.isfinite(lengths) & (rows > columns)
        places = np.cumsum(np.isfinite(core_distances)) - 1
        # Infinitely long edges from the first row join what the graph leaves apart.
        others = np.arange(1, n := places[-1] + 1)
        starts = np.append(places[rows[is_linked]], 0 * others)
        stops = np.append(places[columns[is_linked]], others)
        lengths = np.append(lengths[is_linked], np.inf * others)
        heights, ranks = np.unique(lengths, return_inverse=True)
        graph = coo_array((ranks + 1.0, (starts, stops)), (n, n))  # to SciPy, 0 is no edge
        tree = minimum_spanning_tree(graph).tocoo()
        pairs = np.column_stack([tree.row, tree.col]).astype(np.intp)
        return by_height(Merges(pairs, heights[tree.data.astype(np.intp) - 1]))

    def _core_distances(
        self,
        weights: Floats,
        needed: float,
        capacity: int,
        among: Among,
        queries: Flags,
        out: Floats,
    ) -> None:
        rows, columns, lengths = self._edges
        labels = among.training_labels[columns]
        counts = (labels != NO_LABEL) & ((labels == among.query_labels[rows]) == among.own)
        edges = pd.DataFrame({"row": rows, "length": lengths, "weight": weights[columns]})
        edges = edges[counts & queries[rows]].sort_values("length")
        enough = edges[edges.groupby("row")["weight"].cumsum() >= needed]
        np.minimum.at(out, enough["row"].to_numpy(), enough["length"].to_numpy())

    @cached_property
    def _edges(self) -> tuple[Integers, Integers, Floats]:
        graph = cast(Rows, self.source.graph)
        return rows_of(graph), graph.indices, graph.data
