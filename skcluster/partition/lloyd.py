"""Lloyd's algorithm: assign every row, recompute the means, repeat.

Each cluster has a *clock*, the sum so far of its own centre's steps and the longest step among
the others. A row's lead over its runner-up shrinks no faster than that clock runs, so the row
is looked at again only when the clock passes its *expiry*. This folds the two bounds of Hamerly
(2010), "Making k-means even faster", into one number. The path is that of the plain algorithm.
"""

from itertools import count
from typing import NamedTuple

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.intrinsics import pop_lowest_bit, prefetch
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.lanes import multiply_add, repeat, store, where_below
from skcluster._runtime.threads import chunks, parallel_map, thread_count
from skcluster.distance import screen as screening
from skcluster.distance.screen import TILE, Screen, ScreenedRows
from skcluster.partition import centers as steps

_SMALL = 2**17  # cells; up to here the means are summed afresh in each round, to R's last bit
_OPERATIONS_PER_TASK = 2**29  # with every row due: some tens of milliseconds
_CAUTION = 1e-9  # relative; covers the rounding of clocks and exact distances


class _Rows(NamedTuple):
    X: Floats
    screen: Screen
    labels: Integers
    expiries: Floats
    moved: Integers  # from the start of each task's rows: those that changed cluster ...
    left: Integers  # ... and the clusters they left


class _Centers(NamedTuple):
    screened: ScreenedRows
    by_column: Floats
    clocks: Floats


def nearest_centers(X: Floats, centers: Floats, n_jobs: int | None) -> Integers:
    """Find each row's nearest centre, the lowest on ties."""
    rows = _unassigned(X, centers)
    _assign(rows, centers, np.zeros(len(centers)), n_jobs)
    return rows.labels


def lloyd(X: Floats, centers: Floats, max_iter: int, n_jobs: int | None) -> steps.Run:
    """Iterate from ``centers`` until no label changes. As in R, that last pass counts."""
    n_clusters = len(centers)
    rows, clocks = _unassigned(X, centers), np.zeros(n_clusters)

    def move_to(new_centers: Floats) -> Floats:
        step = np.sqrt(np.square(new_centers - centers).sum(axis=1))
        second_longest, longest = np.sort(np.append(step, 0.0))[-2:]
        clocks[:] += (step + np.where(step == longest, second_longest, longest)) * (1 + _CAUTION)
        return new_centers

    for n_iter in count(1):
        moves = _assign(rows, centers, clocks, n_jobs)
        n_moved = sum(part.stop - part.start for part in moves)
        if n_iter > 1 and not n_moved:
            # Running sums gather rounding errors, so the fixed point is confirmed on fresh ones.
            centers = move_to(steps.cluster_means(X, rows.labels, n_clusters))
            if all(part.stop == part.start for part in _assign(rows, centers, clocks, n_jobs)):
                return steps.Run(rows.labels, centers, n_iter, True)
            n_moved = len(X)

        if n_iter == 1 or X.size <= _SMALL or 4 * n_moved > len(X):
            sums, sizes = steps.cluster_sums(X, rows.labels, n_clusters)
        else:
            for part in moves:
                _apply_moves(X, rows.labels, rows.moved[part], rows.left[part], sums, sizes)
        if not sizes.all():
            rows.expiries[steps.fill_empty_clusters(X, rows.labels, centers)] = -np.inf
            sums, sizes = steps.cluster_sums(X, rows.labels, n_clusters)
        centers = move_to(sums / sizes[:, None])
        if n_iter == max_iter:
            break
    return steps.Run(rows.labels, centers, max_iter, False)


def _unassigned(X: Floats, centers: Floats) -> _Rows:
    labels, moved, left = (np.zeros(len(X), np.int32) for _ in range(3))
    screen = screening.make_screen(X, centers)
    return _Rows(X, screen, labels, np.full(len(X), -np.inf), moved, left)


