"""Hartigan and Wong (1979), "Algorithm AS 136: a k-means clustering algorithm".

Each row has a *home* and an *alternative*. It moves when the cost of joining a cluster,
D * n / (n + 1), is below the gain from leaving home, D * n / (n - 1), where D is its squared
distance to the centre. The optimal-transfer stage tries all live clusters, and the
quick-transfer stage only the alternative.

The path is the paper's. It is faster because most visits are settled without a distance: each
cluster's *clock* bounds how far the root of any gain or cost for it has drifted, and a row is
left alone until the clocks pass its *expiry*. Sweeps go over a *watch list* of rows near theirs.
"""

from typing import Any, NamedTuple

import numpy as np

from skcluster._core.means import cluster_means, cluster_sums
from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.intrinsics import pop_lowest_bit, prefetch
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.lanes import bits_below, load, store
from skcluster._runtime.threads import parallel_map, stop_if_abandoned
from skcluster.centroid import centers as steps
from skcluster.centroid.centers import GROUP
from skcluster.distance.vector_kernels import squared_distance

_QUICK_SWEEPS = 50  # R gives up after as many; here the next optimal stage begins
_PATIENCE = 30  # passes after which a cycle among ties is suspected
_TIE = 1e-9  # from then on, or after a quick stage cut short, a move must gain this share
_CAUTION = 1e-11  # share of the data's diameter that covers rounding in the clocks
_VISITS_PER_CALL = 2**21
_NEVER = -(2**62)
_ROOM, _MOST_ROOM = 2, 8  # in a new watch list, and a kept one, as times the last sweep's drift
_AHEAD = 16  # rows of the watch list that are on their way from memory


class _Rows(NamedTuple):
    X: Floats
    homes: Integers
    alternatives: Integers
    expiries: Floats  # until the clocks of home and alternative sum to this, it stays home


class _Clusters(NamedTuple):
    centers: Floats
    by_column: Floats
    sizes: Floats
    leave: Floats  # n / (n - 1)
    join: Floats  # n / (n + 1)
    changed_at: Integers  # the visit, counted from the start of the last optimal stage
    live_until: Integers  # the visit, counted over optimal stages only


class _Clocks(NamedTuple):
    """Drift is measured from an anchor that is set anew in each sweep, so zigzags cancel."""

    anchors: Floats
    anchor_roots: Floats  # (clusters, 2): the roots of leave and join at the anchor
    banked: Floats  # the drift up to the anchor
    now: Floats  # that, plus the drift from the anchor
    diameter: float


class _Watch(NamedTuple):
    """The only rows that can expire while no clock is past its limit, and the last row."""

    rows: Integers
    limits: Floats


def hartigan_wong(X: Floats, centers: Floats, max_iter: int, n_jobs: int | None) -> steps.Run:
    """Alternate the two stages from ``centers`` until no single transfer helps."""
    n_samples, n_clusters = len(X), len(centers)
    rows = _start(X, centers, n_jobs)
    clusters, clocks = _describe(rows, n_clusters)
    costs = np.empty(clusters.by_column.shape[1])
    n_iter, n_quiet, threshold, converged = 0, 0, 1.0, False
    while n_iter < max_iter and not converged:
        first_visit, n_iter = n_iter * n_samples, n_iter + 1
        clusters.changed_at[:] = _NEVER
        for part in steps.row_chunks(X, n_clusters):
            stop_if_abandoned()
            span = part.start, part.stop, first_visit
            n_quiet = _optimal_transfer(rows, clusters, clocks, span, n_quiet, threshold, costs)
        if converged := n_quiet >= n_samples:
            break

        settled = _quick_stage(rows, clusters, clocks, threshold)
        changed = clusters.changed_at >= n_samples
        clusters.live_until[changed] = first_visit + 2 * n_samples
        n_quiet = 0 if changed.any() else n_quiet
        converged = settled and n_clusters == 2  # there is no third cluster to try
        if not settled or n_iter == _PATIENCE:
            threshold = 1 - _TIE
    return steps.Run(
        rows.homes, cluster_means(X, rows.homes, n_clusters, refined=False), n_iter, converged
    )


def _start(X: Floats, centers: Floats, n_jobs: int | None) -> _Rows:
    homes, alternatives = np.empty((2, len(X)), np.int32)
    by_column = steps.by_column(centers)

    def assign(part: slice) -> None:
        distances = np.empty(by_column.shape[1])
        _find_nearest_two(X[part], by_column, distances, homes[part], alternatives[part])

    parallel_map(assign, steps.row_chunks(X, len(centers)), n_jobs)
    nearest = homes.copy()
    moved = steps.fill_empty_clusters(X, homes, centers)
    alternatives[moved] = nearest[moved]
    return _Rows(X, homes, alternatives, np.full(len(X), -np.inf))


