"""Keep each row assigned to its nearest centre while the centres move, with little arithmetic.

The labels are always those of the plain calculation. Three things save work:

1. Each cluster has a *clock*, the sum so far of its own centre's steps and the longest step among
   the others. A row's lead over its runner-up shrinks no faster than that clock runs, so the row
   is *due* only when the clock passes its *expiry*. This folds the two bounds of Hamerly (2010),
   "Making k-means even faster", into one number.
2. A due row is compared only with the centres that have moved since it was last seen.
3. It is compared through the float32 screen, and exactly only if that leaves a doubt.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skcluster._core.means import to_centers
from skcluster._runtime.arrays import Floats, Integers, Rows
from skcluster._runtime.intrinsics import pop_lowest_bit, prefetch
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.lanes import maximum, minimum, multiply_add, repeat, store, where_below
from skcluster._runtime.threads import chunks, parallel_map, thread_count
from skcluster._table import NOISE
from skcluster.centroid.centers import Moves, all_distances, by_column, nearest_two
from skcluster.distance import screen as screening
from skcluster.distance.screen import TILE, UNDERFLOW, Screen, ScreenedRows
from skcluster.distance.source import nearest_columns
from skcluster.distance.tiles import ROWS

_OPERATIONS_PER_TASK = 2**21, 2**29  # with every row due: worth a thread, and prompt for Ctrl-C
_CAUTION = 1e-9  # relative; covers the rounding of clocks

# What is known of a row from the round when it was last seen, as squares on the screen's scale.
_SEEN_AT, _OWN_AT_LEAST, _OWN_AT_MOST, _OTHERS_AT_LEAST = range(4)


class _Rows(NamedTuple):
    X: Floats
    screen: Screen
    labels: Integers
    expiries: Floats
    known: Floats
    moves: Moves  # each task lists its own from the position of its first row


class _Centers(NamedTuple):
    by_column: Floats
    clocks: Floats
    moved_at: Integers  # the round
    latest_first: Integers  # the clusters by that round ...
    screened: ScreenedRows  # ... and their centres in the same order
    round: int


class Assignment:
    """The ``labels`` of the rows of ``X``. Call :meth:`update` after each :meth:`move_to`."""

    def __init__(self, X: Floats, centers: Floats, n_jobs: int | None) -> None:
        self.centers = centers
        self.labels = np.zeros(len(X), np.int32)
        moves = Moves(np.empty(len(X), np.intp), np.empty(len(X), np.int32))
        screen = screening.make_screen(X, centers)
        known = np.zeros((len(X), 4), np.float32)
        self._rows = _Rows(X, screen, self.labels, np.zeros(len(X)), known, moves)
        self._round = 1
        self._clocks, self._moved_at = np.zeros(len(centers)), np.ones(len(centers), np.intp)
        self._n_jobs = n_jobs

    def forget(self, rows: Integers) -> None:
        """Drop what is known of rows whose labels were changed from outside."""
        self._rows.expiries[rows] = self._rows.known[rows, _SEEN_AT] = 0

    def move_to(self, centers: Floats) -> None:
        steps = np.sqrt(np.square(centers - self.centers).sum(axis=1))
        second_longest, longest = np.sort(np.append(steps, 0.0))[-2:]
        longest_other = np.where(steps == longest, second_longest, longest)
        self._clocks += (steps + longest_other) * (1 + _CAUTION)
        self._round += 1
        self._moved_at[steps > 0] = self._round
        self.centers = centers

    def update(self) -> list[Moves]:
        """Reassign the rows, the lowest cluster on ties. Return the moves, in row order."""
        rows = self._rows
        n_samples, n_features = rows.X.shape
        latest_first = np.argsort(-self._moved_at)
        screened = screening.screen_rows(rows.screen, self.centers[latest_first])
        layout = by_column(self.centers)
        centers = _Centers(
            layout, self._clocks, self._moved_at, latest_first, screened, self._round
        )

        def assign(part: slice) -> Moves:
            tile, found = np.empty((n_features, TILE), np.float32), np.empty((4, TILE), np.float32)
            work = tile, found, np.empty(layout.shape[1])
            listed = slice(part.start, _assign_due(rows, centers, part.start, part.stop, work))
            return Moves(rows.moves.rows[listed], rows.moves.clusters_left[listed])

        return parallel_map(assign, _tasks(n_samples, self.centers, self._n_jobs), self._n_jobs)


class SparseAssignment:
    """The same for sparse rows. They have so many columns that bounds would rule out little."""

    def __init__(self, X: Rows, centers: Floats, n_jobs: int | None) -> None:
        self.centers = centers
        self.labels = np.zeros(X.shape[0], np.int32)
        self._X, self._n_jobs = X, n_jobs

    def forget(self, rows: Integers) -> None:
        pass

    def move_to(self, centers: Floats) -> None:
        self.centers = centers

    def update(self) -> list[Moves]:
        nearest = nearest_columns(to_centers(self._X, self.centers), self._n_jobs)[0]
        moved = np.flatnonzero(nearest != self.labels)
        moves = Moves(moved, self.labels[moved])
        self.labels[:] = nearest
        return [moves]


def nearest_centers(X: Rows, centers: Floats, n_jobs: int | None) -> Integers:
    """Find each row's nearest centre, the lowest on ties; -1 if no distance is finite."""
    if sparse.issparse(X):
        return nearest_columns(to_centers(X, centers), n_jobs)[0]
    labels = np.full(len(X), NOISE)
    layout = by_column(centers)
    if len(X) * centers.size < _OPERATIONS_PER_TASK[0]:
        _label_exactly(X, layout, np.empty(layout.shape[1]), labels)
        return labels
    screen = screening.make_screen(centers)  # a row that overflows it is left in doubt
    screened = screening.screen_rows(screen, centers)

    def label(part: slice) -> None:
        tile, found = np.empty((X.shape[1], TILE), np.float32), np.empty((4, TILE), np.float32)
        _label_clear_rows(X[part], screen, screened, tile, found, labels[part])
        _label_exactly(X[part], layout, np.empty(layout.shape[1]), labels[part])

    parallel_map(label, _tasks(len(X), centers, n_jobs), n_jobs)
    return labels


