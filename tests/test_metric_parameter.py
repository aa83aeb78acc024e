"""Every form of ``metric``, on every clusterer that has it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from skcluster import DBSCAN, HDBSCAN, PAM, Agglomerative, Divisive, GowerDistance, PairwiseDistance
from skcluster.selection import NoSplit
from tests.discovery import ANY_METRIC, make

X, _ = make_blobs(80, centers=8 * np.eye(3), random_state=0)
NEW = X[:15] + 0.3
D = squareform(pdist(X))
each_clusterer = pytest.mark.parametrize("estimator", ANY_METRIC)
each_matrix_clusterer = pytest.mark.parametrize(
    "estimator", [e for e in ANY_METRIC if e is not DBSCAN]
)


def assert_same_fit(model, reference, rows, reference_rows):
    assert_array_equal(model.labels_, reference.labels_)
    assert_array_equal(model.predict(rows), reference.predict(reference_rows))
    assert model.score(rows) == pytest.approx(reference.score(reference_rows), rel=1e-5)


@each_clusterer
@pytest.mark.parametrize(
    ("metric", "training", "new"),
    [
        (PairwiseDistance("minkowski", p=2), X, NEW),
        (lambda a, b: np.sqrt(((a - b) ** 2).sum()), X, NEW),
        ("precomputed", D, cdist(NEW, X)),
        ("precomputed", np.asfortranarray(D), cdist(NEW, X)),
        ("precomputed", D.astype(np.float32), cdist(NEW, X).astype(np.float32)),
        ("precomputed", pd.DataFrame(D), pd.DataFrame(cdist(NEW, X))),
        ("precomputed", pdist(X), cdist(NEW, X)),
        ("precomputed", pdist(X).tolist(), cdist(NEW, X)),
        ("precomputed", np.where(np.tri(80), D, np.nan), cdist(NEW, X)),
        ("precomputed", D * (1 + 1e-13 * np.tri(80)) + 1e-15 * np.eye(80), cdist(NEW, X)),
    ],
)
def test_every_route_to_euclidean_agrees(estimator, metric, training, new):
    model = make(estimator, metric=metric).fit(training)
    assert_same_fit(model, make(estimator).fit(X), new, NEW)


@pytest.mark.parametrize("estimator", [e for e in ANY_METRIC if get_tags(e()).input_tags.sparse])
def test_sparse_rows_agree_with_dense_ones(estimator):
    reference = make(estimator).fit(X)
    assert_same_fit(
        make(estimator).fit(sparse.csr_matrix(X)), reference, sparse.coo_array(NEW), NEW
    )
    assert_same_fit(make(estimator).fit(sparse.csc_array(X)), reference, NEW, NEW)
    with pytest.raises(ValueError, match="metric='precomputed'"):
        make(estimator).fit(sparse.csr_array(D))


@each_clusterer
def test_every_route_to_gower_agrees(estimator, customers):
    training, new = customers[:70], customers[70:]
    reference = make(estimator, metric="precomputed").fit(GowerDistance().fit_transform(training))
    to_training = GowerDistance().fit(training).transform(new)
    for metric in "auto", "gower", GowerDistance():
        model = make(estimator, metric=metric).fit(training)
        assert isinstance(model.metric_, GowerDistance)
        assert_same_fit(model, reference, new, to_training)


def test_a_transformer_is_cloned_and_its_parameters_can_be_searched(customers):
    metric = GowerDistance()
    grid = {"metric__weights": [{"member": 50}, {"member": 0}]}
    search = GridSearchCV(PAM(3, metric=metric), grid, cv=NoSplit()).fit(customers)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert not hasattr(metric, "column_types_")


@pytest.mark.parametrize("cv", [NoSplit(), KFold(3, shuffle=True, random_state=0)])
def test_a_search_finds_k_through_a_pipeline_and_on_a_matrix(cv):
    ks = range(2, 6)
    pipeline = make_pipeline(GowerDistance(), Agglomerative(metric="precomputed"))
    search = GridSearchCV(pipeline, {"agglomerative__n_clusters": ks}, cv=cv).fit(X)
    assert search.best_params_ == {"agglomerative__n_clusters": 3}
    search = GridSearchCV(PAM(metric="precomputed"), {"n_clusters": ks}, cv=cv).fit(D)
    assert search.best_params_ == {"n_clusters": 3}


def test_a_callable_gets_text_as_it_is():
    words = pd.DataFrame({"word": ["a", "bb", "c" * 9, "d" * 10]})
    model = PAM(2, metric=lambda a, b: abs(len(a[0]) - len(b[0]))).fit(words)
    assert model.labels_.tolist() == [0, 0, 1, 1]


def test_a_callable_must_not_be_negative():
    with pytest.raises(ValueError, match="metric returned -1"):
        PAM(2, metric=lambda a, b: -1).fit(X)


@pytest.mark.parametrize("metric", ["euclid", None, StandardScaler(), GowerDistance])
def test_an_unknown_metric_lists_the_choices(metric):
    with pytest.raises(ValueError, match=r"metric must be .* 'gower'"):
        PAM(2, metric=metric).fit(X)


@each_clusterer
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_a_distance_matrix_is_not_taken_for_features(estimator, form):
    with pytest.raises(ValueError, match=r"metric='precomputed'.*metric='euclidean'"):
        make(estimator).fit(form(D))
    assert len(make(estimator, metric="euclidean").fit_predict(form(D))) == len(D)


def changed(row, column, value):
    matrix = D.copy()
    matrix[row, column] = value
    return matrix


@each_clusterer
@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (changed(2, 70, 99), "symmetric matrix, but column 2, row 70"),
        (changed(4, 4, 1), "zero diagonal, but column 4, row 4"),
        (changed(1, 2, -1)[:5], "Negative values in data"),
        (changed(1, 2, np.inf), r"infinity at \(1, 2\)"),
        (D[:, :9], r"square matrix .* \(80, 9\)"),
        (pdist(X)[1:], "condensed matrix"),
        (pd.DataFrame(D).add_prefix("r").assign(name=list("ab") * 40), "'name'.*set_index"),
    ],
)
def test_a_bad_precomputed_matrix(estimator, matrix, message):
    with pytest.raises(ValueError, match=message):
        make(estimator, metric="precomputed").fit(matrix)


@pytest.mark.parametrize("estimator", [DBSCAN, HDBSCAN])
def test_a_density_squares_no_dissimilarity(estimator):
    model = make(estimator, metric="precomputed")
    assert (model.fit_predict(D * 1e200) == model.fit_predict(D)).all()


@pytest.mark.parametrize("estimator", [e for e in ANY_METRIC if e not in (DBSCAN, HDBSCAN)])
def test_dissimilarities_whose_squares_overflow(estimator):
    with pytest.raises(ValueError, match="overflow"):
        make(estimator, metric="precomputed").fit(D * 1e200)


@each_clusterer
def test_a_precomputed_matrix_is_neither_changed_nor_kept(estimator):
    matrix = squareform(pdist(make_blobs(400, random_state=0)[0]))
    matrix.setflags(write=False)
    model = make(estimator, metric="precomputed").fit(matrix)
    assert len(pickle.dumps(model)) < matrix.nbytes / 20
    with pytest.raises(ValueError, match="expecting 400 features"):
        model.predict(matrix[:, :7])


@each_matrix_clusterer
def test_rows_with_nothing_to_compare_are_the_farthest_apart(estimator):
    table = pd.DataFrame(np.hstack([X, X])).rename(index={7: "left"})
    table.iloc[7, 3:] = table.iloc[20:24, :3] = np.nan
    matrix = np.asarray(PairwiseDistance().fit_transform(table))
    filled = np.nan_to_num(matrix, nan=np.nanmax(matrix))
    reference = make(estimator, metric="precomputed").fit(filled)
    keeps_rs_rule = estimator.__name__ in ("Agglomerative", "Divisive", "Fanny")
    for metric, rows, name in [("auto", table, "'left'")] * keeps_rs_rule + [
        ("precomputed", matrix, "7")
    ]:
        with pytest.warns(UserWarning, match=f"most affected: {name}\\."):
            model = make(estimator, metric=metric).fit(rows)
        assert_array_equal(model.labels_, reference.labels_)
    with pytest.warns(UserWarning, match="nothing to compare"):
        assert model.score(matrix) == pytest.approx(reference.score(filled))


@pytest.mark.parametrize(
    "method", [Divisive().fit, Agglomerative(linkage="average").fit, GowerDistance().fit_transform]
)
def test_a_matrix_too_large_is_refused_before_any_work(method, monkeypatch):
    monkeypatch.setattr("skcluster.distance.base.Distance.fit_source", None)
    with pytest.raises(MemoryError, match=r"needs [\d,.]+ GB"):
        method(np.arange(3e6)[:, None] % 1e5)
