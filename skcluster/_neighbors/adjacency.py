"""Which pairs of a source are within a radius, as blocks of bits."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.intrinsics import bit, pop_lowest_bit
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.lanes import bits_below, load, multiply_add, store
from skcluster._runtime.threads import chunks
from skcluster.distance import screen as screening
from skcluster.distance.screen import TILE, UNDERFLOW, Screen, ScreenedRows
from skcluster.distance.source import Source
from skcluster.distance.vector_kernels import squared_distance
from skcluster.distance.vector_sources import MinkowskiSource

#: Bit b of word w in a block stands for column ``WORD * w + b`` of that block.
WORD = TILE

_SCREENED_WIDTH = 2048


class Adjacency:
    """Compares the source's own blocks with the radius."""

    def __init__(self, source: Source, radius: float) -> None:
        self.source, self.radius = source, radius

    def blocks(self, rows: slice, start: int = 0) -> Iterator[tuple[int, Integers]]:
        """Yield the first column and the words of each piece of a strip, from about ``start``."""
        for columns, block in self.source.blocks(rows, start):
            within = np.zeros((len(block), block.shape[1] + -block.shape[1] % WORD), bool)
            np.less_equal(block, self.radius, out=within[:, : block.shape[1]])
            yield columns.start, np.packbits(within, axis=1, bitorder="little").view("<u2")


class _Screened(NamedTuple):
    screen: Screen
    left: Floats
    right: Floats
    screened_left: ScreenedRows
    tiles: Floats  # of the right rows
    tile_norms: Floats


class ScreenedAdjacency(Adjacency):
    """For dense Euclidean rows: the screen decides all but the pairs very near the radius."""

    source: MinkowskiSource

    @cached_property
    def _screened(self) -> _Screened:
        left, right = self.source.left, self.source.right
        screen, n_tiles = screening.make_screen(right, left), -(-len(right) // TILE)
        tiles = np.zeros((n_tiles, right.shape[1], TILE), np.float32)
        norms = np.empty(n_tiles * TILE, np.float32)
        _fill_tiles(screen, right, tiles, norms)
        norms[len(right) :] = np.inf  # the padding is near nothing
        return _Screened(screen, left, right, screening.screen_rows(screen, left), tiles, norms)

    def blocks(self, rows: slice, start: int = 0) -> Iterator[tuple[int, Integers]]:
        screened, limit = self._screened, self.source.limit_for(self.radius)
        for tiles in chunks(len(screened.tiles), _SCREENED_WIDTH // TILE, start // TILE):
            words = np.empty((rows.stop - rows.start, tiles.stop - tiles.start), np.uint16)
            _screen_block(screened, rows.start, tiles.start, limit, words)
            yield tiles.start * TILE, words


@kernel
def _fill_tiles(screen: Screen, rows: Floats, tiles: Floats, norms: Floats) -> None:
    for i in range(len(rows)):
        screening.put_in_tile(screen, rows[i], tiles[i // TILE], i % TILE)
    for tile in range(len(tiles)):
        store(norms, tile * TILE, screening.tile_norms(tiles[tile]))


@kernel
def _screen_block(data: _Screened, top: int, first_tile: int, limit: float, out: Integers) -> None:
    error, left = data.screen.error, data.screened_left
    scaled_limit = limit * data.screen.scale**2
    surely = np.float32(scaled_limit * (1 - error) - UNDERFLOW)
    possibly = np.float32(scaled_limit * (1 + error) + UNDERFLOW)
    for word in range(out.shape[1]):
        tile = first_tile + word
        tile_norms = load(data.tile_norms, tile * TILE, TILE)
        for first in range(0, len(out), 4):
            products = screening.four_products(data.tiles[tile], left.values, top + first)
            for offset in range(4):
                i = first + offset
                if i < len(out):
                    norms, estimate = tile_norms + left.norms[top + i], -2 * products[offset]
                    within = bits_below(multiply_add(1 + error, norms, estimate), surely)
                    doubtful = (
                        bits_below(multiply_add(1 - error, norms, estimate), possibly) ^ within
                    )
                    if doubtful:
                        within |= _exactly(data, top + i, tile * TILE, doubtful, limit)
                    out[i, word] = within


@inlined
def _exactly(data: _Screened, i: int, first: int, doubtful: Any, limit: float) -> Any:
    within = np.uint64(0)
    while doubtful:
        lane, doubtful = pop_lowest_bit(doubtful)
        if squared_distance(data.left[i], data.right[first + lane]) < limit:
            within |= bit(lane)
    return within
