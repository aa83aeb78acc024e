"""The kd-tree and the screen against the full matrix, under the real thresholds."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse.csgraph import connected_components

from skcluster import DBSCAN, Agglomerative, PairwiseDistance
from skcluster._neighbors import screened, tree_components
from skcluster._neighbors.tree_search import TreeNeighbors
from skcluster.distance import pairwise
from tests.awkward_rows import AWKWARD
from tests.benchmarks.workloads import embeddings
from tests.spying import count_calls

each_table = pytest.mark.parametrize("name", AWKWARD)


def assert_is_dbscan(X, metric):
    matrix = PairwiseDistance(metric).fit_transform(X)
    for eps in np.quantile(np.partition(matrix, 4)[:, 4], [0.2, 0.7], method="lower"):
        near = matrix <= eps  # an entry of the matrix, so that many pairs lie on the boundary
        cores = np.flatnonzero(near.sum(axis=1) >= 5)
        n_clusters, core_labels = connected_components(near[np.ix_(cores, cores)])
        lowest = np.where(near[:, cores], core_labels, n_clusters).min(axis=1)
        model = DBSCAN(float(eps), min_samples=5, metric=metric).fit(X)
        assert_array_equal(model.core_sample_indices_, cores)
        assert_array_equal(model.labels_, np.where(lowest < n_clusters, lowest, -1))
        assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.slow
@each_table
@pytest.mark.parametrize(
    ("n_columns", "metric"), [(2, "euclidean"), (3, "manhattan"), (5, "maximum")]
)
def test_dbscan_in_a_kd_tree(name, n_columns, metric, monkeypatch):
    links = count_calls(monkeypatch, tree_components, "_link_leaves")
    assert_is_dbscan(AWKWARD[name](1500, n_columns), metric)
    assert links


@pytest.mark.slow
@each_table
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_screened_dbscan(name, dtype, monkeypatch):
    blocks = count_calls(monkeypatch, screened, "_screen_block")
    assert_is_dbscan(AWKWARD[name](2101, 13).astype(dtype), "euclidean")
    assert blocks


@each_table
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_nearest_row_in_a_kd_tree(name, metric, monkeypatch):
    X = AWKWARD[name](5100, 2)
    new = AWKWARD[name](5100, 2, seed=1)[:400] + 0.5  # half-way between rows of the grid
    model = Agglomerative(2000, linkage="single", metric=metric).fit(X)
    searches = count_calls(monkeypatch, TreeNeighbors, "nearest")
    nearest = PairwiseDistance(metric).fit(X).transform(new).argmin(axis=1)
    assert_array_equal(model.predict(new), model.labels_[nearest])
    assert searches


@pytest.mark.slow
@pytest.mark.parametrize("name", ["embeddings", "grid", "-3.4e38 later"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dbscan_on_leading_axes(name, metric, dtype, monkeypatch):
    monkeypatch.setattr(pairwise, "MOST_ROWS_AS_IN_R", 1)
    searches = count_calls(monkeypatch, screened, "nearest_columns")
    assert_is_dbscan((AWKWARD | {"embeddings": embeddings})[name](2101, 40).astype(dtype), metric)
    assert searches
