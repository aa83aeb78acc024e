"""Which pairs of a source are within a radius, as blocks of bits."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from skcluster._runtime.arrays import Integers
from skcluster.distance.screen import TILE
from skcluster.distance.source import Source

#: Bit b of word w in a block stands for column ``WORD * w + b`` of that block.
WORD = TILE


class Adjacency:
    """Of some of a source's rows to some of its columns. This one reads the source's blocks."""

    def __init__(self, source: Source, radius: float, rows: Integers, columns: Integers) -> None:
        self.whole, self.radius, self.rows, self.columns = source, radius, rows, columns

    @cached_property
    def source(self) -> Source:
        return self.whole.take(self.rows, self.columns)

    def map_strips(
        self, function: Callable[[slice], None], n_jobs: int | None, verbose: int
    ) -> None:
        self.source.map_strips(function, n_jobs, verbose)

    def blocks(self, strip: slice, start: int = 0) -> Iterator[tuple[int, Integers]]:
        """Yield the first column and the words of each piece of a strip, from about ``start``."""
        for columns, block in self.source.blocks(strip, start):
            within = np.zeros((len(block), block.shape[1] + -block.shape[1] % WORD), bool)
            np.less_equal(block, self.radius, out=within[:, : block.shape[1]])
            yield columns.start, np.packbits(within, axis=1, bitorder="little").view("<u2")
