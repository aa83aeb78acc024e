import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from skcluster import FuzzyCMeans, KMeansR
from skcluster.centroid import centers, hartigan_wong, lloyd
from skcluster.centroid.assignment import Assignment
from tests.centroid import naive_kmeans
from tests.r import r_cases, r_table

each_algorithm = pytest.mark.parametrize("algorithm", ["hartigan-wong", "lloyd", "macqueen"])


def assert_no_transfer_helps(X, labels):
    sizes = np.bincount(labels)
    distances = cdist(X, naive_kmeans.means(X, labels, len(sizes)), "sqeuclidean")
    rows, costs = np.arange(len(X)), distances * sizes / (sizes + 1)
    gains = distances[rows, labels] * sizes[labels] / np.maximum(sizes[labels] - 1, 1)
    costs[rows, labels] = np.inf
    assert (costs.min(axis=1) >= gains * (1 - 1e-8)).all()


@r_cases("kmeans")
def test_equals_r_from_the_same_seed(table, params, expected):
    model = KMeansR(**params).fit(table)
    for name, value in expected.items():
        assert_allclose(getattr(model, name), value, rtol=1e-12, atol=1e-14, err_msg=name)


@pytest.mark.slow
@each_algorithm
@pytest.mark.parametrize(("n_features", "k"), [(1, 5), (2, 19), (7, 4), (33, 37)])
def test_follows_its_naive_twin(algorithm, n_features, k, rng, monkeypatch):
    monkeypatch.setattr(lloyd, "_SMALL", 0)  # take the roads of large data
    monkeypatch.setattr(centers, "_OPERATIONS_PER_CALL", 20_000)
    monkeypatch.setattr(hartigan_wong, "_VISITS_PER_CALL", 1)
    X = rng.normal(size=(700, n_features))
    labels, n_iter = getattr(naive_kmeans, algorithm.replace("-", "_"))(X, X[:k])
    model = KMeansR(k, algorithm=algorithm, init=X[:k]).fit(X)
    assert_array_equal(model.labels_, labels)
    assert model.n_iter_ == n_iter
    assert_allclose(model.cluster_centers_, naive_kmeans.means(X, labels, k))


@pytest.mark.parametrize(
    "distort",
    [
        lambda X: X,
        np.round,
        lambda X: X.astype(np.float32) + np.float32(1e4),
        lambda X: X * 1e-100,
        lambda X: X * 1e100,
        lambda X: X * [1e9, 1, 1e-9],
        *(lambda X, far=far: np.vstack([X, [far, 0, 0]]) for far in (1e12, 1e15, 1e20, 1e30)),
    ],
)
def test_assignments_stay_exact_as_the_centres_move(distort, rng):
    X = distort(rng.normal(size=(3000, 3)))
    current = X[:21].astype(float)
    assignment = Assignment(X, current, n_jobs=2)
    for share in np.tile([1, 0.2, 0.05, 0], 8):
        assignment.update()
        assert_array_equal(assignment.labels, cdist(X, current, "sqeuclidean").argmin(axis=1))
        pull = rng.choice([1e-8, 0.02, 1], (21, 1)) * (rng.random((21, 1)) < share)
        current = current + pull * (X[rng.integers(3000, size=21)] - current)
        assignment.move_to(current)


@pytest.mark.parametrize("name", ["ties_1d", "ties_2d", "ties_3d", "ties_binary", "arrests"])
def test_no_transfer_improves_hartigan_wong(name):
    X = r_table(name).to_numpy() / 3
    for seed in range(30):
        assert_no_transfer_helps(
            X, KMeansR(2 + seed % 9, n_init=1, random_state=seed).fit(X).labels_
        )


@pytest.mark.parametrize("k", [2, 6])
def test_it_carries_on_where_r_stops_the_quick_stage(k, rng, monkeypatch):
    monkeypatch.setattr(hartigan_wong, "_QUICK_SWEEPS", 1)
    X = rng.normal(size=(2000, 2))
    assert_no_transfer_helps(X, KMeansR(k, init=X[:k]).fit(X).labels_)


