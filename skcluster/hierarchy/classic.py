"""The classic agglomeration on a stored matrix, one merge at a time.

A cluster is named by its smallest row. Invariant: each cluster knows a *partner*, a nearest
among the clusters with higher names. The pair to merge is the first cluster whose partner is
closest. Murtagh (1985), "Multidimensional clustering algorithms".

R's ``hclust`` looks for a new partner as soon as the old one merges, and its ties depend on that.
It is safer to look only when the old distance, a lower bound, has become the least: many clusters
with one partner then do not make the time cubic.
"""

from typing import NamedTuple

import numpy as np

from skcluster._neighbors.merges import Merges
from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.intrinsics import first_at_least, prefetch
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.progress import Progress
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.hierarchy.linkages import Linkage, merged_dissimilarity
from skcluster.hierarchy.triangle import Triangle, place_of

_STEPS_PER_CALL = 128  # between calls, Python sees Ctrl-C
_NOBODY, _MERGED, _UNKNOWN = -1, -2, -3  # as partners; the second is the cluster being made
_AHEAD = 16  # rows between asking memory for an entry and using it


class _Clusters(NamedTuple):
    matrix: Triangle
    sizes: Floats
    alive: Integers  # the names of the remaining clusters, ascending, in a shrinking prefix
    partners: Integers
    distances: Floats  # to the partners


def agglomerate(
    matrix: Triangle,
    sizes: Floats,
    linkage: Linkage,
    n_jobs: int | None,
    progress: Progress,
    *,
    ties_as_r: bool,
) -> Merges:
    """Merge until one cluster is left. ``matrix`` and ``sizes`` are used up."""
    n = len(sizes)
    clusters = _Clusters(matrix, sizes, np.arange(n), np.empty(n, np.intp), np.empty(n))
    merges = Merges(np.empty((n - 1, 2), np.intp), np.empty(n - 1))
    parallel_map(
        lambda rows: _choose_first_partners(clusters, rows.start, rows.stop), chunks(n, 512), n_jobs
    )
    for steps in chunks(n - 1, _STEPS_PER_CALL):
        _merge(clusters, linkage, ties_as_r, steps.start, steps.stop, merges)
        progress.update(steps.stop - steps.start)
    return merges


@kernel
def _choose_first_partners(clusters: _Clusters, start: int, stop: int) -> None:
    for position in range(start, stop):
        _choose_partner(clusters, position, len(clusters.sizes))


@inlined
def _choose_partner(clusters: _Clusters, position: int, n_alive: int) -> None:
    name, partner, least = clusters.alive[position], _NOBODY, np.inf
    offset = clusters.matrix.offsets[name]
    for later in clusters.alive[position + 1 : n_alive]:
        distance = clusters.matrix.entries[np.uintp(offset + later)]
        if distance < least:
            partner, least = later, distance
    clusters.partners[name], clusters.distances[name] = partner, least


@inlined
def _closest(clusters: _Clusters, n_alive: int) -> int:
    """The first cluster whose partner is closest."""
    alive, distances = clusters.alive, clusters.distances
    while True:
        first, least = 0, distances[alive[0]]
        for position in range(1, n_alive):
            if distances[np.uintp(alive[position])] < least:
                first, least = position, distances[alive[position]]
        if clusters.partners[alive[first]] == _UNKNOWN:
            _choose_partner(clusters, first, n_alive)
        if not distances[alive[first]] > least:
            return alive[first]


@kernel
def _merge(
    clusters: _Clusters, linkage: Linkage, ties_as_r: bool, start: int, stop: int, merges: Merges
) -> None:
    matrix, sizes, alive, partners, distances = clusters
    entries = matrix.entries
    for step in range(start, stop):
        n_alive = len(sizes) - step
        i = _closest(clusters, n_alive)
        j, d_ij = partners[i], distances[i]
        merges.rows[step, 0], merges.rows[step, 1], merges.heights[step] = i, j, d_ij
        if j == _NOBODY:  # overflow; the caller finds the infinite height
            continue

        n_alive -= 1
        for position in range(first_at_least(alive, 0, n_alive, j), n_alive):
            alive[position] = alive[position + 1]

        n_i, n_j = sizes[i], sizes[j]
        for position in range(n_alive):
            k, soon = alive[position], alive[min(position + _AHEAD, n_alive - 1)]
            prefetch(entries, place_of(matrix, i, soon))
            prefetch(entries, place_of(matrix, j, soon))
            if k != i:
                ik, jk = place_of(matrix, i, k), place_of(matrix, j, k)
                d_k = merged_dissimilarity(
                    linkage, entries[ik], entries[jk], d_ij, n_i, n_j, sizes[k]
                )
                entries[ik] = d_k
                if k < i and d_k < distances[k]:  # strictly closer, so no need to look again
                    partners[k], distances[k] = _MERGED, d_k
        sizes[i] += n_j

        for position in range(first_at_least(alive, 0, n_alive, j)):
            k = alive[position]
            if partners[k] == _MERGED:
                partners[k] = i
            elif partners[k] == i or partners[k] == j:
                partners[k] = _UNKNOWN
                if ties_as_r or k == i:
                    _choose_partner(clusters, position, n_alive)