def _assign(rows: _Rows, centers: Floats, clocks: Floats, n_jobs: int | None) -> list[slice]:
    """Reassign the rows that are due, and return the parts of ``moved`` that list the changes."""
    n_samples, n_features = rows.X.shape
    laid_out = _Centers(
        screening.screen_rows(rows.screen, centers), steps.by_column(centers), clocks
    )

    def assign(part: slice) -> slice:
        tile, found = np.empty((n_features, TILE), np.float32), np.empty((4, TILE), np.float32)
        distances = np.empty(laid_out.by_column.shape[1])
        stop = _assign_due(rows, laid_out, part.start, part.stop, tile, found, distances)
        return slice(part.start, stop)

    # Each row's outcome is its own, so the tasks may follow the number of threads.
    size = max(n_samples // (2 * thread_count(n_jobs)) + 1, 2**21 // centers.size)
    size = min(size, max(TILE, _OPERATIONS_PER_TASK // centers.size))
    return parallel_map(assign, chunks(n_samples, size), n_jobs)


@inlined
def _list_due(rows: _Rows, clocks: Floats, start: int, stop: int) -> int:
    end = start
    for first in range(start, stop, 64):
        expiries, labels = rows.expiries[first:stop], rows.labels[first:stop]
        due = np.uint64(0)
        for i in range(min(64, len(labels))):
            due |= np.uint64(expiries[i] <= clocks[np.uint32(labels[i])]) << np.uint64(i)
        while due:
            offset, due = pop_lowest_bit(due)
            rows.moved[end] = first + offset
            end += 1
    return end


@inlined
def _screen_tile(tile: Floats, centers: ScreenedRows, error: float, found: Floats) -> None:
    """Find for each lane its likeliest centre, the two least lower bounds, and its own norm."""
    n_clusters = len(centers.norms)
    shrink = np.float32(1 - error)
    least = second = repeat(np.float32(np.inf), TILE)
    nearest = repeat(np.float32(0), TILE)
    for first in range(0, n_clusters, 4):
        products = screening.four_products(tile, centers.values, first)
        for offset in range(4):
            if first + offset < n_clusters:
                bound = multiply_add(-2, products[offset], shrink * centers.norms[first + offset])
                nearest = where_below(bound, least, first + offset, nearest)
                second = min(second, max(least, bound))
                least = min(least, bound)
    norms = screening.tile_norms(tile)
    store(found, 0, nearest)
    store(found, TILE, multiply_add(shrink, norms, least))
    store(found, 2 * TILE, multiply_add(shrink, norms, second))
    store(found, 3 * TILE, norms)


@kernel
def _assign_due(
    rows: _Rows,
    centers: _Centers,
    start: int,
    stop: int,
    tile: Floats,
    found: Floats,
    distances: Floats,
) -> int:
    X, screen, due = rows.X, rows.screen, rows.moved  # the moved rows overwrite the due ones
    n_features, unscale = X.shape[1], 1 / screen.scale
    due_end, moved_end = _list_due(rows, centers.clocks, start, stop), start
    for first in range(start, due_end, TILE):
        for lane in range(TILE):
            upcoming = due[min(first + lane + TILE, due_end - 1)]
            for c in range(0, n_features + 7, 8):
                prefetch(X, upcoming * n_features + c)
            screening.put_in_tile(screen, X[due[min(first + lane, due_end - 1)]], tile, lane)
        _screen_tile(tile, centers.screened, screen.error, found)

        for lane in range(min(TILE, due_end - first)):
            i, nearest = due[first + lane], int(found[0, lane])
            norms = found[3, lane] + centers.screened.norms[nearest]
            at_most, runner_up = found[1, lane] + 2 * screen.error * norms, np.float64(found[2, lane])
            if at_most < runner_up:
                own, other = np.sqrt(at_most) * unscale, np.sqrt(runner_up) * unscale
            else:
                nearest, second = steps.nearest_two(X[i], centers.by_column, distances)
                own, other = np.sqrt(distances[nearest]), np.sqrt(distances[second])
            rows.expiries[i] = (centers.clocks[nearest] + other) * (1 - _CAUTION) - own
            if nearest != rows.labels[i]:
                rows.moved[moved_end], rows.left[moved_end] = i, rows.labels[i]
                rows.labels[i] = nearest
                moved_end += 1
    return moved_end


@kernel
def _apply_moves(
    X: Floats, labels: Integers, moved: Integers, left: Integers, sums: Floats, sizes: Integers
) -> None:
    for position in range(len(moved)):
        row, old, new = X[moved[position]], left[position], labels[moved[position]]
        sizes[old] -= 1
        sizes[new] += 1
        for c in range(len(row)):
            sums[old, c] -= row[c]
            sums[new, c] += row[c]
