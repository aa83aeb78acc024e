"""Sources for metrics on rows of numbers, dense or sparse."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from skcluster._runtime.arrays import Flags, Floats, Integers, Rows
from skcluster.distance import vector_kernels as kernels
from skcluster.distance.source import RowSource

SPARSE_BLOCK = (64, 4096)  # wide, because each block searches the inverted index anew
_MOST_IN_REGISTERS = 256  # columns; wider rows need panels to stay in cache


class RowLayout:
    """Two sets of rows laid out for the kernels, which it runs on any block of them."""

    def __init__(self, left: Rows, right: Rows) -> None:
        self.is_sparse = sparse.issparse(right)
        self.left: Any = _sparse_rows(left) if self.is_sparse else np.ascontiguousarray(left)
        self.right = right

    @cached_property
    def right_by_column(self) -> Any:
        if self.is_sparse:
            return _sparse_rows(self.right.tocsc())
        return np.ascontiguousarray(self.right.T)

    def fold(self, rule: Any, rows: slice, columns: slice) -> Floats:
        out = np.zeros((rows.stop - rows.start, columns.stop - columns.start))
        left: Any = self.left
        if not self.is_sparse:
            kernels.fold_dense(rule, left[rows], self.right_by_column, columns.start, out)
        elif isinstance(rule, kernels.Product):
            kernels.sparse_products(left, rows.start, self.right_by_column, columns.start, out)
        else:
            right = _sparse_rows(self.right)
            kernels.fold_sparse(rule, left, rows.start, right, columns.start, out)
        return out


class FlagCounter(RowLayout):
    """Counts the columns flagged in both of two rows."""

    def __init__(self, left: Rows, right: Rows) -> None:
        if sparse.issparse(right):
            super().__init__(left.astype(np.float64), right.astype(np.float64))
        else:
            super().__init__(_pack(left), _pack(right))

    def count(self, rows: slice, columns: slice) -> Floats:
        rule = kernels.Product() if self.is_sparse else kernels.SharedBits()
        return self.fold(rule, rows, columns)


class VectorSource(RowSource):
    """What the vector metrics share: layouts, gaps, and zero for identical rows."""

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.right)

    @property
    def block_shape(self) -> tuple[int, int]:
        return SPARSE_BLOCK if self.is_sparse else super().block_shape

    @cached_property
    def has_missing(self) -> bool:
        return not self.is_sparse and bool(np.isnan(self.left.min()) or np.isnan(self.right.min()))

    @cached_property
    def _values(self) -> RowLayout:
        return RowLayout(self.left, self.right)

    @cached_property
    def _observed(self) -> FlagCounter:
        return FlagCounter(~np.isnan(self.left), ~np.isnan(self.right))

    def _zero_identical(self, out: Floats, rows: slice, columns: slice) -> Floats:
        if np.isnan(out.max()):
            kernels.zero_identical(self.left[rows], self.right[columns], out)
        return out

    def _rescale(self, totals: Floats, n_usable: Floats) -> Floats:
        """Scale a sum over the usable columns up to all columns, as R's ``dist`` rounds it."""
        return _ratio(totals, n_usable / self.left.shape[1])


