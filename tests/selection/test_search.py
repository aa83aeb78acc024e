import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn import cluster
from sklearn.datasets import load_digits, make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from skcluster import DBSCAN, PAM, Agglomerative, FuzzyCMeans, GowerDistance, KMeansR, Scale
from skcluster.hierarchy import classic
from skcluster.selection import ClusterCountSearch
from tests.benchmarks.workloads import mixed
from tests.r import r_cases, r_table
from tests.test_score import naive_score

X, _ = make_blobs(200, centers=9 * np.eye(4), random_state=0)
IRIS, WARD_D = r_table("iris"), Agglomerative(linkage="ward.D")


def votes(search):
    return search.votes_[search.votes_ > 0].to_dict()


@r_cases("nbclust")
def test_equals_nbclust(table, params, expected):
    tree = Agglomerative(**params)
    search = ClusterCountSearch(tree, range(2, 10), indices="alllong", definitions="nbclust").fit(
        table
    )
    for column, name in enumerate(search.scores_):
        assert_allclose(
            search.scores_[name], expected["scores"][:, column], atol=5.1e-5, err_msg=name
        )
    picks = pd.Series(expected["picks"], search.scores_.columns)
    assert search.picks_.to_dict() == picks[picks.between(2, 9)].to_dict()


def test_the_published_definitions_on_iris():
    search = ClusterCountSearch(WARD_D, indices="alllong", random_state=0).fit(IRIS)
    expected = {
        "hartigan": [139.70, 51.154, 36.408],
        "ccc": [3.8329, 5.3182, 5.6245],
        "scott": [357.89, 519.46, 617.93],
        "trcovw": [1.0469, 0.54044, 0.40296],
        "friedman": [9.8690, 22.257, 36.043],
        "rubin": [10.869, 31.915, 61.531],
        "cindex": [0.022873, 0.032498, 0.029310],
        "beale": [2.7396, 2.1785, 2.5341],
        "mcclain": [0.32379, 0.27339, 0.25076],
        "gplus": [0.010214, 0.019058, 0.017391],
        "tau": [0.67415, 0.61625, 0.56250],
        "hubert": [0.83587, 0.91822, 0.94539],
    }
    assert_allclose(search.scores_.loc[2:4, list(expected)].T, list(expected.values()), rtol=5e-5)
    assert_allclose(search.scores_.loc[2:4, "gap"], [1.03, 1.50, 1.63], atol=0.02)
    assert votes(ClusterCountSearch(WARD_D).fit(IRIS)) == {
        2: 7,
        3: 8,
        5: 1,
        6: 2,
        8: 1,
        14: 2,
        15: 3,
    }


def test_the_default_vote_ignores_shifts_and_row_order(rng):
    plain = ClusterCountSearch(Agglomerative()).fit(X)
    moved = ClusterCountSearch(Agglomerative()).fit(rng.permutation(X) + np.array([1e5, 0, -7, 40]))
    assert_allclose(moved.scores_, plain.scores_, rtol=1e-6)
    assert moved.picks_.equals(plain.picks_) and plain.abstentions_.index.difference(["frey"]).empty


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator",
    [
        PAM(),
        KMeansR(),
        FuzzyCMeans(),
        Agglomerative(metric="manhattan"),
        cluster.KMeans(n_init=3),
        cluster.AgglomerativeClustering(metric="l1", linkage="average"),
        make_pipeline(Scale(), KMeansR()),
        make_pipeline(Scale(), make_pipeline(GowerDistance(), PAM(metric="precomputed"))),
    ],
)
@pytest.mark.parametrize("criterion", ["vote", "elbow", "silhouette"])
def test_it_finds_the_planted_k(estimator, criterion):
    search = ClusterCountSearch(estimator, range(2, 9), criterion=criterion, random_state=0).fit(X)
    assert search.n_clusters_ == 4 and search.summary()["size"].tolist() == [50] * 4
    assert not hasattr(estimator, "n_features_in_")
    if hasattr(estimator, "predict"):
        assert_array_equal(search.predict(X), search.labels_)


@pytest.mark.parametrize("criterion", ["vote", "elbow", "height", "gap", "tracew"])
@pytest.mark.parametrize("ks", [[7, 2, 4], 4, range(1, 300)])
def test_any_set_of_counts(criterion, ks):
    rows = X[:30] if isinstance(ks, range) else X
    search = ClusterCountSearch(
        Agglomerative(), ks, criterion=criterion, n_references=10, random_state=0
    )
    search.fit(rows)
    assert search.scores_.index.isin(np.atleast_1d(ks)).all() and search.votes_.index.max() <= len(
        rows
    )
    assert search.n_clusters_ == 4


@pytest.mark.parametrize("estimator", [PAM, Agglomerative])
@pytest.mark.parametrize("most_rows_kept", [0, 5000])
def test_shared_work_gives_the_same_fit(estimator, most_rows_kept, customers, monkeypatch):
    monkeypatch.setattr("skcluster.selection.sweep._MOST_ROWS_KEPT", most_rows_kept)
    search = ClusterCountSearch(estimator(), [2, 3, 4]).fit(customers)
    alone = estimator(3).fit(customers)
    assert search.best_estimator_.n_clusters == 3 and search.summary().equals(alone.summary())
    assert search.score(customers) == alone.score(customers)


