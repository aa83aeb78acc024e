"""The candidates of one search share their work, and nothing else shows it."""

import gc
import math
import pickle
import tracemalloc
import warnings
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid, RandomizedSearchCV
from sklearn.pipeline import Pipeline, make_pipeline

import skcluster as sk
from skcluster._core.dissimilarities import Dissimilarities
from skcluster._state import sharing
from skcluster._state.contents import Contents
from skcluster.hierarchy import routes
from skcluster.metrics import silhouette_score
from skcluster.selection import NoSplit, scorer
from tests.benchmarks.workloads import blobs, mixed
from tests.spying import count_calls

X = blobs(60, 3, 3)
TREES = {"n_clusters": [2, 3, 5], "linkage": ["single", "ward", "average"]}
HOLED = np.where(np.random.default_rng(0).random(X.shape) < 0.35, np.nan, X)


def prefixed(prefix, grid):
    return {f"{prefix}__{name}": values for name, values in grid.items()}


@pytest.fixture
def counted():
    """A metric, and the pairs that it was called for."""
    pairs = []

    def metric(a, b):
        pairs.append(frozenset([a.tobytes(), b.tobytes()]))
        return math.dist(a, b)

    return metric, pairs


@pytest.mark.parametrize("cv", [NoSplit(), KFold(3)], ids=repr)
@pytest.mark.parametrize(
    "rows", [X, HOLED, mixed(60, missing=0.3)], ids=["numbers", "holes", "mixed"]
)
@pytest.mark.parametrize("scoring", [None, scorer("silhouette"), scorer("pseudo_f")], ids=str)
@pytest.mark.parametrize("most_classic", [5000, 10])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_results_are_those_of_separate_fits_to_the_bit(
    cv, rows, scoring, most_classic, monkeypatch
):
    monkeypatch.setattr(routes, "_MOST_CLASSIC_ROWS", most_classic)
    methods = [
        sk.PAM(3),
        sk.DBSCAN(),
        sk.CLARA(3, sample_size=20, random_state=0),
        sk.Fanny(),
        sk.Divisive(),
    ]
    trees = {
        "last": [sk.Agglomerative()],
        "last__n_clusters": [2, 4],
        "last__linkage": ["average", "single"],
    }
    grid = [
        {"first": ["passthrough", sk.GowerDistance(missing="skip")]} | each
        for each in (trees, {"last": methods}, trees)
    ]
    model = Pipeline([("first", None), ("last", sk.PAM())])
    if scoring is not None and not isinstance(cv, NoSplit):
        grid = [each | {"first": ["passthrough"]} for each in grid]
    found = (
        GridSearchCV(model, grid, cv=cv, scoring=scoring, error_score="raise").fit(rows).cv_results_
    )
    part = rows.iloc if isinstance(rows, pd.DataFrame) else rows
    for fold, (train, test) in enumerate(cv.split(rows)):
        fits = [
            clone(model).set_params(**clone(each, safe=False)).fit(part[train])
            for each in ParameterGrid(grid)
        ]
        expected = [(scoring or Pipeline.score)(fit, part[test]) for fit in fits]
        assert_array_equal(found[f"split{fold}_test_score"], expected)


FORMS = {
    "array": lambda table: table.select_dtypes("number").to_numpy(),
    "list": lambda table: table.select_dtypes("number").to_numpy().tolist(),
    "sparse": lambda table: sparse.csr_array(table.select_dtypes("number").fillna(0).to_numpy()),
    "frame": lambda table: table,
    "default index": lambda table: table.reset_index(drop=True),
    "objects": lambda table: table.astype(object),
    "nullable": lambda table: table.convert_dtypes(),
    "polars": pl.from_pandas,
}


@pytest.mark.parametrize("form", FORMS)
def test_one_reading_and_one_tree_for_each_linkage(form, customers, monkeypatch):
    rows = FORMS[form](customers.assign(visits=np.arange(90) % 7, height=X.ravel()[:90]))
    readings = count_calls(monkeypatch, Dissimilarities, "under")
    trees = count_calls(monkeypatch, routes, "agglomerate")
    GridSearchCV(sk.Agglomerative(), TREES, cv=NoSplit(), refit=form != "polars").fit(rows)
    assert (len(readings), len(trees)) == (1, 3)
    readings.clear(), trees.clear()
    RandomizedSearchCV(sk.Agglomerative(), TREES, n_iter=9, cv=3, refit=False).fit(rows)
    assert (len(readings), len(trees)) == (3, 9)