@each_algorithm
def test_a_start_that_leaves_clusters_empty(algorithm):
    X = [[0], [1], [10], [11], [30]]
    model = KMeansR(3, algorithm=algorithm, init=[[0], [1e3], [2e3]]).fit(X)
    assert model.summary()["size"].min() > 0
    assert_array_equal(model.predict(X), model.labels_)


@each_algorithm
def test_one_cluster_and_one_for_each_row(algorithm):
    X = r_table("arrests")
    single = KMeansR(1, algorithm=algorithm).fit(X)
    assert_allclose(single.cluster_centers_[0], X.mean())
    assert single.n_iter_ == 1 and single.betweenss_ == pytest.approx(0, abs=1e-8)
    assert not single.predict(X).any()
    assert KMeansR(50, algorithm=algorithm).fit(X).inertia_ == 0


@each_algorithm
def test_stopping_early_warns_and_leaves_a_valid_result(algorithm, rng):
    X = rng.normal(size=(500, 2))
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = KMeansR(9, algorithm=algorithm, init=X[:9], max_iter=1).fit(X)
    assert model.n_iter_ == 1
    assert_allclose(model.cluster_centers_, naive_kmeans.means(X, model.labels_, 9))


@each_algorithm
def test_float32_stays_float32_with_the_same_labels(algorithm, rng):
    X = (rng.normal(size=(900, 3)) + 1000).astype(np.float32)
    single, double = (
        KMeansR(5, algorithm=algorithm, random_state=0).fit(x) for x in (X, X.astype(float))
    )
    assert single.cluster_centers_.dtype == single.transform(X).dtype == np.float32
    assert_array_equal(single.labels_, double.labels_)


def test_a_single_start_finds_many_separate_groups():
    X, groups = make_blobs(3000, 12, centers=25, cluster_std=0.3, random_state=0)
    assert adjusted_rand_score(groups, KMeansR(25, n_init=1, random_state=0).fit_predict(X)) == 1


def test_summary_has_what_r_prints():
    model = KMeansR(3, init="random", n_init=25, random_state=123).fit(r_table("iris"))
    expected = [[50, 15.151, 0.884], [62, 39.821, 0.884], [38, 23.879, 0.884]]
    assert_allclose(model.summary(), expected, atol=1e-3)
    assert_allclose(
        model.transform(r_table("iris")), cdist(r_table("iris"), model.cluster_centers_)
    )


@pytest.mark.parametrize("estimator", [KMeansR, FuzzyCMeans])
@pytest.mark.parametrize(
    ("params", "X", "message"),
    [
        ({}, pd.DataFrame({"x": [1, 2], "town": ["a", "b"]}), "'town'.*MixedEmbedding"),
        ({}, [[1, 2], [3, None]], "column 1, row 1.*MixedEmbedding.*LatentClass"),
        ({}, sparse.eye(3) * np.nan, "sparse matrix holds NaN"),
        ({}, cdist(np.eye(6), np.eye(6)), "matrix of dissimilarities"),
        ({"init": [[1, 2], [1, 2]]}, np.eye(2), "row 1 is a duplicate"),
        ({"init": [[1, 2]]}, np.eye(2), "init must hold n_clusters=2"),
        ({"init": [[1, 2], [np.nan, 0]]}, np.eye(2), "init must be finite"),
        ({"init": "build"}, np.eye(2), "init must .*, or an array of centres"),
        ({"n_init": 0}, np.eye(2), "n_init must"),
        ({"max_iter": 0}, np.eye(2), "max_iter must"),
    ],
)
def test_bad_input(estimator, params, X, message):
    with pytest.raises(ValueError, match=message):
        estimator(2, **params).fit(X)


def test_starting_centres_may_be_rows_of_the_table(customers):
    table = customers[["joined", "member"]]
    by_rows = KMeansR(3, init=table[:3]).fit(table)
    again = KMeansR(3, init=by_rows.cluster_centers_).fit(table)
    assert_array_equal(by_rows.labels_, np.arange(90) % 3)
    assert_array_equal(again.labels_, by_rows.labels_)
