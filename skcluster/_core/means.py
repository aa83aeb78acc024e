"""Cluster means, and sums of squares about them. Plain sums run in R's order."""

import numpy as np
from scipy import sparse

from skcluster._core.sparse_centers import SparseCenters, SparseToCenters, cells_of, distance_to
from skcluster._core.weights import or_ones
from skcluster._runtime.arrays import Floats, Integers, Rows
from skcluster._runtime.jit import kernel
from skcluster.distance.source import Source
from skcluster.distance.tiles import is_long_and_wide
from skcluster.distance.vector_kernels import SparseRows, quick_squared_distance, squared_distance
from skcluster.distance.vector_sources import MinkowskiSource


def to_centers(X: Rows, centers: Floats) -> Source:
    """The squared distances from dense or sparse rows to dense centres."""
    if sparse.issparse(X):
        return SparseToCenters(X, centers)
    return MinkowskiSource(X, centers, rooted=False)


def cluster_sums(
    X: Rows, labels: Integers, n_clusters: int, weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """Return each cluster's weighted column sums, and its total weight."""
    sums, sizes = np.zeros((n_clusters, X.shape[1])), np.zeros(n_clusters)
    weights = or_ones(weights, len(labels))
    if sparse.issparse(X):
        _add_cells(SparseRows.of(X), labels, weights, sums, sizes)
    else:
        _add_rows(X, labels, weights, None, sums, sizes)
    return sums, sizes


def cluster_means(
    X: Rows,
    labels: Integers,
    n_clusters: int,
    weights: Floats | None = None,
    *,
    refined: bool = True,
) -> Floats:
    """Return each cluster's mean, or zeros if it is empty.

    A second pass, unless R's last bit matters more, corrects each mean by the mean of its
    residuals. Timestamps then keep their digits, and equal rows are exactly at their mean.
    """
    sums, sizes = cluster_sums(X, labels, n_clusters, weights := or_ones(weights, len(labels)))
    divisors = np.where(sizes > 0, sizes, 1)[:, None]
    means = sums / divisors
    if not refined or sparse.issparse(X):
        return means
    _add_rows(X, labels, weights, means, residuals := np.zeros(means.shape), sizes)
    return means + residuals / divisors


def distances_to_own(X: Rows, labels: Integers, centers: Floats) -> Floats:
    """Each row's squared distance to its own centre."""
    out = np.empty(len(labels))
    if sparse.issparse(X):
        _sparse_to_own(SparseCenters.of(X, centers), labels, out)
    else:
        _dense_to_own(X, labels, centers, is_long_and_wide(X), out)
    return out


def sums_of_squares(
    X: Rows, labels: Integers, centers: Floats, weights: Floats | None = None, rows_at_once: int = 1
) -> Floats:
    """Sum each cluster's squared distances to its centre, column by column in runs of rows."""
    weights, out = or_ones(weights, len(labels)), np.zeros(len(centers))
    if sparse.issparse(X) or is_long_and_wide(X):
        return out + np.bincount(labels, weights * distances_to_own(X, labels, centers), len(out))
    _add_squares(X, labels, weights, centers, rows_at_once, out)
    return out


@kernel
def _add_rows(
    X: Floats,
    labels: Integers,
    weights: Floats,
    origins: Floats | None,
    sums: Floats,
    sizes: Floats,
) -> None:
    for i in range(len(X)):
        row, total, weight = X[i], sums[labels[i]], weights[i]
        sizes[labels[i]] += weight
        for c in range(len(row)):
            total[c] += weight * (row[c] if origins is None else row[c] - origins[labels[i], c])


@kernel
def _add_cells(
    X: SparseRows, labels: Integers, weights: Floats, sums: Floats, sizes: Floats
) -> None:
    for i in range(len(labels)):
        (columns, values), total = cells_of(X, i), sums[labels[i]]
        sizes[labels[i]] += weights[i]
        for cell in range(len(values)):
            total[np.uintp(columns[cell])] += weights[i] * values[cell]


@kernel
def _dense_to_own(X: Floats, labels: Integers, centers: Floats, quick: bool, out: Floats) -> None:
    for i in range(len(out)):
        row, center = X[i], centers[labels[i]]
        out[i] = quick_squared_distance(row, center) if quick else squared_distance(row, center)


@kernel
def _sparse_to_own(centers: SparseCenters, labels: Integers, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = distance_to(centers, i, labels[i])


@kernel
def _add_squares(
    X: Floats, labels: Integers, weights: Floats, centers: Floats, rows_at_once: int, out: Floats
) -> None:
    if rows_at_once == 1:  # the same sum, with its total in a register
        for i in range(len(X)):
            row, center, total = X[i], centers[labels[i]], out[labels[i]]
            for c in range(len(row)):
                total += (row[c] - center[c]) * (row[c] - center[c]) * weights[i]
            out[labels[i]] = total
        return
    for start in range(0, len(X), rows_at_once):
        for c in range(X.shape[1]):
            for i in range(start, min(start + rows_at_once, len(X))):
                difference = X[i, c] - centers[labels[i], c]
                out[labels[i]] += difference * difference * weights[i]
