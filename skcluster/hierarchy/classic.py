"""The classic agglomeration on a condensed matrix, with the tie rule of R's ``hclust``.

A cluster is named by its smallest row. Invariant: each cluster knows a *partner*, a nearest
among the clusters with higher names. The pair to merge is the first cluster whose partner is
closest. Murtagh (1985), "Multidimensional clustering algorithms".
"""

from typing import NamedTuple

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.progress import Progress
from skcluster._runtime.threads import chunks, parallel_map
from skcluster.distance.storage import row_offset
from skcluster.hierarchy.linkages import Linkage, merged_dissimilarity
from skcluster.hierarchy.tree import Merges

_STEPS_PER_CALL = 128  # between calls, Python sees Ctrl-C
_NOBODY, _MERGED = -1, -2  # as partners; the second stands for the cluster being made


class _Clusters(NamedTuple):
    matrix: Floats
    sizes: Floats
    alive: Integers  # the names of the remaining clusters, ascending, in a shrinking prefix
    partners: Integers
    gaps: Floats  # to the partners


def agglomerate(
    matrix: Floats, sizes: Floats, linkage: Linkage, n_jobs: int | None, progress: Progress
) -> Merges:
    """Merge until one cluster is left. The condensed ``matrix`` and ``sizes`` are used up."""
    n = len(sizes)
    if linkage.squared:
        np.square(matrix, out=matrix)
    clusters = _Clusters(matrix, sizes, np.arange(n), np.empty(n, np.intp), np.empty(n))
    merges = Merges(np.empty((n - 1, 2), np.intp), np.empty(n - 1))
    parallel_map(
        lambda rows: _choose_first_partners(clusters, rows.start, rows.stop), chunks(n, 512), n_jobs
    )
    for steps in chunks(n - 1, _STEPS_PER_CALL):
        _merge(clusters, linkage, steps.start, steps.stop, merges)
        progress.update(steps.stop - steps.start)
    if linkage.squared:
        np.sqrt(merges.heights, out=merges.heights)
    return merges


@kernel
def _choose_first_partners(clusters: _Clusters, start: int, stop: int) -> None:
    for position in range(start, stop):
        _choose_partner(clusters, position, len(clusters.sizes))


@inlined
def _choose_partner(clusters: _Clusters, position: int, n_alive: int) -> None:
    matrix, alive = clusters.matrix, clusters.alive
    name = alive[position]
    offset = row_offset(name, len(alive))
    partner, gap = _NOBODY, np.inf
    for later in range(position + 1, n_alive):
        if matrix[offset + alive[later]] < gap:
            partner, gap = alive[later], matrix[offset + alive[later]]
    clusters.partners[name], clusters.gaps[name] = partner, gap


@kernel
def _merge(clusters: _Clusters, linkage: Linkage, start: int, stop: int, merges: Merges) -> None:
    matrix, sizes, alive, partners, gaps = clusters
    n = len(sizes)
    for step in range(start, stop):
        n_alive = n - step
        i = alive[0]
        for position in range(1, n_alive):
            if gaps[alive[position]] < gaps[i]:
                i = alive[position]
        j, d_ij = partners[i], gaps[i]
        merges.rows[step, 0], merges.rows[step, 1], merges.heights[step] = i, j, d_ij
        if j == _NOBODY:  # overflow; the caller finds the infinite height
            continue

        n_alive -= 1
        for position in range(n_alive):
            alive[position] = alive[position + (alive[position] >= j)]

        for position in range(n_alive):
            k = alive[position]
            if k != i:
                ik = row_offset(min(i, k), n) + max(i, k)
                jk = row_offset(min(j, k), n) + max(j, k)
                matrix[ik] = merged_dissimilarity(
                    linkage, matrix[ik], matrix[jk], d_ij, sizes[i], sizes[j], sizes[k]
                )
                if k < i and matrix[ik] < gaps[k]:  # strictly closer, so no need to look again
                    partners[k], gaps[k] = _MERGED, matrix[ik]
        sizes[i] += sizes[j]

        for position in range(n_alive):
            k = alive[position]
            if partners[k] == _MERGED:
                partners[k] = i
            elif partners[k] == i or partners[k] == j:
                _choose_partner(clusters, position, n_alive)
