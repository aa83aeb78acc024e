import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import calinski_harabasz_score

from skcluster import PAM, Agglomerative
from skcluster._core import pseudo_f

X, _ = make_blobs(300, 3, centers=4, random_state=1)


def naive_score(labels, among_training, to_training, predicted):
    def q(row, members):
        spread = np.mean(among_training[np.ix_(members, members)] ** 2) / 2
        return max(np.mean(row[members] ** 2) - spread, 0)

    within = sum(q(row, labels == k) for row, k in zip(to_training, predicted, strict=True))
    r2 = 1 - within / sum(q(row, labels >= 0) for row in to_training)
    n, k = len(labels), labels.max() + 1
    return (r2 / (k - 1)) / ((1 - r2) / (n - k))


@pytest.mark.parametrize("estimator", [PAM, Agglomerative])
def test_euclidean_training_score_is_calinski_harabasz(estimator):
    model = estimator(5).fit(X)
    assert model.score(X) == pytest.approx(calinski_harabasz_score(X, model.labels_))


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev", "cosine"])
def test_held_out_score_follows_the_definition(metric):
    training, new = X[:270], X[270:]
    model = PAM(4, metric=metric).fit(training)
    matrices = cdist(training, training, metric), cdist(new, training, metric)
    assert model.score(new) == pytest.approx(
        naive_score(model.labels_, *matrices, model.predict(new))
    )


def test_a_sample_of_members_stands_in_for_many_rows(monkeypatch):
    rows, _ = make_blobs([1500, 400, 10], 3, random_state=0)
    model = PAM(3, metric="manhattan").fit(rows)
    exact = model.score(rows)
    monkeypatch.setattr(pseudo_f, "_SAMPLE_SIZE", 600)
    assert len(pseudo_f.choose_members(model.labels_).rows) < 700
    assert model.score(rows) == pytest.approx(exact, rel=0.05)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_degenerate_scores(metric):
    rows = X[:6]
    assert PAM(1, metric=metric).fit(rows).score(rows) == 0
    assert PAM(6, metric=metric).fit(rows).score(rows) == 0
    perfect = np.repeat(rows[:2], 5, axis=0)
    assert 1e12 < PAM(2, metric=metric).fit(perfect).score(perfect) < np.inf
    assert PAM(2, metric=metric).fit(perfect).score([perfect.mean(axis=0)]) == 0


def test_sparse_rows_get_sparse_means(rng):
    rows = sparse.random_array((600, 3_000_000), density=2e-6, format="csr", rng=rng)
    model = Agglomerative(40, linkage="average").fit(rows)
    narrow = rows[:, np.unique(rows.indices)].toarray()
    expected = Agglomerative(40, linkage="average").fit(narrow).score(narrow)
    tracemalloc.start()
    assert model.score(rows) == pytest.approx(expected)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 40 * 3_000_000 / 10
