"""Exact steps that the k-means algorithms share. Every sum runs in R's order."""

from typing import Any, NamedTuple

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.jit import inlined, kernel
from skcluster._runtime.lanes import load, repeat, store
from skcluster._runtime.threads import chunks
from skcluster.distance.vector_kernels import squared_distance

GROUP = 16  # centres compared with a row at once
_OPERATIONS_PER_CALL = 2**26  # some tens of milliseconds; between calls, Python sees Ctrl-C
_ROWS_TRANSPOSED = 2048  # at once, so that they stay in cache from one column to the next


class Run(NamedTuple):
    """Where one start of k-means ends."""

    labels: Integers
    centers: Floats
    n_iter: int
    converged: bool


def row_chunks(X: Floats, n_clusters: int) -> list[slice]:
    """Cut the rows into pieces that a kernel can compare with all centres in one call."""
    return chunks(len(X), max(1, _OPERATIONS_PER_CALL // (X.shape[1] * max(n_clusters, GROUP))))


def by_column(centers: Floats) -> Floats:
    """Transpose the centres, and pad them to whole groups with ones infinitely far away."""
    out = np.empty((centers.shape[1], len(centers) + -len(centers) % GROUP))
    for part in chunks(len(centers), _ROWS_TRANSPOSED):
        out[:, part] = centers[part].T
    out[:, len(centers) :] = np.inf
    return out


def cluster_sums(X: Floats, labels: Integers, n_clusters: int) -> tuple[Floats, Integers]:
    """Return each cluster's column sums and size."""
    sums, sizes = np.zeros((n_clusters, X.shape[1])), np.zeros(n_clusters, np.intp)
    _add_rows(X, labels, sums, sizes)
    return sums, sizes


def cluster_means(X: Floats, labels: Integers, n_clusters: int) -> Floats:
    """Return each cluster's mean, or zeros if it is empty."""
    sums, sizes = cluster_sums(X, labels, n_clusters)
    return sums / np.maximum(sizes, 1)[:, None]


def sums_of_squares(X: Floats, labels: Integers, centers: Floats, rows_at_once: int = 1) -> Floats:
    """Sum each cluster's squared distances to its centre, column by column in runs of rows."""
    out = np.zeros(len(centers))
    _add_squares(X, labels, centers, rows_at_once, out)
    return out


def fill_empty_clusters(X: Floats, labels: Integers, centers: Floats) -> Integers:
    """Give each empty cluster the row farthest from its centre. Return the rows moved."""
    sizes = np.bincount(labels, minlength=len(centers))
    if sizes.all():
        return np.empty(0, np.intp)
    distances = np.empty(len(X))
    _distances_to_own(X, labels, centers, distances)
    farthest_first = iter(np.argsort(-distances, kind="stable"))
    moved = []
    for empty in np.flatnonzero(sizes == 0):
        row = next(row for row in farthest_first if sizes[labels[row]] > 1)
        sizes[labels[row]] -= 1
        labels[row] = empty
        moved.append(row)
    return np.array(moved)


@inlined
def group_distances(row: Floats, centers_by_column: Floats, first: int) -> Any:
    """The squared distances to the group of centres from ``first`` on, as lanes."""
    totals = repeat(0.0, GROUP)
    for c in range(len(row)):
        differences = row[c] - load(
            centers_by_column, c * centers_by_column.shape[1] + first, GROUP
        )
        totals = totals + differences * differences
    return totals


@inlined
def nearest_two(row: Floats, centers_by_column: Floats, distances: Floats) -> tuple[int, int]:
    """Fill ``distances``, and return the nearest and second nearest centre, the lowest on ties."""
    for first in range(0, len(distances), GROUP):
        store(distances, first, group_distances(row, centers_by_column, first))
    nearest, second = (1, 0) if distances[1] < distances[0] else (0, 1)
    for other in range(2, len(distances)):
        if distances[other] < distances[second]:
            nearest, second = (
                (other, nearest) if distances[other] < distances[nearest] else (nearest, other)
            )
    return nearest, second


@kernel
def _add_rows(X: Floats, labels: Integers, sums: Floats, sizes: Integers) -> None:
    for i in range(len(X)):
        row, total = X[i], sums[labels[i]]
        sizes[labels[i]] += 1
        for c in range(len(row)):
            total[c] += row[c]


@kernel
def _add_squares(
    X: Floats, labels: Integers, centers: Floats, rows_at_once: int, out: Floats
) -> None:
    if rows_at_once == 1:  # the same sum, with its total in a register
        for i in range(len(X)):
            row, center, total = X[i], centers[labels[i]], out[labels[i]]
            for c in range(len(row)):
                total += (row[c] - center[c]) * (row[c] - center[c])
            out[labels[i]] = total
        return
    for start in range(0, len(X), rows_at_once):
        for c in range(X.shape[1]):
            for i in range(start, min(start + rows_at_once, len(X))):
                difference = X[i, c] - centers[labels[i], c]
                out[labels[i]] += difference * difference


@kernel
def _distances_to_own(X: Floats, labels: Integers, centers: Floats, out: Floats) -> None:
    for i in range(len(X)):
        out[i] = squared_distance(X[i], centers[labels[i]])
