"""The guarantees on which the pruning rests. A whole fit seldom comes near enough to test them."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from skcluster.centroid import pruning
from tests.centroid.naive_kmeans import means


def describe(X, labels):
    sizes = np.bincount(labels)
    return means(X, labels, 2), sizes / (sizes - 1), sizes / (sizes + 1)


def roots(X, centers, leave, join):
    return cdist(X, centers) * np.sqrt([leave, join])[:, None, :]


def test_a_clock_bounds_the_change_in_every_rows_gain_and_cost(rng):
    """Small clusters, whose factors change much, and a row far from both, which feels that most."""
    for _ in range(50):
        X, labels = np.vstack([rng.normal(size=(9, 2)), [30, 0]]), np.repeat([0, 1], [6, 4])
        clocks, anchored = pruning.start_clocks(X, 2), describe(X, labels)
        pruning.set_anchors(clocks, *anchored)
        for row in range(4):
            labels[row] = 1
            centers, leave, join = describe(X, labels)
            for cluster in 0, 1:
                pruning.advance(clocks, cluster, centers[cluster], leave[cluster], join[cluster])
            assert (abs(roots(X, centers, leave, join) - roots(X, *anchored)) <= clocks.now).all()


@pytest.mark.parametrize("cluster", [0, 1], ids=["left", "joined"])
def test_either_clock_of_a_transfer_can_end_the_watch_list(cluster):
    clocks = pruning.start_clocks(np.eye(3), 3)
    watch = pruning.empty_watch_list(clocks)
    watch.limits[:] = clocks.now[cluster] = 1
    assert not pruning.is_outrun(watch, clocks, 0, 1)
    clocks.now[cluster] = np.nextafter(1, 2)
    assert pruning.is_outrun(watch, clocks, 0, 1)
