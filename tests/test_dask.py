"""Dask collections on a real cluster of two worker processes."""

import itertools
import pickle
import subprocess
import sys
import threading

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skcluster import CLARA, PAM, FuzzyCMeans, GowerDistance, KMeansR, plot
from skcluster._core.partitions import Partitions
from skcluster.selection import NoSplit, bootstrap_stability, gap_statistic
from tests.benchmarks.workloads import blobs, mixed
from tests.discovery import CLUSTERERS, make

pytestmark = pytest.mark.slow

X = blobs(12_000, 3, 4, spread=8)
LAZY = da.from_array(X, chunks=((0, 5000, 0, 1, 6999), (2, 1)))
TABLE = mixed(12_000, numeric=3, nominal=3).assign(
    town=np.where(np.arange(12_000) == 11_111, "Lima", ["Oslo", "Rome"] * 6000),
    day=pd.Timestamp("2020-01-01") + pd.to_timedelta(X[:, 0].round(), "D"),
    x0=lambda table: table["x0"].mask(np.arange(12_000) % 7 == 0),
)


def partitioned(table, cuts=(0, 0, 100, 7000, 7000, None)):
    pieces = [dask.delayed(table[a:b]) for a, b in itertools.pairwise(cuts)]
    return dd.from_delayed(pieces, meta=table[:0])


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def assert_same_fit(model, reference, *names):
    assert_array_equal(model.labels_, reference.labels_)
    assert_frame_equal(model.summary(), reference.summary(), rtol=1e-9)
    for name in names:
        assert_allclose(getattr(model, name), getattr(reference, name), rtol=1e-9, atol=1e-12)


LLOYD = "cluster_centers_", "inertia_", "totss_", "n_iter_"


@pytest.mark.parametrize("init", [X[:4], np.vstack([X[:2], [[900] * 3, [-900] * 3]])])
def test_lloyd_equals_the_fit_in_memory(init):
    model, reference = (KMeansR(4, algorithm="lloyd", init=init).fit(each) for each in (LAZY, X))
    assert_same_fit(model, reference, *LLOYD)
    assert model.score(X) == pytest.approx(reference.score(X))


def test_an_unfinished_lloyd_does_too():
    model = KMeansR(6, algorithm="lloyd", init=X[:6].astype(np.float32), max_iter=2)
    with pytest.warns(ConvergenceWarning):
        reference = pickle.loads(pickle.dumps(model.fit(X.astype(np.float32))))
        assert_same_fit(model.fit(LAZY.astype(np.float32)), reference, *LLOYD)
    assert model.cluster_centers_.dtype == np.float32


def test_the_starts_find_a_small_far_group():
    rows = da.concatenate([LAZY, np.full((2, 3), 1e4)])
    model = KMeansR(5, algorithm="lloyd", n_init=2, random_state=0).fit(rows)
    assert model.inertia_ == pytest.approx(KMeansR(4, random_state=0).fit(X).inertia_)


def test_fuzzy_c_means_equals_the_fit_in_memory():
    init = KMeansR(4, random_state=0).fit(X).cluster_centers_
    model, reference = (FuzzyCMeans(4, init=init).fit(each) for each in (LAZY, X))
    assert isinstance(model.membership_, da.Array)
    names = "cluster_centers_", "membership_", "objective_", "partition_coefficient_", "n_iter_"
    assert_same_fit(model, reference, *names)
    assert b"dask" not in pickle.dumps(model)


@pytest.mark.parametrize("metric", ["auto", "cosine", "mahalanobis"])
def test_clara_equals_the_fit_in_memory(metric):
    params = {"metric": metric, "sample_size": 200, "n_draws": 3, "random_state": 0}
    model, reference = (CLARA(4, **params).fit(each) for each in (LAZY, X))
    assert_same_fit(model, reference, "medoid_indices_", "cluster_centers_", "inertia_")
    assert_allclose(model.transform(X[:9]), reference.transform(X[:9]))


