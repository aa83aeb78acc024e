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
    return zlib.crc32(edges.data.tobytes(), zlib.crc32(ends.tobytes()))


def undirected(edges: Rows) -> Rows:
    """Put each row at 0 from itself, and let an edge that is given one way hold both ways."""
    n, cells = edges.shape[0], edges.tocoo()
    allowed, selves = _TOLERANCE * edges.data.max(initial=0), np.arange(n)
    rows, columns = np.r_[cells.row, cells.col, selves], np.r_[cells.col, cells.row, selves]
    lengths = np.r_[cells.data, cells.data, np.zeros(n)]
    order = np.argsort(pairs := rows * n + columns, kind="stable")
    starts: Integers = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    least, most = (each.reduceat(lengths[order], starts) for each in (np.minimum, np.maximum))
    rows, columns = rows[order[starts]], columns[order[starts]]
    if (differs := (most - least > allowed) & (rows != columns)).any():
        first = differs.argmax()
        raise NotDissimilarities(
            f"{NAME} needs a symmetric graph, but rows {rows[first]} and {columns[first]} are both "
            f"{least[first]:g} and {most[first]:g} apart. Use graph.maximum(graph.T)."
        )
    return sparse.csr_array((least, columns, np.searchsorted(rows, np.arange(n + 1))), (n, n))
