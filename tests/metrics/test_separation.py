import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist, pdist
from sklearn import metrics as reference
from sklearn.datasets import make_blobs, make_moons

from skcluster import PairwiseDistance
from skcluster.metrics import (
    connectivity,
    dbcv,
    dunn_index,
    silhouette_samples,
    silhouette_score,
    validity_indices,
)
from tests.r import r_cases

X, LABELS = make_blobs(601, 3, centers=5, cluster_std=2, random_state=0)
MEASURES = [silhouette_score, dunn_index, connectivity]


@r_cases("separation")
def test_equals_r(table, params, expected):
    labels, n_pairs = expected["labels"], len(table) * (len(table) - 1) / 2
    assert_allclose(silhouette_samples(table, labels), expected["widths"], atol=1e-13)
    assert_allclose(dunn_index(table, labels), expected["dunn"])
    indices = validity_indices(table, labels)
    assert_allclose(indices[["dunn", "mcclain"]], [expected["dunn"], expected["mcclain"]])
    assert_allclose(indices["ptbiserial"], expected["correlation"] * np.sqrt(1 - 1 / n_pairs))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_silhouette_equals_scikit_learn(metric, form):
    expected = reference.silhouette_samples(X, LABELS, metric=metric)
    assert_allclose(silhouette_samples(form(X), LABELS, metric=metric), expected, atol=1e-9)


@pytest.mark.parametrize("measure", MEASURES)
def test_matrices_labels_and_threads_change_nothing(measure):
    expected = measure(X, LABELS, n_jobs=1)
    assert measure(X, LABELS, n_jobs=3) == expected
    assert measure(pdist(X), LABELS, metric="precomputed") == pytest.approx(expected)
    for labels in np.array(list("edcba"))[LABELS], pd.Series(10 * LABELS, index=range(9, 610)):
        assert measure(X, labels) == pytest.approx(expected)


def test_noise_is_no_cluster_and_counts_zero():
    labels = np.where(np.arange(601) % 7, LABELS, -1)
    kept, widths = labels >= 0, silhouette_samples(X, labels)
    assert not widths[~kept].any()
    assert_array_equal(widths[kept], silhouette_samples(X[kept], labels[kept]))
    assert dunn_index(X, labels) == dunn_index(X[kept], labels[kept])


@pytest.mark.parametrize("measure", MEASURES)
def test_undefined_pairs_are_the_farthest_apart(measure):
    rows = np.hstack([X, X])
    rows[4, : X.shape[1]] = rows[5:9, X.shape[1] :] = np.nan
    matrix = PairwiseDistance().fit_transform(rows)
    expected = measure(np.nan_to_num(matrix, nan=np.nanmax(matrix)), LABELS, metric="precomputed")
    with pytest.warns(UserWarning, match="most affected: 4"):
        assert measure(rows, LABELS) == pytest.approx(expected)


def test_silhouette_memory_is_linear_even_for_many_clusters(rng):
    rows, labels = rng.normal(size=(8000, 2)), np.arange(8000) // 8
    silhouette_score(X, LABELS)  # compiles
    tracemalloc.start()
    silhouette_score(rows, labels, n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000 * 1000 * 8 / 3


def test_connectivity_equals_its_naive_twin():
    rows = np.round(X)
    neighbors = np.argsort(cdist(rows, rows) + np.diag([np.inf] * 601), kind="stable")[:, :6]
    expected = ((LABELS[neighbors] != LABELS[:, None]) / np.arange(1, 7)).sum()
    assert connectivity(rows, LABELS, n_neighbors=6) == pytest.approx(expected)


def naive_dbcv(rows, labels):
    matrix, power = cdist(rows, rows), rows.shape[1]
    cores, sparseness, inner = np.zeros(len(rows)), {}, {}
    for label in set(labels) - {-1}:
        members = np.flatnonzero(labels == label)
        within = matrix[np.ix_(members, members)]
        others = within[~np.eye(len(members), dtype=bool)].reshape(len(members), -1)
        cores[members] = np.mean(others**-power, axis=1) ** (-1 / power)
        reach = np.maximum(within, np.maximum.outer(cores[members], cores[members]))
        edges = minimum_spanning_tree(
            np.triu(reach + 1e-9 * np.minimum.outer(cores[members], cores[members]), 1)
        ).toarray()
        is_inner = ((edges + edges.T) > 0).sum(axis=1) > 1
        sparseness[label], inner[label] = edges[np.ix_(is_inner, is_inner)].max(), members[is_inner]
    reach, total = np.maximum(matrix, np.maximum.outer(cores, cores)), 0
    for label, a in sparseness.items():
        b = min(
            reach[np.ix_(inner[label], inner[other])].min() for other in inner if other != label
        )
        total += np.mean(labels == label) * (b - a) / max(a, b)
    return total


def test_dbcv_equals_its_naive_twin_in_any_row_order(rng):
    rows, labels = make_moons(700, noise=0.07, random_state=0)
    labels[::10] = -1
    order, value = rng.permutation(700), dbcv(rows, labels)
    assert value == pytest.approx(naive_dbcv(rows, labels), abs=1e-6)
    assert dbcv(rows[order], labels[order]) == pytest.approx(value)
    assert dbcv(pdist(rows), labels, metric="precomputed", dimension=2) == pytest.approx(value)


def test_dbcv_takes_many_columns_repeats_and_tiny_clusters():
    rows, labels = make_blobs(60, 2000, centers=2, random_state=0)
    assert 0.5 < dbcv(rows * 1e-3, labels) <= 1
    assert dbcv([[0], [0], [0], [5], [6], [9]], [0, 0, 0, 1, 1, 2]) == pytest.approx(4.6 / 6)
    assert dbcv(rows, np.zeros(60)) == 0


@pytest.mark.parametrize("measure", [*MEASURES, validity_indices])
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "each of the 4 rows"),
        ([0, 0, -1, -1], "1 cluster"),
        ([0, 1, 2, 3], "fewer clusters than rows"),
        (["a", None, "b", "b"], "missing at position 1"),
    ],
)
def test_bad_labels(measure, labels, message):
    with pytest.raises(ValueError, match=message):
        measure(X[:4], labels)


def test_a_sample_is_scikit_learns(rng):
    rows, labels = rng.normal(size=(500, 3)), rng.integers(4, size=500)
    for size in 60, 9999:
        options = {"sample_size": size, "random_state": 3}
        assert silhouette_score(rows, labels, **options) == pytest.approx(
            sklearn.metrics.silhouette_score(rows, labels, **options)
        )
    with pytest.raises(ValueError, match="sample_size must"):
        silhouette_score(rows, labels, sample_size=0.5)