@dataclass(frozen=True, eq=False)
class MinkowskiSource(VectorSource):
    """The ``power``-norm of the differences; without ``rooted``, the sum under its root."""

    power: float = 2.0
    rooted: bool = True

    @property
    def coordinates(self) -> tuple[Rows, Rows] | None:
        is_euclidean = self.power == 2 and self.rooted and not self.has_missing
        return (self.left, self.right) if is_euclidean else None

    @cached_property
    def rule(self) -> Any:
        special = {
            1: kernels.AbsoluteDifference(),
            2: kernels.SquaredDifference(),
            np.inf: kernels.LargestDifference(),
        }
        return special.get(self.power, kernels.PoweredDifference(float(self.power)))

    def block(self, rows: slice, columns: slice) -> Floats:
        width = columns.stop - columns.start
        if self.is_plain and width >= kernels.LANES and self.left.shape[1] <= _MOST_IN_REGISTERS:
            out, values = np.empty((rows.stop - rows.start, width)), self._values
            arguments = values.left[rows], values.right_by_column, columns.start
            kernels.fold_in_registers(self.rule, *arguments, self.rooted and self.power == 2, out)
            return out
        if self.has_missing:
            out = self._values.fold(kernels.SkipMissing(self.rule), rows, columns)
            n_usable = self._observed.count(rows, columns)
            if self.power == np.inf:
                out[n_usable == 0] = np.nan
            else:
                out = self._rescale(out, n_usable)
            self._zero_identical(out, rows, columns)
        else:
            out = self._values.fold(self.rule, rows, columns)
        return self.finish(out)

    def finish(self, totals: Floats) -> Floats:
        """Turn the rule's totals into distances, in place."""
        if not self.rooted or self.power in (1, np.inf):
            return totals
        if self.power == 2:
            return np.sqrt(totals, out=totals)
        return np.power(totals, 1 / self.power, out=totals)

    @property
    def is_plain(self) -> bool:
        """Whether the rows are dense and complete, and :meth:`limit_for` is exact."""
        return self.power in (1, 2, np.inf) and not self.is_sparse and not self.has_missing

    def limit_for(self, radius: Any) -> Any:
        """For each radius, the least total whose distance, as it is rounded, exceeds it."""
        if not (self.rooted and self.power == 2):
            return np.nextafter(radius, np.inf, dtype=np.float64)
        with np.errstate(over="ignore"):
            limit = np.nextafter(np.square(radius, dtype=np.float64), 0)
            while (is_within := np.sqrt(limit) <= radius).any():
                limit = np.nextafter(limit, np.where(is_within, np.inf, limit))
        return limit


class CanberraSource(VectorSource):
    """The sum of ``|x - y| / (|x| + |y|)``, where 0/0 counts as a gap."""

    @cached_property
    def _zeros(self) -> FlagCounter:
        return FlagCounter(self.left == 0, self.right == 0)

    def block(self, rows: slice, columns: slice) -> Floats:
        totals = self._values.fold(kernels.SkipMissing(kernels.RelativeDifference()), rows, columns)
        n_usable = self._observed.count(rows, columns) - self._zeros.count(rows, columns)
        return self._zero_identical(self._rescale(totals, n_usable), rows, columns)


class BrayCurtisSource(VectorSource):
    """The sum of ``|x - y|`` over the sum of ``|x + y|``."""

    def block(self, rows: slice, columns: slice) -> Floats:
        differences = self._values.fold(
            kernels.SkipMissing(kernels.AbsoluteDifference()), rows, columns
        )
        sums = self._values.fold(kernels.SkipMissing(kernels.AbsoluteSum()), rows, columns)
        out = _ratio(differences, sums)
        out[sums == 0] = np.nan
        return self._zero_identical(out, rows, columns)


@dataclass(frozen=True, eq=False)
class BinarySource(VectorSource):
    """One minus a binary coefficient: mismatches over a ``denominator`` of the pair's counts."""

    #: Takes the numbers of columns on in both rows, on in just one, and observed in both.
    denominator: Callable[[Floats, Floats, Any], Any]

    @cached_property
    def _on(self) -> tuple[Rows, Rows]:
        return abs(self.left) > 0, abs(self.right) > 0

    @cached_property
    def _both_on(self) -> FlagCounter:
        return FlagCounter(*self._on)

    @cached_property
    def _n_on(self) -> list[Integers]:
        return [flags.sum(axis=1) for flags in self._on]

    @cached_property
    def _on_and_observed(self) -> tuple[FlagCounter, FlagCounter]:
        left, right = self._on
        return FlagCounter(left, ~np.isnan(self.right)), FlagCounter(~np.isnan(self.left), right)

    def block(self, rows: slice, columns: slice) -> Floats:
        both = self._both_on.count(rows, columns)
        n_usable: Any = self.left.shape[1]
        n_on: Any
        if self.has_missing:
            n_usable = self._observed.count(rows, columns)
            n_on = sum(counter.count(rows, columns) for counter in self._on_and_observed)
        else:
            n_on = self._n_on[0][rows, None] + self._n_on[1][columns]
        mismatches = n_on - 2 * both
        out = mismatches / np.maximum(self.denominator(both, mismatches, n_usable), 1)
        if self.has_missing:
            out[n_usable == 0] = np.nan
            self._zero_identical(out, rows, columns)
        return out


