"""MacQueen's algorithm: sweep the rows, moving each at once to its nearest centre.

MacQueen (1967), "Some methods for classification and analysis of multivariate observations".
"""

from typing import Any

import numpy as np

from skcluster._runtime.arrays import Floats, Integers, Rows
from skcluster._runtime.jit import kernel
from skcluster._runtime.threads import stop_if_abandoned
from skcluster.centroid import centers as steps
from skcluster.centroid import moving
from skcluster.centroid.assignment import nearest_centers


def macqueen(
    X: Rows, weights: Floats, centers: Floats, max_iter: int, n_jobs: int | None
) -> steps.Run:
    """Assign the rows and take the means, then sweep until no row moves."""
    n_clusters = len(centers)
    labels = nearest_centers(X, centers, n_jobs)
    steps.fill_empty_clusters(X, labels, centers)
    means = moving.means_of_clusters(X, weights, labels, n_clusters)
    counts = np.bincount(labels)
    distances = np.empty(len(means.sizes))
    n_iter, converged = 0, False
    while n_iter < max_iter and not converged:
        n_moved = 0
        for part in steps.row_chunks(X, n_clusters):
            stop_if_abandoned()
            n_moved += _sweep(means, weights, labels, counts, (part.start, part.stop), distances)
        n_iter += 1
        converged = n_moved == 0
    return steps.Run(labels, means.means(n_clusters), n_iter, converged)


@kernel
def _sweep(
    means: Any,
    weights: Floats,
    labels: Integers,
    counts: Integers,
    span: tuple[int, int],
    distances: Floats,
) -> int:
    n_moved = 0
    for i in range(span[0], span[1]):
        moving.fill_distances(means, i, distances)
        old, new = np.intp(labels[i]), steps.nearest_two(distances)[0]
        if new != old and steps.may_leave(means.sizes[old], counts[old], weights[i]):
            labels[i] = new
            for cluster, sign in ((old, -1), (new, 1)):
                moving.nudge(means, i, cluster, sign * weights[i])
                means.sizes[cluster] += sign * weights[i]
                counts[cluster] += sign
            n_moved += 1
    return n_moved
