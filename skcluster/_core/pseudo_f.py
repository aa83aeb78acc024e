"""The Calinski-Harabasz pseudo-F, written with dissimilarities so that it suits any metric.

For a set C of training rows, q(x, C) is the mean of d(x, j)^2 over j in C, less C's *spread*:
half the mean of d^2 over its ordered pairs. With Euclidean d, that is the squared distance to
C's mean. Caliński and Harabasz (1974), "A dendrite method for cluster analysis".
"""

from typing import NamedTuple

import numpy as np

from skcluster._core.means import cluster_means, sums_of_squares
from skcluster._runtime.arrays import Floats, Integers, Rows
from skcluster.distance.source import Source

_SAMPLE_SIZE = 5000  # training rows that stand in for all, under a metric with no means
_FEWEST_PER_CLUSTER = 50
_LEAST_SHARE = 1e-100  # keeps the score of exact repeats finite, and its square too


class Members(NamedTuple):
    """Training rows that stand for their clusters, sorted by cluster."""

    rows: Integers
    labels: Integers
    shares: Floats  # each cluster's share of all training rows


def pseudo_f(within: float, total: float, labels: Integers) -> float:
    """Turn the sums of q over own clusters and over all rows into the score of training labels."""
    sizes = np.bincount(labels + 1)[1:]
    n_samples, n_clusters = int(sizes.sum()), int(np.count_nonzero(sizes))
    if not 1 < n_clusters < n_samples or within >= total:
        return 0.0
    within_share = max(within / total, _LEAST_SHARE)
    return (1 - within_share) / within_share * (n_samples - n_clusters) / (n_clusters - 1)


def means_of(points: Rows, labels: Integers, n_clusters: int) -> tuple[Rows, Rows]:
    """Each cluster's mean, and the mean of all as a table of one row."""
    return cluster_means(points, labels, n_clusters), cluster_means(points, labels * 0, 1)


def sums_about_means(
    points: Rows, labels: Integers, means: Rows, grand_mean: Rows
) -> tuple[float, float]:
    """Sum q for Euclidean rows, over their own clusters and over all training rows."""
    within = sums_of_squares(points, labels, means).sum()
    return float(within), float(sums_of_squares(points, labels * 0, grand_mean.reshape(1, -1))[0])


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


def spreads(among_rows: Source, members: Members, n_jobs: int | None) -> Floats:
    """Return the spread of each cluster and, last, of all training rows."""
    among_members = among_rows.take(members.rows, members.rows)
    own, overall = _mean_squares(among_members, members.labels, members, n_jobs)
    counts = np.maximum(np.bincount(members.labels), 1)
    by_cluster = np.bincount(members.labels, own) / counts
    return (
        np.append(by_cluster, members.shares @ (np.bincount(members.labels, overall) / counts)) / 2
    )


def sums_about_members(
    to_training: Source, labels: Integers, members: Members, spreads: Floats, n_jobs: int | None
) -> tuple[float, float]:
    """Sum q for any dissimilarity, over the rows' own clusters and over all training rows."""
    own, overall = _mean_squares(to_training.take(columns=members.rows), labels, members, n_jobs)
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
