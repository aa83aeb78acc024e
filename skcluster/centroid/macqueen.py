"""MacQueen's algorithm: sweep the rows, moving each at once to its nearest centre.

MacQueen (1967), "Some methods for classification and analysis of multivariate observations".
"""

import numpy as np

from skcluster._core.means import cluster_sums
from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import kernel
from skcluster._runtime.threads import stop_if_abandoned
from skcluster.centroid import centers as steps
from skcluster.centroid.assignment import nearest_centers


def macqueen(X: Floats, centers: Floats, max_iter: int, n_jobs: int | None) -> steps.Run:
    """Assign the rows and take the means, then sweep until no row moves."""
    labels = nearest_centers(X, centers, n_jobs)
    steps.fill_empty_clusters(X, labels, centers)
    sums, sizes = cluster_sums(X, labels, len(centers))
    moving = steps.by_column(sums / sizes[:, None])
    distances = np.empty(moving.shape[1])
    n_iter, converged = 0, False
    while n_iter < max_iter and not converged:
        n_moved = 0
        for part in steps.row_chunks(X, len(centers)):
            stop_if_abandoned()
            n_moved += _sweep(X[part], labels[part], moving, sizes, distances)
        n_iter, converged = n_iter + 1, n_moved == 0
    return steps.Run(labels, moving.T[: len(centers)].copy(), n_iter, converged)


@kernel
def _sweep(
    X: Floats, labels: Integers, centers_by_column: Floats, sizes: Integers, distances: Floats
) -> int:
    n_moved = 0
    for i in range(len(X)):
        old, new = labels[i], steps.nearest_two(X[i], centers_by_column, distances)[0]
        if new != old and sizes[old] > 1:
            labels[i] = new
            sizes[old] -= 1
            sizes[new] += 1
            for c in range(X.shape[1]):
                centers_by_column[c, old] += (centers_by_column[c, old] - X[i, c]) / sizes[old]
                centers_by_column[c, new] += (X[i, c] - centers_by_column[c, new]) / sizes[new]
            n_moved += 1
    return n_moved
