"""Whole rows of the matrix of dissimilarities, stored or computed on demand, with the same bits."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.distance.source import Source

_ENTRIES_PER_BLOCK = 2**15


class MatrixRows(Protocol):
    """All that the medoid searches read. Never write to a result."""

    @property
    def farthest(self) -> float: ...

    def __len__(self) -> int: ...

    def row(self, row: int) -> Floats: ...

    def run(self, rows: slice, n_jobs: int | None = 1) -> Floats:
        """Consecutive rows."""

    def locate(self, rows: Integers) -> tuple[Floats, Integers]:
        """An array that holds these rows, and their places in it."""


@dataclass(frozen=True)
class StoredRows:
    matrix: Floats
    farthest: float

    def __len__(self) -> int:
        return len(self.matrix)

    def row(self, row: int) -> Floats:
        return self.matrix[row]

    def run(self, rows: slice, n_jobs: int | None = 1) -> Floats:
        return self.matrix[rows]

    def locate(self, rows: Integers) -> tuple[Floats, Integers]:
        return self.matrix, rows


@dataclass(frozen=True)
class StreamedRows:
    source: Source
    farthest: float
    has_undefined: bool

    def __len__(self) -> int:
        return self.source.shape[0]

    def row(self, row: int) -> Floats:
        return self.run(slice(row, row + 1))[0]

    def run(self, rows: slice, n_jobs: int | None = 1) -> Floats:
        out = np.empty((rows.stop - rows.start, len(self)))
        width = max(_ENTRIES_PER_BLOCK // len(out), self.source.block_shape[1])

        def fill(columns: slice) -> None:
            out[:, columns] = self.source.block(rows, columns)

        threads = n_jobs if self.source.threaded else 1
        parallel_map(fill, chunks(len(self), width), threads)
        return np.fmin(out, self.farthest, out=out) if self.has_undefined else out

    def locate(self, rows: Integers) -> tuple[Floats, Integers]:
        return np.array([self.row(row) for row in rows]), np.arange(len(rows))
