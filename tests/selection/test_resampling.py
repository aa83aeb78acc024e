"""The gap statistic and the stability methods."""

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline

from skcluster import DBSCAN, PAM, Agglomerative, KMeansR, Scale
from skcluster.selection import (
    ClusterCountSearch,
    bootstrap_stability,
    clest,
    gap_statistic,
    prediction_strength,
    subsample_stability,
)
from skcluster.selection.gap import RULES, pick_by_gap
from tests.r import r_cases

X, _ = make_blobs(160, centers=10 * np.eye(4), random_state=0)
QUICK = {
    gap_statistic: {"n_references": 15},
    prediction_strength: {"n_resamples": 5},
    clest: {"n_resamples": 5, "n_references": 6},
    subsample_stability: {"n_resamples": 10},
}
WITHOUT_COORDINATES = [prediction_strength, clest, subsample_stability]


def run(method, estimator, rows, **params):
    return method(estimator, rows, range(1, 7), **{"random_state": 0} | QUICK[method] | params)


@pytest.mark.slow
@r_cases("gap")
def test_gap_equals_r(table, params, expected):
    ours = gap_statistic(Agglomerative(), table, n_references=30, random_state=0, **params)
    assert_allclose(ours["log_w"], expected["log_w"])
    assert (abs(ours["gap"] - expected["gap"]) < 0.8 * expected["se"]).all()  # 4 standard errors
    assert_allclose(ours["se"], expected["se"], rtol=0.5)
    theirs = pd.DataFrame({"gap": expected["gap"], "se": expected["se"]}, index=range(1, 11))
    assert [pick_by_gap(theirs, rule, 1) for rule in RULES] == expected["picks"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("method", QUICK)
@pytest.mark.parametrize(
    "estimator",
    [KMeansR(n_init=3), PAM(), make_pipeline(Scale(), cluster.AgglomerativeClustering())],
)
def test_the_planted_k_is_found(method, estimator):
    result = run(method, estimator, X)
    assert result.attrs["n_clusters_"] == 4 and result.index[result["best"]].tolist() == [4]


@pytest.mark.parametrize("method", QUICK)
def test_uniform_rows_have_one_cluster(method, rng):
    rows = rng.random((200, 5))
    assert run(method, Agglomerative(), rows).attrs["n_clusters_"] == 1


def test_the_search_can_answer_one(rng):
    search = ClusterCountSearch(
        KMeansR(), range(1, 6), criterion="gap", n_references=15, random_state=0
    )
    assert not search.fit(rng.random((200, 3))).labels_.any()


@pytest.mark.slow
@pytest.mark.parametrize("method", WITHOUT_COORDINATES)
def test_a_mixed_table(method, customers):
    assert run(method, PAM(), customers.drop(columns="member")).attrs["n_clusters_"] == 3


@pytest.mark.parametrize("method", [prediction_strength, subsample_stability])
def test_a_precomputed_matrix_gives_the_same_table(method):
    assert run(method, PAM(metric="precomputed"), pdist(X)).equals(run(method, PAM(), X))


@pytest.mark.slow
@pytest.mark.parametrize("method", QUICK)
def test_workers_change_nothing_and_progress_shows(method, capsys):
    serial = run(method, KMeansR(n_init=1), X, n_jobs=1)
    assert run(method, KMeansR(n_init=1), X, n_jobs=3, verbose=1).equals(serial)
    assert "100%" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_resamples_run_in_other_processes(backend):
    with joblib.parallel_config(backend):
        in_processes = bootstrap_stability(PAM(5), X, n_resamples=4, random_state=0, n_jobs=2)
    assert in_processes.equals(bootstrap_stability(PAM(5), X, n_resamples=4, random_state=0))


def test_bootstrap_tells_real_clusters_from_split_or_merged_ones():
    by_k = {
        k: bootstrap_stability(KMeansR(k), X, n_resamples=30, random_state=0) for k in range(2, 7)
    }
    assert by_k[4].to_numpy().tolist() == [[40, 1, 0, 1]] * 4
    assert all(by_k[k]["jaccard"].min() < 0.8 for k in (2, 3, 5, 6))


@pytest.mark.slow
@r_cases("clusterboot")
def test_bootstrap_agrees_with_clusterboot_on_tiny_clusters(table, params, expected):
    tree = Agglomerative(4, metric="braycurtis", **params)
    found = bootstrap_stability(
        tree, expected["x"], labels=expected["labels"].astype(int), n_resamples=600, random_state=0
    )
    for column in "jaccard", "dissolved", "recovered":
        assert_allclose(found[column], expected[column], atol=0.07)  # over 3 standard errors


def test_bootstrap_draws_the_observations_that_counts_stand_for():
    rows, counts = np.array([[0.0], [1], [10], [11], [30]]), [200, 200, 200, 200, 200]
    options = {"labels": [0, 0, 1, 1, 2], "n_resamples": 20, "random_state": 0}
    counted = bootstrap_stability(
        PAM(3), rows, sample_weight=counts, weight_type="counts", **options
    )
    assert counted["jaccard"].tolist() == [1, 1, 1]


def test_bootstrap_weighs_the_rows_that_clusters_share():
    rows, options = np.array([[0.0], [1], [10]]), {"n_resamples": 5, "random_state": 0}
    found = bootstrap_stability(
        PAM(2),
        rows,
        labels=[0, 1, 2],
        sample_weight=[90_000, 10_000, 50_000],
        weight_type="counts",
        **options,
    )
    assert_allclose(found["jaccard"], [0.9, 0.1, 1], atol=0.01)


def test_bootstrap_leaves_noise_out():
    result = bootstrap_stability(
        DBSCAN(2.5), np.vstack([X, [[50] * 4]]), n_resamples=10, random_state=0
    )
    assert len(result) == 4 and result["jaccard"].min() > 0.9


@pytest.mark.parametrize(
    ("method", "params"),
    [
        (gap_statistic, {"rule": "max"}),
        (gap_statistic, {"reference": "pca"}),
        (gap_statistic, {"power": 3}),
        (gap_statistic, {"n_references": 1}),
        (prediction_strength, {"cutoff": 80}),
        (prediction_strength, {"n_resamples": 0}),
        (subsample_stability, {"fraction": 0.4}),
    ],
)
def test_bad_parameters(method, params):
    with pytest.raises(ValueError, match=f"^{next(iter(params))} must"):
        run(method, PAM(), X, **params)


@pytest.mark.slow
@pytest.mark.parametrize("method", [bootstrap_stability, *WITHOUT_COORDINATES])
def test_a_part_is_read_as_the_whole_table_is(method):
    towns = [f"{chr(97 + i % 26)}{chr(97 + i // 26)}" for i in [*range(120), *range(40)]]
    table = (
        pd.DataFrame(X).add_prefix("x").assign(town=towns, doors=["2", "4"] * 79 + ["4", "more"])
    )
    params = {"n_resamples": 3, "random_state": 0} | (
        {"n_references": 2} if method is clest else {}
    )
    assert method(PAM(4), table, **params).equals(
        method(PAM(4), table.astype({"town": "category", "doors": "category"}), **params)
    )
    with pytest.raises(ValueError, match="'x0' holds numbers"):
        method(PAM(4), table.assign(x0=["?", *X[1:, 0]]), **params)


def test_an_error_in_a_resample_says_so():
    with pytest.raises(ValueError, match="random resample"):
        bootstrap_stability(PAM(5), X[:5], random_state=0)
