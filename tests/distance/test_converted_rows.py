"""The metrics that first convert each row: places on the globe, and profiles of counts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, squareform
from sklearn import cluster
from sklearn.metrics import pairwise_distances

from skcluster import DBSCAN, PAM, Agglomerative, PairwiseDistance
from skcluster._neighbors import boruvka, kdtree
from skcluster.selection import gap_statistic
from tests.r import r_cases
from tests.spying import count_calls

PROFILES = ["hellinger", "chord", "chisq", "jensenshannon"]


@pytest.fixture
def counts(rng):
    rows = rng.poisson(2, (300, 13)).astype(float)
    rows[290], rows[:, 4] = rows[3], 0
    return rows


@pytest.fixture
def places(rng):
    """Whole degrees, so with ties, from pole to pole and across the date line."""
    return np.radians(rng.integers([-90, -180], [91, 181], (5200, 2)))


@r_cases("vegdist")
def test_equals_vegan(table, params, expected):
    matrix = PairwiseDistance(**params).fit_transform(table[table.sum(axis=1) > 0])
    assert_allclose(
        squareform(matrix) ** 2, expected["d"] ** 2, atol=1e-14
    )  # vegan's 0 may be 1e-8


def test_jensenshannon_equals_scipy(counts):
    ours = PairwiseDistance("jensenshannon").fit(counts).transform(counts[:20] + 1)
    assert_allclose(ours, cdist(counts[:20] + 1, counts, "jensenshannon"), atol=1e-14)


def test_seuclidean_keeps_the_training_variances_and_skips_a_constant(counts):
    varying = np.delete(counts, 4, axis=1)
    expected = cdist(varying[:9] + 1, varying, "seuclidean", V=varying.var(axis=0, ddof=1))
    assert_allclose(PairwiseDistance("seuclidean").fit(counts).transform(counts[:9] + 1), expected)


@pytest.mark.parametrize("metric", [*PROFILES, "haversine"])
def test_symmetric_zero_on_repeats_and_blind_to_the_batch(metric, counts):
    rows = counts[:, :2] / 9 if metric == "haversine" else counts
    distance = PairwiseDistance(metric)
    matrix = distance.fit_transform(rows)
    assert_array_equal(matrix, matrix.T)
    assert_array_equal(distance.transform(rows[1:]), matrix[1:])
    assert_array_equal(distance.transform(rows[[260]]), matrix[[260]])
    assert not np.diagonal(matrix).any() and matrix[3, 290] == 0


@pytest.mark.parametrize("metric", PROFILES)
def test_an_empty_site_is_in_no_cluster(metric, counts):
    counts[7], counts[8] = 0, np.nan
    labels = PAM(3, metric=metric).fit_predict(counts)
    assert np.flatnonzero(labels < 0).tolist() == [7, 8]


@pytest.mark.parametrize("metric", ["hellinger", "chord", "chisq", "seuclidean"])
def test_the_gap_statistic_finds_communities(metric, rng):
    sites = rng.poisson(np.array([[40, 3, 9, 1], [2, 40, 9, 1], [9, 2, 1, 40]])[np.arange(90) % 3])
    found = gap_statistic(PAM(metric=metric), sites, range(1, 6), n_references=8, random_state=0)
    assert found.attrs["best_n_clusters"] == 3


def test_haversine_equals_scikit_learn_down_to_a_metre(places):
    near = places[:300] + 1 / 6_371_000 * np.array([0, 1])
    ours = PairwiseDistance("haversine").fit(places[:300]).transform(near)
    expected = pairwise_distances(near, places[:300], "haversine")
    assert_allclose(ours, expected, rtol=1e-7, atol=1e-15)


@pytest.mark.parametrize(
    "names",
    [
        ("longitude", "latitude"),
        ("LON", "LAT"),
        ("pickup_lng", "pickup_lat"),
        ("decimalLongitude", "decimalLatitude"),
        ("Long", "north"),
    ],
)
def test_a_longitude_is_known_by_its_name(names, places):
    expected = PairwiseDistance("haversine").fit_transform(places[:50])
    table = pd.DataFrame(places[:50, ::-1], columns=names)
    for columns in table, table.iloc[:, ::-1]:
        distance = PairwiseDistance("haversine").fit(columns)
        assert_array_equal(distance.transform(columns[1:]), expected[1:])


@pytest.mark.parametrize("degrees", [1, 3, 4])
def test_dbscan_on_the_kd_tree_settles_ties_as_the_matrix_does(degrees, places, monkeypatch):
    places, eps = places[:2000], np.radians(degrees)
    trees = count_calls(monkeypatch, kdtree, "build")
    model = DBSCAN(eps, min_samples=3, metric="haversine").fit(places)
    matrix = PairwiseDistance("haversine").fit_transform(places)
    expected = cluster.DBSCAN(eps, min_samples=3, metric="precomputed").fit_predict(matrix)
    assert trees and model.labels_.max() > 0
    assert_array_equal(model.labels_, expected)
    assert_array_equal(model.predict(places), expected)


def test_single_linkage_on_the_kd_tree(places, monkeypatch):
    spans = count_calls(monkeypatch, boruvka, "span")
    fast, classic = (
        Agglomerative(linkage="single", metric="haversine", algorithm=algorithm).fit(places)
        for algorithm in ("auto", "classic")
    )
    assert spans
    assert_array_equal(fast.distances_, classic.distances_)


@pytest.mark.parametrize(
    ("metric", "rows", "message"),
    [
        ("haversine", [[0.1, 0.2], [59.9, 10.7]], r"column 0, row 1 is 59.9.*np.radians"),
        ("haversine", [[0.1, 0.2], [1.2, 103.8]], r"column 1, row 1 is 103.8.*np.radians"),
        ("haversine", [[0.1, 0.2, 0.3]], "two columns"),
        ("hellinger", [[1, 2], [3, -1]], "column 1, row 1 is -1"),
        ("chord", [[1, 2], [3, np.nan]], "missing values.*column 1, row 1"),
    ],
)
def test_bad_input(metric, rows, message):
    with pytest.raises(ValueError, match=message):
        PairwiseDistance(metric).fit(rows)
