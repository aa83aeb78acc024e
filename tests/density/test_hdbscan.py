import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, squareform
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from skcluster import HDBSCAN, PairwiseDistance
from skcluster._neighbors import boruvka
from tests.awkward_rows import AWKWARD
from tests.r import r_cases
from tests.spying import count_calls

X, GROUP = make_blobs(
    600, centers=[[0, 0], [6, 0], [0, 25]], cluster_std=[0.4, 1, 4], random_state=0
)


def naive(matrix, least, min_samples, method):
    """Lower the radius through every value, and follow the connected components."""
    cores = np.sort(matrix, axis=1)[:, min_samples - 1]
    reach = np.maximum(matrix, np.maximum.outer(cores, cores))

    def descend(rows, birth):
        """The best total stability under a cluster, and the clusters that give it."""
        left, stability = rows, 0
        while True:
            own = reach[np.ix_(left, left)]
            radius = linkage(squareform(own, checks=False), "single")[-1, 2]
            parts = connected_components(own < radius)[1]
            large = [left[parts == p] for p in np.flatnonzero(np.bincount(parts) >= least)]
            n_staying = len(large[0]) if len(large) == 1 else 0
            stability += (len(left) - n_staying) * (1 / radius - 1 / birth)
            if len(large) != 1:
                break
            left = large[0]
        below = [descend(part, radius) for part in large]
        total = sum(each for each, _ in below)
        if birth < np.inf and (not large or (method == "eom" and stability >= total)):
            return stability, [rows]
        return total, [each for _, clusters in below for each in clusters]

    labels = np.full(len(matrix), -1)
    for label, rows in enumerate(sorted(descend(np.arange(len(matrix)), np.inf)[1], key=min)):
        labels[rows] = label
    return labels


@pytest.mark.slow
@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize("rows", AWKWARD)
def test_every_route_and_order_gives_the_naive_clusters(rows, method, monkeypatch, rng):
    points, calls = AWKWARD[rows](300, 2), count_calls(monkeypatch, boruvka, "span")
    matrix = PairwiseDistance().fit_transform(points)
    model = HDBSCAN(8, min_samples=5, cluster_selection_method=method)
    expected, order = naive(np.asarray(matrix).round(9), 8, 5, method), rng.permutation(300)
    assert expected.max() > 0
    assert_array_equal(model.fit_predict(points), expected)
    assert_array_equal(model.predict(points), expected)
    assert adjusted_rand_score(model.fit_predict(points[order]), expected[order]) == 1
    assert calls
    assert_array_equal(model.fit_predict(matrix), expected)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
def test_the_tree_is_single_linkage_of_mutual_reachability(metric, rng):
    points = rng.normal(size=(2000, 4)).round(1)
    matrix = cdist(points, points, metric)
    cores = np.sort(matrix, axis=1)[:, 6]
    expected = linkage(squareform(np.maximum(matrix, np.maximum.outer(cores, cores)), checks=False))
    assert_allclose(HDBSCAN(7, metric=metric).fit(points).linkage_matrix_[:, 2], expected[:, 2])


@r_cases("hdbscan")
def test_equals_r(table, params, expected):
    model = HDBSCAN(**params).fit(table)
    assert_allclose(model.linkage_matrix_[:, 2], expected["heights"])
    # A row that joins two clusters at one radius is noise here, and goes to either in R.
    cores = np.sort(cdist(table, table), axis=1)[:, params["min_cluster_size"] - 1]
    untied = ~np.isclose(cores[:, None], model.summary()["radius"].to_numpy()).any(axis=1)
    assert untied.mean() > 0.95
    assert adjusted_rand_score(model.labels_[untied], expected["labels"][untied]) == 1


def test_equals_scikit_learn():
    ours = HDBSCAN(25, min_samples=5).fit(X)
    theirs = cluster.HDBSCAN(25, min_samples=5, copy=True).fit(X)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    assert_allclose(ours.probabilities_, theirs.probabilities_)


def test_an_outlier_is_judged_by_the_cluster_beside_it():
    model = HDBSCAN(25, min_samples=5).fit(np.vstack([X, [[-2.5, 0], [-2.5, 25]]]))
    assert model.outlier_scores_[-2] > 0.9 > 0.5 > model.outlier_scores_[-1]
    assert model.outlier_scores_.min() == 0


def test_new_rows_join_a_cluster_or_are_noise():
    model = HDBSCAN().fit(X)
    expected = [
        np.bincount(model.labels_[(g == GROUP) & (model.labels_ >= 0)]).argmax() for g in range(3)
    ]
    assert model.predict([[0, 0], [6, 0], [0, 25], [90, 90]]).tolist() == [*expected, -1]


def test_rounding_does_not_make_each_value_a_cluster(rng):
    group = np.arange(4000) % 2
    points = rng.normal(14 * group[:, None], size=(4000, 2)).round()
    assert adjusted_rand_score(group, HDBSCAN().fit_predict(points)) == 1


def test_repeated_or_too_few_rows():
    model = HDBSCAN().fit([[0]] * 5 + [[1]] * 5 + [[5]] * 5)
    assert model.labels_.tolist() == [0] * 10 + [1] * 5
    assert np.isfinite(model.summary()).all(axis=None) and (model.probabilities_ == 1).all()
    for rows in [[0]], [[0], [1]], [[0]] * 30:
        nothing = HDBSCAN().fit(rows)
        assert (nothing.labels_ == -1).all() and nothing.predict([[0]]).tolist() == [-1]
        assert nothing.summary().empty and nothing.score([[0]]) == 0


def test_a_nearly_empty_row_links_no_clusters(rng):
    group = np.arange(120) % 2
    table = (
        pd.DataFrame(rng.normal(9 * group[:, None], size=(120, 5)))
        .add_prefix("x")
        .assign(town="Oslo")
    )
    table.iloc[:10, :5] = np.nan
    model = HDBSCAN().fit(table)
    assert adjusted_rand_score(group[10:], model.labels_[10:]) == 1
    assert model.n_clusters_ == 2
    assert_array_equal(model.predict(table), model.labels_)


@pytest.mark.parametrize(
    "params", [{"min_cluster_size": 1}, {"min_samples": 0}, {"cluster_selection_method": "best"}]
)
def test_bad_parameters(params):
    with pytest.raises(ValueError, match=f"{next(iter(params))}.* must"):
        HDBSCAN(**params).fit(X)
