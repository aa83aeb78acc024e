"""Whole rows of the matrix of dissimilarities, stored or computed on demand, with the same bits."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from skcluster._core.dissimilarities import Dissimilarities
from skcluster._core.incomplete import (
    RepresentationCosts,
    charge_for_lacking,
    nearly_empty,
    without_strays,
)
from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.memory import fits
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.distance.source import Source
from skcluster.distance.storage import fill_full

_ENTRIES_PER_BLOCK = 2**15
_MOST_OF_MEMORY = 0.8  # that a matrix may take


class MatrixRows(Protocol):
    """All that the medoid searches read. Never write to a result."""

    @property
    def farthest(self) -> float: ...

    @property
    def weights(self) -> Floats:
        """What each column's entries count for in a cost."""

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
    weights: Floats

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
    weights: Floats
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


def can_store(training: Dissimilarities) -> bool:
    return training.is_stored or fits(8 * len(training) ** 2, share=_MOST_OF_MEMORY)


def matrix_rows(training: Dissimilarities) -> MatrixRows:
    """Without room for the matrix, its rows are computed anew in each pass."""
    if can_store(training):
        return StoredRows(training.square(), training.farthest, training.weights_or_ones)
    training.scan()
    return StreamedRows(
        training.source, training.farthest, training.weights_or_ones, training.met_undefined
    )


def costs_as_medoids(training: Dissimilarities, matrix: MatrixRows) -> MatrixRows:
    """What each row costs the others as their medoid.

    As in R that is their dissimilarity, unless the table has nearly empty rows, which would win.
    """
    observed = training.source.observed
    if observed is None or not (is_nearly_empty := nearly_empty(training.source)).any():
        return matrix
    as_medoids, charge = (
        without_strays(observed[0], is_nearly_empty),
        charge_for_lacking(training.source),
    )
    costs = RepresentationCosts(training.streamed(), as_medoids, observed[1], charge, "rows")
    farthest = matrix.farthest + charge
    if not fits(8 * len(training) ** 2, share=_MOST_OF_MEMORY):
        return StreamedRows(costs, farthest, matrix.weights, has_undefined=True)
    stored = fill_full(costs, np.empty(costs.shape), training.n_jobs)
    return StoredRows(np.fmin(stored, farthest, out=stored), farthest, matrix.weights)
