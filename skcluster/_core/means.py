"""Cluster means, and sums of squares about them. Plain sums run in R's order."""

import numpy as np
from scipy import sparse

from skcluster._runtime.arrays import Floats, Integers, Rows
from skcluster._runtime.jit import kernel


def cluster_sums(
    X: Floats, labels: Integers, n_clusters: int, origins: Floats | None = None
) -> tuple[Floats, Integers]:
    """Return each cluster's column sums, about its row of ``origins`` if given, and its size."""
    sums, sizes = np.zeros((n_clusters, X.shape[1])), np.zeros(n_clusters, np.intp)
    _add_rows(X, labels, origins, sums, sizes)
    return sums, sizes


def cluster_means(X: Rows, labels: Integers, n_clusters: int, *, refined: bool = True) -> Rows:
    """Return each cluster's mean, or zeros if it is empty; sparse if the rows are.

    A second pass, unless R's last bit matters more, corrects each mean by the mean of its
    residuals. Timestamps then keep their digits, and equal rows are exactly at their mean.
    """
    if sparse.issparse(X):
        shares = 1 / np.bincount(labels)[labels]
        membership = sparse.csr_array(
            (shares, (labels, np.arange(len(labels)))), (n_clusters, len(labels))
        )
        return (membership @ X).sorted_indices()
    sums, sizes = cluster_sums(X, labels, n_clusters)
    divisors = np.maximum(sizes, 1)[:, None]
    means = sums / divisors
    return means + cluster_sums(X, labels, n_clusters, means)[0] / divisors if refined else means


def sums_of_squares(X: Rows, labels: Integers, centers: Rows, rows_at_once: int = 1) -> Floats:
    """Sum each cluster's squared distances to its centre, column by column in runs of rows."""
    if sparse.issparse(X):
        cells, n_clusters = X.tocoo(), centers.shape[0]
        owners = labels[cells.row]
        changes = cells.data * (cells.data - 2 * centers[owners, cells.col]) if X.nnz else []
        if_all_zero = centers.power(2).sum(axis=1) * np.bincount(labels, minlength=n_clusters)
        return np.maximum(if_all_zero + np.bincount(owners, changes, n_clusters), 0)
    out = np.zeros(len(centers))
    _add_squares(X, labels, centers, rows_at_once, out)
    return out


@kernel
def _add_rows(
    X: Floats, labels: Integers, origins: Floats | None, sums: Floats, sizes: Integers
) -> None:
    for i in range(len(X)):
        row, total = X[i], sums[labels[i]]
        sizes[labels[i]] += 1
        for c in range(len(row)):
            total[c] += row[c] if origins is None else row[c] - origins[labels[i], c]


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