def _tasks(n_rows: int, centers: Floats, n_jobs: int | None) -> list[slice]:
    """Each row's outcome is its own, so here the tasks may follow the number of threads."""
    fewest, most = (max(TILE, n // centers.size) for n in _OPERATIONS_PER_TASK)
    return chunks(n_rows, min(max(n_rows // (4 * thread_count(n_jobs)) + 1, fewest), most))


@kernel
def _label_clear_rows(
    X: Floats, screen: Screen, centers: ScreenedRows, tile: Floats, found: Floats, out: Integers
) -> None:
    for first in range(0, len(X), TILE):
        for lane in range(TILE):
            screening.put_in_tile(screen, X[min(first + lane, len(X) - 1)], tile, lane)
        _screen_tile(tile, centers, len(centers.norms), screen.error, found)
        for lane in range(min(TILE, len(X) - first)):
            nearest = int(found[0, lane])
            doubt = _doubt(screen, found[3, lane], centers.norms[nearest])
            out[first + lane] = nearest if found[1, lane] + doubt < found[2, lane] else NOISE


@kernel
def _label_exactly(X: Floats, centers_by_column: Floats, distances: Floats, out: Integers) -> None:
    for i in range(len(X)):
        if out[i] == NOISE:
            all_distances(X[i], centers_by_column, distances)
            nearest = nearest_two(distances)[0]
            out[i] = nearest if distances[nearest] < np.inf else NOISE


@kernel
def _assign_due(
    rows: _Rows, centers: _Centers, start: int, stop: int, work: tuple[Floats, Floats, Floats]
) -> int:
    tile, found, distances = work
    X, due = rows.X, rows.moves.rows  # the moved rows overwrite the due ones
    due_end = _list_due(rows, centers.clocks, start, stop)
    moves_end = start
    for first in range(start, due_end, TILE):
        seen_at = np.inf
        for lane in range(TILE):
            i = due[min(first + lane, due_end - 1)]
            upcoming = due[min(first + lane + TILE, due_end - 1)]
            prefetch(rows.known, 4 * upcoming)
            for c in range(0, X.shape[1] + 7, 8):
                prefetch(X, upcoming * X.shape[1] + c)
            screening.put_in_tile(rows.screen, X[i], tile, lane)
            seen_at = min(seen_at, rows.known[i, _SEEN_AT])
        n_moved = len(centers.clocks)
        while n_moved and centers.moved_at[centers.latest_first[n_moved - 1]] <= seen_at:
            n_moved -= 1
        _screen_tile(tile, centers.screened, n_moved, rows.screen.error, found)

        for lane in range(min(TILE, due_end - first)):
            i = due[first + lane]
            label = rows.labels[i]
            rows.labels[i] = _settle(rows, centers, i, found[:, lane], seen_at, distances)
            if rows.labels[i] != label:
                rows.moves.rows[moves_end], rows.moves.clusters_left[moves_end] = i, label
                moves_end += 1
    return moves_end


@inlined
def _doubt(screen: Screen, norm: float, other_norm: float) -> float:
    """How far a squared distance can lie above the screen's lower bound."""
    return 2 * (screen.error * (norm + other_norm) + UNDERFLOW)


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
            rows.moves.rows[end] = first + offset
            end += 1
    return end


@inlined
def _screen_tile(
    tile: Floats, screened: ScreenedRows, n_moved: int, error: float, found: Floats
) -> None:
    """Among the first ``n_moved`` centres, find each lane's two least lower bounds.

    ``found`` gets the place of the first, both bounds, and the lane's norm.
    """
    shrink = np.float32(1 - error)
    least = second = repeat(np.float32(np.inf), TILE)
    place = repeat(np.float32(0), TILE)
    for first in range(0, n_moved, ROWS):
        products = screening.products(tile, screened.values, first)
        for offset in range(ROWS):
            if first + offset < n_moved:
                bound = multiply_add(-2, products[offset], shrink * screened.norms[first + offset])
                place = where_below(bound, least, first + offset, place)
                second = minimum(second, maximum(least, bound))
                least = minimum(least, bound)
    norms = screening.tile_norms(tile)
    store(found, 0, place)
    store(found, TILE, multiply_add(shrink, norms, least))
    store(found, 2 * TILE, multiply_add(shrink, norms, second))
    store(found, 3 * TILE, norms)


@inlined
def _settle(
    rows: _Rows, centers: _Centers, i: int, found: Floats, seen_at: float, distances: Floats
) -> int:
    """Join the screen's findings with what was known of row ``i``; return its nearest centre."""
    known, screen = rows.known[i], rows.screen
    place, at_least, others = int(found[0]), found[1] - UNDERFLOW, found[2] - UNDERFLOW
    nearest = centers.latest_first[place]
    at_most = at_least + _doubt(screen, found[3], centers.screened.norms[place])
    if centers.moved_at[rows.labels[i]] <= seen_at:  # its own centre stands where it stood
        if known[_OWN_AT_MOST] < at_least:
            nearest, others = rows.labels[i], at_least
            at_least, at_most = known[_OWN_AT_LEAST], known[_OWN_AT_MOST]
        else:
            others = min(others, known[_OWN_AT_LEAST])
    if centers.moved_at[centers.latest_first[-1]] <= seen_at:  # the screen left some out
        others = min(others, known[_OTHERS_AT_LEAST])

    if not at_most < others:
        all_distances(rows.X[i], centers.by_column, distances)
        nearest, second = nearest_two(distances)
        own, others = distances[nearest] * screen.scale**2, distances[second] * screen.scale**2
        shrink = 1 - screen.error  # leaves room for the rounding to float32
        at_least, at_most, others = own * shrink, own / shrink + UNDERFLOW, others * shrink
    known[_SEEN_AT], known[_OTHERS_AT_LEAST] = centers.round, others
    known[_OWN_AT_LEAST], known[_OWN_AT_MOST] = at_least, at_most
    lead = (np.sqrt(others) - np.sqrt(at_most)) / screen.scale
    rows.expiries[i] = centers.clocks[nearest] * (1 - _CAUTION) + lead
    return nearest
