"""Lloyd's bounds and Hartigan-Wong's pruning against the plain calculations, on awkward rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from skcluster import KMeansR
from skcluster.centroid import pruning
from skcluster.centroid.assignment import Assignment
from tests.awkward_rows import AWKWARD, rounded
from tests.centroid import naive_kmeans
from tests.centroid.test_kmeans import assert_no_transfer_helps

TABLES = AWKWARD | {
    "squares below float32": lambda *shape: rounded(*shape) * 1e-30,
    "squares above float32": lambda *shape: rounded(*shape) * 1e25,
}
each_table = pytest.mark.parametrize("name", TABLES)
each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def starts(X, n_clusters, seed):
    """Distinct rows, none of them far, so that the far row has to find a cluster."""
    distinct = np.unique(X[200:], axis=0)
    return np.random.default_rng(seed).choice(distinct, n_clusters, replace=False)


@pytest.mark.slow
@each_table
@each_dtype
def test_each_of_lloyds_rounds_gives_the_nearest_centres(name, dtype, monkeypatch):
    X, update, is_exact = TABLES[name](45_000, 3).astype(dtype), Assignment.update, []

    def checked_update(assignment):
        moves = update(assignment)
        nearest = cdist(X, assignment.centers, "sqeuclidean").argmin(axis=1)
        is_exact.append(np.array_equal(assignment.labels, nearest))
        return moves

    monkeypatch.setattr(Assignment, "update", checked_update)
    model = KMeansR(7, algorithm="lloyd", init=starts(X, 7, 0), max_iter=1000).fit(X)
    assert len(is_exact) > 5 and all(is_exact)
    means = naive_kmeans.means(X.astype(float), model.labels_, 7)
    assert_allclose(model.cluster_centers_, means, rtol=1e-6)


@pytest.mark.slow
@each_table
@each_dtype
def test_pruning_changes_no_step_of_hartigan_wong(name, dtype, monkeypatch):
    X, start_clocks, started = TABLES[name](3000, 2).astype(dtype), pruning.start_clocks, []

    def usual(*arguments):
        started.append(start_clocks(*arguments))
        return started[-1]

    def never_trusted(*arguments):
        """In so wide a table, every row has expired as soon as it is visited."""
        return start_clocks(*arguments)._replace(diameter=1e200)

    for seed, n_clusters in enumerate([2, 3, 8, 19, 60, 300]):
        fits = []
        for clocks in usual, never_trusted:
            monkeypatch.setattr(pruning, "start_clocks", clocks)
            fits.append(KMeansR(n_clusters, init=starts(X, n_clusters, seed)).fit(X))
        assert_array_equal(fits[0].labels_, fits[1].labels_)
        assert fits[0].n_iter_ == fits[1].n_iter_
        assert np.isfinite(started[-1].expiries).mean() > 0.9
        assert started[-1].diameter >= cdist(X[:200], X).max()


@pytest.mark.slow
@each_table
@each_dtype
def test_no_transfer_improves_hartigan_wong(name, dtype):
    X = TABLES[name](3000, 2).astype(dtype)
    for seed in range(12):
        model = KMeansR(2 + seed, init=starts(X, 2 + seed, seed)).fit(X)
        assert_no_transfer_helps(X.astype(float), model.labels_)
