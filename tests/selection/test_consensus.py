import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from skcluster import PAM, Agglomerative
from skcluster.selection import bootstrap_stability, consensus

X, GROUP = make_blobs(60, centers=[[0, 0], [9, 0], [4, 8]], random_state=0)
QUICK = {"n_resamples": 20, "random_state": 0}


def test_the_figures_follow_their_definitions():
    found = consensus(Agglomerative(), X, [5], **QUICK)
    draws, labels = found._draws[5].T, found.labels[5].to_numpy()
    naive = np.array([[np.mean((a == b)[(a >= 0) & (b >= 0)]) for a in draws] for b in draws])
    assert_allclose(found.matrix(5), naive)
    pairs = naive[np.triu_indices(60, 1)]
    is_ambiguous = (pairs > 0.1) & (pairs < 0.9)
    assert found.scores.loc[5, "pac"] == pytest.approx(is_ambiguous.mean())
    assert found.scores.loc[5, "ambiguity"] == pytest.approx(is_ambiguous[pairs > 0.1].mean())
    others = (labels[:, None] == labels) & ~np.eye(60, dtype=bool)
    assert_allclose(found.confidence[5], naive.mean(axis=1, where=others))
    assert ((draws >= 0).sum(axis=0) == 48).all()


@pytest.mark.slow
@pytest.mark.parametrize("model", [PAM(), KMeans(n_init=3)])
def test_three_groups_are_found(model):
    found = consensus(model, X, range(1, 6), **QUICK)
    assert found.n_clusters_ == 3 and adjusted_rand_score(GROUP, found.labels[3]) == 1
    assert found.confidence[3].min() == 1 > found.confidence[5].mean()


def test_noise_has_one_cluster_although_pac_falls_with_k(rng):
    found = consensus(Agglomerative(), rng.normal(size=(100, 8)), [2, 12], **QUICK)
    assert found.n_clusters_ == 1 and found.scores["pac"].idxmin() == 12


def test_rows_keep_their_names_and_a_blank_one_has_no_cluster(customers):
    table = customers[["spend", "town"]].copy()
    table.loc["c1"] = None
    table = table.fillna({"spend": 0}).mask(table.isna().all(axis=1))
    found = consensus(PAM(), table, 3, **QUICK)
    assert found.labels.index.equals(table.index)
    assert found.labels.loc["c1", 3] == -1 and np.isnan(found.confidence.loc["c1", 3])
    with pytest.raises(ValueError, match="not among those tried"):
        found.matrix(4)


def test_too_many_rows_are_refused_before_any_fit():
    with pytest.raises(MemoryError, match="consensus of 1,000,000 rows"):
        consensus(KMeans(), np.zeros((1_000_000, 1)))


def test_bootstrap_stability_judges_the_labels_that_it_is_given():
    labels = pd.Series(np.where(GROUP == 0, "whole", np.where(np.arange(60) % 2, "odd", "even")))
    found = bootstrap_stability(PAM(3), X, labels=labels, **QUICK)["jaccard"]
    assert found["whole"] == 1 and found[["odd", "even"]].max() < 0.6


def test_bootstrap_stability_passes_weights_on():
    rows, weights = np.vstack([X, 1000 + X[:9]]), np.repeat([1, 0], [60, 9])
    plain, weighted = (
        bootstrap_stability(PAM(3), rows, sample_weight=each, **QUICK) for each in (None, weights)
    )
    assert 9 in plain["size"].tolist()
    assert_array_equal(np.sort(weighted["size"]), [20, 20, 29])


def test_the_released_names_give_the_same_choice():
    rows = [[0], [1], [2], [10], [11], [12]]
    found = consensus(PAM(), rows, 2, random_state=0)
    assert found.best_n_clusters == found.scores.attrs["best_n_clusters"] == found.n_clusters_ == 2