def _describe(rows: _Rows, n_clusters: int) -> tuple[_Clusters, _Clocks]:
    sums, counts = cluster_sums(rows.X, rows.homes, n_clusters)
    centers, sizes = sums / counts[:, None], counts.astype(np.float64)
    by_column = steps.by_column(centers)
    leave = np.maximum(sizes, 2) / (np.maximum(sizes, 2) - 1)  # a lone row never leaves
    join = np.ones(by_column.shape[1])
    join[:n_clusters] = sizes / (sizes + 1)
    changed_at, live_until = np.full(n_clusters, _NEVER), np.full(n_clusters, len(rows.X))
    clusters = _Clusters(centers, by_column, sizes, leave, join, changed_at, live_until)
    roots = np.sqrt(np.column_stack([leave, join[:n_clusters]]))
    diameter = 2 * _radius(rows.X)
    banked, now = np.zeros((2, n_clusters))
    return clusters, _Clocks(centers.copy(), roots, banked, now, diameter)


def _quick_stage(rows: _Rows, clusters: _Clusters, clocks: _Clocks, threshold: float) -> bool:
    """Sweep until n visits in a row move nothing, and say whether that happened."""
    n_samples = len(rows.X)
    sweeps_per_call = max(1, _VISITS_PER_CALL // rows.X.size)
    watch = _Watch(np.zeros(n_samples + _AHEAD, np.intp), np.full(len(clocks.now), -np.inf))
    for sweep in range(1, _QUICK_SWEEPS + 1, sweeps_per_call):
        stop_if_abandoned()
        stop = min(sweep + sweeps_per_call, _QUICK_SWEEPS + 1)
        last_move = max(int(clusters.changed_at.max()), n_samples - 1)
        if _quick_transfer(rows, clusters, clocks, watch, sweep, stop, last_move, threshold):
            return True
    return False


@kernel
def _find_nearest_two(
    X: Floats, by_column: Floats, distances: Floats, homes: Integers, alternatives: Integers
) -> None:
    for i in range(len(X)):
        homes[i], alternatives[i] = steps.nearest_two(X[i], by_column, distances)


@kernel
def _radius(X: Floats) -> float:
    largest = 0.0
    for i in range(len(X)):
        largest = max(largest, squared_distance(X[i], X[0]))
    return np.sqrt(largest) * 1.001  # rows of float32 are subtracted in float32


@kernel
def _optimal_transfer(
    rows: _Rows,
    clusters: _Clusters,
    clocks: _Clocks,
    span: tuple[int, int, int],
    n_quiet: int,
    threshold: float,
    distances: Floats,
) -> int:
    """Visit some rows, and return the number of optimal visits since the last move."""
    start, stop, first_visit = span
    n_samples, join = len(rows.X), clusters.join
    _set_anchors(clusters, clocks)
    for i in range(start, stop):
        if n_quiet >= n_samples:
            break
        n_quiet += 1
        home, visit = rows.homes[i], first_visit + i
        if clusters.sizes[home] == 1:
            continue
        for first in range(0, len(distances), GROUP):
            store(distances, first, steps.group_distances(rows.X[i], clusters.by_column, first))

        best = alternative = np.intp(rows.alternatives[i])
        cost = distances[best] * join[best]
        for first in range(0, len(distances), GROUP):
            costs = load(distances, first, GROUP) * load(join, first, GROUP)
            contenders = bits_below(costs, cost * (1 + _TIE))
            while contenders:
                offset, contenders = pop_lowest_bit(contenders)
                other = first + offset
                is_live = visit < max(clusters.live_until[home], clusters.live_until[other])
                is_new = other != home and other != alternative
                if is_new and is_live and distances[other] < cost / join[other]:
                    best, cost = np.intp(other), distances[other] * join[other]

        gain = distances[home] * clusters.leave[home]
        if cost < gain * threshold:
            _transfer(rows, clusters, clocks, i, best, i)
            clusters.live_until[home] = clusters.live_until[best] = visit + n_samples
            n_quiet = 0
        else:
            rows.alternatives[i] = best
            _set_expiry(rows, clocks, i, gain, cost)
    return n_quiet


@kernel
def _quick_transfer(
    rows: _Rows,
    clusters: _Clusters,
    clocks: _Clocks,
    watch: _Watch,
    first_sweep: int,
    stop_sweep: int,
    last_move: int,
    threshold: float,
) -> bool:
    n_samples = len(rows.X)
    for sweep in range(first_sweep, stop_sweep):
        _renew_watch(rows, clocks, watch)
        _set_anchors(clusters, clocks)
        i, position, is_watching = -1, 0, True
        while i < n_samples - 1:
            if is_watching:
                _prefetch_row(rows, watch.rows[position + _AHEAD])
                i, position = watch.rows[position], position + 1
            else:
                i += 1
            visit = sweep * n_samples + i
            if visit - last_move > n_samples:
                return True
            home, other = np.uint32(rows.homes[i]), np.uint32(rows.alternatives[i])
            if clocks.now[home] + clocks.now[other] < rows.expiries[i]:
                continue
            changed_at = max(clusters.changed_at[home], clusters.changed_at[other])
            if clusters.sizes[home] == 1 or visit - changed_at >= n_samples:
                continue
            gain = squared_distance(rows.X[i], clusters.centers[home]) * clusters.leave[home]
            distance = squared_distance(rows.X[i], clusters.centers[other])
            if distance < gain * threshold / clusters.join[other]:
                _transfer(rows, clusters, clocks, i, np.intp(other), visit)
                last_move = visit
                if clocks.now[home] > watch.limits[home] or clocks.now[other] > watch.limits[other]:
                    is_watching, watch.limits[home] = False, -np.inf
            else:
                _set_expiry(rows, clocks, i, gain, distance * clusters.join[other])
    return False


@inlined
def _renew_watch(rows: _Rows, clocks: _Clocks, watch: _Watch) -> None:
    """Draw up a new list, if the old one would not last another sweep or is far too long."""
    drift, room = 0.0, np.inf
    for cluster in range(len(watch.limits)):
        drift = max(drift, clocks.now[cluster] - clocks.banked[cluster])
        room = min(room, watch.limits[cluster] - clocks.now[cluster])
    if drift < room < _MOST_ROOM * drift:
        return
    for cluster in range(len(watch.limits)):
        watch.limits[cluster] = clocks.now[cluster] + _ROOM * drift
    count, last = 0, len(rows.X) - 1
    for first in range(0, last, 64):  # as bits, so that no load waits for a store's address
        near = np.uint64(0)
        for i in range(np.uintp(first), np.uintp(min(first + 64, last))):
            home, other = np.uint32(rows.homes[i]), np.uint32(rows.alternatives[i])
            is_near = watch.limits[home] + watch.limits[other] >= rows.expiries[i]
            near |= np.uint64(is_near) << np.uint64(i % np.uintp(64))
        while near:
            offset, near = pop_lowest_bit(near)
            watch.rows[count], count = first + offset, count + 1
    watch.rows[count] = last


@inlined
def _prefetch_row(rows: _Rows, i: int) -> None:
    prefetch(rows.homes, i)
    prefetch(rows.alternatives, i)
    prefetch(rows.expiries, i)
    prefetch(rows.X, i * rows.X.shape[1])
    prefetch(rows.X, (i + 1) * rows.X.shape[1] - 1)


@inlined
def _transfer(
    rows: _Rows, clusters: _Clusters, clocks: _Clocks, i: int, target: Any, visit: int
) -> None:
    home = np.intp(rows.homes[i])
    rows.homes[i], rows.alternatives[i], rows.expiries[i] = target, home, -np.inf
    for cluster, sign in ((home, -1.0), (target, 1.0)):
        center, size = clusters.centers[cluster], clusters.sizes[cluster]
        for c in range(len(center)):
            center[c] = (center[c] * size + sign * rows.X[i, c]) / (size + sign)
        for c in range(len(center)):
            clusters.by_column[c, cluster] = center[c]
        size += sign
        leave, join = max(size, 2) / (max(size, 2) - 1), size / (size + 1)
        clusters.sizes[cluster], clusters.changed_at[cluster] = size, visit
        clusters.leave[cluster], clusters.join[cluster] = leave, join

        shift = np.sqrt(leave * squared_distance(center, clocks.anchors[cluster]))
        roots = clocks.anchor_roots[cluster]
        stretch = max(abs(np.sqrt(leave) - roots[0]), abs(np.sqrt(join) - roots[1]))
        clocks.now[cluster] = clocks.banked[cluster] + shift + stretch * clocks.diameter


@inlined
def _set_anchors(clusters: _Clusters, clocks: _Clocks) -> None:
    for cluster in range(len(clusters.centers)):
        clocks.banked[cluster] = clocks.now[cluster]
        clocks.anchor_roots[cluster, 0] = np.sqrt(clusters.leave[cluster])
        clocks.anchor_roots[cluster, 1] = np.sqrt(clusters.join[cluster])
        for c in range(clusters.centers.shape[1]):
            clocks.anchors[cluster, c] = clusters.centers[cluster, c]


@inlined
def _set_expiry(rows: _Rows, clocks: _Clocks, i: int, gain: float, cost: float) -> None:
    expiry = np.sqrt(cost) - np.sqrt(gain) - _CAUTION * clocks.diameter
    for cluster in (rows.homes[i], rows.alternatives[i]):
        expiry += 2 * clocks.banked[cluster] - clocks.now[cluster]  # the way back to the anchor
    rows.expiries[i] = expiry
