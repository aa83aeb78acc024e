"""The routes for long tables, taken here by short ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skcluster import Agglomerative, GowerDistance, PairwiseDistance
from skcluster.hierarchy.linkages import LINKAGES
from tests.benchmarks.workloads import blobs, mixed
from tests.hierarchy.replay import assert_each_merge_is_a_minimum

RANDOM = np.random.default_rng(0)
UNTIED = {
    "line": (blobs(700, 1, 3), "euclidean"),
    "plane": (blobs(2500, 2, 5), "euclidean"),
    "space": (blobs(900, 20, 5), "euclidean"),
    "wide": (blobs(200, 50, 5), "euclidean"),
    "growing steps": (1.02 ** np.arange(600.0)[:, None], "euclidean"),
    "one hub": (np.diag(1 + RANDOM.random(150) * 9)[:, ::-1], "euclidean"),
    "manhattan": (blobs(700, 3, 5), "manhattan"),
    "missing values": (mixed(400, missing=0.1), "gower"),
    "sparse": (sparse.csr_array(blobs(300, 30, 4).clip(0)), "cosine"),
}
TIED = {
    "even line": (np.arange(150.0)[:, None], "euclidean"),
    "grid": (RANDOM.integers(12, size=(200, 2)) / 10, "euclidean"),
    "chessboard": (RANDOM.integers(9, size=(150, 2)), "maximum"),
    "few rows": (RANDOM.integers(2, size=(120, 2)), "euclidean"),
    "one row": (np.ones((40, 2)), "euclidean"),
    "simplex": (np.eye(70), "euclidean"),
    "levels": (mixed(150, numeric=0, nominal=4), "gower"),
    "sparse": (sparse.csr_array(RANDOM.random((120, 6)) < 0.3), "jaccard"),
}
each_linkage = pytest.mark.parametrize("linkage", sorted(set(LINKAGES) - {"weighted", "ward.D2"}))


@pytest.fixture(autouse=True)
def every_table_is_long(monkeypatch):
    monkeypatch.setattr("skcluster.hierarchy.routes._MOST_CLASSIC_ROWS", 1)
    monkeypatch.setattr("skcluster._neighbors.prim._SIDE", 200)
    monkeypatch.setattr("skcluster._neighbors.prim._SQUARES_AT_ONCE", 4)


@pytest.mark.slow
@each_linkage
@pytest.mark.parametrize("name", UNTIED)
def test_untied_rows_give_the_classic_tree(name, linkage):
    X, metric = UNTIED[name]
    fast, classic = (
        Agglomerative(linkage=linkage, metric=metric, algorithm=algorithm).fit(X)
        for algorithm in ("auto", "classic")
    )
    assert_array_equal(fast.children_, classic.children_)
    assert_allclose(fast.distances_, classic.distances_, rtol=1e-8)


@pytest.mark.slow
@each_linkage
@pytest.mark.parametrize("name", TIED)
def test_tied_rows_pass_the_replay(name, linkage):
    X, metric = TIED[name]
    matrix = (GowerDistance() if metric == "gower" else PairwiseDistance(metric)).fit_transform(X)
    for rows, form in (X, metric), (matrix, "precomputed"):
        tree = Agglomerative(1, linkage=linkage, metric=form).fit(rows).linkage_matrix_
        assert_each_merge_is_a_minimum(tree, matrix, linkage)


@pytest.mark.parametrize("linkage", ["single", "ward", "centroid", "average"])
def test_threads_break_no_tie_otherwise(rng, linkage):
    X = rng.integers(80, size=(6000, 2))
    one, four = (Agglomerative(linkage=linkage, n_jobs=n).fit(X) for n in (1, 4))
    assert_array_equal(one.linkage_matrix_, four.linkage_matrix_)


@pytest.mark.parametrize("linkage", ["ward", "average", "centroid"])
def test_members_give_the_classic_tree(rng, linkage):
    X, members = rng.normal(size=(300, 2)), rng.integers(1, 4, 300)
    fast, classic = (
        Agglomerative(linkage=linkage, algorithm=algorithm).fit(X, members=members)
        for algorithm in ("auto", "classic")
    )
    assert_allclose(fast.linkage_matrix_, classic.linkage_matrix_)


def test_centres_far_from_the_origin_lose_no_digits(rng):
    X = np.round(rng.normal(size=(500, 2)) * 2**10) / 2**10
    near, far = (Agglomerative().fit(X + shift).distances_ for shift in (0, 1.7e12))
    assert_allclose(far, near, rtol=1e-9)


def test_a_pair_with_nothing_to_compare_is_the_farthest_apart(rng):
    X = np.full((50, 4), np.nan)
    X[:25, :2], X[25:, 2:] = rng.normal(size=(2, 25, 2))
    matrix = np.asarray(PairwiseDistance().fit_transform(X))
    with pytest.warns(UserWarning, match="nothing to compare"):
        model = Agglomerative(linkage="single", metric="precomputed").fit(matrix)
    assert model.labels_.tolist() == [0] * 25 + [1] * 25
    assert model.distances_[-1] == np.nanmax(matrix)


@pytest.mark.slow
@pytest.mark.parametrize("linkage", ["single", "ward", "median", "average", "flexible"])
def test_repeats_cost_no_matrix(rng, linkage):
    X = rng.integers(6, size=(300_000, 2))
    model = Agglomerative(36, linkage=linkage).fit(X)
    assert len(np.unique(np.column_stack([X, model.labels_]), axis=0)) == 36
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("linkage", ["single", "ward", "centroid"])
def test_a_tree_past_65536_rows(rng, linkage):
    group = np.arange(70_000) % 3
    X = rng.random((70_000, 2)) + 5 * group[:, None]
    model = Agglomerative(3, linkage=linkage).fit(X)
    assert_array_equal(model.labels_, group)
    if linkage == "ward":
        assert np.sum(model.distances_**2) / 2 == pytest.approx(70_000 * X.var(axis=0).sum())


def test_repeats_do_not_change_what_an_undefined_pair_counts_as(rng):
    X = np.repeat(rng.normal(size=(30, 4)) * 50, 2, axis=0)
    X[:4, :2] = np.nan
    new = [[np.nan, 1, np.nan, np.nan], *X[4:]]
    fast, classic = (
        Agglomerative(3, linkage="average", algorithm=name).fit(X) for name in ("auto", "classic")
    )
    with pytest.warns(UserWarning, match="nothing to compare"):
        assert fast.score(new) == pytest.approx(classic.score(new))
