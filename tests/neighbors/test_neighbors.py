"""Every route of the neighbour search against the full matrix."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse.csgraph import connected_components

from skcluster import PairwiseDistance
from skcluster._core.clusterer import number_by_first_appearance
from skcluster._neighbors import Among, kdtree, screened, streamed
from skcluster._neighbors.streamed import StreamedNeighbors
from skcluster._neighbors.tree_search import TreeNeighbors
from skcluster._table import as_table
from skcluster.distance.vector_sources import MinkowskiSource
from tests.neighbors.matrix_source import MatrixSource

N = 1003
DATA = {
    "normal": lambda rng: rng.normal(size=(N, 3)),
    "tenths": lambda rng: rng.integers(30, size=(N, 2)) / 10,
    "repeats": lambda rng: rng.integers(3, size=(N, 2)) * 1.0,
    "sorted line": lambda rng: np.sort(rng.exponential(size=(N, 1)), axis=0),
    "remote outlier": lambda rng: np.vstack([rng.normal(size=(N - 1, 5)), np.full(5, 1e25)]),
}


def through_the_screen(source, n_jobs):
    return screened.ScreenedNeighbors(source, screened.vectors_to_screen(source), n_jobs)


@pytest.fixture(params=DATA)
def rows(request, rng):
    return DATA[request.param](rng)


@pytest.fixture(
    params=[
        (TreeNeighbors, "euclidean"),
        (TreeNeighbors, "manhattan"),
        (TreeNeighbors, "maximum"),
        (through_the_screen, "euclidean"),
        (through_the_screen, "sqeuclidean"),
        (StreamedNeighbors, "manhattan"),
    ],
    ids=lambda param: f"{param[0].__name__}-{param[1]}",
)
def search(request, rows, monkeypatch):
    """Returns the search for some queries, by default the training rows, and their matrix."""
    monkeypatch.setattr(kdtree, "_LEAVES_PER_TASK", 4)  # take the roads of large data
    monkeypatch.setattr(streamed, "_FIRST_BAND", 100)
    monkeypatch.setattr(screened, "_WIDTH", 160)
    route, metric = request.param
    distance = PairwiseDistance(metric).fit(rows)

    def search(queries=None):
        source = distance.source() if queries is None else distance.source(as_table(queries))
        return route(source, n_jobs=3), distance.transform(rows if queries is None else queries)

    return search


def radii(matrix):
    """Entries of the matrix itself, so that some pairs lie exactly on the boundary."""
    return np.quantile(matrix, [0.003, 0.02, 0.6], method="lower").tolist()


@pytest.mark.slow
def test_find_cores(search, rng):
    neighbors, matrix = search()
    weights = rng.integers(4, size=N) / 2
    for radius in radii(matrix):
        totals = (matrix <= radius) @ weights
        needed = max(np.median(totals), 0.5)
        assert_array_equal(neighbors.is_core(radius, weights, needed), totals >= needed)


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 0.05, 0.7, 1])
def test_components(search, share, rng):
    neighbors, matrix = search()
    members = rng.random(N) < share
    for radius in radii(matrix):
        _, expected = connected_components(matrix[np.ix_(members, members)] <= radius)
        assert_array_equal(
            number_by_first_appearance(neighbors.components(radius, members))[0], expected
        )


@pytest.mark.parametrize("power", [1, 2, np.inf])
def test_whole_leaves_one_bit_beyond_the_radius_stay_apart(power):
    rows = np.repeat([[0.0], [1], [2], [3]], kdtree.LEAF, axis=0)
    neighbors = TreeNeighbors(MinkowskiSource(rows, rows, power), n_jobs=1)
    for radius, n_components in (1.0, 1), (np.nextafter(1, 0), 4):
        assert len(set(neighbors.components(radius, np.ones(len(rows), bool)))) == n_components


def test_lowest_label(search, rows, rng):
    neighbors, matrix = search(rows[:400] + 0.1)
    labels, queries = rng.integers(-40, 40, size=N).clip(-1), rng.random(400) < 0.8
    for radius in radii(matrix):
        expected = np.where((matrix <= radius) & (labels >= 0), labels, 99).min(axis=1)[queries]
        assert_array_equal(
            neighbors.lowest_label(radius, labels, queries), np.where(expected < 99, expected, -1)
        )


@pytest.mark.slow
@pytest.mark.parametrize("k", [1, 2, 11, N])
def test_k_nearest(search, rows, k):
    for queries in None, rows[:400] + 0.1:
        neighbors, matrix = search(queries)
        nearest, distances = neighbors.k_nearest(k)
        assert_array_equal(nearest, np.argsort(matrix, kind="stable")[:, :k])
        assert_array_equal(distances, np.sort(matrix)[:, :k])


def test_nan_is_infinitely_far_in_streamed_searches(rng):
    matrix = PairwiseDistance().fit_transform(DATA["tenths"](rng)[:300])
    undefined = np.triu(rng.random(matrix.shape) < 0.5, 1)
    undefined[7, 8:] = undefined[:7, 7] = True
    matrix[undefined | undefined.T] = np.inf
    neighbors = StreamedNeighbors(MatrixSource(np.where(matrix < np.inf, matrix, np.nan)), 1)
    near, ones, everyone = matrix <= 0.3, np.ones(300), np.ones(300, bool)

    assert_array_equal(neighbors.k_nearest(150)[0], np.argsort(matrix, kind="stable")[:, :150])
    assert_array_equal(neighbors.core_distances(ones, 150), np.sort(matrix)[:, 149])
    assert_array_equal(neighbors.is_core(0.3, ones, 5), near.sum(axis=1) >= 5)
    assert_array_equal(neighbors.lowest_label(0.3, np.arange(300), everyone), near.argmax(axis=1))
    components = np.unique(neighbors.components(0.3, everyone), return_inverse=True)[1]
    assert_array_equal(components, connected_components(near)[1])


@pytest.mark.slow
@pytest.mark.parametrize("own", [True, False])
@pytest.mark.parametrize("needed", [1, 7, 200])
def test_core_distances(search, own, needed, rng):
    neighbors, matrix = search()
    weights, labels = rng.integers(5, size=N) / 4, rng.integers(-1, 5, size=N)
    counted = ((labels[:, None] == labels) == own) & (labels >= 0)
    order = np.argsort(matrix, axis=1)
    enough = np.take_along_axis(counted * weights, order, axis=1).cumsum(axis=1) >= needed
    expected = np.where(enough, np.sort(matrix, axis=1), np.inf).min(axis=1)
    found = neighbors.core_distances(weights, needed, Among(labels, labels, own))
    assert_array_equal(found, np.where(labels >= 0, expected, np.inf))
