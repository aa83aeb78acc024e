"""Single linkage on any metric: a minimum spanning tree by Prim's algorithm, with no matrix.

Invariant: each row outside the tree knows its nearest row inside. Prim (1957), "Shortest
connection networks and some generalizations"; Gower and Ross (1969), "Minimum spanning trees and
single linkage cluster analysis".
"""

from typing import NamedTuple

import numpy as np

from skcluster._neighbors.merges import Merges, by_height
from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import kernel
from skcluster._runtime.progress import Progress
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.distance.source import Source

_COLUMNS_PER_BLOCK = 8192
_WORTH_THREADS = 4 * _COLUMNS_PER_BLOCK


class _Outside(NamedTuple):
    """Each row's best edge into the tree."""

    rows: Integers
    nearest: Integers
    lengths: Floats  # NaN once the row has joined
    lesser_cores: Floats  # the lesser core distance of the edge's two ends


def span(
    source: Source, n_jobs: int | None, progress: Progress, core_distances: Floats | None = None
) -> Merges:
    """The edges of a minimum spanning tree of the source's rows, the shortest first.

    An edge names the row that was in the tree, then the row that joined. NaN is infinitely far.

    With ``core_distances``, its length is the mutual reachability: the largest of the distance and
    the two core distances. A row is then often equally reachable from many. It joins the densest,
    so that the order of the rows does not decide.
    """
    n = source.shape[0]
    edges = Merges(np.empty((n - 1, 2), np.intp), np.empty(n - 1))
    nearest, lengths = np.zeros(n - 1, np.intp), np.full(n - 1, np.inf)
    outside = _Outside(np.arange(1, n), nearest, lengths, np.zeros(n - 1))
    newest = step = 0

    def relax(columns: slice) -> tuple:
        distances = to_outside.block(slice(newest, newest + 1), columns)[0]
        if core_distances is None:
            return _relax(outside, newest, distances, columns.start)
        return _relax_mutual(outside, newest, distances, columns.start, core_distances)

    while step < n - 1:
        to_outside = source.take(columns=outside.rows)
        parts = chunks(len(outside.rows), _COLUMNS_PER_BLOCK)
        threads = n_jobs if source.threaded and len(outside.rows) >= _WORTH_THREADS else 1
        n_steps = len(outside.rows) // 8 + 1  # then the rows that joined are dropped
        for _ in range(n_steps):
            best = min(parallel_map(relax, parts, threads))
            length, place = best[0], best[-1]
            newest, outside.lengths[place] = int(outside.rows[place]), np.nan
            edges.rows[step], edges.heights[step] = (outside.nearest[place], newest), length
            step += 1
        waiting = ~np.isnan(outside.lengths)
        outside = _Outside._make(values[waiting] for values in outside)
        progress.update(n_steps)
    return by_height(edges)


@kernel
def _relax(outside: _Outside, newest: int, distances: Floats, start: int) -> tuple[float, int]:
    """Offer the newest row to those from ``start`` on. Return the least length, and its place."""
    lengths, nearest = outside.lengths[start:], outside.nearest[start:]
    least, place = np.inf, len(outside.rows)
    for j in range(len(distances)):
        if distances[j] < lengths[j]:
            lengths[j], nearest[j] = distances[j], newest
        if lengths[j] <= least:
            least, place = lengths[j], start + j
    return least, place


@kernel
def _relax_mutual(
    outside: _Outside, newest: int, distances: Floats, start: int, cores: Floats
) -> tuple[float, float, int]:
    """The same under mutual reachability, with edges ordered by length and then lesser core."""
    rows, nearest, lengths, lesser_cores = outside
    best = np.inf, np.inf, len(rows)
    for j in range(start, start + len(distances)):
        if np.isnan(lengths[j]):
            continue
        distance, core = distances[j - start], cores[rows[j]]
        offer = max(distance, max(core, cores[newest])), min(core, cores[newest])
        if distance < np.inf and offer < (lengths[j], lesser_cores[j]):
            (lengths[j], lesser_cores[j]), nearest[j] = offer, newest
        if (lengths[j], lesser_cores[j], j) < best:
            best = lengths[j], lesser_cores[j], j
    return best
