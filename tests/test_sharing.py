"""Fits share their small results, and nothing else shows it."""

import math
import warnings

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
from skcluster._state import sharing
from skcluster.hierarchy import routes
from skcluster.metrics import silhouette_score
from skcluster.selection import NoSplit, clear_cache, scorer
from tests.benchmarks.workloads import blobs, mixed
from tests.discovery import make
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


@pytest.mark.slow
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
        expected = []
        for each in ParameterGrid(grid):
            clear_cache()
            fit = clone(model).set_params(**clone(each, safe=False)).fit(part[train])
            expected.append((scoring or Pipeline.score)(fit, part[test]))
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


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_one_tree_for_each_linkage(form, customers, monkeypatch):
    rows = FORMS[form](customers.assign(visits=np.arange(90) % 7, height=X.ravel()[:90]))
    trees = count_calls(monkeypatch, routes, "agglomerate")
    GridSearchCV(sk.Agglomerative(), TREES, cv=NoSplit(), refit=form != "polars").fit(rows)
    assert len(trees) == 3
    trees.clear()
    RandomizedSearchCV(sk.Agglomerative(), TREES, n_iter=9, cv=3, refit=False).fit(rows)
    assert len(trees) == 9


def test_a_distance_step_and_a_plain_loop_share_too(customers, monkeypatch):
    trees = count_calls(monkeypatch, routes, "agglomerate")
    model = make_pipeline(sk.GowerDistance(), sk.Agglomerative())
    GridSearchCV(model, prefixed("agglomerative", TREES), cv=NoSplit()).fit(customers)
    for k in 2, 3, 4:
        sk.Agglomerative(k).fit(X)
    assert len(trees) == 3 + 1
    clear_cache()
    sk.Agglomerative().fit(X)
    assert len(trees) == 3 + 2


def test_what_depends_on_a_function_is_never_remembered():
    stretch = [1]
    model = sk.Agglomerative(metric=lambda a, b: stretch[0] * math.dist(a, b))
    before = model.fit(X).distances_
    stretch[0] = 2
    assert_array_equal(model.fit(X).distances_, 2 * before)


def test_unseeded_forests_differ_inside_a_search():
    def difference(model, rows):
        return abs(clone(model).fit(rows).distances_ - clone(model).fit(rows).distances_).max()

    model = sk.Agglomerative(metric=sk.ForestDistance(10))
    assert GridSearchCV(model, {}, cv=NoSplit(), scoring=difference).fit(X).best_score_ > 0


def test_a_metrics_weights_changed_in_place_are_noticed():
    weights = np.ones(3)
    model = sk.Agglomerative(metric=sk.GowerDistance(weights=weights))
    model.fit(X)
    weights[0] = 9
    changed = model.fit(X).distances_
    clear_cache()
    assert_array_equal(changed, model.fit(X).distances_)


@pytest.mark.parametrize("estimator", [sk.Agglomerative, sk.Divisive, sk.HDBSCAN, sk.Spectral])
def test_changing_a_models_arrays_changes_no_later_fit(estimator):
    model = make(estimator).fit(X)
    arrays = {
        name: value.copy() for name, value in vars(model).items() if type(value) is np.ndarray
    }
    for name in arrays:
        getattr(model, name)[...] = 0
    again = make(estimator).fit(X)
    for name, value in arrays.items():
        assert_array_equal(getattr(again, name), value)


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
        GridSearchCV(
            sk.Agglomerative(), {"n_clusters": [2, 3]}, cv=NoSplit(), scoring=lambda *_: 0
        ).fit(HOLED)
    assert sum("nothing to compare" in str(each.message) for each in caught) == 3


def test_the_least_recently_used_tree_goes_first(monkeypatch):
    sk.Agglomerative().fit(X)
    ((_, size),) = sharing._results.values()
    monkeypatch.setattr(sharing, "_MOST_BYTES", 2 * size)
    trees, counts = count_calls(monkeypatch, routes, "agglomerate"), []
    for linkage in "single", "ward", "average", "ward", "single":
        sk.Agglomerative(linkage=linkage).fit(X)
        counts.append(len(trees))
    assert counts == [1, 1, 2, 2, 3]


def test_a_search_on_threads_gives_the_same():
    search = GridSearchCV(sk.Agglomerative(metric="cosine"), TREES, cv=3)
    expected = search.fit(X).cv_results_["mean_test_score"]
    with parallel_config("threading", n_jobs=3):
        assert_array_equal(search.fit(X).cv_results_["mean_test_score"], expected)


def test_cells_need_not_be_picklable():
    rows = np.array([[number, [math, warnings][number % 2]] for number in range(9)], object)
    model = sk.PAM(metric=lambda a, b: abs(a[0] - b[0]))
    search = GridSearchCV(model, {"n_clusters": [2]}, cv=NoSplit(), error_score="raise")
    assert search.fit(rows).best_score_ == model.set_params(n_clusters=2).fit(rows).score(rows)
