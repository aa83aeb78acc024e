"""Lower bounds on the distances from wide rows to each centre, through the float32 screen."""

from typing import NamedTuple, Self

import numpy as np

from skcluster._runtime.arrays import Floats
from skcluster._runtime.jit import kernel
from skcluster._runtime.lanes import load, maximum, multiply_add, sqrt, store
from skcluster.distance import screen as screening
from skcluster.distance.screen import TILE, UNDERFLOW, Screen, ScreenedRows, Tiles
from skcluster.distance.tiles import ROWS

ROWS_AT_ONCE = 192  # they stay in cache while the tiles go by


class Screened(NamedTuple):
    """The rows and the centres. Every bound is on the screen's scale."""

    screen: Screen
    rows: ScreenedRows
    tiles: Tiles  # of the centres

    @classmethod
    def of(cls, X: Floats, centers: Floats, n_jobs: int | None) -> Self:
        screen = screening.make_screen(X, centers)
        return cls(screen, screening.screen_rows(screen, X, n_jobs), _tiles_of(screen, centers))

    def with_centers(self, centers: Floats) -> "Screened":
        return Screened(self.screen, self.rows, _tiles_of(self.screen, centers))

    def fill_bounds(self, rows: slice, out: Floats) -> None:
        """From up to ``ROWS_AT_ONCE`` rows to every centre. The padding becomes infinite."""
        _fill_bounds(self.tiles, self.screen.error, self.rows.take(rows), out)


def _tiles_of(screen: Screen, centers: Floats) -> Tiles:
    return Tiles.of(screening.screen_rows(screen, centers), np.arange(len(centers)))


@kernel
def _fill_bounds(tiles: Tiles, error: float, rows: ScreenedRows, out: Floats) -> None:
    shrink = np.float32(1 - error)
    for tile in range(len(tiles.values)):
        norms = load(tiles.norms, tile * TILE, TILE)
        for first in range(0, len(rows.norms), ROWS):
            products = screening.products(tiles.values[tile], rows.values, first)
            for offset in range(ROWS):
                i = first + offset
                if i < len(rows.norms):
                    sums = shrink * (norms + rows.norms[i]) - UNDERFLOW
                    squares = maximum(multiply_add(-2, products[offset], sums), 0)
                    store(out, i * out.shape[1] + tile * TILE, sqrt(squares))
