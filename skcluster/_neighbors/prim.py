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
    rows: Integers
    nearest: Integers
    gaps: Floats  # NaN once the row has joined


def span(source: Source, n_jobs: int | None, progress: Progress) -> Merges:
    """The edges of a minimum spanning tree of the source's rows, the shortest first."""
    n = source.shape[0]
    edges = Merges(np.empty((n - 1, 2), np.intp), np.empty(n - 1))
    outside = _Outside(np.arange(1, n), np.zeros(n - 1, np.intp), np.full(n - 1, np.inf))
    newest = step = 0

    def relax(columns: slice) -> tuple[float, int]:
        distances = to_outside.block(slice(newest, newest + 1), columns)[0]
        return _relax(outside, newest, distances, columns.start)

    while step < n - 1:
        to_outside = source.take(columns=outside.rows)
        parts = chunks(len(outside.rows), _COLUMNS_PER_BLOCK)
        threads = n_jobs if source.threaded and len(outside.rows) >= _WORTH_THREADS else 1
        n_steps = len(outside.rows) // 8 + 1  # then the rows that joined are dropped
        for _ in range(n_steps):
            gap, place = min(parallel_map(relax, parts, threads))
            newest, outside.gaps[place] = int(outside.rows[place]), np.nan
            edges.rows[step], edges.heights[step] = (outside.nearest[place], newest), gap
            step += 1
        waiting = ~np.isnan(outside.gaps)
        outside = _Outside(outside.rows[waiting], outside.nearest[waiting], outside.gaps[waiting])
        progress.update(n_steps)
    return by_height(edges)


@kernel
def _relax(outside: _Outside, newest: int, distances: Floats, start: int) -> tuple[float, int]:
    """Offer the newest row to those from ``start`` on. Return the least gap, and its place."""
    gaps, nearest = outside.gaps[start:], outside.nearest[start:]
    least, place = np.inf, len(outside.rows)
    for j in range(len(distances)):
        if distances[j] < gaps[j]:
            gaps[j], nearest[j] = distances[j], newest
        if gaps[j] <= least:
            least, place = gaps[j], start + j
    return least, place
