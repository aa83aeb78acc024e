"""The guarantees on which the pruning rests. A whole fit seldom comes near enough to test them."""

import numba
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from skcluster.centroid import moving, pruning
from tests.centroid.naive_kmeans import means


def roots(X, weights, labels):
    """Of each row's gain from leaving, and its cost of joining, each cluster."""
    sizes, own = np.bincount(labels, weights), weights[:, None]
    factors = [sizes / (sizes - own), sizes / (sizes + own)]
    return cdist(X, means(X, labels, 2, weights)) * np.sqrt(factors)


@numba.njit
def transfer(clocks, centers, row, weight):
    for cluster, change in ((0, -weight), (1, weight)):
        moving.shift(centers, row, cluster, change)
        centers.sizes[cluster] += change
        pruning.advance(clocks, centers, cluster)


@pytest.mark.slow
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("spread", [0, 0.9])
def test_a_clock_bounds_the_change_in_every_rows_gain_and_cost(form, spread, rng):
    """Small clusters, whose factors change much, and a row far from both, which feels that most."""
    for _ in range(50):
        X, labels = np.vstack([rng.normal(size=(13, 2)), [30, 0]]), np.repeat([0, 1], [9, 5])
        weights = 1 - spread * rng.random(14) ** 3
        clocks = pruning.start_clocks(form(X), weights, 2)._replace(heaviest=weights.max())
        centers, anchored = (
            moving.means_of_clusters(form(X), weights, labels, 2),
            roots(X, weights, labels),
        )
        pruning.set_anchors(clocks, centers)
        for row in range(4):
            labels[row] = 1
            transfer(clocks, centers, row, weights[row])
            assert (abs(roots(X, weights, labels) - anchored) <= clocks.now).all()


@pytest.mark.parametrize("cluster", [0, 1], ids=["left", "joined"])
def test_either_clock_of_a_transfer_can_end_the_watch_list(cluster):
    clocks = pruning.start_clocks(np.eye(3), np.ones(3), 3)
    watch = pruning.empty_watch_list(clocks)
    watch.limits[:] = clocks.now[cluster] = 1
    assert not pruning.is_outrun(watch, clocks, 0, 1)
    clocks.now[cluster] = np.nextafter(1, 2)
    assert pruning.is_outrun(watch, clocks, 0, 1)
