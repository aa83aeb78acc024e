"""Hartigan and Wong (1979), "Algorithm AS 136: a k-means clustering algorithm".

Each row has a *home* and an *alternative*. It moves when the cost of joining a cluster,
D * n / (n + 1), is below the gain from leaving home, D * n / (n - 1), where D is its squared
distance to the centre. The optimal-transfer stage tries all live clusters, and the
quick-transfer stage only the alternative.

The path is the paper's, whose names stand beside the fields below. ``pruning`` only skips visits
that could not have moved their row.
"""

from typing import Any, NamedTuple

import numpy as np

from skcluster._core.means import cluster_means, cluster_sums
from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.intrinsics import pop_lowest_bit
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.lanes import bits_below, load, store
from skcluster._runtime.threads import parallel_map, stop_if_abandoned
from skcluster.centroid import centers as steps
from skcluster.centroid import pruning
from skcluster.centroid.centers import GROUP
from skcluster.centroid.pruning import Clocks, WatchList
from skcluster.distance.vector_kernels import squared_distance

_QUICK_SWEEPS = 50  # R gives up after as many; here the next optimal stage begins
_PATIENCE = 30  # passes after which a cycle among ties is suspected
_TIE = 1e-9  # from then on, or after a quick stage cut short, a move must gain this share
_DRIFT = 1e-8  # relative; a running mean that is further from the true one has lost its digits
_VISITS_PER_CALL = 2**21
_NEVER = -(2**62)


class _Rows(NamedTuple):
    X: Floats
    homes: Integers  # IC1
    alternatives: Integers  # IC2


class _Clusters(NamedTuple):
    centers: Floats
    by_column: Floats
    sizes: Floats  # NC
    leave: Floats  # AN1: n / (n - 1)
    join: Floats  # AN2: n / (n + 1)
    changed_at: Integers  # NCP: the visit, counted from the start of the last optimal stage
    live_until: Integers  # LIVE: the visit, counted over optimal stages only


def hartigan_wong(X: Floats, centers: Floats, max_iter: int, n_jobs: int | None) -> steps.Run:
    """Alternate the two stages from ``centers`` until no single transfer helps.

    A far value that leaves a cluster takes the digits of its running mean along. So the end is
    confirmed on fresh means, and if they differ, the stages go on from those.
    """
    rows, n_clusters, n_iter = _start(X, centers, n_jobs), len(centers), 0
    while True:
        clusters = _describe(rows, n_clusters)
        n_passes, converged = _alternate(rows, clusters, max_iter - n_iter)
        means, n_iter = cluster_means(X, rows.homes, n_clusters, refined=False), n_iter + n_passes
        if not (converged and _have_drifted(clusters.centers, means)):
            return steps.Run(rows.homes, means, n_iter, converged)


def _alternate(rows: _Rows, clusters: _Clusters, max_iter: int) -> tuple[int, bool]:
    """Return the number of optimal stages, and whether the last found nothing to move."""
    n_samples, n_clusters = len(rows.X), len(clusters.centers)
    clocks, costs = pruning.start_clocks(rows.X, n_clusters), np.empty(len(clusters.join))
    n_iter, n_quiet, threshold, converged = 0, 0, 1.0, False
    while n_iter < max_iter and not converged:
        first_visit, n_iter = n_iter * n_samples, n_iter + 1
        clusters.changed_at[:] = _NEVER
        for part in steps.row_chunks(rows.X, n_clusters):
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
    return n_iter, converged


def _have_drifted(running: Floats, fresh: Floats) -> bool:
    magnitudes = abs(fresh).max(axis=1, keepdims=True)
    scales = np.maximum(magnitudes, np.sort(magnitudes, axis=0)[1])  # one mean may be the origin
    return bool((abs(running - fresh) > _DRIFT * scales).any())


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
    return _Rows(X, homes, alternatives)


def _describe(rows: _Rows, n_clusters: int) -> _Clusters:
    sums, counts = cluster_sums(rows.X, rows.homes, n_clusters)
    centers, sizes = sums / counts[:, None], counts.astype(np.float64)
    by_column = steps.by_column(centers)
    leave = np.maximum(sizes, 2) / (np.maximum(sizes, 2) - 1)  # a lone row never leaves
    join = np.ones(by_column.shape[1])
    join[:n_clusters] = sizes / (sizes + 1)
    changed_at, live_until = np.full(n_clusters, _NEVER), np.full(n_clusters, len(rows.X))
    return _Clusters(centers, by_column, sizes, leave, join, changed_at, live_until)


def _quick_stage(rows: _Rows, clusters: _Clusters, clocks: Clocks, threshold: float) -> bool:
    """Sweep until n visits in a row move nothing, and say whether that happened."""
    n_samples = len(rows.X)
    sweeps_per_call = max(1, _VISITS_PER_CALL // rows.X.size)
    watch = pruning.empty_watch_list(clocks)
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
def _optimal_transfer(
    rows: _Rows,
    clusters: _Clusters,
    clocks: Clocks,
    span: tuple[int, int, int],
    n_quiet: int,
    threshold: float,
    distances: Floats,
) -> int:
    """OPTRA. Visit some rows, and return the number of optimal visits since the last move."""
    start, stop, first_visit = span
    n_samples, join = len(rows.X), clusters.join
    pruning.set_anchors(clocks, clusters.centers, clusters.leave, clusters.join)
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
            pruning.note_stay(clocks, i, (np.intp(home), best), gain, cost)
    return n_quiet


@kernel
def _quick_transfer(
    rows: _Rows,
    clusters: _Clusters,
    clocks: Clocks,
    watch: WatchList,
    first_sweep: int,
    stop_sweep: int,
    last_move: int,
    threshold: float,
) -> bool:
    """QTRAN. Make some sweeps, and say whether n visits in a row moved nothing."""
    n_samples = len(rows.X)
    for sweep in range(first_sweep, stop_sweep):
        pruning.renew(watch, clocks, rows.homes, rows.alternatives)
        pruning.set_anchors(clocks, clusters.centers, clusters.leave, clusters.join)
        i, position, is_watching = -1, 0, True
        while i < n_samples - 1:
            if is_watching:
                i, position = pruning.listed_row(watch, position, clocks, rows), position + 1
            else:
                i += 1
            visit = sweep * n_samples + i
            if visit - last_move > n_samples:
                return True
            home, other = np.uint32(rows.homes[i]), np.uint32(rows.alternatives[i])
            if pruning.surely_stays(clocks, i, home, other):
                continue
            changed_at = max(clusters.changed_at[home], clusters.changed_at[other])
            if clusters.sizes[home] == 1 or visit - changed_at >= n_samples:
                continue
            gain = squared_distance(rows.X[i], clusters.centers[home]) * clusters.leave[home]
            distance = squared_distance(rows.X[i], clusters.centers[other])
            if distance < gain * threshold / clusters.join[other]:
                _transfer(rows, clusters, clocks, i, np.intp(other), visit)
                last_move = visit
                if pruning.is_outrun(watch, clocks, home, other):
                    is_watching = False
            else:
                pruning.note_stay(clocks, i, (home, other), gain, distance * clusters.join[other])
    return False


@inlined
def _transfer(
    rows: _Rows, clusters: _Clusters, clocks: Clocks, i: int, target: Any, visit: int
) -> None:
    home = np.intp(rows.homes[i])
    rows.homes[i], rows.alternatives[i] = target, home
    pruning.note_move(clocks, i)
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
        pruning.advance(clocks, cluster, center, leave, join)
