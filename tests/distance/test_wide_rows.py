"""The quick arithmetic of long tables of wide rows stays within its stated bounds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, squareform
from scipy.stats import rankdata

from skcluster import DBSCAN, HDBSCAN, PAM, Agglomerative, PairwiseDistance, Spectral, metrics
from skcluster.distance import pairwise, tiles, vector_kernels
from tests.awkward_rows import AWKWARD
from tests.benchmarks.workloads import documents, embeddings
from tests.discovery import make
from tests.spying import count_calls

TABLES = AWKWARD | {
    "embeddings": embeddings,
    "far from the origin": lambda n, d: embeddings(n, d) + 1000.0,
    "near copies": lambda n, d: 1 + 1e-5 * embeddings(n, d),
    "tiny": lambda n, d: 1e-24 * embeddings(n, d),
}
BOUNDS = {np.float64: 1e-12, np.float32: 1e-6}


@pytest.fixture
def every_table_is_long(monkeypatch):
    monkeypatch.setattr(pairwise, "MOST_ROWS_AS_IN_R", 1)
    monkeypatch.setattr(pairwise, "_MOST_SPARSE_ROWS_AS_IN_R", 1)


@pytest.mark.slow
@pytest.mark.usefixtures("every_table_is_long")
@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine", "correlation"])
@pytest.mark.parametrize("width", [33, 700])
def test_the_matrix(name, dtype, metric, width, monkeypatch):
    X, folds = (
        TABLES[name](275, width).astype(dtype),
        count_calls(monkeypatch, tiles, "_fold_on_two"),
    )
    X[271] = X[3]
    distance, exact = PairwiseDistance(metric), X.astype(float)
    matrix, is_angle = distance.fit_transform(X), metric in ("cosine", "correlation")
    tolerances = {"rtol": BOUNDS[dtype], "atol": BOUNDS[dtype] * is_angle}
    assert_allclose(matrix, cdist(exact, exact, metric), **tolerances)
    assert folds and matrix[3, 271] == 0 and not matrix.diagonal().any()
    assert_array_equal(distance.transform(X[::-1])[::-1], matrix.T)
    assert_array_equal(distance.transform(X[7:8])[0], matrix[7])


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
@pytest.mark.parametrize("size", [10, 3000, 100_000])
@pytest.mark.parametrize("width", [8, 33, 400])
def test_small_angles_keep_their_digits_in_float32(metric, size, width, rng):
    X = (size * rng.uniform(1, 2, width) + rng.normal(size=(40, width))).astype(np.float32)
    exact = X.astype(float)
    matrix = PairwiseDistance(metric).fit_transform(X)
    assert_allclose(
        matrix, cdist(exact, exact, metric), rtol=3e-3 if size > 3000 else 1e-4, atol=1e-15
    )


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [PAM, Agglomerative, DBSCAN, HDBSCAN, Spectral])
def test_rows_that_point_nearly_one_way_are_clustered_as_in_float64(estimator, rng):
    X = 3000 + rng.normal(size=(300, 64)) + 2 * rng.normal(size=(2, 64))[np.arange(300) % 2]
    X = X.astype(np.float32)
    single, double = (make(estimator, metric="cosine").fit(rows) for rows in (X, X.astype(float)))
    assert single.labels_.max() > 0
    assert_array_equal(single.labels_, double.labels_)
    assert_array_equal(single.predict(X[::-1]), double.labels_[::-1])


@pytest.mark.usefixtures("every_table_is_long")
def test_new_rows_that_overflow_float32():
    X = embeddings(50, 40)
    new = X[:5] * np.float32(1e30)
    assert_allclose(PairwiseDistance().fit(X).transform(new), cdist(new, X), rtol=1e-6)


@pytest.mark.parametrize("dtype", BOUNDS)
def test_a_short_table_keeps_the_order_of_r_s_additions(dtype):
    X = AWKWARD["rounded"](90, 50).astype(dtype)
    squares = np.square(X[:, None].astype(float) - X)
    assert_array_equal(
        PairwiseDistance().fit_transform(X), np.sqrt(squares.cumsum(axis=2)[..., -1])
    )


@pytest.mark.parametrize("width", [3, 50])
@pytest.mark.parametrize("metric", ["euclidean", "minkowski", "canberra", "jaccard", "kendall"])
def test_float32_rows_are_kept_as_such_and_give_the_same_model(metric, width):
    X = embeddings(120, width)
    X[5, 1] = np.nan if width == 50 else 0
    single, double = (PAM(3, metric=metric).fit(rows) for rows in (X, X.astype(float)))
    assert single.metric_._rows.dtype == np.float32
    assert_array_equal(single.transform(X), double.transform(X.astype(float)))
    assert single.score(X) == double.score(X.astype(float))


@pytest.mark.usefixtures("every_table_is_long")
@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_sparse_rows(metric, monkeypatch, rng):
    X = documents(150, words=400).toarray() * rng.lognormal(size=400)
    X[1], X[2], X[3], X[4, 0], X[5, 0] = X[0], X[0] * (1 + 1e-9), 0, 1e12, 1e12
    overlaps = count_calls(monkeypatch, vector_kernels, "complete_overlaps")
    matrix = PairwiseDistance(metric).fit_transform(sparse.csr_array(X))
    assert_allclose(matrix, cdist(X, X, metric), rtol=1e-12)
    assert overlaps and squareform(matrix).size  # which demands exact symmetry


def test_spearman_s_ranks():
    X = AWKWARD["grid"](30, 200)
    expected = 1 - np.corrcoef(rankdata(X, axis=1))
    assert_allclose(PairwiseDistance("spearman").fit_transform(X), expected, atol=1e-14)


@pytest.mark.parametrize("metric", ["cosine", "pearson", "spearman"])
def test_the_silhouette_from_sums_of_directions(metric, rng):
    X = embeddings(200, 20).astype(float)
    X[:6], labels = X[0], np.append([4, 4, 4, 5, 5, 5], rng.integers(-1, 4, size=194))
    matrix, weights = PairwiseDistance(metric).fit_transform(X), rng.integers(3, size=200)
    quick = metrics.silhouette_samples(X, labels, metric=metric, sample_weight=weights)
    assert_allclose(
        quick, metrics.silhouette_samples(matrix, labels, sample_weight=weights), atol=1e-12
    )


def test_a_model_does_not_share_the_user_s_float32_rows():
    X = embeddings(60, 40)
    model, new = Agglomerative(4).fit(X), X.copy()
    X[:] = 0
    assert_array_equal(model.predict(new), model.labels_)
