"""A source's entries, kept in memory where computing them again would cost more."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skcluster._neighbors import suits_tree
from skcluster._runtime.arrays import Floats
from skcluster._runtime.memory import fits
from skcluster._state.sharing import MOST_BYTES, room_to_share
from skcluster.distance.matrix_sources import MatrixSource, SymmetricSource
from skcluster.distance.source import Selection, Source
from skcluster.distance.storage import fill_full, fill_symmetric


@dataclass(eq=False)
class Entries:
    """Kept or not, they have the same bits and the same NaN, so no result depends on which."""

    source: Source
    may_keep: bool  # false if the source reads the user's own matrix
    is_symmetric: bool
    part_of: "tuple[Entries, Selection, Selection] | None" = None
    kept: MatrixSource | None = None

    @cached_property
    def upper_bound(self) -> float | None:
        return self.source.upper_bound

    def take(self, rows: Selection, columns: Selection) -> "Entries":
        part, is_symmetric = self.source.take(rows, columns), self.is_symmetric and rows is columns
        return Entries(part, self.may_keep, is_symmetric, (self, rows, columns))

    def for_some_pairs(self) -> Source:
        """The cheapest source that is at hand."""
        if self.kept is None and self.part_of is not None:
            whole, rows, columns = self.part_of
            if (source := whole.for_some_pairs()) is not whole.source:
                return source.take(rows, columns)
        return self.source if self.kept is None else self.kept

    def for_every_pair(self, n_jobs: int | None, verbose: int) -> Source:
        """The same, after storing the entries if they are slow or a search will want them again."""
        if self.part_of is not None and 2 * _size(self.source) > _size(self.part_of[0].source):
            self.part_of[0].for_every_pair(n_jobs, verbose)
        if (source := self.for_some_pairs()) is not self.source or not self._is_worth_keeping():
            return source
        fill = fill_symmetric if self.is_symmetric else fill_full
        matrix = fill(source, np.empty(source.shape), n_jobs, verbose)
        self.keep(matrix, is_flawless=self.is_symmetric and not np.isnan(matrix.max()))
        return self.for_some_pairs()

    def keep(self, matrix: Floats, *, is_flawless: bool) -> None:
        self.kept = (SymmetricSource if is_flawless else MatrixSource).of(matrix)

    def _is_worth_keeping(self) -> bool:
        if not self.may_keep or suits_tree(self.source):  # a few columns are as quick as a copy
            return False
        size, room = _size(self.source), MOST_BYTES if self.source.is_slow else room_to_share()
        return 0 < size <= room and fits(size, share=0.25)


def _size(source: Source) -> int:
    return 8 * source.shape[0] * source.shape[1]
