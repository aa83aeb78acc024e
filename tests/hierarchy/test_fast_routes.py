"""Each route for long tables against brute force, under the real thresholds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist

from skcluster import Agglomerative
from skcluster._neighbors import boruvka, prim
from skcluster.hierarchy import centers, classic, rounds, routes, stored
from tests.awkward_rows import AWKWARD, FAR, TIED, grid
from tests.hierarchy.replay import assert_each_merge_is_a_minimum
from tests.spying import count_calls

N = 5100
METRICS = {"euclidean": "euclidean", "manhattan": "cityblock", "maximum": "chebyshev"}


def assert_is_single_linkage(X, metric):
    """However its ties fall, single linkage joins each pair of rows at one and the same height."""
    tree = Agglomerative(linkage="single", metric=metric).fit(X).linkage_matrix_
    expected = hierarchy.linkage(pdist(X, METRICS[metric]), "single")
    assert_allclose(tree[:, 2], expected[:, 2], rtol=1e-14)
    heights = hierarchy.cophenet(expected)
    assert (abs(hierarchy.cophenet(tree) - heights) <= 1e-14 * heights).all()


def assert_passes_the_replay(X, linkage):
    tree = Agglomerative(linkage=linkage).fit(X).linkage_matrix_
    assert_each_merge_is_a_minimum(tree, cdist(X, X), linkage)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "n_columns", "metric"),
    [
        *((name, 2, "euclidean") for name in AWKWARD),
        *((name, 3, metric) for name in TIED for metric in METRICS),
        ("grid", 1, "euclidean"),
        ("grid", 12, "manhattan"),
    ],
)
def test_boruvka(name, n_columns, metric, monkeypatch):
    joins = count_calls(monkeypatch, boruvka, "_join")
    assert_is_single_linkage(AWKWARD[name](N, n_columns), metric)
    assert joins


@pytest.mark.slow
@pytest.mark.parametrize("name", AWKWARD)
def test_prim(name, monkeypatch):
    steps = count_calls(monkeypatch, prim, "_grow")
    assert_is_single_linkage(AWKWARD[name](N, 14), "euclidean")
    assert steps


def cases(*linkages):
    """Each linkage on both kinds of ties, and the far values dealt out among them."""
    dealt = [(name, linkages[number % len(linkages)]) for number, name in enumerate(FAR)]
    return [(name, linkage) for linkage in linkages for name in TIED] + dealt


@pytest.mark.slow
@pytest.mark.parametrize(("name", "linkage"), cases("ward", "centroid", "median"))
def test_centres(name, linkage, monkeypatch):
    searches = count_calls(monkeypatch, centers, "_search")
    assert_passes_the_replay(AWKWARD[name](N, 2), linkage)
    assert searches


@pytest.mark.slow
@pytest.mark.parametrize(("name", "linkage"), cases("average", "complete", "mcquitty", "ward.D"))
def test_rounds(name, linkage, monkeypatch):
    matchings = count_calls(monkeypatch, rounds, "_match")
    assert_passes_the_replay(AWKWARD[name](N, 2), linkage)
    assert len(matchings) > 2


@pytest.mark.slow
@pytest.mark.parametrize("linkage", ["flexible", "centroid.D", "median.D"])
def test_partners_that_are_sought_late(linkage, monkeypatch):
    merges = count_calls(monkeypatch, classic, "_merge")
    assert_passes_the_replay(grid(N, 2), linkage)
    assert merges


@pytest.mark.slow
@pytest.mark.parametrize(
    ("linkage", "n_columns"), [("ward", 4), ("ward.D", 2), ("flexible", 2), ("average", 2)]
)
def test_repeats(linkage, n_columns, monkeypatch, rng):
    """So few distinct rows that even Ward's linkage takes a matrix."""
    shortcuts = count_calls(monkeypatch, stored, "_account_for_repeats")
    distinct = rng.integers(20, size=(100, n_columns)) / 10
    assert_passes_the_replay(distinct[rng.geometric(0.04, N) % 100], linkage)
    assert shortcuts


def test_the_replay_refuses_a_merge_out_of_turn():
    X = np.array([[0.0], [1], [10], [12]])
    with pytest.raises(AssertionError, match="closer than merge 0"):
        assert_each_merge_is_a_minimum([[2, 3, 2, 2], [0, 1, 1, 2]], cdist(X, X), "average")


@pytest.mark.parametrize("linkage", ["single", "ward"])
@pytest.mark.parametrize("tie", ["none", "in a row", "between pairs", "between clusters"])
def test_a_tree_that_keeps_rs_ties_takes_a_fast_route_only_without_any(
    linkage, tie, monkeypatch, rng
):
    """The planted ties are among the last rows, where no glance at the first finds them."""
    planted = {
        "none": [0, 1, 3],
        "in a row": [1, 0, 2],
        "between pairs": [40, 41, 0, 1],
        "between clusters": [0, 0.25, 8, 8.25, 16, 16.25],
    }[tie]
    for seed in range(4):
        order = np.random.default_rng(seed).permutation(planted)
        X = np.vstack([rng.normal(size=(1100, 4)), np.outer(order + 64, [1, 0, 0, 0])])
        expected = Agglomerative(linkage=linkage, algorithm="classic").fit(X)
        with monkeypatch.context() as patch:
            matrices = count_calls(patch, routes, "_on_matrix")
            model = Agglomerative(linkage=linkage).fit(X)
        assert_array_equal(model.children_, expected.children_)
        assert_allclose(model.distances_, expected.distances_, rtol=1e-12)
        assert len(matrices) == (tie != "none")
