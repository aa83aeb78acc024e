import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score

from skcluster import Agglomerative
from skcluster.distance.storage import row_offset
from skcluster.hierarchy.linkages import LINKAGES
from tests.hierarchy.replay import assert_each_merge_is_a_minimum
from tests.r import as_r_fits, r_cases

LINE = [[0], [1], [5], [7], [20]]


@r_cases("hclust")
def test_equals_hclust_to_the_bit_even_on_ties(table, params, expected):
    model = as_r_fits(Agglomerative(5, **params), table, members=expected.get("members"))
    assert_array_equal(model.children_, expected["children"])
    assert_array_equal(model.distances_, expected["heights"])
    assert_array_equal(model.labels_, expected["five"])


@r_cases("agnes")
def test_equals_agnes(table, params, expected):
    model = Agglomerative(**params).fit(table)
    assert_allclose(np.sort(model.distances_), expected["heights"], rtol=1e-12)
    assert_allclose(model.coefficient_, expected["coefficient"], rtol=1e-12)


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize("metric", ["euclidean", "maximum", "jaccard", "gower", "spearman"])
def test_each_merge_is_a_minimum(linkage, metric, rng):
    rows = np.column_stack([rng.integers(3, size=(50, 4)), np.full(50, 3)])
    model = Agglomerative(linkage=linkage, metric=metric).fit(rows)
    assert_each_merge_is_a_minimum(model.linkage_matrix_, model.metric_.transform(rows), linkage)


@pytest.mark.parametrize(
    "linkage", ["single", "complete", "average", "weighted", "ward", "centroid", "median"]
)
def test_equals_scipy_without_ties(linkage, rng):
    rows = rng.normal(size=(700, 3))
    model = Agglomerative(linkage=linkage).fit(rows)
    assert_allclose(model.linkage_matrix_, hierarchy.linkage(rows, linkage), rtol=1e-9)
    for height in np.quantile(model.distances_, [0.3, 0.9, 0.99]):
        flat = hierarchy.fcluster(model.linkage_matrix_, height, "distance")
        assert adjusted_rand_score(model.cut(height=height), flat) == 1


def test_members_restart_a_tree_from_its_clusters(rng):
    rows = rng.normal(size=(60, 2))
    whole = Agglomerative(10, linkage="centroid").fit(rows)
    centroids = [rows[whole.labels_ == k].mean(axis=0) for k in range(10)]
    top = Agglomerative(linkage="centroid").fit(centroids, members=np.bincount(whole.labels_))
    assert_allclose(top.distances_, whole.distances_[-9:])
    assert hierarchy.is_valid_linkage(top.linkage_matrix_)


def test_a_cut_gives_exactly_k_despite_ties_and_inversions(rng):
    model = Agglomerative(linkage="centroid").fit(rng.integers(4, size=(40, 3)))
    assert (np.diff(model.distances_) < 0).any()
    assert [len(set(model.cut(k))) for k in range(1, 41)] == list(range(1, 41))


@pytest.mark.parametrize("n_clusters", [None, 2])
def test_a_threshold_keeps_merges_at_that_height(n_clusters):
    model = Agglomerative(n_clusters, linkage="single", distance_threshold=2).fit(LINE)
    assert model.labels_.tolist() == [0, 0, 1, 1, 2] and model.n_clusters_ == 3
    assert model.summary().to_numpy().tolist() == [[2, 1, 4], [2, 2, 4], [1, 0, 13]]


def test_a_new_row_follows_its_nearest_training_row():
    assert Agglomerative(3).fit(LINE).predict([[2.9], [3], [3.1], [99]]).tolist() == [0, 0, 1, 2]


def test_one_row_and_identical_rows():
    assert Agglomerative(1).fit([[3]]).labels_.tolist() == [0]
    assert Agglomerative(1).fit([[3]] * 4).coefficient_ == 0


def test_condensed_positions_past_32_bits():
    n = 100_000
    assert njit(row_offset)(n - 2, n) + n - 1 == n * (n - 1) // 2 - 1


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: Agglomerative(linkage="upgma").fit(LINE), "linkage must"),
        (lambda: Agglomerative(algorithm="fast").fit(LINE), "algorithm must"),
        (lambda: Agglomerative(beta=1).fit(LINE), "beta must"),
        (lambda: Agglomerative(None).fit(LINE), "n_clusters must"),
        (lambda: Agglomerative(3, distance_threshold=1).fit(LINE), "different cuts"),
        (lambda: Agglomerative().fit(LINE, members=[1, 2]), "each of the 5 rows"),
        (lambda: Agglomerative().fit(LINE, members=[1, 1, -1, 1, 1]), "at least 0.*row 2"),
        (lambda: Agglomerative().fit(LINE, members=[1e308] * 5), "overflow"),
        (lambda: Agglomerative().fit(LINE).cut(), "either"),
        (lambda: Agglomerative().fit(LINE).cut(2, 1.0), "either"),
        (lambda: Agglomerative().fit(LINE).cut(6), "5 rows"),
    ],
)
def test_bad_input(action, message):
    with pytest.raises(ValueError, match=message):
        action()


@pytest.mark.parametrize("seed", range(6))
def test_one_tie_among_untied_rows_falls_as_in_the_classic_tree(seed):
    """Three rows in an even line, which the glance at the first rows does not see."""
    random = np.random.default_rng(seed)
    line = 8 + np.array([[0, 0, 0], [0.25, 0, 0], [0.5, 0, 0]])
    X = np.vstack([random.normal(size=(1200, 3)), random.permutation(line)])
    for rows in X, X[:-1]:
        auto, classic = (Agglomerative(algorithm=name).fit(rows) for name in ("auto", "classic"))
        assert_array_equal(auto.children_, classic.children_)
        assert_allclose(auto.distances_, classic.distances_, rtol=1e-11)
