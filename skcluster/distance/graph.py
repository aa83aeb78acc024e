"""A sparse graph of neighbours as dissimilarities. A pair that it leaves out is far apart."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from skcluster._runtime.arrays import Floats, Integers, Rows
from skcluster._table import Table
from skcluster.distance.matrix_checks import NAME, NotDissimilarities
from skcluster.distance.source import ALL, Selection, Source

_TOLERANCE = 1e-4  # of the longest edge
_STORED_ZERO = 1e-300  # sparse arithmetic would drop a true one


@dataclass(frozen=True, eq=False)
class GraphSource(Source):
    """Its blocks have NaN for the pairs that are left out."""

    edges: Rows  # a stored zero is an edge

    @property
    def shape(self) -> tuple[int, int]:
        return self.edges.shape

    @property
    def graph(self) -> Rows:
        return self.edges

    def take(self, rows: Selection = ALL, columns: Selection = ALL) -> Self:
        return type(self)(self.edges[rows][:, columns])

    def block(self, rows: slice, columns: slice) -> Floats:
        part = self.edges[rows, columns].tocoo()
        out = np.full(part.shape, np.nan)
        out[part.row, part.col] = part.data
        return out


def read_graph(table: Table) -> Rows:
    """The edges as they came: the table's own ``data`` has lost those between identical rows."""
    edges = sparse.csr_array(table.original, dtype=np.float64, copy=True)
    edges.sum_duplicates()
    if (is_wrong := ~(edges.data >= 0) | np.isinf(edges.data)).any():
        cells, first = edges.tocoo(), is_wrong.argmax()
        raise NotDissimilarities(
            f"Negative values in data passed to {NAME}, NaN or infinity: the graph has "
            f"{cells.data[first]:g} at {table.cell(cells.row[first], cells.col[first])}. "
            "Leave a far pair out."
        )
    return edges


def checksum(edges: Rows) -> int:
    """A number by which to know a graph again."""
    ends = np.concatenate([edges.indptr, edges.indices], dtype=np.int64)
    return zlib.crc32(edges.data, zlib.crc32(ends.data))


def undirected(edges: Rows) -> Rows:
    """Put each row at 0 from itself, and let an edge that is given one way hold both ways."""
    given = edges.copy()
    given.data[given.data == 0] = _STORED_ZERO
    mirrored = given.T.tocsr()
    either, both = given.maximum(mirrored), given.minimum(mirrored)
    longer = either if either.nnz == both.nnz else either.multiply(both > 0)
    if (differs := longer.data - both.data > _TOLERANCE * edges.data.max(initial=0)).any():
        cells, first = both.tocoo(), differs.argmax()
        raise NotDissimilarities(
            f"{NAME} needs a symmetric graph, but rows {cells.row[first]} and {cells.col[first]} "
            f"are both {both.data[first]:g} and {longer.data[first]:g} apart. "
            "Use graph.maximum(graph.T)."
        )
    whole = either + sparse.eye_array(edges.shape[0], format="csr")
    whole.data[(whole.indices == rows_of(whole)) | (whole.data == _STORED_ZERO)] = 0
    return whole


def rows_of(edges: Rows) -> Integers:
    """The row of each edge."""
    return np.repeat(np.arange(edges.shape[0]), np.diff(edges.indptr))