def test_clara_on_a_mixed_frame_that_is_never_gathered(monkeypatch):
    fetched, take = [], Partitions.take
    monkeypatch.setattr(Partitions, "take", lambda *a: fetched.append(len(a[1])) or take(*a))
    params = {"sample_size": 200, "n_draws": 3, "random_state": 0}
    model, reference = (CLARA(4, **params).fit(each) for each in (partitioned(TABLE), TABLE))
    assert max(fetched) < len(TABLE) / 2
    assert_same_fit(model, reference, "medoid_indices_", "inertia_")
    assert_frame_equal(model.cluster_centers_, reference.cluster_centers_, check_dtype=False)
    assert model.score(TABLE[:900]) == pytest.approx(reference.score(TABLE[:900]), rel=0.05)
    labelled = partitioned(TABLE).pipe(lambda frame: frame.assign(label=model.predict(frame)))
    assert_array_equal(labelled["label"].compute(), reference.labels_)


def test_a_plot_asks_for_the_rows_that_a_fit_on_dask_did_not_keep():
    model = CLARA(4, sample_size=50, n_draws=1, random_state=0).fit(LAZY)
    with pytest.raises(ValueError, match="Pass X"):
        plot.clusters(model)
    assert len(plot.clusters(model, X).collections[0].get_offsets()) == len(X)


def test_a_worker_is_lost_in_the_middle_of_a_fit(client, monkeypatch):
    calls, add_up, victim = [], Partitions.sum, client.cluster.workers[0]

    def add_up_after_a_crash(*arguments, **options):
        calls.append(victim.pid)
        if len(calls) == 2:
            threading.Thread(target=victim.process.process._process.kill).start()
        return add_up(*arguments, **options)

    monkeypatch.setattr(Partitions, "sum", add_up_after_a_crash)
    model, reference = (KMeansR(4, algorithm="lloyd", init=X[:4]).fit(each) for each in (LAZY, X))
    assert_same_fit(model, reference, *LLOYD)
    client.wait_for_workers(2)
    assert victim.pid != calls[0]


@pytest.mark.parametrize("estimator", CLUSTERERS)
def test_every_clusterer_predicts_lazily(estimator):
    frame = pd.DataFrame(X[:600], columns=list("xyz"))
    for rows, lazy in (X[:600], LAZY[:600]), (frame, partitioned(frame)):
        model = make(estimator).fit(rows[:300])
        for name in {"predict", "predict_proba"} & set(dir(model)):
            result = getattr(model, name)(lazy)
            assert dask.is_dask_collection(result)
            assert_allclose(result.compute(), getattr(model, name)(rows))


@pytest.mark.parametrize("estimator", [e for e in CLUSTERERS if e not in (CLARA, FuzzyCMeans)])
def test_the_others_name_those_that_can_fit(estimator):
    for lazy in LAZY, partitioned(TABLE):
        with pytest.raises(ValueError, match=r"Dask.*'lloyd'\), FuzzyCMeans and CLARA"):
            make(estimator).fit(lazy)


def test_a_gap_outside_the_sample_is_located():
    rows = np.vstack([X] * 10)
    rows[-1, 2] = np.nan
    with pytest.raises(ValueError, match=r"(?s)NaN at column 2, row 59999.*partition 1"):
        FuzzyCMeans(random_state=0).fit(da.from_array(rows, chunks=60_000))


def test_a_fitted_pipeline_maps_over_partitions():
    pipeline = make_pipeline(GowerDistance(), PAM(3, metric="precomputed")).fit(TABLE[:300])
    frame = dd.from_pandas(TABLE[:900], npartitions=3)
    labels = frame.map_partitions(pipeline.predict, meta=np.empty(0, int))
    assert_array_equal(labels.compute(), pipeline.predict(TABLE[:900]))


def test_searches_and_resampling_run_under_joblib_s_backend():
    def results():
        search = GridSearchCV(PAM(), {"n_clusters": [2, 4]}, cv=NoSplit(), n_jobs=2).fit(X[:200])
        stability = bootstrap_stability(PAM(4), X[:200], n_resamples=4, random_state=0, n_jobs=2)
        gap = gap_statistic(PAM(), X[:200], range(1, 4), n_references=4, random_state=0, n_jobs=2)
        return search.cv_results_["mean_test_score"].tolist(), repr(stability), repr(gap)

    with joblib.parallel_config(backend="dask"):
        on_cluster = results()
    with joblib.parallel_config(backend="sequential"):
        assert on_cluster == results()


def test_nothing_else_imports_dask():
    code = (
        "import sys, skcluster; skcluster.CLARA(1).fit([[0]]).predict([[0]]); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert not {b"dask", b"matplotlib"} & set(modules.split())
