"""One minus a cosine or a correlation, over the columns that two rows share."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from skcluster._runtime.arrays import Flags, Floats, Rows
from skcluster.distance import correlation_kernels as shared
from skcluster.distance import vector_kernels as kernels
from skcluster.distance.correlation_kernels import Ranked
from skcluster.distance.vector_sources import RowLayout, VectorSource, ratio


class CosineSource(VectorSource):
    """One minus the cosine of the angle between two rows."""

    centred = False

    @property
    def blank(self) -> Flags:
        """A row of zeros has no angle, and a constant one no correlation."""
        if self.is_sparse:
            return np.diff(self.left.indptr) == 0
        lowest, highest = np.fmin.reduce(self.left, axis=1), np.fmax.reduce(self.left, axis=1)
        return ~(lowest < highest if self.centred else (lowest < 0) | (highest > 0))

    def block(self, rows: slice, columns: slice) -> Floats:
        out = self._similarities(rows, columns)
        np.clip(np.subtract(1, out, out=out), 0, 2, out=out)
        if not self.is_sparse:
            return self._zero_identical(out, rows, columns)
        out[np.ix_(self._norms[0][rows] == 0, self._norms[1][columns] == 0)] = 0
        return out

    def _similarities(self, rows: slice, columns: slice) -> Floats:
        """Complete rows take the same fast route, whatever other rows are in the block."""
        left, right = self._norms[0][rows], self._norms[1][columns]
        # The root of the product, unlike the product of the roots, is exact for equal rows.
        out = ratio(
            self._values.fold(kernels.Product(), rows, columns), np.sqrt(np.outer(left, right))
        )
        if self.has_missing:
            short_rows, short_columns = np.isnan(left), np.isnan(right)
            i, j = np.arange(rows.start, rows.stop), np.arange(columns.start, columns.stop)
            out[short_rows] = self._on_shared_columns(i[short_rows], j)
            rest = np.ix_(~short_rows, short_columns)
            out[rest] = self._on_shared_columns(i[~short_rows], j[short_columns])
        return out

    def _on_shared_columns(self, rows: Rows, columns: Rows) -> Floats:
        out, work = np.empty((len(rows), len(columns))), np.empty((2, self.left.shape[1]))
        left, right = _rescale_rows(self.left[rows]), _rescale_rows(self.right[columns])
        shared.cosines(left, right, self.centred, work, out)
        return out

    def _vectors(self, rows: Rows) -> Rows:
        """Rows whose cosine is the similarity; with NaN, if a row has any."""
        return _rescale_rows(rows)

    @cached_property
    def _sides(self) -> tuple[Rows, Rows]:
        right = self._vectors(self.right)
        return right if self.left is self.right else self._vectors(self.left), right

    @cached_property
    def _values(self) -> RowLayout:
        return RowLayout(*self._sides)

    @cached_property
    def _norms(self) -> list[Floats]:
        return [self._squared_norms(vectors) for vectors in self._sides]

    def _squared_norms(self, vectors: Rows) -> Floats:
        out = np.empty(vectors.shape[0])
        if self.is_sparse:
            kernels.squared_norms(vectors.indptr, vectors.data, out)
        else:
            kernels.squared_norms(np.arange(len(out) + 1) * vectors.shape[1], vectors.ravel(), out)
        return out


class PearsonSource(CosineSource):
    """One minus the correlation, which is the cosine of the centred rows."""

    centred = True

    def _vectors(self, rows: Rows) -> Rows:
        shifted = _rescale_rows(rows)
        shifted -= shifted[:, :1].copy()  # makes a constant row exactly zero
        return shifted - shifted.mean(axis=1, keepdims=True)


class SpearmanSource(PearsonSource):
    """One minus the correlation of the average ranks."""

    def _vectors(self, rows: Rows) -> Rows:
        return rankdata(rows, axis=1) - (rows.shape[1] + 1) / 2

    @cached_property
    def _ranked(self) -> tuple[Ranked, Ranked]:
        right = _rank(self.right)
        return right if self.left is self.right else _rank(self.left), right

    def _on_shared_columns(self, rows: Rows, columns: Rows) -> Floats:
        out, work = np.empty((len(rows), len(columns))), np.empty((2, self.left.shape[1]))
        shared.spearmans(_take(self._ranked[0], rows), _take(self._ranked[1], columns), work, out)
        return out


class KendallSource(SpearmanSource):
    """One minus tau-b."""

    @property
    def operations_per_pair(self) -> int:
        return 100 * self.left.shape[1]  # scalar walks through a tree, not vector arithmetic

    def _similarities(self, rows: slice, columns: slice) -> Floats:
        left, right = _take(self._ranked[0], rows), self._ranked[1].ranks[columns]
        out = np.empty((len(left.ranks), len(right)))
        shared.kendalls(left, right, np.empty((2, right.shape[1] + 1), np.int64), out)
        return out


def _rank(rows: Floats) -> Ranked:
    ranks = rankdata(np.nan_to_num(rows, nan=np.inf), method="min", axis=1)
    ranks = np.ascontiguousarray(np.where(np.isnan(rows), 0, ranks), np.int64)
    return Ranked(ranks, np.argsort(ranks))


def _take(ranked: Ranked, rows: Rows) -> Ranked:
    return Ranked(ranked.ranks[rows], ranked.orders[rows])


def _rescale_rows(rows: Rows) -> Rows:
    """Bring each row near 1 by a power of two, which rounds nothing and prevents overflow."""
    if not sparse.issparse(rows):
        return np.ldexp(
            rows, -np.frexp(np.fmax.reduce(abs(rows), axis=1, keepdims=True, initial=0))[1]
        )
    exponents = np.frexp(abs(rows).max(axis=1).toarray().ravel())[1]
    data = np.ldexp(rows.data, -np.repeat(exponents, np.diff(rows.indptr)))
    return sparse.csr_array((data, rows.indices, rows.indptr), shape=rows.shape)