def test_the_matrix_and_the_tree_are_built_once(monkeypatch):
    calls, trees, agglomerate = [], [], classic.agglomerate
    monkeypatch.setattr(
        classic, "agglomerate", lambda *a, **k: trees.append(1) or agglomerate(*a, **k)
    )

    def metric(a, b):
        calls.append(1)
        return abs(a - b).sum()

    ClusterCountSearch(Agglomerative(metric=metric), indices="alllong").fit(X[:40])
    assert 40 * 39 / 2 <= len(calls) < 40 * 39 and len(trees) == 1


def test_precomputed():
    search = ClusterCountSearch(PAM(metric="precomputed"), range(2, 7)).fit(pdist(X))
    assert get_tags(search).input_tags.pairwise and search.n_clusters_ == 4
    assert_array_equal(search.predict(cdist(X[:9], X)), search.labels_[:9])
    assert "precomputed matrix" in search.abstentions_["ch"]


@pytest.mark.parametrize("k", [2, 3, 5])
@pytest.mark.parametrize("seed", range(3))
def test_a_mixed_table_with_known_groups(k, seed):
    search = ClusterCountSearch(Agglomerative()).fit(mixed(300, k=k, missing=0.05, seed=seed))
    assert search.n_clusters_ == k
    assert "coordinates, and GowerDistance gives none" in search.abstentions_["ch"]
    assert re.search("keeps improving|favour large k", search.abstentions_["mcclain"])
    assert search.scores_["mcclain"].notna().all()


def test_partitions_that_are_not_nested():
    search = ClusterCountSearch(KMeansR(), random_state=0).fit(IRIS)
    assert all("not nested" in search.abstentions_[name] for name in ("duda", "pseudot2", "beale"))
    assert search.scores_["duda"].isna().all()


@pytest.mark.parametrize(
    "rows",
    [np.column_stack([X, X.sum(axis=1)]), np.column_stack([X, X[:, 0] * 0]), np.tile(X[:40], 20)],
)
def test_the_rest_vote_when_the_scatter_is_singular(rows):
    search = ClusterCountSearch(Agglomerative(), range(2, 9)).fit(rows)
    assert {"ccc", "scott", "marriot", "friedman", "rubin"} <= set(search.abstentions_.index)
    assert search.n_clusters_ == 4


@pytest.mark.parametrize("criterion", ["vote", "elbow", "height", "gap"])
def test_clusters_of_identical_rows(criterion):
    rows = np.repeat([[0, 0], [1, 0], [0, 1], [1, 1.1]], 10, axis=0)
    search = ClusterCountSearch(Agglomerative(), criterion=criterion, n_references=5).fit(rows)
    assert search.n_clusters_ == 4 and search.votes_.index.tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("estimator", "params", "message"),
    [
        (DBSCAN(), {}, "DBSCAN has no n_clusters"),
        (Agglomerative(distance_threshold=1), {}, "distance_threshold=None"),
        (PAM(), {"n_clusters": []}, "n_clusters must .*, or a list"),
        (PAM(), {"n_clusters": [0, 2]}, "n_clusters must .*, or a list"),
        (PAM(), {"criterion": "hubert"}, "criterion must"),
        (PAM(), {"definitions": "r"}, "definitions must"),
        (PAM(), {"criterion": "height"}, "needs a tree"),
        (PAM(metric="gower"), {"criterion": "gap"}, "needs coordinates"),
        (PAM(metric="gower"), {"criterion": "ch"}, "ch needs coordinates"),
    ],
)
def test_bad_input(estimator, params, message):
    with pytest.raises(ValueError, match=message):
        ClusterCountSearch(estimator, **params).fit(X)


def test_the_balanced_silhouette_is_the_score():
    model = Agglomerative(metric="manhattan")
    search = ClusterCountSearch(model, range(1, 6), criterion="balanced_silhouette").fit(X)
    expected = [model.set_params(n_clusters=k).fit(X).score(X) for k in range(1, 6)]
    assert search.scores_["balanced_silhouette"].tolist() == expected
    assert search.n_clusters_ == 1 + np.argmax(expected)


@pytest.mark.slow
def test_by_default_it_overrules_a_vote_that_it_clearly_disagrees_with():
    digits = load_digits().data[:600]
    default, *votes = (
        ClusterCountSearch(make_pipeline(Scale(), Agglomerative()), **options).fit(digits)
        for options in ({}, {"criterion": "vote"}, {"indices": "all"})
    )
    assert default.n_clusters_ == default.scores_["balanced_silhouette"].idxmax() >= 9
    for vote in votes:
        assert vote.votes_.equals(default.votes_) and vote.n_clusters_ == vote.votes_.idxmax() < 9


def test_a_mixed_table_is_checked_on_standard_scores_and_indicators():
    table = mixed(200, numeric=3, nominal=3, missing=0.1)
    numbers = table.select_dtypes("number")
    scores = ((numbers - numbers.mean()) / numbers.std(ddof=0)).fillna(0)
    encoded = pd.get_dummies(table.assign(**scores), dtype=float)
    found = ClusterCountSearch(PAM(), [2, 5]).fit(table).scores_["balanced_silhouette"]
    for k in found.index:
        labels = PAM(k).fit_predict(table)
        assert found[k] == pytest.approx(naive_score(labels, cdist(encoded, encoded), labels))
