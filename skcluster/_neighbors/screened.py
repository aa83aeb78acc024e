"""Radius search among Euclidean points or directions, with little exact arithmetic.

The float32 screen decides all but the pairs very near the radius, which the source decides. Wide
rows are first compared on a few principal axes, where they can only be nearer than they are. They
are also taken in an order that keeps like rows together, so that whole tiles are ruled out there.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.cluster import hierarchy

from skcluster._neighbors.adjacency import Adjacency
from skcluster._neighbors.streamed import StreamedNeighbors
from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.lanes import bits_below, load, minimum, multiply_add, repeat
from skcluster._runtime.progress import progress_bar
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.distance import screen as screening
from skcluster.distance.screen import TILE, UNDERFLOW, ScreenedRows, Tiles
from skcluster.distance.source import BLOCK_SIDE, Source, nearest_columns
from skcluster.distance.tiles import ROWS
from skcluster.distance.vector_sources import MinkowskiSource

_WIDTH = 2048  # of a block
_COSINE_ERROR = 4e-6  # of twice the distance, from a source that works in float32
_FEWEST_AXES, _COLUMNS_PER_AXIS = 12, 6
_SAMPLED_ROWS, _PIVOTS = 2000, 256  # a shorter table does not repay finding the axes


class _Points(NamedTuple):
    """One side of a source."""

    whole: ScreenedRows
    leading: ScreenedRows  # its norms are lowered by the screen's error
    ranks: Integers  # near rows tend to have near ranks


class _Limits(NamedTuple):
    """Squared, on the screen's scale."""

    surely: float
    possibly: float
    error: float


def vectors_to_screen(source: Source) -> tuple[Floats, Floats] | None:
    """The rows and training rows, if they are dense Euclidean points or dense directions."""
    if points := source.as_points:
        return (points.left, points.right) if points.power == 2 else None
    directions = source.directions
    return directions if directions and isinstance(directions[0], np.ndarray) else None


class ScreenedNeighbors(StreamedNeighbors):
    def __init__(
        self, source: Source, vectors: tuple[Floats, Floats], n_jobs: int | None, verbose: int = 0
    ) -> None:
        super().__init__(source, n_jobs, verbose)
        self._vectors = vectors

    @cached_property
    def _sides(self) -> tuple[screening.Screen, _Points, _Points]:
        left, right = self._vectors
        screen = screening.make_screen(right, left)
        training = screening.screen_rows(screen, right, self.n_jobs)
        axes = _Axes.of(training.values, min(self.shape))
        right_points = axes.place(training, screen.error, self.n_jobs)
        if left is right:
            return screen, right_points, right_points
        queries = screening.screen_rows(screen, left, self.n_jobs)
        return screen, axes.place(queries, screen.error, self.n_jobs), right_points

    def _order(self, rows: Integers, axis: int) -> Integers:
        _, left, right = self._sides
        return np.argsort((left, right)[axis].ranks[rows], kind="stable")

    def _adjacency(self, radius: float, rows: Integers, columns: Integers) -> Adjacency:
        screen, left, right = self._sides
        if points := self.source.as_points:
            limit, slack = float(points.limit_for(radius)), 0.0
        else:
            limit, slack = 2 * radius, _COSINE_ERROR
        surely = (limit - slack) * screen.scale**2 * (1 - screen.error) - UNDERFLOW
        possibly = (limit + slack) * screen.scale**2 * (1 + screen.error) + UNDERFLOW
        limits = _Limits(surely, possibly, screen.error)
        return _ScreenedAdjacency(self.source, radius, rows, columns, limits, left, right)


