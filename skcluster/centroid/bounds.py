"""Lower bounds on the distances from wide rows to each centre, through the float32 screen."""

from typing import Any, NamedTuple, Self

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import inlined, kernel, summing_kernel
from skcluster._runtime.lanes import load, maximum, multiply_add, sqrt, store
from skcluster.distance import screen as screening
from skcluster.distance.screen import TILE, UNDERFLOW, Screen, ScreenedRows, Tiles
from skcluster.distance.tiles import ROWS

ROWS_AT_ONCE = 192  # they stay in cache while the tiles go by


class Screened(NamedTuple):
    """The rows and the centres. Every bound is on the screen's scale."""

    screen: Screen
    rows: ScreenedRows
    centers: ScreenedRows
    tiles: Tiles  # of the centres

    @classmethod
    def of(cls, X: Floats, centers: Floats, n_jobs: int | None) -> Self:
        screen = screening.make_screen(X, centers)
        return cls(screen, screening.screen_rows(screen, X, n_jobs), *_convert(screen, centers))

    def with_centers(self, centers: Floats) -> "Screened":
        return Screened(self.screen, self.rows, *_convert(self.screen, centers))

    def fill_bounds(self, rows: Integers | slice, out: Floats) -> None:
        """From up to ``ROWS_AT_ONCE`` rows to every centre. The padding becomes infinite."""
        _fill_bounds(self.tiles, self.screen.error, self.rows.take(rows), out)


def _convert(screen: Screen, centers: Floats) -> tuple[ScreenedRows, Tiles]:
    rows = screening.screen_rows(screen, centers)
    return rows, Tiles.of(rows, np.arange(len(centers)))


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


@inlined
def lower_bound(data: Screened, i: int, cluster: Any) -> float:
    """The same for one pair."""
    norms = data.rows.norms[i] + data.centers.norms[cluster]
    product = _product(data.rows.values[i], data.centers.values[cluster])
    return np.sqrt(max(norms * (1 - data.screen.error) - 2 * product - UNDERFLOW, 0))


@inlined
def upper_bound(data: Screened, i: int, cluster: Any, fresh_lower_bound: float) -> float:
    norms = data.rows.norms[i] + data.centers.norms[cluster]
    return np.sqrt(fresh_lower_bound**2 + 3 * (data.screen.error * norms + UNDERFLOW))


@summing_kernel
def _product(a: Floats, b: Floats) -> Any:
    total = np.float32(0)
    for c in range(len(a)):
        total += a[c] * b[c]
    return total
