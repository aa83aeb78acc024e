"""The Calinski-Harabasz pseudo-F, written with dissimilarities so that it suits any metric.

For a set C of training rows, q(x, C) is the mean of d(x, j)^2 over j in C, less C's *spread*:
half the mean of d^2 over its ordered pairs. With Euclidean d, that is the squared distance to
C's mean. Caliński and Harabasz (1974), "A dendrite method for cluster analysis".
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skcluster._runtime.arrays import Floats, Integers, Rows
from skcluster._runtime.threads import chunks
from skcluster.distance.source import Source

_SAMPLE_SIZE = 5000  # training rows that stand in for all, under a metric with no means
_FEWEST_PER_CLUSTER = 50
_CELLS_PER_CHUNK = 2**18


class Members(NamedTuple):
    """Training rows that stand for their clusters, sorted by cluster."""

    rows: Integers
    labels: Integers
    shares: Floats  # each cluster's share of all training rows


def pseudo_f(within: float, total: float, n_samples: int, n_clusters: int) -> float:
    """Turn the sums of q over own clusters and over all training rows into the score."""
    if not 1 < n_clusters < n_samples or within >= total:
        return 0.0
    within_share = max(within / total, float(np.finfo(np.float64).eps))
    return (1 - within_share) / within_share * (n_samples - n_clusters) / (n_clusters - 1)


def cluster_means(points: Rows, labels: Integers) -> tuple[Floats, Floats]:
    """Return each cluster's mean, and the mean of all."""
    sizes = np.bincount(labels)
    origin = 0.0 if sparse.issparse(points) else points[0].astype(np.float64)
    membership = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
    if sparse.issparse(points):
        sums = (membership @ points).toarray()
    else:
        sums = membership @ (points - origin)  # timestamps would lose their last digits
    return origin + sums / np.maximum(sizes, 1)[:, None], origin + sums.sum(axis=0) / len(labels)


def sums_about_means(
    points: Rows, labels: Integers, means: Floats, grand_mean: Floats
) -> tuple[float, float]:
    """Sum q for Euclidean rows, over their own clusters and over all training rows."""
    within = _sum_of_squares(points, means, labels)
    return within, _sum_of_squares(points, grand_mean[None], np.zeros_like(labels))


def choose_members(labels: Integers) -> Members:
    """Take every training row or, if there are too many, a fixed stratified sample."""
    sizes = np.bincount(labels)
    quotas = np.maximum(np.ceil(sizes * _SAMPLE_SIZE / len(labels)), _FEWEST_PER_CLUSTER)
    shuffled = np.random.default_rng(0).permutation(len(labels))
    rows = shuffled[np.argsort(labels[shuffled], kind="stable")]
    place_in_cluster = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[labels[rows]]
    rows = np.sort(rows[place_in_cluster < quotas[labels[rows]]])
    rows = rows[np.argsort(labels[rows], kind="stable")]
    return Members(rows, labels[rows], sizes / len(labels))


def spreads(among_members: Source, members: Members, n_jobs: int | None) -> Floats:
    """Return the spread of each cluster and, last, of all training rows."""
    own, overall = _mean_squares(among_members, members.labels, members, n_jobs)
    counts = np.maximum(np.bincount(members.labels), 1)
    by_cluster = np.bincount(members.labels, own) / counts
    return (
        np.append(by_cluster, members.shares @ (np.bincount(members.labels, overall) / counts)) / 2
    )


def sums_about_members(
    to_members: Source, labels: Integers, members: Members, spreads: Floats, n_jobs: int | None
) -> tuple[float, float]:
    """Sum q for any dissimilarity, over the rows' own clusters and over all training rows."""
    own, overall = _mean_squares(to_members, labels, members, n_jobs)
    within = np.maximum(own - spreads[labels], 0).sum()
    return float(within), float(np.maximum(overall - spreads[-1], 0).sum())


def _mean_squares(
    to_members: Source, labels: Integers, members: Members, n_jobs: int | None
) -> Floats:
    """Each row's mean d^2 to its own cluster, and to all training rows."""
    within_weights = 1 / np.bincount(members.labels)[members.labels]
    overall_weights = within_weights * members.shares[members.labels]

    def reduce(rows: slice) -> Floats:
        means = np.zeros((2, rows.stop - rows.start))
        for columns, block in to_members.blocks(rows):
            np.square(block, out=block)
            means[1] += np.einsum("ij,j->i", block, overall_weights[columns])
            block *= labels[rows, None] == members.labels[columns]
            means[0] += np.einsum("ij,j->i", block, within_weights[columns])
        return means

    return np.hstack(to_members.map_strips(reduce, n_jobs))


def _sum_of_squares(points: Rows, centers: Floats, labels: Integers) -> float:
    if sparse.issparse(points):
        cells = points.tocoo()
        center_cells = centers[labels[cells.row], cells.col]
        if_all_zero = np.square(centers).sum(axis=1)[labels].sum()
        return max(float(if_all_zero + (cells.data * (cells.data - 2 * center_cells)).sum()), 0.0)
    pieces = chunks(len(points), max(1, _CELLS_PER_CHUNK // points.shape[1]))
    return sum(float(np.square(points[rows] - centers[labels[rows]]).sum()) for rows in pieces)
