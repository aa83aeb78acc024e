"""Neighbour search where the neighbours are given, as a sparse graph."""

from typing import cast

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skcluster._neighbors.base import ANY_LABEL, NO_LABEL, Among
from skcluster._neighbors.streamed import StreamedNeighbors
from skcluster._runtime.arrays import Flags, Floats, Integers, Rows


class GraphNeighbors(StreamedNeighbors):
    """Reads only the edges, so its time and memory follow their number."""

    def is_core(self, radius: float, weights: Floats, needed: float) -> Flags:
        rows, columns = self._within(radius)
        return np.bincount(rows, weights[columns], self.shape[0]) >= needed

    def components(self, radius: float, members: Flags) -> Integers:
        rows, columns = self._within(radius)
        is_link = members[rows] & members[columns]
        links = rows[is_link], columns[is_link]
        graph = sparse.csr_array((np.ones(len(links[0]), bool), links), self.shape)
        return connected_components(graph, directed=False)[1][members]

    def lowest_label(self, radius: float, labels: Integers, queries: Flags) -> Integers:
        rows, columns = self._within(radius)
        lowest = np.full(self.shape[0], ANY_LABEL)
        np.minimum.at(lowest, rows, np.where(labels == NO_LABEL, ANY_LABEL, labels)[columns])
        return np.where(lowest == ANY_LABEL, NO_LABEL, lowest)[queries]

    def _core_distances(
        self,
        weights: Floats,
        needed: float,
        capacity: int,
        among: Among,
        queries: Flags,
        out: Floats,
    ) -> None:
        rows, columns, lengths = self._edges()
        labels = among.training_labels[columns]
        counts = (labels != NO_LABEL) & ((labels == among.query_labels[rows]) == among.own)
        edges = pd.DataFrame({"row": rows, "length": lengths, "weight": weights[columns]})
        edges = edges[counts & queries[rows]].sort_values("length")
        enough = edges[edges.groupby("row")["weight"].cumsum() >= needed]
        np.minimum.at(out, enough["row"].to_numpy(), enough["length"].to_numpy())

    def _edges(self) -> tuple[Integers, Integers, Floats]:
        cells = cast(Rows, self.source.graph).tocoo()
        return cells.row, cells.col, cells.data

    def _within(self, radius: float) -> tuple[Integers, Integers]:
        rows, columns, lengths = self._edges()
        return rows[lengths <= radius], columns[lengths <= radius]
