"""Keep wide rows assigned to their nearest centre, with a bound for every row and centre.

In many columns, each row has some centres nearly as close as its own, so a single bound for all the
others seldom holds. Elkan (2003), "Using the triangle inequality to accelerate k-means".

A centre's *clock* is the length of its path so far. A lower bound is stored with the clock added,
so that it need not be touched when the centre moves. The labels are those of the plain calculation.
"""

from typing import Any, NamedTuple

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.intrinsics import pop_lowest_bit
from skcluster._runtime.jit import kernel
from skcluster._runtime.lanes import bits_at_most, load, store
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.centroid.bounds import ROWS_AT_ONCE, Screened, lower_bound, upper_bound
from skcluster.centroid.centers import Moves, first_least
from skcluster.distance.screen import TILE
from skcluster.distance.vector_kernels import squared_distance

_CAUTION = 1e-6  # relative; covers the rounding of bounds and clocks to float32
_COST_ALONE, _OVERHEAD = 4, 1000  # of one pair outside a tile: a factor, and so many columns more
_ROWS_PER_TASK, _MOST_OPERATIONS_PER_TASK = 2048, 2**30


class _State(NamedTuple):
    X: Floats
    labels: Integers
    lower: Floats  # (rows, centres); infinite for the row's own centre
    upper: Floats  # to the own centre, less its clock
    clocks: Floats  # in float32, padded


class ElkanAssignment:
    """The ``labels`` of the rows of ``X``. Call :meth:`update` after each :meth:`move_to`."""

    def __init__(self, X: Floats, centers: Floats, n_jobs: int | None) -> None:
        self.centers, self.labels = centers, np.zeros(len(X), np.int32)
        self._data, self._n_jobs = Screened.of(X, centers, n_jobs), n_jobs
        clocks = np.zeros(len(self._data.tiles.norms), np.float32)
        lower = np.empty((len(X), len(clocks)), np.float32)
        self._state = _State(X, self.labels, lower, np.full(len(X), np.inf), clocks)

    def forget(self, rows: Integers) -> None:
        """Drop what is known of rows whose labels were changed from outside."""
        self._state.upper[rows] = np.inf

    def move_to(self, centers: Floats) -> None:
        steps = np.sqrt(np.square(centers - self.centers).sum(axis=1)) * self._data.screen.scale
        clocks = self._state.clocks[: len(centers)]
        clocks[:] = np.where(steps > 0, (clocks + steps) * (1 + _CAUTION), clocks)
        self.centers, self._data = centers, self._data.with_centers(centers)

    def update(self) -> list[Moves]:
        """Reassign the rows, the lowest cluster on ties. Return the moves, in row order."""
        state, data, centers = self._state, self._data, self.centers

        def assign(part: slice) -> Moves:
            before = self.labels[part].copy()
            unknown, listed = np.empty(len(before), np.intp), np.empty(len(state.clocks), np.intp)
            bounds = np.empty((ROWS_AT_ONCE, len(state.clocks)), np.float32)
            n_unknown = _assign_by_bounds(state, data, centers, part.start, unknown, listed)
            for batch in chunks(n_unknown, ROWS_AT_ONCE):
                data.fill_bounds(unknown[batch], bounds)
                _assign_afresh(state, data, centers, unknown[batch], bounds, listed)
            moved = np.flatnonzero(before != self.labels[part])
            return Moves(moved + part.start, before[moved])

        size = min(_ROWS_PER_TASK, _MOST_OPERATIONS_PER_TASK // self.centers.size + 1)
        return parallel_map(assign, chunks(len(self.labels), size), self._n_jobs)


@kernel
def _assign_by_bounds(
    state: _State, data: Screened, centers: Floats, top: int, unknown: Integers, listed: Integers
) -> int:
    """List, and count, the rows from ``top`` on that are quicker compared with all the centres."""
    n_unknown, most = 0, centers.size // (_COST_ALONE * centers.shape[1] + _OVERHEAD)
    for i in range(top, top + len(unknown)):
        own, count = np.intp(state.labels[i]), len(centers)
        if state.upper[i] < np.inf:
            if not _list_contenders(state, i, state.upper[i] + state.clocks[own], listed):
                continue
            to_own = lower_bound(data, i, own)
            count = _list_contenders(state, i, upper_bound(data, i, own, to_own), listed)
        if count > most:
            unknown[n_unknown], n_unknown = i, n_unknown + 1
            continue
        nearest, least = own, to_own
        state.lower[i, own] = to_own + state.clocks[own]
        for other in listed[:count]:
            bound = lower_bound(data, i, other)
            state.lower[i, other] = bound + state.clocks[other]
            if bound < least:
                nearest, least = other, bound
        _settle(state, data, centers, i, (nearest, least), listed)
    return n_unknown


@kernel
def _assign_afresh(
    state: _State, data: Screened, centers: Floats, rows: Integers, bounds: Floats, listed: Integers
) -> None:
    for place in range(len(rows)):
        i, row = rows[place], bounds[place]
        for first in range(0, len(row), TILE):
            store(state.lower[i], first, load(row, first, TILE) + load(state.clocks, first, TILE))
        nearest = first_least(row)
        _settle(state, data, centers, i, (nearest, np.float64(row[nearest])), listed)


@kernel
def _list_contenders(state: _State, i: int, reach: float, out: Integers) -> int:
    """The centres that may be within ``reach`` of row ``i``."""
    row, count = state.lower[i], 0
    for first in range(0, len(row), TILE):
        limits = (load(state.clocks, first, TILE) + reach) * (1 + _CAUTION)
        contenders = bits_at_most(load(row, first, TILE), limits)
        while contenders:
            lane, contenders = pop_lowest_bit(contenders)
            out[count], count = first + lane, count + 1
    return count


@kernel
def _settle(
    state: _State,
    data: Screened,
    centers: Floats,
    i: int,
    best: tuple[Any, float],
    listed: Integers,
) -> None:
    """Take the centre of the least fresh bound, unless exact sums must decide among several."""
    nearest = best[0]
    reach, least = upper_bound(data, i, nearest, best[1]), np.inf
    count = _list_contenders(state, i, reach, listed)
    for other in listed[: count if count > 1 else 0]:
        distance = squared_distance(state.X[i], centers[other])
        if distance < least:
            nearest, least = other, distance
    state.labels[i], state.lower[i, nearest] = nearest, np.inf
    state.upper[i] = reach - state.clocks[nearest]
