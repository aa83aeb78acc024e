"""DBSCAN on a sparse graph of neighbours."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

from skcluster import DBSCAN, PAM, Agglomerative
from tests.benchmarks.workloads import blobs

X = blobs(600, 2, 4, spread=5).round(1)  # with repeats, whose edges are stored zeros
INDEX = NearestNeighbors(radius=1.0).fit(X)
GRAPH = INDEX.radius_neighbors_graph(mode="distance")  # without its diagonal


@pytest.mark.parametrize("eps", [0.05, 0.35, 0.65])
@pytest.mark.parametrize("min_samples", [1, 2, 6])
@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array, sparse.tril])
def test_equals_a_fit_on_the_rows(eps, min_samples, form, rng):
    weights, new = rng.integers(1, 3, len(X)), X[:50] + 0.123
    expected = DBSCAN(eps, min_samples=min_samples).fit(X, sample_weight=weights)
    model = DBSCAN(eps, min_samples=min_samples, metric="precomputed").fit(
        form(GRAPH), sample_weight=weights
    )
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.core_sample_indices_, expected.core_sample_indices_)
    for each in model, model.compact():
        assert_array_equal(each.predict(form(GRAPH)), model.labels_)
        assert_array_equal(
            each.predict(INDEX.radius_neighbors_graph(new, mode="distance")), expected.predict(new)
        )


def test_a_whole_graph_gives_the_same_radius_and_score():
    whole = kneighbors_graph(X, len(X) - 1, mode="distance")
    model, expected = DBSCAN(metric="precomputed").fit(whole), DBSCAN().fit(X)
    assert model.eps_ == pytest.approx(expected.eps_)
    assert model.score(whole) == pytest.approx(expected.score(X))


def test_folds_of_a_graph():
    search = GridSearchCV(
        DBSCAN(metric="precomputed"), {"eps": [0.01, 0.65]}, cv=KFold(3), error_score="raise"
    )
    assert search.fit(GRAPH).best_params_ == {"eps": 0.65}


def test_a_long_graph_is_never_dense():
    chain = sparse.diags_array([np.r_[np.ones(99_999), 9, np.ones(99_999)]], offsets=[1])
    assert (
        np.bincount(DBSCAN(1, min_samples=3, metric="precomputed").fit_predict(chain)).tolist()
        == [100_000] * 2
    )


@pytest.mark.parametrize(
    ("model", "graph", "message"),
    [
        (DBSCAN(), -GRAPH, "Negative values"),
        (DBSCAN(), GRAPH + sparse.triu(GRAPH), "symmetric graph"),
        (DBSCAN(), GRAPH[:9], "square"),
        (PAM(), GRAPH, "only in DBSCAN"),
        (Agglomerative(), GRAPH, "only in DBSCAN"),
    ],
)
def test_bad_input(model, graph, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(metric="precomputed").fit(graph)
