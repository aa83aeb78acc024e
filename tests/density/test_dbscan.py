import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

from skcluster import DBSCAN, HDBSCAN, PairwiseDistance
from skcluster.selection import NoSplit
from tests.r import as_r_fits, r_cases

RINGS, RING = make_circles(600, noise=0.05, factor=0.5, random_state=0)


@r_cases("dbscan")
def test_equals_r(table, params, expected):
    assert_array_equal(as_r_fits(DBSCAN(**params), table).labels_, expected["labels"])


@pytest.mark.slow
@pytest.mark.parametrize("n_features", [2, 6, 20])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev", "cosine"])
@pytest.mark.parametrize("weighted", [False, True])
def test_equals_scikit_learn(n_features, metric, weighted, rng):
    X, _ = make_blobs(1500, n_features, centers=6, center_box=(-5, 5), random_state=0)
    weights = rng.integers(1, 4, size=1500) / 2 if weighted else None
    eps = np.quantile(cdist(X[:100], X[100:], metric), 0.004)
    ours = DBSCAN(eps, min_samples=7, metric=metric).fit(X, sample_weight=weights)
    theirs = cluster.DBSCAN(eps, min_samples=7, metric=metric).fit(X, sample_weight=weights)
    assert 0 < len(ours.core_sample_indices_) < 1500
    assert_array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.predict(X), ours.labels_)


@pytest.mark.parametrize("eps", [0.2, 0.3, "auto"])
def test_every_route_gives_the_same_labels_on_the_boundary(eps, rng):
    X = rng.integers(70, size=(700, 2)) / 10
    by_tree = DBSCAN(eps, min_samples=4).fit(X)
    screened = DBSCAN(eps, min_samples=4).fit(np.pad(X, [(0, 0), (0, 20)]))
    stored = DBSCAN(eps, min_samples=4, metric="precomputed").fit(
        PairwiseDistance().fit_transform(X)
    )
    assert by_tree.eps_ == screened.eps_ == stored.eps_
    assert_array_equal(by_tree.labels_, screened.labels_)
    assert_array_equal(by_tree.labels_, stored.labels_)


def test_auto_agrees_best_with_hdbscan():
    X, moons = make_moons(400, noise=0.07, random_state=0)
    lasting, alone = HDBSCAN(10, min_samples=5).fit_predict(X), -1 - np.arange(400)

    def agreement(model):
        is_core = np.isin(np.arange(400), model.core_sample_indices_)
        ours = np.where(is_core, model.labels_, alone)
        return adjusted_rand_score(np.where(lasting < 0, alone, lasting), ours)

    model = DBSCAN().fit(X)
    assert agreement(model) >= max(agreement(DBSCAN(e).fit(X)) for e in np.geomspace(0.03, 1, 60))
    assert adjusted_rand_score(moons, model.labels_) > 0.95


def test_auto_leaves_one_cloud_whole():
    X = np.append(np.geomspace(1, 2, 100), 50)[:, None]
    assert DBSCAN().fit_predict(X).tolist() == [0] * 100 + [-1]


def test_weights_count_as_repeats(rng):
    counts = rng.integers(1, 7, size=600)
    weighted = DBSCAN().fit(RINGS, sample_weight=counts)
    repeated = DBSCAN().fit(np.repeat(RINGS, counts, axis=0))
    assert weighted.eps_ == repeated.eps_
    assert_array_equal(np.repeat(weighted.labels_, counts), repeated.labels_)
    assert not DBSCAN(1).fit_predict(np.zeros((50, 1)), sample_weight=np.full(50, 0.1)).any()


def test_auto_on_a_few_small_groups(rng):
    groups = np.arange(48) // 8
    assert DBSCAN().fit_predict(rng.normal(20 * groups)[:, None]).tolist() == groups.tolist()


def test_auto_on_repeated_or_too_few_rows():
    assert DBSCAN().fit_predict([[0]] * 5 + [[1]] * 5).tolist() == [0] * 5 + [1] * 5
    nothing = DBSCAN().fit([[0], [1]])
    assert nothing.labels_.tolist() == nothing.predict([[0], [3]]).tolist() == [-1, -1]
    assert nothing.summary().empty and nothing.score([[0]]) == 0


def test_a_border_row_joins_the_lowest_cluster_not_the_nearest():
    X = [[0], [0], [1], [4], [5], [5]]
    model = DBSCAN(2, min_samples=3).fit(X)
    assert model.predict([[2.9], [3.1], [7.1]]).tolist() == [0, 1, -1]


def test_score_follows_its_definition(rng):
    model, new = DBSCAN(0.07).fit(RINGS), RINGS[:300] + rng.normal(0, 0.03, (300, 2))
    labels, matrix = model.predict(new), cdist(new, RINGS)
    is_core = np.isin(np.arange(600), model.core_sample_indices_)
    total = 0
    for label in set(labels) - {-1}:
        to_training = matrix[labels == label]
        b = to_training[:, is_core & (model.labels_ != label)].min()
        if (model.labels_ == label).sum() >= 5:
            a = np.sort(to_training[:, model.labels_ == label], axis=1)[:, 4]
            total += ((b - a) / np.maximum(a, b)).sum()
    shares = np.bincount(labels[labels >= 0]) / (labels >= 0).sum()
    assert model.score(new) == pytest.approx(total / 300 * (1 - shares @ shares))


def test_a_search_prefers_rings_to_fragments():
    search = GridSearchCV(DBSCAN(), {"eps": np.geomspace(0.03, 1, 20)}, cv=NoSplit()).fit(RINGS)
    assert adjusted_rand_score(RING, search.predict(RINGS)) > 0.95


@pytest.mark.parametrize("far", [9, 99, 999_999_999, -3.4e38])
@pytest.mark.parametrize("n_far", [1, 3])
def test_far_rows_leave_the_automatic_radius_as_it_is(far, n_far):
    outliers = [[far * (1 + i), 0] for i in range(n_far)]
    assert DBSCAN().fit(np.vstack([outliers, RINGS])).eps_ == DBSCAN().fit(RINGS).eps_


@pytest.mark.parametrize(("n_features", "metric"), [(2, "auto"), (20, "auto"), (2, "gower")])
def test_memory_is_linear_when_all_rows_are_neighbours(n_features, metric, rng):
    X, model = rng.normal(size=(8000, n_features)), DBSCAN(100, metric=metric, n_jobs=2)
    model.fit(X[:400])  # compiles
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not model.labels_.any() and peak < 8000**2 / 4


@pytest.mark.parametrize(
    ("params", "weights", "message"),
    [
        ({"eps": 0}, None, "eps must .*, or 'auto'"),
        ({"eps": "knee"}, None, "eps must .*, or 'auto'"),
        ({"min_samples": 0}, None, "min_samples must"),
        ({}, [1, -1], "sample_weight must.*row 1"),
        ({}, [1], "each of the 2 rows"),
    ],
)
def test_bad_input(params, weights, message):
    with pytest.raises(ValueError, match=message):
        DBSCAN(**params).fit([[0], [1]], sample_weight=weights)
