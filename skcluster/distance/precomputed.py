"""A matrix that the user computed, as a source."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_non_negative

from skcluster._runtime.arrays import Floats, Integers, Rows, TableLike
from skcluster._runtime.jit import kernel
from skcluster._runtime.threads import chunks
from skcluster._table import Table, learn_numeric_schema, read_values, require_dense
from skcluster.distance.base import Distance
from skcluster.distance.source import ALL, BLOCK_SIDE, Selection, Source
from skcluster.distance.storage import row_offset

_NAME = "metric='precomputed'"


@dataclass(frozen=True, eq=False)
class MatrixSource(Source):
    """Some rows and columns of a matrix that is already stored."""

    matrix: np.ndarray
    rows: Integers
    columns: Integers

    @classmethod
    def of(cls, matrix: np.ndarray) -> Self:
        return cls(matrix, np.arange(matrix.shape[0]), np.arange(matrix.shape[1]))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def take(self, rows: Selection = ALL, columns: Selection = ALL) -> Self:
        return replace(self, rows=self.rows[rows], columns=self.columns[columns])

    def block(self, rows: slice, columns: slice) -> Floats:
        out = np.empty((rows.stop - rows.start, columns.stop - columns.start))
        self._gather(self.rows[rows], self.columns[columns], out)
        return out

    def _gather(self, rows: Integers, columns: Integers, out: Floats) -> None:
        _gather(self.matrix, rows, columns, out)


class SymmetricSource(MatrixSource):
    """A C-ordered float64 matrix with no gap that is exactly symmetric, with a zero diagonal."""

    @property
    def stored(self) -> Floats | None:
        everything = np.arange(len(self.matrix))
        is_whole = all(np.array_equal(side, everything) for side in (self.rows, self.columns))
        return self.matrix if is_whole else None


class LowerTriangleSource(MatrixSource):
    """A square matrix read from its lower triangle, as by R's ``as.dist``."""

    def _gather(self, rows: Integers, columns: Integers, out: Floats) -> None:
        _gather_lower(self.matrix, rows, columns, out)


class CondensedSource(MatrixSource):
    """A matrix in the form of SciPy's ``pdist``."""

    def _gather(self, rows: Integers, columns: Integers, out: Floats) -> None:
        _gather_condensed(self.matrix, _side_of(len(self.matrix)), rows, columns, out)


class Precomputed(Distance):
    """The fitted form of ``metric="precomputed"``. It keeps nothing of the training matrix."""

    n_jobs, verbose = -1, 0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = True
        tags.input_tags.allow_nan = True
        return tags

    def _fit_source(self, table: Table) -> Source:
        self._rows = self._learn(table)
        self._n_features_out = self.n_features_in_ = table.shape[0]
        if isinstance(table, CondensedTable):
            _require_dissimilarities(table.original)
            return CondensedSource(table.original, self._rows, self._rows)
        matrix = self._encode(table)
        if matrix.shape[0] != matrix.shape[1]:
            raise ValueError(
                f"{_NAME} needs a square matrix at fit, or a condensed one from pdist; got shape "
                f"{matrix.shape}. If these are features, choose another metric."
            )
        by_row = matrix if matrix.flags.c_contiguous else matrix.T
        if by_row.flags.c_contiguous and matrix.dtype == np.float64 and _is_flawless(by_row):
            return SymmetricSource.of(by_row)
        if flaw := flaw_as_dissimilarities(table, matrix):
            raise ValueError(f"{_NAME} needs {flaw}")
        return LowerTriangleSource.of(matrix)

    def _learn(self, table: Table) -> Rows:
        return np.arange(table.shape[0])

    def _encode(self, table: Table) -> Rows:
        require_dense(table, _NAME)
        matrix = stored_numbers(table)
        _require_dissimilarities(matrix)
        return matrix

    def _compare(self, rows: Rows) -> Source:
        return MatrixSource.of(rows)

    def _points(self, source: Source) -> str:
        return "a precomputed matrix gives none"


class CondensedTable(Table):
    """A condensed matrix that has the shape of the square one it stands for."""

    @classmethod
    def of(cls, X: TableLike) -> Self:
        entries = np.asarray(X, dtype=np.float64)
        n = _side_of(len(entries))
        if n * (n - 1) // 2 != len(entries) or n < 2:
            raise ValueError(
                f"{_NAME} got {len(entries)} values in one dimension, but a condensed matrix of "
                "n rows has n * (n - 1) / 2. Pass the result of pdist, or a square matrix."
            )
        return cls(np.broadcast_to(np.nan, (n, n)), entries)

    def take_original(self, rows: Integers) -> TableLike:
        n = self.shape[0]
        source = CondensedSource(self.original, rows, np.arange(n))
        return source.block(slice(0, len(rows)), slice(0, n))