class CosineSource(VectorSource):
    """One minus the cosine of the angle between two rows."""

    def _vectors(self, rows: Rows) -> Rows:
        return _rescale_rows(rows)

    def _squared_norms(self, vectors: Rows) -> Floats:
        out = np.empty(vectors.shape[0])
        if self.is_sparse:
            kernels.squared_norms(vectors.indptr, vectors.data, out)
        else:
            kernels.squared_norms(np.arange(len(out) + 1) * vectors.shape[1], vectors.ravel(), out)
        return out

    def _products(self, rows: slice, columns: slice) -> Floats:
        return self._values.fold(kernels.Product(), rows, columns)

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

    def block(self, rows: slice, columns: slice) -> Floats:
        left, right = self._norms[0][rows], self._norms[1][columns]
        # The root of the product, unlike the product of the roots, is exact for equal rows.
        out = _ratio(self._products(rows, columns), np.sqrt(np.outer(left, right)))
        np.clip(np.subtract(1, out, out=out), 0, 2, out=out)
        if not self.is_sparse:
            return self._zero_identical(out, rows, columns)
        out[np.ix_(left == 0, right == 0)] = 0
        return out


class PearsonSource(CosineSource):
    """One minus the correlation, which is the cosine of the centred rows."""

    def _vectors(self, rows: Rows) -> Rows:
        shifted = _rescale_rows(rows)
        shifted -= shifted[:, :1].copy()  # makes a constant row exactly zero
        return shifted - shifted.mean(axis=1, keepdims=True)


class SpearmanSource(CosineSource):
    """One minus the correlation of the average ranks."""

    def _vectors(self, rows: Rows) -> Rows:
        return rankdata(rows, axis=1) - (rows.shape[1] + 1) / 2


class KendallSource(CosineSource):
    """One minus tau-b, which is the cosine of the signs of all differences within each row."""

    @property
    def operations_per_pair(self) -> int:
        return 100 * self.left.shape[1]  # scalar walks through a tree, not vector arithmetic

    def _vectors(self, rows: Rows) -> Rows:
        ranks = rankdata(rows, method="min", axis=1)
        return np.ascontiguousarray(np.nan_to_num(ranks, nan=1), np.int64)  # a gap ties the row

    def _squared_norms(self, vectors: Rows) -> Floats:
        return (vectors - 1.0).sum(axis=1)  # the number of untied pairs

    def _products(self, rows: slice, columns: slice) -> Floats:
        left, right = self._sides[0][rows], self._sides[1][columns]
        out = np.empty((len(left), len(right)))
        work = np.empty((2, left.shape[1] + 1), np.int64)
        kernels.concordances(left, np.argsort(left), right, work, out)
        return out


def _ratio(numerators: Floats, denominators: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.divide(numerators, denominators, out=numerators)


def _rescale_rows(rows: Rows) -> Rows:
    """Bring each row near 1 by a power of two, which rounds nothing and prevents overflow."""
    if not sparse.issparse(rows):
        return np.ldexp(rows, -np.frexp(abs(rows).max(axis=1, keepdims=True))[1])
    exponents = np.frexp(abs(rows).max(axis=1).toarray().ravel())[1]
    data = np.ldexp(rows.data, -np.repeat(exponents, np.diff(rows.indptr)))
    return sparse.csr_array((data, rows.indices, rows.indptr), shape=rows.shape)


def _pack(flags: Flags) -> np.ndarray:
    packed = np.ascontiguousarray(np.packbits(flags, axis=1))
    return np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)]).view(np.uint64)


def _sparse_rows(matrix: Rows) -> kernels.SparseRows:
    return kernels.SparseRows(matrix.indptr, matrix.indices, matrix.data)
