import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from skcluster import PAM, ForestDistance, KMeansR, RandomForestEmbedding
from tests.r import r_cases, r_table


@pytest.mark.slow
@r_cases("forest")
def test_clusters_are_as_good_as_rs(table, params, expected):
    features, classes = table.drop(columns="class"), table["class"]
    fits = (PAM(**params, metric=ForestDistance(random_state=s)).fit(features) for s in range(5))
    ours = np.mean([adjusted_rand_score(classes, fit.labels_) for fit in fits])
    assert ours >= max(expected.values()) - 0.05


@pytest.mark.slow
@r_cases("forest")
def test_clusters_of_the_embedding_are_as_good_as_rs(table, params, expected):
    features, classes, k = table.drop(columns="class"), table["class"], params["n_clusters"]
    forests = (RandomForestEmbedding(n_components=k - 1, random_state=s) for s in range(5))
    fits = (KMeansR(k, random_state=0).fit(forest.fit_transform(features)) for forest in forests)
    ours = np.mean([adjusted_rand_score(classes, fit.labels_) for fit in fits])
    assert ours >= max(expected.values()) - 0.05


def test_proximities_count_shared_leaves(customers):
    forest = ForestDistance(40, random_state=0).fit(customers)
    leaves = forest.apply(customers)
    shared = leaves[:, None] == leaves
    assert_array_equal(forest.proximity(), shared.mean(axis=2))
    assert_array_equal(forest.transform(customers[:9]), np.sqrt(1 - shared.mean(axis=2))[:9])

    out_of_bag = ~forest._in_bag.T
    both = out_of_bag[:, None] & out_of_bag
    expected = (shared & both).sum(axis=2) / np.maximum(both.sum(axis=2), 1)
    assert_array_equal(forest.proximity(oob=True), np.maximum(expected, np.eye(90)))
    assert out_of_bag.mean() == pytest.approx(np.exp(-1), abs=0.02)


def test_both_classes_grow_the_same_forest(customers):
    forests = ForestDistance(20, random_state=3), RandomForestEmbedding(20, random_state=3)
    assert_array_equal(*(forest.fit(customers).apply(customers) for forest in forests))


@pytest.mark.slow
@pytest.mark.parametrize("n_samples", [150, 400])
def test_the_embedding_is_classical_scaling(n_samples):
    table = r_table("votes").drop(columns="class").dropna(how="all")
    forest = RandomForestEmbedding(60, n_components=4, random_state=0).fit(table[:n_samples])
    squares = ForestDistance(60, random_state=0).fit(table[:n_samples]).transform(table) ** 2
    centred = squares - squares[:n_samples].mean(axis=0)
    products = -(centred - centred.mean(axis=1, keepdims=True)) / 2
    values, vectors = np.linalg.eigh(products[:n_samples])
    expected = products @ vectors[:, :-5:-1] / np.sqrt(values[:-5:-1])
    assert_allclose(forest.eigenvalues_, values[:-5:-1])
    assert_allclose(abs(forest.transform(table)), abs(expected), atol=1e-6)
    assert_array_equal(forest.transform(table[:n_samples]), forest.embedding_)


@pytest.mark.parametrize("repeats", [1, 100])
def test_components_beyond_the_rank_are_zero(repeats):
    X = np.repeat([[0, 0], [1, 1], [2, 5]], repeats, axis=0)
    forest = RandomForestEmbedding(50, random_state=0).fit(X)
    assert not forest.embedding_[:, 2:].any()
    assert_allclose(cdist(*[forest.embedding_] * 2) ** 2, 1 - forest.proximity(), atol=1e-9)
    assert not RandomForestEmbedding(5).fit_transform(np.ones((3 * repeats, 2))).any()


def test_the_embedding_forms_no_matrix(rng):
    X, forest = rng.normal(size=(6000, 3)), RandomForestEmbedding(10, n_components=2, n_jobs=2)
    forest.fit(X[:300])  # compiles
    tracemalloc.start()
    forest.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2 / 2


def test_score_and_importances_show_the_structure(rng):
    noise = pd.DataFrame(rng.normal(size=(400, 4)), columns=list("abcd"))
    linked = noise.assign(b=noise.a + rng.normal(0, 0.1, 400))
    forest = RandomForestEmbedding(100, random_state=0)
    assert forest.fit(noise).oob_score_ < 0.55
    assert forest.fit(linked).oob_score_ > 0.8
    assert forest.feature_importances_[:2].min() > 2 * forest.feature_importances_[2:].max()
    assert forest.feature_importances_.sum() == pytest.approx(1)


def test_units_change_nothing(customers):
    changed = customers.assign(spend=customers.spend * 1024)
    leaves = (ForestDistance(20, random_state=0).fit(t).apply(t) for t in (customers, changed))
    assert_array_equal(*leaves)


def test_constant_columns_waste_no_draws(customers):
    padded = customers.join(pd.DataFrame(1, customers.index, list(map(str, range(200)))))
    plain, wide = (ForestDistance(50, random_state=0).fit(t) for t in (customers, padded))
    assert wide._n_leaves.mean() == pytest.approx(plain._n_leaves.mean(), rel=0.15)


def test_unseen_categories_find_a_leaf(customers):
    forest = RandomForestEmbedding(20, random_state=0).fit(customers)
    with pytest.warns(UserWarning, match="not seen at fit"):
        unseen = forest.transform(customers.assign(size="XL"))
    assert_array_equal(unseen, forest.transform(customers.assign(size=None)))


@pytest.mark.parametrize(
    "params",
    [
        {"n_estimators": 0},
        {"n_components": 0},
        {"min_samples_leaf": 0.5},
        *({"max_features": value} for value in ("half", 0, 6, 1.5)),
    ],
)
def test_bad_parameters(params, customers):
    with pytest.raises(ValueError, match=f"^{next(iter(params))} must"):
        RandomForestEmbedding(**params).fit(customers)


def test_a_forest_too_large_is_refused():
    with pytest.raises(MemoryError, match="n_estimators"):
        RandomForestEmbedding(10**9).fit(np.zeros((10**4, 1)))
