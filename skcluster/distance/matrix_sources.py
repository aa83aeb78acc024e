"""Sources that read a matrix which is already stored."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skcluster._runtime.arrays import Flags, Floats, Integers
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.threads import chunks
from skcluster.distance.source import ALL, Selection, Source
from skcluster.distance.storage import row_offset

_COLUMNS_AT_A_GLANCE = 8


@dataclass(frozen=True, eq=False)
class MatrixSource(Source):
    """Some rows and columns of a matrix that is already stored."""

    matrix: np.ndarray
    rows: Integers
    columns: Integers
    is_stored = True

    @classmethod
    def of(cls, matrix: np.ndarray) -> Self:
        return cls(matrix, np.arange(matrix.shape[0]), np.arange(matrix.shape[1]))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def contents(self) -> tuple | None:
        by_row = self.matrix.T if self.matrix.flags.f_contiguous else self.matrix
        if not by_row.flags.c_contiguous:  # reading it would take a copy
            return None
        return type(self), by_row, self.matrix.strides, self.rows, self.columns

    @property
    def upper_bound(self) -> float | None:
        return float(np.fmax.reduce(self.matrix, None, initial=0))

    @property
    def blank(self) -> Flags:
        """Such a row has some NaN, and otherwise only the zeros of its own copies."""
        suspects, has_nan = np.arange(self.shape[0]), np.zeros(self.shape[0], bool)
        for columns in chunks(self.shape[1], _COLUMNS_AT_A_GLANCE):
            block = self.take(suspects).block(slice(0, len(suspects)), columns)
            has_nan[suspects] |= np.isnan(block).any(axis=1)
            suspects = suspects[~(block > 0).any(axis=1)]
            if not len(suspects):
                break
        return has_nan & np.isin(np.arange(len(has_nan)), suspects)

    def take(self, rows: Selection = ALL, columns: Selection = ALL) -> Self:
        return replace(self, rows=self.rows[rows], columns=self.columns[columns])

    def block(self, rows: slice, columns: slice) -> Floats:
        out = np.empty((rows.stop - rows.start, columns.stop - columns.start))
        self._gather(self.rows[rows], self.columns[columns], out)
        return out

    def _gather(self, rows: Integers, columns: Integers, out: Floats) -> None:
        _gather(self.matrix, rows, columns, out)


class _Mirrored(MatrixSource):
    """The matrix is that among the training rows."""

    @property
    def is_symmetric(self) -> bool:
        return np.array_equal(self.rows, self.columns)


class SymmetricSource(_Mirrored):
    """A C-ordered float64 matrix with no NaN that is exactly symmetric, with a zero diagonal."""

    @property
    def stored(self) -> Floats | None:
        everything = np.arange(len(self.matrix))
        is_whole = all(np.array_equal(side, everything) for side in (self.rows, self.columns))
        return self.matrix if is_whole else None


class LowerTriangleSource(_Mirrored):
    """A square matrix read from its lower triangle, as by R's ``as.dist``."""

    def _gather(self, rows: Integers, columns: Integers, out: Floats) -> None:
        _gather_lower(self.matrix, rows, columns, out)


class CondensedSource(_Mirrored):
    """A matrix in the form of SciPy's ``pdist``."""

    def _gather(self, rows: Integers, columns: Integers, out: Floats) -> None:
        _gather_condensed(self.matrix, side_of(len(self.matrix)), rows, columns, out)


def side_of(n_entries: int) -> int:
    """The number of rows behind a condensed matrix."""
    return (1 + math.isqrt(1 + 8 * n_entries)) // 2


@inlined
def _not_below_zero(value: float) -> float:
    return 0.0 if value < 0 else value  # such an entry is known to be rounding error


@kernel
def _gather(matrix: Floats, rows: Integers, columns: Integers, out: Floats) -> None:
    for a in range(len(rows)):
        for b in range(len(columns)):
            out[a, b] = _not_below_zero(matrix[rows[a], columns[b]])


@kernel
def _gather_lower(matrix: Floats, rows: Integers, columns: Integers, out: Floats) -> None:
    for a in range(len(rows)):
        for b in range(len(columns)):
            i, j = max(rows[a], columns[b]), min(rows[a], columns[b])
            value = matrix[j, i] if np.isnan(matrix[i, j]) else matrix[i, j]
            out[a, b] = 0.0 if i == j else _not_below_zero(value)


@kernel
def _gather_condensed(
    entries: Floats, n: int, rows: Integers, columns: Integers, out: Floats
) -> None:
    for a in range(len(rows)):
        for b in range(len(columns)):
            i, j = min(rows[a], columns[b]), max(rows[a], columns[b])
            out[a, b] = 0.0 if i == j else _not_below_zero(entries[row_offset(i, n) + j])
