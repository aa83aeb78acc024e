"""Squared distances from sparse rows to dense centres, in time that follows the stored cells.

They come from |x|^2 - 2 x.c + |c|^2. Where those terms nearly cancel, the plain sum decides.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from skcluster._runtime.arrays import Floats, Rows
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.lanes import bits_below, load, multiply_add, repeat, store
from skcluster.distance.source import RowSource
from skcluster.distance.vector_kernels import SparseRows

GROUP = 8  # centres side by side

_CANCELLED = 1e-7  # of |x|^2; a smaller distance has lost seven digits or more


class SparseCenters(NamedTuple):
    """Each centre is a sum over a size, so that a row joins or leaves by its own cells alone."""

    rows: SparseRows
    sums: Floats  # (columns, centres), padded to whole groups with centres infinitely far away
    norms: Floats  # of the sums, squared
    sizes: Floats

    @classmethod
    def of(cls, X: Rows, sums: Floats, sizes: Floats | None = None) -> Self:
        padding = 0, -len(sums) % GROUP
        by_column = np.zeros((sums.shape[1], len(sums) + padding[1]))
        by_column[:, : len(sums)] = sums.T
        return cls(
            SparseRows.of(X),
            by_column,
            np.pad(np.einsum("ij,ij->i", sums, sums), padding, constant_values=np.inf),
            np.pad(np.ones(len(sums)) if sizes is None else sizes, padding, constant_values=1),
        )


@dataclass(frozen=True, eq=False)
class SparseToCenters(RowSource):
    """From sparse rows to dense ones; squared."""

    @cached_property
    def _centers(self) -> SparseCenters:
        return SparseCenters.of(self.left, self.right)

    @property
    def block_shape(self) -> tuple[int, int]:
        return 1024, len(self.right)

    def block(self, rows: slice, columns: slice) -> Floats:
        out = np.empty((rows.stop - rows.start, len(self._centers.sizes)))
        _fill_block(self._centers, rows.start, out)
        return np.ascontiguousarray(out[:, columns])


@kernel
def _fill_block(centers: SparseCenters, top: int, out: Floats) -> None:
    for i in range(len(out)):
        fill_distances(centers, top + i, out[i])


@inlined
def cells_of(rows: SparseRows, i: Any) -> tuple[Any, Floats]:
    """The columns and the values of one row."""
    first, end = rows.indptr[i], rows.indptr[i + 1]
    return rows.indices[first:end], rows.data[first:end]


@inlined
def fill_distances(centers: SparseCenters, i: Any, out: Floats) -> None:
    """From row ``i`` to every centre."""
    (columns, values), width = cells_of(centers.rows, i), len(centers.sizes)
    for first in range(0, width, GROUP):
        products, norm = repeat(0.0, GROUP), 0.0
        for cell in range(len(values)):
            sums = load(centers.sums, columns[cell] * width + first, GROUP)
            products = multiply_add(values[cell], sums, products)
            norm += values[cell] * values[cell]
        sizes = load(centers.sizes, first, GROUP)
        distances = norm + (load(centers.norms, first, GROUP) / sizes - 2.0 * products) / sizes
        store(out, first, distances)
        if bits_below(distances, _CANCELLED * norm):
            for cluster in range(first, first + GROUP):
                if out[cluster] < _CANCELLED * norm:
                    out[cluster] = _plain_distance(centers, i, cluster)


@inlined
def product_with(rows: SparseRows, i: Any, by_column: Floats, cluster: Any) -> tuple[float, float]:
    """Row ``i`` times one centre, and times itself."""
    (columns, values), product, norm = cells_of(rows, i), 0.0, 0.0
    for cell in range(len(values)):
        product = multiply_add(values[cell], by_column[np.uintp(columns[cell]), cluster], product)
        norm += values[cell] * values[cell]
    return product, norm


@inlined
def distance_to(centers: SparseCenters, i: Any, cluster: Any) -> float:
    """From row ``i`` to one centre."""
    product, norm = product_with(centers.rows, i, centers.sums, cluster)
    size = centers.sizes[cluster]
    distance = norm + (centers.norms[cluster] / size - 2 * product) / size
    return _plain_distance(centers, i, cluster) if distance < _CANCELLED * norm else distance


@inlined
def _plain_distance(centers: SparseCenters, i: Any, cluster: Any) -> float:
    (columns, values), cell, total = cells_of(centers.rows, i), 0, 0.0
    for c in range(len(centers.sums)):
        difference = centers.sums[c, cluster] / centers.sizes[cluster]
        if cell < len(columns) and columns[cell] == c:
            difference, cell = difference - values[cell], cell + 1
        total += difference * difference
    return total
