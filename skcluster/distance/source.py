"""The block primitive, which joins every metric to every method.

A metric supplies a :class:`Source`. A method reduces its blocks as they stream, or has them
stored as a matrix. Neither knows anything else of the other.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from skcluster._runtime.arrays import Floats, Integers, Rows
from skcluster._runtime.progress import progress_bar
from skcluster._runtime.threads import chunks, parallel_map

Selection: TypeAlias = Integers | slice
Result = TypeVar("Result")

ALL = slice(None)
BLOCK_SIDE = 256  # a block of doubles then fits in a core's L2 cache
_BLOCK_OPERATIONS = 2**24  # some milliseconds: keeps threads balanced and Ctrl-C prompt


class Source(ABC):
    """Dissimilarities from some rows (the first axis) to the training rows (the second).

    An entry depends on its two rows alone, never on the block it is asked in. It is 0 for
    identical rows, and NaN for others that have nothing to compare.
    """

    #: Whether several threads gain by asking for blocks at once.
    threaded = True

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of training rows."""

    @abstractmethod
    def block(self, rows: slice, columns: slice) -> Floats:
        """Return a new C-ordered float64 block. Both slices have a start and a stop."""

    @abstractmethod
    def take(self, rows: Selection = ALL, columns: Selection = ALL) -> "Source":
        """Restrict the source to some of its rows and columns."""

    @property
    def block_shape(self) -> tuple[int, int]:
        """The size of block that suits this source."""
        return BLOCK_SIDE, BLOCK_SIDE

    @property
    def coordinates(self) -> tuple[Rows, Rows] | None:
        """The rows and training rows as points, if the entries are their Euclidean distances."""
        return None

    @property
    def stored(self) -> Floats | None:
        """The whole symmetric matrix, to read but not to change, if it is already in memory."""
        return None

    def row_key(self, row: int) -> Hashable:
        """A value that is equal for rows that the source cannot tell apart."""
        return key_of(self.block(slice(row, row + 1), slice(0, self.shape[1])))

    def blocks(
        self, rows: slice, start: int = 0, stop: int | None = None
    ) -> Iterator[tuple[slice, Floats]]:
        """Yield the columns and the block for each piece of a strip of rows, left to right."""
        for columns in chunks(self.shape[1] if stop is None else stop, self.block_shape[1], start):
            yield columns, self.block(rows, columns)

    def map_strips(
        self, function: Callable[[slice], Result], n_jobs: int | None, verbose: int = 0
    ) -> list[Result]:
        """Call ``function`` on each strip of rows, in parallel, and return the results in order."""
        height, width = self.block_shape
        height *= max(1, width // max(1, self.shape[1]))  # few columns leave room for more rows
        strips = chunks(self.shape[0], height)
        with progress_bar(verbose, "Dissimilarities", len(strips)) as progress:
            return parallel_map(function, strips, n_jobs if self.threaded else 1, progress)


@dataclass(frozen=True, eq=False)
class RowSource(Source):
    """A source that computes its entries from two sets of encoded rows."""

    left: Rows
    right: Rows

    @property
    def shape(self) -> tuple[int, int]:
        return self.left.shape[0], self.right.shape[0]

    @property
    def operations_per_pair(self) -> int:
        return self.left.shape[1]

    @property
    def block_shape(self) -> tuple[int, int]:
        height = _BLOCK_OPERATIONS // (BLOCK_SIDE * max(1, self.operations_per_pair))
        return min(max(height, 1), BLOCK_SIDE), BLOCK_SIDE

    @cached_property
    def right_by_column(self) -> Floats:
        """The training rows transposed: kernels vectorise across rows, to add in R's order."""
        return np.ascontiguousarray(self.right.T)

    def take(self, rows: Selection = ALL, columns: Selection = ALL) -> Self:
        return replace(self, left=self.left[rows], right=self.right[columns])

    def row_key(self, row: int) -> Hashable:
        if sparse.issparse(self.left):
            cells = slice(*self.left.indptr[row : row + 2])
            return self.left.indices[cells].tobytes(), self.left.data[cells].tobytes()
        return key_of(self.left[row])


def key_of(values: Floats) -> bytes:
    """Bytes that are equal for equal values, also for -0.0 and for any NaN."""
    return np.where(np.isnan(values), np.nan, values + 0.0).tobytes()


def distinct_rows(source: Source, enough: int) -> Integers:
    """Find the first rows that differ from one another, stopping at ``enough``."""
    firsts: dict[Hashable, int] = {}
    for row in range(source.shape[0]):
        firsts.setdefault(source.row_key(row), row)
        if len(firsts) >= enough:
            break
    return np.array(list(firsts.values()))


def nearest_columns(source: Source, n_jobs: int | None) -> tuple[Integers, Floats]:
    """Find each row's nearest column, the first on ties, and how far it is. No entry may be NaN."""

    def search(rows: slice) -> tuple[Integers, Floats]:
        best = np.zeros(rows.stop - rows.start, dtype=np.intp)
        least = np.full(len(best), np.inf)
        for columns, block in source.blocks(rows):
            local = block.argmin(axis=1)
            distances = block[np.arange(len(best)), local]
            closer = distances < least
            best[closer], least[closer] = local[closer] + columns.start, distances[closer]
        return best, least

    columns, distances = zip(*source.map_strips(search, n_jobs), strict=True)
    return np.concatenate(columns), np.concatenate(distances)
