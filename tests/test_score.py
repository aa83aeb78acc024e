import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import calinski_harabasz_score
from sklearn.pipeline import make_pipeline

import skcluster as sk
from skcluster import PAM, Agglomerative
from skcluster._core import clusterer, score
from skcluster._core.clusterer import has_common_score
from skcluster.selection import scorer
from tests.discovery import CLUSTERERS, by_default, make
from tests.spying import count_calls

X, _ = make_blobs(300, 3, centers=4, random_state=1)
SCORED = [each for each in CLUSTERERS if has_common_score(by_default(each))]
pseudo_f = scorer("pseudo_f")


def naive_score(labels, to_training, predicted):
    widths, clusters = [], np.unique(labels)
    for row, own in zip(to_training**2, predicted, strict=True):
        size = np.count_nonzero(labels == own)
        a = np.sqrt(row[labels == own].sum() / max(size - 1, 1))
        b = min(np.sqrt(row[labels == other].mean()) for other in clusters if other != own)
        widths.append((b - a) / max(a, b) if size > 1 else 0)
    return np.mean(widths) * min(1, 2 * (1 - np.sum((np.bincount(labels) / len(labels)) ** 2)))


def naive_pseudo_f(labels, among_training, to_training, predicted):
    def q(row, members):
        spread = np.mean(among_training[np.ix_(members, members)] ** 2) / 2
        return max(np.mean(row[members] ** 2) - spread, 0)

    within = sum(q(row, labels == k) for row, k in zip(to_training, predicted, strict=True))
    r2 = 1 - within / sum(q(row, labels >= 0) for row in to_training)
    n, k = len(labels), labels.max() + 1
    return (r2 / (k - 1)) / ((1 - r2) / (n - k))


def test_auto_cluster_follows_the_definition_in_its_embedding():
    rows = np.column_stack([X, X[:, 0] * X[:, 1]])
    model, points = sk.AutoCluster(3).fit(rows), sk.MixedEmbedding().fit_transform(rows)
    expected = naive_score(model.labels_, cdist(points, points), model.labels_)
    assert model.score(rows) == pytest.approx(expected)


@pytest.mark.parametrize("estimator", [each for each in SCORED if each is not sk.AutoCluster])
def test_every_method_follows_the_definition(estimator):
    training, new = X[:270], X[270:]
    model = make(estimator).fit(training)
    for rows, labels in (training, model.labels_), (new, model.predict(new)):
        assert model.score(rows) == pytest.approx(
            naive_score(model.labels_, cdist(rows, training), labels)
        )
    assert pseudo_f(model, training) == pytest.approx(
        calinski_harabasz_score(training, model.labels_)
    )


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev", "cosine"])
@pytest.mark.parametrize("model", [PAM(4), Agglomerative(7, linkage="single")], ids=repr)
def test_under_any_metric_and_on_a_matrix(model, metric):
    training, new = X[:270], X[270:]
    direct = model.set_params(metric=metric).fit(training)
    piped = make_pipeline(sk.PairwiseDistance(metric), clone(model).set_params(metric="auto")).fit(
        training
    )
    for rows in training, new:
        labels, matrix, predicted = (
            direct.labels_,
            cdist(rows, training, metric),
            direct.predict(rows),
        )
        former = naive_pseudo_f(labels, cdist(training, training, metric), matrix, predicted)
        for fitted in direct, piped:
            assert fitted.score(rows) == pytest.approx(naive_score(labels, matrix, predicted))
            assert pseudo_f(fitted, rows) == pytest.approx(former)
            assert scorer("balanced_silhouette")(fitted, rows) == fitted.score(rows)


@pytest.mark.parametrize(
    "model", [cluster.KMeans(3, random_state=0), sk.ModelBased(3, random_state=0)], ids=repr
)
def test_other_models_are_judged_among_the_scored_rows(model):
    labels = model.fit(X[:200]).predict(new := X[200:])
    assert scorer("balanced_silhouette")(model, new) == pytest.approx(
        naive_score(labels, cdist(new, new), labels)
    )
    assert pseudo_f(model, new) == pytest.approx(calinski_harabasz_score(new, labels))


def test_a_few_outliers_are_no_good_partition():
    rows = np.vstack([X, [[900, 0, 0], [901, 0, 0]]])
    assert (
        Agglomerative(2).fit(rows).score(rows) < 0.03 < 0.6 < Agglomerative(5).fit(rows).score(rows)
    )


@pytest.mark.parametrize("metric", ["auto", "precomputed", sk.ForestDistance(9)], ids=str)
@pytest.mark.parametrize("judge", [Agglomerative.score, scorer("dunn")], ids=["score", "scorer"])
def test_the_training_rows_need_no_search(metric, judge, customers, monkeypatch):
    rows = sk.GowerDistance().fit_transform(customers) if metric == "precomputed" else customers
    model, searches = (
        Agglomerative(3, metric=metric).fit(rows),
        count_calls(monkeypatch, clusterer, "nearest_rows"),
    )
    assert judge(model, rows.copy()) > 0 and not searches
    model.score(rows[1:])
    assert searches


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_sample_of_members_stands_in_for_many_rows(is_weighted, monkeypatch, rng):
    rows, _ = make_blobs([1500, 400, 10], 3, random_state=0)
    weights = rng.lognormal(size=len(rows)) if is_weighted else None
    model = PAM(3, metric="manhattan").fit(rows, members=weights)
    exact = model.score(rows), pseudo_f(model, rows)
    monkeypatch.setattr(score, "_SAMPLE_SIZE", 600)
    sampled = model.score(rows), pseudo_f(model, rows)
    assert sampled != exact and sampled == pytest.approx(exact, rel=0.05)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_degenerate_scores(metric):
    rows = X[:6]
    for model in PAM(1, metric=metric).fit(rows), PAM(6, metric=metric).fit(rows):
        assert model.score(rows) == pseudo_f(model, rows) == 0
    perfect = np.repeat(rows[:2], 5, axis=0)
    model = PAM(2, metric=metric).fit(perfect)
    assert model.score(perfect) == 1 and 1e12 < pseudo_f(model, perfect) < np.inf
    assert pseudo_f(model, [perfect.mean(axis=0)]) == 0


def test_sparse_rows_get_no_large_dense_means(rng):
    rows = sparse.random_array((600, 3_000_000), density=2e-6, format="csr", rng=rng)
    model = Agglomerative(40, linkage="average").fit(rows)
    narrow = rows[:, np.unique(rows.indices)].toarray()
    expected = Agglomerative(40, linkage="average").fit(narrow).score(narrow)
    tracemalloc.start()
    assert model.score(rows) == pytest.approx(expected)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 40 * 3_000_000 / 10
