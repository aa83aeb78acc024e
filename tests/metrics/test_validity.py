import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.datasets import make_blobs
from sklearn.metrics import calinski_harabasz_score

from skcluster.metrics import validity_indices
from skcluster.metrics.indices import ranks

X, LABELS = make_blobs(300, 3, centers=4, cluster_std=3, random_state=0)


def test_indices_equal_independent_formulas():
    values, d = validity_indices(X, LABELS), pdist(X)
    between = pdist(LABELS[:, None]) > 0
    centroids = np.array([X[label == LABELS].mean(axis=0) for label in range(4)])
    least, most = np.sort(d)[: (~between).sum()].sum(), np.sort(d)[between.sum() :].sum()
    n_couples = between.sum() * (~between).sum()
    expected = {
        "ch": calinski_harabasz_score(X, LABELS),
        "tau": stats.kendalltau(d, between).statistic,
        "gamma": 2 * stats.mannwhitneyu(d[between], d[~between]).statistic / n_couples - 1,
        "hubert": stats.pearsonr(d, pdist(centroids[LABELS])).statistic,
        "cindex": (d[~between].sum() - least) / (most - least),
    }
    assert_allclose(values[list(expected)], list(expected.values()))
    assert values.notna().all() and "kl" not in values


def test_shifting_and_reordering_the_rows_changes_nothing(rng):
    order = rng.permutation(300)
    moved = validity_indices(X[order] + [1e6, -50, 3], LABELS[order])
    assert_allclose(moved, validity_indices(X, LABELS), rtol=1e-6)


@pytest.mark.parametrize(
    ("rows", "index", "reason"),
    [
        (np.column_stack([X, X @ [1, 2, 3]]), "scott", "collinear$"),
        (np.column_stack([X, [0.1] * 300]), "ccc", "constant$"),
        (np.column_stack([X, [0.1] * 300]), "ratkowsky", "constant$"),
        (np.column_stack([X, LABELS * 0.1]), "friedman", "constant within the 4 clusters"),
        (np.tile(X, 101), "marriot", "more rows than columns"),
        (np.where(X > 12, np.nan, X), "ch", "coordinates, and the rows have missing values"),
        (X, "kl", "partition into 3"),
    ],
)
def test_an_index_that_cannot_be_computed_says_why(rows, index, reason):
    values = validity_indices(rows, LABELS, indices=[index, "silhouette"])
    assert np.isnan(values[index]) and np.isfinite(values["silhouette"])
    assert re.search(reason, values.attrs["abstentions"][index])


def test_too_many_pairs(monkeypatch):
    monkeypatch.setattr(ranks, "_MOST_RANKED", 1000)
    reasons = validity_indices(X, LABELS).attrs["abstentions"]
    assert set(reasons) == {"gamma", "gplus", "tau"} and "too many pairs" in reasons["tau"]


def test_an_unknown_index_lists_the_known():
    with pytest.raises(ValueError, match=r"'silhouette'.*got 'aic'"):
        validity_indices(X, LABELS, indices=["CH", "aic"])