@pytest.mark.parametrize("is_piped", [False, True])
@pytest.mark.parametrize("scoring", [None, scorer("pseudo_f")], ids=str)
def test_each_pair_once_for_all_methods(counted, is_piped, scoring):
    metric, pairs = counted
    first, own = (sk.distance.FunctionDistance(metric), "auto") if is_piped else (None, metric)
    methods = [each(metric=own) for each in (sk.Agglomerative, sk.PAM, sk.Fanny, sk.Divisive)]
    model = Pipeline([("first", first), ("last", sk.PAM())])
    grid = {"last": methods, "last__n_clusters": [2, 3]}
    GridSearchCV(model, grid, cv=NoSplit(), scoring=scoring).fit(X)
    assert len(pairs) == math.comb(60, 2)
    pairs.clear()
    GridSearchCV(model, grid, cv=3, refit=False).fit(X)
    assert len(pairs) == 3 * (math.comb(40, 2) + 20 * 40)


def test_radii_share_the_matrix(counted):
    metric, pairs = counted
    GridSearchCV(sk.DBSCAN(metric=metric), {"eps": [0.8, 1, 1.3]}, cv=NoSplit()).fit(X)
    assert len(pairs) == math.comb(60, 2)


@pytest.mark.parametrize(
    "job",
    [
        *(
            lambda metric, estimator=estimator: estimator(metric=metric).fit(X)
            for estimator in (sk.Agglomerative, sk.CLARA, sk.DBSCAN, sk.Divisive, sk.Fanny, sk.PAM)
        ),
        lambda metric: silhouette_score(X, np.arange(60) % 3, metric=metric),
        lambda metric: sk.distance.FunctionDistance(metric).fit(X).transform(X),
        lambda metric: sk.selection.ClusterCountSearch(sk.PAM(metric=metric)).fit(X),
    ],
)
def test_a_function_is_called_once_for_each_pair(job, counted):
    metric, pairs = counted
    job(metric)
    assert len(pairs) == len(set(pairs)) == math.comb(60, 2)


def test_a_forest_is_grown_once(monkeypatch):
    forests = count_calls(monkeypatch, sk.RandomForestEmbedding, "_grow")
    model = make_pipeline(sk.RandomForestEmbedding(n_estimators=9), sk.KMeansR())
    GridSearchCV(model, {"kmeansr__n_clusters": [2, 3, 4]}, cv=NoSplit()).fit(X)
    assert len(forests) == 1


def test_metrics_and_members_are_kept_apart():
    functions = [lambda a, b, j=j: abs(a - b)[j] for j in range(2)]
    grid = {
        "metric": [*functions, "cosine", sk.GowerDistance(), sk.GowerDistance(weights=[1, 9, 1])]
    }
    found = GridSearchCV(sk.Agglomerative(3), grid, cv=NoSplit()).fit(X).cv_results_
    assert len(set(found["mean_test_score"])) == 5

    def with_other_members(model, rows):
        weights = 1 + 50 * (rows[:, 0] > 0)
        return clone(model).fit(rows, members=weights).distances_[-1]

    search = GridSearchCV(
        sk.Agglomerative(), {"n_clusters": [2]}, cv=NoSplit(), scoring=with_other_members
    )
    assert search.fit(X).best_score_ == with_other_members(sk.Agglomerative(), X)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_rows_changed_in_place_are_noticed(metric):
    def heights(model, rows):
        before = rows.copy()
        first = clone(model).fit(rows).distances_[-1]
        rows *= 2
        doubled = clone(model).fit(rows).distances_[-1]
        again = clone(model).set_params(linkage="complete").fit(before).distances_[-1]
        return float(doubled == 2 * first and again == sk.PairwiseDistance().fit_transform(X).max())

    rows = np.asarray(sk.PairwiseDistance().fit_transform(X)) if metric == "precomputed" else X
    search = GridSearchCV(
        sk.Agglomerative(metric=metric), {"n_clusters": [2]}, cv=NoSplit(), scoring=heights
    )
    assert search.fit(rows).best_score_ == 1


