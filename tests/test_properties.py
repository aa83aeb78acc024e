"""Seeded properties that hold on any table."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

import skcluster as sk
from skcluster.metrics import dunn_index, silhouette_samples
from tests.benchmarks.workloads import blobs, mixed

each_seed = pytest.mark.parametrize("seed", range(4))

TRUE_METRICS = [
    *map(sk.PairwiseDistance, ["euclidean", "manhattan", "maximum", "canberra", "binary"]),
    *map(sk.PairwiseDistance, ["jaccard", "matching", "rogerstanimoto"]),
    sk.PairwiseDistance("minkowski", p=3),
    sk.MahalanobisDistance(),
    sk.GowerDistance(),
    sk.GowerDistance(ranges="robust", weights="balanced"),
    sk.ForestDistance(30, random_state=0),
]
WITHOUT_CHANCE = [
    sk.PAM(4),
    sk.Divisive(4),
    sk.Fanny(4),
    sk.DBSCAN(min_samples=2),  # no border rows, which go to the first cluster that reaches them
    *(sk.Agglomerative(4, linkage=name) for name in ("ward", "single", "average", "centroid")),
]
SEEDED = [
    sk.KMeansR(4, random_state=0),
    sk.FuzzyCMeans(4, random_state=0),
    sk.CLARA(4, sample_size=40, random_state=0),
    sk.ModelBased(4, models=["EII", "VEI", "VVV"], random_state=0),
    sk.OrderedPartition(4),
]


@each_seed
@pytest.mark.parametrize("distance", TRUE_METRICS, ids=str)
def test_metric_axioms(distance, seed):
    X = blobs(50, 6, 3, seed=seed)
    X = X if getattr(distance, "metric", "") == "canberra" else X.clip(0)  # R skips 0/0
    matrix = distance.fit_transform(X)
    assert (matrix == matrix.T).all() and (matrix >= 0).all() and not np.diag(matrix).any()
    assert (matrix[:, None] <= matrix[:, :, None] + matrix + 1e-12).all()


@pytest.mark.slow
@each_seed
@pytest.mark.parametrize("model", WITHOUT_CHANCE, ids=str)
def test_the_order_of_the_rows_does_not_matter(model, seed):
    order = np.random.default_rng(seed).permutation(120)
    for table in blobs(120, 3, 4, spread=3, seed=seed), mixed(120, k=4, seed=seed).to_numpy():
        assert (
            adjusted_rand_score(model.fit_predict(table)[order], model.fit_predict(table[order]))
            == 1
        )


@pytest.mark.slow
@each_seed
@pytest.mark.parametrize("model", WITHOUT_CHANCE + SEEDED, ids=str)
@pytest.mark.parametrize(("scale", "shift"), [(2.0**-70, 0), (2.0**70, 0), (-3.7, 100)])
def test_a_common_unit_and_origin_do_not_matter(model, scale, shift, seed):
    X = blobs(120, 3, 4, spread=3, seed=seed)
    assert adjusted_rand_score(model.fit_predict(X), model.fit_predict(scale * X + shift)) == 1


@each_seed
@pytest.mark.parametrize(
    "transformer",
    [
        sk.GowerDistance(),
        sk.MahalanobisDistance(),
        sk.Scale(),
        sk.ForestDistance(30, random_state=0),
    ],
    ids=str,
)
def test_each_column_may_have_its_own_unit(transformer, seed):
    X = blobs(80, 4, 3, seed=seed)
    converted = X * [1e-6, 1, 30, 1e9] + [0, -500, 32, 1e9]
    assert_allclose(transformer.fit_transform(converted), transformer.fit_transform(X), atol=1e-9)


@each_seed
@pytest.mark.parametrize("measure", [silhouette_samples, dunn_index])
def test_the_names_of_the_clusters_do_not_matter(measure, seed):
    table, labels = mixed(90, missing=0.05, seed=seed), np.arange(90) % 3
    assert_allclose(measure(table, np.array(["z", "b", "k"])[labels]), measure(table, labels))


@pytest.mark.parametrize("model", [*SEEDED[:4], sk.DBSCAN(0.3)], ids=str)
def test_rows_past_65536_are_labelled_like_the_first(model):
    X = np.tile(blobs(700, 2, 4, spread=9), (100, 1))
    labels = model.fit_predict(X)
    assert (labels.reshape(100, -1) == labels[:700]).all()
    assert (model.predict(X) == labels).all()
