"""What one estimator accepts as a number or a seed, all do."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs

import skcluster as sk
from skcluster import forest, metrics, plot, selection
from tests.discovery import ANY_METRIC, ESTIMATORS, has_parameter, make

X, GROUP = make_blobs(300, centers=9 * np.eye(3), random_state=0)
COUNTS = {
    "n_init": 2,
    "n_draws": 2,
    "sample_size": 120,
    "max_iter": 127,
    "n_estimators": 20,
    "min_samples": 100,
    "n_components": 50,
    "min_samples_leaf": 3,
    "max_features": 2,
    "n_jobs": 2,
    "n_clusters": 3,
    "random_state": 127,
}


def output(model):
    return model.predict(X) if hasattr(model, "predict") else model.transform(X)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("small", [np.int8, np.uint8, np.uint64])
def test_numpy_s_integers(estimator, small):
    counts = {name: value for name, value in COUNTS.items() if has_parameter(estimator, name)}
    if estimator is sk.MixedEmbedding:
        counts["n_components"] = X.shape[1]
    model = make(estimator, **{name: small(value) for name, value in counts.items()}).fit(X, GROUP)
    assert_array_equal(output(model), output(make(estimator, **counts).fit(X, GROUP)))
    assert all(type(getattr(model, name)) is small for name in counts)


TREE, FOREST = sk.Agglomerative().fit(X), sk.ForestDistance(20, random_state=0).fit(X)


@pytest.mark.slow
@pytest.mark.parametrize(
    "call",
    [
        TREE.cut,
        lambda n: sk.OrderedPartition(120).fit(X).cut(n),
        lambda n: metrics.connectivity(X, GROUP, n_neighbors=n),
        lambda n: metrics.hopkins(X, n, random_state=n),
        lambda n: forest.prototypes(FOREST, X, GROUP, n_neighbors=n),
        lambda n: selection.bootstrap_stability(sk.PAM(2), X[:20], n_resamples=n, random_state=n),
        lambda n: selection.gap_statistic(sk.PAM(), X[:9], [1, 2], n_references=n, random_state=n),
        lambda n: selection.ClusterCountSearch(TREE, [n], criterion="ch").fit(X).scores_,
        lambda n: plot.dendrogram(TREE, max_leaves=n).get_xlim(),
        lambda n: plot.heatmap(TREE, X, max_rows=n, max_columns=n).images[0].get_array(),
        lambda n: plot.merge_heights(TREE, n_merges=n).get_xlim(),
        lambda n: plot.silhouette(TREE, max_rows=n).get_ylim(),
    ],
)
def test_numpy_s_integers_in_functions(call):
    assert_array_equal(call(np.int8(120)), call(120))


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator",
    [
        *(make(e) for e in ESTIMATORS if has_parameter(e, "random_state")),
        sk.PAM(9, init="random", max_iter=0),
        sk.KMeansR(init="random", n_init=1),
    ],
    ids=repr,
)
def test_a_negative_seed_is_taken_modulo_2_to_the_32_as_in_r(estimator):
    outputs = [
        output(estimator.set_params(random_state=seed).fit(X, GROUP)) for seed in (-5, 2**32 - 5)
    ]
    assert_array_equal(*outputs)


@pytest.mark.parametrize("estimator", ANY_METRIC)
def test_n_jobs_binds_the_metric(estimator, monkeypatch):
    monkeypatch.setattr("skcluster._runtime.cores._usable_cores", lambda: 4)
    monkeypatch.setattr("skcluster._runtime.threads._pool", None)  # so that any thread fails
    rows = np.tile(X, (4, 1)) + np.arange(1200)[:, None] / 1e4
    metric = sk.ForestDistance(8, random_state=0, n_jobs=4)
    model = make(estimator, metric=metric, n_jobs=1).fit(rows)
    assert len(model.predict(rows)) == len(rows) and metric.n_jobs == 4