def test_every_candidate_warns_as_it_would_alone():
    with warnings.catch_warnings(record=True, action="always") as caught:
        GridSearchCV(sk.PAM(), {"n_clusters": [2, 3]}, cv=NoSplit(), scoring=lambda *_: 0).fit(
            HOLED
        )
    assert sum("nothing to compare" in str(each.message) for each in caught) == 3


def test_nothing_stays_behind(monkeypatch):
    stores, make_store = [], sharing._Store

    def watched(room):
        stores.append(weakref.ref(store := make_store(room)))
        return store

    monkeypatch.setattr(sharing, "_Store", watched)
    model = make_pipeline(sk.GowerDistance(), sk.Agglomerative())
    gc.disable()
    try:
        search = GridSearchCV(model, prefixed("agglomerative", TREES), cv=3).fit(X)
        assert len(stores) == 1 and stores[0]() is None
    finally:
        gc.enable()
    alone = clone(model).set_params(**search.best_params_).fit(X)
    assert len(pickle.dumps(search.best_estimator_)) == pytest.approx(
        len(pickle.dumps(alone)), abs=50
    )


def test_memory_is_bounded_and_the_trees_outlast_the_matrices(monkeypatch):
    rows, matrix = blobs(1000, 14, 3), 8 * 900**2
    search = GridSearchCV(sk.Agglomerative(metric="manhattan"), TREES, cv=10, refit=False)
    expected = search.fit(rows).cv_results_["mean_test_score"]
    monkeypatch.setattr(sharing, "MOST_BYTES", 2 * matrix)
    trees = count_calls(monkeypatch, routes, "agglomerate")
    tracemalloc.start()
    search.fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * matrix and len(trees) == 30
    assert_array_equal(search.cv_results_["mean_test_score"], expected)


def test_a_search_on_threads_gives_the_same():
    search = GridSearchCV(sk.Agglomerative(metric="cosine"), TREES, cv=3)
    expected = search.fit(X).cv_results_["mean_test_score"]
    with parallel_config("threading", n_jobs=3):
        assert_array_equal(search.fit(X).cv_results_["mean_test_score"], expected)


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(spend=np.nextafter(t["spend"], 99)),
        lambda t: t.assign(town=t["town"].replace("Rome", "Roma")),
        lambda t: t.assign(size=t["size"].cat.as_unordered()),
        lambda t: t.assign(size=t["size"].cat.rename_categories(list("abc"))),
        lambda t: t.assign(joined=t["joined"].dt.tz_localize("UTC")),
        lambda t: t.assign(id=t["id"] + 1),
        lambda t: t.rename(index={"c7": "other"}),
        lambda t: t.rename(columns=str.upper),
        lambda t: t[::-1],
    ],
)
def test_contents_show_any_change(change, customers):
    table = customers.assign(id=pd.array([None, *[2**60] * 89], "Int64"))
    assert Contents.of(table).equals(Contents.of(table.iloc[np.arange(90)].copy()))
    assert not Contents.of(table).equals(Contents.of(change(table)))


def test_a_distance_that_cannot_be_pickled_by_name_is_shared_too():
    fits = []

    class Local(sk.PairwiseDistance):
        def learn(self, table):
            fits.append(table)
            return super().learn(table)

    GridSearchCV(sk.Agglomerative(metric=Local()), TREES, cv=NoSplit()).fit(X)
    assert len(fits) == 1


def test_cells_that_cannot_be_pickled_are_not_shared():
    rows = np.array([[number, [math, gc][number % 2]] for number in range(9)], object)
    model = sk.PAM(metric=lambda a, b: abs(a[0] - b[0]))
    search = GridSearchCV(model, {"n_clusters": [2]}, cv=NoSplit(), error_score="raise")
    assert search.fit(rows).best_score_ == model.set_params(n_clusters=2).fit(rows).score(rows)
