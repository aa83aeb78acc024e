"""Bound squared Euclidean distances by float32 dot products, four times as fast as the exact sum.

With s = |x|^2 + |y|^2, the estimate s - 2 x.y is within ``error * s + UNDERFLOW`` of the truth.
Callers compute exactly whatever these bounds leave open, so no result depends on the screen.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import inlined, kernel, summing_kernel
from skcluster._runtime.lanes import load, multiply_add, repeat
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.distance.tiles import six_totals
from skcluster.distance.vector_kernels import FusedProduct

TILE = 16  # rows side by side; they fill two AVX2 registers

UNDERFLOW = 1e-30  # covers products too small for float32
_CELLS_PER_TASK = 2**20


class Screen(NamedTuple):
    """A shift and a scale that fit the data into float32, and the error that is left."""

    origin: Floats
    scale: float
    error: float


class ScreenedRows(NamedTuple):
    values: Floats  # float32, shifted and scaled
    norms: Floats  # squared

    def take(self, rows: Integers | slice) -> "ScreenedRows":
        values = self.values[rows] if isinstance(rows, slice) else self.values.take(rows, axis=0)
        return ScreenedRows(values, self.norms[rows])


class Tiles(NamedTuple):
    """Screened rows, side by side. The padding is infinitely far from everything."""

    values: Floats  # (tiles, columns, TILE)
    norms: Floats

    @classmethod
    def of(cls, rows: ScreenedRows, chosen: Integers) -> Self:
        n_tiles = -(-len(chosen) // TILE)
        values = np.zeros((n_tiles, rows.values.shape[1], TILE), np.float32)
        norms = np.full(n_tiles * TILE, np.inf, np.float32)
        norms[: len(chosen)] = rows.norms[chosen]
        _fill_tiles(rows.values, chosen, values)
        return cls(values, norms)


def make_screen(rows: Floats, *others: Floats) -> Screen:
    """Centre on the bulk of ``rows``, and leave room for ``others`` too."""
    origin = np.median(rows[:: 1 + len(rows) // 256], axis=0).astype(np.float64)
    extent = max(max(float(part.max()), -float(part.min())) for part in (rows, *others))
    scale = 2.0 ** -max(int(np.frexp(extent)[1]), -400)
    return Screen(origin, scale, error=(2 * rows.shape[1] + 16) * 2.0**-24)


def screen_rows(screen: Screen, rows: Floats, n_jobs: int | None = 1) -> ScreenedRows:
    """Convert rows, to be read one value at a time."""
    out = ScreenedRows(np.empty(rows.shape, np.float32), np.empty(len(rows), np.float32))
    parallel_map(
        lambda part: _convert(screen, rows[part], out.take(part)),
        chunks(len(rows), _CELLS_PER_TASK // rows.shape[1] + 1),
        n_jobs,
    )
    return out


@summing_kernel
def _convert(screen: Screen, rows: Floats, out: ScreenedRows) -> None:
    for i in range(len(rows)):
        norm = 0.0
        for c in range(rows.shape[1]):
            value = (rows[i, c] - screen.origin[c]) * screen.scale
            out.values[i, c] = value
            norm += value * value
        out.norms[i] = norm


@kernel
def _fill_tiles(rows: Floats, chosen: Integers, tiles: Floats) -> None:
    for place in range(len(chosen)):
        row, tile, lane = rows[chosen[place]], tiles[place // TILE], np.uintp(place % TILE)
        for c in range(len(row)):
            tile[c, lane] = row[c]


@inlined
def put_in_tile(screen: Screen, row: Floats, tile: Floats, lane: int) -> None:
    """Convert a row into one lane of a tile of shape (columns, TILE)."""
    for c in range(len(row)):
        tile[c, lane] = (row[c] - screen.origin[c]) * screen.scale


@inlined
def tile_norms(tile: Floats) -> Any:
    norms = repeat(np.float32(0), TILE)
    for c in range(len(tile)):
        values = load(tile, c * TILE, TILE)
        norms = multiply_add(values, values, norms)
    return norms


@inlined
def products(tile: Floats, rows: Floats, first: int) -> tuple[Any, ...]:
    """The dot products of a tile with ``ROWS`` rows from ``first`` on."""
    zeros = repeat(np.float32(0), TILE)
    return six_totals(FusedProduct(), rows, first, tile, (0, len(tile)), zeros)
