import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_wine, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from skcluster import AutoCluster
from skcluster.auto import cluster, shapes_rule
from skcluster.auto.measures import agreement
from skcluster.auto.one_cluster import OneCluster
from tests.benchmarks.workloads import mixed
from tests.quality import weights

WINE, CULTIVAR = load_wine(return_X_y=True, as_frame=True)


def rings_in_five_columns():
    X, ring = make_circles(700, noise=0.04, factor=0.4, random_state=0)
    return X @ np.random.default_rng(0).normal(size=(2, 5)), ring


def with_wild_value():
    X, moon = make_moons(500, noise=0.04, random_state=0)
    X[0, 0] = 999_999_999
    return X, moon


GROUPS = {
    "wine": lambda: (WINE, CULTIVAR),
    "moons": lambda: make_moons(500, noise=0.06, random_state=0),
    "moons with a wild value": with_wild_value,
    "rings in five columns": rings_in_five_columns,
    "twenty in a plane": lambda: make_blobs(
        800, centers=6 * np.mgrid[:4, :5].reshape(2, -1).T, random_state=0
    ),
    "twenty in ten columns": lambda: make_blobs(600, 10, centers=20, random_state=0),
    "rare groups": lambda: make_blobs(
        [900, 50, 50], centers=[[0, 0], [9, 0], [0, 9]], random_state=0
    ),
    "rare groups in six columns": lambda: make_blobs(
        [900, 50, 50], centers=4 * np.repeat(np.eye(3), 2, axis=1), random_state=0
    ),
    "one column": lambda: make_blobs(300, centers=[[0], [8], [16]], random_state=0),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", GROUPS)
def test_finds_the_groups_and_hands_over_their_pipeline(name):
    X, groups = GROUPS[name]()
    model = AutoCluster(random_state=0).fit(X)
    assert adjusted_rand_score(groups, model.labels_) > 0.85
    assert (model.n_clusters_, model.structure_) == (len(set(groups)), "clear")
    assert_array_equal(clone(model.best_estimator_).fit_predict(X), model.labels_)
    assert model.candidates_["verdict"].tolist().index("chosen") == 0
    assert model.candidates_["verdict"].value_counts()["chosen"] == 1


@pytest.mark.slow
def test_says_when_it_only_slices_one_cloud(rng):
    trait = rng.normal(size=(400, 6)) + 1.5 * rng.normal(size=(400, 1))
    clouds = [rng.normal(size=(400, 3)), rng.random((400, 2)), trait, np.exp(trait / 2)]
    clouds += [trait.round().clip(-2, 2), pd.DataFrame(np.where(trait > 0.5, "yes", "no"))]
    models = [AutoCluster(random_state=0).fit(cloud) for cloud in clouds]
    alarms = [model.structure_ for model in models if model.structure_ != "none"]
    assert alarms in ([], ["weak"])  # like any test of significance, it sometimes errs
    for model in models:
        is_slice = "only slices one cloud" in model.candidates_["verdict"][0]
        assert model.n_clusters_ > 1 and is_slice == (model.structure_ == "none")


@pytest.mark.slow
@pytest.mark.parametrize("k", [1, 2, 17])
@pytest.mark.parametrize("columns", [2, 6])
def test_gives_the_number_asked_for(k, columns):
    model = AutoCluster(k, random_state=0).fit(WINE.iloc[:, :columns])
    assert model.n_clusters_ == len(set(model.labels_)) == k


@pytest.mark.slow
def test_units_and_the_output_container_change_nothing():
    expected = AutoCluster(random_state=0).fit(WINE).labels_
    with config_context(transform_output="pandas"):
        model = AutoCluster(random_state=0).fit(WINE * 10.0 ** np.arange(-6, 7) + 3)
    assert adjusted_rand_score(expected, model.labels_) == 1


@pytest.mark.slow
def test_a_long_table_is_fitted_on_a_sample_that_has_every_level(monkeypatch):
    monkeypatch.setattr(cluster, "_MOST_COMPARED_ROWS", 300)
    monkeypatch.setattr(cluster, "_MOST_FITTED_ROWS", 500)
    table = mixed(3000, k=3).assign(town=["Lima"] + ["Oslo", "Rome", "Oslo"] * 999 + [None] * 2)
    model = AutoCluster(random_state=0).fit(table)
    assert len(model.best_estimator_[-1].labels_) < 600 and model.n_clusters_ == 3
    assert model.summary()["size"].sum() == 3000
    assert_array_equal(model.predict(table), model.labels_)


def test_warns_once_of_a_column_that_counts_rows():
    with pytest.warns(UserWarning, match="'id' only counts the rows") as caught:
        AutoCluster(random_state=0).fit(WINE[:60].assign(id=range(60)))
    assert len(caught) == 1


def test_agreement_is_the_adjusted_rand_index(rng):
    first, second = rng.integers(-1, 4, size=(2, 200))
    second[:100], alone = first[:100], -1 - np.arange(200)
    expected = adjusted_rand_score(*(np.where(each < 0, alone, each) for each in (first, second)))
    assert agreement(first, second) == pytest.approx(expected)


def test_a_reference_table_keeps_the_correlations_but_has_one_peak(rng):
    trait = rng.normal(size=(20_000, 4)) + 2 * rng.normal(size=(20_000, 1))
    bimodal = rng.normal(10 * (np.arange(20_000) % 2))
    real = np.column_stack(
        [np.exp(trait[:, 0] / 3), trait[:, 1:3] > 1, trait[:, 3].round(), bimodal]
    )
    is_measured, is_nominal = np.array([[1, 0, 0, 0, 1], [0, 1, 1, 0, 0]], bool)
    drawn = OneCluster.like(real, is_measured, is_nominal, trait[:, 0]).draw(rng)
    assert_allclose(spearmanr(drawn).statistic, spearmanr(real).statistic, atol=0.03)
    assert_allclose(drawn[:, :4].mean(axis=0), real[:, :4].mean(axis=0), atol=0.05)
    assert np.mean(abs(drawn[:, 4] - 5) < 1) > 0.05 > np.mean(abs(bimodal - 5) < 1)


@pytest.mark.slow
def test_the_script_for_the_weights_learns_to_prefer_the_true_shapes():
    problems = [problem for seed in (8, 9, 10) for problem in weights.choices(seed)]
    fitted = weights.fit(problems)
    assert len(fitted) == len(shapes_rule.WEIGHTS)
    assert all(merits[(table @ fitted).argmax()] > merits.max() - 0.1 for table, merits in problems)


def test_identical_rows_are_refused_without_naming_a_parameter_that_was_not_set():
    with pytest.raises(ValueError, match="rows that differ"):
        AutoCluster().fit(np.ones((20, 3)))