class _Axes(NamedTuple):
    vectors: Floats  # orthonormal columns; none if they would not pay
    pivots: Floats  # some rows on these axes, with like ones together

    @classmethod
    def of(cls, rows: Floats, n_queries: int) -> Self:
        count = max(_FEWEST_AXES, rows.shape[1] // _COLUMNS_PER_AXIS)
        if rows.shape[1] < 2 * count or n_queries < max(_SAMPLED_ROWS, 8 * count):
            return cls(np.empty((rows.shape[1], 0)), np.empty((0, 0)))
        sample = rows[np.random.default_rng(0).choice(len(rows), max(_SAMPLED_ROWS, count), False)]
        vectors = sample[:count].T
        for _ in range(2):  # steps of the power method; any axes would give the right answer
            vectors = np.linalg.qr(
                (sample.T @ (sample @ vectors.astype(np.float32))).astype(float)
            ).Q
        pivots = sample[:_PIVOTS] @ vectors
        order = hierarchy.leaves_list(hierarchy.ward(pivots))
        return cls(vectors, pivots[order].astype(np.float32))

    def place(self, rows: ScreenedRows, error: float, n_jobs: int | None) -> _Points:
        values = np.empty((len(rows.norms), self.vectors.shape[1]), np.float32)
        if not values.size:
            return _Points(rows, ScreenedRows(values, rows.norms), np.zeros(len(values), np.intp))
        for part in chunks(len(values), _WIDTH):
            values[part] = rows.values[part] @ self.vectors
        norms = np.einsum("ij,ij->i", values, values) - np.float32(error) * rows.norms
        to_pivots = MinkowskiSource(values, self.pivots, rooted=False, fused=True)
        return _Points(rows, ScreenedRows(values, norms), nearest_columns(to_pivots, n_jobs)[0])


class _ScreenedAdjacency(Adjacency):
    def __init__(
        self,
        source: Source,
        radius: float,
        rows: Integers,
        columns: Integers,
        limits: _Limits,
        left: _Points,
        right: _Points,
    ) -> None:
        super().__init__(source, radius, rows, columns)
        self._limits, self._left = limits, left
        self._tiles = Tiles.of(right.whole, columns), Tiles.of(right.leading, columns)

    def map_strips(
        self, function: Callable[[slice], None], n_jobs: int | None, verbose: int
    ) -> None:
        strips = chunks(len(self.rows), BLOCK_SIDE)
        with progress_bar(verbose, "Neighbours", len(strips)) as progress:
            parallel_map(function, strips, n_jobs, progress)

    def blocks(self, strip: slice, start: int = 0) -> Iterator[tuple[int, Integers]]:
        rows = self.rows[strip]
        left = self._left.whole.take(rows), self._left.leading.take(rows)
        for part in chunks(len(self._tiles[0].values), _WIDTH // TILE, start // TILE):
            words, doubts = np.zeros((2, len(rows), part.stop - part.start), np.uint16)
            if _screen_block(left, self._tiles, part.start, self._limits, words, doubts):
                self._decide(rows, self.columns[part.start * TILE :], doubts, words)
            yield part.start * TILE, words

    def _decide(self, rows: Integers, columns: Integers, doubts: Integers, words: Integers) -> None:
        i = np.flatnonzero(doubts.any(axis=1))
        is_doubtful = np.unpackbits(doubts[i].view(np.uint8), axis=1, bitorder="little")
        j = np.flatnonzero(is_doubtful.any(axis=0))
        exact = self.whole.take(rows[i], columns[j])
        is_doubtful[:, j] &= exact.block(slice(0, len(i)), slice(0, len(j))) <= self.radius
        words[i] |= np.packbits(is_doubtful, axis=1, bitorder="little").view("<u2")


@kernel
def _screen_block(
    left: tuple[ScreenedRows, ScreenedRows],
    right: tuple[Tiles, Tiles],
    first_tile: int,
    limits: _Limits,
    words: Integers,
    doubts: Integers,
) -> bool:
    """Flag the pairs that are surely within the radius, and those in doubt. Say if any is."""
    rows, tiles = left[0], right[0]
    error = limits.error
    any_doubt = False
    for word in range(words.shape[1]):
        tile = first_tile + word
        tile_norms = load(tiles.norms, tile * TILE, TILE)
        for first in range(0, len(words), ROWS):
            if left[1].values.size and _are_far(left[1], first, right[1], tile, limits.possibly):
                continue
            products = screening.products(tiles.values[tile], rows.values, first)
            for offset in range(ROWS):
                i = first + offset
                if i < len(words):
                    norms, estimate = tile_norms + rows.norms[i], -2 * products[offset]
                    within = bits_below(multiply_add(1 + error, norms, estimate), limits.surely)
                    near = bits_below(multiply_add(1 - error, norms, estimate), limits.possibly)
                    words[i, word], doubts[i, word] = within, near ^ within
                    any_doubt |= near != within
    return any_doubt


@inlined
def _are_far(rows: ScreenedRows, first: int, tiles: Tiles, tile: int, limit: float) -> bool:
    products = screening.products(tiles.values[tile], rows.values, first)
    least = repeat(np.float32(np.inf), TILE)
    for offset in range(ROWS):
        norm = rows.norms[min(first + offset, len(rows.norms) - 1)]
        least = minimum(least, multiply_add(-2, products[offset], norm))
    return not bits_below(least + load(tiles.norms, tile * TILE, TILE), limit)