def stored_numbers(table: Table) -> Floats:
    """The table as a float array, without a copy if it already is one."""
    if table.is_plain:
        matrix = np.asarray(table.data)
        return matrix if matrix.dtype in (np.float32, np.float64) else matrix.astype(np.float64)
    remedy = "If they label the rows, move them out of the way with set_index."
    return read_values(table, learn_numeric_schema(table, _NAME, remedy))


def flaw_as_dissimilarities(table: Table, matrix: Floats) -> str | None:
    """Say what keeps a square matrix from being symmetric with a zero diagonal, rounding aside."""
    tolerance = 1e-4 if matrix.dtype == np.float32 else 1e-6
    some_rows = matrix[:: max(1, len(matrix) // 16)]
    positive = some_rows[some_rows > 0]
    typical = float(np.median(positive)) if len(positive) else 0.0

    off_zero = np.flatnonzero(abs(np.diagonal(matrix)) > tolerance * typical)
    if len(off_zero):
        i = off_zero[0]
        return (
            f"a zero diagonal, but {table.cell(i, i)} is {matrix[i, i]:g}. If these are "
            "similarities, turn them into dissimilarities first, for example by 1 - S."
        )
    for rows in chunks(len(matrix), BLOCK_SIDE):
        i, j = _find_asymmetry(matrix, rows.start, rows.stop, tolerance, typical)
        if i >= 0:
            return (
                f"a symmetric matrix, but {table.cell(i, j)} is {matrix[i, j]:g} and its mirror "
                f"image is {matrix[j, i]:g}. Average the two halves with (D + D.T) / 2."
            )
    return None


def _is_flawless(matrix: Floats) -> bool:
    return not np.diagonal(matrix).any() and all(
        _find_asymmetry(matrix, rows.start, rows.stop, 0.0, 0.0)[0] < 0
        for rows in chunks(len(matrix), BLOCK_SIDE)
    )


def _side_of(n_entries: int) -> int:
    return (1 + math.isqrt(1 + 8 * n_entries)) // 2


def _require_dissimilarities(entries: Floats) -> None:
    check_non_negative(np.fmin.reduce(entries, None, keepdims=True), _NAME)
    if np.fmax.reduce(entries, None) == np.inf:
        position = tuple(np.argwhere(np.isinf(entries))[0].tolist())
        raise ValueError(
            f"The precomputed matrix holds infinity at {position}. Replace it with a large "
            "number, or with NaN to have the pair taken as the farthest apart."
        )


@kernel
def _find_asymmetry(
    matrix: Floats, top: int, bottom: int, tolerance: float, typical: float
) -> tuple[int, int]:
    """Find a pair beyond ``tolerance``, or (-1, -1). A gap passes unless the tolerance is 0."""
    for left in range(0, bottom, 16):  # narrow bands keep the mirror images in cache
        for i in range(top, bottom):
            for j in range(left, min(left + 16, i)):
                lower, upper = matrix[i, j], matrix[j, i]
                if lower != upper and (
                    tolerance == 0 or abs(lower - upper) > tolerance * (lower + typical)
                ):
                    return i, j
    return -1, -1


@kernel
def _gather(matrix: Floats, rows: Integers, columns: Integers, out: Floats) -> None:
    for a in range(len(rows)):
        for b in range(len(columns)):
            out[a, b] = matrix[rows[a], columns[b]]


@kernel
def _gather_lower(matrix: Floats, rows: Integers, columns: Integers, out: Floats) -> None:
    for a in range(len(rows)):
        for b in range(len(columns)):
            i, j = max(rows[a], columns[b]), min(rows[a], columns[b])
            value = matrix[j, i] if np.isnan(matrix[i, j]) else matrix[i, j]
            out[a, b] = 0.0 if i == j else value


@kernel
def _gather_condensed(
    entries: Floats, n: int, rows: Integers, columns: Integers, out: Floats
) -> None:
    for a in range(len(rows)):
        for b in range(len(columns)):
            i, j = min(rows[a], columns[b]), max(rows[a], columns[b])
            out[a, b] = 0.0 if i == j else entries[row_offset(i, n) + j]
